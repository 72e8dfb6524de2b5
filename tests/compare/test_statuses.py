import pytest

from support.files import verdicts


def trials(**cases):
    return [
        {"id": key, "trial": trial, "passed": letter == "P"}
        for key, letters in cases.items()
        for trial, letter in enumerate(letters)
    ]


def one(runs, before, after, **parameters):
    """The status of a case, beside another that keeps the run from failing whole."""
    steady = before | {"id": "steady"}
    return runs.compare([{"id": "a"} | before, steady], [{"id": "a"} | after, steady]).statuses(**parameters)["a"]


def test_every_status(runs):
    before = [*verdicts("PFPPPP", output="x"), *trials(shaky="PPF")]
    after = [*verdicts("FP-PP", output="x"), *trials(shaky="PFF"), {"id": "new", "passed": True}]
    after[3]["output"] = "y"
    compared = runs.compare(before, after)
    assert list(compared.statuses().values()) == [
        "regressed", "fixed", "unscored", "changed", "unchanged", "removed", "flaky", "added",
    ]  # fmt: skip
    assert compared.get()["counts"] == dict.fromkeys(compared.statuses().values(), 1) | {"pending": 0}


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ({"success": True}, {"success": False}, "regressed"),
        ({"is_correct": 0}, {"is_correct": 1}, "fixed"),
        ({"status": "PASS"}, {"status": "FAIL"}, "regressed"),
        ({"status": "PASS"}, {"status": "FAIL", "error": "2 is not 3"}, "regressed"),
        ({"status": "passed"}, {"status": "skipped"}, "unscored"),
        ({"status": "passed"}, {"status": "error"}, "unscored"),
        ({"failed": False}, {"failed": True}, "regressed"),
        ({"passed": True}, {"passed": False, "error": "timeout"}, "unscored"),
        ({"passed": True}, {"passed": False, "error": {"message": "boom"}}, "unscored"),
        ({"passed": True}, {"passed": False, "error": "AssertionError: 2 != 3"}, "regressed"),
        ({"passed": True, "error": ""}, {"passed": False, "error": None}, "regressed"),
        ({"passed": True}, {"passed": False, "scoring_failed": True}, "unscored"),
        ({"passed": True}, {"passed": False, "skipped": True}, "unscored"),
        ({"passed": True, "score": 0.9}, {"passed": True, "score": 0.1}, "changed"),
        ({"assertions": [{"passed": True}] * 2}, {"assertions": [{"passed": True}, {"passed": False}]}, "regressed"),
        ({"hallucination": False}, {"hallucination": True}, "regressed"),
        ({"cached": True}, {"cached": False}, "changed"),
        ({"score": 0.9}, {"score": 0.8}, "regressed"),
        ({"score": 0.9}, {"score": float("nan")}, "unscored"),
        ({"score": 0.9}, {"score": 0, "error": "timeout"}, "unscored"),
        ({"status": "success", "score": 0.9}, {"status": "success", "score": 0.5}, "regressed"),
        ({"loss": 0.9}, {"loss": 0.8}, "fixed"),
        ({"foo": 1}, {"foo": 2}, "changed"),
        ({"latency_ms": 1, "f1": 0.5}, {"latency_ms": 9, "f1": 0.5}, "unchanged"),
        ({"scores": {"f1": 0.5}, "reward": 1}, {"scores": {"f1": 0.6}, "reward": 0}, "fixed"),
        ({"time_ms": 100}, {"time_ms": 104}, "unchanged"),
        ({"time_ms": 100}, {"time_ms": 106}, "regressed"),
        ({"time_ms": 100}, {"time_ms": 1, "error": "crashed"}, "unscored"),
        ({"value": 1, "unit": "ms"}, {"value": 1000, "unit": "us"}, "unchanged"),
        ({"value": 1, "unit": "GB/s"}, {"value": 500, "unit": "MB/s"}, "regressed"),
        ({"value": 1, "unit": "ms"}, {"value": 2, "unit": "ops/s"}, "unscored"),
        ({"output": "x"}, {"error": "timeout"}, "unscored"),
        ({"output": [{"a": 1, "b": 2}]}, {"output": [{"b": 2.0, "a": 1}]}, "unchanged"),
        ({"output": "1.0"}, {"output": "1"}, "changed"),
    ],
)
def test_what_decides_a_case(runs, before, after, status):
    assert one(runs, before, after) == status


@pytest.mark.parametrize(
    ("parameters", "status"),
    [
        ({}, "regressed"),
        ({"threshold": "0.1"}, "changed"),
        ({"threshold": "0.09"}, "regressed"),
        ({"threshold": "20%"}, "changed"),
        ({"threshold": "5%"}, "regressed"),
        ({"primary": "recall"}, "fixed"),
        ({"metric": "recall"}, "fixed"),
        ({"pass": "fine"}, "fixed"),
        ({"threshold": "1", "ignore": "score,recall,fine"}, "unchanged"),
    ],
)
def test_parameters_change_what_decides(runs, parameters, status):
    before, after = {"score": 0.8, "recall": 0.1, "fine": False}, {"score": 0.7, "recall": 0.2, "fine": True}
    assert one(runs, before, after, **parameters) == status


def test_trials_are_flaky_unless_they_separate_the_sides(runs):
    compared = runs.compare(
        trials(apart="P" * 10, near="P" * 10, unanimous="PPP", steady="PF"),
        trials(apart="P" + "F" * 9, near="P" * 8 + "FF", unanimous="FFF", steady="FP"),
    )
    assert compared.statuses() == {"apart": "regressed", "near": "flaky", "unanimous": "regressed", "steady": "flaky"}
    tallies = compared.pairs()[1]["trials"]
    assert [(side["passed"], side["total"]) for side in tallies.values()] == [(10, 10), (8, 10)]
    assert len(compared.get("/case", key="near")["items"]["candidate"]) == 10


def test_a_pass_threshold_reduces_trials_first(runs):
    runs.view("run-42", pass_threshold=2)
    compared = runs.compare(trials(a="PPF", b="PPF"), trials(a="PFF", b="PPP"))
    assert compared.statuses() == {"a": "regressed", "b": "changed"}


def test_the_order_of_trials_is_no_change(runs):
    items = [{"id": key, "score": score, "output": str(score)} for key in "ab" for score in (0.1, 0.2, 0.3)]
    assert set(runs.compare(items, items[::-1]).statuses().values()) == {"unchanged"}


def test_raw_timings_must_separate_as_well_as_pass_the_threshold(runs):
    def timed(**cases):
        return [{"name": name, "time_ms": sum(times) / len(times), "times": times} for name, times in cases.items()]

    steady = [100, 101, 102, 103, 104]
    after = timed(slower=[150, 151, 152, 153, 154], outlier=[99, 100.5, 102.5, 103.5, 400], few=[150, 151])
    compared = runs.compare(timed(slower=steady, outlier=steady, few=steady), after)
    assert compared.statuses() == {"slower": "regressed", "outlier": "unchanged", "few": "regressed"}


def test_what_always_differs_is_ignored_until_asked_for(runs):
    def run(day):
        noise = {"latency_ms": day, "cost_usd": day, "usage": {"input_tokens": day}, "trace_id": f"t{day}"}
        return [item | noise | {"seen": f"2026-09-{day}T10:00:0{n}Z"} for n, item in enumerate(verdicts("PP"))]

    compared = runs.compare(run(14), run(15))
    diff = compared.get("/diff")
    assert (diff["total"], diff["ignored"]) == (0, ["latency_ms", "cost_usd", "usage.input_tokens", "trace_id", "seen"])
    asked = compared.get("/diff", fields="usage")
    assert asked["fields"] == {"usage.input_tokens": 2}
    assert asked["diff"][0]["changes"] == [{"field": "usage.input_tokens", "baseline": 14, "candidate": 15, "delta": 1}]


def test_a_timing_that_decides_a_case_shows_as_its_change(runs):
    before = [{"name": "a", "time_ms": 100}, {"name": "b", "time_ms": 100}]
    after = [{"name": "a", "time_ms": 101}, {"name": "b", "time_ms": 200}]
    assert [(row["key"], row["changes"][0]["delta"]) for row in runs.compare(before, after).get("/diff")["diff"]] == [
        ("b", 100)
    ]


def test_a_map_with_new_keys_in_every_item_is_compared_whole(runs):
    def run(count):
        return [{"id": f"c{n}", "passed": True, "found": {f"doc{n}": 1, "rank": n}} for n in range(count)]

    few = run(5)
    few[2]["found"]["rank"] = -1
    compared = runs.compare(run(700), few)
    assert compared.get()["counts"]["unchanged"] == 4
    assert [(row["key"], row["changes"][0]["field"]) for row in compared.get("/diff")["diff"]] == [("c2", "found")]
