"""A file is read in time, before its next write replaces it."""

import os
import threading
import time

import watchfiles

from rundelta.ingest import indexer
from rundelta.ingest.folders.watcher import Watcher
from rundelta.ingest.job import perform
from rundelta.model.daemon.config import Config
from rundelta.queries.service import open_service
from support.daemon import PATIENCE
from support.files import verdicts, write_run


def test_no_file_waits_for_the_start_of_a_second_worker(tmp_path, monkeypatch):
    is_starting, has_started, made = threading.Event(), threading.Event(), []

    class Worker:
        """The first is busy until the second begins its start, which lasts as long as the test."""

        start = stop = interrupt = staticmethod(lambda: None)

        def __init__(self):
            made.append(self)

        def warm_up(self):
            is_starting.set()
            has_started.wait(PATIENCE)

        def perform(self, job):
            if self is not made[0]:
                self.warm_up()
            for message in perform(job):
                yield message
                is_starting.wait(PATIENCE)

    monkeypatch.setattr(indexer, "WorkerProcess", Worker)
    monkeypatch.setattr(indexer, "_RELIEF_SECONDS", 0.01)
    for name in "abc":
        write_run(tmp_path / "runs" / f"{name}.jsonl", verdicts("PF"))
    with open_service(Config(folders=(tmp_path / "runs",), state=tmp_path / "state", workers=1)) as service:
        service.await_all(time.monotonic() + PATIENCE / 2)
        states = [run.state for run in service.index.files()]
        has_started.set()
    assert (is_starting.is_set(), states) == (True, ["ready"] * 3)


def test_a_new_folder_is_looked_at_again_once_it_is_surely_watched(tmp_path, monkeypatch):
    (new := tmp_path / "new").mkdir()
    batches, seen = [set(), {(watchfiles.Change.added, str(new))}, set(), set()], []
    monkeypatch.setattr(watchfiles, "watch", lambda *folders, **options: batches)
    Watcher(os.fsencode(tmp_path), lambda root, paths: seen.extend(paths), lambda root: set())._watch(None)
    assert seen == [os.fsencode(path) for path in (tmp_path, new, new)]
