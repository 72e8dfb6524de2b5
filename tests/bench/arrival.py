"""Measures one file arriving beside an indexed baseline, with one worker and with one a core. Prints a Markdown table.

PYTHONPATH=tests .venv/bin/python -m bench.arrival
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.generator import planted_pair
from bench.peer import ask_duckdb
from bench.rounds import START_SECONDS, WAIT, appear, check_summary
from support.daemon import Daemon


def arrival(paths, truth, **settings):
    """Seconds from when the candidate appears until it is read, and until the full summary."""
    with (
        tempfile.TemporaryDirectory(dir=paths[0].parent) as scratch,
        Daemon(Path(scratch, "runs"), Path(scratch, "state"), **settings) as daemon,
    ):
        daemon.http.timeout = WAIT + 30
        appear(daemon, paths[:1])
        daemon.get("/runs", wait=WAIT)
        time.sleep(START_SECONDS)
        began = time.perf_counter()
        appear(daemon, paths[1:])
        daemon.get("/runs/candidate/items", limit=1, wait=WAIT)
        read = time.perf_counter() - began
        check_summary(daemon, truth)
        return read, time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--extensions", nargs="+", default=["ndjson", "csv"])
    parser.add_argument("--folder", type=Path, help="Where generated files are kept between runs.")
    asked = parser.parse_args()
    print("| Files | Workers | Read s | Summary s | Against DuckDB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        for extension in asked.extensions:
            paths, truth = planted_pair(asked.folder or Path(name), asked.items, extension)
            rounds = {"One": [], "One a core": []}
            for _ in range(asked.rounds):
                peer, _ = ask_duckdb(paths, truth)
                for figures, settings in zip(rounds.values(), ({"workers": 1}, {}), strict=True):
                    read, whole = arrival(paths, truth, **settings)
                    figures.append((read, whole, whole / peer))
            for workers, figures in rounds.items():
                read, whole, ratio = map(median, zip(*figures, strict=True))
                print(f"| {extension} | {workers} | {read:.2f} | {whole:.2f} | {ratio:.2f} x |")


if __name__ == "__main__":
    main()
