"""index.db: the runs and their blocks. Every write goes through here, one at a time."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import zstandard

from rundelta.model.runs import BlockHeader, Run, by_id
from rundelta.store.database import (
    BUSY_SECONDS,
    SIDE_FILES,
    Database,
    cannot_open,
    connect,
    is_circumstance,
    open_database,
    scrub,
)
from rundelta.store.packing import Block
from rundelta.store.records import Records
from rundelta.store.scratch import Scratch
from rundelta.store.snapshot import Snapshot

log = logging.getLogger(__name__)

_IDLE_READERS = 4
_BLOCKS_SWEPT_AT_ONCE = 4
_PAGES_FREED_AT_ONCE = 1024
_SPARE_PAGES = 256  # So few free pages are soon used again.

_decode_run = msgspec.json.Decoder(Run).decode


class IndexDamaged(Exception):
    """What was stored cannot be read back. `Index.start_afresh` is the cure."""


class Index:
    """Holds every run's record in memory too, since listings and look-ups never need more."""

    def __init__(self, path: Path, is_temporary: bool = False, scratch_bytes: int = 0) -> None:
        self.path = path
        self._is_temporary = is_temporary
        self.scratch = Scratch(path.with_name("scratch"), scratch_bytes)
        self.changes = 0  # Goes up whenever any run's record does.
        self.damage: str | None = None
        self.was_damaged_at_start = False
        self.write_error: str | None = None  # Why the last write failed, until one succeeds.
        self._lock = threading.Lock()
        self._readers_lock = threading.Lock()
        self._readers: list[sqlite3.Connection] = []
        self._has_retired = True
        self._abandoned: set[int] = set()
        try:
            self._database, runs = self._open()
        except (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError) as error:
            self._set_aside(str(error))
            self.was_damaged_at_start = True
            self._database, runs = self._open()
        self.records = Records(runs)

    def _open(self) -> tuple[Database, list[Run]]:
        # A power cut may lose the last commits but not their order, and what is lost is read again.
        database = open_database(self.path, self._is_temporary, "NORMAL")
        try:
            self._inode = os.stat(self.path).st_ino
            database.execute("PRAGMA journal_size_limit = 16777216")  # Above the size at which it is checkpointed.
            database.execute("UPDATE revisions SET retired = 1 WHERE id NOT IN (SELECT ifnull(revision, 0) FROM runs)")
            # Ids start from the clock, so that a cursor from before a rebuild cannot name a revision after it.
            database.execute(
                "INSERT INTO revisions SELECT ?, 1 WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence)",
                [time.time_ns() // 1000],
            )
            return database, [_decode_run(record) for (record,) in database.execute("SELECT record FROM runs")]
        except BaseException as error:
            database.close()
            if isinstance(error, sqlite3.Error) and is_circumstance(error):
                raise cannot_open(self.path, error) from None
            raise

    def _set_aside(self, cause: str) -> None:
        log.warning("%s is damaged (%s). It is set aside, and the runs are read again.", self.path, cause)
        with suppress(FileNotFoundError):
            self.path.replace(f"{self.path}.damaged")
        for suffix in SIDE_FILES:
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def start_afresh(self, runs: Sequence[Run]) -> None:
        """Swap a damaged file for one that holds only these records. Open snapshots keep the old one."""
        with self._lock, self._readers_lock:
            self._set_aside(self.damage or "")
            damaged = [self._database.conn, *self._readers]
            self._database, self._readers = self._open()[0], []
            for connection in damaged:
                connection.close()
            with self._database.atomic():
                self.records.change(_store_records(self._database.conn, runs), ())
            self.changes += 1
            self.damage = None

    def close(self) -> None:
        with self._lock, self._readers_lock:
            while self._readers:
                self._readers.pop().close()
            self._database.close()

    def get(self, run_id: str) -> Run | None:
        return by_id(run_id, self.records.get)

    def files(self) -> list[Run]:
        """Every file on record, with those that proved not to be runs."""
        return self.records.files()

    def newest_first(self, suite_id: str | None = None) -> list[Run]:
        return self.records.newest_first(suite_id)

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        """The index as of the first read, whatever is written meanwhile."""
        with self._readers_lock, self._noting_damage(self._database):
            database = self._database
            connection = self._readers.pop() if self._readers else self._new_reader()
        try:
            with self._noting_damage(database):
                connection.execute("BEGIN")
                yield Snapshot(connection, self.scratch)
        finally:
            connection.rollback()
            # No lock: the garbage collector may end an abandoned export's snapshot on a thread that holds it.
            readers = self._readers
            if len(readers) < _IDLE_READERS and database is self._database:
                readers.append(connection)
            else:
                connection.close()

    def _new_reader(self) -> sqlite3.Connection:
        self._check_in_place()
        connection = connect(self.path)
        connection.execute("PRAGMA schema_version").fetchall()  # Opens the log now, while it is this file's.
        return connection

    def _check_in_place(self) -> None:
        with suppress(FileNotFoundError):
            if os.stat(self.path).st_ino == self._inode:
                return
        self.damage = "it was deleted or replaced while in use"
        raise IndexDamaged(self.damage)

    @contextmanager
    def _noting_damage(self, database: Database) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, zstandard.ZstdError, msgspec.DecodeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if isinstance(error, sqlite3.Error) and code not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            if database is self._database:
                self.damage = str(error)
            raise IndexDamaged(str(error)) from error

    def save(self, runs: Sequence[Run], removed: Collection[str] = ()) -> None:
        with self._writing(runs, removed):
            pass

    def new_revision(self) -> int:
        with self._writing() as sql:
            return int(sql.execute("INSERT INTO revisions DEFAULT VALUES RETURNING id").fetchall()[0][0])

    def save_blocks(self, run: Run, revision: int, kept: Sequence[BlockHeader], blocks: Sequence[Block]) -> None:
        """The blocks replace any after the `kept` ones, in one step with the run's record."""
        with self._writing([run]) as sql:
            _delete_blocks(sql, revision, len(kept), kept[-1].first + kept[-1].items if kept else 0)
            for block in blocks:
                number, header = block.header.number, msgspec.json.encode(block.header)
                sql.execute("INSERT INTO blocks VALUES (?, ?, ?, ?)", (revision, number, header, block.locators))
                columns = [(revision, number, field, *packed) for field, packed in block.columns.items()]
                sql.executemany("INSERT INTO columns VALUES (?, ?, ?, ?, ?)", columns)
                sql.executemany("INSERT INTO frames VALUES (?, ?, ?)", [(revision, *frame) for frame in block.frames])

    def retire(self, revision: int) -> None:
        """Writes nothing until the next sweep, so it works on a full disk. A restart finds such revisions itself."""
        self._abandoned.add(revision)

    def _retire(self, sql: sqlite3.Connection, revision: int) -> None:
        sql.execute("INSERT OR REPLACE INTO revisions VALUES (?, 1)", (revision,))
        self._has_retired = True

    def save_figures(self, run_id: str, basis: str, figures: bytes) -> None:
        with self._writing() as sql:
            if self.records.get(run_id):
                sql.execute("INSERT OR REPLACE INTO figures VALUES (?, ?, ?)", (run_id, basis, figures))

    def sweep(self) -> None:
        """Delete retired revisions a few blocks at a time, so that other writes get their turn."""
        if abandoned := set(self._abandoned):
            with self._writing() as sql:
                for revision in abandoned:
                    self._retire(sql, revision)
            self._abandoned -= abandoned
        while self._has_retired:
            with self._writing() as sql:
                retired = sql.execute("SELECT id FROM revisions WHERE retired LIMIT 1").fetchone()
                if retired is None:
                    self._has_retired = False
                    return
                last = sql.execute(
                    "SELECT number, header FROM blocks WHERE revision = ? ORDER BY number DESC LIMIT 1 OFFSET ?",
                    (retired[0], _BLOCKS_SWEPT_AT_ONCE),
                ).fetchone()
                if last:
                    _delete_blocks(sql, retired[0], last[0], msgspec.json.decode(last[1], type=BlockHeader).first)
                else:
                    _delete_blocks(sql, retired[0], 0, 0)
                    sql.execute("DELETE FROM revisions WHERE id = ?", retired)
            time.sleep(0)  # A lock is not fair: without a pause this thread would take it straight back.

    def shrink(self) -> None:
        """Give free pages back to the file system, a few at a time, and empty the write-ahead log."""
        self._check_in_place()
        self.scratch.tidy(lambda run_id: bool((run := self.get(run_id)) and run.state != "failed"))
        before = float("inf")
        while True:
            with self._lock, self._noting_errors():
                sql = self._database.conn
                free = sql.execute("PRAGMA freelist_count").fetchone()[0]
                if not _SPARE_PAGES < free < before:
                    _checkpoint(sql)
                    return
                sql.executescript(f"PRAGMA incremental_vacuum({_PAGES_FREED_AT_ONCE})")
            before = free
            time.sleep(0)

    def scrub(self) -> bool:
        """Returns whether nothing is left of the runs that were removed."""
        self.sweep()
        Path(f"{self.path}.damaged").unlink(missing_ok=True)
        self.scratch.tidy(lambda run_id: False)
        with self._lock, self._noting_damage(self._database):
            return scrub(self._database.conn)

    def test_writing(self) -> None:
        """Clears `write_error` if its cause has passed, though nothing is waiting to be written."""
        if self.write_error:
            self.retire(self.new_revision())

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            with self._noting_damage(self._database):
                yield
        except sqlite3.OperationalError as error:
            self.write_error = str(error)
            self.scratch.tidy(lambda run_id: False)  # It may be what fills the disk.
            raise

    @contextmanager
    def _writing(self, runs: Sequence[Run] = (), removed: Collection[str] = ()) -> Iterator[sqlite3.Connection]:
        with self._lock, self._noting_errors():
            sql = self._database.conn
            written = sql.total_changes
            with self._database.atomic():
                yield sql
                for run_id, revision in [*((run.id, _revision_id(run)) for run in runs), *((i, None) for i in removed)]:
                    if (before := _revision_id(self.get(run_id))) and before != revision:
                        self._retire(sql, before)
                stored = _store_records(sql, runs)
                sql.executemany("DELETE FROM runs WHERE id = ?", [(run_id,) for run_id in removed])
                sql.executemany("DELETE FROM figures WHERE run = ?", [(run_id,) for run_id in removed])
            self.records.change(stored, removed)
            self.changes += bool(runs or removed)
            for run_id in removed:
                self.scratch.drop(run_id)
            if sql.total_changes != written:
                self.write_error = None


def _store_records(sql: sqlite3.Connection, runs: Sequence[Run]) -> list[Run]:
    """Gives the records as a restart would find them. One that cannot be read back is not stored."""
    rows = [(run.id, _revision_id(run), msgspec.json.encode(run)) for run in runs]
    try:
        stored = [_decode_run(row[2]) for row in rows]
    except msgspec.DecodeError as error:
        raise ValueError(f"its record cannot be stored: {error}") from None
    sql.executemany("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", rows)
    return stored


def _checkpoint(sql: sqlite3.Connection) -> None:
    """Waits for no reader. If one is in the way, the next time will do."""
    sql.execute("PRAGMA busy_timeout = 0")
    try:
        sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    finally:
        sql.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")


def _revision_id(run: Run | None) -> int | None:
    return run.revision.id if run and run.revision else None


def _delete_blocks(sql: sqlite3.Connection, revision: int, number: int, first: int) -> None:
    sql.execute("DELETE FROM blocks WHERE revision = ? AND number >= ?", (revision, number))
    sql.execute("DELETE FROM columns WHERE revision = ? AND block >= ?", (revision, number))
    sql.execute("DELETE FROM frames WHERE revision = ? AND first >= ?", (revision, first))
