"""Reads from the index, all within one transaction."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from rundelta.model.runs import BlockHeader, Run, by_id
from rundelta.store.scratch import Scratch
from rundelta.store.unpacked import Unpacked

_BLOCKS_AT_ONCE = 16


class Snapshot:
    def __init__(self, connection: sqlite3.Connection, scratch: Scratch) -> None:
        self.unpacked = Unpacked(scratch)
        self._connection = connection
        self._lock = threading.Lock()  # A query's threads share its snapshot.

    def run(self, run_id: str) -> Run | None:
        return by_id(run_id, self._record)

    def _record(self, run_id: str) -> Run | None:
        rows = self._rows("SELECT record FROM runs WHERE id = ?", run_id)
        return msgspec.json.decode(rows[0][0], type=Run) if rows else None

    def figures(self, run_id: str) -> tuple[str, bytes] | None:
        return next(iter(self._rows("SELECT basis, figures FROM figures WHERE run = ?", run_id)), None)

    def headers(self, revision: int) -> list[BlockHeader]:
        rows = self._rows("SELECT header FROM blocks WHERE revision = ? ORDER BY number", revision)
        return [msgspec.json.decode(header, type=BlockHeader) for (header,) in rows]

    def cells(self, revision: int, field: str, blocks: Sequence[int]) -> Iterator[bytes | None]:
        """A query for each block would keep two threads waiting on one another, and one for all takes memory."""
        for start in range(0, len(blocks), _BLOCKS_AT_ONCE):
            some = blocks[start : start + _BLOCKS_AT_ONCE]
            marks = ", ".join("?" * len(some))
            query = f"SELECT block, cells FROM columns WHERE revision = ? AND field = ? AND block IN ({marks})"
            yield from map(dict(self._rows(query, revision, field, *some)).get, some)

    def labels(self, revision: int, block: int, field: str) -> bytes | None:
        query = "SELECT labels FROM columns WHERE revision = ? AND block = ? AND field = ?"
        return self._value(query, revision, block, field)

    def locators(self, revision: int, block: int) -> bytes | None:
        return self._value("SELECT locators FROM blocks WHERE revision = ? AND number = ?", revision, block)

    def frame(self, revision: int, position: int) -> tuple[int, bytes]:
        """The frame that holds an item, and the position of the frame's first item."""
        query = "SELECT first, items FROM frames WHERE revision = ? AND first <= ? ORDER BY first DESC LIMIT 1"
        [(first, items)] = self._rows(query, revision, position)
        return first, items

    def _value(self, query: str, *parameters: Any) -> bytes | None:
        rows = self._rows(query, *parameters)
        return rows[0][0] if rows else None

    def _rows(self, query: str, *parameters: Any) -> list[Any]:
        with self._lock:
            return self._connection.execute(query, parameters).fetchall()
