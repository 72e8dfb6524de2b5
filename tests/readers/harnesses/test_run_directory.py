import json
import shutil

import pytest
import yaml

from support.daemon import eventually
from support.files import verdicts

SKIP = {"value": None, "rationale": "Skipped: the condition is false"}
CRASH = {"value": None, "rationale": "", "error": "The judge timed out"}


def judged(value):
    return value if isinstance(value, dict) else {"value": value, "rationale": f"It is {value}.", "judge_type": "llm"}


def summary(cases, **more):
    per_case = {case: {judge: judged(value) for judge, value in each.items()} for case, each in cases.items()}
    return yaml.dump(
        {"run_id": "r", "judges": {"polite": {"mean": 0.5, "pass_rate": 0.5}}, "per_case": per_case} | more
    )


def write(runs, name, cases, **result):
    runs.write(f"{name}/run_result.json", json.dumps({"exit_code": 0, "model": "bot-1"} | result))
    runs.write(f"{name}/summary.yaml", summary(cases))


def listed(runs, **parameters):
    every = runs.daemon.rows("/runs", "runs", q=runs.name + "/", **parameters)
    return sorted(run["path"].removeprefix(runs.name + "/") for run in every)


def test_a_directory_is_one_run_with_its_name(runs):
    spent = {"a": {"cost_usd": 0.25, "token_usage": {"input": 7}, "duration_s": 3}}
    write(runs, "monday", {"a": {"polite": True, "depth": 4}}, cost_usd=0.25, per_case=spent)
    runs.write("monday/condition.json", json.dumps({"levels": {"effort": "high"}}))
    runs.write("monday/cases/a/output/answers.ndjson", verdicts("PF"))
    runs.write("comparison-report/monday/data.json", verdicts("PF"))
    runs.write("anova.json", verdicts("PF"))
    assert listed(runs) == ["monday"]
    run = runs.run("monday")
    assert (run["name"], run["format"], run["suite"]["name"]) == ("monday", "agent-eval-harness", runs.name)
    assert run["reported"] == {"metric": "polite", "value": 0.5, "errors": "left_out", "figures": {"polite": 0.5}}
    assert run["metadata"].items() >= {"model": "bot-1", "cost_usd": 0.25, "levels": {"effort": "high"}}.items()
    assert "per_case" not in run["metadata"]
    kinds = {field["name"]: field["kind"] for field in run["fields"] if field["role"] == "metric"}
    assert kinds == {
        "polite": "quality", "depth": "quality", "cost_usd": "cost", "duration_s": "latency", "tokens.input": "tokens",
    }  # fmt: skip


def test_errors_differ_from_skips(runs):
    write(runs, "before", {case: {"polite": True, "safe": True} for case in "abcd"})
    after = {"a": (True, False), "b": (True, SKIP), "c": (True, CRASH), "d": (False, CRASH)}
    write(runs, "after", {case: {"polite": polite, "safe": safe} for case, (polite, safe) in after.items()})
    compared = runs.between("before", "after")
    assert compared.statuses() == {"a": "regressed", "b": "changed", "c": "unscored", "d": "regressed"}
    assert compared.keys(metric="safe", status="regressed") == ["a"]
    assert {each["dataset_item_id"]: each["reason"] for each in compared.get()["regressions"]}["a"] == "It is False."


@pytest.mark.parametrize("judge", ["id", "passed", "error", "cost_budget", "input", "hallucination", "correct"])
def test_a_judge_is_a_score_whatever_its_name(runs, judge):
    write(runs, "before", {"a": {judge: True}, "b": {judge: True}})
    write(runs, "after", {"a": {judge: False}, "b": {judge: True}})
    compared = runs.between("before", "after")
    assert compared.statuses() == {"a": "regressed", "b": "unchanged"}
    assert (compared.deltas()[judge]["kind"], compared.deltas()[judge]["regressed"]) == ("quality", 1)


def test_it_follows_the_harness_as_it_writes(runs):
    runs.write("run/cases/a/output.json", verdicts("PF"))
    runs.write("run/run_result.json", json.dumps({"exit_code": 0, "cost_usd": 1}))
    assert listed(runs) == []
    for unfinished in ("", "judges:\n  polite: {mean: 1", yaml.dump({"judges": {"polite": {"mean": 1}}})):
        runs.write("run/summary.yaml", unfinished)
        run = runs.run("run")
        assert (run["state"], run["items"], run["metadata"]["model"]) == ("partial", 0, "unknown")
    runs.write("run/summary.yaml", summary({"a": {"polite": True}}))
    assert runs.run("run")["state"] == "ready"
    runs.write("run/run_result.json", json.dumps({"exit_code": 0, "cost_usd": 2}))
    eventually(lambda: runs.daemon.get("/runs", q=runs.name + "/", wait=0)["runs"][0]["metadata"].get("cost_usd") == 2)
    shutil.rmtree(runs.folder / "run")
    assert listed(runs) == []


def test_the_model_without_a_result_file(runs):
    runs.write("one/summary.yaml", summary({"a": {"polite": True}}, run_id="2026-01-claude-opus-4"))
    runs.write("two/summary.yaml", summary({"a": {"polite": True}}))
    runs.write("two/run_result.json", "{ half")
    assert runs.run("one")["metadata"]["model"] == "claude-opus-4"
    assert runs.run("two")["metadata"]["model"] == "two"
    assert [problem["code"] for problem in runs.run("two")["problems"]] == ["bad_companion"]


def test_baselines(runs):
    for name in ("first", "second", "third"):
        write(runs, name, {"a": {"polite": True}})
    assert runs.between("third").get()["baseline"]["name"] == "second"
    runs.write("third/view.json", json.dumps({"compare": "../first"}))
    runs.view("second", compare="third")
    assert runs.between("third").get()["baseline"]["name"] == "first"
    assert runs.between("second").get()["baseline"]["name"] == "third"


def test_another_summary_yaml_hides_nothing_and_rollouts_are_not_runs(runs):
    runs.write("summary.yaml", "title: Notes\n")
    runs.write("run-1.ndjson", verdicts("PF"))
    write(runs, "rollout", {"a": {"polite": True}})
    runs.write("rollout/condition.json", json.dumps({"harness_run_id": "x", "candidate_id": "y"}))
    assert listed(runs) == ["run-1.ndjson"]


def test_a_companion_outside_the_watched_folder_is_not_read(runs, tmp_path):
    (tmp_path / "private.json").write_text('{"model": "private"}')
    runs.write("run/summary.yaml", summary({"a": {"polite": True}}))
    (runs.folder / "run/run_result.json").symlink_to(tmp_path / "private.json")
    run = runs.run("run")
    assert run["metadata"]["model"] == "run"
    assert "outside" in run["problems"][0]["detail"]


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (ALIASES, "too_large"),
        ("judges: &self [*self]", "bad_yaml"),
        ("judges: " + "[" * 300 + "]" * 300, "too_deep"),
        ("judges: !!python/name:builtins.len", "bad_yaml"),
    ],
    ids=["aliases", "cycle", "depth", "tag"],
)
def test_yaml_is_only_data_and_bounded(runs, text, code):
    runs.write("run/summary.yaml", text)
    assert [problem["code"] for problem in runs.run("run")["problems"]] == [code]
