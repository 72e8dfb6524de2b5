"""A file cut at any byte is partial, failed or a true prefix of its items. It is never wrong."""

import gzip
import json

import pytest
import zstandard

from support.binary_files import as_parquet, as_workbook
from support.files import SPELLERS, as_ndjson, as_table
from support.inline import read_file

ITEMS = [
    {"id": "a", "passed": True, "score": 12.75, "note": 'é "q", ✓'},
    {"id": "b", "passed": False, "score": -1e-07, "note": "two\nlines"},
    {"id": "c", "passed": True, "score": 100, "note": "}]"},
]
TEXTS = {f"run.{extension}": spell(ITEMS) for extension, spell in SPELLERS.items() if extension != "jsonl"} | {
    "windows.ndjson": "\ufeff" + as_ndjson(ITEMS).replace("\n", "\r\n"),
    "unescaped.ndjson": "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in ITEMS),
    "wrapped.json": json.dumps({"model": "m", "results": ITEMS, "total": 123}),
    "lines.json": as_ndjson(ITEMS),
    "semicolons.csv": as_table(ITEMS, ";"),
}
FILES = {name: text.encode() for name, text in TEXTS.items()}
FILES["wide.csv"] = TEXTS["run.csv"].encode("utf-16")
FILES |= {
    f"{name}.gz": gzip.compress(FILES[name], mtime=0) for name in ("run.ndjson", "run.csv", "run.json", "run.toon")
}
FILES |= {f"{name}.zst": zstandard.compress(FILES[name]) for name in ("run.ndjson", "run.csv")}
# In these, a cut just after an item leaves a whole file with fewer items.
LINE_BY_LINE = (".ndjson", ".csv", ".tsv", "lines.json")


def every_cut(tmp_path, monkeypatch, name, data):
    """Each length, with the ending and the items of the file cut to it."""
    monkeypatch.setattr("rundelta.ingest.job._CLOCK_TICK_NS", 0)
    path = tmp_path / name
    with path.open("wb", buffering=0) as file:
        for length in range(len(data) + 1):
            ending, items, problems = read_file(path)
            assert "reader_failed" not in [problem.code for problem in problems], (length, problems)
            assert ending == "ready" or problems, f"Cut at {length}, it is {ending} and does not say why."
            yield length, ending, items
            file.write(data[length : length + 1])


@pytest.mark.parametrize("name", FILES)
def test_a_general_format_cut_at_every_byte(name, tmp_path, monkeypatch):
    data = FILES[name]
    *cuts, (_, ending, whole) = every_cut(tmp_path, monkeypatch, name, data)
    assert (ending, [item["id"] for item in whole]) == ("ready", ["a", "b", "c"])
    for length, ending, items in cuts:
        # A table's last row without a line end cannot be told from a whole one.
        has_open_row = name.endswith((".csv", ".tsv", ".toon")) and not data[:length].endswith((b"\n", b"\n\0"))
        certain = items[:-1] if has_open_row else items
        assert certain == whole[: len(certain)], length
        if ending == "ready" and items and not name.endswith(LINE_BY_LINE):
            assert len(items) == len(whole) and (has_open_row or not data[length:].strip()), length


BINARY = {
    "run.parquet": lambda: as_parquet(ITEMS),
    "run.xlsx": lambda: as_workbook(Results=[list(ITEMS[0]), *(list(item.values()) for item in ITEMS)]),
}


@pytest.mark.parametrize("name", BINARY)
def test_a_binary_format_cut_at_every_byte(name, tmp_path, monkeypatch):
    *cuts, (_, ending, whole) = every_cut(tmp_path, monkeypatch, name, BINARY[name]())
    assert (ending, len(whole)) == ("ready", 3)
    assert {(ending, len(items)) for _, ending, items in cuts} == {("partial", 0)}


@pytest.mark.parametrize(("name", "step"), [("run.parquet", 7), ("run.xlsx", 13)])
def test_a_damaged_binary_format_never_gives_a_wrong_count(name, step, tmp_path, monkeypatch):
    """Only a workbook has checksums, which guard its values too."""
    monkeypatch.setattr("rundelta.ingest.job._CLOCK_TICK_NS", 0)
    data, path = BINARY[name](), tmp_path / name
    path.write_bytes(data)
    whole, codes = read_file(path)[1], set()
    for place in range(0, len(data), step):
        path.write_bytes(data[:place] + bytes([data[place] ^ 0x06]) + data[place + 1 :])
        ending, items, problems = read_file(path)
        codes.update(problem.code for problem in problems)
        if ending == "ready":
            assert items == whole if name == "run.xlsx" else len(items) == len(whole), place
    assert codes - {"cut_document", "too_large"} == {"bad_workbook" if name == "run.xlsx" else "bad_parquet"}
