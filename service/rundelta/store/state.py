"""state.db: what people gave us. Unlike the index, it is never rebuilt."""

import sqlite3
import threading
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from rundelta.model.problems import CannotStart
from rundelta.store.database import open_database


@dataclass(frozen=True)
class ShowRequest:
    run: str
    baseline: str | None
    requested_at: str


@dataclass(frozen=True)
class Pin:
    run: str
    path: str


class State:
    def __init__(self, path: Path) -> None:
        try:
            self._database = open_database(path)
        except sqlite3.DatabaseError as error:
            raise CannotStart(
                f"{path} cannot be opened ({error}). Restore it from a backup, or move it away to start without it."
            ) from None
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            self._database.close()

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

    def unpin(self, suite: str) -> None:
        self._run("DELETE FROM pins WHERE suite = ?", suite)

    def _run(self, statement: str, *parameters: Any) -> list[Any]:
        with self._lock:
            return self._database.execute(statement, parameters).fetchall()
