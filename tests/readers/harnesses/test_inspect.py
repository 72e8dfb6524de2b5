import json

import pytest

from rundelta.model.limits import Limits
from support.harness_logs import DEFLATED, STORED, ZSTANDARD, inspect_log, inspect_members, inspect_sample, zipped
from support.inline import read_file


def log_of(values, model="bot-1", **more):
    return inspect_log([inspect_sample(name, value, model) for name, value in values.items()], model, **more)


def compare(runs, before, after):
    return runs.compare(zipped(inspect_members(before)), json.dumps(after), ("eval", "json"))


def read_zip(tmp_path, data, **limits):
    (tmp_path / "log.eval").write_bytes(data)
    ending, items, problems = read_file(tmp_path / "log.eval", Limits(**limits))
    return ending, [item["id"] for item in items], [problem.code for problem in problems]


def test_two_models_compare_under_the_same_names(runs):
    after = log_of({"a/1": "C", "b": "I", "c": "C"}, "bot-2")
    after["samples"].append(inspect_sample("d", "I", "bot-2", scores={}, error={"message": "Overloaded"}))
    compared = compare(runs, log_of({"a/1": "C", "b": "C", "c": "I", "d": "C"}), after)
    assert compared.statuses() == {"a/1": "unchanged", "b": "regressed", "c": "fixed", "d": "unscored"}
    assert {name: (row["kind"], row["direction"], row["unit"]) for name, row in compared.deltas().items()} == {
        "pass_rate": ("quality", "higher", None),
        "scores.match": ("quality", "higher", None),
        "cost_usd": ("cost", "lower", "USD"),
        "latency_s": ("latency", "lower", "s"),
        **{f"tokens.{part}": ("tokens", "lower", None) for part in ("total", "input", "output")},
    }
    summary = compared.get()
    assert [(each["input"], each["reason"]) for each in summary["regressions"]] == [("What is b?", "It got I.")]
    assert summary["metadata_diff"] == [{"field": "model", "baseline": "bot-1", "candidate": "bot-2"}]
    run = summary["candidate"]
    assert (run["format"], run["suite"]["name"], run["metadata"]["model_args"]) == ("inspect", "quiz", {"region": "eu"})
    assert run["reported"].items() >= {"metric": "match.accuracy", "value": 0.75, "errors": "left_out"}.items()


def test_ids_that_are_positions_give_way_to_the_input(runs):
    def numbered(values):
        return inspect_log([inspect_sample(*each, id=place) for place, each in enumerate(values.items(), 1)])

    compared = compare(runs, numbered({"a": "C", "b": "I", "c": "C"}), numbered({"b": "I", "c": "I", "a": "C"}))
    assert compared.statuses() == {"What is a?": "unchanged", "What is b?": "unchanged", "What is c?": "regressed"}


def test_epochs_are_trials(runs):
    def repeated(**cases):
        trials = ((name, *each) for name, values in cases.items() for each in enumerate(values, 1))
        return inspect_log([inspect_sample(name, value, epoch=epoch) for name, epoch, value in trials])

    compared = compare(runs, repeated(a="CCC", b="CCC", c="CIC"), repeated(a="CIC", b="III", c="ICC"))
    assert compared.statuses() == {"a": "flaky", "b": "regressed", "c": "flaky"}


@pytest.mark.parametrize("first", [{"a": "C", "b": "C"}, {"a": "C", "b": "C", "c": "I"}])
def test_a_score_that_is_0_or_1_by_chance_gives_no_verdict(runs, first):
    compared = compare(runs, log_of(first), log_of(first | {"b": "P"}))
    assert compared.statuses() == dict.fromkeys(first, "unchanged") | {"b": "regressed"}
    assert compared.get()["comparable"]
    assert "pass_rate" not in compared.deltas()


def test_a_scorer_that_gives_an_object_gives_a_metric_for_each_member(runs):
    runs.write("log.json", json.dumps(log_of({"a": {"depth": 0.25, "safe": "C"}, "b": {"depth": 1, "safe": "I"}})))
    scores = {each["name"]: each["value"] for each in runs.items("log.json")[0]["scores"]}
    assert scores == {"match.depth": 0.25, "match.safe": 1.0}


def test_a_log_without_samples_has_its_scores(runs):
    reduced = [{"scorer": "match", "samples": [{"sample_id": "a", "value": 0.0}]}]
    bare = inspect_log([], reductions=reduced)
    bare["eval"]["dataset"] = {"sample_ids": ["a", "b"]}
    assert compare(runs, log_of({"a": "C", "b": "C"}), bare).statuses() == {"a": "regressed", "b": "unscored"}


@pytest.mark.parametrize(("status", "code"), [("started", "still_running"), ("cancelled", "stopped_early")])
@pytest.mark.parametrize("extension", ["eval", "json"])
def test_an_unfinished_log_is_partial(runs, extension, status, code):
    log = log_of({"a": "C"}, status=status, results=None)
    content = json.dumps(log) if extension == "json" else zipped(inspect_members(log))
    compared = runs.compare(json.dumps(log_of({"a": "C", "b": "C"})), content, ("json", extension))
    assert compared.statuses() == {"a": "unchanged", "b": "pending"}
    run = compared.get()["candidate"]
    assert (run["state"], [problem["code"] for problem in run["problems"]]) == ("partial", [code])


def test_an_eval_sets_listing_is_not_a_run(tmp_path):
    (tmp_path / "logs.json").write_text(json.dumps({"a.eval": {"eval": {"task_id": "x"}, "score": 1}}))
    assert read_file(tmp_path / "logs.json")[0] == "ignored"


@pytest.mark.parametrize("method", [STORED, DEFLATED, ZSTANDARD])
def test_of_two_members_with_one_name_the_last_counts(runs, method):
    retried = ("samples/a_epoch_1.json", inspect_sample("a", "C"))
    runs.write("log.eval", zipped([*inspect_members(log_of({"a": "I"})), retried], method))
    assert [item["passed"] for item in runs.items("log.eval")] == [True]


def test_a_cut_zip_is_partial_and_another_zip_is_no_run(tmp_path):
    assert read_zip(tmp_path, zipped(inspect_members(log_of({"a": "C"})))[:-30]) == ("partial", [], ["cut_document"])
    assert read_zip(tmp_path, zipped([("notes.json", {})]))[0] == "ignored"


@pytest.mark.parametrize("method", [DEFLATED, ZSTANDARD])
def test_members_stay_within_the_limits(tmp_path, method):
    members = inspect_members(inspect_log([inspect_sample("a", "C"), inspect_sample("b", "C", input="x" * 2_000_000)]))
    data = zipped(members, method)
    assert read_zip(tmp_path, data) == ("ready", ["a", "b"], [])
    assert read_zip(tmp_path, data, max_item_mb=1) == ("ready", ["a"], ["item_too_large"])
    assert read_zip(tmp_path, data, max_unpacked_mb=1, max_unpack_ratio=1) == ("failed", [], ["too_large"])
    assert read_zip(tmp_path, zipped(members, method, stated_size=100))[1:] == ([], ["bad_member"] * 2)


def reduced_by(reducer, cases, reductions=None):
    samples = [
        inspect_sample(name, value, epoch=n) for name, values in cases.items() for n, value in enumerate(values, 1)
    ]
    log = inspect_log(samples)
    log["eval"]["config"] = {"epochs_reducer": [reducer, "mean"]}
    log["results"]["scores"][0]["reducer"] = reducer
    for name, values in (("mean", dict.fromkeys(cases, 0.5)), (reducer, reductions)) if reductions else ():
        reduced = [{"sample_id": case, "value": value} for case, value in values.items()]
        log.setdefault("reductions", []).append({"scorer": "match", "reducer": name, "samples": reduced})
    return log


@pytest.mark.parametrize(("reducer", "rate"), [("max", 2 / 3), ("at_least_2", 1 / 3), ("mode", 1 / 3), ("mean", 4 / 9)])
def test_the_tasks_reducer_makes_a_cases_score(runs, reducer, rate):
    runs.write("log.json", json.dumps(reduced_by(reducer, {"a": "CCC", "b": "ICI", "c": "III"})))
    assert runs.run("log.json")["pass_rate"] == pytest.approx(rate)


def test_any_other_reducer_is_taken_from_the_logs_reductions(runs):
    before = reduced_by("min", {"a": "CCC", "b": "CCI"}, {"a": "C", "b": "I"})
    after = reduced_by("min", {"a": "CIC", "b": "III"}, {"a": "I", "b": "I"})
    archive = zipped([*inspect_members(before | {"reductions": None}), ("reductions.json", before["reductions"])])
    compared = runs.compare(archive, json.dumps(after), ("eval", "json"))
    assert compared.keys(status="regressed") == ["a"]
    assert (compared.deltas()["pass_rate"]["baseline"], compared.deltas()["pass_rate"]["candidate"]) == (0.5, 0)


def test_a_reducer_that_cannot_be_applied_is_a_problem(runs):
    runs.write("log.json", json.dumps(reduced_by("best_two", {"a": "CI"})))
    assert [problem["code"] for problem in runs.run("log.json")["problems"]] == [
        "unknown_reducer",
        "differs_from_reported",
    ]


@pytest.mark.parametrize(
    "more",
    [
        {"scores": {"match": {"value": "I", "explanation": "Grade not found in model output: Hm"}}},
        {"scores": {"match": {"value": "I", "reason": "grader_failed"}}},
        {"scores": {"match": {"value": float("nan")}}},
        {"invalidation": {"author": "me"}},
    ],
)
def test_a_sample_that_was_not_graded_is_unscored(runs, more):
    after = inspect_log([inspect_sample("a", "I", **more), inspect_sample("b", "C")])
    assert compare(runs, log_of({"a": "C", "b": "C"}), after).statuses() == {"a": "unscored", "b": "unchanged"}


def test_a_task_may_ask_for_errors_to_be_scored(runs):
    after = inspect_log([inspect_sample("a", "I", error={"message": "The tool crashed"})])
    after["eval"]["config"] = {"score_on_error": True}
    assert compare(runs, log_of({"a": "C"}), after).statuses() == {"a": "regressed"}
