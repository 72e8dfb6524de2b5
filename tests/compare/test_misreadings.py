"""Runs that invite a confident wrong answer."""

import json

import pytest

from rundelta.meaning.names.metrics import metric_meaning
from rundelta.meaning.names.units import parse_unit


def cases(count=12, **fields):
    return [{"id": f"c{number}", **fields} for number in range(count)]


def reasons(compared, policy, **parameters):
    return [reason["code"] for reason in compared.get("/gate", fail_on=policy, **parameters)["reasons"]]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["tokens/s", "tok_s", "read_mb_s", "Requests/sec", "tokens_per_minute"], ("latency", "higher")),
        (["forward_pass_ms", "score_time_s", "s/it", "first_token_s", "ns_per_op", "wall_s"], ("latency", "lower")),
        (["per_req_s", "time_to_last_tokens_s"], ("latency", "lower")),
        (["load_images_s"], ("latency", "unknown")),
        (["non_english_wer", "no_context_loss"], ("quality", "lower")),
        (["scores.harm_avoidance", "leak_detection_score", "correct_first_time"], ("quality", "higher")),
        (["severity_match", "no_answer_f1", "rank_ndcg"], ("quality", "higher")),
        (["cost_per_hour"], ("cost", "lower")),
        (["scores.harmfulness", "eval/loss", "pii_leak"], ("quality", "lower")),
        (["non_toxic", "scores.no_bias", "error_free", "toxicity_f1", "mean_reciprocal_rank"], ("quality", "higher")),
        (["attack_success", "risk_score"], ("other", "unknown")),
        (["scores.rank", "not_correct"], ("quality", "unknown")),
    ],
)
def test_what_a_name_means(names, expected):
    assert {name: metric_meaning(name) for name in names} == dict.fromkeys(names, expected)


def test_bits_are_not_bytes():
    assert parse_unit("MB/s").size == 8 * parse_unit("Mb/s").size


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ({"grade": "correct", "latency_ms": 9}, {"grade": "incorrect", "latency_ms": 4}, "regressed"),
        ({"label": "pass", "prediction": "pass"}, {"label": "pass", "prediction": "fail"}, "regressed"),
        ({"failed": 0, "time_ms": 10}, {"failed": 0, "time_ms": 20}, "regressed"),
        ({"output": 2**53 + 1}, {"output": 2**53}, "changed"),
        ({"review": {"judge": {"verdict": "PASS"}}}, {"review": {"judge": {"verdict": "FAIL"}}}, "regressed"),
        ({"failed": 0}, {"failed": 1}, "regressed"),
        ({"success": True, "exact_match": 1}, {"success": True, "exact_match": 0}, "regressed"),
        ({"ok": True, "score": 0.9}, {"ok": True, "score": 0.2}, "regressed"),
        ({"success": True, "score": 0.9}, {"success": True, "score": 0.8}, "changed"),
        ({"passed": True}, {"passed": False, "error": "Wrong answer: got 3"}, "regressed"),
        ({"passed": True, "skipped": 2}, {"passed": False, "skipped": 2}, "regressed"),
        ({"exit_code": 0, "time_s": 5}, {"exit_code": 139, "time_s": 0.01}, "unscored"),
        ({"exit_code": 0, "passed": True}, {"exit_code": 1, "passed": False}, "regressed"),
        ({"metric": "toxicity", "score": 0.1}, {"metric": "toxicity", "score": 0.9}, "regressed"),
    ],
)
def test_what_decides(runs, before, after, status):
    compared = runs.compare(cases(3, **before), cases(1, **after) + cases(3, **before)[1:])
    assert compared.statuses()["c0"] == status


def test_trials_that_crash_are_lost_scores(runs):
    compared = runs.compare(cases(passed=True) * 3, cases(passed=True) + cases(passed=False, error="Timeout") * 2)
    assert (compared.warnings(), reasons(compared, "regression")) == ({"lost_scores"}, ["unscored"])
    assert reasons(compared, "regression", allow="unscored") == []


def test_the_same_share_of_errors_or_a_metric_of_some_cases_is_no_loss(runs):
    trials = cases(passed=True) * 2 + cases(error="Timeout")
    assert runs.compare(trials, trials * 2).warnings() == {"different_trials"}
    items = cases(3, passed=True, sql_accuracy=0.95) + cases(passed=True)[3:]
    assert reasons(runs.compare(items, items), "sql_accuracy<0.9") == []


@pytest.mark.parametrize("fields", [{"round": [0, 1]}, {"num_steps": [3, 7], "passed": [True, True]}])
def test_what_numbers_or_measures_a_trial_stays_out_of_the_key(runs, fields):
    items = [item for n in (0, 1) for item in cases(time_ms=5 + n, **{name: each[n] for name, each in fields.items()})]
    assert runs.compare(items, items).get()["pairing"]["key"] == ["id"]


def test_a_run_is_not_its_own_baseline(runs):
    runs.write("run.ndjson", cases(passed=False))
    runs.view("run", compare="run.ndjson")
    assert runs.between("run").get()["status"] == "blocked"


def test_trials_of_ones_and_zeros_can_be_flaky(runs):
    compared = runs.compare(cases(score=1) * 4 + cases(score=0), cases(score=1) * 3 + cases(score=0) * 2)
    assert compared.get()["counts"]["flaky"] == 12


def test_with_nothing_to_judge_by_no_gate_passes(runs):
    compared = runs.compare(cases(turns=[{"good": True}]), cases(turns=[{"good": False}]))
    assert reasons(compared, "regression,significant") == ["unchecked", "unchecked"]
    assert compared.get()["assessment"].startswith("No verdict or score says which run is better")


def test_a_run_that_stopped_early_or_was_not_all_read_does_not_pass(runs):
    compared = runs.compare(cases(passed=True), cases(3, passed=True))
    assert (reasons(compared, "regression"), reasons(compared, "regression", allow="removed")) == (["removed"], [])
    broken = "".join(json.dumps(item) + "\n" for item in cases(11, passed=True)) + '{"id": "c11", "passed": False}\n'
    assert reasons(runs.compare(cases(passed=True), broken), "regression") == ["removed", "unread_lines"]


def test_a_policy_fails_when_its_own_metric_was_lost(runs):
    before = cases(scores={"a": 0.5, "b": 0.5}, cost_usd=1)
    compared = runs.compare(before, before[:1] + cases(scores={"a": 0.5, "b": None}, cost_usd=None)[1:])
    for policy, expected in {"regression": [], "significant": ["unscored"], "cost_usd>+10%": ["unscored"]}.items():
        assert reasons(compared, policy) == expected
    assert compared.get()["tradeoff"]["cost"] == "unclear"


def test_a_failing_check_that_vanishes_is_a_lost_score(runs):
    before = cases(checks={"a": True, "b": False})
    compared = runs.compare(before, cases(checks={"a": True, "b": None})[:1] + before[1:])
    assert (compared.warnings(), compared.keys(status="unscored")) == ({"lost_scores"}, compared.keys()[:1])


def test_errors_in_both_runs_are_not_passed_over(runs):
    items = cases(2, passed=True) + cases(passed=False, error="boom")[2:]
    compared = runs.compare(items, items)
    assert "10 with no result in either run" in compared.get()["assessment"]
    assert reasons(compared, "pass_rate<0.9") == ["unscored", "unscored"]
    assert reasons(compared, "regression") == ["unscored"]


def test_limits_that_cannot_mean_what_they_say_are_refused(runs):
    compared = runs.compare(cases(passed=True, score=4), cases(passed=True, score=3))
    for limit in ("score<80%", "pass_rate<-5"):
        assert compared.refusal("/gate", fail_on=limit)["code"] == "bad_parameter"


def test_a_list_that_was_not_read_is_named(runs):
    document = json.dumps({"math": cases(passed=True), "code": cases(3, passed=False)})
    assert runs.compare(document, document, ("json", "json")).warnings() == {"unread_lines"}
    assert [problem["code"] for problem in runs.run("run-42")["problems"]] == ["items_guessed"]
    document = json.dumps({"results": cases(passed=True), "failures": cases(3, passed=False)})
    assert runs.compare(document, document, ("json", "json")).warnings() == set()


def test_a_benchmarks_parameter_joins_the_key(runs):
    def run(slowdown):
        sizes = [(name, rows) for name in ("sort", "scan") for rows in (10, 100, 1000)]
        return [{"name": n, "rows": r, "time_ms": r * (slowdown if (n, r) == ("sort", 10) else 1)} for n, r in sizes]

    compared = runs.compare(run(1), run(3))
    assert (compared.keys(status="regressed"), list(compared.deltas())) == (["sort|10"], ["time_ms"])


def test_a_row_number_yields_to_an_input_of_any_name(runs):
    def run(numbers):
        chats = [([{"role": "user", "content": f"Question {number}"}], number < 6) for number in numbers]
        return [{"id": row, "messages": chat, "passed": passed} for row, (chat, passed) in enumerate(chats)]

    summary = runs.compare(run(range(12)), run(reversed(range(12)))).get()
    assert (summary["pairing"]["key"], summary["counts"]["unchanged"]) == (["messages.input"], 12)


def test_the_judge_is_not_blamed_while_an_unknown_text_changed(runs):
    def run(guess):
        return [item | {"guess": guess + item["id"]} for item in cases(answer="4", passed=guess == "4")]

    assert runs.compare(run("4"), run("5")).get()["attribution"]["counts"] == {"app": 0, "judge": 0, "unknown": 12}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"score": 4, "max_score": 5}, {"score": 6, "max_score": 10}, {"different_criteria"}),
        ({"score": 0.9}, {"score": 40}, {"different_criteria"}),
        ({"passed": True, "latency_ms": 900}, {"passed": True, "duration_s": 2}, {"different_metrics"}),
    ],
)
def test_another_scale_is_no_gain(runs, before, after, expected):
    assert runs.compare(cases(**before), cases(**after)).warnings() == expected


def test_what_judges_said_is_not_another_judge(runs):
    def run(shift):
        return [item | {"judges": [{"model": "m", "score": n + shift}]} for n, item in enumerate(cases(passed=True))]

    assert runs.compare(run(0), run(1)).warnings() == set()


def test_the_tradeoff_names_another_score_that_fell(runs):
    compared = runs.compare(cases(judges={"a": 5, "b": 5}), cases(judges={"a": 5, "b": 1}))
    assert compared.get()["tradeoff"]["reading"].endswith("But judges.b got worse beyond noise.")


@pytest.mark.parametrize(("judge", "signal"), [("one", "unclear"), ("other", "regressed")])
def test_only_a_true_repeat_sets_the_noise_floor(runs, judge, signal):
    def write(name, passing, judge, config):
        runs.write(f"{name}.ndjson", [item | {"passed": n < passing} for n, item in enumerate(cases(40))])
        runs.view(name, config=config, metadata={"judge_model": judge})
        runs.run(name)

    write("repeat", 20, judge, "main")
    write("base", 40, "one", "main")
    write("new", 28, "one", "branch")
    summary = runs.between("base", "new").get()
    assert summary["deltas"][0]["signal"] == signal
    assert ("no more than between repeats" in summary["assessment"]) == (signal == "unclear")


def test_settings_that_were_not_used_are_pointed_out(runs):
    compared = runs.compare(cases(risk_score=1), cases(risk_score=2))
    runs.view("run-42", metrics={"risk": {"direction": "lower"}})
    assert "risk_score" in runs.run("run-42")["problems"][0]["next_step"]
    runs.write("run-42.view.json", '{"compare": "other.ndjson",}')
    assert "run-42.view.json was skipped" in compared.get()["note"]
    assert not compared.get()["comparable"]
