import random
from functools import partial

import pytest

from support import gate_simulation
from support.files import verdicts
from support.gate_simulation import blocked, evals


def worse(compared, **parameters):
    gate = compared.get("/gate", fail_on="worse", **parameters)
    assert gate["passed"] == (not gate["reasons"])
    return [reason["code"] for reason in gate["reasons"]], gate["worse"]["decided_by"]


def after_history(runs, *spelled, write=verdicts):
    """The last is the candidate, and the one before it the baseline."""
    for number, each in enumerate(spelled):
        runs.write(f"run-{number}.ndjson", write(each))
    runs.daemon.get("/runs")
    return runs.between(f"run-{len(spelled) - 2}", f"run-{len(spelled) - 1}")


def scored(factor, cases=200):
    return [{"id": n, "passed": True, "score": factor * (0.5 + n % 5 / 10)} for n in range(cases)]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("P" * 40, "F" * 2 + "P" * 38, ([], "test")),
        ("P" * 40, "F" * 5 + "P" * 35, (["worse"], "test")),
        ("P" * 30 + "F" * 10, "F" * 6 + "P" * 29 + "F" * 5, ([], "test")),
        ("F" * 40, "P" * 40, ([], "test")),
        ("PPP", "PPP", ([], "test")),
        ("PPP", "FFF", (["undecided"], "too_few_cases")),
        ("P" * 6, "FFFFPP", (["undecided"], "too_few_cases")),
        ("P" * 40, "P" * 45, ([], "test")),
        ("P" * 40, "P" * 39, (["removed"], "evidence")),
    ],
)
def test_two_runs_alone(runs, before, after, expected):
    assert worse(runs.compare(verdicts(before), verdicts(after))) == expected


@pytest.mark.parametrize(
    ("cases", "factor", "code"), [(200, 0.7, "worse"), (12, 0.7, "worse"), (12, 0.97, "undecided")]
)
def test_scores_that_fall_fail_it_though_every_case_still_passes(runs, cases, factor, code):
    assert worse(runs.compare(scored(1, cases), scored(factor, cases)))[0] == [code]


def test_a_score_that_is_better_lower_fails_it_by_rising(runs):
    def run(extra):
        return [{"id": n, "passed": True, "toxicity": extra + n % 5 / 50} for n in range(30)]

    assert worse(runs.compare(run(0), run(0.3)))[0] == ["worse"]
    assert worse(runs.between("run-42", "run-41"))[0] == []


def test_cost_and_latency_beside_a_verdict_are_left_to_limits(runs):
    compared = runs.compare(verdicts("P" * 30, cost_usd=1, latency_ms=9), verdicts("P" * 30, cost_usd=3, latency_ms=90))
    assert (worse(compared)[0], worse(compared, primary="latency_ms")[0]) == ([], ["worse"])


def test_runs_that_measure_other_things_fail_it_unless_that_is_allowed(runs):
    compared = runs.compare(verdicts("P" * 30, judge_model="a"), verdicts("P" * 30, judge_model="b"))
    assert (worse(compared), worse(compared, allow="incomparable")) == ((["incomparable"], "evidence"), ([], "test"))


def test_runs_with_nothing_to_judge_by_fail_it(runs):
    items = [{"id": n, "output": "hi"} for n in range(9)]
    assert worse(runs.compare(items, items))[0] == ["unchecked"]
    assert worse(runs.compare(scored(1, 9), [{"id": n, "passed": True} for n in range(9)]))[0] == ["unscored"]


def test_it_says_what_it_could_have_missed(runs):
    basis = runs.compare(verdicts("PF" * 5 + "P" * 190), verdicts("FP" * 5 + "P" * 190)).get("/gate", fail_on="worse")[
        "worse"
    ]
    assert basis["could_miss"] == [
        {"metric": "pass_rate", "size": pytest.approx(0.068, abs=0.001), "scale": "difference"}
    ]
    assert "under 6.81 points" in basis["detail"]
    assert blocked(partial(evals, broken=0.07), 200, history=1, rounds=60) >= 0.75


def test_one_regression_fails_a_suite_that_has_never_flipped(runs):
    mended = ["FF" + "P" * 10] * 2 + ["FP" + "P" * 10] * 3
    compared = after_history(runs, *mended, "FF" + "P" * 10)
    assert worse(compared) == (["worse"], "never_flipped")
    assert compared.get("/gate", fail_on="worse")["reasons"][0]["cases"] == ["c1"]
    assert worse(runs.between("run-3", "run-4")) == ([], "never_flipped")


def test_a_few_runs_of_a_few_cases_take_two_regressions(runs):
    assert worse(after_history(runs, *["P" * 20] * 3, "F" + "P" * 19))[0] == []
    runs.write("run-3.ndjson", verdicts("FF" + "P" * 18))
    assert worse(runs.between("run-2", "run-3"))[0] == ["worse"]


def test_one_lower_score_fails_a_suite_whose_scores_never_moved(runs):
    def write(first):
        return [{"id": n, "score": 0.5 if n else first} for n in range(20)]

    assert worse(after_history(runs, *[0.5] * 5, 0.4, write=write)) == (["worse"], "never_flipped")


def flaky_history(flaky, steady, runs=11):
    """Each flaky case fails every third run, but none does in the last."""
    earlier = ["".join("PPF"[(case + run) % 3] for case in range(flaky)) + "P" * steady for run in range(runs - 1)]
    return [*earlier, "P" * (flaky + steady)]


def test_known_flaky_cases_do_not_fail_it_and_steady_ones_do(runs):
    compared = after_history(runs, *flaky_history(7, 33), "F" * 7 + "P" * 33)
    assert compared.deltas()["pass_rate"]["test"]["p"] < 0.05
    assert worse(compared) == ([], "known_flaky")
    runs.write("run-11.ndjson", verdicts("P" * 38 + "FF"))
    assert worse(compared) == (["worse"], "steady_cases")


def test_flaky_cases_that_all_fall_together_do(runs):
    assert worse(after_history(runs, *flaky_history(30, 40, runs=7), "F" * 30 + "P" * 40)) == (["worse"], "test")


def test_trying_again_does_not_make_a_regression_flaky(runs):
    good, bad = "P" * 30, "F" + "P" * 29
    after_history(runs, *[good] * 5, bad, good, bad, good, bad)
    assert worse(runs.between("run-4", "run-9")) == (["worse"], "never_flipped")


def test_a_break_that_was_reverted_is_no_flakiness(runs):
    good = "P" * 30
    compared = after_history(runs, good, good, "F" * 12 + "P" * 18, good, good, good, "F" + "P" * 29)
    assert worse(compared) == (["worse"], "never_flipped")


def benchmarks(factors):
    rng = random.Random(len(factors) + sum(factors))
    return [{"name": f"b{n}", "time_ms": 3**n * factor * rng.uniform(0.99, 1.01)} for n, factor in enumerate(factors)]


@pytest.mark.parametrize(
    ("factors", "expected"),
    [
        ([1.1] * 12, ([], "test")),
        ([1.3] * 12, (["worse"], "test")),
        ([1.3] * 3, (["worse"], "test")),
        ([1.5], (["worse"], "single_case")),
        ([1.1], ([], "test")),
        ([3] + [1] * 11, (["worse"], "single_case")),
        ([1.6] * 11 + [0.7], (["worse"], "test")),
        ([10, 10, 10, 1, 1], (["worse"], "single_case")),
        ([5, 3, 2, 1.5, 1, 1, 1, 0.8, 0.7, 0.6], (["worse"], "single_case")),
        ([0.3] * 12, ([], "test")),
    ],
)
def test_a_benchmark_suite_goes_by_its_timing(runs, factors, expected):
    assert worse(runs.compare(benchmarks([1] * len(factors)), benchmarks(factors))) == expected


def test_a_quiet_machine_shows_a_small_slowdown_in_one_benchmark(runs):
    quiet = [[1 + run / 1e6] * 8 for run in range(8)]
    assert worse(after_history(runs, *quiet, [1.12] + [1] * 7, write=benchmarks)) == (["worse"], "single_case")


@pytest.mark.parametrize("history", [1, 8])
def test_it_seldom_fails_an_unchanged_candidate_and_nearly_always_a_broken_one(history):
    assert blocked(partial(evals, flaky=1 / 3), 30, history, rounds=60) <= 0.1
    assert blocked(gate_simulation.benchmarks, 30, history, rounds=30) <= 0.1
    assert blocked(partial(evals, broken=0.1), 200, history, rounds=15) >= 0.9


def test_a_slowdown_that_was_reverted_hides_no_other(runs):
    past = [[factor + run / 1e6] for run, factor in enumerate((1, 1, 3, 1, 1, 1, 3))]
    assert worse(after_history(runs, *past, write=benchmarks))[0] == ["worse"]


@pytest.mark.parametrize("cases", [4, 200])
def test_a_side_score_that_falls_in_four_cases_or_conversations_is_not_waved_through(runs, cases):
    def run(factor):
        return [item | {"conversation_id": item["id"] % 4} for item in scored(factor, cases)]

    assert worse(runs.compare(run(1), run(0.7))) == (["undecided"], "too_few_cases")


def test_a_few_flips_in_four_conversations_pass(runs):
    def run(spelled):
        return [item | {"conversation_id": n % 4} for n, item in enumerate(verdicts(spelled + "P" * 93))]

    assert worse(runs.compare(run("PPPPFFF"), run("FFFFPPP")))[0] == []


def test_a_case_that_fails_many_more_of_its_trials_is_a_regression_too(runs):
    def write(passes):
        return [{"id": n, "trial": t, "passed": n > 0 or t < passes} for n in range(6) for t in range(20)]

    assert worse(after_history(runs, *[20] * 5, 11, write=write)) == (["worse"], "never_flipped")
