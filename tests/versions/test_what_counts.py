"""Which writes make a version, and what a version then holds."""

import gzip
import json

import pytest

from rundelta.ingest import blocks
from rundelta.ingest.versions import chronicle, keeper
from rundelta.model.problems import Refusal
from rundelta.queries.parameters import PageQuery
from rundelta.queries.suites.listing import pin_baseline, suite_trend
from support.binary_files import as_parquet, as_workbook
from support.files import append, as_ndjson, verdicts, write_run
from support.versions import FILE


def refusal(call, *arguments):
    with pytest.raises(Refusal) as raised:
        call(*arguments)
    return raised.value


@pytest.mark.parametrize("kind", ["jsonl", "json", "csv", "toon", "ndjson.gz", "jsonl.zst"])
def test_each_content_is_a_version_even_one_that_was_there_before(bench, kind):
    name = f"results.{kind}"
    bench.write("PPF", "PFF", "PPF", name=name)
    assert bench.history(name) == {3: "PPF", 2: "PFF", 1: "PPF"}
    assert [bench.run(each).name for each in ("results@1", f"{name}@2", "results@3")] == [
        "results@1",
        "results@2",
        "results",
    ]
    assert [run.path for run in bench.service.index.newest_first()] == [name]
    summary = bench.compare(name)
    assert (summary.baseline.path, summary.counts.fixed) == (f"{name}@2", 1)
    assert bench.compare("results@2").baseline.name == "results@1"
    assert bench.compare("results@1").status == "baseline_created"
    trend = bench.ask(suite_trend, "runs", PageQuery()).trend
    assert [(row.run, round(row.pass_rate, 2)) for row in trend] == [
        ("results@1", 0.67),
        ("results@2", 0.33),
        ("results", 0.67),
    ]
    assert refusal(bench.run, "results@4").extra["closest"] == [f"{name}@{number}" for number in (3, 2, 1)]


def test_an_append_a_touch_and_the_same_bytes_again_make_none(bench):
    path = bench.folder / FILE
    bench.write("PF")
    for change in (
        lambda: append(path, verdicts("PFP")[2:]),
        path.touch,
        lambda: write_run(path, verdicts("PFP")),
        lambda: write_run(path.with_name(".new.jsonl"), verdicts("PFP")).replace(path),
    ):
        change()
        bench.look()
        assert bench.history() == {1: "PFP"}
    bench.write("FF")
    assert bench.history() == {2: "FF", 1: "PFP"}
    assert len(bench.copies()) == 2


def rename_onto(bench, content, name=FILE):
    write_run(bench.folder / f".{name}", content).replace(bench.folder / name)
    bench.look()


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        (FILE, ["rename PPPFF"]),
        (FILE, ["rename PPP", "write PPPFF"]),
        (FILE, ["rename PPP", "half PPPF", "write PPPFF"]),
        (FILE, ["write ", "write PPPFF"]),
        (FILE, ["write P", "write PPPFF"]),
        (FILE, ["write P", "write PPP", "write PPPFF"]),
        (FILE, ["rm ", "write PPPFF"]),
        ("a.json", ["write PPPFF"]),
    ],
)
def test_a_pin_does_not_pass_to_a_longer_run_with_the_same_start(bench, name, steps):
    bench.write("PPP", name=name)
    bench.ask(pin_baseline, "runs", name)
    for how, results in (step.split(" ") for step in steps):
        if how == "rename":
            rename_onto(bench, verdicts(results))
        elif how == "rm":
            (bench.folder / name).unlink()
            bench.look()
        else:
            bench.write(as_ndjson(verdicts(results))[:-9] if how == "half" else results, name=name)
    assert bench.history(name) == {2: "PPPFF", 1: "PPP"}
    assert bench.compare(name).baseline.path == f"{name}@1"
    assert [each.held for each in bench.versions(name)] == [False, True]


def test_a_run_that_grows_by_renames_is_one_run_even_if_noted_while_unfinished(bench):
    for results in ("P", "PF"):
        rename_onto(bench, verdicts(results))
    rename_onto(bench, as_ndjson(verdicts("PFP"))[:-9])
    bench.note(FILE, "Early")
    rename_onto(bench, verdicts("PFPP"))
    assert (bench.history(), bench.notes(FILE)) == ({1: "PFPP"}, ["Early"])


def test_gzip_makes_none_by_storing_another_time(bench):
    bench.write(*(gzip.compress(as_ndjson(verdicts("PF")).encode(), mtime=time) for time in (1, 2)), name="a.jsonl.gz")
    assert bench.history("a") == {1: "PF"}


@pytest.mark.parametrize(("again", "expected"), [("PPFF", {2: "PPFF", 1: "PPPP"}), ("PPPP", {1: "PPPP"})])
def test_a_writer_that_truncates_and_appends_with_pauses_makes_one_at_most(bench, again, expected):
    bench.write("PPPP", "")
    text = as_ndjson(verdicts(again))
    for start in range(0, len(text), 10):  # Some pauses come at a line's end, and most inside one.
        append(bench.folder / FILE, text[start : start + 10])
        bench.look()
    assert bench.history() == expected
    assert len(bench.copies()) == len(expected)


def test_a_json_list_that_is_written_again_after_each_case_is_one_run(bench):
    bench.write("P", "", "PF", '[{"id": "c0", "pas', "PFP", "F", "FF", "FFP", name="a.json")
    assert bench.history("a") == {2: "FFP", 1: "PFP"}


def test_an_unfinished_run_is_no_version_and_a_crashed_one_no_baseline(bench):
    crashed = [{"id": f"c{number}", "passed": None, "error": "Timeout"} for number in range(3)]
    bench.write("PPF", as_ndjson(verdicts("FFF"))[:-9])
    assert [(each.version, each.state) for each in bench.versions()] == [(None, "partial"), (1, "ready")]
    bench.write(crashed, "PFF")
    assert [(each.version, each.crashed) for each in bench.versions()] == [(3, False), (2, True), (1, False)]
    assert bench.compare().baseline.name == "results@1"


def test_a_rewrite_while_the_daemon_is_down_and_a_new_file_after_rm(bench):
    bench.write("PP")
    bench.close()
    write_run(bench.folder / FILE, verdicts("PF"), modified=1_000_000)  # Older than what it replaces.
    bench.start()
    assert bench.compare().baseline.name == "results@1"
    first = bench.versions()[-1].id
    (bench.folder / FILE).unlink()
    bench.look()
    assert "was deleted" in refusal(bench.run, first).detail
    bench.rebuild()
    bench.write("FF")
    assert bench.history() == {3: "FF", 2: "PF", 1: "PP"}


def test_a_version_has_the_view_file_that_applied_to_it(bench):
    for model, results in (("a", "PP"), ("b", "PF")):
        bench.view(metadata={"model": model})
        bench.write(results)
    bench.view(metadata={"model": "c"})
    bench.write("FF")
    bench.rebuild()
    assert [each.metadata["model"] for each in bench.versions()] == ["c", "b", "a"]


def test_a_view_file_belongs_to_the_run_just_before_it_and_not_to_one_long_before(bench, monkeypatch):
    for model, results in (("a", "PP"), ("b", "PF")):
        bench.write(results)
        bench.view(metadata={"model": model})
    bench.write("FP")
    monkeypatch.setattr(chronicle, "_BELONGS_SECONDS", 0)
    bench.view(metadata={"model": "c"})
    bench.write("FF")
    assert [each.metadata["model"] for each in bench.versions()] == ["c", "b", "b", "a"]


def test_a_view_file_may_name_a_version_and_a_version_keeps_its_own_baseline(bench):
    bench.write("PP", name="main.jsonl")
    bench.view(compare="main.jsonl")
    bench.write("PF")
    bench.write("FP", name="main.jsonl")
    bench.write("FF")
    assert [bench.compare(name).baseline.name for name in ("results@1", FILE)] == ["main@1", "main"]
    bench.view(compare="results.jsonl@1")
    assert bench.compare().baseline.name == "results@1"


def test_a_run_directory_is_kept_with_its_companions(bench):
    for model, value in (("a", "true"), ("b", "false")):
        bench.write(json.dumps({"exit_code": 0, "model": model}), name="nightly/run_result.json")
        summary = f"judges:\n  ok: {{pass_rate: 1}}\nper_case:\n  c0:\n    ok: {{value: {value}}}\nrun_id: {model}\n"
        bench.write(summary, name="nightly/summary.yaml")
    bench.rebuild()
    found = [(each.path, each.metadata["model"], each.pass_rate) for each in bench.versions("nightly")]
    assert found == [("nightly", "b", 0), ("nightly@1", "a", 1)]


def as_xlsx(items):
    return as_workbook(results=[list(items[0]), *(list(item.values()) for item in items)])


@pytest.mark.parametrize(("name", "spell"), [("a.parquet", as_parquet), ("a.xlsx", as_xlsx)])
def test_a_binary_file_is_read_from_its_copy(bench, name, spell):
    bench.write(spell(verdicts("PPF")), b"", spell(verdicts("FP")), name=name)
    assert bench.history(name) == {2: "FP", 1: "PPF"}


def test_a_large_version_is_never_read_back_from_the_file(bench, monkeypatch):
    monkeypatch.setattr(blocks, "COPIED_BYTES", 0)
    monkeypatch.setattr(keeper, "_HELD_FILE_BYTES", 0)
    bench.write("PPF", "FFP")
    assert bench.history() == {2: "FFP", 1: "PPF"}


def test_one_system_of_a_version_and_a_file_that_is_named_like_one(bench):
    bench.write(
        verdicts("PP", model="a") + verdicts("PF", model="b"), verdicts("FF", model="a") + verdicts("FP", model="b")
    )
    assert bench.holds("results.jsonl@1#model=b") == "PF"
    assert bench.compare("results.jsonl#model=b").baseline.name == "results@1#model=b"
    write_run(bench.folder / "results@7.jsonl", verdicts("F"))
    assert bench.holds("results@7") == "F"
