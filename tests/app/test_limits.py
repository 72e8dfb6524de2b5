"""Each limit, met by a file or request far past it, in a daemon whose workers have little memory."""

import asyncio
import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import zstandard

from rundelta.api.runtime import MOST_QUERIES, Runtime
from rundelta.model.limits import MB
from rundelta.model.memo import Memo
from rundelta.model.problems import Refusal
from support.daemon import Daemon, Runs
from support.files import as_ndjson, verdicts
from support.inline import in_process
from support.processes import children, peak_memory

WORKER_MB = 200
GOOD = as_ndjson(verdicts("P"))
DEEP = '{"id": "deep", "x": ' + "[" * 300 + "]" * 300 + "}"
BOTTOMLESS = '{"id": "deep", "x": ' + "[" * 100_000 + "]" * 100_000 + "}"


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("limits")
    limits = {
        "max_item_mb": 2,
        "max_whole_file_mb": 4,
        "max_unpacked_mb": 64,
        "max_unpack_ratio": 2,
        "max_page_mb": 0.1,
    }
    with Daemon(scratch / "runs", scratch / "state", **limits) as daemon:
        yield daemon
        assert daemon.get("/health")["status"] == "ok"
        assert max(map(peak_memory, children(daemon.process.pid))) < WORKER_MB * MB
    assert "Traceback" not in daemon.log()


@pytest.fixture
def runs(limited, tmp_path):
    return Runs(limited, tmp_path.name)


def bomb(pack, start=b""):
    """Four gigabytes, in a file of a few megabytes at most."""
    return pack(start) + pack(b"a" * 4 * MB) * 1024


FILES = {
    "bomb.ndjson.gz": (lambda: bomb(gzip.compress), "failed", "max_unpacked_mb"),
    "bomb.csv.zst": (lambda: bomb(zstandard.compress, b"id,passed\nc1,true\n"), "failed", "max_unpacked_mb"),
    "bomb.json.zst": (lambda: bomb(zstandard.compress, f'[{GOOD},"'.encode()), "partial", "max_item_mb"),
    "bomb.toon.zst": (lambda: bomb(zstandard.compress), "failed", "max_whole_file_mb"),
    "long.ndjson": (lambda: GOOD + json.dumps({"output": "a" * 3 * MB}) + "\n", "ready", "max_item_mb"),
    "long.csv": (lambda: 'id,output\nc1,fine\nc2,"' + "a\n" * 2 * MB + '"\n', "partial", "max_item_mb"),
    "deep.ndjson": (lambda: f"{GOOD}{DEEP}\n", "ready", "max_nesting"),
    "deep.json": (lambda: f"[{GOOD},{DEEP}]", "ready", "max_nesting"),
    "bottomless.ndjson": (lambda: f"{GOOD}{BOTTOMLESS}\n", "ready", "too deeply"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit_names_it(runs, name):
    content, state, limit = FILES[name]
    runs.write(name, content())
    run = runs.run(name)
    assert (run["state"], run["items"]) == (state, state != "failed")
    assert limit in run["problems"][0]["detail"] + run["problems"][0]["next_step"]


def test_problems_past_the_limit_are_counted(runs):
    runs.write("a.ndjson", GOOD + "{broken\n" * 5000)
    run = runs.run("a")
    assert (len(run["problems"]), run["more_problems"]) == (100, 4900)


def test_a_large_request_is_refused(limited):
    reply = limited.http.post("/show", content=b"a" * (MB + 1))
    assert (reply.status_code, "max_request_mb" in reply.json()["detail"]) == (413, True)


def test_a_large_page_is_shorter_and_loses_nothing(runs):
    items = verdicts("P" * 60, output="word " * 2000)
    compared = runs.compare(items, items)
    page = compared.get("/pairs")
    assert (0 < len(page["pairs"]) < 10, page["total"]) == (True, 60)
    assert compared.keys() == [item["id"] for item in items]


def test_requests_past_the_limit_are_refused_and_the_rest_answered(tmp_path):
    async def flood(runtime):
        go = threading.Event()
        waiting = [asyncio.create_task(runtime.query(go.wait, may_wait=True)) for _ in range(MOST_QUERIES)]
        await asyncio.sleep(0)
        try:
            with pytest.raises(Refusal) as refused:
                await runtime.query(lambda: True, may_wait=False)
        finally:
            go.set()
        assert (refused.value.status, refused.value.code) == (503, "busy")
        assert all(await asyncio.gather(*waiting)) and await runtime.query(lambda: True, may_wait=False)

    with in_process(tmp_path / "runs", tmp_path / "state") as service, closing(Runtime(service)) as runtime:
        asyncio.run(flood(runtime))


def test_the_cache_drops_its_oldest_entries():
    memo = Memo(10 * MB)
    for number in range(30):
        memo.put(number, bytes(MB))
    assert [number for number in range(30) if memo.peek(number)] == list(range(21, 30))


def test_callers_that_ask_together_share_one_computation():
    memo, calls, all_asking = Memo(MB), [], threading.Barrier(8)

    def ask(_):
        all_asking.wait()
        return memo.get("key", lambda: calls.append(threading.Event().wait(0.05)) or object())

    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(ask, range(8)))) == len(calls) == 1
