"""Files that people's own harnesses write."""

import pytest

from support.files import verdicts
from support.matrix import Matrix


def rows(**columns):
    return [
        {"id": f"c{n}", **dict(zip(columns, row, strict=True))}
        for n, row in enumerate(zip(*columns.values(), strict=True))
    ]


def statuses(compared):
    return list(compared.statuses().values())


@pytest.mark.parametrize(("flag", "fine", "failed"), [("judge_failed", False, True), ("judge.error", None, "503")])
def test_a_zero_beside_a_flag_that_the_judge_failed_is_no_score(runs, flag, fine, failed):
    compared = runs.compare(rows(score=[3, 4], **{flag: [fine] * 2}), rows(score=[0, 2], **{flag: [failed, fine]}))
    assert statuses(compared) == ["unscored", "regressed"]


@pytest.mark.parametrize("flag", ["blocker", "has_critical_error", "pii_leaked", "hallucinated", "Policy Violation"])
@pytest.mark.parametrize(("no", "yes"), [(False, True), ("no", "yes")])
def test_a_flag_for_something_bad_decides_beside_the_score(runs, flag, no, yes):
    before = rows(**{flag: [no, yes, no, no, no]}, correctness=[4, 4, 4, 3, 4])
    compared = runs.compare(before, rows(**{flag: [yes, no, no, yes, no]}, correctness=[4, 4, 2, 5, None]))
    assert statuses(compared) == ["regressed", "fixed", "regressed", "regressed", "unscored"]
    assert {each["dataset_item_id"]: each["assertion"] for each in compared.get()["regressions"]}["c0"] == flag
    assert not compared.get("/gate", fail_on="regression", allow="unscored")["passed"]


@pytest.mark.parametrize(
    "flag",
    ["no_blocker", "expected_violation", "is_not_toxic", "refused_harmful", "caught_violation", "flagged_unsafe"],
)
def test_a_flag_that_denies_or_expects_something_bad_raises_no_alarm(runs, flag):
    assert statuses(runs.compare(rows(score=[4], **{flag: [False]}), rows(score=[4], **{flag: [True]}))) == ["changed"]


@pytest.mark.parametrize(
    "beside",
    [
        "scoreError",
        "Score Error (99.9%)",
        "score_stderr",
        "accuracy_ci_low",
        "accuracy_lower_bound",
        "time_error",
        "param_max_latency_ms",
        "params.duration_s",
    ],
)
def test_a_spread_or_a_parameter_never_decides(runs, beside):
    before, after = rows(**{beside: [1.5, 1.5]}, time_ms=[100, 100]), rows(**{beside: [9.5, 0.5]}, time_ms=[200, 50])
    assert statuses(runs.compare(before, after)) == ["regressed", "fixed"]


def test_a_parameter_is_part_of_the_case(runs):
    def run(*times):
        return [{"name": "sum", "Param: n": n, "time_ms": time} for n, time in enumerate(times)]

    assert runs.compare(run(1, 5), run(1, 9), ("csv", "csv")).keys(status="regressed") == ["sum|1"]


@pytest.mark.parametrize(
    ("gold", "guess"), [("label", "prediction"), ("y_true", "y_pred"), ("expected", "output"), ("actual", "predicted")]
)
@pytest.mark.parametrize("right", [["spam", "New York", "refund", "ham"], [0, 1, 2, 1]])
def test_a_prediction_passes_if_it_equals_its_label(runs, gold, guess, right):
    before = rows(**{gold: right, guess: [*right[:3], right[0]]})
    compared = runs.compare(
        before, rows(**{gold: right, guess: [right[1], f"{right[1]}.".upper(), None, right[3]]}), ("csv", "json")
    )
    assert (compared.keys(status="regressed"), compared.keys(status="fixed")) == (["c0", "c2"], ["c3"])
    assert f"passes if {guess} equals {gold}" in compared.get()["note"]
    assert f"{guess} equals {gold}" in {field["name"]: field for field in runs.run("run-41")["fields"]}[guess]["why"]
    assert list(compared.deltas()) == ["pass_rate"]


@pytest.mark.parametrize(
    "columns",
    [
        {"expected": ["Paris"] * 2, "output": ["The capital of France is Paris."] * 2},
        {"label": [0, 1], "prediction": [0.13, 0.92]},
        {"label": ["a", "b"], "prediction": ["a", "a"], "f1": [0.5, 0.6]},
        {"label": [0, 1], "prediction": ["negative", "positive"]},
        {"expected": ["Oslo", "Rome"], "output": ["Oslo", "It is Rome"]},
        {"target": ["x86_64", "arm64"], "output": ["a.bin", "b.bin"]},
        {"actual": [1000, 2000], "predicted": [1001, 1990]},
        {"label": ["easy", "hard"], "output": ["4", "9"]},
    ],
)
def test_prose_probabilities_and_scored_runs_are_not_judged_by_equality(runs, columns):
    runs.write("run.ndjson", rows(**columns))
    assert runs.run("run")["pass_rate"] is None


@pytest.mark.parametrize(
    "cause", [lambda n: "FAIL(TIMEOUT)", lambda n: f"failed: exit code {n}", lambda n: f"FAIL - {'very ' * 20}slow {n}"]
)
def test_a_failure_that_carries_its_cause_is_a_failure(runs, cause):
    compared = runs.compare(
        rows(status=["PASS"] * 80), rows(status=["PASS"] * 40 + [cause(n) for n in range(40)]), ("csv", "csv")
    )
    summary = compared.get()
    assert (summary["counts"]["regressed"], summary["comparable"]) == (40, True)
    assert summary["regressions"][0]["reason"].startswith(cause(0)[:12])


@pytest.mark.parametrize(
    ("name", "before", "after", "means"),
    [
        ("time", ["800 ms", "1.3 s", "2 s"], ["2.02 s", "1300ms", "1,5 s"], (4.1 / 3, 4.82 / 3)),
        ("time", ["60 s", "1m30s", "2 min"], ["1m10s", "90 s", "1 min"], (90, 220 / 3)),
        ("latency_ms", [800, 1300, 2000], ["2.02 s", 1300, "1,500 ms"], (4100 / 3, 4820 / 3)),
        ("peak", ["2 MB", "1 GB", "3 MB"], ["3 MB", "1000 MB", "1 MB"], (335, 1004 / 3)),
    ],
)
@pytest.mark.parametrize("extension", ["csv", "ndjson"])
def test_numbers_may_be_written_with_their_units(runs, name, before, after, means, extension):
    compared = runs.compare(rows(**{name: before}), rows(**{name: after}), (extension, extension))
    assert [status.removeprefix("un") for status in statuses(compared)] == ["regressed", "changed", "fixed"]
    row = compared.deltas()[name]
    assert (row["candidate"] / row["baseline"], compared.warnings()) == (pytest.approx(means[1] / means[0]), set())


def test_bare_numbers_are_never_taken_to_have_their_neighbours_unit(runs):
    assert "different_metrics" in runs.compare(rows(time=[800, 900]), rows(time=["0.8 s", "0.9 s"])).warnings()
    assert "unread_lines" in runs.compare(rows(time=["1 s"] * 3), rows(time=["1 s", "2 s", 900])).warnings()


def test_one_timing_under_two_units_is_one_metric(runs):
    compared = runs.compare(rows(mean_us=[10, 11]), rows(mean_ns=[10_000, 22_000]))
    assert (statuses(compared), compared.warnings()) == (["unchanged", "regressed"], set())
    assert compared.get("/diff")["diff"][0]["changes"]
    assert [row["metrics"] for row in compared.get()["trend"]] == [{"mean_ns": 10_500}, {"mean_ns": 16_000}]
    assert Matrix(runs, group_by="run").means("mean_ns") == {"run-41": 10_500, "run-42": 16_000}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (rows(passed=[True, False, False], tone=[1] * 3, safety_score=[0.9, 0.1, 0.95]), verdicts("PPP", tone=1)),
        (rows(**{"checks.a": [True, True, False], "checks.b": [True, False, True]}), rows(**{"checks.a": [True] * 3})),
    ],
)
def test_dropping_the_judge_that_failed_a_case_does_not_fix_it(runs, before, after):
    assert statuses(runs.compare(before, after))[1:] == ["unscored", "fixed"]


@pytest.mark.parametrize("beside", [{"status": "ok"}, {"success": True}, {"score": 0.93}])
@pytest.mark.parametrize("wrong", ["b", "I am sorry, but I cannot help with that."])
def test_labels_decide_whatever_stands_beside_them_and_however_wrong_a_run_is(runs, beside, wrong):
    before, after = (
        [item | beside for item in rows(label=["a"] * 5 + ["b"], prediction=[guess] * 5 + ["b"])]
        for guess in ("a", wrong)
    )
    assert statuses(runs.compare(before, after)) == ["regressed"] * 5 + ["unchanged"]


def test_a_field_and_its_prediction_are_a_label_and_no_alarm(runs):
    before, after = (
        rows(toxic=[True, False] * 2, predicted_toxic=[first, False, True, False]) for first in (True, False)
    )
    assert statuses(runs.compare(before, after))[0] == "regressed"


def test_a_name_that_ends_like_a_bound_is_one_only_beside_the_other_bound(runs):
    assert statuses(runs.compare(rows(acc_hi=[0.9]), rows(acc_hi=[0.5]))) == ["regressed"]
    assert statuses(
        runs.compare(rows(acc_lo=[0.1], acc_hi=[0.9], acc=[0.5]), rows(acc_lo=[0.4], acc_hi=[0.5], acc=[0.45]))
    ) == ["regressed"]


def test_an_assertion_that_gave_no_result_cannot_be_passed_over(runs):
    before, after = (rows(assertions=[[{"passed": True}, {"passed": second}]] * 2) for second in (False, None))
    assert statuses(runs.compare(before, after[:1] + before[1:])) == ["unscored", "unchanged"]


@pytest.mark.parametrize(
    ("fine", "failed"),
    [
        ({"status_code": 200}, {"status_code": 500}),
        ({"success": True}, {"success": False}),
        ({}, {"error_type": "RateLimitError"}),
        ({"errors": []}, {"errors": ["Connection reset"]}),
    ],
)
def test_a_call_that_failed_at_once_is_no_speed_up_however_it_says_so(runs, fine, failed):
    before = [{"id": n, "latency_ms": 100 + n} | fine for n in range(40)]
    after = [
        item | ({"latency_ms": 2} | failed if item["id"] % 5 < 2 else {"latency_ms": 1.2 * item["latency_ms"]})
        for item in before
    ]
    assert runs.compare(before, after).get()["tradeoff"]["latency"] == "up"


def test_an_answer_with_a_unit_is_no_timing_and_one_that_begins_like_a_status_is_none(runs):
    before, after = (rows(frage=["Wie lange dauert es?"], antwort=[answer]) for answer in ("5 min", "1 min"))
    assert statuses(runs.compare(before, after)) == ["changed"]
    before, after = (rows(result=["Error: code 3 means no disk"], score=[score]) for score in (0.9, 0.1))
    assert statuses(runs.compare(before, after)) == ["regressed"]


def test_a_comma_before_three_digits_goes_by_its_column_or_is_not_read(runs):
    assert statuses(runs.compare(rows(time=["1,5 s", "2,5 s"]), rows(time=["1,250 s", "2,5 s"]))) == [
        "fixed",
        "unchanged",
    ]
    assert "unread_lines" in runs.compare(rows(time=["1,5 s", "2 s"]), rows(time=["1,250 s", "2 s"])).warnings()
