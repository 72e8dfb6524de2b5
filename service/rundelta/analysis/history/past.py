"""What the runs before a comparison say of its cases, and of how far its metrics move by chance."""

import math
from itertools import pairwise
from operator import attrgetter

import numpy as np

from rundelta.analysis.history.cases import STATES, judged
from rundelta.analysis.history.steps import goes_by_ratio, may_drift
from rundelta.analysis.history.timeline import Timeline
from rundelta.analysis.pair.comparison import BASELINE, Comparison
from rundelta.analysis.pair.movement import Move, find_moves
from rundelta.analysis.signals import DRIFT_ALLOWANCE
from rundelta.model.columns.column import Floats, Indices, locate
from rundelta.model.metrics import Metric
from rundelta.model.problems import counted
from rundelta.replies.deltas import Delta
from rundelta.replies.summary import NoiseFloor, Past
from rundelta.stats.series.flips import State
from rundelta.stats.series.noise import usual_drift, usual_move

_STEADY_AFTER_A_FLIP = 5
# A move dwarfs some values if it is this many times their range, and if noise would go so far with about this chance.
_DWARFS = 3
_BY_CHANCE = 0.001


class Pasts:
    """Of some pairs that a comparison's baseline has."""

    def __init__(self, timeline: Timeline, comparison: Comparison, pairs: Indices) -> None:
        digests = comparison.cases[BASELINE].digests[pairs]
        self._timeline, self._rows = timeline, locate(digests, timeline.digests)
        rows = self._rows[self._rows >= 0]
        # Each case's state, results, flips and streak. One that the earlier runs lack has no results.
        self._facts = np.zeros((4, len(digests)), np.int64)
        if timeline.joint.is_pass_or_fail:
            found = judged(timeline)
            self._facts[:, self._rows >= 0] = [
                each[rows] for each in (found.states, found.recent, found.flips, found.streak)
            ]
        else:
            for place, metric in enumerate(timeline.joint.deciding):
                own = np.flatnonzero(self._rows >= 0)[timeline.deciders[rows] == place]
                before, after = (each[pairs[own]] for each in comparison.values(comparison.deciding[place]))
                self._facts[:, own] = _movement(timeline.results[self._rows[own]], metric, before, after)
        states, runs, flips, streak = self._facts
        is_calm = (streak >= 2) & ((flips == 0) | (streak >= _STEADY_AFTER_A_FLIP))
        self.is_steady = is_calm & np.isin(states, (State.PASSING, State.FIXED, State.MEASURED))
        self.is_flaky = (states == State.FLAKY) & (runs > 0)

    def describe(self, place: int) -> Past | None:
        state, runs, flips, streak = self._facts[:, place].tolist()
        if runs < 2 and state != State.FLAKY:
            return None
        if self.is_steady[place]:
            text = f"steady for {counted(streak, 'run')}"
        elif state in (State.BROKEN, State.FAILING) and streak > 1:
            text = f"already failing for {counted(streak, 'run')}"
        elif flips:
            text = (
                f"{'flips' if self._timeline.joint.is_pass_or_fail else 'moves'} in {flips} of {counted(runs, 'run')}"
            )
        else:
            text = "its trials disagree"
        return Past(STATES[state], bool(self.is_steady[place]), runs, flips, streak, text)


def _movement(values: Floats, metric: Metric, before: Floats, after: Floats) -> list[Floats]:
    """With no verdict to flip, a move is what would have made the case a regression or a fix.

    Among the latest values, those that the present move from `before` to `after` dwarfs are level.
    """
    values = np.take_along_axis(values, np.argsort(~np.isnan(values), axis=1, kind="stable"), axis=1)[:, ::-1]
    runs, moved = (~np.isnan(values)).sum(axis=1), find_moves(values[:, 1:], values[:, :-1], metric) > Move.LEVEL
    present = np.minimum(np.abs(after - before), np.abs(after - values[:, 0]))
    ranges = (np.maximum.accumulate(values, axis=1) - np.minimum.accumulate(values, axis=1))[:, 1:]
    times = np.maximum(_DWARFS, _BY_CHANCE ** (-1 / np.arange(1, values.shape[1])))
    is_dwarfed = present[:, None] / times > ranges
    moved &= ~np.logical_or.accumulate(is_dwarfed[:, ::-1], axis=1)[:, ::-1]
    streak = np.minimum(runs, np.append(moved, np.ones((len(values), 1), np.bool_), axis=1).argmax(axis=1) + 1)
    return [np.full(len(values), State.MEASURED), runs, moved.sum(axis=1), streak]


def learned_floor(timeline: Timeline, row: Delta, is_whole: bool) -> NoiseFloor | None:
    metric = timeline.joint.numeric_metrics.get(row.metric)
    if metric is None or row.baseline is None:
        return None
    values = timeline.values(metric)
    by_ratio = goes_by_ratio(metric, values)
    if not by_ratio and not is_whole:
        return None  # An amount learned on all the cases says nothing of some of them.
    moves, error, runs = _moves(timeline, np.log(values) if by_ratio else values, row.pairs)
    gap = usual_move(moves, error, may_drift(metric))
    if gap is None:
        return None
    gap = abs(row.baseline) * math.expm1(min(gap, 700)) if by_ratio else gap
    return NoiseFloor(row.metric, gap, None, runs, "history")


def learned_drift(timeline: Timeline, row: Delta) -> float | None:
    """Of a timing, as a logarithm."""
    if (metric := timeline.joint.numeric_metrics.get(row.metric)) is None:
        return None
    values = timeline.values(metric)
    moves, error, _ = _moves(timeline, np.log(np.where(values > 0, values, np.nan)), row.pairs)
    return usual_drift(moves, error, DRIFT_ALLOWANCE)


def steps_within_setups(timeline: Timeline) -> list[tuple[int, int]]:
    """The column of each sound run, after that of the last one with its setup."""
    setups = enumerate(timeline.groups(attrgetter("setup")))
    columns = sorted((setup, column) for column, setup in setups if not timeline.members[column].traits.crashed)
    return [(older, newer) for (setup, older), (its_setup, newer) in pairwise(columns) if setup == its_setup]


def _moves(timeline: Timeline, values: Floats, cases: int) -> tuple[Floats, float, list[str]]:
    """The mean move at each such step, on the cases that both runs scored; its usual error; and the runs' ids."""
    moves, errors, used = [], [], set()
    for older, newer in steps_within_setups(timeline):
        changes = values[:, newer] - values[:, older]
        changes = changes[np.isfinite(changes)]
        if 2 * len(changes) >= cases:  # The mean of far fewer cases moves further.
            moves.append(float(changes.mean()))
            errors.append(float(changes.std()) / math.sqrt(len(changes)))
            used |= {older, newer}
    runs = [timeline.members[column].run.id for column in sorted(used)]
    return np.array(moves), float(np.median(errors or [0])), runs
