"""A large compressed file is not copied, and is read on from where it was."""

import gzip
import json
import random
import shutil
import sqlite3
import zlib
from contextlib import closing

import pytest
import zstandard

from rundelta.ingest import blocks, compressed, job
from rundelta.ingest.messages import Began
from rundelta.model.lines import unpacking
from rundelta.model.problems import Refusal
from rundelta.queries.compare.pairs import list_pairs
from rundelta.queries.parameters import PairsQuery
from rundelta.readers.formats import json_document
from rundelta.readers.formats.tables import delimited
from rundelta.readers.sources import source
from rundelta.store import packing, scratch, unpacked
from support.files import PACKERS, as_ndjson, as_table, write_run
from support.inline import ask, contents, in_process, rebuilt, settle


@pytest.fixture
def small_sizes(monkeypatch):
    for module, name, value in (
        (source, "CHUNK_BYTES", 30_000),
        (source, "_PACKED_CHUNK_BYTES", 4096),
        (delimited, "_BYTES_AT_ONCE", 30_000),
        (packing, "FRAME_BYTES", 5000),
        (blocks, "BLOCK_ITEMS", 50),
        (compressed, "COPIED_BYTES", 50_000),
        (unpacked, "_REMEMBERED_BYTES", 10_000),
    ):
        monkeypatch.setattr(module, name, value)


def cases(count, first=0, word="old"):
    rng = random.Random(first)
    return [
        {"id": f"c{number}", "passed": "PF"[number % 2], "output": f'{word} "{rng.randbytes(200).hex()}",\n' * 5}
        for number in range(first, first + count)
    ]


def text_of(name, items, has_header=True):
    return (as_table(items).split("\n", not has_header)[-1] if ".csv" in name else as_ndjson(items)).encode()


def endless_member(packing):
    """As a writer that flushes, and has not closed its file."""
    packer = zlib.compressobj(wbits=31) if packing == "gz" else zstandard.ZstdCompressor().compressobj()
    flush = zlib.Z_SYNC_FLUSH if packing == "gz" else zstandard.COMPRESSOBJ_FLUSH_BLOCK
    return lambda data: packer.compress(data) + packer.flush(flush)


def scratch_bytes(tmp_path):
    return sum(path.stat().st_blocks * 512 for path in tmp_path.glob("state/scratch/*"))


@pytest.mark.parametrize(
    ("name", "is_endless"), [("a.ndjson.gz", False), ("a.ndjson.zst", True), ("a.csv.gz", True), ("a.csv.zst", False)]
)
def test_a_file_that_grows_by_any_bytes_keeps_its_blocks_and_equals_a_rebuild(name, is_endless, tmp_path, small_sizes):
    rng, packing = random.Random(name), name.rpartition(".")[2]
    items = cases(500)
    text = text_of(name, items) + b"{broken\n" + text_of(name, cases(9, 500), False)
    ends = sorted(rng.sample(range(len(text)), 12))
    pack = endless_member(packing) if is_endless else PACKERS[packing]
    stored = b"".join(pack(text[start:end]) for start, end in zip([0, *ends], [*ends, None], strict=True))
    path, kept = write_run(tmp_path / "runs" / name, b""), []

    def worker(given):
        for message in job.perform(given):
            kept.extend([message.kept_blocks] if isinstance(message, Began) else [])
            yield message

    with in_process(path.parent, tmp_path / "state", worker) as service:
        for end in [*sorted(rng.sample(range(len(stored) - 99), 1)), len(stored) - 99, len(stored)]:
            with path.open("ab") as file:
                file.write(stored[path.stat().st_size : end])
            settle(service)
            run = contents(service)[name]
            assert run == rebuilt(path.parent)[name]
    assert (run["bodies"], run["state"]) == (items + cases(9, 500), "partial" if is_endless else "ready")
    assert kept[-1] >= 7


@pytest.mark.parametrize("packing", PACKERS)
def test_an_appended_member_is_all_that_is_unpacked(packing, tmp_path, small_sizes, monkeypatch):
    path = write_run(tmp_path / f"runs/a.ndjson.{packing}", cases(1000))
    pieces, sizes = unpacking.Unpacking.pieces, []

    def counted(self, stored):
        for piece in pieces(self, stored):
            sizes.append(len(piece))
            yield piece

    with in_process(path.parent, tmp_path / "state") as service:
        settle(service)
        monkeypatch.setattr(unpacking.Unpacking, "pieces", counted)
        with path.open("ab") as file:
            file.write(PACKERS[packing](as_ndjson(cases(2, 1000)).encode()))
        settle(service)
        assert contents(service)[path.name]["bodies"] == cases(1000) + cases(2, 1000)
    assert sum(sizes) < len(as_ndjson(cases(500)))  # Its first bytes say how it is written.


def test_a_member_that_changed_is_read_again_though_the_file_grew(tmp_path, small_sizes):
    def members(word):
        parts = [cases(100, first, word if first == 200 else "old") for first in range(0, 500, 100)]
        return b"".join(gzip.compress(as_ndjson(part).encode(), 0, mtime=0) for part in parts)

    path = write_run(tmp_path / "runs/a.ndjson.gz", members("old"))
    with in_process(path.parent, tmp_path / "state") as service:
        settle(service)
        path.write_bytes(members("new") + gzip.compress(b'{"id": "late"}\n'))
        settle(service)
        assert contents(service) == rebuilt(path.parent)
        assert contents(service)[path.name]["bodies"][200]["output"].startswith("new")


@pytest.mark.parametrize(
    ("packing", "state"),
    [("zst", "lost"), ("gz", "spoiled"), ("zst", "short"), ("gz", "none"), ("zst", "unwritable"), ("gz", "members")],
)
def test_pages_are_right_whatever_the_scratch_folder_holds(packing, state, tmp_path, small_sizes):
    items = cases(400)
    content = b"".join(PACKERS[packing](as_ndjson([each]).encode()) for each in items) if state == "members" else items
    for name in "ab":
        write_run(tmp_path / f"runs/{name}.ndjson.{packing}", content)
    most_mb = {"none": 0, "short": 0.3}.get(state, 10)
    if state == "unwritable":
        write_run(tmp_path / "state/scratch", b"")
    with in_process(tmp_path / "runs", tmp_path / "state", max_scratch_mb=most_mb) as service:
        settle(service)
        assert (scratch_bytes(tmp_path) == 0) == (state in ("none", "unwritable", "members")) or state == "short"
        if state == "lost":
            shutil.rmtree(tmp_path / "state/scratch")
        for path in tmp_path.glob("state/scratch/*") if state == "spoiled" else ():
            path.write_bytes(path.read_bytes().replace(b"old", b"bad"))
        for offset in (390, 3, 200):
            pairs = ask(service, list_pairs, "a", "b", PairsQuery(offset=offset, limit=10)).pairs
            assert [pair.candidate for pair in pairs] == items[offset : offset + 10]
        service.upkeep()
        assert (state in ("lost", "spoiled")) <= (scratch_bytes(tmp_path) > 0)
        assert scratch_bytes(tmp_path) <= most_mb * 2**20
        shutil.rmtree(tmp_path / "runs")
        (tmp_path / "runs").mkdir()
        settle(service)
        assert scratch_bytes(tmp_path) == 0


@pytest.mark.parametrize(("name", "indent"), [("a.json", None), ("a.json.zst", 1)])
def test_a_json_list_is_mostly_read_back(name, indent, tmp_path, small_sizes, monkeypatch):
    monkeypatch.setattr(blocks, "COPIED_BYTES", 0)
    monkeypatch.setattr(json_document, "SKETCH_BYTES", 30_000)
    items = [item | {"note": "caf\u00e9 \u65e5\u672c" * 9} for item in cases(300)]
    text = json.dumps({"results": [*items[:99], 7, *items[99:]]}, indent=indent, ensure_ascii=False)
    path = write_run(tmp_path / "runs" / name, "\ufeff" + text)
    with in_process(path.parent, tmp_path / "state") as service:
        settle(service)
        assert contents(service)[name]["bodies"] == items
    with closing(sqlite3.connect(tmp_path / "state/index.db")) as sql:
        copied = [len(packing.unpack_frame(frame)) for (frame,) in sql.execute("SELECT items FROM frames")]
    assert 0 < sum(copied) < 100


def test_what_was_used_longest_ago_makes_room(tmp_path, small_sizes, monkeypatch):
    monkeypatch.setattr(scratch, "_IN_USE_SECONDS", 0)
    with in_process(tmp_path / "runs", tmp_path / "state", max_scratch_mb=1.6) as service:
        for name in "abc":
            write_run(tmp_path / f"runs/{name}.ndjson.zst", cases(400))
            settle(service)
        kept = sorted(service.index.get(path.name).name for path in tmp_path.glob("state/scratch/*"))
    assert kept == ["b", "c"]


@pytest.mark.parametrize("packing", PACKERS)
def test_a_file_damaged_or_gone_is_no_fault_of_the_index(packing, tmp_path, small_sizes):
    paths = [write_run(tmp_path / f"runs/{name}.ndjson.{packing}", cases(400)) for name in "ab"]
    with in_process(tmp_path / "runs", tmp_path / "state", max_scratch_mb=0) as service:
        settle(service)
        away = paths[0].parent.rename(tmp_path / "away")
        with pytest.raises(Refusal) as refused:
            ask(service, list_pairs, "a", "b", PairsQuery())
        assert refused.value.code == "run_out_of_reach"
        away.rename(tmp_path / "runs")
        run = service.index.records.named("b")[0]
        paths[1].write_bytes(paths[1].read_bytes()[:30] + b"\xff" * 90_000)
        with service.index.snapshot() as snapshot:
            packed = snapshot.headers(run.revision.id)[0].packed
            assert snapshot.unpacked.read(run, packed, 0, 100, 1) is None
        assert service.index.damage is None


@pytest.mark.parametrize("packing", PACKERS)
def test_the_index_is_smaller_than_the_file(packing, tmp_path):
    path = write_run(tmp_path / f"runs/a.ndjson.{packing}", cases(5500))
    assert path.stat().st_size > compressed.COPIED_BYTES
    with in_process(path.parent, tmp_path / "state") as service:
        settle(service)
    assert (tmp_path / "state/index.db").stat().st_size < path.stat().st_size / 2
