"""What other programs do to a watched folder."""

import os
import shutil
import subprocess

import pytest

from support import daemon as daemon_module
from support.daemon import eventually
from support.files import append, verdicts, write_run
from support.inline import contents, in_process, settle


def sees(daemon, expected):
    """With no `wait`, a listing never looks at the disk: the daemon must have seen it by itself."""
    eventually(lambda: {run["path"]: run["items"] for run in daemon.get("/runs", wait=0)["runs"]} == expected)


def reasons(daemon):
    return " ".join(daemon.http.get("/health").json()["reasons"])


@pytest.fixture
def bound_by_permissions(monkeypatch):
    """Root reads anything, so its daemons give up the capabilities for that."""
    if os.geteuid() == 0:
        without = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
        if not shutil.which("setpriv") or subprocess.run([*without, "true"]).returncode:
            pytest.skip("Root cannot give up its capabilities here.")
        monkeypatch.setattr(daemon_module, "COMMAND", [*without, *daemon_module.COMMAND])


def test_a_folder_that_vanishes_keeps_its_runs_and_is_watched_again_when_it_returns(start, tmp_path):
    daemon = start(scan_interval=3600)
    for name in "ab":
        write_run(daemon.folder / f"{name}.ndjson", verdicts("PF"))
    before = daemon.get("/compare/a/b")

    away = daemon.folder.rename(tmp_path / "away")
    eventually(lambda: "cannot be listed: No such file" in reasons(daemon))
    assert daemon.get("/compare/a/b") == before
    assert len(daemon.get("/matrix")["groups"]) == 2

    (away / "a.ndjson").unlink()
    append(away / "b.ndjson", verdicts("P"))
    away.rename(daemon.folder)
    sees(daemon, {"b.ndjson": 3})
    eventually(lambda: not reasons(daemon))

    shutil.rmtree(daemon.folder)
    write_run(daemon.folder / "c.ndjson", verdicts("P"))
    sees(daemon, {"c.ndjson": 1})
    write_run(daemon.folder / "d.ndjson", verdicts("P"))
    sees(daemon, {"c.ndjson": 1, "d.ndjson": 1})
    assert "Traceback" not in daemon.log()


def test_what_may_not_be_read_is_reported_and_spoils_nothing_else(bound_by_permissions, start, tmp_path):
    folder = tmp_path / "runs"
    closed, secret = folder / "closed", write_run(folder / "secret.ndjson", verdicts("P"))
    write_run(closed / "a.ndjson", verdicts("P"))
    secret.chmod(0)
    closed.chmod(0)
    try:
        daemon = start(scan_interval=3600)
        assert "closed cannot be listed: Permission denied" in reasons(daemon)
        run = daemon.get("/runs/secret")
        assert (run["state"], run["problems"][0]["code"]) == ("failed", "unreadable")
        for name in ("new/b.ndjson", "new/c.ndjson"):
            write_run(folder / name, verdicts("P"))
        sees(daemon, {"secret.ndjson": 0, "new/b.ndjson": 1, "new/c.ndjson": 1})
        eventually(lambda: daemon.http.get("/health").json()["folders"][0]["watching"])

        secret.chmod(0o600)
        closed.chmod(0o700)
        everything = {"secret.ndjson": 1, "new/b.ndjson": 1, "new/c.ndjson": 1, "closed/a.ndjson": 1}
        sees(daemon, everything)
        eventually(lambda: not reasons(daemon))

        for mode in (0, 0o400):  # The second can be listed, but nothing in it can be reached.
            closed.chmod(mode)
            assert {run["path"]: run["items"] for run in daemon.get("/runs")["runs"]} == everything
            assert "closed cannot be listed" in reasons(daemon)
    finally:
        closed.chmod(0o700)


def test_odd_entries_neither_stop_nor_mislead_the_watcher(start, tmp_path):
    folder = tmp_path / "runs"
    for name in "abcd":  # The watch reports a folder under whichever of its names it met last.
        (folder / name).mkdir(parents=True)
        (folder / f"latest-{name}").symlink_to(name)
    (folder / "loop.ndjson").symlink_to("loop.ndjson")
    (folder / "dangling.ndjson").symlink_to("nowhere")
    daemon = start(scan_interval=3600)
    expected = {}

    def write_and_see(*names):
        for name in names:
            write_run(folder / f"{name}.ndjson", verdicts("P"))
            expected[os.fsencode(f"{name}.ndjson").decode(errors="backslashreplace")] = 1
            sees(daemon, expected)

    write_and_see("first", "a/run", "b/run", "c/run", "d/run", "caf\udce9", "after")
    assert daemon.get("/compare/caf%E9/after")["counts"]["unchanged"] == 1
    eventually(lambda: not reasons(daemon))
    write_and_see("\udcff/run", "last")  # watchfiles cannot watch a tree with such a folder in it.
    eventually(lambda: "is scanned instead" in reasons(daemon))
    assert "Traceback" not in daemon.log()


def test_a_fifo_named_like_a_run_or_its_settings_holds_nothing_up(runs):
    for name in ("pipe.ndjson", "real.view.json", "rundelta.toml"):
        os.mkfifo(runs.folder / name)
    runs.write("real.ndjson", verdicts("P"))
    pipe, real = runs.run("pipe"), runs.run("real")
    assert (pipe["state"], pipe["problems"][0]["detail"]) == ("failed", "This is not a regular file.")
    assert (real["state"], [each["code"] for each in real["problems"]]) == ("ready", ["bad_settings_file"] * 2)
    assert runs.between("pipe", "real").get()["status"] == "blocked"


def test_the_scheduled_scan_makes_up_for_lost_events(start, tmp_path):
    """A write through a hard link in another folder sends the watched one no event."""
    outside = write_run(tmp_path / "outside.ndjson", verdicts("P"))
    daemon = start(scan_interval=0.2)
    os.link(outside, daemon.folder / "a.ndjson")
    for count in (1, 2, 3):
        sees(daemon, {"a.ndjson": count})
        append(outside, verdicts("F"))


def test_trying_an_unreadable_file_again_is_no_news(tmp_path):
    (tmp_path / "runs").mkdir()
    with in_process(tmp_path / "runs", tmp_path / "state") as service:
        (tmp_path / "runs/outside.ndjson").symlink_to(tmp_path / "state/lock")
        os.mkfifo(tmp_path / "runs/pipe.ndjson")
        settle(service)
        assert [run["state"] for run in contents(service).values()] == ["failed"] * 2
        announced = service.feed.last_id
        settle(service)
        assert service.feed.last_id == announced
