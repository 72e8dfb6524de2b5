"""Times a real daemon beside DuckDB on the same files, and prints Markdown tables. Needs Linux."""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from bench import large_items, rounds, small
from bench.generator import planted_pair
from bench.peer import ask_duckdb

MB = 1e6
SHAPES = {
    "ndjson": ("ndjson", False),
    "zst": ("ndjson.zst", False),
    "gz": ("ndjson.gz", False),
    "csv": ("csv", False),
    "json": ("json", False),
    "parquet": ("parquet", False),
    "untidy": ("ndjson", True),
}
TIMES = {
    "cold": "Cold: both files appear, until the full summary",
    "live": "Live: the last lines are appended, until the full summary",
    "first pairs": "First 100 pairs of a cold pair (`wait=0`)",
    "later": "The slowest later page, or the summary again",
    "new view": "The slowest first page under a new sort or filter",
}


def measure(paths, truth, count, in_full):
    """Each figure's median, and each time's median ratio to DuckDB's in the same round."""
    figures, ratios = defaultdict(list), defaultdict(list)
    ask_duckdb(paths, truth)  # This brings the files into the page cache.
    for _ in range(count):
        peer, peer_memory = ask_duckdb(paths, truth)
        ours = rounds.cold(paths, truth, with_pages=in_full)
        if in_full:
            ours |= rounds.live(paths, truth) | rounds.first_pairs(paths)
        for name, value in (ours | {"peer": peer, "peer memory": peer_memory}).items():
            figures[name].append(value)
            ratios[name].append(value / peer)
    return ({name: median(values) for name, values in each.items()} for each in (figures, ratios))


def time_rows(figures, ratios):
    yield "| Metric | Seconds | Against DuckDB |\n|---|---|---|"
    for name, label in TIMES.items():
        slowest = max((key for key in ratios if key == name or key[0] == name), key=ratios.get)
        which = "" if slowest == name else f" (`{slowest[1]}`)"
        yield f"| {label}{which} | {figures[slowest]:.3f} | {ratios[slowest]:.3f} x |"


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cold-only", action="store_true", help="skip every other measure")
    parser.add_argument("--no-large", action="store_true", help="skip the runs of few large items")
    parser.add_argument("--keep", type=Path, help="keep the generated runs in this folder, and use them again")
    parser.add_argument("--verbose", action="store_true", help="print every figure to standard error")
    asked = parser.parse_args()

    print("| Files | Items | MB a side | DuckDB s | DuckDB MB | Cold s | Against DuckDB | Peak MB | Index / files |")
    print("|---" * 9 + "|")
    details = []
    for items in asked.items:
        for shape in asked.shapes:
            with tempfile.TemporaryDirectory() as scratch:
                paths, truth = planted_pair(asked.keep or Path(scratch), items, *SHAPES[shape])
                in_full = shape == "ndjson" and not asked.cold_only
                figures, ratios = measure(paths, truth, asked.rounds, in_full)
                size = sum(path.stat().st_size for path in paths)
            print(
                f"| {shape} | {items:,} | {size / 2 / MB:,.0f} | {figures['peer']:.2f} "
                f"| {figures['peer memory'] / MB:,.0f} | {figures['cold']:.2f} | {ratios['cold']:.2f} x "
                f"| {figures['memory'] / MB:,.0f} | {figures['index'] / size:.2f} |",
                flush=True,
            )
            if in_full:
                details += [f"\nPlain NDJSON, {items:,} items a side:\n", *time_rows(figures, ratios)]
            for name in figures if asked.verbose else ():
                print(f"  {name}: {figures[name]:.3f} ({ratios[name]:.3f} x)", file=sys.stderr)
    print(*details, *([] if asked.cold_only else small.table()), sep="\n")
    if not asked.cold_only and not asked.no_large:
        large_items.report(asked.keep)


main()
