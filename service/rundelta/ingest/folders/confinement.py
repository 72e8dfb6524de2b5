"""Reaches files inside the watched folders and nowhere else, wherever their links lead."""

import os
import stat

from rundelta.ingest.folders.paths import below, is_below

_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
_FILE = os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW  # Without O_NONBLOCK, opening a FIFO would wait for a writer.


class Outside(ValueError):
    def __init__(self) -> None:
        super().__init__("it is a link to something outside the watched folders")


def open_inside(path: bytes, roots: tuple[bytes, ...]) -> int:
    """A descriptor for reading. Raises Outside or OSError.

    The path is entered one folder at a time, since any of them could become a link just after it was resolved.
    """
    target = os.path.realpath(path)
    root = _root_of(target, roots)
    if root is None:
        raise Outside
    *folders, name = below(target, root).split(b"/")
    around = os.open(root, _FOLDER & ~os.O_NOFOLLOW)
    try:
        for folder in folders:
            inner = os.open(folder, _FOLDER, dir_fd=around)
            os.close(around)
            around = inner
        return os.open(name or b".", _FILE, dir_fd=around)
    finally:
        os.close(around)


def status_inside(path: bytes, roots: tuple[bytes, ...]) -> os.stat_result:
    """Of the link itself if it leads outside, so that not even the size, age or existence of its target shows."""
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode) and _root_of(os.path.realpath(path), roots) is not None:
        return os.stat(path)
    return status


def _root_of(target: bytes, roots: tuple[bytes, ...]) -> bytes | None:
    return next((root for root in roots if is_below(target, root)), None)
