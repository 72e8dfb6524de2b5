"""A large plain file is not copied: its items are read back from where they stand."""

import json
import os
import random

import httpx
import numpy as np
import pytest

from rundelta.ingest import blocks
from rundelta.model.columns.column import Column
from rundelta.model.problems import Refusal
from rundelta.queries.compare.pairs import list_pairs
from rundelta.queries.parameters import PairsQuery
from rundelta.readers.sources import source
from rundelta.store import packing
from support.files import verdicts, write_run
from support.inline import ask, contents, in_process, rebuilt, settle


def untidy_text(extension, word):
    rng = random.Random(1)
    items = [{"id": f"c{n}", "output": f'{word} "{n}",\né', "score": f"{n % 7},5"} for n in range(600)]
    if extension == "ndjson":
        lines, flaws = [json.dumps(item) for item in items], ["", "{broken"]
    else:
        lines = ['{};"{}";{}'.format(i["id"], i["output"].replace('"', '""'), i["score"]) for i in items]
        flaws = ["", ";;", "id;output;score", "too;short"]
    for flaw in flaws * 3:
        lines.insert(rng.randrange(50, 400), flaw)
    return "\r\n".join(lines if extension == "ndjson" else ["id;output;score", *lines])


@pytest.fixture
def every_file_is_large(monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 3000)
    monkeypatch.setattr(packing, "FRAME_BYTES", 500)
    monkeypatch.setattr(blocks, "BLOCK_ITEMS", 200)
    return lambda: monkeypatch.setattr(blocks, "COPIED_BYTES", 0)


@pytest.mark.parametrize("extension", ["ndjson", "csv"])
def test_scattered_rows_are_those_of_the_whole_run(extension, tmp_path, every_file_is_large):
    write_run(tmp_path / "runs" / f"a.{extension}", untidy_text(extension, "old"))
    every_file_is_large()

    def check(context):
        with context.service.index.snapshot() as snapshot:
            run = context.service.index.newest_first()[0]
            every = context.table(snapshot, run).items(range(600))
            for rows in ([599, 0, 431, 0], [250], list(range(3, 600, 47)), []):
                table, places = context.table(snapshot, run), np.array(rows, np.int32)
                assert table.items(rows) == [every[row] for row in rows]
                for field in ("id", "score", "absent"):
                    assert (
                        table.column_at(field, places).digests().tolist()
                        == table.column(field).digests()[places].tolist()
                    )

    with in_process(tmp_path / "runs", tmp_path / "state") as service:
        settle(service)
        ask(service, check)


@pytest.mark.parametrize("extension", ["ndjson", "csv"])
def test_items_read_back_equal_copied_ones_and_follow_a_rewrite(extension, tmp_path, every_file_is_large):
    folder = tmp_path / "runs"
    for name in "ab":
        path = write_run(folder / f"{name}.{extension}", untidy_text(extension, "old"))
    copied = rebuilt(folder)
    every_file_is_large()
    with in_process(folder, tmp_path / "state") as service:
        settle(service)
        assert contents(service) == copied
        assert len(copied[path.name]["bodies"]) == 600
        with service.index.snapshot() as snapshot:
            assert snapshot.locators(service.index.newest_first()[0].revision.id, 0)

        before = path.stat()
        path.write_bytes(path.read_bytes().replace(b"old", b"new"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        last = ask(service, list_pairs, "a", "b", PairsQuery(offset=599)).pairs[0]
        assert (last.status, last.candidate["output"]) == ("changed", 'new "599",\né')


def test_a_file_out_of_reach_keeps_its_reading(tmp_path, every_file_is_large):
    folder = tmp_path / "runs"
    for name in "ab":
        write_run(folder / f"{name}.ndjson", verdicts("PF"))
    every_file_is_large()
    with in_process(folder, tmp_path / "state") as service:
        settle(service)
        before = ask(service, list_pairs, "a", "b", PairsQuery())
        away = folder.rename(tmp_path / "away")
        for _ in range(2):
            with pytest.raises(Refusal) as refused:
                ask(service, list_pairs, "a", "b", PairsQuery())
            assert refused.value.code == "run_out_of_reach"
        assert [(run.state, run.items) for run in service.index.newest_first()] == [("ready", 2)] * 2
        away.rename(folder)
        assert ask(service, list_pairs, "a", "b", PairsQuery()) == before


def test_an_export_that_a_rewrite_overtakes_is_broken_off(start, tmp_path):
    items = verdicts("P" * 7000, output="word " * 2000)
    paths = [write_run(tmp_path / f"runs/{name}.ndjson", items) for name in "ab"]
    assert paths[0].stat().st_size > blocks.COPIED_BYTES
    daemon = start()
    with daemon.http.stream("GET", "/compare/a/b/export?format=ndjson&wait=60") as reply:
        pieces = reply.iter_raw()
        next(pieces)
        write_run(paths[1], verdicts("F"))
        with pytest.raises(httpx.RemoteProtocolError):
            list(pieces)
    assert daemon.get("/runs/b")["items"] == 1
    assert ("was broken off" in daemon.log(), "Traceback" in daemon.log()) == (True, False)


@pytest.mark.parametrize("seed", range(40))
def test_packed_numbers_come_back_exactly(seed):
    rng = np.random.default_rng(seed)
    numbers = (rng.normal(size=500) * 10.0 ** rng.integers(-3, 11)).round(rng.integers(0, 12))
    numbers[rng.integers(500)] = rng.choice([np.nan, 0.1 + 0.2, 1e308, -128, -32768, -(2**31), 5e-324])
    packed = packing.pack_column(Column(np.isfinite(numbers).astype(np.uint8), numbers))
    np.testing.assert_array_equal(packing.unpack_column(packed, 500).numbers(), numbers)
