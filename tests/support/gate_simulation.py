"""How often the policy `worse` fails a candidate, in seeded worlds whose truth is known.

PYTHONPATH=tests .venv/bin/python -m support.gate_simulation 2000
"""

import sys
from functools import partial
from types import SimpleNamespace

import numpy as np

from rundelta.analysis.gate.inquiry import Inquiry
from rundelta.analysis.gate.policies import breaches
from rundelta.analysis.pair.comparison import EVERY_PAIR
from support.simulation import World


def evals(rng, cases, runs, flaky=0.1, passing=(0.3, 0.5, 0.7), broken=0.0):
    """A tenth of the cases always fail. A judge's noisy score goes with each verdict."""
    chances, unsure = np.ones(cases), round(flaky * cases)
    chances[:unsure], chances[unsure : unsure + cases // 10] = rng.choice(passing, unsure), 0
    every = np.tile(chances, (runs, 1))
    every[-1, cases - round(broken * cases) :] = 0
    return [
        {"id": np.arange(cases), "passed": passed, "score": np.clip(0.3 + passed / 2 + rng.normal(0, 0.1, cases), 0, 1)}
        for passed in rng.random(every.shape) < every
    ]


def benchmarks(rng, cases, runs, drift=0.05, slower=1.0, slowed=None):
    """Each varies by about 3%, with long tails, on a machine that drifts. The first `slowed` get slower."""
    times = rng.lognormal(5, 2, cases) * np.exp(
        rng.normal(0, drift, (runs, 1)) + 0.02 * rng.standard_t(4, (runs, cases))
    )
    times[-1, :slowed] *= slower
    return [{"id": np.arange(cases), "time_ms": each} for each in times]


def verdict(runs):
    world = World(runs)
    pairing = SimpleNamespace(paired=len(world.comparison))
    summary = SimpleNamespace(deltas=world.rows, noise_floor=world.floors, warnings=[], pairing=pairing)
    return breaches(["worse"], Inquiry(world.comparison, EVERY_PAIR, summary, (), 0), lambda: world.timeline)


def blocked(make_runs, cases, history, rounds, seed=1):
    """`history` counts the runs before the candidate, the baseline among them."""
    rng = np.random.default_rng(seed)
    return float(np.mean([bool(verdict(make_runs(rng, cases, history + 1))[0]) for _ in range(rounds)]))


HISTORIES = (1, 3, 8, 20)
WORLDS = {
    "Unchanged, a tenth flaky": (evals, (30, 200)),
    "Unchanged, a third flaky": (partial(evals, flaky=1 / 3), (30, 200)),
    "Unchanged, a tenth fail one time in ten": (partial(evals, passing=(0.9,)), (30, 200)),
    "Unchanged, nine tenths flaky": (partial(evals, flaky=0.9, passing=(0.5, 0.8, 0.95)), (200,)),
    "Unchanged benchmarks": (benchmarks, (1, 30)),
    "10% broke, a tenth flaky": (partial(evals, broken=0.1), (30, 200)),
    "2% broke, a tenth flaky": (partial(evals, broken=0.02), (200,)),
    "Benchmarks 30% slower": (partial(benchmarks, slower=1.3), (1, 30)),
    "One benchmark 50% slower": (partial(benchmarks, slower=1.5, slowed=1), (30,)),
    "One benchmark twice as slow": (partial(benchmarks, slower=2, slowed=1), (30,)),
}

if __name__ == "__main__":
    for name, (make, sizes) in WORLDS.items():
        for size in sizes if all(word in name for word in sys.argv[2:]) else ():
            shares = (blocked(make, size, history, int(sys.argv[1])) for history in HISTORIES)
            print(f"| {name} | {size} |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)
