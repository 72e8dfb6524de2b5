import json

import pytest

from support.harness_logs import opik_experiment, opik_report
from support.inline import read_file

HARMS = """hallucination_metric sycophancy_eval_metric user_frustration_score conversation_degeneration_metric
    compliance_risk_judge prompt_uncertainty_judge conversation_prompt_uncertainty js_divergence_metric
    kl_divergence_metric g_eval_bias_gender_metric prompt_injection Moderation"""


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


@pytest.mark.parametrize(
    ("metric", "status"),
    [
        *((name, "regressed") for name in HARMS.split()),
        ("conversational_coherence_score", "fixed"),
        ("sentiment_metric", "changed"),
    ],
)
def test_each_of_opiks_metrics_has_its_direction(runs, metric, status):
    files = [opik_experiment("run", {"a": {metric: value}}) for value in (0, 1)]
    assert runs.compare(*map(json.dumps, files), ("json", "json")).statuses() == {"a": status}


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


def ui_row(case, hallucination, *results, prefix=""):
    """As today's UI writes it. `results` are those of its assertions."""
    status = "skipped" if not results else "failed" if "failed" in results else "passed"
    cells = {"output.output": "yes", "output.status": "sent", "duration": 1500, "usage.total_tokens": 10}
    cells |= {"total_estimated_cost": 0.25, "comments": "-", "status": status}
    cells |= {"feedback_scores.hallucination_metric": hallucination} if hallucination is not None else {}
    for number, result in enumerate(results, 1):
        cells |= {f"assertion_{number}.name": f"Check {number}", f"assertion_{number}.result": result}
    return {"id": case, "dataset.question": f"What is {case}?"} | {prefix + name: cell for name, cell in cells.items()}


@pytest.mark.parametrize("extension", ["csv", "json"])
def test_the_uis_columns_have_no_prefix(runs, extension):
    compared = runs.compare(*([ui_row("a", 0), ui_row("b", n)] for n in (0, 1)), (extension, extension))
    assert compared.statuses() == {"a": "unchanged", "b": "regressed"}
    spent = {name: row["baseline"] for name, row in compared.deltas().items()}
    assert spent == {"scores.hallucination_metric": 0, "cost_usd": 0.25, "latency_ms": 1500, "tokens.total": 10}
    assert runs.items(f"run-41.{extension}")[0]["output"] == {"output": "yes", "status": "sent"}


@pytest.mark.parametrize("extension", ["csv", "json"])
@pytest.mark.parametrize("prefix", ["", "gpt-4.1."])
def test_the_uis_assertions_decide_if_all_were_scored(runs, extension, prefix):
    before = dict.fromkeys("abc", ("passed", "failed")) | {"d": ("passed", "passed")}
    after = {"a": (), "b": ("passed",), "c": ("passed", "passed"), "d": ("passed", "failed")}
    tables = ([ui_row(case, None, *each, prefix=prefix) for case, each in run.items()] for run in (before, after))
    compared = runs.compare(*tables, (extension, extension))
    assert compared.statuses() == {"a": "unscored", "b": "unscored", "c": "fixed", "d": "regressed"}


def test_a_plain_table_with_the_same_words_is_not_opiks(runs):
    runs.write("run.csv", [{"id": "a", "output": "yes", "status": "skipped", "duration": 2}])
    assert runs.run("run.csv")["format"] == "csv"


def test_a_suites_run_with_no_assertions_is_unscored(runs):
    before, after = (opik_report({"a": outcome, "b": "P"}, (1, 1)) for outcome in "FP")
    after["items"][0]["runs"][0]["assertions"] = []
    compared = runs.compare(json.dumps(before), json.dumps(after), ("json", "json"))
    assert compared.statuses() == {"a": "unscored", "b": "unchanged"}
