"""Hands out the stretches of one file, and commits in order those shown to be what one reader would give."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from rundelta.ingest.backlog import Backlog
from rundelta.ingest.job import open_run
from rundelta.ingest.messages import Job, Leg, Pause, Paused, Read
from rundelta.ingest.process import WorkerProcess
from rundelta.ingest.stretches.cutting import next_cut
from rundelta.meaning.fields.flatten import MAX_FIELDS, Shape
from rundelta.model.limits import MB
from rundelta.readers.sources.source import Unreadable

log = logging.getLogger(__name__)

LONGEST_STRETCH = 64 * MB  # A large file that arrives may wait for one.
SHORTEST_STRETCH = 8 * MB
_AHEAD = 2  # How many stretches for each worker may wait in memory.


@dataclass
class _Stretch:
    leg: Leg
    reads: list[Read] = field(default_factory=list)
    next_leg: Leg | None = None  # Only if it was read to its planned end.
    is_done: bool = False


class Sharing:
    """For one job. Its own worker reads alone for as long as no other is idle, which costs nothing extra."""

    def __init__(self, job: Job, backlog: Backlog, commit: Callable[[Read], None]) -> None:
        self._job = job
        self._backlog = backlog
        self._commit = commit
        self._not_before = 0
        self._setback = LONGEST_STRETCH

    def would_gain(self, read: Read) -> bool:
        span = read.block.header.span
        is_long = read.divisible_bytes >= 4 * SHORTEST_STRETCH
        return bool(is_long and span and span.end.offset >= self._not_before and self._backlog.spare_workers())

    def share(self, leg: Leg, worker: WorkerProcess) -> Job:
        """Returns the job that reads on alone from where the sharing ends."""
        # The headers are many, and a leg needs none.
        job = replace(self._job, headers=[], leg=leg, pause=Pause())
        try:
            descriptor = open_run(job)
        except (OSError, Unreadable):
            return job
        with closing(_Team(job, leg, descriptor, self._backlog)) as team:
            is_sound = team.lead(worker, self._commit)
        self._not_before = team.leg.start.offset + self._setback
        if not is_sound:  # A file that keeps misleading us is tried ever more rarely.
            self._setback *= 2
        return replace(job, leg=team.leg, pause=Pause())


class _Team:
    def __init__(self, job: Job, leg: Leg, descriptor: int, backlog: Backlog) -> None:
        self.leg = leg  # What follows the stretches that are committed.
        self._job = job
        self._descriptor = descriptor
        self._backlog = backlog
        self._changed = threading.Condition()
        self._stretches: deque[_Stretch] = deque()
        self._cut = leg.start
        self._has_more = True
        self._helpers = 0

    def close(self) -> None:
        """A helper ends its stretch, which is then dropped."""
        with self._changed:
            self._has_more = False
            os.close(self._descriptor)
            self._changed.notify_all()

    def lead(self, worker: WorkerProcess, commit: Callable[[Read], None]) -> bool:
        """Until the file is nearly read, no helper is left, or a stretch proves wrong. False for the last."""
        while True:
            with self._changed:
                self._helpers += self._backlog.recruit(self._help) if self._has_more else 0
                first = self._stretches[0] if self._stretches else None
                mine = None if (first and first.is_done) or not self._helpers else self._claim()
                if first and not mine:
                    self._changed.wait_for(lambda: self._stretches[0].is_done)
            if mine:
                self._read(mine, worker)
            elif not first:
                return True
            elif not self._accept(first, commit):
                return False

    def _accept(self, stretch: _Stretch, commit: Callable[[Read], None]) -> bool:
        after = stretch.next_leg
        if not after or not (shape := _shape_after(self.leg.shape, stretch.leg.shape, after.shape)):
            return False
        for read in stretch.reads:
            commit(read)
        with self._changed:
            self.leg = replace(after, shape=shape)
            self._stretches.popleft()
            self._changed.notify_all()
        return True

    def _help(self, worker: WorkerProcess) -> None:
        """On an idle worker's own thread. A file that waits for it comes first."""
        try:
            worker.warm_up()  # No stretch may wait for a process to start.
            while not self._backlog.awaits_large_worker():
                with self._changed:
                    self._changed.wait_for(lambda: not self._has_more or self._has_room())
                    stretch = self._claim()
                if not stretch:
                    return
                self._read(stretch, worker)
        except Exception as error:  # The lane must outlive any fault, and the stretch is read again.
            if not self._backlog.closed:
                log.warning("A worker that helped to read %r stopped: %s.", self._job.run.path, error)
        finally:
            with self._changed:
                self._helpers -= 1

    def _has_room(self) -> bool:
        return len(self._stretches) < _AHEAD * (self._helpers + 1)

    def _claim(self) -> _Stretch | None:
        if not self._has_more or not self._has_room():
            return None
        leg, start, stop = self.leg, self._cut, None
        rest = leg.source.size - start.offset
        # They get shorter towards the end, so that all workers finish together.
        length = min(LONGEST_STRETCH, max(rest // (2 * self._helpers + 2), min(SHORTEST_STRETCH, rest * 3 // 4)))
        if rest >= SHORTEST_STRETCH // 2:
            with suppress(OSError):
                stop = next_cut(self._descriptor, start, length, leg.source.size, leg.format != "ndjson")
        if stop is None:
            self._has_more = False
            self._changed.notify_all()
            return None
        self._cut = stop
        self._stretches.append(_Stretch(replace(leg, start=start, stop=stop)))
        return self._stretches[-1]

    def _read(self, stretch: _Stretch, worker: WorkerProcess) -> None:
        try:
            with closing(worker.perform(replace(self._job, leg=stretch.leg))) as messages:
                for message in messages:
                    if isinstance(message, Read):
                        stretch.reads.append(message)
                    elif isinstance(message, Paused) and message.leg.start == stretch.leg.stop:
                        stretch.next_leg = message.leg
        finally:
            with self._changed:
                stretch.is_done = True
                self._changed.notify_all()


def _shape_after(true: Shape, assumed: Shape, found: Shape) -> Shape | None:
    """None if a reader that knew the true shape before the stretch might have folded or dropped other fields."""
    if true == assumed:
        return found
    fields = true.fields | found.fields
    is_settled = true.folded == assumed.folded == found.folded and not (true.dropped_fields or found.dropped_fields)
    return Shape(fields, true.folded) if is_settled and (len(fields) <= MAX_FIELDS or fields == true.fields) else None
