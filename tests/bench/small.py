"""Times `rundelta compare` on a small pair beside a script that does the DuckDB join, each as a whole process."""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.generator import Truth, planted_pair
from bench.peer import QUERY

CASES = 200
ROUNDS = 15
COMMAND = [sys.executable, "-m", "rundelta", "compare"]
FORMS = {"ndjson": [], "csv": [], "ndjson, `--json`": ["--json"], "ndjson, `--fail-on worse`": ["--fail-on", "worse"]}


def peer_script(paths):
    """It imports DuckDB and nothing else."""
    is_table = paths[0].suffix == ".csv"
    query = QUERY.format(
        read="read_csv" if is_table else "read_json", accuracy='"scores.accuracy"' if is_table else "scores.accuracy"
    )
    connection = "duckdb.connect(config={'autoinstall_known_extensions': False})"
    return f"import duckdb\nprint(list({connection}.execute({query!r}, {[path.name for path in paths]}).fetchone()))"


def check_reply(summary, truth):
    counts = summary["counts"]
    changed = counts["changed"] + counts["regressed"] + counts["fixed"]
    accuracy = next(row["candidate"] for row in summary["deltas"] if row["metric"] == "scores.accuracy")
    truth.check(Truth(sum(counts.values()), changed, counts["regressed"], counts["fixed"], accuracy), "rundelta")


def check_text(printed, truth):
    """The text gives no count of changed cases, and rounds the mean."""
    assert f"on {truth.items} shared cases" in printed, printed
    assert re.search(rf"^{truth.regressed} cases? regressed and {truth.fixed} w(as|ere) fixed", printed, re.M), printed
    assert re.search(rf"^scores\.accuracy +\S+ +{truth.accuracy:.3f} ", printed, re.M), printed


def timed(command, folder, environment):
    """Seconds, CPU seconds and what it printed."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, used = time.perf_counter(), cpu()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - began, cpu() - used, done.stdout


def measure(scratch, extension, flags, rounds):
    """The medians of DuckDB's seconds, of ours, and of the rounds' ratios in time and in CPU time."""
    paths, truth = planted_pair(scratch, CASES, extension)
    # Both sides get cached bytecode, as after an install. The first round writes it, and is not counted.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    figures = []
    for _ in range(rounds + 1):
        peer, peer_cpu, row = timed([sys.executable, "-c", peer_script(paths)], paths[0].parent, environment)
        truth.check(Truth(*json.loads(row)[:5]), "DuckDB")
        ours, cpu, printed = timed([*COMMAND, *(path.name for path in paths), *flags], paths[0].parent, environment)
        check_reply(json.loads(printed), truth) if "--json" in flags else check_text(printed, truth)
        figures.append((peer, ours, ours / peer, cpu / peer_cpu))
    return map(median, zip(*figures[1:], strict=True))


def table(rounds=ROUNDS):
    yield f"\n`rundelta compare` on {CASES} cases, whole process:\n"
    yield "| Files | DuckDB script s | rundelta s | Against DuckDB | In CPU time |\n|---|---|---|---|---|"
    with tempfile.TemporaryDirectory() as scratch:
        for label, flags in FORMS.items():
            peer, ours, ratio, cpu_ratio = measure(Path(scratch), label.partition(",")[0], flags, rounds)
            yield f"| {label} | {peer:.3f} | {ours:.3f} | {ratio:.2f} x | {cpu_ratio:.2f} x |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.small", description=__doc__)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    print(*table(parser.parse_args().rounds), sep="\n")
