"""Watches one folder. Its events are only hints of where to look."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Collection

import watchfiles

from rundelta.store.index import IndexDamaged

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS = 0.1
_RETRY_SECONDS = 2.0
_REST_PER_SECOND_SCANNED = 20

Notice = Callable[[bytes, Collection[bytes]], None]


class Watcher:
    def __init__(self, root: bytes, notice: Notice, folders: Callable[[bytes], set[bytes]]) -> None:
        """`folders` gives the folders of a root that could be listed when last tried."""
        self.root = root
        self.trouble: str | None = None  # Why events are not arriving. Meanwhile the folder is scanned.
        self._notice = notice
        self._folders = folders
        self._failures = 0  # Since a watch last took hold.
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name="watch", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            try:
                try:
                    self._watch(None)
                except PermissionError:  # One unreadable folder, such as lost+found, spoils a watch of the whole tree.
                    self._report([self.root])
                    self._watch(self._folders(self.root) or {self.root})
            except Exception as error:  # The folder is missing, watches ran out, or a name is not UTF-8.
                self._make_do(str(error) or type(error).__name__)

    def _make_do(self, trouble: str) -> None:
        self._failures += 1
        began = time.monotonic()
        self._report([self.root])
        if self._failures == 1:
            self._stopping.wait(_FIRST_RETRY_SECONDS)
        else:
            self.trouble = trouble
            self._stopping.wait(max(_RETRY_SECONDS, _REST_PER_SECOND_SCANNED * (time.monotonic() - began)))

    def _watch(self, folders: set[bytes] | None) -> None:
        """The whole tree, or just `folders` until those change.

        Returns when the root is replaced, since a watch stays with the old one and says nothing.
        """
        identity = self._identity()
        batches = watchfiles.watch(
            *(filter(_is_text, map(os.fsdecode, folders)) if folders else [os.fsdecode(self.root)]),
            recursive=folders is None,
            watch_filter=None,
            debounce=200,
            step=50,
            stop_event=self._stopping,
            rust_timeout=500,
            yield_on_timeout=True,
            force_polling=False,
        )
        # Whatever was written before a watch took hold sent no event. A new folder's may do so after its first scan.
        unseen = {self.root}
        for changes in batches:
            self.trouble, self._failures = None, 0
            self._report(unseen | {os.fsencode(path) for _, path in changes})
            added = (os.fsencode(path) for change, path in changes if change == watchfiles.Change.added)
            unseen = set(filter(os.path.isdir, added))
            if (watchfiles.Change.deleted, os.fsdecode(self.root)) in changes or self._identity() != identity:
                return
            if folders and self._folders(self.root) != folders:
                return

    def _identity(self) -> tuple[int, int]:
        status = os.stat(self.root)
        return status.st_dev, status.st_ino

    def _report(self, paths: Collection[bytes]) -> None:
        try:
            if paths:
                self._notice(self.root, paths)
        except (sqlite3.OperationalError, IndexDamaged):
            pass  # The index reports these itself, and the scan after they pass finds the change.
        except Exception:
            log.exception("A change in %r could not be recorded. The next scan will try again.", os.fsdecode(self.root))


def _is_text(path: str) -> bool:
    return not any("\ud800" <= letter <= "\udfff" for letter in path)
