"""How often the judgements of a suite's past are right, in seeded worlds whose truth is known.

PYTHONPATH=tests .venv/bin/python -m support.history_simulation 1000
"""

import sys
from collections import Counter
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np

from rundelta.analysis.history.steps import case_steps, is_benchmark, metric_steps
from rundelta.model.metrics import PASSES, Metric
from rundelta.stats.series.flips import State, judge
from rundelta.stats.series.noise import usual_move
from rundelta.stats.series.panel import common_level


@dataclass(frozen=True)
class Evals:
    """A tenth of the cases are flaky, a tenth always fail, and the rest pass until they break."""

    runs: int = 30
    cases: int = 200
    flaky: tuple[float, ...] = (0.3, 0.5, 0.7)  # Their chances to pass.
    trials: int = 1
    missing: float = 0.0
    crashed: float = 0.0
    stray: float = 0.0  # The chance that any result is the opposite of what it should be.
    repeats: bool = False
    grows: bool = False
    metrics: int = 0  # Beside the pass rate: scores, and a latency that drifts.

    def draw(self, rng, broken=0):
        """The shares that passed, and the run in which each of the last `broken` cases broke."""
        tenth, times = self.cases // 10, np.arange(self.runs)
        chances = np.ones((self.cases, self.runs))
        chances[:tenth], chances[tenth : 2 * tenth] = rng.choice(self.flaky, (tenth, 1)), 0
        broke = rng.integers(min(3, self.runs - 6), self.runs - 4, broken) if broken else np.zeros(0, int)
        chances[self.cases - broken :] = times < broke[:, None]
        shares = rng.binomial(self.trials, np.abs(chances - self.stray)) / self.trials
        shares[rng.random(shares.shape) < self.missing] = np.nan
        shares[:, rng.random(self.runs) < self.crashed] = np.nan
        if self.grows:
            shares[tenth // 2 : 2 * tenth, : self.runs // 2] = np.nan
        return shares, broke


@dataclass(frozen=True)
class Timings:
    """Logarithms of timings, with a standard deviation of 1."""

    runs: int = 30
    series: int = 1
    memory: float = 0.0
    shared: float = 0.0  # The share of the variance that is the machine's, and so common to all.
    spikes: float = 0.0

    def draw(self, rng):
        noise = rng.normal(size=(self.series + 1, self.runs))
        for run in range(1, self.runs):
            noise[:, run] = self.memory * noise[:, run - 1] + np.sqrt(1 - self.memory**2) * noise[:, run]
        values = np.sqrt(1 - self.shared) * noise[1:] + np.sqrt(self.shared) * noise[0]
        return values + (rng.random(values.shape) < self.spikes) * rng.uniform(4, 20, values.shape)


EVALS = {
    "Flaky cases pass 30% to 70%": Evals(),
    "They pass 50%, and all runs record one configuration": Evals(flaky=(0.5,), repeats=True),
    "They pass 90% or 97%": Evals(flaky=(0.9, 0.97)),
    "They pass 10%": Evals(flaky=(0.1,)),
    "Three trials": Evals(flaky=(0.2, 0.5, 0.9), trials=3),
    "A tenth of results missing, a tenth of runs crashed": Evals(missing=0.1, crashed=0.1),
    "Hard cases join half way": Evals(grows=True),
    "Any result is wrong 1% of the time": Evals(stray=0.01),
    "With five scores and a drifting latency": Evals(metrics=6),
    "10 runs of 30 cases": Evals(runs=10, cases=30, flaky=(0.3, 0.5, 0.7, 0.9)),
}
TIMINGS = {
    "One benchmark": Timings(),
    "20 benchmarks": Timings(series=20),
    "100 benchmarks": Timings(series=100),
    "20, half of whose noise is the machine's": Timings(series=20, shared=0.5),
    "20, with spikes in 3% of results": Timings(series=20, spikes=0.03),
    "One, autocorrelated by 0.5": Timings(memory=0.5),
    "20, autocorrelated by 0.5": Timings(series=20, memory=0.5),
    "20, autocorrelated by 0.8": Timings(series=20, memory=0.8),
    "One, in 12 runs": Timings(runs=12),
    "One, in 200 runs": Timings(runs=200),
}
TIME = Metric("time", "latency", "lower", field="time")


def shares_of(tallies, rounds):
    return {name: count / rounds for name, count in tallies.items()}


def case_states(world, rounds, seed=1):
    rng, tally, tenth = np.random.default_rng(seed), Counter(), world.cases // 10
    for _ in range(rounds):
        shares, broke = world.draw(rng, tenth)
        found = judge(
            shares.astype(np.float32), [0] * world.runs if world.repeats else range(world.runs), [0] * world.runs
        )
        # Nobody can see a break before the case's next result.
        seen = (~np.isnan(shares[-tenth:]) & (np.arange(world.runs) >= broke[:, None])).argmax(axis=1)
        tally["found"] += np.mean((found.states[-tenth:] == State.BROKEN) & (found.since[-tenth:] == seen))
        tally["flaky as broken"] += np.mean(found.states[:tenth] == State.BROKEN)
        tally["flaky as flaky"] += np.mean(found.states[:tenth] == State.FLAKY)
    return shares_of(tally, rounds)


def _steps(grids):
    """What /changes would give for these metrics' values, of which the first decides."""
    headline = next(iter(grids))
    timeline = SimpleNamespace(
        joint=SimpleNamespace(deciding=[headline], numeric_metrics={metric.name: metric for metric in grids}),
        values=grids.__getitem__,
        results=grids[headline],
        deciders=np.zeros(len(grids[headline]), int),
        remember=lambda _, compute: compute(),
    )
    return [*metric_steps(timeline), *(case_steps(timeline) if is_benchmark(timeline) else ())]


def _evals(world, rng):
    """The values, the steps after a fall of so many standard deviations, and which steps are the pass rate's."""
    shares, others = world.draw(rng)[0], {}
    spread = np.nanstd(common_level(replace(world, runs=200).draw(rng)[0], 1).values)
    for number in range(world.metrics - 1):
        others[Metric(f"score {number}", "quality", "higher")] = rng.normal(0.7, 0.1, shares.shape)
    if world.metrics:
        others[TIME] = np.exp(rng.normal(0, 0.3, shares.shape) + 0.05 * Timings(world.runs, memory=0.5).draw(rng))
    return shares, lambda fall: _steps({PASSES: shares - spread * fall} | others), lambda step: step.metric == PASSES


def _timings(world, rng):
    """The same for the first benchmark."""
    noise, first = world.draw(rng), np.arange(world.series)[:, None] == 0
    return noise, lambda rise: _steps({TIME: np.exp(0.05 * (noise + first * rise))}), lambda step: step.row == 0


def change_points(world, rounds, seed=1):
    """A step of 3 standard deviations has five or more runs on each side. A slide of 6 covers the whole history."""
    rng, tally, times = np.random.default_rng(seed), Counter(), np.arange(world.runs)
    for _ in range(rounds):
        values, steps_after, is_own = (_evals if isinstance(world, Evals) else _timings)(world, rng)
        at = rng.integers(5, world.runs - 4)
        seen = at + int((~np.isnan(values[:, at:]).all(axis=0)).argmax())
        tally["false"] += bool(steps_after(0))
        found = [step.change for step in filter(is_own, steps_after(3 * (times >= at)))]
        tally["step"] += any(each.first == each.last and abs(each.first - seen) <= 1 for each in found)
        tally["slide"] += any(map(is_own, steps_after(6 * times / world.runs)))
    return shares_of(tally, rounds)


PASTS = {
    "8 runs": (8, 0),
    "20 runs": (20, 0),
    "8 runs, 2 real steps": (8, 2),
    "20 runs, 6 real steps": (20, 6),
    "20 runs, each a real step, either way": (20, 19),
}


def noise_floors(runs, steps, rounds, drifts=False, seed=1):
    """Real steps, in the past and in the candidate, are ten standard deviations, either way."""
    rng, tally = np.random.default_rng(seed), Counter()
    for _ in range(rounds):
        moves = np.diff(rng.normal(size=runs + 1))
        moves[rng.choice(runs - 1, steps, replace=False)] += rng.choice([-10, 10], steps)
        floor = usual_move(moves[:-1], drifts=drifts) or 0
        tally["learned"] += floor > 0
        tally["noise within"] += abs(moves[-1]) <= floor
        tally["step hidden"] += abs(moves[-1] - 10) <= floor
    return shares_of(tally, rounds)


def _table(rows):
    for place, (name, found) in enumerate(rows):
        if not place:
            print("\n| World |", " | ".join(found), "|")
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in found.values()), "|", flush=True)


if __name__ == "__main__":
    count = int(sys.argv[1])
    _table((name, case_states(world, count)) for name, world in EVALS.items())
    for kind in ("score", "timing"):
        _table((f"A {kind}, {name}", noise_floors(*past, count, kind == "timing")) for name, past in PASTS.items())
    _table((name, change_points(world, count)) for name, world in EVALS.items())
    _table((name, change_points(world, count // (1 + world.series // 20))) for name, world in TIMINGS.items())
