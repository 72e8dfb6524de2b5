"""The unpacked text of compressed files that cannot be entered in the middle: one file with holes for each run.

Nothing here is trusted or needed. What is read is checked against the index, and what is missing is unpacked again.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rundelta.model.limits import MB
from rundelta.model.lines.unpacking import Unpacking

NEAR_BYTES = 256 * 1024  # Text this close to a restart is as soon unpacked again.
_GRANT_BYTES = 16 * MB
_SPARED_BYTES = 1024 * MB  # The index and the versions need the room more.
_IN_USE_SECONDS = 60  # The two runs of a comparison must not drive each other out.


@dataclass(frozen=True)
class Scratch:
    """Any process may use it at any time."""

    folder: Path
    most_bytes: int

    def read(self, run_id: str, offset: int, length: int) -> bytes:
        try:
            with open(self.folder / run_id, "rb", buffering=0) as file:
                os.utime(file.fileno())
                return os.pread(file.fileno(), length, offset)
        except OSError:
            return b""

    def keeping(self, run_id: str, unpacking: Unpacking, pieces: Iterable[bytes]) -> Iterator[bytes]:
        """Passes the pieces on. From the first that is far from a restart, it writes them while there is room."""
        is_far, has_room, granted = False, True, 0
        for piece in pieces:
            is_far = is_far or unpacking.offset - unpacking.restarts[-1].text > NEAR_BYTES
            if is_far and has_room and granted < len(piece):
                granted = max(len(piece), min(_GRANT_BYTES, self.most_bytes // 16))
                has_room = self._make_room(granted, _IN_USE_SECONDS)
            if is_far and has_room:
                granted -= len(piece)
                has_room = self._write(run_id, unpacking.offset - len(piece), piece)
            yield piece

    def drop(self, run_id: str) -> None:
        with suppress(OSError):
            (self.folder / run_id).unlink()

    def tidy(self, is_wanted: Callable[[str], bool]) -> None:
        """Also gives way, if the bound was lowered or the disk has filled."""
        if files := self._files():
            for run_id in files:
                if not is_wanted(run_id):
                    self.drop(run_id)
            self._make_room(0, 0)

    def _write(self, run_id: str, offset: int, data: bytes) -> bool:
        """It is opened each time, so that dropping it frees its room at once."""
        with suppress(OSError):
            descriptor = os.open(self.folder / run_id, os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                return os.pwrite(descriptor, data, offset) == len(data)
            finally:
                os.close(descriptor)
        return False

    def _make_room(self, size: int, in_use_seconds: float) -> bool:
        """Drops what was used longest ago."""
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            disk = shutil.disk_usage(self.folder)
        except OSError:
            return False
        files = self._files()
        used = sum(status.st_blocks * 512 for status in files.values())
        room = min(self.most_bytes - used, disk.free - min(_SPARED_BYTES, disk.total // 2))
        for run_id, status in sorted(files.items(), key=lambda file: file[1].st_mtime):
            if room < size and abs(time.time() - status.st_mtime) >= in_use_seconds:
                self.drop(run_id)
                room += status.st_blocks * 512
        return room >= size

    def _files(self) -> dict[str, os.stat_result]:
        files = {}
        with suppress(OSError):
            for name in os.listdir(self.folder):
                with suppress(FileNotFoundError):
                    files[name] = os.stat(self.folder / name)
        return files
