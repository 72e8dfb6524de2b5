"""Copies each run after it is served, on a thread of its own, and holds the copies to their limits."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from rundelta.ingest.catalog import Catalog
from rundelta.ingest.folders.paths import below, is_below
from rundelta.ingest.indexer import Indexer
from rundelta.ingest.reconciler import Reconciler
from rundelta.ingest.versions import retention
from rundelta.ingest.versions.chronicle import Chronicle
from rundelta.ingest.versions.content import Capture
from rundelta.ingest.versions.moves import is_gone
from rundelta.ingest.versions.shelf import Shelf
from rundelta.ingest.versions.waiting import Waiting
from rundelta.model.daemon.config import Config
from rundelta.model.limits import MB
from rundelta.model.runs import Run, run_id
from rundelta.model.versions import Version
from rundelta.store.copies import Copies
from rundelta.store.database import BUSY_SECONDS
from rundelta.store.index import IndexDamaged
from rundelta.store.ledger import History, Ledger
from rundelta.store.state import State

log = logging.getLogger(__name__)

_HELD_FILE_BYTES = 8 * MB
_HELD_BYTES = 32 * MB  # Half of it is for files that were written just now.
_JUST_NOW_SECONDS = 5
_HEAD_START_SECONDS = 0.3  # For the request that waited for the reading.
_SECONDS_A_SMALL_READING = 0.005
_REST_PER_SECOND_WORKED = 5
_LONGEST_REST_SECONDS = 0.1
_PATIENCE_SECONDS = 10
_RETRY_SECONDS = 5
_REVIEW_SECONDS = 3600
_PARTING_SECONDS = 1


class Keeper:
    def __init__(
        self, config: Config, state: State, ledger: Ledger, catalog: Catalog, indexer: Indexer, reconciler: Reconciler
    ) -> None:
        self._config = config
        self._state = state
        self._ledger = ledger
        self._catalog = catalog
        self._indexer = indexer
        self._roots = reconciler.roots
        self._copies = Copies(config.state)
        self._chronicle = Chronicle(config, state, ledger, self._copies)
        self._shelf = Shelf(catalog, indexer, ledger, reconciler.recipe)
        self._waiting = Waiting()
        self._work = threading.RLock()  # For every change to the ledger. Take it before the catalog's lock.
        self._rests: dict[bytes, float] = {}  # Until when a growing file is not copied again.
        self._reviewed = (-1, 0.0)
        self._fault: str | None = None
        self.is_answering: Callable[[], bool] = lambda: False  # The server says so, once there is one.
        self._thread = threading.Thread(target=self._drive, name="keep", daemon=True)

    @property
    def last_error(self) -> str | None:
        cause = self._fault or self._chronicle.write_error
        return cause and f"Versions cannot be kept: {cause}. Make room in the state folder; it is tried again."

    def start(self) -> None:
        self._catalog.on_read, self._catalog.on_removed = self._ask, self._note_removal
        self._chronicle.tidy()
        self.upkeep()
        self._thread.start()

    def stop(self) -> None:
        """What is only in memory is written first. The rest is still in its file at the next start."""
        self._waiting.close()
        self._thread.join()
        give_up = time.monotonic() + _PARTING_SECONDS
        for path in self._waiting.in_memory():
            if time.monotonic() < give_up:
                self._attempt(path)

    def catch_up(self, paths: Iterable[bytes] = ()) -> None:
        """Afterwards the versions are as the readings so far have made them. Only `paths` are sure to be copied."""
        for path in paths:
            self._keep(path)
        for _ in range(2):  # A first round may show that another file was moved.
            for path in self._waiting.urgent():
                self._keep(path)

    def catch_up_if_quick(self, run: Run) -> None:
        """So that the run says at once what a limit did, though it never waits for a large copy of itself."""
        is_quick = run.stamp.size <= _HELD_FILE_BYTES or not self._chronicle.fits(run)
        if is_quick and run.whole_path in self._waiting.urgent():
            self._keep(run.whole_path)

    def insist(self, run: Run) -> None:
        """Keep a file's content now, even if it is unfinished, or was erased or dropped."""
        with self._work:
            self._keep(run.whole_path)
            if (now := self._catalog.index.get(run.file_id)) and now.up_to_date and now.reading_id == run.reading_id:
                self._enter(self._capture(now), insists=True)
                self._arrange(run.whole_path)

    def erase(self, path: bytes, only: str | None) -> list[Version]:
        """All of a path's versions, or the one with this id. Gives those that had a copy."""
        with self._work:
            self.catch_up([path])
            history = self._ledger.history(path)
            chosen = [version for version in history if only in (None, version.id)]
            self._copies.begin_erasing()
            # The last one's digest stays, or the file that still holds it would be kept again at its next touch.
            blank = [each if each == history[-1] else replace(each, text=None, stem=None) for each in chosen]
            self._drop([retention.without_copy(version, "erased") for version in blank])
            self._indexer.backlog.wait_for([version.id for version in chosen], time.monotonic() + BUSY_SECONDS)
            self._scrub()
        return [version for version in chosen if version.copy]

    def upkeep(self) -> None:
        """Queue what a restart or a fault left unkept, note deletions, and let go of what is too old."""
        seen, now = self._catalog.index.changes, time.monotonic()
        if seen == self._reviewed[0] and now < self._reviewed[1] and not (self.last_error or self._copies.is_erasing):
            return
        with suppress(sqlite3.OperationalError, IndexDamaged):
            held = self._state.held_runs()
            unkept = [run for run in self._catalog.index.newest_first() if self._is_unkept(run, run.id in held)]
            for run in unkept:
                self._ask(run)
            if not unkept:
                self._chronicle.write_error = None
            with self._work:
                self._review()
                if self._copies.is_erasing:
                    self._scrub()
            self._rests = {path: until for path, until in list(self._rests.items()) if until > now}
            self._reviewed = seen, now + _REVIEW_SECONDS

    def _is_unkept(self, run: Run, is_held_by_file_id: bool) -> bool:
        if not (run.up_to_date and run.items) or run.whole_path in self._waiting:
            return False
        is_wanted = run.state == "ready" or self._ledger.current(run) is not None
        return is_held_by_file_id or (
            is_wanted and (self._chronicle.is_behind(run) or not self._file_at(run.whole_path))
        )

    def _capture(self, run: Run) -> Capture:
        return Capture(run, self._roots, self._config.limits.whole_file_bytes)

    def _ask(self, run: Run, may_be_moved: bool = False) -> None:
        """Called under the catalog's lock, so it does next to nothing."""
        capture, path = self._capture(run), run.whole_path
        capture.may_be_moved = may_be_moved
        history, current = self._ledger.history(path), self._ledger.current(run)
        is_fresh = time.time() - run.stamp.changed_ns / 1e9 < _JUST_NOW_SECONDS
        room = min(_HELD_FILE_BYTES, _HELD_BYTES // (1 if is_fresh else 2) - self._waiting.weight)
        is_wanted = is_fresh or self._chronicle.is_behind(run)
        if is_wanted and run.items and run.stamp.size <= room and self._chronicle.fits(run):
            capture.hold()
        first = self._waiting.first(path)
        is_rewrite = bool(first and first.run.reading_id != run.reading_id)
        is_news = not current and bool(history or self._may_have_moved(run) or not self._chronicle.fits(run))
        is_unshelved = len(history) > 1 and not self._catalog.index.records.versions_of(run.id)
        has_new_id = bool(current and current.file != run.id)  # Another folder above it is watched.
        due = max(time.monotonic() + (0 if capture.held else _HEAD_START_SECONDS), self._rests.get(path, 0))
        if not is_fresh:  # At a first start, copying old files would slow the reading of all the rest.
            due += _SECONDS_A_SMALL_READING * len(self._indexer.backlog)
        self._waiting.add(capture, may_be_moved or is_rewrite or is_news or is_unshelved or has_new_id, due)

    def _may_have_moved(self, run: Run) -> bool:
        alike = self._ledger.alike(run.stamp)
        return any(each.stamp.inode == run.stamp.inode or not self._catalog.index.get(each.file) for each in alike)

    def _note_removal(self, left: Run) -> None:
        self._chronicle.note_emptied(left.whole_path)
        self._ask_for_twins(left)

    def _ask_for_twins(self, left: Run) -> None:
        """A file's new name may have been seen before its old one was seen to be gone."""
        for twin in self._ledger.alike(left.stamp):
            if twin.path != left.whole_path and twin.stamp.modified_ns == left.stamp.modified_ns:
                run = self._file_at(twin.path)
                if run and run.up_to_date and run.stamp == twin.stamp:
                    self._ask(run, may_be_moved=True)

    def _drive(self) -> None:
        while (path := self._waiting.take()) is not None:
            began = time.monotonic()
            if self._gives_way(path):
                self._waiting.remind(path, began + _HEAD_START_SECONDS)
                continue
            self._attempt(path)
            rest = _REST_PER_SECOND_WORKED * (time.monotonic() - began)
            self._rests[path] = time.monotonic() + rest
            # A lock is not fair: without a pause this thread would take it straight back.
            time.sleep(min(rest, _LONGEST_REST_SECONDS) if self._others_are_busy() else 0)

    def _others_are_busy(self) -> bool:
        return len(self._indexer.backlog) > 0 or self.is_answering()

    def _gives_way(self, path: bytes) -> bool:
        """A large file's first copy waits a while for the run to compare it with, and for that comparison."""
        capture = self._waiting.first(path)
        if capture is None or capture.run.stamp.size <= _HELD_FILE_BYTES or self._ledger.last(path):
            return False
        return self._others_are_busy() and time.monotonic() < capture.queued + _PATIENCE_SECONDS

    def _attempt(self, path: bytes) -> None:
        """Never raises, since the thread must outlive any fault."""
        try:
            self._keep(path)
            self._fault = None
        except Exception as error:
            self._fault = str(error)
            self._waiting.remind(path, time.monotonic() + _RETRY_SECONDS)

    def _keep(self, path: bytes) -> None:
        if path not in self._waiting:  # Most are not, and must not wait for the lock.
            return
        with self._work:
            while capture := self._waiting.first(path):
                before = self._ledger.last(path)
                self._enter(capture, insists=False)
                with self._catalog.lock:  # No request may find the reading done, and its versions not yet there.
                    self._arrange(path, capture.run)
                    self._waiting.finish(capture)
                    now, after = self._catalog.index.get(capture.run.id), self._ledger.last(path)
                    is_new = after and (before is None or before.id != after.id)
                    if is_new and (now is None or now.stamp.inode != capture.run.stamp.inode):
                        self._ask_for_twins(capture.run)

    def _enter(self, capture: Capture, insists: bool) -> None:
        path = capture.run.whole_path
        losses = [version.loss for version in self._ledger.history(path) if version.loss]
        try:
            for other in self._chronicle.enter(capture, insists):
                self._arrange(other)
        except (sqlite3.Error, IndexDamaged):
            raise
        except Exception:  # Trying again would not help, and every request that waits for it would fail too.
            log.exception("A version of %r could not be kept.", os.fsdecode(path))
        finally:
            self._chronicle.tidy()
        history = self._ledger.history(path)
        if losses != [version.loss for version in history if version.loss]:
            self._catalog.note_remark()
        if history and not insists:  # Else the pin or note that will hold it is not yet written.
            self._limit([history])

    def _file_at(self, path: bytes) -> Run | None:
        last = self._ledger.last(path)
        return self._catalog.index.get(last.file) if last else None

    def _arrange(self, path: bytes, judged: Run | None = None) -> None:
        with self._catalog.lock:
            for file in filter(None, (self._catalog.index.get(each) for each in self._ids_at(path))):
                is_done = judged.revision == file.revision if judged else path not in self._waiting
                self._shelf.arrange(file, file.up_to_date and is_done)

    def _ids_at(self, path: bytes) -> list[str]:
        return [run_id(root, below(path, root)) for root in self._roots if is_below(path, root)]

    def _watched(self) -> list[History]:
        """The versions below a folder that is not watched just now, or is away, are left alone."""
        roots = list(filter(os.path.isdir, self._roots))
        return [each for each in self._ledger.histories() if any(is_below(each[0].path, root) for root in roots)]

    def _review(self) -> None:
        changed = []
        for *earlier, last in self._watched():
            file = self._catalog.index.get(last.file)
            is_deleted = file is None and is_gone(last.path)
            if is_deleted != bool(last.deleted_at):
                changed.append(replace(last, deleted_at=time.time() if is_deleted else None))
            if file and (earlier or last.stamp != file.stamp or last.loss):
                self._arrange(last.path)
        self._ledger.save(changed)
        self._limit(self._watched())

    def _limit(self, histories: Sequence[History]) -> None:
        eventful = [history for history in histories if len(history) > 1 or history[0].deleted_at]
        is_crowded = self._copies.total > self._config.max_kept_mb * MB
        held = self._state.held_runs() if eventful or is_crowded else set()
        self._drop([version for each in eventful for version in retention.outlived(self._config, each, held)])
        if is_crowded:
            self._drop(retention.crowded_out(self._config, self._watched(), self._copies.sizes, held))
        if rows := [version for each in eventful for version in retention.long_lost(self._config, each, held)]:
            self._ledger.save([], rows)

    def _drop(self, dropped: Sequence[Version]) -> None:
        if not dropped:
            return
        self._copies.doubt(name for each in dropped if (old := self._ledger.get(each.id)) for name in old.copies)
        self._ledger.save(dropped)
        self._chronicle.tidy()
        for path in {version.path for version in dropped}:
            self._arrange(path)
        self._catalog.note_remark()

    def _scrub(self) -> None:
        """If this fails, or a reader is in the way, upkeep tries again."""
        self._copies.tidy(self._ledger.uses)
        if all([self._catalog.index.scrub(), self._state.scrub()]):
            self._copies.end_erasing()
