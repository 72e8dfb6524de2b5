"""The lines are laid out as Go 1.26 prints them."""

import json

import pytest

from rundelta.ingest.folders.listing import list_folder
from support.inline import read_file
from support.sheets import problems


def result(name, nanoseconds, more=""):
    return f"Benchmark{name}   \t  167012\t{nanoseconds:>10} ns/op{more}\n"


def package(name, *lines, end="PASS\nok  \tshop/{}\t0.1s\n"):
    return f"goos: linux\ngoarch: amd64\npkg: shop/{name}\ncpu: Some CPU\n{''.join(lines)}{end.format(name)}"


def as_events(text):
    """go test -json sends a benchmark's name as soon as it starts, and its figures later."""
    pieces = text.replace("   \t", "   \t\0").replace("\n", "\n\0").split("\0")
    events = [{"Action": "start"}, *({"Action": "output", "Output": piece} for piece in pieces if piece)]
    return "".join(
        json.dumps({"Time": "", **each, "Package": "shop/a"}, separators=(",", ":")) + "\n" for each in events
    )


def read(tmp_path, text, name="run.txt"):
    (tmp_path / name).write_text(text)
    ending, items, found = read_file(tmp_path / name)
    return ending, {item["name"]: item.get("error") or item.get("ns/op") for item in items}, [p.code for p in found]


def test_repeats_are_samples_and_cores_are_not_the_case(runs):
    def output(cores, cart, stock, noisy):
        return package(
            "cart",
            *(result(f"Encode-{cores}", cart + step) for step in (0, 1, 2, 3, 4, 900)),
            *(result(f"Size/n-10-{cores}", noisy + step) for step in (0, 100, 200, 300, 400, 500)),
        ) + package("stock", *(result(f"Encode-{cores}", stock + step) for step in range(6)))

    compared = runs.compare(output(8, 100, 900, 100), output(16, 1500, 400, 150).encode("utf-16"), ("txt", "log"))
    assert compared.statuses() == {
        "shop/cart|BenchmarkEncode": "regressed",
        "shop/cart|BenchmarkSize/n-10": "unchanged",
        "shop/stock|BenchmarkEncode": "fixed",
    }
    run = runs.run("run-41.txt")
    assert (run["format"], run["state"], run["metadata"]["cores"]) == ("go-bench", "ready", 8)
    assert runs.items("run-41.txt")[0]["ns/op"] == 102.5  # The median, as in benchstat.


def test_every_unit_is_a_metric_with_its_direction(runs):
    directions = {"MB/s": "higher", "B/op": "lower", "allocs/op": "lower", "req/s": "higher", "GCs/s": "unknown"}
    directions |= {"ns/row": "lower", "widgets": "higher"}
    line = result("Encode-8", 100, "".join(f"\t  2 {unit}" for unit in directions))
    text = package("a", "Unit widgets better=higher\n", line)
    deltas = runs.compare(text, text, ("txt", "txt")).deltas()
    assert {name: row["direction"] for name, row in deltas.items()} == {"ns/op": "lower", **directions}


@pytest.mark.parametrize(
    ("printed", "kept"),
    [(["A", "A-2"], ["A", "A-2"]), (["A/n-1", "A/n-2"], ["A/n-1", "A/n-2"]), (["A/n-1-4", "B-4"], ["A/n-1", "B"])],
)
def test_only_an_ending_that_all_names_share_is_dropped(tmp_path, printed, kept):
    text = "".join(result(name, 5) for name in printed)
    assert read(tmp_path, text) == ("ready", {f"Benchmark{name}": 5 for name in kept}, [])


def test_two_machines_in_one_file_are_not_pooled(runs):
    text = package("a", result("A-2", 5))
    runs.write("run.txt", text + text.replace("Some CPU", "Other CPU"))
    assert [item["cpu"] for item in runs.items("run.txt")] == ["Some CPU", "Other CPU"]


@pytest.mark.parametrize(("name", "spell"), [("run.txt", str), ("run.json", as_events), ("run.jsonl", as_events)])
def test_what_a_benchmark_prints_does_not_hide_its_figures(tmp_path, name, spell):
    text = package("a", "BenchmarkA-2   \tloaded 3 4 rows\nhello\n  1702\t   61.5 ns/op\n", result("B-2", 7))
    assert read(tmp_path, spell(text), name) == ("ready", {"BenchmarkA": 61.5, "BenchmarkB": 7}, [])


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ("--- FAIL: BenchmarkB/x\n    b_test.go:7: no database\n--- FAIL: BenchmarkB\n", "failed"),
        ("BenchmarkB/x-2   \t--- FAIL: BenchmarkB/x-2\n", "failed"),
        ("BenchmarkB/x-2   \t       0\t    NaN ns/op\t   0 B/op\npanic: boom\n", "did not finish"),
        ("BenchmarkB/x-2   \tsignal: killed\n", "did not finish"),
    ],
)
def test_a_failure_leaves_the_run_partial(tmp_path, lines, error):
    text = package("a", result("A-2", 5), lines, end="exit status 1\nFAIL\tshop/a\t0.1s\n")
    items = {"BenchmarkA": 5, "BenchmarkB/x": f"The benchmark {error}."}
    assert read(tmp_path, text) == ("partial", items, ["stopped_early"])


def test_a_package_that_did_not_build_leaves_the_run_partial(tmp_path):
    text = "FAIL\tshop/b [build failed]\n" + package("a", result("A-2", 5))
    assert read(tmp_path, text) == ("partial", {"BenchmarkA": 5}, ["stopped_early"])


def test_a_damaged_line_is_reported(tmp_path):
    text = package("a", result("A-2", "5x0"), result("B-2", 7))
    assert read(tmp_path, text) == ("ready", {"BenchmarkB": 7}, ["bad_line"])


def test_output_that_is_cut_is_never_ready(tmp_path, monkeypatch):
    monkeypatch.setattr("rundelta.ingest.job._CLOCK_TICK_NS", 0)
    text = package("a", result("A-2", 125, "\t 64 B/op"), result("B-2", 250))
    for length in range(text.index("PASS") + 3):
        ending, items, codes = read(tmp_path, text[:length])
        assert ending in ("partial", "ignored") and codes, length
        assert items.items() <= {"BenchmarkA": 125, "BenchmarkB": 250}.items()
    assert read(tmp_path, text[: text.index("BenchmarkB")] + text)[0] == "partial"


def test_other_text_is_no_run(runs):
    others = {
        "notes.txt": "Benchmark 3 was slow.\nBenchmarks 10 20 ns/op\n",
        "benchstat.txt": "goos: linux\ngoarch: amd64\npkg: shop/a\nEncode-2   397.2n ± 20%\n",
        "noise.log": b"PK\x03\x04\xff\x00",
        "empty.out": "",
    }
    for name, content in others.items():
        runs.write(name, content)
        assert runs.daemon.refusal(f"/runs/{runs.ref(name)}")["code"] == "run_not_found"
    runs.write("run.txt.gz", result("A-2", 5))
    assert problems(runs.run("run.txt.gz")) == []
    assert list(list_folder(bytes(runs.folder), (bytes(runs.folder),)).files) == [b"run.txt.gz"]
