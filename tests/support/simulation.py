"""How often the comparison code raises a signal between two runs of one unchanged system.

PYTHONPATH=tests .venv/bin/python -m support.simulation 5000
"""

import sys
from collections import Counter
from itertools import count

import numpy as np

from rundelta.analysis.pair.comparison import EVERY_PAIR, Comparison
from rundelta.analysis.pair.deltas import delta_rows
from rundelta.meaning.fields.profile import Profile
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.encoding import encode
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.memo import Memo
from rundelta.model.settings import NO_SETTINGS

FAMILIES = ("pass_rate", "quality", "cost", "latency", "tokens")
_identities = count()


class ArrayTable:
    """As much of model.table.Table as deltas need, so that thousands of comparisons need no files."""

    def __init__(self, fields):
        encoded = {name: encode(values.tolist()) for name, values in fields.items()}
        self._columns = {name: column for name, (column, _) in encoded.items()}
        self.identity, self.count = next(_identities), len(fields["id"])
        stats = {name: FieldStats.of(*pair) for name, pair in encoded.items()}
        self.profile = Profile.of(self.count, [stats], (), from_table=False)

    def column(self, field, folded=frozenset()):
        return self._columns[field]


def system(rng, cases, trials=1):
    """Each case has its own difficulty and size, and each run of it its own luck."""
    ids = np.repeat(np.arange(cases), trials)
    ease, size = rng.beta(4, 2, cases)[ids], rng.lognormal(0, 0.8, cases)[ids]

    def run(drift=1.0):
        def luck(spread):
            return rng.normal(0, spread, len(ids))

        return {
            "id": ids,
            "passed": rng.random(len(ids)) < ease,
            "scores.accuracy": np.clip(ease + luck(0.15), 0, 1),
            "scores.relevance": np.clip(ease + 0.2 + luck(0.1), 0, 1),
            "scores.tone": np.clip(np.round(1 + 4 * ease + luck(0.8)), 1, 5),
            "scores.style": np.clip(np.round(10 * ease + luck(1.5)), 0, 10),
            "scores.grounded": rng.random(len(ids)) < ease,
            "scores.valid": rng.random(len(ids)) < 0.95,
            "cost_usd": 0.01 * size * np.exp(luck(0.3)),
            "latency_ms": 400 * size * np.exp(luck(0.5)) * drift,
            "output_tokens": np.round(200 * size * np.exp(luck(0.3))),
        }

    return run


def identical(rng, cases):
    run = system(rng, cases)
    return run(), run()


def with_trials(rng, cases):
    run = system(rng, cases, trials=3)
    return run(), run()


def drifting(rng, cases):
    """The machine is about 5% faster or slower from one whole run to the next."""
    run = system(rng, cases)
    return run(np.exp(rng.normal(0, 0.05))), run(np.exp(rng.normal(0, 0.05)))


def skewed(rng, cases):
    """One case in ten drops far and the rest gain a little, so that the true mean does not move."""
    ids, before = np.arange(cases), rng.uniform(0.5, 0.9, cases)
    change = np.where(rng.random(cases) < 0.1, -0.45, 0.05) + rng.normal(0, 0.01, cases)
    return {"id": ids, "score": before}, {"id": ids, "score": before + change}


def false_alarms(make_runs, cases, rounds, seed=1):
    """For each family of tests, the share of rounds in which any of its metrics gave a signal."""
    rng, memo, alarms = np.random.default_rng(seed), Memo(1 << 22), Counter()
    for _ in range(rounds):
        sides = [RunReading(ArrayTable(run), NO_SETTINGS, NO_SETTINGS, memo) for run in make_runs(rng, cases)]
        (rows,) = delta_rows(Comparison(sides), [EVERY_PAIR])
        moved = [row for row in rows if row.signal not in ("unclear", "unchanged")]
        alarms.update({row.metric if row.metric == "pass_rate" else row.kind for row in moved})
    return {family: alarms[family] / rounds for family in FAMILIES}


if __name__ == "__main__":
    print("| Runs | Cases |", " | ".join(FAMILIES), "|")
    for kind, sizes in ((identical, (30, 200)), (with_trials, (30, 200)), (drifting, (200,)), (skewed, (10, 30))):
        for size in sizes:
            shares = false_alarms(kind, size, int(sys.argv[1])).values()
            print(f"| {kind.__name__} | {size} |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)
