import gzip
from pathlib import Path

import duckdb
import pytest

from rundelta.model.limits import Limits
from rundelta.model.parquet.engine import handle, open_engine
from support.binary_files import as_parquet
from support.inline import read_file
from support.sheets import ITEMS, assert_same_as_clean, problems

WRITTEN = Path(__file__).parents[1] / "fixtures" / "parquet"


def items_of(runs, name):
    runs.write(name, (WRITTEN / name).read_bytes())
    assert problems(runs.run(name)) == []
    return runs.items(name)


@pytest.mark.parametrize(("name", "pack"), [("run [1]*.parquet", bytes), ("run.parquet.gz", gzip.compress)])
def test_parquet_compares_as_identical_to_ndjson(runs, name, pack):
    assert_same_as_clean(runs, name, pack(as_parquet(ITEMS)))


@pytest.mark.parametrize("writer", ["pandas", "polars", "datasets"])
def test_each_writer_gives_the_same_items(runs, writer):
    """pandas keeps these ids only as a range in its metadata, and each writer counts a duration in its own unit."""
    assert items_of(runs, f"{writer}.parquet") == [
        {
            "id": number,
            "passed": passed,
            "scores": {"f1": f1},
            "messages": [{"role": "user", "content": f"Café {number}?"}],
            "started": "2026-03-01T12:30:00",
            "latency": seconds,
        }
        for number, (passed, f1, seconds) in enumerate([(True, 0.75, 1.5), (False, None, 3), (True, 0.1, 4.5)])
    ]


def test_long_rows_are_read_a_few_at_a_time(monkeypatch):
    whole = read_file(WRITTEN / "pandas.parquet")
    monkeypatch.setattr("rundelta.model.parquet.unpacking._WINDOW_BYTES", 1)
    assert read_file(WRITTEN / "pandas.parquet") == whole


def test_an_unnamed_index_is_named_as_in_a_table(runs):
    assert items_of(runs, "unnamed-index.parquet") == [{"index": "a", "score": 0.5}, {"index": "b", "score": 1}]


def test_types_that_json_lacks(runs):
    assert items_of(runs, "types.parquet") == [
        {
            "single": 0.1,
            "nan": None,
            "unsigned": 2**64 - 1,
            "price": 1.1,
            "wide": 10**30 + 1,
            "text bytes": "café",
            "other bytes": "/wA=",
            "nanoseconds": "2023-11-14T22:13:20.123456789",
            "zoned": "2023-11-14T22:13:20+00:00",
            "day": "2026-03-01",
            "map": {"7": 0.1},
            "it's {deep}": [{"at": ["2026-03-01T12:30:00"], "n": 1}, None],
            "json": {"a": [1]},
        }
    ]


def test_a_pointer_of_git_lfs_says_so(runs):
    runs.write("run.parquet", b"version 1\noid sha256:0\nsize 9\n")
    (problem,) = runs.run("run.parquet")["problems"]
    assert (problem["code"], "git lfs pull" in problem["next_step"]) == ("bad_parquet", True)


def test_the_engine_opens_only_what_it_is_handed():
    with (WRITTEN / "polars.parquet").open("rb") as file, open_engine(Limits(), file) as engine:
        assert len(engine.sql(f"FROM read_parquet({handle(file)})")) == 3
        with pytest.raises(duckdb.PermissionException):
            engine.sql(f"FROM read_parquet('{WRITTEN}/pandas.parquet')")
        settings = "SELECT DISTINCT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
        assert engine.sql(settings).fetchall() == [("false",)]


def exported(compared, tmp_path, **parameters):
    reply = compared.daemon.request(compared.path + "/export", format="parquet", **parameters)
    assert reply.headers["content-type"] == "application/vnd.apache.parquet", reply.text
    (tmp_path / "pairs.parquet").write_bytes(reply.content)
    table = duckdb.connect().read_parquet(str(tmp_path / "pairs.parquet"))
    columns = list(zip(*table.fetchall(), strict=True)) or [()] * len(table.columns)
    return {name: (str(kind), *cells) for name, kind, cells in zip(table.columns, table.types, columns, strict=True)}


def test_an_export_has_typed_columns(runs, tmp_path):
    baseline = [
        {"id": "a", "passed": True, "score": 1, "tokens": 7, 'the "seed"': 2**70, "tags": ["x"], "output": "=1"},
        {"id": "b", "passed": False, "score": 0.5, "tokens": "N/A", 'the "seed"': 1, "tags": [], "output": "2"},
    ]
    compared = runs.compare(baseline, "id,passed,score\na,false,85%\nb,false,\n", ("ndjson", "csv"))
    expected = {
        "key": ("VARCHAR", "a", "b"),
        "baseline.passed": ("BOOLEAN", True, False),
        "candidate.passed": ("BOOLEAN", False, False),
        "baseline.score": ("DOUBLE", 1, 0.5),
        "candidate.score": ("DOUBLE", 0.85, None),
        "baseline.tokens": ("BIGINT", 7, None),
        'baseline.the "seed"': ("VARCHAR", str(2**70), "1"),
        "baseline.tags": ("VARCHAR", '["x"]', "[]"),
        "baseline.output": ("VARCHAR", "=1", "2"),
    }
    columns = exported(compared, tmp_path)
    assert {name: columns[name] for name in expected} == expected
    assert exported(compared, tmp_path, status="added")["key"] == ("VARCHAR",)


def test_an_export_keeps_every_pair_in_order(runs, tmp_path):
    items = [{"id": f"c{number}", "score": number if number < 4000 else 0.5} for number in range(5000)]
    columns = exported(runs.compare(items, items), tmp_path)
    assert columns["candidate.score"] == ("DOUBLE", *(item["score"] for item in items))
