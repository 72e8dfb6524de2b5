"""Several workers on one file give what one would."""

import json
import os
import random
import threading
import time

import pytest

from rundelta.ingest import blocks, indexer, job
from rundelta.ingest.messages import Paused, Read
from rundelta.ingest.process import WorkerDied
from rundelta.ingest.stretches import sharing
from rundelta.meaning.fields import flatten
from rundelta.readers.formats.tables import delimited, dialect
from rundelta.readers.sources import source
from support.daemon import PATIENCE, eventually
from support.files import append, verdicts, write_run
from support.inline import contents, in_process, rebuilt, settle
from support.processes import run_first

COUNT = 900


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    for module, name, value in (
        (source, "CHUNK_BYTES", 2000),
        (delimited, "_BYTES_AT_ONCE", 3000),
        (blocks, "BLOCK_ITEMS", 60),
        (job, "SNIFFED_BYTES", 2000),
        (dialect, "SNIFFED_BYTES", 2000),
        (sharing, "SHORTEST_STRETCH", 2000),
        (sharing, "LONGEST_STRETCH", 5000),
        (sharing, "MAX_FIELDS", 20),
        (flatten, "MAX_FIELDS", 20),
        (flatten, "MAX_TOP_FIELDS", 30),
        (indexer, "SMALL_EFFORT", 5000),
        (indexer, "cores", lambda: 3),
    ):
        monkeypatch.setattr(module, name, value)


class Watched:
    """A worker that notes the legs it is given. `meanwhile` is called with each stretch's job."""

    def __init__(self, meanwhile=lambda job: None):
        self.stretches, self.resumed, self.threads = [], [], set()
        self._meanwhile = meanwhile

    def __call__(self, given):
        if given.leg:
            (self.stretches if given.leg.stop else self.resumed).append(given.leg)
            self.threads.add(threading.current_thread())
        if given.leg and given.leg.stop:
            self._meanwhile(given)
        yield from job.perform(given)


def shared(folder, worker, workers=3):
    with in_process(folder, folder.with_name("state"), worker, workers=workers) as service:
        eventually(lambda: service.indexer.backlog.spare_workers() == workers)
        settle(service)
        assert service.indexer.last_error is None
        return contents(service)


def untidy_lines(rng):
    growth = rng.choice([0.005, 0.03, 0.3])
    for number in range(COUNT):
        item = {"id": f"c{number}", "passed": rng.random() < 0.7, "output": "word " * rng.randrange(12)}
        if rng.random() < growth and number > 150:
            member = {f"k{rng.randrange(40)}": number}
            item |= rng.choice([{"usage": member}, {"deep": {"er": member}}, {"other": member}, member])
        yield json.dumps(item) if rng.random() > 0.02 else rng.choice(["", "{broken", "[1]", '{"score": NaN}'])


def untidy_rows(rng):
    flaws = ["", "id,output,passed", "too,short", "Total,,"]
    flaws += rng.choice([[], ['odd,5" nail,true'], ['long,"' + "line\n" * 2500 + '",true'], ["id,passed,output"]])
    yield "id,output,passed"
    for number in range(COUNT):
        output = rng.choice(["plain", '"a,\nb,true\nc,""d"",false\n"', '"' + "x,y,z\n" * 20 + '"'])
        is_flawed = number > 200 and rng.random() < 0.02
        yield rng.choice(flaws) if is_flawed else f"c{number},{output},{rng.random() < 0.7}"


@pytest.mark.parametrize("seed", range(int(os.environ.get("RUNDELTA_TEST_SEEDS", 3))))
@pytest.mark.parametrize(("name", "lines"), [("a.ndjson", untidy_lines), ("a.csv", untidy_rows)])
def test_stretches_give_what_one_worker_does(seed, name, lines, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(blocks, "COPIED_BYTES", rng.choice([0, 10**9]))
    path = write_run(tmp_path / "runs" / name, "\n".join(lines(rng)) + rng.choice(["", "\n", '\n"cut']))
    worker = Watched()
    together, alone = shared(path.parent, worker)[name], rebuilt(path.parent)[name]
    assert (together, list(together["columns"])) == (alone, list(alone["columns"]))
    assert worker.stretches


def test_line_ends_in_quotes_mislead_no_cut(tmp_path):
    path = write_run(tmp_path / "runs/a.csv", verdicts("PF" * 400, output='a "b",\n' * 10))
    worker = Watched()
    assert shared(path.parent, worker)["a.csv"]["items"] == 800
    [last] = worker.resumed
    assert last.start == max((leg.stop for leg in worker.stretches), key=lambda stop: stop.offset)


def test_a_busy_or_coreless_worker_is_not_waited_for(tmp_path, monkeypatch):
    both, messages = threading.Barrier(2, timeout=PATIENCE), []

    def in_step(given):
        for message in job.perform(given):
            messages.append(type(message))
            yield message
            both.wait()

    for name in "ab":
        write_run(tmp_path / f"runs/{name}.ndjson", verdicts("PF" * 1000))
    monkeypatch.setattr(indexer, "cores", lambda: 2)
    with in_process(tmp_path / "runs", tmp_path / "state", in_step, workers=3) as service:
        service.await_all(time.monotonic() + PATIENCE)
        assert [run.items for run in service.index.files()] == [2000, 2000]
    assert (Read in messages, Paused in messages) == (True, False)


@pytest.mark.parametrize("mishap", ["death", "replaced", "truncated", "appended"])
def test_a_mishap_among_the_stretches_leaves_no_trace(mishap, tmp_path):
    path = write_run(tmp_path / "runs/a.ndjson", verdicts("PF" * 1000))
    once = threading.Semaphore()

    def meanwhile(given):
        if given.leg.start.offset < 20_000 or not once.acquire(blocking=False):
            return
        if mishap == "death":
            raise WorkerDied("its process ended with status -9")
        if mishap == "appended":
            append(path, [{"id": "late"}])
        elif mishap == "truncated":
            write_run(path, verdicts("F" * 700))
        else:
            write_run(tmp_path / "new.ndjson", verdicts("F" * 3000)).replace(path)

    assert shared(path.parent, Watched(meanwhile)) == rebuilt(path.parent)
    assert not once.acquire(blocking=False)


def test_a_small_run_does_not_wait_for_stretches(tmp_path):
    write_run(tmp_path / "runs/large.ndjson", verdicts("PF" * 1000))
    go = threading.Event()
    worker = Watched(lambda job: go.wait(PATIENCE))
    with in_process(tmp_path / "runs", tmp_path / "state", worker, workers=2) as service:
        eventually(lambda: service.indexer.backlog.spare_workers() == 2)
        service.rescan()
        eventually(lambda: len(worker.threads) == 2)
        write_run(tmp_path / "runs/small.ndjson", verdicts("P"))
        service.rescan()
        eventually(lambda: service.index.records.named("small")[0].state == "ready")
        assert len(worker.stretches) == 2
        go.set()


SHARE_EARLY = """
from rundelta.ingest import indexer
from rundelta.ingest.stretches import sharing
sharing.SHORTEST_STRETCH, indexer.cores = 1 << 20, lambda: 2
accept = sharing._Team._accept
def accept_and_tell(*arguments):
    open({told!r}, "w").close()
    return accept(*arguments)
sharing._Team._accept = accept_and_tell
"""


def test_worker_processes_pause_and_share(start, monkeypatch, tmp_path):
    run_first(monkeypatch, SHARE_EARLY.format(told=str(tmp_path / "told")))
    # The items do not compress, so the worker is held at the pipe until the daemon has asked it to pause.
    rng = random.Random(1)
    lines = [json.dumps({"id": number, "output": rng.randbytes(3000).hex()}) for number in range(4000)]
    lines[3600] = "{broken"
    write_run(tmp_path / "runs/a.ndjson", "\n".join(lines))
    run = start(workers=2).get("/runs/a", wait=PATIENCE)
    assert (run["state"], run["items"], [problem["line"] for problem in run["problems"]]) == ("ready", 3999, [3601])
    assert (tmp_path / "told").exists()
