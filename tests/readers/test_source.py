"""Compressed, cut, damaged and oversized files."""

import gzip
import io
import random
import zipfile

import pytest

from support.files import PACKERS, SPELLERS, as_ndjson, write_run
from support.sheets import ITEMS, assert_same_as_clean, problems

_chance = random.Random(1)
MANY = [{"id": f"c{n}", "output": "x" + _chance.randbytes(300).hex(), "score": n + 0.125} for n in range(600)]


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize("extension", ["ndjson", "json", "csv", "tsv", "toon"])
def test_every_format_may_be_compressed(runs, extension, packing):
    assert_same_as_clean(runs, f"run.{extension}.{packing}", ITEMS)


@pytest.mark.parametrize("packing", PACKERS)
def test_streams_that_were_appended_are_all_read(runs, packing):
    members = [PACKERS[packing](as_ndjson([item]).encode()) for item in ITEMS]
    assert_same_as_clean(runs, f"run.ndjson.{packing}", b"".join(members))


def test_the_first_bytes_say_whether_a_file_is_compressed(runs):
    runs.write("packed.ndjson", gzip.compress(as_ndjson(ITEMS).encode()))
    runs.write("plain.ndjson.zst", as_ndjson(ITEMS).encode())
    assert runs.items("packed.ndjson") == runs.items("plain.ndjson.zst") == ITEMS


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize("extension", ["ndjson", "json", "csv", "toon"])
def test_a_cut_stream_is_never_taken_for_whole(runs, extension, packing):
    whole = PACKERS[packing](SPELLERS[extension](MANY).encode())
    for length in (0, 1, 12, len(whole) * 3 // 4, len(whole) - 1):
        name = f"cut-{length}.{extension}.{packing}"
        runs.write(name, whole[:length])
        run, items = runs.run(name), runs.items(name)
        assert (run["state"], items) == ("partial", MANY[: len(items)])
        assert ("cut_stream", None) in problems(run)
        assert items or length <= 12


@pytest.mark.parametrize("packing", PACKERS)
def test_a_damaged_stream_fails(runs, packing):
    runs.write(f"run.csv.{packing}", PACKERS[packing](SPELLERS["csv"](ITEMS).encode()) + b"this is no stream")
    run = runs.run(f"run.csv.{packing}")
    assert (run["state"], problems(run)) == ("failed", [("damaged_stream", None)])


def test_a_wrong_checksum_fails(runs):
    packed = bytearray(gzip.compress(as_ndjson(MANY).encode()))
    packed[-6] ^= 1
    runs.write("run.ndjson.gz", bytes(packed))
    assert runs.run("run.ndjson.gz")["state"] == "failed"


@pytest.mark.parametrize("extension", ["ndjson", "json", "csv", "toon"])
def test_a_workbook_under_another_name_says_how_to_save_it(runs, extension):
    workbook = io.BytesIO()
    with zipfile.ZipFile(workbook, "w") as archive:
        archive.writestr("xl/workbook.xml", "<a>\n1,2\n3,4\n</a>")
    runs.write(f"run.{extension}", workbook.getvalue())
    run = runs.run(f"run.{extension}")
    assert (run["state"], problems(run)) == ("failed", [("not_text", None)])
    assert "CSV" in run["problems"][0]["next_step"]


@pytest.mark.parametrize("extension", ["ndjson", "json", "csv", "toon"])
def test_noise_is_never_a_ready_run(runs, extension):
    runs.write(f"run.{extension}", random.Random(2).randbytes(5000))
    run = runs.run(f"run.{extension}")
    assert (run["state"], run["items"]) == ("failed", 0)
    assert run["problems"][0]["code"] != "reader_failed"


def test_each_size_limit_names_its_setting(start, tmp_path):
    large = [ITEMS[0], ITEMS[1] | {"input": "x" * 1_500_000}, ITEMS[2]]
    limits = {
        "item.ndjson": (large, "max_item_mb"),
        "item.csv": (large, "max_item_mb"),
        "whole.toon": (large, "max_whole_file_mb"),
        "bomb.ndjson.zst": ("\n" * 3_000_000, "max_unpacked_mb"),
    }
    for name, (content, _) in limits.items():
        write_run(tmp_path / "runs" / name, content)
    daemon = start(max_item_mb=1, max_whole_file_mb=1, max_unpacked_mb=1)
    for name, (_, setting) in limits.items():
        assert setting in daemon.get(f"/runs/{name}")["problems"][0]["next_step"]
    assert daemon.get("/runs/item.ndjson")["items"] == 2
