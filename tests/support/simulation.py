"""How often the comparison code gives a signal, in seeded worlds whose truth is known.

PYTHONPATH=tests .venv/bin/python -m support.simulation 4000
"""

import sys
from functools import partial
from itertools import count
from types import SimpleNamespace

import numpy as np

from rundelta.analysis.history.past import learned_drift, learned_floor
from rundelta.analysis.history.timeline import Member, Timeline, Traits
from rundelta.analysis.pair.comparison import EVERY_PAIR, Comparison
from rundelta.analysis.pair.deltas import Noise, above_noise, delta_rows
from rundelta.meaning.configuration import Likeness
from rundelta.meaning.fields.profile import Profile
from rundelta.meaning.reading import RunReading
from rundelta.meaning.together import JointReading
from rundelta.model.columns.column import Column
from rundelta.model.columns.encoding import encode
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.memo import Memo
from rundelta.model.settings import NO_SETTINGS
from rundelta.stats.series.noise import FEWEST_DRIFTS, FEWEST_MOVES

_identities = count()


class ArrayTable:
    """A table held in arrays, so that thousands of comparisons need no files."""

    def __init__(self, fields):
        self._fields = fields
        encoded = {name: encode(values.tolist()) for name, values in fields.items()}
        self._columns = {name: column for name, (column, _) in encoded.items()}
        self.identity, self.count = next(_identities), len(fields["id"])
        stats = {name: FieldStats.of(*pair) for name, pair in encoded.items()}
        self.profile = Profile.of(self.count, [stats], (), from_table=False)

    def column(self, field, folded=frozenset()):
        return self._columns.get(field) or Column.missing(self.count)

    def column_at(self, field, rows):
        return self.column(field).take(rows)

    def fitting(self, rows):
        return len(rows)

    def texts(self, field, rows, shorten=str):
        return list(map(str, self._fields[field][rows].tolist()))

    def items(self, rows):
        return [{name: values[row].item() for name, values in self._fields.items()} for row in rows]


class World:
    """Some runs, of which the last two are compared and all but the last are the history."""

    def __init__(self, runs):
        memo = Memo(1 << 26)
        readings = [RunReading(ArrayTable(run), NO_SETTINGS, NO_SETTINGS, memo) for run in runs]
        self.comparison, self.timeline = Comparison(readings[-2:]), None
        if len(runs) > 2:
            joint = JointReading(readings[-2:], key=self.comparison.key)
            self.timeline = Timeline([_member(reading) for reading in readings[:-1]], joint)
        (rows,) = delta_rows(self.comparison, [EVERY_PAIR])
        floors = [learned_floor(self.timeline, row, True) for row in rows if len(runs) > FEWEST_MOVES + 1]
        timings = [row for row in rows if row.kind == "latency" and len(runs) > FEWEST_DRIFTS + 1]
        drifts = {row.metric: drift for row in timings if (drift := learned_drift(self.timeline, row)) is not None}
        self.floors = list(filter(None, floors))
        self.noise = Noise.of(self.floors, drifts)
        self.rows = above_noise(rows, self.noise)

    def sliced_rows(self, slices):
        groups = np.array_split(np.arange(len(self.comparison)), slices)
        tables = delta_rows(self.comparison, groups, slices=slices)
        return [row for table in tables for row in above_noise(table, Noise(drifts=self.noise.drifts), slices)]


def _member(reading):
    run = SimpleNamespace(id=str(reading.table.identity), declared=NO_SETTINGS)
    return Member(run, reading.identity, Traits(0, False, Likeness(None, 0)), lambda: reading)


def system(rng, cases, trials=1, runs=2, drift=0.0, drop=0.0):
    """Each case has its own difficulty and size, and each run of it its own luck. The last run may pass less often."""
    ids = np.repeat(np.arange(cases), trials)
    ease, size = rng.beta(4, 2, cases)[ids], rng.lognormal(0, 0.8, cases)[ids]

    def run(passing):
        def luck(spread):
            return rng.normal(0, spread, len(ids))

        return {
            "id": ids,
            "passed": rng.random(len(ids)) < ease * passing,
            "scores.accuracy": np.clip(ease + luck(0.15), 0, 1),
            "scores.relevance": np.clip(ease + 0.2 + luck(0.1), 0, 1),
            "scores.tone": np.clip(np.round(1 + 4 * ease + luck(0.8)), 1, 5),
            "scores.style": np.clip(np.round(10 * ease + luck(1.5)), 0, 10),
            "scores.grounded": rng.random(len(ids)) < ease,
            "scores.valid": rng.random(len(ids)) < 0.95,
            "cost_usd": 0.01 * size * np.exp(luck(0.3)),
            "latency_ms": 400 * size * np.exp(luck(0.5) + rng.normal(0, drift)),
            "output_tokens": np.round(200 * size * np.exp(luck(0.3))),
        }

    return [*(run(1) for _ in range(runs - 1)), run(1 - drop * 1.5)]


def timings(rng, cases, runs=2, drift=0.05, luck=0.5, slower=1.0):
    """The machine is faster or slower by about `drift` from one whole run to the next."""
    size, factors = rng.lognormal(5, 0.8, cases), np.exp(rng.normal(0, drift, runs))
    factors[-1] *= slower
    return [{"id": np.arange(cases), "latency_ms": size * f * rng.lognormal(0, luck, cases)} for f in factors]


def skewed(rng, cases, share=0.1):
    """Some cases drop far and the rest gain a little, so that the true mean does not move."""
    ids, before = np.arange(cases), rng.uniform(0.5, 0.9, cases)
    change = np.where(rng.random(cases) < share, -0.45, 0.45 * share / (1 - share)) + rng.normal(0, 0.01, cases)
    return {"id": ids, "score": before}, {"id": ids, "score": np.minimum(1, before + change)}


def conversations(rng, cases, turns=5, uneven=False):
    """In each run a conversation goes well or badly as a whole, and so do most of its turns."""
    sizes = 1 + rng.geometric(1 / (turns - 1), cases // turns) if uneven else np.full(cases // turns, turns)
    talk = np.repeat(np.arange(len(sizes)), sizes)
    ids = np.array([f"chat-{number}/turn-{turn}" for number, size in enumerate(sizes) for turn in range(size)])
    return [{"id": ids, "passed": rng.random(len(ids)) < rng.beta(0.7, 0.3, len(sizes))[talk]} for _ in range(2)]


def signals(make_runs, cases, rounds, slices=0, seed=1):
    """The shares of rounds with a signal in the pass rate, in any other metric, and in either."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(rounds):
        world = World(make_runs(rng, cases))
        rows = world.sliced_rows(slices) if slices else world.rows
        moved = {row.metric == "pass_rate" for row in rows if row.signal not in ("unclear", "unchanged")}
        found.append((True in moved, False in moved, bool(moved)))
    return tuple(np.mean(found, axis=0).tolist())


WORLDS = {
    "Ten metrics": (system, (30, 200)),
    "Three trials": (partial(system, trials=3), (30, 200)),
    "Drift": (timings, (200,)),
    "Drift, exact cases": (partial(timings, luck=0.01), (30,)),
    "Drift, 8 earlier runs": (partial(timings, runs=9), (200,)),
    "Drift, exact cases, 8 earlier runs": (partial(timings, luck=0.01, runs=9), (30,)),
    "Drift of 20%, 20 earlier runs": (partial(timings, luck=0.01, runs=21, drift=0.2), (30,)),
    "Skew": (skewed, (10, 20, 30, 100)),
    "Conversations": (conversations, (50, 200)),
    "Uneven conversations": (partial(conversations, uneven=True), (50, 200)),
    "Ten slices": (system, (200,), 10),
    "Real: pass rate down 10 points": (partial(system, drop=0.1), (200,)),
    "Real: that, three trials": (partial(system, drop=0.1, trials=3), (30, 200)),
    "Real: 30% slower": (partial(timings, luck=0.01, slower=1.3), (30,)),
    "Real: 5% slower, drift 1%, 8 earlier runs": (partial(timings, luck=0.01, drift=0.01, slower=1.05, runs=9), (30,)),
}

if __name__ == "__main__":
    for name, (make, sizes, *sliced) in WORLDS.items():
        for size in sizes if all(word in name for word in sys.argv[2:]) else ():
            shares = signals(make, size, int(sys.argv[1]), *sliced)
            print(f"| {name} | {size} |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)
