"""Columns made straight from Parquet equal those made of the same items in NDJSON."""

import json
import random

import pytest

from rundelta.ingest import compressed
from rundelta.model.limits import Limits
from rundelta.model.parquet import rows, unpacking
from rundelta.store.packing import unpack_labels
from support.binary_files import parquet_of
from support.files import write_run
from support.inline import contents, in_process, settle

TEXTS = ["", " ", "yes", "N/A", "0.5", "0.50", "-7", "85%", "a\0b\n", "é" * 64, "é" * 65, "\U0010ffff", "x" * 300]
CHAT = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "So."}]
SCALARS = {
    "VARCHAR": [*TEXTS, "The judge failed: timeout", json.dumps(CHAT)],
    "BOOLEAN": [True, False],
    "INTEGER": [0, -1, 2**31 - 1],
    "BIGINT": [0, 7, 2**53 - 1, -(2**53) + 1] * 9 + [2**53, 2**53 + 1, -(2**63)],
    "UBIGINT": [3] * 30 + [2**64 - 1],
    "DOUBLE": [0.0, -0.0, 1.0, 0.1, 1e300, 5e-324, 2.0**60],
    "DECIMAL(9, 2)": [1.25, -0.5],
    "DATE": ["2026-03-01"],
    "TIMESTAMP": ["2026-03-01T12:30:00"],
    "DOUBLE[]": [[], [1.0, None], [0.5]],
    "MAP(VARCHAR, INTEGER)": [{}, {"a": 1}, {"b": 2, "a": None}],
    'STRUCT("role" VARCHAR, content VARCHAR)[]': [CHAT, CHAT[:1], []],
}
NAMES = ["a", "b", "a.b", "a.b.a", "output", "reason", "reason.judge_failed", "messages", "file_row_number", "it's"]


def random_members(rng, depth=0):
    """Each one's SQL type, and what makes a value of it."""

    def member():
        nulls = rng.choice([0, 0.2, 0.95])
        if depth < 5 and rng.random() < 0.25:
            inner = random_members(rng, depth + 1)
            kind = "STRUCT(" + ", ".join(f'"{name}" {each}' for name, (each, _) in inner.items()) + ")"
            return kind, lambda: None if rng.random() < nulls else {name: make() for name, (_, make) in inner.items()}
        kind = rng.choice([*SCALARS, *["VARCHAR"] * 6])
        return kind, lambda: None if rng.random() < nulls else rng.choice(SCALARS[kind])

    return {name: member() for name in rng.sample(NAMES, 3 if depth else 8)}


@pytest.fixture
def small_sizes(monkeypatch):
    for module, name, value in (
        (unpacking, "_FIRST_ROWS", 2),
        (unpacking, "_BATCH_BYTES", 8192),
        (unpacking, "_WINDOW_ROWS", 50),
        (unpacking, "_BUNDLE_BYTES", 600),
        (rows, "SLICE_BYTES", 1000),
        (compressed, "COPIED_BYTES", 0),
    ):
        monkeypatch.setattr(module, name, value)


def filled(service, name):
    """A field that no item has a value for may be listed or not, by where the batches end."""
    run = next(run for run in service.index.files() if run.path == name)
    found = contents(service, [run])[name]
    with service.index.snapshot() as snapshot:
        labels = {
            (field, label)
            for header in snapshot.headers(run.revision.id)
            for field in header.fields
            for label in unpack_labels(snapshot.labels(run.revision.id, header.number, field))
            if label not in ("0.5", "-7")  # Their numbers spell them, so a label is optional.
        }
    columns = {field: cells for field, cells in found["columns"].items() if any(cells[0])}
    return found["state"], repr(found["bodies"]), columns, labels


def test_random_files_give_the_columns_and_items_of_their_ndjson(tmp_path, small_sizes):
    seeds = range(4)
    for seed in seeds:
        members = random_members(random.Random(seed))
        text = "".join(json.dumps({name: make() for name, (_, make) in members.items()}) + "\n" for _ in range(80))
        path = write_run(tmp_path / f"runs/lines-{seed}.ndjson", text)
        kinds = ", ".join(f"\"{name}\": '{kind.replace(chr(39), chr(39) * 2)}'" for name, (kind, _) in members.items())
        write_run(tmp_path / f"runs/{seed}.parquet", parquet_of(f"FROM read_ndjson('{path}', columns={{{kinds}}})"))
    with in_process(tmp_path / "runs", tmp_path / "state") as service:
        settle(service)
        for seed in seeds:
            assert filled(service, f"{seed}.parquet") == filled(service, f"lines-{seed}.ndjson"), seed


def test_a_row_that_is_too_large_or_deep_is_left_out_alone(tmp_path, small_sizes):
    deep = "repeat('[', {0}) || repeat(']', {0})"
    query = f"""SELECT range AS id, repeat('x', if(range = 70, 20000, 200)) AS output,
                       if(range IN (20, 120), 'inf', '0.5')::DOUBLE AS score,
                       (CASE range WHEN 30 THEN {deep.format(300)} WHEN 110 THEN {deep.format(1500)}
                        ELSE '[1]' END)::JSON AS extra FROM range(160)"""
    write_run(tmp_path / "runs/a.parquet", parquet_of(query))
    with in_process(tmp_path / "runs", tmp_path / "state", limits=Limits(max_item_mb=0.01)) as service:
        settle(service)
        run = contents(service)["a.parquet"]
    assert [(problem["code"], problem["line"]) for problem in run["problems"]] == [
        ("too_deep", 31),
        ("item_too_large", 71),
        ("too_deep", 111),
    ]
    assert [(item["id"], item["score"]) for item in run["bodies"]] == [
        (number, None if number in (20, 120) else 0.5) for number in range(160) if number not in (30, 70, 110)
    ]


@pytest.mark.parametrize(("value", "last"), [("range", 9), ("'c' || range", "c9"), ("[range]", [9])])
def test_a_file_may_have_only_numbers_or_none(value, last, tmp_path, small_sizes):
    write_run(tmp_path / "runs/a.parquet", parquet_of(f"SELECT {value} AS id FROM range(10)"))
    with in_process(tmp_path / "runs", tmp_path / "state") as service:
        settle(service)
        assert contents(service)["a.parquet"]["bodies"][9:] == [{"id": last}]
