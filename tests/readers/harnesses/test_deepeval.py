import json

import pytest

from support.harness_logs import deepeval_run


def compare(runs, before, after):
    return runs.compare(json.dumps(before), json.dumps(after), ("json", "json"))


def test_unnamed_cases_pair_by_input_and_a_crashed_metric_is_no_failure(runs):
    compared = compare(runs, deepeval_run({"a": 1, "b": 1, "c": 1}), deepeval_run({"c": None, "a": 1, "b": 0.25}))
    assert compared.statuses() == {"a": "unchanged", "b": "regressed", "c": "unscored"}
    summary = compared.get()
    assert [(each["assertion"], each["reason"]) for each in summary["regressions"]] == [
        ("scores.Answer Relevancy", "It got 0.25.")
    ]
    run = summary["candidate"]
    assert (run["pass_rate"], run["reported"]["value"]) == (0.5, pytest.approx(1 / 3))
    assert compared.deltas()["latency_s"]["candidate"] == 2


@pytest.mark.parametrize(("passes", "direction"), [(lambda n: n >= 0.5, "higher"), (lambda n: n <= 0.5, "lower")])
def test_the_threshold_shows_which_way_is_better(runs, passes, direction):
    run = deepeval_run({"a": 0.25, "b": 0.75}, "Toxicity", passes)
    assert compare(runs, run, run).deltas()["scores.Toxicity"]["direction"] == direction


def result(name, outcome):
    """P, F, E for a crash, or N for no score and no error."""
    more = {"P": {"score": 1}, "F": {"score": 0}, "E": {"error": "The judge is down"}, "N": {}}[outcome]
    return {"name": name, "threshold": 0.5, "success": outcome == "P"} | more


def verdicts(runs, *cases):
    runs.write("run.json", json.dumps({"testCases": cases, "conversationalTestCases": []}))
    return [item["passed"] for item in runs.items("run.json")]


def judged(name, outcomes, **more):
    """A dash is a metric that left no result."""
    results = [result(metric, outcome) for metric, outcome in zip("xy", outcomes, strict=True) if outcome != "-"]
    return {"name": name, "input": name, "success": all(r["success"] for r in results), "metricsData": results} | more


@pytest.mark.parametrize("name", ["test_case_{}", "test_bot[{}]", "Question {}"])
def test_a_case_passes_only_if_every_metric_ran(runs, name):
    wanted = {"PP": True, "P-": None, "PE": None, "PN": None, "--": None, "F-": False, "FE": False}
    assert verdicts(runs, *(judged(name.format(n), each) for n, each in enumerate(wanted))) == list(wanted.values())


def test_each_test_function_has_its_own_metrics(runs):
    assert verdicts(runs, judged("test_one", "P-"), judged("test_other", "PP")) == [True, True]


@pytest.mark.parametrize(("outcome", "passed"), [("E", None), ("F", False)])
def test_a_spans_metric_and_a_classifier_are_judges_too(runs, outcome, passed):
    trace = {"llmSpans": [{"name": "draft", "metricsData": [result("z", outcome)]}]}
    label = {"name": "topic", "expectedLabel": "tax", "success": False}
    label |= {"label": "law"} if outcome == "F" else {"error": "The judge is down"}
    cases = judged("a", "PP", success=False, trace=trace), judged("b", "PP", success=False, classifications=[label])
    assert verdicts(runs, *cases, judged("c", "PP")) == [passed, passed, True]
