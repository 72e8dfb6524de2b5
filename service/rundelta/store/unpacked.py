"""Reads from the middle of a compressed file's text, or of a Parquet file's slices."""

import os
import sys
import threading
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from weakref import WeakValueDictionary

from xxhash import xxh3_64_intdigest

from rundelta.model.limits import MB, Limits
from rundelta.model.lines.unpacking import Damaged, Unpacking, restarts_from
from rundelta.model.parquet.unpacking import Miscounted, open_parquet
from rundelta.model.runs import Packed, Run, Sliced, Stamp, Window
from rundelta.store.scratch import Keeper, Scratch

_READ_BYTES = 64 * 1024
_REMEMBERED_BYTES = 8 * MB  # Runs are a little out of order, and one step back must not cost a whole pass.
_OPEN_PASSES = 2
# Requests take turns to unpack a file, so that it is done once. All Parquet files share a turn, to bound the memory.
_TURNS: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
_TURNS_LOCK = threading.Lock()


class Unpacked:
    """For one request. It goes on from where it was, so items asked for in order cost one pass at most."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._passes: dict[str, _Pass] = {}
        self._lock = threading.Lock()

    def read(self, run: Run, share: Packed | Sliced, offset: int, length: int, checksum: int) -> bytes | None:
        """None if the file no longer holds these bytes. Raises OSError."""

        def if_right(data: bytes) -> bytes | None:
            return data if xxh3_64_intdigest(data) == checksum else None

        if data := if_right(self._scratch.read(run.file_id, offset, length)):
            return data
        with _TURNS_LOCK:
            turn = _TURNS.setdefault(run.file_id if isinstance(share, Packed) else "", threading.Lock())
        with turn:
            if data := if_right(self._scratch.read(run.file_id, offset, length)):
                return data
            start, pieces = self._pieces_towards(offset, run, share)
            with self._lock:
                going = self._passes.pop(run.file_id, None)
            # A pass over a compressed file runs on past a restart. One over a Parquet file ends with its window.
            if not going or going.start > offset or start > (going.end if isinstance(share, Packed) else going.origin):
                going = _Pass(start, pieces)
            try:
                data = if_right(going.read(offset, length))
            except Damaged:
                return None
            with suppress(*Damaged, OSError):
                if data and self._scratch.read(run.file_id, offset, length) == data:
                    # Or each page that reached a little further would cost a whole pass.
                    going.read(2 * offset - start if isinstance(share, Packed) else sys.maxsize, 0)
                with self._lock:
                    self._passes = dict([*self._passes.items(), (run.file_id, going)][-_OPEN_PASSES:])
            return data

    def _pieces_towards(self, offset: int, run: Run, share: Packed | Sliced) -> tuple[int, Iterator[bytes]]:
        """From the nearest place at which the file can be entered. Nothing is read until they are asked for."""
        if isinstance(share, Sliced):
            window = share.windows[bisect_right(share.windows, offset, key=lambda window: window.offset) - 1]
            return window.offset, _slices(run, window, share.max_unpacked_mb, Keeper(self._scratch, run.file_id))
        restart = restarts_from(share.restarts, offset)[0]
        unpacking = Unpacking(share.compression, restart)
        pieces = unpacking.pieces(_stored(run, restart.stored))
        return restart.text, self._scratch.keeping(run.file_id, unpacking, pieces)


class _Pass:
    def __init__(self, start: int, pieces: Iterator[bytes]) -> None:
        self.origin = start
        self.start = self.end = start  # Of the text that is held.
        self._held: deque[bytes] = deque()
        self._pieces = pieces

    def read(self, offset: int, length: int) -> bytes:
        while self.end < offset + length and (piece := next(self._pieces, None)):
            self._held.append(piece)
            self.end += len(piece)
            while self._held and self.start + len(self._held[0]) <= min(offset, self.end - _REMEMBERED_BYTES):
                self.start += len(self._held.popleft())
        parts, skipped = [], offset - self.start
        for piece in self._held:
            if -length < skipped < len(piece):
                parts.append(piece[max(0, skipped) : skipped + length])
            skipped -= len(piece)
        return b"".join(parts)


def _stored(run: Run, offset: int) -> Iterator[bytes]:
    """Holds no descriptor between reads, since a pass is left wherever its request ends."""
    location = run.location
    while True:
        descriptor = os.open(location, os.O_RDONLY | os.O_NONBLOCK)
        try:
            chunk = os.pread(descriptor, _READ_BYTES, offset)
        finally:
            os.close(descriptor)
        if not chunk:
            return
        offset += len(chunk)
        yield chunk


def _slices(run: Run, window: Window, max_unpacked_mb: float, keeper: Keeper) -> Iterator[bytes]:
    """Gives nothing if the file has changed: only what a worker has read unharmed is parsed in the daemon."""
    import duckdb

    assert run.revision
    with open(os.open(run.location, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        if Stamp.of(os.fstat(file.fileno())) != run.revision.source:
            return
        limits, offset = Limits(max_unpacked_mb=max_unpacked_mb), window.offset
        with (
            suppress(duckdb.Error, Miscounted, UnicodeDecodeError, RuntimeError),
            open_parquet(file, limits, sys.maxsize) as parquet,
        ):
            for rows in parquet.rows(window.first, window.count):
                keeper.keep(offset, rows.slices.data)
                offset += len(rows.slices.data)
                yield bytes(rows.slices.data)
