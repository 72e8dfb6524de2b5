"""state.db: what people gave us. Unlike the index, it is never rebuilt."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, astuple, dataclass, fields, replace
from pathlib import Path
from typing import Any

from rundelta.model.problems import CannotStart
from rundelta.store.database import open_database, scrub


@dataclass(frozen=True)
class ShowRequest:
    run: str
    baseline: str | None
    requested_at: str


@dataclass(frozen=True)
class Pin:
    run: str
    path: str


@dataclass(frozen=True, kw_only=True)
class StoredNote:
    """On a case if it has a `run`; on a matrix if it has a `section`."""

    id: int | None = None
    created: str
    author: str | None = None
    text: str | None = None
    run: str | None = None
    path: str | None = None
    key: str | None = None
    key_fields: str | None = None
    score: float | None = None
    metric: str | None = None
    section: str | None = None
    scope: str | None = None
    members: str | None = None
    group_by: str | None = None


_NOTE_COLUMNS = [column.name for column in fields(StoredNote)]
_RUN_COLUMNS = (("pins", "run"), ("notes", "run"), ("show_request", "run"), ("show_request", "baseline"))


@dataclass(frozen=True, kw_only=True)
class NoteFilter:
    """What is None is left open."""

    runs: tuple[str, ...] | None = None  # The ids that one run goes by.
    key: str | None = None
    key_fields: str | None = None
    section: str | None = None
    author: str | None = None
    group_by: str | None = None
    matrix: tuple[str, str] | None = None  # A scope and a digest of members; either may match.

    def as_sql(self) -> tuple[str, list[str]]:
        given = {column: value for column, value in asdict(self).items() if isinstance(value, str)}
        conditions = [f"{column} = ?" for column in given]
        if self.matrix:
            conditions.append("(scope = ? OR members = ?)")
        if self.runs:
            conditions.append(f"run IN ({', '.join('?' * len(self.runs))})")
        return " AND ".join(conditions) or "1", [*given.values(), *(self.matrix or ()), *(self.runs or ())]


def _marks(values: Sequence[str]) -> str:
    return ", ".join("?" * len(values))


def damaged(path: Path, error: Exception) -> CannotStart:
    next_step = "Restore it from a backup, or move it away to start without it."
    return CannotStart(f"{path} cannot be opened ({error}). {next_step}")


class State:
    def __init__(self, path: Path, is_temporary: bool = False) -> None:
        try:
            self._database = open_database(path, is_temporary)
        except sqlite3.DatabaseError as error:
            raise damaged(path, error) from None
        self.path = path
        self._lock = threading.RLock()

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._database.atomic():
            yield self._database.conn

    def scrub(self) -> bool:
        with self._lock:
            return scrub(self._database.conn)

    def held_runs(self) -> set[str]:
        """The ids that a pin or a note holds, without any part."""
        rows = self._run("SELECT run FROM pins UNION SELECT run FROM notes WHERE run IS NOT NULL")
        return {run.partition(".")[0] for (run,) in rows}

    def rebind(self, old: str, new: str) -> None:
        """Whatever names the run `old`, or a part of it, now names `new`."""
        for table, column in _RUN_COLUMNS if old != new else ():
            named = f"{column} >= :old AND {column} < :old || '/' AND ({column} || '.') GLOB (:old || '.*')"
            statement = f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) WHERE {named}"
            with self._lock:
                self._database.execute(statement, {"old": old, "new": new})

    def show_request(self) -> ShowRequest | None:
        rows = self._run("SELECT run, baseline, requested_at FROM show_request")
        return ShowRequest(*rows[0]) if rows else None

    def save_show_request(self, request: ShowRequest) -> None:
        self._run("INSERT OR REPLACE INTO show_request VALUES (1, ?, ?, ?)", *astuple(request))

    def show_file_version(self, path: bytes) -> str | None:
        rows = self._run("SELECT version FROM show_files WHERE path = ?", path)
        return rows[0][0] if rows else None

    def save_show_file_version(self, path: bytes, version: str) -> None:
        self._run("INSERT OR REPLACE INTO show_files VALUES (?, ?)", path, version)

    def pins(self) -> dict[str, Pin]:
        return {suite: Pin(run, path) for suite, run, path in self._run("SELECT suite, run, path FROM pins")}

    def pin(self, suite: str, pin: Pin) -> None:
        self._run("INSERT OR REPLACE INTO pins VALUES (?, ?, ?)", suite, *astuple(pin))

    def pin_of(self, suite_ids: Sequence[str]) -> Pin | None:
        """Of one suite, under the first of its ids that has one."""
        rows = self._run(f"SELECT suite, run, path FROM pins WHERE suite IN ({_marks(suite_ids)})", *suite_ids)
        return next((Pin(*row[1:]) for row in sorted(rows, key=lambda row: suite_ids.index(row[0]))), None)

    def repin(self, suite_ids: Sequence[str], pin: Pin | None) -> None:
        """Leaves none under the suite's other ids, where it would come back when another folder is watched."""
        with self.transaction():
            self._run(f"DELETE FROM pins WHERE suite IN ({_marks(suite_ids)})", *suite_ids)
            if pin:
                self.pin(suite_ids[0], pin)

    def move_pin(self, suite_ids: Sequence[str], to: Sequence[str]) -> None:
        """Unless that suite has a pin of its own."""
        with self.transaction():
            if (pin := self.pin_of(suite_ids)) and not self.pin_of(to):
                self.repin(suite_ids, None)
                self.repin(to, pin)

    def add_note(self, note: StoredNote) -> StoredNote:
        values = asdict(note)
        statement = f"INSERT INTO notes ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        with self._lock:
            note_id = self._database.execute(statement, list(values.values())).lastrowid
        return replace(note, id=note_id)

    def notes(self, wanted: NoteFilter, limit: int = -1, offset: int = 0) -> list[StoredNote]:
        """Oldest first."""
        condition, values = wanted.as_sql()
        return self._notes(f"{condition} ORDER BY id LIMIT ? OFFSET ?", *values, limit, offset)

    def count_notes(self, wanted: NoteFilter) -> int:
        condition, values = wanted.as_sql()
        return int(self._run(f"SELECT count(*) FROM notes WHERE {condition}", *values)[0][0])

    def note_key_fields(self, wanted: NoteFilter) -> list[str]:
        """Each way in which these notes name their cases."""
        condition, values = wanted.as_sql()
        return [row[0] for row in self._run(f"SELECT DISTINCT key_fields FROM notes WHERE {condition}", *values)]

    def delete_note(self, note_id: int) -> StoredNote | None:
        found = self._notes("id = ?", note_id)
        self._run("DELETE FROM notes WHERE id = ?", note_id)
        return found[0] if found else None

    def _notes(self, condition: str, *parameters: Any) -> list[StoredNote]:
        rows = self._run(f"SELECT {', '.join(_NOTE_COLUMNS)} FROM notes WHERE {condition}", *parameters)
        return [StoredNote(**dict(zip(_NOTE_COLUMNS, row, strict=True))) for row in rows]

    def _run(self, statement: str, *parameters: Any) -> list[Any]:
        with self._lock:
            return self._database.execute(statement, parameters).fetchall()


def copy_state(source: Path, target: Path) -> None:
    """Safe while a daemon uses `source`, which is only read."""
    try:
        with (
            closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)) as original,
            closing(sqlite3.connect(target)) as copy,
        ):
            original.backup(copy)
    except sqlite3.DatabaseError as error:
        raise CannotStart(f"{source} cannot be read ({error}). Check its permissions, or pass --no-notes.") from None
