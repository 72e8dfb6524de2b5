"""Works through the backlog with two lanes of workers, so that a small file never waits behind a large one."""

import logging
import os
import sqlite3
import threading
import time
from collections import Counter
from contextlib import closing, suppress

from rundelta.ingest.backlog import Backlog, Lane, Task
from rundelta.ingest.catalog import Catalog
from rundelta.ingest.job import effort, reader_failure
from rundelta.ingest.light import is_light, perform_here
from rundelta.ingest.messages import Began, Ended, HandedBack, Job, Paused, Read, Unchanged
from rundelta.ingest.process import WorkerDied, WorkerProcess
from rundelta.ingest.recorder import Abandoned, Recorder
from rundelta.ingest.stretches.sharing import Sharing
from rundelta.model.limits import MB, Limits
from rundelta.model.runs import Run
from rundelta.store.index import IndexDamaged

log = logging.getLogger(__name__)

SMALL_EFFORT = 8 * MB
_IDLE_SECONDS = 30.0
_STAND_BY_SECONDS = 5.0  # A short command is over before then, and starts no worker in vain.
# A file's size can hide its cost, as when it unpacks a thousandfold. A second worker then relieves the small lane.
_RELIEF_SECONDS = 0.3
_FIRST_RETRY_SECONDS = 20.0
_LAST_RETRY_SECONDS = 3600.0


def cores() -> int:
    """Those that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Indexer:
    def __init__(self, catalog: Catalog, roots: tuple[bytes, ...], limits: Limits, workers: int | None) -> None:
        large_workers = workers or min(4, cores())
        self.backlog = Backlog(coreless=max(0, large_workers - cores()))
        self.failures: Counter[str] = Counter(index_damaged=int(catalog.index.was_damaged_at_start))
        self._catalog = catalog
        self._roots = roots
        self._limits = limits
        self._stalled: dict[str, str] = {}  # The runs whose reading could not be stored, and why.
        self._retries: dict[str, tuple[float, float]] = {}  # When to try a fatal file again, and the pause until then.
        self._is_warm = threading.Event()
        self._reads_light_files = False
        lanes: list[tuple[Lane, float]] = [("small", 0), ("small", _RELIEF_SECONDS)]
        lanes += [("large", 0)] * large_workers
        self._workers = [WorkerProcess() for _ in lanes]
        self._standing_by = self._workers[2:4]  # Enough for a pair of large runs, which then need not wait for a start.
        self._threads = [
            threading.Thread(target=self._drive, args=(worker, *lane), name=f"index-{lane[0]}", daemon=True)
            for lane, worker in zip(lanes, self._workers, strict=True)
        ]

    @property
    def last_error(self) -> str | None:
        """Why the index is falling behind the files, for as long as it is."""
        index = self._catalog.index
        if index.damage:
            return f"{index.path} is damaged ({index.damage}), and is about to be rebuilt."
        if index.write_error:
            return _cannot_write(index.write_error)
        stalled = ((index.get(run_id), cause) for run_id, cause in list(self._stalled.items()))
        return next((cause for run, cause in stalled if run and not run.up_to_date), None)

    def start(self, reads_light_files: bool = False) -> None:
        """A command reads light files in its own process. A daemon has requests to answer, and reads none."""
        self._reads_light_files = reads_light_files
        if not reads_light_files:
            self._workers[0].start()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self.backlog.close()
        self._is_warm.set()
        for worker in self._workers:
            worker.interrupt()
        for thread in self._threads:
            thread.join()

    def ask(self, run: Run, verify: bool = False) -> None:
        before = run.revision.source if run.revision and run.revision.ending else None
        has_grown = before is not None and before.inode == run.stamp.inode and before.size < run.stamp.size
        unread = run.stamp.size - (before.size if before and has_grown else 0)
        lane: Lane = "small" if effort(run, unread) <= SMALL_EFFORT else "large"
        self.backlog.add(Task(run.id, lane, run.stamp.modified_ns, verify))

    def catch_up(self) -> None:
        """Queue what an error left unread, and the full check of each appended file that has settled."""
        index = self._catalog.index
        for known in (self._stalled, self._retries):
            for run_id in [run_id for run_id in list(known) if not index.get(run_id)]:
                known.pop(run_id, None)
        for run in index.records.everything():
            needs_check = run.revision is not None and not run.revision.verified and self._is_due_for_check(run)
            if (needs_check or not run.up_to_date) and run.id not in self.backlog:
                self.ask(run, verify=needs_check)

    def _is_due_for_check(self, run: Run) -> bool:
        if run.state == "failed":
            return time.monotonic() >= self._retries.get(run.id, (0, 0))[0]
        return abs(time.time() - run.stamp.changed_ns / 1e9) >= self._catalog.settle_seconds

    def mend(self) -> None:
        """If the index has proved damaged, start a new one and read every file again."""
        with self._catalog.lock:
            if self._catalog.mend():
                self.failures["index_damaged"] += 1
                for run in self._catalog.index.records.everything():
                    self.ask(run)

    def _drive(self, worker: WorkerProcess, lane: Lane, patience: float) -> None:
        is_kept_warm = worker is self._workers[0] or worker in self._standing_by
        if patience:  # While the first worker is still starting, a second would be no quicker.
            self._is_warm.wait()
            self.backlog.pause(patience)
        idle_seconds: float | None = _STAND_BY_SECONDS if is_kept_warm else _IDLE_SECONDS
        is_cold = bool(patience)
        while not self.backlog.closed:
            # A file that waited for this worker's start could be overwritten meanwhile, while the first one sat idle.
            if is_cold and self.backlog.take(lane, None, patience, claims=False):
                is_cold = False
                with suppress(WorkerDied, OSError):  # Its first job tries again.
                    worker.warm_up()
            task = self.backlog.take(lane, idle_seconds, patience)
            if task is None and is_kept_warm:
                idle_seconds = None
                with suppress(WorkerDied, OSError):  # Its first job tries again.
                    worker.start()
            elif task is None:
                worker.stop()
                is_cold = bool(patience)
            elif not isinstance(task, Task):
                task(worker)
            elif self._attempt(task, worker):
                self.backlog.move_to_large_lane(task)
            else:
                self.backlog.finish(task)
                with suppress(sqlite3.Error, IndexDamaged):  # The index notes either, and upkeep sweeps too.
                    self._catalog.index.sweep()
        worker.stop()

    def _attempt(self, task: Task, worker: WorkerProcess) -> bool:
        """Returns whether the worker handed the job back. Never raises, since the lane must outlive any fault."""
        try:
            try:
                handed_back = self._index(task, worker, attempts=2)
            except IndexDamaged:
                self.mend()
                return False
        except Exception as error:
            is_storage = isinstance(error, sqlite3.OperationalError)
            cause = _cannot_write(str(error)) if is_storage else f"Indexing stopped: {error}. It is tried again."
            self.failures["index_write" if is_storage else "indexing"] += 1
            if cause not in list(self._stalled.values()):
                log.error("%s", cause, exc_info=not isinstance(error, sqlite3.Error | OSError))
            self._stalled[task.run_id] = cause
            return False
        self._stalled.pop(task.run_id, None)
        return handed_back

    def _index(self, task: Task, worker: WorkerProcess, attempts: int) -> bool:
        job = self._job(task)
        if job is None:
            return False
        recorder = Recorder(self._catalog, job)
        try:
            try:
                handed_back = self._follow(worker, job, recorder)
                self._retries.pop(task.run_id, None)
                return handed_back
            except WorkerDied as death:
                if self.backlog.closed:
                    return False
                self.failures["worker_died"] += 1
                log.warning("The worker reading %r stopped: %s.", job.run.path, death)
                if attempts == 1:
                    return self._give_up(job, recorder, str(death))
            except (ValueError, TypeError, OverflowError, RecursionError) as error:
                log.exception("What was read from %r cannot be stored.", job.run.path)
                return self._give_up(job, recorder, f"{type(error).__name__}: {error}")
        except Abandoned:
            return False
        finally:
            recorder.discard()
        return self._index(task, worker, attempts - 1)

    def _give_up(self, job: Job, recorder: Recorder, cause: str) -> bool:
        """The cause may have been the machine's, such as a lack of memory, so the file is tried ever more rarely."""
        pause = min(max(2 * self._retries.get(job.run.id, (0, 0))[1], _FIRST_RETRY_SECONDS), _LAST_RETRY_SECONDS)
        self._retries[job.run.id] = (time.monotonic() + pause, pause)
        recorder.end(Ended("failed", job.run.format, (reader_failure(cause),), may_pass=True))
        return False

    def _job(self, task: Task) -> Job | None:
        with self._catalog.index.snapshot() as snapshot:
            run = snapshot.run(task.run_id)
            if run is None:
                return None
            previous = run.revision if run.revision and run.revision.recipe == run.recipe else None
            headers = snapshot.headers(previous.id) if previous else []
        max_effort = SMALL_EFFORT if task.lane == "small" else None
        index = self._catalog.index
        return Job(
            run, previous, headers, self._roots, self._limits, task.verify, max_effort, index.path.parent, index.scratch
        )

    def _follow(self, worker: WorkerProcess, job: Job, recorder: Recorder) -> bool:
        sharing = Sharing(job, self.backlog, recorder.add)
        while True:
            is_read_here = self._reads_light_files and is_light(job)
            messages = perform_here(job, lambda: self.backlog.closed) if is_read_here else worker.perform(job)
            with closing(messages):
                for message in messages:
                    self._is_warm.set()
                    match message:
                        case Began():
                            recorder.begin(message)
                        case Read():
                            job.pause.is_asked = job.pause.is_asked or sharing.would_gain(message)
                            recorder.add(message)
                        case Ended():
                            recorder.end(message)
                        case Unchanged():
                            recorder.end_unchanged()
            if not isinstance(message, Paused):
                return isinstance(message, HandedBack)
            job = sharing.share(message.leg, worker)


def _cannot_write(cause: str) -> str:
    return f"The index cannot be written: {cause}. Make room in the state folder; indexing then goes on by itself."
