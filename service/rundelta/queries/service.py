"""The parts of a running rundelta that queries work with."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from rundelta.ingest.catalog import Catalog
from rundelta.ingest.folders.paths import below, is_below
from rundelta.ingest.indexer import Indexer
from rundelta.ingest.reconciler import Reconciler
from rundelta.model.daemon.config import Config
from rundelta.model.daemon.events import Feed
from rundelta.model.limits import MB
from rundelta.model.memo import Memo
from rundelta.model.problems import CannotStart
from rundelta.model.runs import Run, by_id, printable
from rundelta.readers.registry import DIRECTORY_FILE
from rundelta.store.copies import FOLDER
from rundelta.store.database import cannot_open, claimed
from rundelta.store.index import Index, IndexDamaged
from rundelta.store.ledger import Ledger
from rundelta.store.state import State

if TYPE_CHECKING:  # Only a daemon has these.
    from rundelta.ingest.folders.watcher import Watcher
    from rundelta.ingest.versions.keeper import Keeper


@dataclass
class _SharedScan:
    lock: threading.Lock = field(default_factory=threading.Lock)
    began: float = 0.0


class Service:
    def __init__(self, config: Config, roots: tuple[bytes, ...], index: Index, state: State) -> None:
        self.config = config
        self.roots = roots
        self.index = index
        self.state = state
        self.feed = Feed()
        self.memo = Memo(int(config.cache_mb * MB))
        self.catalog = Catalog(index, self.feed, config.settle)
        self.indexer = Indexer(self.catalog, roots, config.limits, config.workers)
        self.reconciler = Reconciler(self.catalog, self.indexer, roots, _real(config.state), config.limits)
        self.ledger = Ledger(state)
        self.keeper: Keeper | None = None  # Only a daemon keeps versions.
        self.watchers: list[Watcher] = []
        self._scans: dict[tuple[bytes, bytes, bool], _SharedScan] = {}

    def rescan(self) -> None:
        """Afterwards the index knows of every file written before the call."""
        asked = time.monotonic()
        for root in self.roots:
            self.rescan_folder(root, b"", recursive=True, since=asked)

    def rescan_folder(self, root: bytes, folder: bytes, recursive: bool, since: float | None = None) -> None:
        """Callers that queue up share one scan."""
        asked = since or time.monotonic()
        shared = self._scans.setdefault((root, folder, recursive), _SharedScan())
        with shared.lock:
            if shared.began <= asked:
                began = time.monotonic()
                self.reconciler.scan(root, folder, recursive)
                shared.began = began

    def scheduled_scan(self) -> None:
        """The look at everything that makes up for lost events. A disk at fault shows in `indexer.last_error`."""
        self._scans.clear()
        self.reconciler.survey.doubt_links()
        with suppress(sqlite3.OperationalError, IndexDamaged):
            self.rescan()
        self.reconciler.sidecars.forget_missing()

    def upkeep(self) -> None:
        """Mend what a fault left undone, free the space of deleted runs and empty the write-ahead log."""
        was_at_fault = self.indexer.last_error is not None
        with suppress(sqlite3.OperationalError, IndexDamaged):
            self.index.sweep()
            self.index.shrink()
            self.index.test_writing()
        self.indexer.mend()
        if was_at_fault:
            self.scheduled_scan()
        self.indexer.catch_up()
        if self.keeper:
            self.keeper.upkeep()

    def await_indexed(self, runs: Iterable[Run], deadline: float) -> None:
        """Until the bytes that these runs' files hold now are indexed."""
        wanted = list(runs)
        for run in wanted:
            self.reconciler.look_at(run.root, [run.relative])
        self.indexer.backlog.wait_for([run.file_id for run in wanted], deadline)

    def await_all(self, deadline: float) -> None:
        self.rescan()
        unread = [run for run in self.index.files() if not run.up_to_date]
        for run in unread:
            if run.id not in self.indexer.backlog:
                self.indexer.ask(run)
        self.indexer.backlog.wait_for([run.id for run in unread], deadline)
        self.await_versions()
        self.indexer.backlog.wait_for(self.index.records.unread_versions(), deadline)

    def await_versions(self, copied: Iterable[bytes] = ()) -> None:
        """Until each replaced content has its record, and the files at these whole paths are copied too."""
        if self.keeper:
            self.keeper.catch_up(copied)

    def lasting_id(self, run: Run) -> str:
        """An id that stays with the run's items, whatever becomes of its file."""
        if run.version:
            return run.id
        version = self.ledger.current(run)
        return (version.id if version else run.reading_id) + run.id.removeprefix(run.file_id)

    def hold(self, run: Run) -> str:
        """The id for a pin or a note, once the content is safe. The file's own stands in until it is read."""
        if self.keeper and not run.version:
            self.keeper.insist(run)
        return run.id if run.state == "indexing" else self.lasting_id(run)

    def holder(self, any_id: str) -> Run | None:
        """The run that has this content now, or the file that had this id before it was moved. It does not wait."""
        return by_id(any_id, self._whole_holder)

    def id_now(self, any_id: str) -> str:
        return run.id if (run := self.holder(any_id)) else any_id

    def path_now(self, any_id: str) -> str | None:
        """Where a content's file is or last was, even if the content itself is no longer served."""
        if run := self.holder(any_id):
            return run.path
        version = self.ledger.get(any_id.partition(".")[0])
        if version is None or (last := self.ledger.last(version.path)) is None:
            return None
        place = version.path.removesuffix(os.fsencode(f"/{DIRECTORY_FILE}"))
        path = next((below(place, root) for root in self.roots if is_below(place, root)), place)
        number = f"@{version.number}" if version.id != last.id or self.index.get(last.file) else ""
        return printable(path or os.path.basename(place)) + number

    def _whole_holder(self, any_id: str) -> Run | None:
        if run := self.index.get(any_id):
            return run
        version, (file_id, is_content, _) = self.ledger.get(any_id), any_id.partition("-")
        file = self.index.get(version.file if version else file_id)
        if file is None or not is_content:
            return file
        if version is None:
            return file if file.reading_id == any_id else None
        return file if self.lasting_id(file) == version.id else self.index.get(version.id)


@contextmanager
def open_service(config: Config, keeps_versions: bool = False, is_temporary: bool = False) -> Iterator[Service]:
    """Indexes what it is asked to look at. Watching and scanning are up to the caller.

    It `is_temporary` if it serves one command, and its state is deleted afterwards.
    """
    roots = _roots(config.folders)
    with ExitStack() as stack:
        stack.enter_context(claimed(config.state))
        state = stack.enter_context(closing(State(config.state / "state.db", is_temporary)))
        index = stack.enter_context(closing(Index(config.state / "index.db", is_temporary)))
        service = Service(config, roots, index, state)
        try:
            service.reconciler.forget_unwatched()
        except IndexDamaged:
            service.indexer.mend()
            service.reconciler.forget_unwatched()
        except sqlite3.OperationalError as error:
            raise cannot_open(index.path, error) from None
        if keeps_versions:
            from rundelta.ingest.versions.keeper import Keeper

            try:
                service.keeper = Keeper(
                    config, state, service.ledger, service.catalog, service.indexer, service.reconciler
                )
            except OSError as error:
                raise cannot_open(config.state / FOLDER, error) from None
            service.keeper.start()
            stack.callback(service.keeper.stop)
        service.indexer.start(reads_light_files=is_temporary)
        stack.callback(service.indexer.stop)
        yield service


def _roots(folders: Iterable[Path]) -> tuple[bytes, ...]:
    """A folder inside another is already watched."""
    paths: dict[bytes, None] = {}
    for folder in folders:
        if not folder.is_dir():
            cause = "is not a folder" if folder.exists() else "does not exist"
            raise CannotStart(f"{folder} {cause}. Give the folder that your runs are written to.")
        paths[_real(folder)] = None
    return tuple(path for path in paths if not any(other != path and is_below(path, other) for other in paths))


def _real(path: Path) -> bytes:
    return os.fsencode(os.path.realpath(path))
