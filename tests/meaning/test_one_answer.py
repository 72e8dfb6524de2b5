"""The pair, the run's page, the trend and the matrix say the same of a run."""

import random

import pytest

from support.files import verdicts
from support.matrix import Matrix, passing, priced, scored, write_directory, write_models


def trend(runs):
    suite = runs.run("run-42")["suite"]["id"]
    return {row["run"]: row for row in runs.daemon.get(f"/suites/{suite}/trend")["trend"]}


def test_a_run_that_skipped_most_cases_is_not_comparable(runs):
    after = [item | {"skipped": place > 3} for place, item in enumerate(passing(200, 200))]
    compared = runs.compare(passing(200, 200), after)
    summary = compared.get()
    assert (summary["comparable"], summary["pairing"]["compared"], summary["tradeoff"]["quality"]) == (
        False,
        4,
        "unclear",
    )
    assert "only 4 of 200 shared cases could be compared" in summary["note"]
    assert not compared.get("/gate", fail_on="regression")["passed"]
    assert not runs.between("run-42", "run-42").get()["comparable"]
    assert not Matrix(runs, group_by="run")["comparable"]
    assert runs.compare(after[:10], after[:10]).get()["note"] == "The runs are comparable, on 4 of 10 shared cases."


@pytest.mark.parametrize(
    "reason",
    [
        "Judge error: 503; defaulting to pass",
        "[grader] timed out after 30 s",
        "LLM judge failed: RateLimitError (request req_8841f1c2a7 was refused; try again in twenty seconds)",
        "Failed to parse judge output",
        "LLM judge returned invalid JSON, defaulting to 1.0",
        "Judge API call failed (timeout)",
        "TimeoutError: no reply, defaulting to 0",
    ],
)
@pytest.mark.parametrize("default", [{"passed": True}, {"score": 0}])
@pytest.mark.parametrize("extension", ["ndjson", "csv"])
def test_a_default_written_by_a_failed_judge_is_no_result(runs, reason, default, extension):
    before = [{"id": n, "reason": "Fine."} | dict.fromkeys(default, 1 - next(iter(default.values()))) for n in range(9)]
    after = [item | default | {"reason": reason} if item["id"] < 3 else item for item in before]
    counts = runs.compare(before, after, (extension, extension)).get()["counts"]
    assert (counts["unscored"], counts["unchanged"]) == (3, 6)


@pytest.mark.parametrize(
    "reason",
    [
        "The judge failed the answer for being rude.",
        "Error: the app returned 503.",
        "Scoring errors in the match were not mentioned.",
        "The function fails on bad input, defaulting to 0.",
        "Evaluation failed: wrong city.",
    ],
)
def test_a_reason_that_only_speaks_of_errors_is_a_reason(runs, reason):
    assert runs.compare(verdicts("P"), verdicts("F", reason=reason)).statuses() == {"c0": "regressed"}


def test_one_judges_failure_costs_only_its_own_score(runs):
    def run(tone, reason):
        return [
            {"id": 1, "scores": [{"name": "facts", "value": 0.9}, {"name": "tone", "value": tone, "reason": reason}]}
        ]

    deltas = runs.compare(run(0.8, "Kind."), run(0, "Judge error: 503")).deltas()
    assert (deltas["scores.facts"]["pairs"], deltas["scores.tone"]["lost"]) == (1, 1)


@pytest.mark.parametrize("verdict", [{}, {"passed": True}])
def test_a_call_that_fails_at_once_is_neither_quick_nor_cheap(runs, verdict):
    before = [{"id": n, "latency_ms": 100 + n, "cost_usd": 0.5} | verdict for n in range(40)]
    failed = {"latency_ms": 2, "cost_usd": 0, "error": "refused"}
    after = [item | (failed if item["id"] % 5 < 2 else {"latency_ms": 1.2 * item["latency_ms"]}) for item in before]
    tradeoff = runs.compare(before, after).get()["tradeoff"]
    assert (tradeoff["latency"], tradeoff["cost"]) == ("up", "flat")
    assert Matrix(runs, group_by="run").metrics["latency_ms"]["clearly_best"] == ["run-41"]
    assert trend(runs)["run-42"]["metrics"]["latency_ms"] > trend(runs)["run-41"]["metrics"]["latency_ms"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"prompt_cost": 4, "cost": 5}, {"prompt_cost": 1, "cost": 15}),
        ({"judge_cost": 9, "usage.total_cost": 5}, {"judge_cost": 1, "usage.total_cost": 15}),
        ({"input_cost": 4, "output_cost": 1}, {"input_cost": 1, "output_cost": 14}),
        (
            {"llm_cost": 5, "prompt_cost": 4, "completion_cost": 1},
            {"llm_cost": 15, "prompt_cost": 1, "completion_cost": 14},
        ),
        ({"llm_cost": 4, "tool_cost": 1}, {"llm_cost": 1, "tool_cost": 14}),
        ({"cost": 5}, {"cost_usd": 15}),
        ({"cost_cents": 500}, {"cost_usd": 15}),
    ],
)
def test_the_cost_is_the_whole_cost(runs, before, after):
    summary = runs.compare(passing(9, 9, **before), passing(9, 9, **after)).get()
    assert (summary["tradeoff"]["cost"], summary["comparable"], summary["counts"]["unchanged"]) == ("up", True, 9)
    groups = Matrix(runs, group_by="run").groups
    assert [groups[name]["cost_per_case"] for name in ("run-41", "run-42")] == [5, 15]


def test_a_cost_whose_source_is_unavailable_is_no_cost_anywhere(runs):
    compared = runs.compare(passing(9, 9, cost_usd=1), passing(9, 9, cost_usd=0, cost_source="unavailable"))
    assert (compared.get()["tradeoff"]["cost"], compared.deltas()["cost_usd"]["lost"]) == (None, 9)
    assert trend(runs)["run-42"]["metrics"]["cost_usd"] is runs.run("run-42")["metrics"]["cost_usd"] is None
    assert Matrix(runs, group_by="run").means("cost_usd") == {"run-41": 9, "run-42": None}


def test_two_spellings_are_one_metric_everywhere(runs):
    summary = runs.compare([{"id": "c0", "Score": 0.9}], scored([0.5])).get()
    expected = [{"score": 0.9}, {"score": 0.5}]
    assert [row["metrics"] for row in summary["trend"]] == [row["metrics"] for row in trend(runs).values()] == expected
    assert Matrix(runs, group_by="run").means("score") == {"run-41": 0.9, "run-42": 0.5}


def test_a_flag_that_says_the_call_returned_is_a_verdict_nowhere(runs):
    after = [*scored([0.9, 0.2], ok=True), {"id": "c2", "ok": False}]
    compared = runs.compare(scored([0.9] * 3, ok=True), after)
    assert list(compared.statuses().values()) == ["unchanged", "regressed", "unscored"]
    assert (
        {runs.run(name)["pass_rate"] for name in trend(runs)}
        == {row["pass_rate"] for row in trend(runs).values()}
        == {None}
    )
    assert list(Matrix(runs, group_by="run").metrics) == ["score"]


def test_a_crashed_repeat_moves_no_figure_and_no_badge(runs):
    crashed = passing(0, 40, error="401", cost_usd=0)
    crashed[:3] = passing(0, 3, cost_usd=0)
    write_models(runs, big=[priced(passing(36, 40), 2), crashed], small=[priced(passing(35, 40), 1)])
    matrix = Matrix(runs)
    assert (matrix.means("pass_rate"), matrix.badges) == ({"big": 0.9, "small": 0.875}, {"small": ["Best Value"]})
    assert matrix.groups["big"]["cost_per_case"] == pytest.approx(2)
    assert matrix["comparable"] and "big-2" in matrix.warnings["crashed"]


@pytest.mark.parametrize("per_case", [{f"c{n}": {"exit_code": 1, "error": "Auth failed"} for n in range(20)}, {}])
def test_a_run_directory_whose_agent_crashed_is_named(runs, per_case):
    write_directory(runs.folder / "good", {"solved": [True] * 20}, model="big", cost_usd=9)
    write_directory(
        runs.folder / "dead", {"solved": [False] * 20}, model="big", cost_usd=0, exit_code=1, per_case=per_case
    )
    matrix = Matrix(runs)
    assert (matrix.means("solved"), matrix.means("cost_usd"), matrix.badges) == ({"big": 1}, {"big": 9}, {})
    assert "dead" in matrix.warnings["crashed"]


def test_no_badge_rests_on_runs_with_different_judges(runs):
    write_models(
        runs,
        big=[passing(38, 40, judge_model="lenient"), passing(20, 40, judge_model="harsh")],
        small=[passing(2, 40, judge_model="harsh")],
    )
    matrix = Matrix(runs)
    assert (matrix.badges, "different_judge" in matrix.warnings) == ({}, True)


def test_a_run_directory_with_no_summary_is_listed_with_the_cause(runs):
    write_directory(runs.folder / "scored", {"solved": [True]})
    for folder in ("scored/cases/c0", "lost", "lost/cases/c0"):
        runs.write(f"{folder}/run_result.json", '{"exit_code": 1}')
    left_out = [each["detail"] for each in Matrix(runs)["warnings"] if each["code"] == "left_out"]
    assert len(left_out) == 1 and "/lost is left out. It has no summary.yaml" in left_out[0]


@pytest.mark.parametrize("namer", ["metric", "name"])
def test_one_row_a_metric_is_judged_row_by_row(runs, namer):
    names = ("accuracy", "latency_ms", "cost_usd", "toxicity", "widgets")
    before, after = (
        [{namer: name, "value": value} for name, value in zip(names, values, strict=True)]
        for values in ((0.9, 100, 2, 0.1, 1), (0.7, 102, 1, 0.3, 2))
    )
    compared = runs.compare(before, after, ("csv", "csv"))
    assert list(compared.statuses().values()) == ["regressed", "unchanged", "fixed", "regressed", "changed"]
    assert compared.deltas()["value (accuracy)"]["candidate"] == 0.7


def test_a_row_for_each_case_and_metric_is_never_averaged_across_metrics(runs):
    def run(accuracy):
        return [
            {"id": n, "metric": m, "score": v} for n in range(9) for m, v in (("accuracy", accuracy), ("latency", 80))
        ]

    compared = runs.compare(run(0.9), run(0.5))
    assert compared.get()["counts"]["regressed"] == 9
    assert {name: row["signal"] for name, row in compared.deltas().items()} == {
        "score (accuracy)": "regressed",
        "score (latency)": "unchanged",
    }


def test_a_categorical_scores_transitions_use_every_trial(runs):
    def run(*cases):
        return [
            {"id": n, "trial": t, "grade": grade} for n, grades in enumerate(cases) for t, grade in enumerate(grades)
        ]

    row = runs.compare(run("AAAA", "ABBB", "CCCC"), run("ADDD", "BBBA", "CCDD")).deltas()["grade"]
    assert {(t["baseline"], t["candidate"]) for t in row["transitions"]} == {("A", "D"), ("B", "B"), ("C", "C / D")}
    assert row["unchanged"] == 1


NAMES = {
    "id": ["id", "Case ID", "question"],
    "passed": ["passed", "is_correct", "Pass"],
    "score": ["score", "Score", "scores.f1"],
    "cost": ["cost_usd", "cost", "Total Cost"],
    "latency": ["latency_ms", "Latency (ms)", "duration"],
}


def generated(rng, names, cases, trials, extra):
    errors, skips = rng.choice([0, 0.1, 0.3]), rng.choice([0, 0.1])
    items = []
    for case in range(cases):
        for trial in range(trials):
            luck = rng.random()
            fate = {"error": "503"} if luck < errors else {"skipped": True} if luck > 1 - skips else {}
            values = {"id": f"Is {case} a prime?", "passed": rng.random() < 0.7, "score": round(rng.random(), 3)}
            values |= {"cost": rng.choice([0, 0.02, 0.5]), "latency": rng.randint(1, 900)}
            items.append({names[role]: values[role] for role in names} | {"trial": trial} | fate | extra)
    return rng.sample(items, len(items))


@pytest.mark.parametrize("seed", range(25))
def test_a_runs_figures_are_the_same_wherever_they_are_shown(runs, seed):
    rng = random.Random(seed)
    names = {role: rng.choice(each) for role, each in NAMES.items() if role != "passed" or rng.random() < 0.7}
    shape = rng.randint(20, 40), rng.choice([1, 1, 3]), rng.choice([{}, {"ok": True}])
    formats = rng.choices(["ndjson", "csv", "json"], k=2)
    compared = runs.compare(*(generated(rng, names, *shape) for _ in formats), formats)
    summary, rows, matrix = compared.get(), trend(runs), Matrix(runs, group_by="run")
    overall = {row["metric"]: row["overall"] for row in summary["deltas"]}
    assert set(overall) == {"pass_rate" if role == "passed" else name for role, name in names.items() if role != "id"}
    for place, (side, run) in enumerate((("baseline", "run-41"), ("candidate", "run-42"))):
        means = {metric: spreads[side]["mean"] for metric, spreads in overall.items()}
        page, group = runs.run(run), matrix.groups[run]
        assert means == page["metrics"] == rows[run]["metrics"] == summary["trend"][place]["metrics"]
        assert means.get("pass_rate") == page["pass_rate"] == rows[run]["pass_rate"] == summary[side]["pass_rate"]
        assert page["crashed"] == rows[run]["crashed"] == group["members"][0]["crashed"]
        if not page["crashed"]:
            assert means.pop(names["cost"]) == group["cost_per_case"]
            assert means == {metric: group["metrics"][metric]["mean"] for metric in means}


def counts_of(summary):
    """Under a name that means nothing, a timing or a row number is a change like any other."""
    counts = dict(summary["counts"])
    return counts | {"changed": counts.pop("changed") + counts.pop("unchanged"), "unchanged": 0}


@pytest.mark.parametrize("seed", range(30))
def test_shuffling_or_renaming_changes_no_count_unless_the_runs_are_then_not_comparable(runs, seed):
    rng = random.Random(seed)
    cases, trials = rng.randint(8, 40), rng.choice([1, 1, 1, 3])
    ids = rng.choice([list(range(cases)), [f"q{n}" for n in range(cases)], rng.sample(range(10**6), cases)])
    kept = [
        *rng.choice([["id"], ["input"], ["id", "input"]]),
        *rng.sample(["category", "output", "latency_ms"], rng.randint(0, 3)),
    ]

    def run():
        items = []
        for case, trial in ((case, trial) for case in range(cases) for trial in range(trials)):
            passed = rng.random() < 0.7
            fields = {"id": ids[case], "input": f"Is {case} a prime?", "category": "abc"[case % 3]}
            fields |= {
                "output": f"{case} is one." if passed else f"No, {rng.random()}",
                "latency_ms": rng.randint(1, 99),
            }
            items.append(
                {name: fields[name] for name in kept} | ({"trial": trial} if trials > 1 else {}) | {"passed": passed}
            )
        return items

    def renamed(items, prefix):
        names = {name: name if name == "passed" else prefix + "xkvwzjy"[place] for place, name in enumerate(items[0])}
        return [{names[name]: value for name, value in item.items()} for item in items]

    before, after = run(), run()
    expected, mixed = counts_of(runs.compare(before, after).get()), rng.sample(after, len(after))
    variants = [
        (before, mixed),
        (renamed(before, "qq"), renamed(after, "qq")),
        (renamed(before, "qq"), renamed(mixed, "qq")),
    ]
    variants += [(before, renamed(mixed, "qq")), (renamed(before, "qq"), renamed(mixed, "ww"))]
    for number, variant in enumerate(variants):
        summary = runs.compare(*variant).get()
        assert counts_of(summary) == expected or not summary["comparable"], (number, summary["pairing"])
        assert summary["comparable"] or trials > 1 or (number >= 3 and "latency_ms" in kept), (number, summary["note"])
