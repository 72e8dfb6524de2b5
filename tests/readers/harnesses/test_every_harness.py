import json
from copy import deepcopy
from functools import reduce
from operator import getitem
from unittest.mock import patch

import pytest

from rundelta.readers.formats.json_document import SKETCH_BYTES
from rundelta.readers.harnesses.catalog import HARNESSES
from support import harness_logs as logs
from support.examples import PROJECT
from support.files import append
from support.inline import in_process, read_file, settle

DOCUMENTS = {
    "inspect": logs.inspect_log([logs.inspect_sample("a", "C"), logs.inspect_sample("b", "P")]),
    "promptfoo": logs.promptfoo_export([logs.promptfoo_result(name, "F") for name in "ab"]),
    "lm-eval": logs.lm_eval_rows({"a": (1, 1), "b": (0, 1)})[:2],
    "deepeval": logs.deepeval_run({"a": 1, "b": 0}),
    "opik": logs.opik_experiment("run", {"a": {"equals": 1}, "b": {"equals": 1}}),
    "opik-suite": logs.opik_report({"a": "P", "b": "F"}, (1, 1)),
    "langfuse": {"data": [logs.langfuse_item("run", name, 1) for name in "ab"]},
    "pytest-benchmark": logs.pytest_benchmark_report({"a": [1.0], "b": [2.0]}),
    "google-benchmark": logs.google_report(logs.google_rows("a", [1, 2])[:2]),
    "hyperfine": {"results": [logs.hyperfine_result(name, [1.0]) for name in "ab"]},
    "jmh": [logs.jmh_result("sum", [1.0, 2.0], size=size) for size in "12"],
    "swe-bench": logs.swe_bench_report(resolved="a", unresolved="b"),
    "terminal-bench": logs.terminal_bench_run(("a", True, "unset"), ("b", False, "unset")),
}
every_harness = pytest.mark.parametrize("harness", DOCUMENTS)


def paths_in(value, above=()):
    """Of a list, only its last element: the first has to stay as it is for the file to be known."""
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value))[-1:]:
            yield (*above, step)
            yield from paths_in(value[step], (*above, step))


@every_harness
def test_it_is_known_by_content_and_shows_its_guesses(runs, harness):
    runs.write("anything.json", json.dumps(DOCUMENTS[harness]))
    run = runs.run("anything.json")
    assert (run["format"], run["state"], run["items"], run["problems"]) == (harness, "ready", 2, [])
    assert all(field["why"] for field in run["fields"])
    assert {"key", "verdict" if harness in ("opik-suite", "swe-bench") else "metric"} <= {
        field["role"] for field in run["fields"]
    }


@every_harness
def test_a_cut_file_is_partial(tmp_path, harness):
    text = json.dumps(DOCUMENTS[harness], indent=1)
    for length in range(0, len(text) - 1, len(text) // 12):
        (tmp_path / "run.json").write_text(text[:length])
        assert read_file(tmp_path / "run.json")[0] == "partial", text[:length]


@pytest.mark.parametrize("harness", ["jmh", "swe-bench", "terminal-bench"])
@patch("rundelta.ingest.job._CLOCK_TICK_NS", 0)
def test_a_file_cut_at_any_byte_has_only_right_items(tmp_path, harness):
    path, text = tmp_path / "run.json", json.dumps(DOCUMENTS[harness])
    path.write_text(text)
    whole = read_file(path)[1]
    for length in range(len(text)):
        path.write_text(text[:length])
        ending, items, problems = read_file(path)
        assert (ending, [problem.code for problem in problems]) == ("partial", ["cut_document"]), text[:length]
        assert items == whole[: len(items)], text[:length]


@pytest.mark.parametrize(
    ("harness", "metric"),
    [("inspect", "scores.match"), ("opik", "scores.equals"), ("lm-eval", None)]
    + [(name, "pass_rate") for name in ("promptfoo", "deepeval", "opik-suite", "swe-bench", "terminal-bench")],
)
def test_a_headline_names_the_metric_that_it_restates(tmp_path, harness, metric):
    with in_process(tmp_path / "runs", tmp_path / "state") as service:
        (tmp_path / "runs/run.json").write_text(json.dumps(DOCUMENTS[harness]))
        settle(service)
        [run] = service.index.newest_first()
    assert (run.hints.reported and run.hints.reported.restates) == metric


@every_harness
@patch("rundelta.ingest.job._CLOCK_TICK_NS", 0)
def test_a_field_of_another_type_stops_no_reader(tmp_path, harness):
    for *above, last in paths_in(DOCUMENTS[harness]):
        for odd in (None, "text", 7, [[1]], {"x": {}}):
            document = deepcopy(DOCUMENTS[harness])
            reduce(getitem, above, document)[last] = odd
            (tmp_path / "run.json").write_text(json.dumps(document))
            problems = read_file(tmp_path / "run.json")[2]
            assert "reader_failed" not in [problem.code for problem in problems], (above, last, odd)


def test_a_view_overrides_a_reader(runs):
    samples = [logs.inspect_sample(name, "C", metadata={"slug": name.upper(), "ok": name == "a"}) for name in "ab"]
    runs.write("log.json", json.dumps(logs.inspect_log(samples)))
    runs.view("log", key="metadata.slug", metrics={"scores.match": {"direction": "lower"}}, **{"pass": "metadata.ok"})
    run = runs.run("log.json")
    fields = {field["name"]: field for field in run["fields"]}
    assert (fields["metadata.slug"]["role"], fields["scores.match"]["direction"]) == ("key", "lower")
    assert run["pass_rate"] == 0.5


def test_harness_false_reads_the_file_as_it_is(runs):
    runs.write("run.json", json.dumps(DOCUMENTS["hyperfine"]))
    runs.view("run", harness=False)
    assert runs.items("run.json") == DOCUMENTS["hyperfine"]["results"]


def test_a_constant_value_with_a_unit_beside_it_is_a_metric(runs):
    before, after = ([{"name": name, "value": value, "unit": "ms"} for name in "ab"] for value in (10, 20))
    assert runs.compare(before, after).statuses() == {"a": "regressed", "b": "regressed"}


@pytest.mark.parametrize(
    ("name", "start", "row"),
    [
        ("run.csv", "command,mean,stddev,median,user,system,min,max\n", "sort,1,0,1,0,0,1,1\n"),
        ("run.jsonl", "\n", json.dumps(logs.promptfoo_result("a", "P")) + "\n"),
    ],
    ids=["csv", "jsonl"],
)
def test_a_file_that_is_first_seen_without_items_is_known_once_it_has_one(runs, name, start, row):
    path = runs.write(name, start)
    assert runs.run(name)["items"] == 0
    append(path, row)
    assert runs.run(name)["format"] in ("hyperfine", "promptfoo")


def test_a_log_too_large_to_parse_whole_gives_the_same_items(runs):
    log = DOCUMENTS["inspect"]
    bulky = log | {"samples": [sample | {"events": ["x" * SKETCH_BYTES]} for sample in log["samples"]]}
    assert set(runs.compare(json.dumps(log), json.dumps(bulky), ("json", "json")).statuses().values()) == {"unchanged"}


def test_every_reader_is_on_the_docs_page():
    page = (PROJECT / "docs/harnesses.md").read_text()
    assert {harness.format for harness in HARNESSES} == DOCUMENTS.keys()
    assert [name for name in (*DOCUMENTS, "junit", "agent-eval-harness") if f"| `{name}` |" not in page] == []
