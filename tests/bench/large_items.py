"""Few large items, as agent traces are: time beside DuckDB, and peak memory. Every answer is checked. Needs Linux."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from bench.rounds import COMPARE, WAIT, appear, idle_daemon
from support.large_items import Traces, check_routes, check_summary
from support.processes import children, peak_memory

MB = 1e6
LIMIT_MB = 600
SIZES = {80: 3_000_000, 5000: 120_000}
BULKS, FORMATS = ("text", "messages"), ("ndjson", "csv")
AT_ONCE = 8
_PEER = """
import duckdb, json, resource, sys, time
read = "read_csv(?, max_line_size=16000000)" if sys.argv[1].endswith(".csv") else "read_json(?)"
connection = duckdb.connect(config={"autoinstall_known_extensions": False})
connection.execute("SET enable_progress_bar = false")
began = time.perf_counter()
answer = connection.execute(f'''
    SELECT count(*), count(*) FILTER (a.output <> b.output), count(*) FILTER (a.passed AND NOT b.passed),
           count(*) FILTER (b.passed AND NOT a.passed), avg(a.accuracy), avg(b.accuracy)
    FROM {read} a FULL JOIN {read} b USING (id)''', sys.argv[1:]).fetchone()
print(json.dumps([time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, answer]))
"""


def ask_duckdb(paths, traces):
    printed = subprocess.run([sys.executable, "-c", _PEER, *paths], stdout=subprocess.PIPE, check=True).stdout
    seconds, memory, row = json.loads(printed)
    regressed, fixed = len(traces.regressed), len(traces.fixed)
    assert row[:4] == [traces.rows, regressed + fixed, regressed, fixed], row
    return seconds, memory


def _check_files(fetch, traces, scratch):
    import duckdb

    file = scratch / "export.parquet"
    file.write_bytes(fetch(COMPARE + "/export", format="parquet", status="regressed"))
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as engine:
        keys = engine.execute("SELECT key FROM read_parquet(?)", [str(file)]).fetchall()
    assert keys == [(traces.key(number),) for number in traces.regressed]
    assert fetch(COMPARE + "/export", format="html").lower().startswith(b"<!doctype html>")


def measure(paths, traces):
    """Seconds until the summary and for each route, and the peaks of the daemon and of its workers."""
    with idle_daemon(paths) as daemon:
        began = time.perf_counter()
        appear(daemon, paths)
        check_summary(daemon.get(COMPARE, wait=WAIT), traces)
        cold, routes = time.perf_counter() - began, {}

        def fetch(path, **parameters):
            began = time.perf_counter()
            reply = daemon.request(path, **parameters)
            assert reply.status_code == 200, reply.text
            routes[path.removeprefix(COMPARE), parameters.get("format") or next(iter(parameters), "")] = (
                time.perf_counter() - began
            )
            return reply.content

        check_routes(fetch, traces)
        _check_files(fetch, traces, daemon.folder.parent)
        with ThreadPoolExecutor(AT_ONCE) as clients:
            pages = clients.map(lambda at: daemon.get(COMPARE + "/pairs", offset=at, limit=10), range(AT_ONCE))
            assert [page["pairs"][0]["key"] for page in pages] == list(map(traces.key, range(AT_ONCE)))
        workers = sum(map(peak_memory, children(daemon.process.pid)))
        return cold, routes, peak_memory(daemon.process.pid) - workers, workers


def report(keep=None, sizes=tuple(SIZES), bulks=BULKS, formats=FORMATS):
    print(f"\nFew large items. The limit on memory is {LIMIT_MB} MB, for the daemon and its workers together.\n")
    print(
        "| Items | KB each | Of | Files | DuckDB s | DuckDB MB | Cold s | Against DuckDB | `/pairs` s "
        "| Slowest route | Daemon + workers MB |"
    )
    print("|---" * 11 + "|")
    for rows, bulk, extension in product(sizes, bulks, formats):
        traces = Traces(rows, SIZES[rows], bulk)
        with tempfile.TemporaryDirectory() as scratch:
            folder = (keep or Path(scratch)) / f"{rows}-{bulk}-{extension}"
            if not (folder / "done").exists():
                traces.write(folder, extension)
                (folder / "done").touch()
            paths = sorted(folder.glob(f"*.{extension}"))
            ask_duckdb(paths, traces)  # This brings the files into the page cache.
            peer, peer_memory = ask_duckdb(paths, traces)
            cold, routes, own, workers = measure(paths, traces)
        slowest = max(routes, key=routes.get)
        total = f"{(own + workers) / MB:,.0f}{'' if own + workers <= LIMIT_MB * MB else ', **over**'}"
        print(
            f"| {rows:,} | {traces.size / 1000:,.0f} | {bulk} | {extension} | {peer:.2f} | {peer_memory / MB:,.0f} "
            f"| {cold:.2f} | {cold / peer:.1f} x | {routes['/pairs', '']:.2f} "
            f"| `{' '.join(slowest).strip()}` {routes[slowest]:.1f} s "
            f"| {own / MB:,.0f} + {workers / MB:,.0f} = {total} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--of", nargs="+", choices=BULKS, default=BULKS)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--keep", type=Path, help="keep the generated runs in this folder, and use them again")
    asked = parser.parse_args()
    report(asked.keep, asked.items, asked.of, asked.formats)
