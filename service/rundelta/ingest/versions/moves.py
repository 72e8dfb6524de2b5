"""Tells that a file is one that had another name, and hands that name's versions on."""

import os
import time
from collections.abc import Callable

from msgspec.structs import replace

from rundelta.model.runs import Run
from rundelta.model.versions import Version
from rundelta.store.ledger import Ledger

_LONGEST_MOVE_SECONDS = 3600


def find_origin(ledger: Ledger, run: Run, is_continued: Callable[[Version], bool]) -> Version | None:
    """Equal bytes are not enough: two runs of a steady suite have those too."""
    others = (each for each in ledger.alike(run.stamp) if each.path != run.whole_path)
    found = [each for each in others if _has_moved(each, run, each == ledger.last(each.path)) and is_continued(each)]
    return max(found, key=lambda each: (each.stamp.inode == run.stamp.inode, each.number), default=None)


def _has_moved(version: Version, run: Run, is_last: bool) -> bool:
    was, now = version.stamp, run.stamp
    is_near = any(one == other for one, other in zip(*map(os.path.split, (version.path, run.whole_path)), strict=True))
    # Inodes are soon used again, and archives round times to the second.
    has_its_time = was.modified_ns == now.modified_ns and (is_near or now.modified_ns % 10**9 > 0)
    if was.changed_ns > now.changed_ns:
        return False
    if was.inode == now.inode and has_its_time:
        return _inode_at(version.path) != now.inode
    # It went to another file system, or its writer went on writing.
    is_likely = has_its_time or (was.inode == now.inode and is_near and was.size < now.size)
    is_recent = version.deleted_at is None or time.time() - version.deleted_at < _LONGEST_MOVE_SECONDS
    return is_likely and is_last and is_recent and is_gone(version.path)


def _inode_at(path: bytes) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def is_gone(path: bytes) -> bool:
    """A failed look is never a deletion."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def hand_on(ledger: Ledger, origin: Version, run: Run, twin: Version | None) -> None:
    """`origin` and the versions before it go after those of the run's own path, of which `twin` is the same content.

    What the old path has held since is counted from 1 again, so the order in which a swap is noticed does not matter.
    """
    own = [each for each in ledger.history(run.whole_path) if each != twin]
    start = twin.number - 1 if twin else own[-1].number if own else 0
    changed = [
        replace(each, path=run.whole_path, file=run.id, number=start + each.number, deleted_at=None)
        if each.number <= origin.number
        else replace(each, number=each.number - origin.number)
        for each in ledger.history(origin.path)
    ]
    merged = {twin.id: origin.id} if twin else {}
    ledger.save(changed, [twin] if twin else [], merged | {origin.file: origin.id}, merged)
