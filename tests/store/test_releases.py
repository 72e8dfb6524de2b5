"""The databases of every release still open, and lose nothing.

If a comparison differs from a fresh one, the same bytes are now read or stored differently: raise READERS_VERSION.
"""

import sqlite3
from contextlib import closing

import pytest

from rundelta import __version__
from rundelta.store.database import open_database
from support.daemon import Daemon, eventually
from support.processes import metric, run_first
from support.released import DATABASES, NOTES, RELEASES, REWRITTEN, SUITE, VERSION_NOTE, place_bound, restore
from support.versions import Bench

each_release = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda release: release.name)


def test_this_release_has_its_databases():
    assert (RELEASES / __version__).is_dir(), "Run: PYTHONPATH=tests .venv/bin/python -m support.released"


def layout(path):
    open_database(path).close()
    with closing(sqlite3.connect(path)) as database:
        parts = database.execute("SELECT type, name FROM sqlite_master").fetchall()
        describe = {"table": "table_xinfo", "index": "index_xinfo"}
        return {
            name: kind in describe and database.execute(f"SELECT * FROM pragma_{describe[kind]}(?)", [name]).fetchall()
            for kind, name in parts
        }


@each_release
def test_migrating_gives_the_tables_of_a_new_database(release, tmp_path):
    """It would not if a released migration had been edited."""
    restore(release, tmp_path / "runs", tmp_path / "state")
    for name in DATABASES:
        assert layout(tmp_path / f"state/{name}.db") == layout(tmp_path / f"{name}.db")


def answers(daemon):
    found = [daemon.get(f"/runs/run-{number}/items")["items"] for number in (40, 41, 42)]
    for path in ("/compare/run-40/run-42", "/compare/run-41/run-42"):
        found += [daemon.get(f"{path}/deltas")["deltas"], daemon.get(f"{path}/diff")["diff"]]
    return found


def check_what_people_gave(daemon):
    ids = place_bound(daemon.folder)
    summary = daemon.get("/compare/run-42")
    assert summary["baseline"]["id"] == ids["<<id of run-40.csv>>"]  # Pinned: the latest would be run-41.
    assert (summary["counts"]["regressed"], summary["counts"]["fixed"]) == (1, 1)
    shown = daemon.get("/show")
    assert (shown["baseline"]["name"], shown["run"]["id"]) == ("run-41", ids["<<id of run-42.ndjson>>"])
    comment, score, section = NOTES
    assert [note["text"] for note in daemon.get("/compare/run-40/run-42/case", key="c1")["notes"]] == [comment["text"]]
    assert [note["score"] for note in daemon.get("/notes", run="run-42", key="c2")["notes"]] == [score["score"]]
    assert [note["text"] for note in daemon.get("/notes", suite=SUITE)["notes"]] == [section["text"]]
    if (daemon.folder / REWRITTEN).exists():
        summary = daemon.get("/compare/results")
        assert (summary["baseline"]["name"], summary["counts"]["regressed"]) == ("results@1", 2)
        assert daemon.get("/suites/rewritten/trend")["total"] == 2
        assert daemon.get("/runs/results/versions")["versions"][1]["held"]
        assert [note["text"] for note in daemon.get("/notes", run="results@1")["notes"]] == [VERSION_NOTE["text"]]


@each_release
def test_an_upgrade_keeps_pins_and_notes_and_answers_as_a_fresh_index_does(release, start, tmp_path, monkeypatch):
    restore(release, tmp_path / "runs", tmp_path / "state")
    with Daemon(tmp_path / "runs", tmp_path / "fresh") as fresh:
        expected = answers(fresh)
    with start() as upgraded:
        assert answers(upgraded) == expected
        check_what_people_gave(upgraded)
        assert "damaged" not in upgraded.log()

    run_first(monkeypatch, "from rundelta.readers import registry\nregistry.READERS_VERSION += 1")
    with_new_readers = start()
    assert answers(with_new_readers) == expected
    check_what_people_gave(with_new_readers)
    eventually(lambda: metric(with_new_readers, "rundelta_reads_total") == len(list(tmp_path.glob("runs/*/*"))))


@each_release
def test_after_an_upgrade_pins_and_notes_stay_with_what_their_files_held(release, tmp_path):
    restore(release, tmp_path / "runs", tmp_path / "state")
    with Bench(tmp_path) as bench:
        for name in ("run-40.csv", "run-42.ndjson"):
            bench.write("FFF", name=f"{SUITE}/{name}")
        assert bench.compare("run-41").baseline.name == "run-40@1"
        assert (bench.notes("run-42@1"), bench.notes("run-42")) == ([NOTES[0]["text"], None], [])
