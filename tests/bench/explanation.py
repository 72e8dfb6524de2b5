"""What patterns and failure groups add to a summary of the benchmark's runs, once they are indexed.

PYTHONPATH=tests .venv/bin/python -m bench.explanation FOLDER [ITEMS]
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np

from bench.generator import NAMES, planted_pair
from rundelta.cli.tuning import collect_seldom, tune_malloc, tune_numpy
from rundelta.queries.compare import explanation
from rundelta.queries.compare.summary import compare_runs
from rundelta.queries.parameters import CompareQuery
from support.inline import ask, in_process, settle

ROUNDS = 5


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


def one_round(folder, state):
    """Wall and CPU seconds of the whole summary and of each part, in a new service with nothing cached."""
    spent = {}

    def timed(name, work):
        def run(*arguments):
            began, result = clocks(), work(*arguments)
            spent[name] = clocks() - began
            return result

        return run

    with (
        in_process(folder, state) as service,
        patch.object(explanation, "_patterns", timed("patterns", explanation._patterns)),
        patch.object(explanation, "_failure_groups", timed("failure groups", explanation._failure_groups)),
    ):
        settle(service)
        assert timed("summary", ask)(service, compare_runs, *NAMES, CompareQuery(wait=300)).complete
    return spent


if __name__ == "__main__":
    collect_seldom(), tune_malloc(), tune_numpy()
    paths, _ = planted_pair(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1_000_000, "ndjson")
    with tempfile.TemporaryDirectory() as scratch:
        rounds = [one_round(paths[0].parent, Path(scratch)) for _ in range(ROUNDS + 1)][1:]  # The first one indexes.
    for spent in rounds:
        spent["the rest"] = spent.pop("summary") - sum(spent.values())
    for part in rounds[0]:
        for clock, name in enumerate(("wall", "CPU")):
            share = median(spent[part][clock] / spent["the rest"][clock] for spent in rounds)
            print(f"{part:15} {name:4} {median(spent[part][clock] for spent in rounds):.3f} s  {share:.0%}")
