"""A full disk, damaged databases, and state folders that are not ours to use."""

import os
import resource
import sqlite3
import subprocess
from contextlib import closing

import pytest

from rundelta.model.problems import CannotStart, Refusal
from rundelta.queries.compare.pairs import list_pairs
from rundelta.queries.compare.summary import compare_runs
from rundelta.queries.parameters import CompareQuery, PairsQuery, RunsQuery
from rundelta.queries.runs.listing import list_runs
from rundelta.store.state import Pin
from support.daemon import COMMAND, clean_environment, eventually
from support.files import append, verdicts, write_run
from support.inline import ask, contents, in_process, rebuilt, settle


def bulky(count):
    return [{"id": number, "passed": True, "hash": os.urandom(500).hex()} for number in range(count)]


@pytest.fixture
def places(tmp_path):
    """A folder with two runs, and a state folder that has them indexed and one pinned."""
    folder, state = tmp_path / "runs", tmp_path / "state"
    write_run(folder / "a.ndjson", verdicts("PPF"))
    write_run(folder / "b.ndjson", verdicts("PFF"))
    with in_process(folder, state) as service:
        settle(service)
        service.state.pin("suite", Pin("id", "a.ndjson"))
    return folder, state


def statuses(service):
    assert ask(service, compare_runs, "a", "b", CompareQuery()).counts.regressed == 1
    return [pair.status for pair in ask(service, list_pairs, "a", "b", PairsQuery()).pairs]


def change(database, statement, *parameters):
    with closing(sqlite3.connect(database)) as sql, sql:
        sql.execute(statement, parameters)


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def spoil_table(path, table):
    with closing(sqlite3.connect(path)) as sql:
        page = sql.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", (table,)).fetchone()[0]
        size = sql.execute("PRAGMA page_size").fetchone()[0]
    overwrite(path, (page - 1) * size, b"\xa5" * size)


def flip_a_bit(path, table, column):
    with closing(sqlite3.connect(path)) as sql, sql:
        for row, blob in sql.execute(f"SELECT rowid, {column} FROM {table}").fetchall():
            flipped = blob[:-6] + bytes([blob[-6] ^ 1]) + blob[-5:]
            sql.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (flipped, row))


def replace_with_another_database(path):
    path.unlink()
    change(path, "CREATE TABLE runs (laps INTEGER)")


DAMAGE = {
    "not a database": lambda path: path.write_bytes(b"junk" * 5000),
    "cut short": lambda path: os.truncate(path, 10_000),
    "another database": replace_with_another_database,
    "the schema": lambda path: overwrite(path, 100, b"\xa5" * 3000),
    "a record": lambda path: change(path, "UPDATE runs SET record = ?", b'{"id": 1'),
    "a header": lambda path: change(path, "UPDATE blocks SET header = ?", b"\0\0"),
    "a bit of a column": lambda path: flip_a_bit(path, "columns", "cells"),
    "a bit of an item": lambda path: flip_a_bit(path, "frames", "items"),
} | {
    f"the {table} table": lambda path, table=table: spoil_table(path, table)
    for table in ("runs", "revisions", "blocks", "columns", "frames", "figures")
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_is_set_aside_and_the_same_request_is_answered(damage, places):
    folder, state = places
    given = (state / "state.db").read_bytes()
    DAMAGE[damage](state / "index.db")
    with in_process(folder, state) as service:
        assert statuses(service) == ["unchanged", "regressed", "unchanged"]
        assert [run.pass_rate for run in ask(service, list_runs, RunsQuery(q="a.nd", wait=30)).runs] == [2 / 3]
        assert service.indexer.last_error is None
        assert service.state.pins() == {"suite": Pin("id", "a.ndjson")}
    assert (state / "index.db.damaged").exists()
    assert (state / "state.db").read_bytes() == given
    with in_process(folder, state) as service:
        assert contents(service) == rebuilt(folder)


def test_an_index_deleted_while_in_use_is_made_again(places):
    folder, state = places
    with in_process(folder, state) as service:
        with service.index.snapshot() as old:
            run = old.run(service.index.newest_first()[0].id)
            for path in state.glob("index.db*"):
                path.unlink()
            settle(service)
            assert old.run(run.id) == run
        write_run(folder / "c.ndjson", verdicts("P"))
        settle(service)
    with in_process(folder, state) as service:
        assert contents(service) == rebuilt(folder)


def test_an_index_damaged_again_at_once_is_refused_until_it_is_rebuilt(places):
    folder, state = places
    with in_process(folder, state) as service:
        change(state / "index.db", "UPDATE runs SET record = x'00'")
        statuses(service)
        change(state / "index.db", "UPDATE runs SET record = x'00'")
        with pytest.raises(Refusal, match="damaged") as refused:
            statuses(service)
        assert (refused.value.status, refused.value.code) == (503, "storage_failed")
        assert "damaged" in service.indexer.last_error


@pytest.mark.parametrize("name", ["index", "state"])
def test_a_newer_database_is_refused_and_left_as_it_is(name, places):
    folder, state = places
    path = state / f"{name}.db"
    change(path, "INSERT INTO _sqlite_migrations (migration_set, name, applied_at) VALUES (?, '9999_x', '')", name)
    before = path.read_bytes()
    with pytest.raises(CannotStart, match=f"{name}.db was written by a newer rundelta"), in_process(folder, state):
        pass
    assert path.read_bytes() == before


def test_a_damaged_state_database_is_never_replaced(places):
    folder, state = places
    (state / "state.db").write_bytes(b"junk" * 5000)
    with pytest.raises(CannotStart, match="Restore it from a backup"), in_process(folder, state):
        pass
    assert (state / "state.db").read_bytes() == b"junk" * 5000


def test_a_second_daemon_on_the_same_state_is_refused(shared_daemon):
    command = [*COMMAND, "serve", shared_daemon.folder, "--port", "0", "--state", shared_daemon.state]
    second = subprocess.run(command, capture_output=True, text=True, env=clean_environment(), timeout=90)
    assert second.returncode == 2
    assert f"Another rundelta is using {shared_daemon.state}. Stop it" in second.stderr
    assert shared_daemon.request("/runs", wait=0).status_code == 200


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux can limit another process.")
def test_a_disk_that_takes_no_more_gives_no_stale_answer_and_is_recovered_from(places, start):
    daemon = start(scan_interval=0.3)
    before = daemon.get("/compare/a/b")
    unlimited = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4000, unlimited[1]))
    assert daemon.get("/compare/a/b") == before

    append(daemon.folder / "b.ndjson", verdicts("PFFP")[3:])
    for reply in (daemon.request("/compare/a/b"), daemon.http.post("/show", content="show a")):
        assert (reply.status_code, reply.json()["code"]) == (503, "storage_failed")
    assert daemon.get("/runs/a")["items"] == 3
    eventually(lambda: "cannot be written" in " ".join(daemon.http.get("/health").json()["reasons"]))

    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, unlimited)
    eventually(lambda: [run["items"] for run in daemon.get("/runs", wait=0, q="b.nd")["runs"]] == [4])
    eventually(lambda: daemon.http.get("/health").json()["status"] == "ok")


def test_a_disk_that_fills_during_an_ingest(places):
    folder, state = places
    with in_process(folder, state) as service:
        sql = service.index._database.conn
        sql.execute("PRAGMA max_page_count = 200")
        write_run(folder / "large.ndjson", bulky(5000))
        settle(service)
        assert "database or disk is full" in service.indexer.last_error
        summary = ask(service, compare_runs, "a", "large", CompareQuery())
        assert (summary.complete, summary.candidate.state) == (False, "indexing")
        write_run(folder / "small.ndjson", verdicts("P"))
        assert ask(service, compare_runs, "a", "small", CompareQuery()).complete
        assert "database or disk is full" in service.indexer.last_error

        sql.execute("PRAGMA max_page_count = 1000000")
        settle(service)
        assert service.indexer.last_error is None
        assert contents(service) == rebuilt(folder)


def test_upkeep_frees_the_space_of_deleted_runs_and_empties_the_log(places):
    folder, state = places
    with in_process(folder, state) as service:
        path = write_run(folder / "large.ndjson", bulky(12_000))
        settle(service)
        assert (state / "index.db").stat().st_size > 5_000_000
        path.unlink()
        with service.index.snapshot() as snapshot:
            run = snapshot.run(service.index.records.named("large")[0].id)
            settle(service)
            assert snapshot.headers(run.revision.id), "A reader keeps what it began with."
        service.upkeep()
        assert (state / "index.db").stat().st_size < 1_200_000
        assert (state / "index.db-wal").stat().st_size == 0
