"""The files that a harness writes beside a run's own, and the directories that are one run as a whole."""

import os
import stat

from rundelta.ingest.folders.confinement import open_inside
from rundelta.ingest.folders.paths import joined
from rundelta.model.limits import MB
from rundelta.model.runs import Stamp
from rundelta.readers import registry

_HEAD_BYTES = 256 * 1024


def read_inside(path: bytes, roots: tuple[bytes, ...], length: int) -> bytes:
    """The start of a regular file inside the watched folders. Raises OSError, or ValueError with the cause."""
    with os.fdopen(open_inside(path, roots), "rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("it is not a regular file")
        return file.read(min(length, status.st_size + MB))


def stamp_of(path: bytes) -> Stamp | None:
    try:
        return Stamp.of(os.stat(path))
    except OSError:
        return None


class RunDirectories:
    """Looks into each marking file once for each write."""

    def __init__(self, roots: tuple[bytes, ...]) -> None:
        self._roots = roots
        self._marks: dict[bytes, tuple[Stamp, bool]] = {}

    def hold(self, root: bytes, folder: bytes) -> bool:
        """Whether `folder` is a run directory or lies in one. The files in it are then that run's, and no runs."""
        parts = folder.split(b"/") if folder else []
        return any(
            self._is_mark(joined(root, b"/".join([*parts[:depth], os.fsencode(name)])), name)
            for depth in range(len(parts) + 1)
            for name in registry.DIRECTORY_MARKS
        )

    def _is_mark(self, path: bytes, name: str) -> bool:
        stamp = stamp_of(path)
        known = self._marks.get(path)
        if stamp is None:
            self._marks.pop(path, None)
            return False
        if known is None or known[0] != stamp:
            try:
                known = stamp, registry.marks_directory(name, read_inside(path, self._roots, _HEAD_BYTES))
            except (OSError, ValueError):
                return False
            self._marks[path] = known
        return known[1]
