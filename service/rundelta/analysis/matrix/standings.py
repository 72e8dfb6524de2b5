"""Where each group stands on each metric, and which of the gaps are real."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from rundelta.analysis.matrix.amounts import unit_of
from rundelta.analysis.matrix.contrasts import Clusters, contrasts_of, with_signals
from rundelta.analysis.matrix.groups import Grouping
from rundelta.analysis.matrix.pooling import Pool, Tally, figure_of, pool
from rundelta.meaning.together import JointReading
from rundelta.meaning.totals import COST, RunValue
from rundelta.model.columns.column import Digests
from rundelta.model.metrics import Metric
from rundelta.replies.matrix import Contrast, Figure, MatrixMetric


@dataclass(frozen=True)
class Cell:
    """One metric in one group."""

    figure: Figure
    run_values: list[RunValue]  # Without their cases.
    scored: int
    gap: float  # Between its runs, on the cases that they all scored.

    @classmethod
    def of(cls, pooled: Pool) -> "Cell":
        figure = figure_of([run.value for run in pooled.run_values])
        without_cases = [replace(run, by_case=None) for run in pooled.run_values]
        return cls(figure, without_cases, int(np.count_nonzero(~np.isnan(pooled.by_case))), pooled.gap)


@dataclass(frozen=True)
class Row:
    metric: Metric
    cells: dict[str, Cell]
    differing_cases: int = 0
    weak_cases: int = 0  # On which no group reaches the better half of the scale.
    weakest: Digests | None = None  # A few of those.

    @cached_property
    def means(self) -> dict[str, float]:
        return {name: cell.figure.mean for name, cell in self.cells.items() if cell.figure.mean is not None}

    @cached_property
    def merits(self) -> dict[str, float]:
        """The groups' means, signed so that more is better."""
        sign = {"higher": 1, "lower": -1, "unknown": 0}[self.metric.direction]
        return {name: sign * mean for name, mean in self.means.items() if sign}

    @property
    def best(self) -> list[str]:
        return _tied_at(self.merits, max(self.merits.values(), default=0))

    @property
    def worst(self) -> list[str]:
        return _tied_at(self.merits, min(self.merits.values(), default=0))

    @property
    def width(self) -> float:
        """What a gap is measured against: a score's scale, or else the size of the best mean."""
        if scale := self.metric.scale:
            return scale[1] - scale[0]
        return abs(max(self.merits.values(), default=0))

    @property
    def spread(self) -> float | None:
        if self.metric.kind != "quality" or not self.means:
            return None
        low, high = min(self.means.values()), max(self.means.values())
        return 0.0 if is_tie(low, high) or not self.width else (high - low) / self.width

    def height(self, name: str) -> float | None:
        """Where a group's score lies on its scale: 0 at the bad end, 1 at the good one."""
        if self.metric.scale is None or name not in self.merits or not self.width:
            return None
        share = (self.means[name] - self.metric.scale[0]) / self.width
        return share if self.metric.direction == "higher" else 1 - share


def is_tie(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-15)


def _tied_at(merits: Mapping[str, float], merit: float) -> list[str]:
    found = [name for name, each in merits.items() if is_tie(each, merit)]
    return found if len(found) < len(merits) else []


@dataclass(frozen=True)
class Standings:
    rows: dict[str, Row]
    contrasts: list[Contrast]
    primary: Row | None
    order: list[str]  # The groups, the best on `primary` first.

    @cached_property
    def _by_pair(self) -> dict[tuple[str, frozenset[str]], Contrast]:
        return {(each.metric, frozenset((each.baseline, each.candidate))): each for each in self.contrasts}

    def contrast(self, row: Row, one: str, other: str) -> Contrast | None:
        return self._by_pair.get((row.metric.name, frozenset((one, other))))

    def beats(self, row: Row, one: str, other: str) -> bool:
        """Beyond noise."""
        contrast = self.contrast(row, one, other)
        return contrast is not None and contrast.better == one

    def clearly_best(self, row: Row) -> list[str]:
        rest = row.merits.keys() - row.best
        return [name for name in row.best if all(self.beats(row, name, other) for other in rest)]

    def clearly_worst(self, row: Row) -> list[str]:
        rest = row.merits.keys() - row.worst
        return [name for name in row.worst if all(self.beats(row, other, name) for other in rest)]

    @property
    def scores(self) -> list[Row]:
        return [row for row in self.rows.values() if row.metric.kind == "quality"]

    @property
    def discriminating(self) -> list[str]:
        spreads = {row.metric.name: round(row.spread, 9) for row in self.scores if row.spread}
        return sorted(spreads, key=lambda name: (-spreads[name], name))

    @cached_property
    def costs(self) -> dict[str, float]:
        """For one trial of one case, so that a run is never cheap for being short."""
        cells = self.rows[COST].cells if COST in self.rows else {}
        means = {name: figure_of([run.per_item for run in cell.run_values]).mean for name, cell in cells.items()}
        return {name: mean for name, mean in means.items() if mean is not None}

    @cached_property
    def pareto(self) -> list[str]:
        merits = self.primary.merits if self.primary and self.primary.metric.name != COST else {}
        points = {name: (-self.costs[name], merits[name]) for name in merits if name in self.costs}
        frontier = [name for name, point in points.items() if not any(_dominates(o, point) for o in points.values())]
        return sorted(frontier, key=lambda name: (self.costs[name], name))

    def described(self, row: Row) -> MatrixMetric:
        metric = row.metric
        per: Literal["case", "run"] = "case" if metric.stated is None else "run"
        return MatrixMetric(
            *(metric.name, metric.kind, metric.direction, unit_of(metric), per, metric.scale, row.spread),
            *(row.best, row.worst, self.clearly_best(row), self.clearly_worst(row), row.differing_cases),
        )


def _dominates(one: tuple[float, float], other: tuple[float, float]) -> bool:
    apart = [ours > theirs for ours, theirs in zip(one, other, strict=True) if not is_tie(ours, theirs)]
    return bool(apart) and all(apart)


def find_standings(
    grouping: Grouping, metrics: Sequence[Metric], declared: str | None, joint: JointReading
) -> Standings:
    """Holds one metric's cases in memory at a time."""
    clusters = Clusters.found_in(grouping, joint)
    measured = [found for metric in metrics if (found := _measure(grouping, metric, clusters))[0].means]
    rows = {row.metric.name: row for row, _ in measured}
    primary, was_foreseen = _primary(list(rows.values()), declared, joint)
    alone = primary.metric.name if primary and was_foreseen else None
    tested = [(row.metric, contrast) for row, found in measured for contrast in found]
    contrasts = list(with_signals(tested, alone, len(grouping.groups)))
    merits = primary.merits if primary else {}
    order = sorted((group.name for group in grouping.groups), key=lambda name: -merits.get(name, -math.inf))
    return Standings(rows, contrasts, primary, order)


def _measure(grouping: Grouping, metric: Metric, clusters: Clusters | None) -> tuple[Row, list[Contrast]]:
    pools = [pool(group, metric) for group in grouping.groups]
    cells = {pooled.group.name: Cell.of(pooled) for pooled in pools}
    tally = Tally.of(len(grouping.digests), (pooled.at(grouping.digests) for pooled in pools if pooled.repeats))
    weak = np.empty(0, np.int64)
    if metric.scale and metric.direction != "unknown":
        middle = sum(metric.scale) / 2
        is_weak = tally.high < middle if metric.direction == "higher" else tally.low > middle
        scoring = sum(cell.scored > 0 for cell in cells.values())
        weak = np.flatnonzero(is_weak & (tally.count >= scoring))
        weak = weak[np.argsort(-np.abs(tally.mean[weak] - middle), kind="stable")]
    differing = int(np.count_nonzero(tally.spreads() > 0))
    row = Row(metric, cells, differing, len(weak), grouping.digests[weak[:3]])
    return row, contrasts_of(metric, pools, max(row.merits, key=row.merits.__getitem__, default=None), clusters)


def _primary(rows: list[Row], declared: str | None, joint: JointReading) -> tuple[Row | None, bool]:
    """Also whether it was the first choice. One that was picked for differing may not be tested alone."""
    directed = [row for row in rows if row.merits]
    named = (row for row in directed if declared in (row.metric.name, row.metric.field))
    if declared and (found := next(named, None)):
        return found, True
    scores = [row for row in directed if row.metric.kind == "quality"]
    deciding = [row for row in directed if row.metric in joint.deciding]
    choices = sorted(scores, key=lambda row: (-len(row.means), row.metric != joint.quality)) or deciding or directed
    if not choices:
        return None, False
    # A check that every group passes alike would hide what the other scores show.
    is_blind = len(choices[0].means) > 1 and not choices[0].best and not choices[0].differing_cases
    telling = next((row for row in scores if row.best), None) if is_blind else None
    return telling or choices[0], telling is None
