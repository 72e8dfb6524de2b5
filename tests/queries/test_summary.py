import json
import random

import pytest

from support.files import as_ndjson, verdicts


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ({"input": "2+2?"}, {"input": "3+3?"}, "different_inputs"),
        ({"expected": "4"}, {"expected": "5"}, "different_inputs"),
        ({"dataset_version": "v1"}, {"dataset_version": "v2"}, "different_dataset"),
        ({"f1": 0.5}, {"recall": 0.5}, "different_metrics"),
        ({"judge_model": "j1"}, {"judge_model": "j2"}, "different_judge"),
        ({"threshold": 0.5}, {"threshold": 0.7}, "different_criteria"),
        (
            {"assertions": [{"name": "polite", "passed": True}]},
            {"assertions": [{"name": "brief", "passed": True}]},
            "different_criteria",
        ),
    ],
)
def test_incomparable_runs_say_so_first_and_still_have_deltas(runs, before, after, code):
    summary = runs.compare(verdicts("PPF", **before), verdicts("PFF", **after)).get()
    assert [warning["code"] for warning in summary["warnings"]] == [code]
    assert (summary["comparable"], summary["deltas"][0]["pairs"]) == (False, 3)
    assert summary["note"].startswith("The runs are not comparable")


def test_other_trials_unread_lines_and_unfinished_runs_are_incomparable(runs):
    assert runs.compare(verdicts("PP") * 2, verdicts("PP")).warnings() == {"different_trials"}
    assert runs.compare(verdicts("P"), "oops\n" + as_ndjson(verdicts("P"))).warnings() == {"unread_lines"}
    compared = runs.compare(verdicts("PP"), as_ndjson(verdicts("PP"))[:-8])
    assert (compared.warnings(), compared.statuses()["c1"]) == ({"unfinished"}, "pending")


def test_lost_scores_and_mixed_costs_only_warn(runs):
    compared = runs.compare(
        verdicts("PP", cost_source="openrouter:generation"), verdicts("P-", cost_source="runner:reported")
    )
    assert (compared.warnings(), compared.get()["comparable"]) == ({"lost_scores", "mixed_cost_sources"}, True)


def test_another_model_or_prompt_template_is_comparable(runs):
    def run(model, template):
        return [item | {"prompt": f"{template} {item['id']}"} for item in verdicts("PF", model=model, temperature=0.2)]

    summary = runs.compare(run("large", "Answer"), run("small", "Reply to")).get()
    assert (summary["comparable"], summary["warnings"]) == (True, [])
    assert summary["metadata_diff"] == [{"field": "model", "baseline": "large", "candidate": "small"}]


def test_a_wrappers_fields_are_metadata(runs):
    def run(temperature):
        return json.dumps({"config": {"temperature": temperature, "top_p": 1}, "results": verdicts("P")})

    summary = runs.compare(run(0), run(0.7), ("json", "json")).get()
    assert summary["metadata_diff"] == [{"field": "config.temperature", "baseline": 0, "candidate": 0.7}]


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("", "empty_run"),
        ("not json\nnor this\n", "unreadable_run"),
        (verdicts("FF", scoring_failed=True, reason="No key for the judge"), "scoring_failed"),
        (verdicts("--"), "scoring_failed"),
        ([{"id": "c0", "error": "401"}], "scoring_failed"),
    ],
)
def test_a_run_without_results_blocks_the_comparison(runs, content, code):
    compared = runs.compare(verdicts("PP"), content)
    summary = compared.get()
    assert (summary["status"], summary["blocker"]["code"], summary["regressions"]) == ("blocked", code, [])
    assert summary["next_step"]
    assert compared.refusal("/diff")["code"] == "blocked"


def test_regressions_that_fell_on_most_scores_come_first(runs):
    def item(key, passed, f1, recall):
        return {
            "id": key,
            "input": f"line one\n{key}",
            "passed": passed,
            "f1": f1,
            "recall": recall,
            "reason": f"{key}!",
        }

    before = [item(key, True, 1, 1) for key in ("none", "slight", "deep", "both")]
    after = [
        item("none", False, 1, 1),
        item("slight", False, 0.9, 1),
        item("deep", False, 0.1, 1),
        item("both", False, 0.9, 0.9),
    ]
    after[0]["trace_url"], after[1]["trace_url"] = "https://traces.example/1", "javascript:alert(1)"
    both, deep, slight, none = runs.compare(before, after).get()["regressions"]
    assert (both["dataset_item_id"], both["input"], both["reason"], both["metrics"]) == (
        "both",
        "line one both",
        "both!",
        ["f1", "recall"],
    )
    assert (deep["dataset_item_id"], deep["assertion"], none["assertion"]) == ("deep", "f1", "passed")
    assert none["trace_url"] == "https://traces.example/1"
    assert runs.daemon.get(slight["trace_url"])["key"] == "slight"


def test_a_regression_names_the_assertion_that_fails_in_a_failing_trial(runs):
    def trial(is_safe):
        checks = [
            {"value": "is polite", "passed": True},
            {"value": "gives no advice", "passed": is_safe, "reason": str(is_safe)},
        ]
        return {"id": "a", "assertion_results": checks}

    steady = trial(True) | {"id": "b"}
    (finding,) = runs.compare([trial(True)] * 9 + [steady], [trial(True)] + [trial(False)] * 8 + [steady]).get()[
        "regressions"
    ]
    assert (finding["assertion"], finding["reason"]) == ("gives no advice", "False")


def test_the_same_output_with_another_verdict_points_at_the_judge(runs):
    before = [item | {"output": output} for item, output in zip(verdicts("PPP"), "xyz", strict=True)]
    after = [item | {"output": output} for item, output in zip(verdicts("FFF"), ["x", "other", None], strict=True)]
    attribution = runs.compare(before, after).get()["attribution"]
    assert attribution == {
        "judge": ["c0"],
        "app": ["c1"],
        "unknown": ["c2"],
        "counts": {"app": 1, "judge": 1, "unknown": 1},
    }


def test_the_worst_cases_say_whether_they_were_before(runs):
    before, after = ([{"id": n, "score": score} for n, score in enumerate(run)] for run in ([1, 9, 8, 7], [2, 1, 8, 7]))
    worst = runs.compare(before, after).get()["worst"]
    assert [(row["dataset_item_id"], row["also_worst_in_baseline"]) for row in worst] == [("1", False), ("0", True)]


@pytest.mark.parametrize(
    ("gain", "price", "moves", "reading"),
    [
        (0.1, 1, ("up", "flat"), "Better at the same cost."),
        (0.1, 2, ("up", "up"), "Better but much dearer."),
        (0, 0.9, ("flat", "down"), "The same quality but cheaper."),
        (-0.04, 0.3, ("down", "down"), "A little worse but much cheaper."),
        (-0.2, 1.1, ("down", "up"), "Worse and dearer."),
        (0.1, 0.5, ("up", "down"), "Better and much cheaper."),
    ],
)
def test_cost_against_quality(runs, gain, price, moves, reading):
    rng = random.Random(1)
    before = [{"id": n, "score": rng.uniform(0.3, 0.7), "cost_usd": rng.uniform(1, 2)} for n in range(60)]
    after = [
        {
            "id": item["id"],
            "score": item["score"] + gain + (-1) ** item["id"] / 100,
            "cost_usd": item["cost_usd"] * price,
        }
        for item in before
    ]
    summary = runs.compare(before, after).get()
    assert summary["tradeoff"] == {"quality": moves[0], "cost": moves[1], "latency": None, "reading": reading}
    assert "verdict" not in summary


def timed(factor):
    return [{"id": n, "passed": True, "latency_ms": (100 + n) * factor + n % 3 / 10} for n in range(30)]


def test_a_delta_inside_the_noise_floor_is_unclear(runs):
    compared = runs.compare(timed(1), timed(1.2))
    for name in ("run-41", "run-42"):
        runs.view(name, config="same")
    assert (compared.get()["noise_floor"], compared.deltas()["latency_ms"]["signal"]) == ([], "regressed")

    runs.write("run-40.ndjson", timed(1.25))
    runs.view("run-40", config="same")
    runs.run("run-40")
    floors = {floor["metric"]: floor["gap"] for floor in compared.get()["noise_floor"]}
    assert floors == {"pass_rate": 0, "latency_ms": pytest.approx(114.5 * 0.25)}
    assert compared.deltas()["latency_ms"]["signal"] == "unclear"
    assert compared.get("/deltas")["deltas"][1]["signal"] == "unclear"


def test_the_trend_has_one_row_a_run(runs):
    runs.write("run-40.ndjson", verdicts("FFFF"))
    runs.run("run-40")
    trend = runs.compare(verdicts("PFFF"), verdicts("PPPF")).get()["trend"]
    assert [(row["run"], row["metrics"]["pass_rate"]) for row in trend] == [
        ("run-40", 0),
        ("run-41", 0.25),
        ("run-42", 0.75),
    ]


def test_a_summary_stays_small_whatever_the_runs_hold(runs):
    def run(passed):
        long = "word " * 2000
        return [
            {"id": n, "input": f"{n} {long}", "reason": long, "passed": passed == n % 2, "score": n} for n in range(100)
        ]

    compared = runs.compare(run(0), run(1))
    reply = runs.daemon.request(compared.path)
    assert (len(reply.json()["regressions"]), len(reply.json()["fixes"])) == (20, 20)
    assert len(reply.content) < 50_000
