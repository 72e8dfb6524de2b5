"""The one door through which run records change, so that each change is stored, then announced."""

import threading
import time
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from rundelta.model.daemon.events import EventType, Feed
from rundelta.model.runs import BlockHeader, Run
from rundelta.store.index import Index
from rundelta.store.packing import Block

_SECONDS_BETWEEN_MENDINGS = 60


class Catalog:
    def __init__(self, index: Index, feed: Feed, settle_seconds: float) -> None:
        self.index = index
        self.settle_seconds = settle_seconds
        # Hold this from reading a record until its replacement is saved.
        self.lock = threading.RLock()
        self._feed = feed
        self._started = time.time()
        self._appended_at: dict[str, float] = {}
        self._next_mending = 0.0

    def save(self, runs: Sequence[Run], removed: Collection[str] = ()) -> None:
        run_ids = [*(run.id for run in runs), *removed]
        if not run_ids:
            return
        before = list(map(self.index.get, run_ids))
        self.index.save(runs, removed)
        for run_id in removed:
            self._appended_at.pop(run_id, None)
        for old, run_id in zip(before, run_ids, strict=True):
            self._announce(old, self.index.get(run_id))

    def save_blocks(self, run: Run, revision: int, kept: Sequence[BlockHeader], blocks: Sequence[Block]) -> None:
        before = self.index.get(run.id)
        self.index.save_blocks(run, revision, kept, blocks)
        self._announce(before, run)

    def mend(self) -> bool:
        """Swap a damaged index for an empty one. Returns whether that was done; every file must then be read again."""
        with self.lock:
            # A disk that damages whatever it is given must not keep us reading without a pause.
            if self.index.damage is None or time.monotonic() < self._next_mending:
                return False
            self._next_mending = time.monotonic() + _SECONDS_BETWEEN_MENDINGS
            unread = [replace(run, revision=None, up_to_date=False, progress=0.0) for run in self.index.files()]
            self.index.start_afresh(unread)
            self._feed.nudge()
            return True

    def note_append(self, run: Run) -> None:
        """An append from before the daemon started counts from when it was made, since we did not see it."""
        written = run.stamp.changed_ns / 1e9
        self._appended_at[run.id] = time.monotonic() - (time.time() - written if written < self._started else 0)

    def note_rewrite(self, run: Run) -> None:
        self._appended_at.pop(run.id, None)

    def is_growing(self, run: Run) -> bool:
        return time.monotonic() - self._appended_at.get(run.file_id, -float("inf")) < self.settle_seconds

    def _announce(self, old: Run | None, new: Run | None) -> None:
        was, now = _as_announced(old), _as_announced(new)
        kind: EventType = "run.updated" if was and now else "run.added" if now else "run.removed"
        if run := now or was:
            data = {"id": run.id, "name": run.name, "path": run.path, "state": run.state, "items": run.items}
            self._feed.publish(kind, data | {"progress": run.progress})
        else:
            self._feed.nudge()


def _as_announced(run: Run | None) -> Run | None:
    """A file is announced once reading it has shown that it is a run."""
    return run if run and run.revision and not run.ignored else None
