import json
import os
import pty
import signal
import subprocess
from contextlib import suppress

import pytest
import yaml

from support.command import answer, fake_browser, refusal, rundelta
from support.daemon import COMMAND, PATIENCE, clean_environment, eventually
from support.files import as_ndjson, verdicts, write_run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.fixture
def both(folder):
    write_run(folder / "a.ndjson", verdicts("PPF", cost_usd=1, input="Why?"))
    write_run(folder / "b.csv.gz", verdicts("PFP", cost_usd=2, input="Why?")[::-1])
    return "a.ndjson", "b.csv.gz"


def as_json(*arguments):
    return answer("compare", *arguments)


def test_it_prints_in_the_order_of_a_report_and_leaves_nothing_behind(both, folder, tmp_path):
    home, temporary = tmp_path / "home", tmp_path / "temporary"
    home.mkdir(), temporary.mkdir()
    environment = clean_environment(HOME=str(home), TMPDIR=str(temporary), XDG_STATE_HOME=str(home))
    done = subprocess.run([*COMMAND, "compare", *both], capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    parts = ["a → b", "are comparable", "Regressions (1)\n- c1", "Fixes (1)\n- c2", "pass_rate", "cost_usd  ", "Next:"]
    assert sorted(parts, key=done.stdout.index) == parts
    assert "/compare" not in done.stdout
    assert (os.listdir(home), os.listdir(temporary), sorted(os.listdir(folder))) == ([], [], list(both))


def test_json_is_the_daemons_reply_without_its_links(runs):
    compared = runs.compare(verdicts("PPF", score=0.5, cost_usd=1), verdicts("PFP", score=0.75, cost_usd=2))
    served, offline = compared.get(), as_json(runs.folder / "run-41.ndjson", runs.folder / "run-42.ndjson")
    assert offline.keys() == served.keys() | {"gate", "notes"}
    for name in ("status", "complete", "comparable", "counts", "deltas", "pairing", "assessment", "attribution"):
        assert offline[name] == served[name]
    assert offline["regressions"] == [served["regressions"][0] | {"trace_url": None}]
    assert (offline["compare_url"], offline["candidate"]["url"], offline["gate"]) == (None, None, None)


def test_a_failed_gate_names_each_reason_and_exits_with_1(both):
    policies = ["--fail-on", "regression", "--fail-on", "cost_usd>+10%", "--fail-on", "pass_rate<0.5"]
    done = rundelta("compare", *both, *policies, "--markdown")
    assert done.status == 1
    assert done.err.splitlines()[1:] == [
        "  regression: 1 case regressed: c1.",
        "  limit: cost_usd changed by +100%, so cost_usd>+10% holds.",
    ]
    assert "## Gate failed" in done.out
    assert "- `regression`: 1 case regressed: c1." in done.out
    assert "](" not in done.out


def test_a_gate_that_passes_exits_with_0(folder):
    write_run(folder / "a.json", verdicts("P" * 9))
    write_run(folder / "b.json", verdicts("P" * 8 + "-"))
    assert rundelta("compare", "a.json", "b.json", "--fail-on", "regression").status == 1
    assert as_json("a.json", "b.json", "--fail-on", "regression", "--allow", "unscored")["gate"]["passed"]


def test_an_unfinished_run_fails_every_policy(both, folder):
    write_run(folder / "cut.ndjson", as_ndjson(verdicts("PPF"))[:-9])
    done = rundelta("compare", both[0], "cut.ndjson", "--fail-on", "significant")
    assert (done.status, "not_ready" in done.err, "not comparable" in done.out) == (1, True, True)


def test_a_blocked_comparison_is_never_a_success(both, folder):
    write_run(folder / "empty.ndjson", "")
    done = rundelta("compare", both[0], "empty.ndjson")
    assert (done.status, "empty.ndjson has no items" in done.out) == (2, True)
    assert rundelta("compare", both[0], "empty.ndjson", "--fail-on", "regression").status == 1


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["a.ndjson", "gone.json"], "Cannot read gone.json: No such file"),
        (["a.ndjson@1", "a.ndjson"], "A name with @N is a version, which only a daemon keeps"),
        (["a.ndjson", "."], "is a folder with no summary.yaml"),
        (["a.ndjson", "notes.txt"], "notes.txt is not a run"),
        (["a.ndjson", "a.ndjson", "--fail-on", "regresion"], '"regresion" is not a policy'),
        (["a.ndjson", "a.ndjson", "--fail-on", "cots_usd>1"], "cost_usd"),
        (["a.ndjson", "a.ndjson", "--where", "billing"], "Write --where category=billing"),
        (["a.ndjson", "a.ndjson", "--json", "--markdown"], "not both"),
        (["a.ndjson", "a.ndjson", "--allow", "unscored"], "needs --fail-on"),
        (["a.ndjson"], "Give two runs"),
        (["-", "-"], "only one of them as -"),
        (["a.ndjson", "a.ndjson", "--split", "model"], "Give no second run"),
        (["a.ndjson", "main:a.ndjson"], "is in no git repository"),
        (["a.ndjson", "a.ndjson#model=a", "--history", "."], "follows whole files"),
    ],
)
def test_a_mistake_exits_with_2_and_says_what_to_do(both, folder, arguments, said):
    (folder / "notes.txt").write_text("Hello")
    assert said in refusal("compare", *arguments)


def test_flags_beat_view_files_and_folder_settings(folder):
    def run(order):
        return [{"id": f"r{n}", "topic": topic, "ok": topic != order[0]} for n, topic in enumerate(order)]

    write_run(folder / "main/results.json", run("xyz"))
    write_run(folder / "main/branch/results.json", run("zyx"))
    (folder / "rundelta.toml").write_text('pass = "ok"\n')
    (folder / "main/branch/results.view.json").write_text('{"v": 1, "key": "topic", "compare": "../results.json"}')
    paths = "main/results.json", "main/branch/results.json"
    declared = as_json(*paths)
    assert [declared[side]["name"] for side in ("baseline", "candidate")] == list(paths)
    assert [each["dataset_item_id"] for each in declared["regressions"]] == ["z"]
    assert declared["candidate"]["problems"] == []
    assert as_json(*paths, "--key", "position")["counts"]["regressed"] == 0


def test_hidden_files_and_links_are_read_when_named(folder):
    write_run(folder / ".cache/.before.ndjson", verdicts("PP"))
    (folder / "blob").write_text(as_ndjson(verdicts("PF")))
    (folder / "after.jsonl").symlink_to("blob")
    summary = as_json(".cache/.before.ndjson", "after.jsonl")
    assert (summary["baseline"]["name"], summary["counts"]["regressed"]) == (".before", 1)


def test_run_directories(folder):
    for name, passed in (("monday", True), ("tuesday", False)):
        cases = {"a": {"polite": {"value": passed}}, "b": {"polite": {"value": True}}}
        summary = {"run_id": name, "judges": {"polite": {"mean": 0.5}}, "per_case": cases}
        write_run(folder / name / "summary.yaml", yaml.dump(summary))
    summary = as_json("monday/", "tuesday/summary.yaml")
    assert (summary["candidate"]["name"], summary["counts"]["regressed"]) == ("tuesday", 1)
    write_run(folder / "monday/answers.ndjson", verdicts("P"))
    assert "part of a run directory" in rundelta("compare", "monday/answers.ndjson", "tuesday").err


def test_a_terminal_gets_colour_but_none_of_a_runs_codes(folder):
    key = "\x1b]0;title\x07[red]x"
    write_run(folder / "a.ndjson", [{"id": key, "passed": True}])
    write_run(folder / "b.ndjson", [{"id": key, "passed": False, "reason": "\x1b[2J\u202e"}])
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in clean_environment(TERM="xterm").items() if name != "NO_COLOR"}
    command = [*COMMAND, "compare", "a.ndjson", "b.ndjson", "--fail-on", "regression"]
    shown = b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment), suppress(OSError):
        os.close(theirs)
        while piece := os.read(ours, 4096):
            shown += piece
    os.close(ours)
    assert b"\x1b[1;31mRegressions" in shown
    assert rb"\x1b]0;title\x07[red]x" in shown
    assert not any(code in shown for code in (b"\x1b]0", b"\x1b[2J", b"\x07", "\u202e".encode()))


def test_a_reader_that_leaves_early_does_not_change_the_exit_status(both):
    command = [*COMMAND, "compare", *both, "--fail-on", "regression"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=clean_environment()) as process:
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 1


def test_sigterm_leaves_nothing_behind(folder, tmp_path):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    write_run(folder / "a.toon", verdicts("PF" * 5000))
    command = [*COMMAND, "compare", "a.toon", "a.toon"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=clean_environment(TMPDIR=str(temporary))) as process:
        eventually(lambda: any(temporary.glob("*/state")))
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=PATIENCE)[1].strip() == b"rundelta: Interrupted."
    assert (process.returncode, os.listdir(temporary)) == (2, [])


def test_a_log_gets_lines_of_progress(both, monkeypatch):
    monkeypatch.setattr("rundelta.cli.scratch.index._SECONDS_BETWEEN_LOG_LINES", 0)
    done = rundelta("compare", *both, "--json")
    assert done.err.splitlines()[-1] == "Reading a.ndjson (100%), b.csv.gz (100%)"
    assert json.loads(done.out)["complete"]


def test_open_writes_a_private_page_and_opens_it(both, tmp_path):
    browser, opened = fake_browser(tmp_path)
    environment = clean_environment(BROWSER=browser, TMPDIR=str(tmp_path))
    done = subprocess.run([*COMMAND, "compare", *both, "--open"], capture_output=True, text=True, env=environment)
    (page,) = tmp_path.glob("rundelta-*")
    assert (done.returncode, done.stderr, opened.read_text()) == (0, f"Wrote {page}\n", page.as_uri())
    assert page.stat().st_mode & 0o777 == 0o600
    assert "<title>a → b" in page.read_text()


def test_the_page_is_written_even_if_the_gate_fails_but_never_over_a_run(both, folder):
    assert rundelta("compare", *both, "--html", "page.html", "--fail-on", "regression").status == 1
    assert (folder / "page.html").read_text().lower().startswith("<!doctype html>")
    original = (folder / both[0]).read_bytes()
    assert "is one of the runs" in rundelta("compare", *both, "--html", both[0]).err
    assert (folder / both[0]).read_bytes() == original
