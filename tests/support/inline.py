"""The real service in the test's own process, with threads for workers. It starts in milliseconds."""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import msgspec

from rundelta.ingest.job import perform
from rundelta.ingest.messages import Ended, Job, Read
from rundelta.model.daemon.config import Config
from rundelta.model.jsontext import loads
from rundelta.model.limits import Limits
from rundelta.model.runs import Run, Stamp
from rundelta.queries.context import Context
from rundelta.queries.runs.descriptions import describe_run
from rundelta.queries.service import open_service
from rundelta.readers.registry import run_file
from rundelta.store.packing import unpack_frame
from support.daemon import PATIENCE


def threads_for_workers(worker=perform):
    class Worker:
        perform = staticmethod(worker)
        start = warm_up = stop = interrupt = staticmethod(lambda: None)

    return patch("rundelta.ingest.indexer.WorkerProcess", Worker)


@contextmanager
def in_process(folder, state, worker=perform, keeps_versions=False, **settings):
    """`worker` turns a job into messages. Nothing watches or scans until the test says so."""
    folder.mkdir(exist_ok=True)
    config = Config(folders=(folder,), state=state, **{"settle": 0, "workers": 1} | settings)
    with threads_for_workers(worker), open_service(config, keeps_versions) as service:
        yield service


def ask(service, query, *arguments):
    """A query's answer, as a route gets it."""
    context = Context.begin(service, "", PATIENCE)
    return context.retrying(lambda: query(context, *arguments))


def settle(service):
    """What the daemon does by itself, given time. What a first round reads can change what a second one finds."""
    for _ in range(2):
        service.scheduled_scan()
        service.await_all(time.monotonic() + PATIENCE)
        service.upkeep()
        service.await_versions([run.whole_path for run in service.index.files()])
        unread = [run.id for run in service.index.records.everything()]
        service.indexer.backlog.wait_for(unread, time.monotonic() + PATIENCE)


def contents(service, runs=None):
    """All that the index can tell of each run, by its path. By default, of each file's current content."""

    def of_run(context, run):
        with service.index.snapshot() as snapshot:
            table = context.table(snapshot, run)
            columns = {field: table.column(field) for field in table.profile.fields}
            return msgspec.to_builtins(describe_run(context, snapshot, run)) | {
                "bodies": [loads(body) for bodies in table.bodies() for body in bodies],
                "stored": sum(header.items for header in snapshot.headers(run.revision.id)),
                "types": dict(table.profile.types),
                "columns": {field: (each.kinds.tolist(), each.digests().tolist()) for field, each in columns.items()},
            }

    return {run.path: ask(service, of_run, run) for run in (service.index.newest_first() if runs is None else runs)}


def rebuilt(folder):
    with tempfile.TemporaryDirectory() as state, in_process(folder, Path(state)) as service:
        settle(service)
        return contents(service)


def read_file(path, limits=Limits()):  # noqa: B008
    """How the reading of one small file ends, and its items. No database is involved."""
    file, root = run_file(path.name), os.fsencode(path.parent)
    run = Run("id", root, os.fsencode(path.name), file.name, file.format, Stamp.of(path.stat()))
    *messages, ended = perform(Job(run, None, [], (root,), limits, False, None))
    assert isinstance(ended, Ended)
    blocks = [read.block for read in (*messages, ended.last) if isinstance(read, Read)]
    items = [loads(body) for block in blocks for _, frame in block.frames for body in unpack_frame(frame)]
    problems = [*ended.problems, *(problem for block in blocks for problem in block.header.problems)]
    return ended.ending, [] if ended.ending in ("failed", "ignored") else items, problems
