import json

from support.harness_logs import terminal_bench_run
from support.inline import read_file


def test_a_trial_that_was_not_judged_is_unscored(runs):
    before = terminal_bench_run(*((task, True, "unset") for task in "abcd"))
    after = terminal_bench_run(
        ("d", False, "agent_installation_failed"),
        ("c", None, "parse_error"),
        ("b", False, "agent_timeout"),
        ("a", True, "agent_timeout"),
    )
    compared = runs.compare(json.dumps(before), json.dumps(after), ("json", "json"))
    assert compared.statuses() == {"a": "unchanged", "b": "regressed", "c": "unscored", "d": "unscored"}
    summary, deltas = compared.get(), compared.deltas()
    assert summary["regressions"][0]["reason"] == "agent_timeout"
    assert (summary["candidate"]["pass_rate"], summary["candidate"]["reported"]["value"]) == (0.5, 0.25)
    assert (deltas["latency_s"]["candidate"], deltas["tokens.input"]["candidate"]) == (60, 900)


def test_attempts_are_trials(runs):
    before, after = (terminal_bench_run(("a", True, "unset"), ("a", each, "unset")) for each in (True, False))
    assert runs.compare(json.dumps(before), json.dumps(after), ("json", "json")).statuses() == {"a": "flaky"}


def test_a_trials_own_file_is_not_a_run(tmp_path):
    (tmp_path / "results.json").write_text(json.dumps(terminal_bench_run(("a", True, "unset"))["results"][0]))
    assert read_file(tmp_path / "results.json")[0] == "ignored"
