"""The unpacked form of files that cannot be entered in the middle: one file with holes for each run.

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
        is_far, keeper = False, Keeper(self, run_id)
        for piece in pieces:
            if is_far := is_far or unpacking.offset - unpacking.restarts[-1].text > NEAR_BYTES:
                keeper.keep(unpacking.offset - len(piece), piece)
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
            if not self.make_room(0):
                self._trim()

    def write(self, run_id: str, offset: int, data: bytes | bytearray) -> bool:
        """It is opened each time, so that dropping it frees its room at once."""
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, exist_ok=True)  # It may be deleted at any time.
            descriptor = os.open(self.folder / run_id, os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                return os.pwrite(descriptor, data, offset) == len(data)
            finally:
                os.close(descriptor)
        return False

    def make_room(self, size: int) -> bool:
        """Drops what was used longest ago, unless it is in use."""
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            room, files = self._room()
        except OSError:
            return False
        for run_id, status in files:
            if room < size and abs(time.time() - status.st_mtime) >= _IN_USE_SECONDS:
                self.drop(run_id)
                room += status.st_blocks * 512
        return room >= size

    def _trim(self) -> None:
        """Two writers can be granted the same room. A run in use then loses its end, and not all that it has."""
        with suppress(OSError):
            while True:
                room, files = self._room()
                if room >= 0 or not files:
                    return
                run_id, status = files[0]
                if (size := status.st_size - max(-room, status.st_size // 16)) > 0:
                    os.truncate(self.folder / run_id, size)
                    os.utime(self.folder / run_id, ns=(status.st_atime_ns, status.st_mtime_ns))
                else:
                    (self.folder / run_id).unlink()

    def _room(self) -> tuple[int, list[tuple[str, os.stat_result]]]:
        """What is left, and the files from the one that was used longest ago."""
        disk = shutil.disk_usage(self.folder)
        files = sorted(self._files().items(), key=lambda file: file[1].st_mtime)
        used = sum(status.st_blocks * 512 for _, status in files)
        return min(self.most_bytes - used, disk.free - min(_SPARED_BYTES, disk.total // 2)), files

    def _files(self) -> dict[str, os.stat_result]:
        files = {}
        with suppress(OSError):
            for name in os.listdir(self.folder):
                with suppress(FileNotFoundError):
                    files[name] = os.stat(self.folder / name)
        return files


class Keeper:
    """Writes one run's pieces until there is no room. It asks for room a good deal at a time."""

    def __init__(self, scratch: Scratch, run_id: str) -> None:
        self._scratch, self._run_id = scratch, run_id
        self._has_room, self._granted = True, 0

    def keep(self, offset: int, piece: bytes | bytearray) -> None:
        if self._has_room and self._granted < len(piece):
            self._granted = max(len(piece), min(_GRANT_BYTES, self._scratch.most_bytes // 16))
            self._has_room = self._scratch.make_room(self._granted)
        if self._has_room:
            self._granted -= len(piece)
            self._has_room = self._scratch.write(self._run_id, offset, piece)
