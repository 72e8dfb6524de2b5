"""The expected values were computed with scipy 1.17 and statsmodels 0.15."""

import json
import math
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import fisher_exact

from rundelta.stats import significance

CASES = json.loads((Path(__file__).parents[1] / "fixtures/statistics.json").read_text())


def cases(*methods):
    wanted = [case for case in CASES if case["method"] in methods]
    return pytest.mark.parametrize(
        ("given", "expected"), [pytest.param(c["input"], c["expected"], id=c["id"]) for c in wanted]
    )


def near(value):
    return value if value is None else pytest.approx(value, rel=1e-6, abs=1e-12)


def compared_row(runs, given, metric):
    def run(values):
        trials = [each if isinstance(each, list) else [each] for each in values]
        return [{"id": f"c{number}", metric: value} for number, case in enumerate(trials) for value in case]

    return runs.compare(run(given["baseline"]), run(given["candidate"])).get()["deltas"][0]


@cases("paired_boolean")
def test_pass_or_fail(runs, given, expected):
    outcomes = {"both_pass": (1, 1), "regressions": (1, 0), "fixes": (0, 1), "both_fail": (0, 0)}
    pairs = [outcome for name, outcome in outcomes.items() for _ in range(given[name])]
    before, after = zip(*pairs, strict=True)
    row = compared_row(runs, {"baseline": before, "candidate": after}, "passed")
    assert (row["pairs"], row["delta"]) == (expected["n"], near(expected["difference"]))
    assert (row["test"]["p"], row["test"]["interval"]) == (near(expected["p"]), near(expected["interval"]))
    for side in ("baseline", "candidate"):
        assert row["overall"][side]["interval"] == near(expected[f"{side}_interval"])


@cases("paired_numeric")
def test_scores(runs, given, expected):
    row = compared_row(runs, given, "score")
    test = row["test"]
    assert (row["pairs"], row["improved"], row["regressed"]) == (expected["n"], expected["up"], expected["down"])
    assert (row["delta"], test["p"]) == (near(expected["difference"]), near(expected["p"]))
    assert (test["interval"], test["detectable"]) == (near(expected["interval"]), near(expected["mde"]))
    assert (row["signal"] == "improved") == (expected["enough_changed"] and expected["p"] < 0.05)


@cases("paired_log_ratio")
def test_costs(runs, given, expected):
    test = compared_row(runs, given, "cost_usd")["test"]
    assert (test["scale"], test["p"], test["ratio"]) == ("ratio", near(expected["p"]), near(expected["ratio"]))
    assert (test["interval"], test["detectable"]) == (
        near(expected["ratio_interval"]),
        near(math.expm1(expected["mde"])),
    )


@cases("holm")
def test_holm(given, expected):
    assert significance.holm(given["p"]) == near(expected["p_adjusted"])


@cases("mann_whitney")
def test_raw_timings(given, expected):
    samples = [np.array(given[side], float) for side in ("baseline", "candidate")]
    assert significance.mann_whitney(*samples) == near((expected["u_baseline"], expected["p"]))
    assert significance.can_separate(*map(len, samples)) == (len(samples[0]) > 3)


def test_fisher_agrees_with_scipy():
    for total, other_total in ((3, 3), (4, 9), (10, 10)):
        for passed, other_passed in product(range(total + 1), range(other_total + 1)):
            table = [[passed, total - passed], [other_passed, other_total - other_passed]]
            assert significance.fisher_exact(passed, total, other_passed, other_total) == near(
                fisher_exact(table).pvalue
            )
