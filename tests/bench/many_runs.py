"""Measures a daemon that has many small runs and many clients, and prints a Markdown table. Needs Linux."""

import argparse
import os
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import httpx

from bench.generator import planted_pair
from bench.rounds import COMPARE, START_SECONDS, WAIT, appear, check_summary, timed
from support.daemon import Daemon, eventually
from support.files import verdicts, write_run
from support.processes import children, cpu_seconds, samples

POLLERS = 50
POLL_SECONDS = 0.5
IDLE_SECONDS = 120  # Two scheduled scans.


def files_read(daemon):
    return int(sum(each.value for each in samples(daemon) if each.name == "rundelta_reads_total"))


def idle_share(daemon):
    def used():
        return sum(map(cpu_seconds, [daemon.process.pid, *children(daemon.process.pid)]))

    time.sleep(START_SECONDS)
    before = used()
    time.sleep(IDLE_SECONDS)
    return (used() - before) / IDLE_SECONDS


def unchanged_against_health(daemon):
    tag = {"If-None-Match": daemon.http.get("/runs?newest").headers["etag"]}

    def unchanged():
        began = time.perf_counter()
        assert daemon.http.get("/runs?newest", headers=tag).status_code == 304
        return time.perf_counter() - began

    rounds = [(unchanged(), timed(daemon, "/health")) for _ in range(500)]
    return median(ours for ours, _ in rounds) / median(health for _, health in rounds)


def poll(client, stop):
    statuses, tag = Counter(), ""
    while not stop.wait(POLL_SECONDS):
        try:
            reply = client.get("/runs?newest", headers={"If-None-Match": tag})
            tag = reply.headers.get("etag", "")
            statuses[reply.status_code in (200, 304)] += 1
        except httpx.HTTPError:
            statuses[False] += 1
    return statuses


def until_listed(daemon, name):
    """The client only polls the list, so it is the watcher that must find the run."""
    began = time.perf_counter()
    write_run(daemon.folder / f"{name}.ndjson", verdicts("PF" * 10))
    eventually(lambda: daemon.get("/runs", wait=0, q=name, state="ready")["runs"])
    return time.perf_counter() - began


def during_a_large_ingest(daemon, paths):
    stop, waits = threading.Event(), []
    with httpx.Client(base_url=daemon.url, trust_env=False, timeout=30) as client, ThreadPoolExecutor(POLLERS) as pool:
        pollers = [pool.submit(poll, client, stop) for _ in range(POLLERS)]
        try:
            appear(daemon, paths)
            while not waits or daemon.get("/health")["queue_depth"]:
                waits.append(until_listed(daemon, f"fresh-{len(waits):03}"))
        finally:
            stop.set()
    return waits, sum((poller.result() for poller in pollers), Counter())


def together_against_alone(daemon, truth):
    """Each `ignore` makes a comparison that is not yet cached."""
    check_summary(daemon, truth)

    def cpu_for(field, clients):
        before = cpu_seconds(daemon.process.pid)
        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(lambda _: timed(daemon, f"{COMPARE}?ignore={field}"), range(clients)))
        return cpu_seconds(daemon.process.pid) - before

    return cpu_for("reason", 10) / cpu_for("category", 1)


def rows(scratch, count, paths, truth):
    folder, state = scratch / "runs", scratch / "state"
    for number in range(count):
        write_run(folder / f"suite-{number % 100}/run-{number}.ndjson", verdicts("PF" * 10, output=f"{number}"))
    began = time.perf_counter()
    with Daemon(folder, state) as daemon:
        daemon.http.timeout = WAIT + 30
        assert daemon.get("/runs", wait=WAIT, state="ready")["total"] == count
        yield f"First start, until {count:,} runs of 20 items are ready", f"{time.perf_counter() - began:.1f} s"
        while len(os.listdir(state / "versions")) <= count:
            time.sleep(1)
        yield "Until each has its copy too", f"{time.perf_counter() - began:.0f} s"
    began = time.perf_counter()
    with Daemon(folder, state) as daemon:
        daemon.http.timeout = WAIT + 30
        assert daemon.get("/runs", wait=WAIT, state="ready")["total"] == count
        yield "Restart, until the same", f"{time.perf_counter() - began:.1f} s, {files_read(daemon)} files read"
        yield f"Idle, over {IDLE_SECONDS} s", f"{idle_share(daemon):.2%} of a core"
        yield "A 304 on `/runs?newest`, against `/health`", f"{unchanged_against_health(daemon):.2f} x"
        waits, polls = during_a_large_ingest(daemon, paths)
        slowest = f"median {median(waits):.2f} s, slowest {max(waits):.2f} s of {len(waits)}"
        yield f"During an ingest of 2 x {truth.items:,} items: a new small run is listed as ready", slowest
        yield f"Meanwhile, {POLLERS} clients polling", f"{polls[False]} errors in {polls.total():,} requests"
        yield (
            "CPU for 10 identical new comparisons at once, against one",
            f"{together_against_alone(daemon, truth):.1f} x",
        )


def main():
    parser = argparse.ArgumentParser(prog="make bench-many ARGS=", description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--items", type=int, default=1_000_000, help="in each of the two large runs")
    parser.add_argument("--keep", type=Path, help="keep the two large runs in this folder, and use them again")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=asked.keep) as name:
        paths, truth = planted_pair(asked.keep or Path(name), asked.items, "ndjson")
        os.sync()
        print("| Metric | Result |\n|---|---|")
        for measure, result in rows(Path(name), asked.runs, paths, truth):
            print(f"| {measure} | {result} |", flush=True)


main()
