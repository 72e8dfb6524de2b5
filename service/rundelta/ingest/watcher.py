"""Watches one folder. Its events are only hints of where to look."""

import logging
import os
import threading
from collections.abc import Callable, Iterable

import watchfiles

log = logging.getLogger(__name__)

_RETRY_SECONDS = 2.0


class Watcher:
    def __init__(self, root: bytes, notice: Callable[[bytes, Iterable[bytes]], None]) -> None:
        self.root = root
        self.trouble: str | None = None  # Why events are not arriving. Meanwhile the folder is scanned.
        self._notice = notice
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
                self._watch()
            except (
                Exception
            ) as error:  # watchfiles ends on a missing or unreadable folder, or a name that is not UTF-8.
                trouble = str(error) or type(error).__name__
                if trouble != self.trouble:
                    log.warning("Cannot watch %r (%s). Scanning it until that mends.", os.fsdecode(self.root), trouble)
                self.trouble = trouble
                self._report([self.root])
                self._stopping.wait(_RETRY_SECONDS)

    def _watch(self) -> None:
        """Returns when the folder is replaced, since a watch stays with the old one and says nothing."""
        identity = self._identity()
        batches = watchfiles.watch(
            os.fsdecode(self.root),
            watch_filter=None,
            debounce=200,
            step=50,
            stop_event=self._stopping,
            rust_timeout=500,
            yield_on_timeout=True,
            force_polling=False,
        )
        for number, changes in enumerate(batches):
            self.trouble = None
            paths = {os.fsencode(path) for _, path in changes}
            # Whatever was written before the watch took hold sent no event.
            self._report(paths if number else [self.root, *paths])
            if (watchfiles.Change.deleted, os.fsdecode(self.root)) in changes or self._identity() != identity:
                return

    def _identity(self) -> tuple[int, int]:
        status = os.stat(self.root)
        return status.st_dev, status.st_ino

    def _report(self, paths: Iterable[bytes]) -> None:
        try:
            if paths:
                self._notice(self.root, paths)
        except Exception:
            log.exception("A change in %r could not be recorded. The next scan will try again.", os.fsdecode(self.root))
