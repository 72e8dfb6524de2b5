"""Groups, their figures, and who is best."""

import pytest
from scipy import stats

from support.files import verdicts
from support.matrix import Matrix, passing, priced, scored, write_directory, write_models


def test_each_run_weighs_the_same_and_a_missing_score_is_no_zero(runs):
    write_models(runs, a=[scored([0.2, 0.4]), scored([0.9, None])], b=[scored([0.7, 0.7])])
    matrix = Matrix(runs)
    assert list(matrix.groups) == ["b", "a"]
    assert matrix.groups["a"]["metrics"]["score"] == pytest.approx({"mean": 0.6, "min": 0.3, "max": 0.9, "count": 2})
    assert matrix.groups["a"]["runs"] == [runs.run(f"a-{number}.ndjson")["id"] for number in (1, 2)]
    assert matrix["pairing"] == {"by": "key", "key": ["id"], "cases": 2, "paired": 2}


def test_trials_are_averaged_within_a_case_first(runs):
    trials = [{"id": "x", "trial": n, "score": 0.9} for n in range(3)] + [{"id": "y", "trial": 0, "score": 0.1}]
    write_models(runs, a=[trials], b=[[{"id": case, "trial": 0, "score": 0.3} for case in "xy"]])
    matrix = Matrix(runs)
    assert matrix.means("score") == pytest.approx({"a": 0.5, "b": 0.3})
    assert "1 case" in matrix.warnings["different_trials"]


def test_runs_group_by_any_field(runs):
    for name, model, prompt in (("r1", "a", "v1"), ("r2", "b", "v1"), ("r3", "b", "v2")):
        runs.write(f"{name}.ndjson", verdicts("PF", model=model))
        runs.view(name, metadata={"prompt": prompt})

    def sizes(group_by):
        return {name: len(group["runs"]) for name, group in Matrix(runs, group_by=group_by).groups.items()}

    assert sizes("prompt") == {"v1": 2, "v2": 1}
    assert sizes("model,prompt") == {"a / v1": 1, "b / v1": 1, "b / v2": 1}
    assert sizes("run") == {"r1": 1, "r2": 1, "r3": 1}
    assert "prompt" in runs.daemon.refusal("/matrix", folder=runs.name, group_by="promt")["closest"]


def test_runs_are_chosen_by_list_suite_or_folder(runs):
    write_models(runs, a=[verdicts("PF")], b=[verdicts("PP")], c=[verdicts("FF")])

    def names(**choice):
        return [group["name"] for group in runs.daemon.get("/matrix", **choice)["groups"]]

    assert names(runs=f"{runs.name}/a-1.ndjson,{runs.name}/c-1.ndjson") == ["a", "c"]
    assert names(suite=runs.name) == names(folder=runs.name) == ["b", "a", "c"]
    assert runs.daemon.refusal("/matrix", folder="..")["code"] == "folder_not_found"
    assert runs.daemon.refusal("/matrix", folder=runs.name, suite=runs.name)["status"] == 400


def test_a_judges_model_is_not_the_runs(runs):
    for name in "ab":
        runs.write(f"{name}.ndjson", verdicts("PF", judge={"model": "referee"}))
    matrix = Matrix(runs)
    assert list(matrix.groups) == ["a", "b"]
    assert "ungrouped" in matrix.warnings


@pytest.mark.parametrize("field", ["model", "provider"])
def test_one_file_may_hold_several_models(runs, field):
    runs.write("all.ndjson", verdicts("PPPF", **{field: "a"}) + verdicts("PFFF", **{field: "b"}))
    matrix = Matrix(runs)
    assert matrix.means("pass_rate") == {"a": 0.75, "b": 0.25}
    assert (matrix["pairing"]["paired"], matrix["warnings"]) == (4, [])


def test_a_router_that_shares_cases_out_is_one_group(runs):
    runs.write("routed.ndjson", [item | {"model": "ba"[n % 2]} for n, item in enumerate(verdicts("PFPF"))])
    assert Matrix(runs).means("pass_rate") == {"a + b": 0.5}


def test_a_stray_file_does_not_cost_the_runs_their_key(runs):
    write_models(runs, a=[verdicts("PPF")], b=[verdicts("PPF")[::-1]])
    runs.write("stray.ndjson", [{"score": 0.5}, {"score": 0.7}])
    runs.write("empty.ndjson", "")
    matrix = Matrix(runs)
    assert matrix["pairing"]["key"] == ["id"]
    assert matrix.contrasts("pass_rate")["a", "b"]["signal"] == "unchanged"
    assert "empty.ndjson" in matrix.warnings["left_out"]


def test_best_and_worst_follow_direction_and_keep_ties(runs):
    def run(scores, latency):
        return [scored(scores, latency_ms=latency, accuracy=0.5)]

    # The two means of 0.15 differ in their last bit.
    write_models(runs, a=run([0.1, 0.2], 30), b=run([0.3, 0.0], 10), c=run([0.1, 0.1], 30))
    ends = {name: (metric["best"], metric["worst"]) for name, metric in Matrix(runs, primary="score").metrics.items()}
    assert ends == {"score": (["a", "b"], ["c"]), "latency_ms": (["b"], ["a", "c"]), "accuracy": ([], [])}


def test_a_wide_scale_does_not_make_a_judge_discriminating(runs):
    write_directory(runs.folder / "a", {"stars": [4, 5], "right": [True, True], "same": [2, 3]}, model="a")
    write_directory(runs.folder / "b", {"stars": [3, 4], "right": [True, False], "same": [3, 2]}, model="b")
    matrix = Matrix(runs)
    assert [name for name in matrix["discriminating"] if name != "pass_rate"] == ["right", "stars"]
    assert (matrix.metrics["right"]["spread"], matrix.metrics["stars"]["spread"]) == (0.5, 0.25)


def test_the_frontier_keeps_ties_and_drops_what_is_beaten_on_both(runs):
    points = {"top": (9, 5), "twin": (9, 5), "dear": (9, 6), "poor": (4, 2), "cheap": (5, 1)}
    write_models(runs, **{name: [priced(passing(n, 10), cost)] for name, (n, cost) in points.items()})
    write_models(runs, unpriced=[passing(10, 10)])
    matrix = Matrix(runs)
    assert matrix["pareto"] == ["cheap", "top", "twin"]
    assert (matrix.means("cost_usd")["top"], matrix.means("cost_usd")["unpriced"]) == (pytest.approx(50), None)


def test_a_short_run_is_not_cheap(runs):
    write_models(runs, full=[priced(passing(10, 10), 1)], short=[priced(passing(2, 2), 2)])
    matrix = Matrix(runs)
    assert matrix["pareto"] == ["full"]
    assert matrix.metrics["cost_usd"]["clearly_best"] == []
    assert not matrix["comparable"]
    assert "share 2 of 10 cases: short ran 2" in matrix.warnings["different_cases"]


def test_contrasts_are_paired_tests_with_holms_correction(runs):
    scores = {
        "a": [0.10, 0.50, 0.30, 0.70, 0.20, 0.60] * 3,
        "b": [0.22, 0.55, 0.31, 0.79, 0.19, 0.72] * 3,
        "c": [0.41, 0.75, 0.66, 0.95, 0.48, 0.93] * 3,
    }
    write_models(runs, **{name: [scored(values)[:: -1 if name == "b" else 1]] for name, values in scores.items()})
    matrix = Matrix(runs)
    found = matrix.contrasts("score")
    raw = {pair: stats.ttest_rel(*map(scores.get, pair)).pvalue for pair in (("a", "c"), ("b", "c"), ("a", "b"))}
    for factor, (pair, p) in zip((3, 2, 1), raw.items(), strict=True):
        assert (found[pair]["test"]["p"], found[pair]["test"]["p_adjusted"]) == pytest.approx((p, factor * p))
    assert (found["a", "c"]["delta"], found["a", "c"]["better"]) == (pytest.approx(1.78 / 6), "c")
    assert matrix.metrics["score"]["clearly_best"] == ["c"]


def test_a_gap_that_only_passes_uncorrected_is_unclear(runs):
    write_models(runs, a=[passing(10, 10)], b=[passing(5, 10)], c=[passing(8, 10)])
    matrix = Matrix(runs)
    found = matrix.contrasts("pass_rate")["a", "b"]
    assert (found["test"]["p"], found["test"]["p_adjusted"]) == pytest.approx((1 / 32, 3 / 32))
    assert (found["signal"], matrix.metrics["pass_rate"]["clearly_best"]) == ("unclear", [])


def test_a_gap_within_what_repeats_differ_by_is_unclear(runs):
    write_models(runs, a=[passing(40, 60), passing(20, 60)], b=[passing(40, 60)])
    found = Matrix(runs).contrasts("pass_rate")["a", "b"]
    assert found["test"]["p_adjusted"] < 0.001
    assert (found["delta"], found["noise"]) == pytest.approx((1 / 6, 1 / 3))
    assert found["signal"] == "unclear"


def test_with_many_groups_only_the_leader_is_tested_but_every_pair_counts(runs):
    write_models(runs, top=[passing(12, 12)], **{f"m{n}": [passing(n, 12)] for n in range(12)})
    found = Matrix(runs).contrasts("pass_rate")
    assert len(found) == 12
    assert found["m0", "top"]["test"]["p_adjusted"] == pytest.approx(78 / 2**12)


def test_a_lead_that_is_owed_to_missing_scores_is_called_out(runs):
    write_models(runs, picky=[scored([0.8] * 40 + [None] * 40)], whole=[scored([0.9] * 40 + [0.1] * 40)])
    matrix = Matrix(runs)
    assert "40 in picky" in matrix.warnings["lost_scores"]
    assert matrix.metrics["score"]["clearly_best"] == []
    assert "both picky and whole scored, whole leads by 0.1, beyond noise" in matrix.text["bottom_line"]


def test_judges_that_differ_are_found_though_the_first_run_names_none(runs):
    write_models(runs, a=[passing(1, 9)], b=[passing(1, 9, judge_model="j1")], c=[passing(9, 9, judge_model="j2")])
    matrix = Matrix(runs)
    assert not matrix["comparable"]
    assert matrix.warnings["different_judge"].startswith("Between b-1 and c-1")
    assert "take c" not in matrix.text["recommendations"]


def test_a_run_directory_gives_its_own_totals(runs):
    judges = {"right": [True, False]}
    spent = {"cost_usd": 3, "num_turns": 8, "token_usage": {"output": 70}, "duration_s": 40}
    write_directory(runs.folder / "a1", judges, model="a", wall_clock_s=10, **spent)
    write_directory(runs.folder / "a2", judges, model="a", **spent | {"cost_usd": 5})
    judging = {"total_cost_usd": 0.5, "total_cost_source": "judge-only"}
    write_directory(runs.folder / "b", judges, summary=judging, model="b", duration_s=9, agent_duration_s=9)
    matrix = Matrix(runs)
    means = {name: matrix.means(name) for name in ("cost_usd", "wall_clock_s", "tokens.output", "num_turns")}
    assert [each["a"] for each in means.values()] == [4, 25, 70, 8]
    assert [each["b"] for each in means.values()] == [None] * 4
    assert matrix.groups["a"]["cost_per_case"] == 2


def test_an_empty_folder_has_an_empty_matrix(runs):
    matrix = Matrix(runs)
    assert (matrix["groups"], matrix.text["bottom_line"]) == ([], "There are no runs to compare.")
