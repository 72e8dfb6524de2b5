"""Measures the first page of a suite's /cases beside one DuckDB pivot, and prints a Markdown table.

PYTHONPATH=tests .venv/bin/python -m bench.history
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

import duckdb
import numpy as np

from bench.rounds import WAIT
from support.daemon import Daemon
from support.files import write_run
from support.history_simulation import Evals

PIVOT = (
    "PIVOT (SELECT id, filename, passed FROM read_json('{}/*.ndjson', filename = true)) ON filename USING first(passed)"
)
BROKEN = 20


def write(folder, number, passes, rng):
    items = [
        {
            "id": f"case-{case:04}",
            "input": f"What should the customer of order {case} be told?",
            "output": f"Answer {rng.integers(1000)} to the customer of order {case}.",
            "passed": bool(passed),
            "score": round(0.2 + 0.6 * passed + 0.2 * rng.random(), 3),
            "latency_ms": round(400 * rng.lognormal(0, 0.3), 1),
            "model": "bot-v1",
        }
        for case, passed in enumerate(passes)
    ]
    write_run(folder / f"run-{number}.ndjson", items, 1_700_000_000 + 60 * number)


def timed(ask):
    began = time.perf_counter()
    return ask(), time.perf_counter() - began


def measure(folder, state, runs, shares, broke, rng):
    """Seconds for each step. Every answer is checked against what was planted."""
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as peer:
        peer.execute("SET enable_progress_bar = false")
        _, pivot = timed(lambda: peer.execute(f"CREATE TABLE pivoted AS {PIVOT.format(folder)}"))
        assert peer.execute("SELECT count(*) FROM pivoted").fetchone() == (len(shares),)
    with Daemon(folder, state, settle=0) as daemon:
        daemon.http.timeout = WAIT + 30

        def page(count):
            assert daemon.get("/runs", wait=WAIT, state="ready", limit=1)["total"] == count
            reply, seconds = timed(lambda: daemon.request(f"/suites/{folder.name}/cases"))
            found = {case["key"]: case["since"] for case in reply.json()["cases"] if case["state"] == "broken"}
            planted = {f"case-{len(shares) - BROKEN + n:04}": f"run-{run}" for n, run in enumerate(broke)}
            assert planted.items() <= found.items() and len(reply.json()["runs"]) == count
            return seconds

        first = page(runs)
        write(folder, runs, shares[:, runs], rng)
        after_one_more = page(runs + 1)
        _, changes = timed(lambda: daemon.get(f"/suites/{folder.name}/changes"))
    (folder / f"run-{runs}.ndjson").unlink()
    return pivot, first, after_one_more, changes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    asked, rng = parser.parse_args(), np.random.default_rng(1)
    shares, broke = Evals(runs=asked.runs + 1, cases=asked.cases).draw(rng, BROKEN)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "nightly")
        for number in range(asked.runs):
            write(folder, number, shares[:, number], rng)
        rounds = [
            measure(folder, Path(name, f"state-{n}"), asked.runs, shares, broke, rng) for n in range(asked.rounds)
        ]
    seconds = list(map(median, zip(*rounds, strict=True)))
    labels = ("DuckDB's pivot", "First page of `/cases`", "The same after one more run", "Then `/changes`")
    print("| Step | Seconds | Against DuckDB |\n|---|---|---|")
    for label, each in zip(labels, seconds, strict=True):
        print(f"| {label} | {each:.3f} | {each / seconds[0]:.2f} x |")


if __name__ == "__main__":
    main()
