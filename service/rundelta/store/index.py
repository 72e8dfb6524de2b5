"""index.db: the runs and their blocks. Every write goes through here, one at a time."""

import logging
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
import sqlite_utils

from rundelta.model.runs import Run
from rundelta.store.database import connect, open_database
from rundelta.store.packing import Block
from rundelta.store.snapshot import Snapshot

log = logging.getLogger(__name__)

_IDLE_READERS = 4
_BLOCKS_SWEPT_AT_ONCE = 4


class Index:
    """Holds every run's record in memory too, since listings and look-ups never need more."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.changes = 0  # Goes up whenever any run's record does.
        self._lock = threading.Lock()
        self._readers: list[sqlite3.Connection] = []
        self._ordered: tuple[int, list[Run]] = (-1, [])
        try:
            self._database, self._runs = self._open()
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            if isinstance(error, sqlite3.OperationalError):  # Locked or out of space, which is no damage.
                raise
            log.warning("%s is damaged (%s). It is set aside, and the runs are read again.", path, error)
            path.replace(path.with_name(path.name + ".damaged"))
            for suffix in ("-wal", "-shm"):
                path.with_name(path.name + suffix).unlink(missing_ok=True)
            self._database, self._runs = self._open()

    def _open(self) -> tuple[sqlite_utils.Database, dict[str, Run]]:
        database = open_database(self.path)
        try:
            # A power cut may lose the last commits but not their order, and what is lost is read again.
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("PRAGMA journal_size_limit = 8388608")
            database.execute("UPDATE revisions SET retired = 1 WHERE id NOT IN (SELECT ifnull(revision, 0) FROM runs)")
            # Ids start from the clock, so that a cursor from before a rebuild cannot name a revision after it.
            database.execute(
                "INSERT INTO revisions SELECT ?, 1 WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence)",
                [time.time_ns() // 1000],
            )
            records = database.execute("SELECT id, record FROM runs")
            return database, {run_id: msgspec.json.decode(record, type=Run) for run_id, record in records}
        except BaseException:
            database.close()
            raise

    def close(self) -> None:
        with self._lock:
            while self._readers:
                self._readers.pop().close()
            self._database.close()

    def get(self, run_id: str) -> Run | None:
        return self._runs.get(run_id)

    def files(self) -> list[Run]:
        """Every file on record, with those that proved not to be runs."""
        return list(self._runs.values())

    def newest_first(self) -> list[Run]:
        changes, runs = self._ordered
        if changes != self.changes:
            changes = self.changes
            runs = sorted((run for run in self.files() if not run.ignored), key=lambda run: run.order, reverse=True)
            self._ordered = (changes, runs)
        return runs

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        """The index as of the first read, whatever is written meanwhile."""
        try:
            connection = self._readers.pop()
        except IndexError:
            connection = connect(self.path)
        try:
            connection.execute("BEGIN")
            yield Snapshot(connection)
        finally:
            connection.rollback()
            if len(self._readers) < _IDLE_READERS:
                self._readers.append(connection)
            else:
                connection.close()

    def save(self, runs: Sequence[Run], removed: Collection[str] = ()) -> None:
        with self._writing(runs, removed):
            pass

    def new_revision(self) -> int:
        with self._writing() as sql:
            return int(sql.execute("INSERT INTO revisions DEFAULT VALUES RETURNING id").fetchall()[0][0])

    def save_blocks(self, run: Run, revision: int, blocks: Sequence[Block]) -> None:
        """The blocks replace any from the first one's number on, in one step with the run's record."""
        with self._writing([run]) as sql:
            if blocks:
                _delete_blocks(sql, revision, blocks[0].header.number, blocks[0].header.first)
            for block in blocks:
                number, header = block.header.number, msgspec.json.encode(block.header)
                sql.execute("INSERT INTO blocks VALUES (?, ?, ?, ?)", (revision, number, header, block.locators))
                columns = [(revision, number, field, *packed) for field, packed in block.columns.items()]
                sql.executemany("INSERT INTO columns VALUES (?, ?, ?, ?, ?)", columns)
                sql.executemany("INSERT INTO frames VALUES (?, ?, ?)", [(revision, *frame) for frame in block.frames])

    def retire(self, revision: int) -> None:
        with self._writing() as sql:
            sql.execute("UPDATE revisions SET retired = 1 WHERE id = ?", (revision,))

    def save_outline(self, run_id: str, basis: str, outline: bytes) -> None:
        with self._writing() as sql:
            if run_id in self._runs:
                sql.execute("INSERT OR REPLACE INTO outlines VALUES (?, ?, ?)", (run_id, basis, outline))

    def sweep(self) -> None:
        """Delete retired revisions a few blocks at a time, so that other writes get their turn."""
        while True:
            with self._writing() as sql:
                retired = sql.execute("SELECT id FROM revisions WHERE retired LIMIT 1").fetchone()
                if retired is None:
                    return
                last = sql.execute(
                    "SELECT number, json_extract(CAST(header AS TEXT), '$.first') FROM blocks WHERE revision = ?"
                    " ORDER BY number DESC LIMIT 1 OFFSET ?",
                    (retired[0], _BLOCKS_SWEPT_AT_ONCE),
                ).fetchone()
                _delete_blocks(sql, retired[0], *(last or (0, 0)))
                if last is None:
                    sql.execute("DELETE FROM revisions WHERE id = ?", retired)

    def shrink(self) -> None:
        """Give free pages back to the file system."""
        with self._lock:
            if self._database.conn.execute("PRAGMA freelist_count").fetchone()[0] > 1024:
                self._database.conn.executescript("PRAGMA incremental_vacuum(65536); PRAGMA wal_checkpoint(PASSIVE)")

    @contextmanager
    def _writing(self, runs: Sequence[Run] = (), removed: Collection[str] = ()) -> Iterator[sqlite3.Connection]:
        with self._lock:
            sql = self._database.conn
            with self._database.atomic():
                yield sql
                for run_id, revision in [*((run.id, _revision_id(run)) for run in runs), *((i, None) for i in removed)]:
                    if (before := _revision_id(self._runs.get(run_id))) not in (None, revision):
                        sql.execute("UPDATE revisions SET retired = 1 WHERE id = ?", (before,))
                records = [(run.id, _revision_id(run), msgspec.json.encode(run)) for run in runs]
                sql.executemany("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", records)
                sql.executemany("DELETE FROM runs WHERE id = ?", [(run_id,) for run_id in removed])
                sql.executemany("DELETE FROM outlines WHERE run = ?", [(run_id,) for run_id in removed])
            self._runs.update((run.id, run) for run in runs)
            for run_id in removed:
                self._runs.pop(run_id, None)
            self.changes += bool(runs or removed)


def _revision_id(run: Run | None) -> int | None:
    return run.revision.id if run and run.revision else None


def _delete_blocks(sql: sqlite3.Connection, revision: int, number: int, first: int) -> None:
    sql.execute("DELETE FROM blocks WHERE revision = ? AND number >= ?", (revision, number))
    sql.execute("DELETE FROM columns WHERE revision = ? AND block >= ?", (revision, number))
    sql.execute("DELETE FROM frames WHERE revision = ? AND first >= ?", (revision, first))
