"""Works through the backlog with two lanes of workers, so that a small file never waits behind a large one."""

import logging
import os
import sqlite3
import threading
import time
from contextlib import closing

from rundelta.ingest.backlog import Backlog, Lane, Task
from rundelta.ingest.catalog import Catalog
from rundelta.ingest.job import effort, reader_failure
from rundelta.ingest.messages import Began, Ended, HandedBack, Job, Read, Unchanged
from rundelta.ingest.process import WorkerDied, WorkerProcess
from rundelta.ingest.recorder import Abandoned, Recorder
from rundelta.model.limits import MB, Limits
from rundelta.model.runs import Run

log = logging.getLogger(__name__)

SMALL_EFFORT = 8 * MB
_IDLE_SECONDS = 30.0


class Indexer:
    def __init__(self, catalog: Catalog, roots: tuple[bytes, ...], limits: Limits, workers: int | None) -> None:
        self.backlog = Backlog()
        self.last_error: str | None = None  # Why the index could not be written, until it can again.
        self._catalog = catalog
        self._roots = roots
        self._limits = limits
        lanes: list[Lane] = ["small"]
        lanes += ["large"] * (workers or min(4, os.cpu_count() or 1))
        self._workers = [WorkerProcess() for _ in lanes]
        self._threads = [
            threading.Thread(target=self._drive, args=(lane, worker), name=f"index-{lane}", daemon=True)
            for lane, worker in zip(lanes, self._workers, strict=True)
        ]

    def start(self) -> None:
        self._workers[0].start()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self.backlog.close()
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
        for run in self._catalog.index.files():
            has_settled = time.time() - run.stamp.changed_ns / 1e9 >= self._catalog.settle_seconds
            needs_check = run.revision is not None and not run.revision.verified and has_settled
            if run.id not in self.backlog and (needs_check or not run.up_to_date):
                self.ask(run, verify=needs_check)

    def _drive(self, lane: Lane, worker: WorkerProcess) -> None:
        while not self.backlog.closed:
            task = self.backlog.take(lane, _IDLE_SECONDS if lane == "large" else None)
            if task is None:
                worker.stop()
                continue
            handed_back = False
            try:
                handed_back = self._index(task, worker, attempts=2)
                self.last_error = None
            except Exception as error:
                self.last_error = f"The index cannot be written: {error}."
                log.error("%s It will be tried again.", self.last_error, exc_info=not isinstance(error, sqlite3.Error))
            if handed_back:
                self.backlog.move_to_large_lane(task)
            else:
                self.backlog.finish(task)
                self._sweep()
        worker.stop()

    def _sweep(self) -> None:
        try:
            self._catalog.index.sweep()
        except sqlite3.Error as error:
            log.warning("Old blocks could not be deleted: %s.", error)

    def _index(self, task: Task, worker: WorkerProcess, attempts: int) -> bool:
        """Returns whether the worker handed the job back."""
        job = self._job(task)
        if job is None:
            return False
        recorder = Recorder(self._catalog, job)
        try:
            try:
                return self._follow(worker, job, recorder)
            except WorkerDied as death:
                if self.backlog.closed:
                    return False
                log.warning("The worker reading %r stopped: %s.", job.run.path, death)
                if attempts == 1:
                    recorder.fail(reader_failure(str(death)))
                    return False
        except Abandoned:
            return False
        finally:
            recorder.discard()
        return self._index(task, worker, attempts - 1)

    def _job(self, task: Task) -> Job | None:
        with self._catalog.index.snapshot() as snapshot:
            run = snapshot.run(task.run_id)
            if run is None:
                return None
            previous = run.revision if run.revision and run.revision.recipe == run.recipe else None
            headers = snapshot.headers(previous.id) if previous else []
        max_effort = SMALL_EFFORT if task.lane == "small" else None
        return Job(run, previous, headers, self._roots, self._limits, task.verify, max_effort)

    @staticmethod
    def _follow(worker: WorkerProcess, job: Job, recorder: Recorder) -> bool:
        with closing(worker.perform(job)) as messages:
            for message in messages:
                match message:
                    case Began():
                        recorder.begin(message)
                    case Read():
                        recorder.add(message)
                    case Ended():
                        recorder.end(message)
                    case Unchanged():
                        recorder.end_unchanged()
                    case HandedBack():
                        return True
        return False
