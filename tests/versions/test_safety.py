"""Limits, faults and erasing."""

import errno
import os
import random
import stat

import pytest
import zstandard

from rundelta.ingest.versions.content import Capture
from rundelta.model.problems import Refusal
from rundelta.queries.health import health
from rundelta.queries.runs.versions import erase_versions
from rundelta.queries.suites.listing import pin_baseline
from rundelta.store.copies import Copies
from rundelta.store.ledger import Ledger
from support.files import append, verdicts, write_run
from support.inline import in_process, settle
from support.versions import FILE


def said(bench, name=FILE):
    return {problem.code: problem.detail for problem in bench.run(name).problems}


def bulky(spelled, seed):
    """About 10 KB that cannot be compressed."""
    items = verdicts(spelled)
    return [items[0] | {"output": random.Random(seed).randbytes(10_000).hex()}, *items[1:]]


@pytest.mark.parametrize("limit", [{"max_versions": 2}, {"max_kept_mb": 0.045}])
def test_a_limit_drops_the_oldest_that_nothing_holds_and_says_so(bench, limit):
    bench.start(**limit)
    bench.write(bulky("PPP", 1))
    bench.ask(pin_baseline, "runs", FILE)
    bench.write(bulky("PPF", 2))
    bench.note(FILE, "Hold it")
    bench.write(bulky("PFF", 3), bulky("FFF", 4), bulky("FFP", 5), bulky("FPP", 6))
    assert bench.history() == {6: "FPP", 5: "FFP", 2: "PPF", 1: "PPP"}
    assert len(bench.copies()) == 4
    assert said(bench) == {
        "version_dropped": f"Of this file's versions, @4 and @3 were dropped because of {min(limit)}."
    }
    with pytest.raises(Refusal, match=f"results.jsonl@3 was dropped because of {min(limit)}"):
        bench.run("results@3")


@pytest.mark.parametrize(("limit", "left"), [("max_version_days", [4, 3, 2]), ("keep_deleted_days", [4, 2])])
def test_age_limits_spare_what_is_noted(bench, limit, left):
    bench.write("PP", "PF", "FP")
    bench.note("results@2", "Hold it")
    (bench.folder / FILE).unlink()
    bench.start(**{limit: 0})
    bench.service.upkeep()
    bench.start()
    bench.write("FF")
    assert list(bench.history()) == left
    assert limit in said(bench)["version_dropped"]


def test_a_file_too_large_to_keep_says_so_and_its_pin_never_passes_to_the_next(bench):
    bench.start(max_version_mb=0.01)
    bench.write(bulky("PP", 1))
    bench.ask(pin_baseline, "runs", FILE)
    assert said(bench) == {"version_not_kept": "Of this file's versions, @1 was not kept because of max_version_mb."}
    bench.write(bulky("PF", 2), "FF")
    assert bench.compare().blocker.code == "baseline_missing"
    append(bench.folder / FILE, bulky("P", 3))
    bench.look()
    bench.write("FP")
    assert (bench.run("results@3").state, list(said(bench, "results@3"))) == ("partial", ["version_cut_short"])


def test_a_full_disk_is_reported_and_the_copy_is_made_when_there_is_room(bench, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    bench.write("PP")
    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", fail)
        bench.write("PF", "FP")
        assert "No space left" in "".join(health(bench.service, {}).reasons)
        assert "@3 and @2 were not kept" in said(bench)["version_not_kept"]
        assert list(bench.state.glob("versions/loose/*")) == []
    settle(bench.service)
    bench.write("FF")
    assert bench.history() == {4: "FF", 3: "FP", 1: "PP"}
    assert bench.service.keeper.last_error is None


def test_a_damaged_copy_is_a_failed_run_and_an_unlisted_one_is_left_alone(bench):
    bench.write("PP", "PF")
    copies = bench.copies()
    for copy in copies:
        copy.write_bytes(zstandard.compress(b'{"id": "c0", "passed": false}\n'))
    bench.rebuild()
    assert (bench.run("results@1").state, list(said(bench, "results@1"))) == ("failed", ["version_damaged"])
    bench.close()
    (bench.state / "state.db").unlink()
    bench.start()
    assert bench.copies() == copies


def test_a_restart_and_an_idle_service_open_no_file_and_write_nothing(bench, monkeypatch):
    bench.write("PP", "PF")
    bench.write("FF", name="other.csv")
    touched = []
    for owner, method in ((Capture, "open"), (Copies, "add"), (Ledger, "_remember")):
        original = getattr(owner, method)
        monkeypatch.setattr(owner, method, lambda *given, call=original: touched.append(given[1:]) or call(*given))
    bench.start()
    settle(bench.service)
    assert [given for given in touched[1:] if given != ([], ())] == []
    assert bench.service.index.changes == 0


def test_only_a_daemon_copies(tmp_path):
    write_run(tmp_path / "runs" / FILE, verdicts("PP"))
    with in_process(tmp_path / "runs", tmp_path / "state") as service:
        settle(service)
        assert service.ledger.histories() == []
    assert not (tmp_path / "state/versions").exists()


def test_copies_are_private_and_no_runs_even_inside_a_watched_folder(bench):
    bench.state = bench.folder / "state"
    bench.start()
    bench.write("PP", "PF")
    assert [run.path for run in bench.service.index.files()] == [FILE]
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in bench.state.rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}


def test_erasing_leaves_no_byte_behind_and_the_file_is_not_kept_again(bench):
    secret = "hunter2hunter2"
    bench.view(metadata={"key": secret})
    bench.write(*([item | {secret: 1} for item in verdicts(spelled)] for spelled in ("PP", "PF")))
    bench.ask(pin_baseline, "runs", "results@1")
    (bench.folder / "results.view.json").unlink()
    bench.write("FF")

    def traces():
        return {path.name for path in bench.state.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()}

    assert traces()
    assert bench.ask(erase_versions, "results.jsonl@2").erased == [2]
    assert bench.history() == {3: "FF", 1: "PP"}
    assert bench.ask(erase_versions, FILE).erased == [1, 3]
    assert (traces(), bench.copies()) == (set(), [])
    assert "erased" in bench.compare().blocker.detail

    (bench.folder / FILE).touch()
    bench.rebuild()
    settle(bench.service)
    assert (bench.copies(), [each.kept for each in bench.versions()], said(bench)) == ([], [False], {})
    bench.write("FP", "PP")
    assert bench.history() == {5: "PP", 4: "FP"}


def test_a_deleted_file_can_be_erased_and_never_its_namesake_instead(bench):
    for folder in "ab":
        bench.write(verdicts("PP", folder=folder), verdicts("PF", folder=folder), name=f"{folder}/{FILE}")
    (bench.folder / "a" / FILE).unlink()
    for name, code in ((FILE, "ambiguous_run"), ("nothing", "run_not_found"), (f"b/{FILE}#folder=b", "bad_parameter")):
        with pytest.raises(Refusal) as raised:
            bench.ask(erase_versions, name)
        assert raised.value.code == code
    assert bench.ask(erase_versions, f"a/{FILE}").erased == [1, 2]
    assert (len(bench.copies()), bench.history()) == (2, {2: "PF", 1: "PP"})
