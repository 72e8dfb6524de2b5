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
