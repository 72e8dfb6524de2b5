"""A large Parquet file is not copied. Its rows are read back from the scratch folder, or unpacked again."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from hashlib import md5

import pytest

from rundelta.ingest import blocks, compressed
from rundelta.model.parquet import unpacking
from rundelta.model.problems import Refusal
from rundelta.queries.compare.pairs import list_pairs
from rundelta.queries.parameters import PairsQuery
from rundelta.store.bodies import FileChanged, fetch_bodies
from rundelta.store.packing import unpack_locators
from support.binary_files import parquet_of
from support.files import write_run
from support.inline import ask, in_process, settle

ROWS = 3000


@cache
def run_of(word, rows=ROWS, repeats=1):
    output = f"'{word}' || " + " || ".join(f"md5((range + {shift})::VARCHAR)" for shift in range(4))
    query = (
        f"SELECT 'c' || range AS id, repeat('Be brief. ', {repeats}) AS prompt, {output} AS output FROM range({rows})"
    )
    return parquet_of(query, "ROW_GROUP_SIZE 2048")


def item(number, word="old"):
    digests = "".join(md5(str(number + shift).encode()).hexdigest() for shift in range(4))
    return {"id": f"c{number}", "prompt": "Be brief. ", "output": word + digests}


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    monkeypatch.setattr(compressed, "COPIED_BYTES", 10_000)
    monkeypatch.setattr(blocks, "BLOCK_ITEMS", 1000)
    monkeypatch.setattr(unpacking, "_WINDOW_ROWS", 2048)
    monkeypatch.setattr(unpacking, "_BATCH_BYTES", 100_000)


def page(service, offset):
    return [pair.candidate for pair in ask(service, list_pairs, "a", "a", PairsQuery(offset=offset, limit=10)).pairs]


@pytest.mark.parametrize("state", ["lost", "spoiled", "none", "short"])
def test_pages_are_right_whatever_the_scratch_folder_holds(state, tmp_path):
    path, folder = write_run(tmp_path / "runs/a.parquet", run_of("old")), tmp_path / "state/scratch"
    with in_process(path.parent, tmp_path / "state", max_scratch_mb={"none": 0, "short": 0.2}.get(state, 9)) as service:
        settle(service)
        before, revision = {each: each.read_bytes() for each in folder.iterdir()}, service.index.files()[0].revision
        if state == "lost":
            shutil.rmtree(folder)
        for each, data in before.items() if state == "spoiled" else ():
            each.write_bytes(data.replace(b"old", b"bad"))
        for offset in (2990, 2043, 3):
            assert page(service, offset) == list(map(item, range(offset, offset + 10)))
        assert {each: each.read_bytes() for each in folder.iterdir()} == before
        assert (bool(before), service.index.files()[0].revision) == (state != "none", revision)
        assert [each.stat().st_mode & 0o077 for each in (folder, *before)] == [0] * (1 + len(before))
        path.unlink()
        settle(service)
        assert list(folder.iterdir()) == []


def test_requests_at_once_unpack_a_window_once(tmp_path, monkeypatch):
    write_run(tmp_path / "runs/a.parquet", run_of("old"))
    rows, windows = unpacking.ParquetFile.rows, []
    with in_process(tmp_path / "runs", tmp_path / "state") as service, ThreadPoolExecutor(4) as pool:
        settle(service)
        shutil.rmtree(tmp_path / "state/scratch")
        monkeypatch.setattr(unpacking.ParquetFile, "rows", lambda *given: windows.append(given[1]) or rows(*given))
        offsets = [5, 500, 1000, 1500]
        assert [found[0] for found in pool.map(page, [service] * 4, offsets)] == list(map(item, offsets))
    assert windows.count(0) == 1


def test_a_changed_or_vanished_file_never_gives_other_items(tmp_path):
    path = write_run(tmp_path / "runs/a.parquet", run_of("old"))
    with in_process(path.parent, tmp_path / "state", max_scratch_mb=0) as service:
        settle(service)
        away = path.parent.rename(tmp_path / "away")
        with pytest.raises(Refusal) as refused:
            page(service, 0)
        assert refused.value.code == "run_out_of_reach"
        away.rename(path.parent)
        settle(service)
        (run,), status = service.index.files(), path.stat()
        path.write_bytes(run_of("new"))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        with service.index.snapshot() as snapshot, pytest.raises(FileChanged):
            fetch_bodies(snapshot, run, snapshot.headers(run.revision.id)[0], [7])
        assert page(service, 7)[0] == item(7, "new")


def test_the_index_holds_no_copy_and_a_repeated_text_makes_no_slice_long(tmp_path):
    path = write_run(tmp_path / "runs/a.parquet", run_of("old", repeats=200))
    with in_process(path.parent, tmp_path / "state") as service:
        settle(service)
        revision = service.index.files()[0].revision.id
        with service.index.snapshot() as snapshot:
            headers = snapshot.headers(revision)
            sizes = [unpack_locators(snapshot.locators(revision, header.number))[2].max() for header in headers]
            assert snapshot._rows("SELECT count(*) FROM frames") == [(0,)]
    assert max(sizes) < 40_000
