"""What the runs up to the baseline say of each of a comparison's pairs."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Self

import numpy as np

from rundelta.analysis.history.cases import judged
from rundelta.analysis.history.timeline import Timeline
from rundelta.analysis.pair.comparison import BASELINE, Comparison, PairStatus
from rundelta.analysis.pair.movement import Move, find_moves
from rundelta.model.columns.column import Flags, Floats, Indices, locate
from rundelta.model.metrics import Metric
from rundelta.stats.series.flips import State
from rundelta.stats.series.steadiness import FEWEST_RUNS, steadiness


@dataclass(frozen=True)
class Steady:
    """By one metric that decides cases."""

    cases: Flags
    broken: Flags  # Those of them that regressed.
    enough: int  # So many of those, or of their clusters, are beyond noise.
    has_never_flipped: bool


@dataclass(frozen=True)
class Record:
    comparison: Comparison
    timeline: Timeline
    columns: list[int]  # The sound runs, and if they are enough only those of the last one's setup.
    rows: Indices  # Each pair's row, or -1.

    @classmethod
    def of(cls, comparison: Comparison, timeline: Timeline | None) -> Self | None:
        """None if there are too few runs, or if they lack most of the cases."""
        if timeline is None or not len(timeline.digests):
            return None
        sound = [column for column, member in enumerate(timeline.members) if not member.traits.crashed]
        setups = timeline.groups(attrgetter("setup"))
        columns = [column for column in sound if setups[column] == setups[sound[-1]]]
        columns = columns if len(columns) >= FEWEST_RUNS else sound
        rows = comparison.by_pair(BASELINE, locate(comparison.cases[BASELINE].digests, timeline.digests), -1)
        record = cls(comparison, timeline, columns, rows)
        times = (~np.isnan(record._by_pair(timeline.results))).sum(axis=1)
        return record if 2 * np.count_nonzero(times >= FEWEST_RUNS) > np.count_nonzero(times) else None

    def _by_pair(self, grid: Floats) -> Floats:
        return np.where(self.rows[:, None] >= 0, grid[:, self.columns][self.rows], np.nan)

    def values(self, metric: Metric) -> Floats:
        """A row for each pair, and a column for each run."""
        known = self.timeline.joint.numeric_metrics.get(metric.name)
        return self._by_pair(self.timeline.values(known or metric))

    def flaky(self) -> Flags:
        if not self.timeline.joint.is_pass_or_fail:
            return np.zeros(len(self.rows), np.bool_)
        found: Flags = (self.rows >= 0) & (judged(self.timeline).states[self.rows] == State.FLAKY)
        return found

    def steady(self, metric: Metric) -> Steady:
        comparison, past = self.comparison, self.values(metric)
        before, after = comparison.values(metric)
        fell = (comparison.moves(metric) == Move.WORSE) & np.isin(
            comparison.statuses(), (PairStatus.REGRESSED, PairStatus.FLAKY)
        )
        is_split: Flags = np.zeros(len(before), np.bool_)
        is_eligible = ~np.isnan(before)
        if comparison.is_pass_or_fail:
            is_off, is_split = past <= 0.5, np.count_nonzero((past > 0) & (past < 1), axis=1) > 0
            is_eligible = before > 0.5
            fell &= is_eligible & ((after <= 0.5) | (comparison.statuses() == PairStatus.REGRESSED))
        else:
            is_off = find_moves(np.broadcast_to(before[:, None], past.shape).copy(), past, metric) > Move.LEVEL
        found = steadiness(is_off, ~np.isnan(past), comparison.clusters())
        has_never_flipped = not (found.has_flipped or is_split.any())
        cases = is_eligible & (has_never_flipped | (found.is_steady & ~is_split))
        return Steady(cases, cases & fell, found.enough, has_never_flipped)
