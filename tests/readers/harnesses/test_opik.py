import json

import pytest

from support.harness_logs import opik_experiment, opik_report
from support.inline import read_file


def table_row(case, score, prefix=""):
    return {
        "id": case,
        "dataset.question": f"What is {case}?",
        f"{prefix}evaluation_task.output": "yes",
        f"{prefix}evaluation_task.duration": 1500,
        f"{prefix}feedback_scores.equals": score,
        f"{prefix}feedback_scores.equals_reason": "-" if score == "-" else "So it is",
    }


def test_an_export_pairs_by_dataset_item(runs):
    before = opik_experiment("old", {"a": {"equals": 1}, "b": {"equals": 1}, "c": {"equals": 1}})
    after = opik_experiment("new", {"c": {}, "b": {"equals": 0}, "a": {"equals": 1}})
    compared = runs.compare(json.dumps(before), json.dumps(after), ("json", "json"))
    assert compared.statuses() == {"a": "unchanged", "b": "regressed", "c": "unscored"}
    summary = compared.get()
    assert (summary["suite"]["name"], summary["baseline"]["reported"]["metric"]) == ("faq", "equals")
    assert [(each["input"], each["reason"]) for each in summary["regressions"]] == [("What is b?", "So it is")]


def test_more_hallucination_is_worse(runs):
    files = [opik_experiment("run", {"a": {"hallucination_metric": value}}) for value in (0, 1)]
    assert runs.compare(*map(json.dumps, files), ("json", "json")).statuses() == {"a": "regressed"}


@pytest.mark.parametrize("about", [{"dataset": {"name": "faq"}}, {"name": "faq", "description": None}])
def test_a_dataset_beside_an_export_is_not_a_run(tmp_path, about):
    dataset = about | {"items": [{"id": "a", "score": 1}], "downloaded_at": "2026-01-02"}
    (tmp_path / "dataset_faq.json").write_text(json.dumps(dataset))
    assert read_file(tmp_path / "dataset_faq.json")[0] == "ignored"


def test_a_dash_in_a_table_is_no_score(runs):
    before = [table_row(case, 1) for case in "abc"]
    compared = runs.compare(before, [table_row("c", "-"), table_row("b", 0), table_row("a", 1)], ("csv", "json"))
    assert compared.statuses() == {"a": "unchanged", "b": "regressed", "c": "unscored"}
    assert compared.deltas()["latency_ms"]["baseline"] == 1500


def test_a_tables_experiments_stay_apart(runs):
    before, after = ([table_row(case, 1, "one.") | table_row(case, n, "two.") for case in "ab"] for n in (1, 0))
    compared = runs.compare(before, after, ("csv", "csv"))
    assert sorted(compared.keys(status="regressed")) == ["a|two", "b|two"]
    assert list(compared.deltas()) == ["pass_rate", "scores.equals", "latency_ms"]


@pytest.mark.parametrize("thresholds", [(2, 2, 2), (1, 2, 2)])
def test_a_suites_case_passes_by_its_threshold(runs, thresholds):
    before = opik_report({"a": "PPF", "b": "PPF", "c": "PPP"}, thresholds)
    after = opik_report({"a": "PFP", "b": "PFF", "c": "PEF"}, thresholds)
    compared = runs.compare(json.dumps(before), json.dumps(after), ("json", "json"))
    assert compared.statuses() == {"a": "unchanged", "b": "regressed", "c": "unscored"}
    assert compared.get()["baseline"]["pass_rate"] == 1
