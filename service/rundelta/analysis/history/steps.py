"""Where a suite's metrics, and its single cases, stepped or slid."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rundelta.analysis.history.timeline import Timeline
from rundelta.model.columns.column import Floats
from rundelta.model.metrics import Metric
from rundelta.stats.series.changes import Change, Series, find_changes, grain_of
from rundelta.stats.series.panel import common_level, sides

MOST_SEARCHED = 5000
# The chances of any false finding. A suite's must stay under 5% in all, though real noise is never quite normal.
_FOR_METRICS = 0.03
_FOR_CASES = 0.027
_FOR_METRICS_BESIDE_CASES = 0.005


class Step(NamedTuple):
    metric: Metric
    row: int | None  # The case, or None for the whole suite.
    change: Change
    before: float
    after: float
    cases: int

    @property
    def is_worse(self) -> bool | None:
        direction = self.metric.direction
        return None if direction == "unknown" else (self.after < self.before) == (direction == "higher")


def is_benchmark(timeline: Timeline) -> bool:
    """Whether cases are decided by something other than a verdict or a score."""
    return any(metric.kind != "quality" for metric in timeline.joint.deciding)


def goes_by_ratio(metric: Metric, values: Floats) -> bool:
    """Else the largest cases would decide."""
    return metric.kind in ("cost", "latency", "tokens") and not (values <= 0).any()


def may_drift(metric: Metric) -> bool:
    return metric.kind in ("latency", "other")


def _level(metric: Metric, values: Floats) -> Series:
    if not goes_by_ratio(metric, values):
        return common_level(values, grain_of(values), may_drift(metric))
    return common_level(
        np.log(values), grain_of(values) / np.fmin.reduce(values, None, initial=np.inf), may_drift(metric)
    )


def metric_steps(timeline: Timeline) -> Iterator[Step]:
    """The headline has half of the chance of a false finding to itself, so that many metrics do not drown it."""
    metrics, headline = timeline.joint.numeric_metrics.values(), timeline.joint.deciding
    families = [
        family for is_headline in (True, False) if (family := [m for m in metrics if (m in headline) == is_headline])
    ]
    alpha = _FOR_METRICS_BESIDE_CASES if is_benchmark(timeline) else _FOR_METRICS
    for family in families:
        found = find_changes([_level(metric, timeline.values(metric)) for metric in family], alpha / len(families))
        for metric, changes in zip(family, found, strict=True):
            values = timeline.values(metric) if changes else np.zeros(0)
            scaled = np.log if goes_by_ratio(metric, values) else np.asarray
            for change in changes:
                before, after = sides(values, change)
                if not len(before):
                    continue
                # The typical case and the total must both show it. Neither does if only the set of cases changed.
                moves = (scaled(after) - scaled(before)).mean(), scaled(after.mean()) - scaled(before.mean())
                if all(move / (change.after - change.before) > 0.5 for move in moves):
                    yield Step(metric, None, change, float(before.mean()), float(after.mean()), len(before))


def case_steps(timeline: Timeline) -> list[Step]:
    """For a suite whose cases have a number in place of a verdict."""
    return timeline.remember("case steps", lambda: list(_case_steps(timeline)))


def _case_steps(timeline: Timeline) -> Iterator[Step]:
    results = timeline.results
    rows = np.flatnonzero(np.fmax.reduce(results, 1, initial=-np.inf) > np.fmin.reduce(results, 1, initial=np.inf))
    alpha = _FOR_CASES
    if len(rows) > MOST_SEARCHED:
        # A step makes a series vary more over all than from one run to the next. The rest still count as tested.
        alpha *= MOST_SEARCHED / len(rows)
        with np.errstate(all="ignore"):
            roughness = np.nansum(np.diff(results[rows]) ** 2, axis=1) / np.nanvar(results[rows], axis=1)
        rows = rows[np.argsort(roughness)[:MOST_SEARCHED]]
    metrics = [timeline.joint.deciding[place] for place in timeline.deciders[rows]]
    series = [_level(metric, results[row : row + 1]) for metric, row in zip(metrics, rows, strict=True)]
    for metric, row, changes in zip(metrics, rows.tolist(), find_changes(series, alpha), strict=True):
        restored = np.exp if goes_by_ratio(metric, results[row]) else float
        yield from (
            Step(metric, row, each, float(restored(each.before)), float(restored(each.after)), 1) for each in changes
        )
