"""The daemon or a worker dies."""

import os
import signal

from rundelta.ingest import indexer
from rundelta.ingest.blocks import BLOCK_ITEMS
from rundelta.ingest.job import perform
from rundelta.ingest.messages import Began, Ended
from rundelta.ingest.process import WorkerDied
from support.daemon import eventually
from support.files import as_ndjson, verdicts, write_run
from support.inline import contents, in_process, rebuilt, settle
from support.processes import children, metric, run_first

COUNT = 70_000
# Once this daemon has stored its short first block and a full one, the reading stands still until the file "go" exists.
PAUSE_HALF_WAY = """
import os, time
from rundelta.ingest.recorder import Recorder
add = Recorder.add
def add_and_pause(self, read):
    add(self, read)
    while read.block.header.number and not os.path.exists({go!r}):
        time.sleep(0.02)
Recorder.add = add_and_pause
"""


def start_half_way(start, monkeypatch, tmp_path):
    """Its hashes do not compress, so the worker cannot put the rest of the run into the pipe and finish."""
    items = [{"id": number, "passed": number % 4 > 0, "hash": os.urandom(64).hex()} for number in range(COUNT)]
    write_run(tmp_path / "runs/large.ndjson", as_ndjson(items))
    run_first(monkeypatch, PAUSE_HALF_WAY.format(go=str(tmp_path / "go")))
    daemon = start()
    run = eventually(lambda: (run := daemon.get("/runs/large", wait=0))["items"] > BLOCK_ITEMS and run)
    assert (run["state"], run["items"] < COUNT) == ("indexing", True)
    return daemon


def test_kill_9_during_an_ingest_loses_and_doubles_nothing(start, monkeypatch, tmp_path):
    daemon = start_half_way(start, monkeypatch, tmp_path)
    daemon.process.kill()
    daemon.process.wait()
    kept_blocks = []

    def worker(job):
        for message in perform(job):
            kept_blocks.extend([message.kept_blocks] if isinstance(message, Began) else [])
            yield message

    with in_process(daemon.folder, daemon.state, worker) as service:
        settle(service)
        run = contents(service)["large.ndjson"]
    assert (run["state"], run["pass_rate"], [item["id"] for item in run["bodies"]]) == ("ready", 0.75, [*range(COUNT)])
    assert run == rebuilt(daemon.folder)["large.ndjson"]
    assert kept_blocks == [2], "The reading should go on from the blocks that were stored."


def test_a_dead_worker_is_replaced(start, monkeypatch, tmp_path):
    daemon = start_half_way(start, monkeypatch, tmp_path)

    def kill_workers():
        workers = children(daemon.process.pid)
        for worker in workers:
            os.kill(worker, signal.SIGKILL)
        eventually(lambda: not set(workers) & set(children(daemon.process.pid)))

    kill_workers()
    (tmp_path / "go").touch()
    run = daemon.get("/runs/large")
    assert (run["state"], run["items"], run["pass_rate"]) == ("ready", COUNT, 0.75)
    assert metric(daemon, "rundelta_failures_total", kind="worker_died") == 1

    kill_workers()  # They are idle now.
    write_run(daemon.folder / "small.ndjson", verdicts("P"))
    assert daemon.get("/runs/small")["state"] == "ready"
    assert daemon.get("/health")["status"] == "ok"


def test_a_file_that_kills_every_worker_fails_alone_and_is_tried_again_later(tmp_path, monkeypatch):
    attempts = []

    def worker(job):
        attempts.append(job.run.name)
        if job.run.name == "fatal":
            raise WorkerDied("its process ended with status -9")
        yield from perform(job)

    for name in ("fatal", "fine"):
        write_run(tmp_path / f"runs/{name}.ndjson", verdicts("P"))
    with in_process(tmp_path / "runs", tmp_path / "state", worker) as service:
        settle(service)
        runs = contents(service)
        assert (runs["fatal.ndjson"]["problems"][0]["code"], runs["fine.ndjson"]["state"]) == ("reader_failed", "ready")
        assert (attempts.count("fatal"), service.indexer.last_error) == (2, None)

    monkeypatch.setattr(indexer, "_FIRST_RETRY_SECONDS", 0)
    with in_process(tmp_path / "runs", tmp_path / "state", worker) as service:
        settle(service)
        assert attempts.count("fatal") == 6
    with in_process(tmp_path / "runs", tmp_path / "state") as service:
        settle(service)
        assert contents(service)["fatal.ndjson"]["state"] == "ready"


def test_a_reading_that_cannot_be_stored_fails_its_run_and_not_the_index(tmp_path):
    def worker(job):
        yield Ended("ready", "ndjson", metadata={"model": "\ud800"})

    write_run(tmp_path / "runs/a.ndjson", verdicts("P"))
    with in_process(tmp_path / "runs", tmp_path / "state", worker) as service:
        settle(service)
        assert (contents(service)["a.ndjson"]["state"], service.indexer.last_error) == ("failed", None)
