"""One row for each metric: its paired means, each run's spread, and whether the difference is real."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from rundelta.analysis.pair.comparison import EVERY_PAIR, SIDES, Comparison, PairStatus, Statuses, Subset
from rundelta.analysis.pair.movement import Move, Moves
from rundelta.analysis.signals import DRIFT_ALLOWANCE, caveat, corrected, paired_change, signal, with_drift
from rundelta.meaning.figures import whole_spread
from rundelta.meaning.metrics import dollars_in
from rundelta.model.columns.column import Flags, Indices
from rundelta.model.columns.numbers import Numbers
from rundelta.model.metrics import PASS_RATE, Metric
from rundelta.model.parallel import map_in_parallel
from rundelta.replies.deltas import Counts, Delta, Overall, Percentile, Spread, Transition
from rundelta.replies.summary import NoiseFloor
from rundelta.stats.spread import summarised

_TRANSITIONS_LISTED = 50
_Values = TypeVar("_Values", NDArray[Any], Numbers)


@dataclass(frozen=True)
class Noise:
    """What other runs say of how far each metric moves when nothing has changed."""

    gaps: Mapping[str, float] = field(default_factory=dict)
    drifts: Mapping[str, float] = field(default_factory=dict)  # Of timings, as logarithms.

    @classmethod
    def of(cls, floors: Iterable[NoiseFloor], drifts: Mapping[str, float]) -> Self:
        """A timing's drift stands for its learned floor: it is the same past, applied to the typical case."""
        return cls({f.metric: f.gap for f in floors if f.source == "repeats" or f.metric not in drifts}, drifts)


def count_statuses(statuses: Statuses) -> Counts:
    return Counts(*_tally(statuses, len(PairStatus)))


def _tally(codes: NDArray[Any], kinds: int) -> list[int]:
    """bincount would first widen each to eight bytes."""
    return [int(np.count_nonzero(codes == code)) for code in range(kinds)]


def delta_rows(
    comparison: Comparison, groups: Sequence[Subset], tested: bool = True, slices: int = 0
) -> list[list[Delta]]:
    """The rows for each group of pairs, which `above_noise` finishes. Each metric is loaded once for all groups.

    Where the groups are among so many `slices`, all their tests share one 5%.
    """
    present, clusters = [comparison.pairing.has(side) for side in SIDES], comparison.clusters()

    def spread(side: int, metric: Metric, group: Subset) -> Spread:
        values = _where(present[side][group], comparison.narrow_values(metric)[side][group])
        is_whole = group is EVERY_PAIR
        found = (
            whole_spread(comparison.runs[side], comparison.key.fields, metric, values)
            if is_whole
            else summarised(values)
        )
        return Spread(*found._replace(interval=found.interval if metric.is_rate else None))

    def row(metric: Metric, group: Subset) -> Delta:
        moves = _where(present[0][group] & present[1][group], comparison.moves(metric)[group])
        if metric.categorical:
            return _category_row(comparison, metric, group, moves)
        blank = _blank_row(metric, moves, Overall(*(spread(side, metric, group) for side in SIDES)))
        if not blank.pairs:
            return blank
        scored = comparison.moves(metric)[group] >= Move.LEVEL
        before, after = (_where(scored, values[group]) for values in comparison.narrow_values(metric))
        return _with_means(blank, metric, before, after, None if clusters is None else _where(scored, clusters[group]))

    metrics = list(comparison.metrics.values())
    # Timings and costs take longest, and one of them must not be left to the end while the other thread is idle.
    queue = sorted(metrics, key=lambda metric: metric.kind not in ("cost", "latency"))
    found = map_in_parallel(
        lambda metric: (metric.name, [row(metric, group) for group in groups]), queue, len(comparison)
    )
    by_name = dict(found)
    tables = [[by_name[metric.name][place] for metric in metrics] for place in range(len(groups))]
    return [
        _corrected(metrics, rows, slices) if tested else [replace(r, test=None, signal=None) for r in rows]
        for rows in tables
    ]


def _where(wanted: Flags, values: _Values) -> _Values:
    return values if wanted.all() else values[wanted]


def _blank_row(metric: Metric, moves: Moves, overall: Overall) -> Delta:
    tally = _tally(moves, len(Move))
    is_directed = metric.direction != "unknown"
    return Delta(
        metric=metric.name,
        kind=metric.kind,
        direction=metric.direction,
        direction_source=metric.direction_source,
        unit=metric.unit,
        pairs=sum(tally[Move.LEVEL :]),
        baseline=None,
        candidate=None,
        delta=None,
        percent=None,
        improved=tally[Move.BETTER] if is_directed else None,
        regressed=tally[Move.WORSE] if is_directed else None,
        unchanged=tally[Move.LEVEL],
        lost=tally[Move.LOST_SCORE],
        gained=tally[Move.GAINED_SCORE],
        overall=overall,
        test=None,
        signal=None,
        currency="USD" if metric.kind == "cost" and dollars_in(metric) == 1 else None,
    )


def _with_means(row: Delta, metric: Metric, before: Numbers, after: Numbers, clusters: Indices | None) -> Delta:
    baseline, (delta, test) = before.mean(), paired_change(metric, before, after, clusters)
    percent = 100 * delta / abs(baseline) if baseline else None
    row = replace(row, baseline=baseline, candidate=after.mean(), delta=delta, percent=percent, test=test)
    return _with_percentiles(row, before, after) if metric.kind in ("cost", "latency") else row


def _with_percentiles(row: Delta, before: Numbers, after: Numbers) -> Delta:
    sides = ((row.overall.baseline, before), (row.overall.candidate, after))
    old, new = (known if known.count == row.pairs else summarised(values) for known, values in sides)
    return replace(row, p50=Percentile(old.median or 0, new.median or 0), p95=Percentile(old.p95 or 0, new.p95 or 0))


def _category_row(comparison: Comparison, metric: Metric, group: Subset, moves: Moves) -> Delta:
    labels, codes = comparison.categories(metric)
    before, after = codes[0][group], codes[1][group]
    overall = Overall(*(Spread(int((side > 0).sum()), int((side == 0).sum())) for side in (before, after)))
    both = (before > 0) & (after > 0)
    tally = Counter(zip(before[both].tolist(), after[both].tolist(), strict=True))
    listed = sorted(tally, key=lambda move: (move[0] == move[1], -tally[move], move))[:_TRANSITIONS_LISTED]
    transitions = [Transition(labels[old], labels[new], tally[old, new]) for old, new in listed]
    row = replace(_blank_row(metric, moves, overall), transitions=transitions)
    return replace(row, signal=None if not row.pairs else "unchanged" if row.unchanged == row.pairs else "unclear")


def _corrected(metrics: list[Metric], rows: list[Delta], slices: int) -> list[Delta]:
    tested = [(metric, row.test) for metric, row in zip(metrics, rows, strict=True) if row.test]
    families = len({metric.name == PASS_RATE for metric, _ in tested})
    tests = iter(corrected(tested, PASS_RATE, times=slices * families or 1))
    return [replace(row, test=next(tests)) if row.test else row for row in rows]


def above_noise(rows: list[Delta], noise: Noise, slices: int = 1) -> list[Delta]:
    """Gives each tested row its signal."""

    def finished(row: Delta) -> Delta:
        if not (test := row.test):
            return row
        delta, learned = row.delta or 0, noise.drifts.get(row.metric)
        if row.kind == "latency":
            drift = DRIFT_ALLOWANCE if learned is None else learned
            test = with_drift(
                test, row.baseline or 0, delta, drift, "allowance" if learned is None else "history", slices
            )
        doubt = caveat(delta, test, noise.gaps.get(row.metric, 0))
        return replace(row, test=test, caveat=doubt, signal=signal(row.direction, delta, test, doubt))

    return list(map(finished, rows))
