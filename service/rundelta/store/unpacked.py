"""Reads from the middle of a compressed file's text."""

import os
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from xxhash import xxh3_64_intdigest

from rundelta.model.limits import MB
from rundelta.model.lines.unpacking import Damaged, Unpacking, restarts_from
from rundelta.model.runs import Packed, Restart, Run
from rundelta.store.scratch import Scratch

_READ_BYTES = 64 * 1024
_REMEMBERED_BYTES = 8 * MB  # Runs are a little out of order, and one step back must not cost a whole pass.
_OPEN_PASSES = 2


class Unpacked:
    """For one request. It goes on from where it was, so items asked for in order cost one pass at most."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._passes: dict[str, _Pass] = {}
        self._lock = threading.Lock()

    def read(self, run: Run, packed: Packed, offset: int, length: int, checksum: int) -> bytes | None:
        """None if the file no longer holds this text. Raises OSError."""
        data = self._scratch.read(run.file_id, offset, length)
        if xxh3_64_intdigest(data) == checksum:
            return data
        restart = restarts_from(packed.restarts, offset)[0]
        with self._lock:
            going = self._passes.pop(run.file_id, None)
        if going is None or not (going.start <= offset and restart.text <= going.end):
            going = _Pass(run, packed, restart, self._scratch)
        try:
            data = going.read(offset, length)
        except Damaged:
            return None
        if xxh3_64_intdigest(data) != checksum:
            return None
        if self._scratch.read(run.file_id, offset, length) == data:
            # Or each page that reached a little further would cost a whole pass.
            with suppress(*Damaged, OSError):
                going.read(2 * offset - restart.text, 0)
        with self._lock:
            self._passes = dict([*self._passes.items(), (run.file_id, going)][-_OPEN_PASSES:])
        return data


class _Pass:
    def __init__(self, run: Run, packed: Packed, restart: Restart, scratch: Scratch) -> None:
        self.start = self.end = restart.text  # Of the text that is held.
        self._held: deque[bytes] = deque()
        unpacking = Unpacking(packed.compression, restart)
        self._pieces = scratch.keeping(run.file_id, unpacking, unpacking.pieces(_stored(run, restart.stored)))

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
