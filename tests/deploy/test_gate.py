import re
from xml.etree import ElementTree

import pytest
import yaml

from support.examples import PROJECT, blocks_of
from support.files import verdicts, write_run

PASSED, FAILED = "## Gate passed\n\nAll is well.\n", "## Gate failed\n\nIt is not.\n"
NO_GIT = {"baseline_file": "old.jsonl"}


@pytest.fixture(params=["github", "gitlab"])
def job(request):
    return request.getfixturevalue(request.param)


def verdicts_on(forge):
    return [comment["body"].splitlines()[1] for comment in forge.comments]


def test_github_compares_fresh_results_with_the_commit_that_was_merged_into(github, forge, origin):
    write_run(github.checkout / "evals/results.jsonl", verdicts("P" + "F" * 10 + "P" * 9, run_id="fresh"))
    done = github.run()
    assert (done.returncode, done.output) == (1, "result=failed\n"), done.stdout + done.stderr
    (comment,) = forge.comments
    assert comment["body"].partition("\n")[2] == done.summary
    assert "failed" in verdicts_on(forge)[0]
    assert f"{origin.merged_into[:10]}:evals/results.jsonl" in done.summary
    assert ("`c1`" in done.summary, f"on commit {origin.head[:12]}" in done.summary) == (True, True)
    assert not list(github.checkout.glob(".git/worktrees/*"))


def test_gitlab_takes_no_history_from_the_merge_requests_own_commits(gitlab, forge, origin):
    done = gitlab.run(fail_on="regression")
    assert done.returncode == 1, done.stdout + done.stderr
    assert f"{origin.base[:10]}:evals/results.jsonl" in forge.comments[0]["body"]
    assert "steady for 4 runs" in forge.comments[0]["body"]
    assert ElementTree.parse(gitlab.checkout / "rundelta-junit.xml").find(".//failure") is not None


def test_one_comment_a_gate_is_kept_among_other_peoples(job, forge):
    job.comparison_gives(PASSED)
    assert job.run(**NO_GIT).returncode == 0
    copy = {"body": forge.comments[0]["body"], "user": {"login": "github-actions"}, "author": {"id": 6}}
    of_another_job = forge.comments[0] | {"body": "Coverage\nfell"}
    forge.comments[:0] = [copy, copy | {"user": None}, of_another_job, copy]
    job.comparison_gives(FAILED, 1)
    assert job.run(**NO_GIT).returncode == job.run(name="nightly", **NO_GIT).returncode == 1
    passed, failed = "## Gate passed", "## Gate failed"
    assert verdicts_on(forge) == [passed, passed, "fell", passed, failed, failed]


@pytest.mark.parametrize("status", [0, 1])
def test_the_status_and_the_summary_outlast_a_read_only_token(github, forge, status):
    forge.is_read_only = True
    github.comparison_gives((PASSED, FAILED)[status], status)
    done = github.run(**NO_GIT)
    assert (done.returncode, forge.comments) == (status, [])
    assert done.summary.startswith((PASSED, FAILED)[status])
    assert "::warning::The comment was not updated" in done.stdout


def test_gitlab_with_no_token_still_gates(gitlab, forge):
    gitlab.comparison_gives(FAILED, 1)
    done = gitlab.run(token="", **NO_GIT)
    assert (done.returncode, FAILED in done.stdout, "no usable token" in done.stdout) == (1, True, True)


def test_a_target_with_no_results_is_never_a_silent_pass(github, forge):
    write_run(github.checkout / "new.jsonl", verdicts("PP"))
    done = github.run(results="new.jsonl")
    assert (done.returncode, done.output, verdicts_on(forge)) == (
        1,
        "result=no_baseline\n",
        ["## Gate failed: no baseline"],
    )
    assert github.run(results="new.jsonl", if_no_baseline="pass").returncode == 0
    assert verdicts_on(forge) == ["## Not compared: no baseline"]


def test_whatever_goes_wrong_exits_2_and_replaces_a_pass(github, forge):
    def fails(cause, **inputs):
        forge.comments[0]["body"] = earlier
        assert github.run(name="evals", **inputs).returncode == 2
        assert verdicts_on(forge) == ["## Gate could not run"]
        assert cause in forge.comments[0]["body"]

    github.comparison_gives(PASSED)
    github.run(name="evals", **NO_GIT)
    earlier = forge.comments[0]["body"]
    fails("did not succeed: skipped", evals="skipped")
    fails("no results", results="absent.jsonl")
    fails("Give fail or pass", if_no_baseline="yes")
    fails("refs/heads/gone", target="gone")
    github.python("echo ImportError >&2; exit 1")
    fails("ImportError", **NO_GIT)
    github.python("echo '## Blocked'; echo 'It has no items.' >&2; exit 2")
    fails("It has no items.", **NO_GIT)
    (github.venv / "installed.txt").unlink()
    (github.venv / "pyvenv.cfg").mkdir()
    fails("-m venv", **NO_GIT)


def test_gitlabs_example_reports_evals_that_failed(gitlab, forge):
    example = yaml.safe_load((PROJECT / "deploy/gitlab/example.yml").read_text())["evals"]
    done = gitlab.run(example["before_script"], results=example["variables"]["GATE_RESULTS"])
    assert (done.returncode, verdicts_on(forge)) == (2, ["## Gate could not run"])
    assert "The evals did not succeed" in forge.comments[0]["body"]


def test_inputs_stay_text_and_the_token_stays_out_of_the_comparison(github):
    odd = "-$(touch pasted) 'a'.jsonl"
    write_run(github.checkout / odd, verdicts("P"))
    github.comparison_gives(PASSED)
    inputs = {"fail_on": "worse\ncost_usd>+10%\n", "allow": "removed, skipped", "arguments": "--where 'a=`b` *'"}
    assert github.run(results=odd, baseline_file="old.csv", **inputs).returncode == 0
    assert (github.folder / "arguments").read_text().splitlines()[5:] == [
        "--fail-on=worse", "--fail-on=cost_usd>+10%", "--allow=removed", "--allow=skipped", "--where", "a=`b` *",
        "--", "old.csv", odd,
    ]  # fmt: skip
    assert "t0ken" not in (github.folder / "environment").read_text()


def test_results_that_are_the_targets_own_are_called_out(github, forge):
    github.shell("git fetch -q --unshallow && git checkout -q HEAD~ -- evals", {})
    github.comparison_gives(PASSED)
    assert "Check that the evals ran" in github.run(history="false").summary
    assert "--history" not in (github.folder / "arguments").read_text()


def test_a_checkout_that_cannot_fetch_serves_only_if_it_is_whole(github):
    github.comparison_gives(PASSED)
    cut_off = "git remote set-url origin ../absent"
    github.shell(f"git fetch -q --unshallow origin '+refs/heads/*:refs/remotes/origin/*' && {cut_off}", {})
    done = github.run(history="false")
    assert (done.returncode, "taken as the checkout has it" in done.summary) == (0, True)
    github.shell("git rev-parse HEAD > .git/shallow", {})
    done = github.run()
    assert (done.returncode, "fetch-depth: 0" in done.summary) == (2, True)


def test_a_long_comment_is_cut_between_lines_and_holds_no_command(job, forge):
    job.comparison_gives(f"{FAILED}/merge\n::error::x\n" + "| `é @all` |\n" * 9000, 1)
    log, body = job.run(**NO_GIT).stdout, forge.comments[0]["body"]
    assert ("| `é @all` |\n\n…cut short" in body, log.count("@all")) == (True, 9000)
    assert not re.search("^/", body, re.MULTILINE)
    assert job.BRANCH == "change" or re.search(r"(?s)::stop-commands::(\w+)\n.*::error::x.*\n::\1::", log)


def test_the_docs_name_every_input_and_no_other():
    inputs = yaml.safe_load((PROJECT / "deploy/github/action.yml").read_text())["inputs"]
    (workflow,) = (yaml.safe_load(block.code) for block in blocks_of("docs/ci.md") if block.language == "yaml")
    assert workflow["jobs"]["evals"]["steps"][-1]["with"].keys() <= inputs.keys()
    assert [name for name in inputs if f"`{name}`" not in (PROJECT / "docs/ci.md").read_text()] == []
