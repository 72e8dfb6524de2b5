from functools import partial

import pytest

from support.matrix import Matrix
from support.simulation import conversations, signals, skewed, system, timings


@pytest.mark.parametrize(
    ("world", "cases", "rounds", "most"),
    [
        (system, 30, 150, 0.14),
        (timings, 200, 150, 0.1),
        (partial(timings, luck=0.01, runs=9), 30, 60, 0.1),
        (skewed, 10, 150, 0.02),
        (skewed, 30, 150, 0.08),
        (conversations, 100, 100, 0.1),
    ],
)
def test_an_unchanged_system_seldom_gives_a_signal(world, cases, rounds, most):
    assert signals(world, cases, rounds)[2] <= most


def test_a_real_change_gives_one():
    assert signals(partial(system, drop=0.1, trials=3), 200, 20)[0] >= 0.85
    assert signals(partial(timings, luck=0.01, slower=1.3), 30, 30)[2] >= 0.85


def turns(sizes, name, value):
    return [
        {"conversation_id": f"chat-{talk}", "turn": turn, name: value(talk, turn)}
        for talk, size in enumerate(sizes)
        for turn in range(size)
    ]


EVEN, UNEVEN = [4] * 12, [1 + n % 5 for n in range(14)]
SCORES = (
    "score",
    lambda talk, turn: 0.5,
    lambda talk, turn: 0.5 + (talk * 7 % 5 - 3) / 20 + (talk + turn * 3) % 4 / 100,
)


def flip(talk, turn):
    return (talk % 5 == 1 and turn == 0) - (talk % 3 == 0 and turn != 1)


VERDICTS = ("passed", lambda *case: flip(*case) <= 0, lambda *case: flip(*case) >= 0)


# statsmodels 0.15.0: OLS(differences, ones).fit(cov_type="cluster", cov_kwds={"groups": conversations}, use_t=True)
@pytest.mark.parametrize(
    ("sizes", "metric", "error", "p", "interval"),
    [
        (EVEN, SCORES, 0.021171497897700207, 0.06533737743453866, [-0.08993148602308283, 0.003264819356416135]),
        (EVEN, VERDICTS, 0.11148532312698069, 0.12073832762303532, [-0.43287754177050575, 0.05787754177050558]),
        (UNEVEN, SCORES, 0.01844977915752757, 0.2297570263455634, [-0.06310832461058305, 0.016608324610583043]),
        (UNEVEN, VERDICTS, 0.12603418339726485, 0.13655685722343036, [-0.47228029945433414, 0.07228029945433412]),
    ],
)
def test_clustered_errors_equal_the_reference(runs, sizes, metric, error, p, interval):
    name, before, after = metric
    summary = runs.compare(turns(sizes, name, before), turns(sizes, name, after)[::-1]).get()
    test = summary["deltas"][0]["test"]
    assert (summary["pairing"]["cluster"], test["method"], test["clusters"]) == (
        "conversation_id",
        "clustered_t",
        len(sizes),
    )
    assert [test["stderr"], test["p"], *test["interval"]] == pytest.approx([error, p, *interval])


@pytest.mark.parametrize(
    ("fields", "groups", "cluster"),
    [
        (lambda a, b: {"id": f"refund-{'abcdefghijkl'[a]}/turn-{b}"}, 3, "the start of id"),
        (lambda a, b: {"id": f"P{a}_Q{b}"}, 12, "the start of id"),
        (lambda a, b: {"id": f"doc{a}-{b}"}, 12, "the start of id"),
        (lambda a, b: {"id": f"c{a}", "Turn": b}, 3, "id"),
        (lambda a, b: {"id": f"c{a}", "lang": "abcd"[b]}, 12, "id"),
        (lambda a, b: {"id": 10 * a + b, "Passage ID": a}, 3, "Passage ID"),
        (lambda a, b: {"id": 10 * a + b, "context": f"Passage number {a}."}, 12, "context"),
        (lambda a, b: {"id": 10 * a + b, "context": f"System prompt {a}."}, 3, None),
        (lambda a, b: {"id": 10 * a + b, "category": f"topic-{a}"}, 12, None),
        (lambda a, b: {"id": f"{'abcdefghijkl'[a]}_billing/{b}"}, 12, None),
        (lambda a, b: {"id": f"REQ-{a}.{b}"}, 12, None),
        (lambda a, b: {"id": f"TC-{a:02}-{b:03}"}, 12, None),
        (lambda a, b: {"id": f"gsm8k-v{a}-{b}"}, 3, None),
        (lambda a, b: {"id": f"case-{10 * a + b}"}, 12, None),
    ],
)
def test_what_is_taken_for_a_cluster(runs, fields, groups, cluster):
    items = [fields(a, b) | {"passed": True} for a in range(groups) for b in range(4)]
    assert runs.compare(items, items, ("ndjson", "csv")).get()["pairing"]["cluster"] == cluster


def test_a_cluster_can_be_named_or_switched_off(runs):
    def run(broken, **more):
        return [{"id": n, "story": f"s{n // 10}", "passed": n >= broken, **more} for n in range(60)]

    compared = runs.compare(run(0, model="a"), run(10, model="b"))
    said = [compared.deltas(**asked)["pass_rate"]["signal"] for asked in ({}, {"cluster": "story"})]
    assert said == ["regressed", "unclear"]
    assert compared.refusal(cluster="stroy")["closest"][0] == "story"
    runs.view("run-42", cluster="story")
    said = [compared.deltas(**asked)["pass_rate"]["signal"] for asked in ({}, {"cluster": "none"})]
    assert said == ["unclear", "regressed"]
    (contrast,) = Matrix(runs).contrasts("pass_rate").values()
    assert (contrast["test"]["clusters"], contrast["signal"]) == (6, "unclear")
    runs.view("run-42", cluster="stroy")
    assert compared.get()["blocker"]["code"] == "cluster_missing"


def test_slices_are_corrected_for_their_number_on_every_page(runs):
    def run(broken):
        return [{"id": n, "topic": f"t{n // 10}", "passed": n >= broken} for n in range(102)]

    compared = runs.compare(run(0), run(6))
    slices = runs.daemon.rows(compared.path + "/deltas", "slices", by="topic", limit=4)
    (row,) = (each["deltas"][0] for each in slices if each["value"] == "t0")
    assert (row["test"]["p"], row["test"]["p_adjusted"], row["signal"]) == (
        pytest.approx(1 / 64),
        pytest.approx(10 / 64),
        "unclear",
    )


@pytest.mark.parametrize(
    ("factor", "signal"), [(1.1, "unclear"), (1 / 1.1, "unclear"), (1.2, "regressed"), (1 / 1.2, "improved")]
)
@pytest.mark.parametrize("least", [0, 100])
def test_a_timing_must_clear_the_allowance_for_drift(runs, factor, signal, least):
    def run(factor):
        return [{"id": n, "passed": True, "latency_ms": factor * (100 + n if n else least)} for n in range(30)]

    row = runs.compare(run(1), run(factor)).deltas()["latency_ms"]
    assert (row["signal"], row["caveat"]) == (signal, "drift" if signal == "unclear" else None)


def test_a_small_gain_in_few_cases_says_why_it_is_no_signal(runs):
    def run(gain, cases):
        return [{"id": n, "score": 0.7 + gain * (1 + n % 3 / 10)} for n in range(cases)]

    assert (
        "score (+0.0545) moved, but on too few cases to be sure"
        in runs.compare(run(0, 10), run(0.05, 10)).get()["assessment"]
    )
    assert runs.compare(run(0, 60), run(0.05, 60)).deltas()["score"]["signal"] == "improved"


def test_a_small_gain_among_cases_that_go_both_ways_is_one(runs):
    before = [{"id": n, "score": 0.5} for n in range(25)]
    after = [{"id": n, "score": 0.5 + (n % 5 * 3 - 2) / 100} for n in range(25)]
    assert runs.compare(before, after).deltas()["score"]["signal"] == "improved"
