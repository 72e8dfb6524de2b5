"""One row for each metric: its paired means, each run's spread, and whether the difference is real."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from rundelta.analysis.pair.comparison import SIDES, Comparison, PairStatus, Statuses
from rundelta.analysis.pair.movement import Move, Moves
from rundelta.analysis.spreads import spread, whole_spread
from rundelta.meaning.metrics import Measure
from rundelta.model.columns.column import Flags, Floats, Indices
from rundelta.model.parallel import map_in_parallel
from rundelta.replies.deltas import Counts, Delta, Overall, Signal, Spread, Test, Transition, is_within_gap
from rundelta.stats import significance

EVERY_PAIR = slice(None)
_TRANSITIONS_LISTED = 50

Group = Indices | slice


def count_statuses(statuses: Statuses) -> Counts:
    return Counts(*np.bincount(statuses, minlength=len(PairStatus)).tolist())


def delta_rows(comparison: Comparison, groups: Sequence[Group], tested: bool = True) -> list[list[Delta]]:
    """The rows for each group of pairs. Each metric's columns are loaded once for all groups."""
    present = [comparison.pairing.has(side) for side in SIDES]

    def row(measure: Measure, group: Group) -> Delta:
        has = [flags[group] for flags in present]
        moves = _where(has[0] & has[1], comparison.moves(measure)[group])
        if measure.categorical:
            return _category_row(comparison, measure, group, moves)
        before, after = (values[group] for values in comparison.values(measure))
        is_rate = _is_rate(comparison, measure)
        spreads = (_spread(comparison, side, measure, group, has[side]) for side in SIDES)
        overall = Overall(*(each if is_rate else replace(each, interval=None) for each in spreads))
        return _numeric_row(measure, before, after, moves, overall, is_rate)

    by_measure = map_in_parallel(
        lambda measure: [row(measure, group) for group in groups], comparison.measures.values(), len(comparison)
    )
    tables = [[rows[place] for rows in by_measure] for place in range(len(groups))]
    return [_with_signals(rows) if tested else [replace(r, test=None, signal=None) for r in rows] for rows in tables]


def _where(wanted: Flags, values: NDArray[Any]) -> NDArray[Any]:
    return values if wanted.all() else values[wanted]


def _spread(comparison: Comparison, side: int, measure: Measure, group: Group, has_case: Flags) -> Spread:
    def values() -> Floats:
        return _where(has_case, comparison.values(measure)[side][group])

    if group is not EVERY_PAIR:
        return spread(values())
    return whole_spread(comparison.sides[side], comparison.key.fields, measure, measure in comparison.deciding, values)


def _is_rate(comparison: Comparison, measure: Measure) -> bool:
    """Whether every item's value is 0 or 1."""
    every = [side.profile.fields[measure.field] for side in comparison.sides if measure.field in side.profile.fields]
    is_binary = all(stats.low is None or stats.is_binary for stats in every)
    return is_binary and measure.kind in ("quality", "other") and measure.unit is None


def _blank_row(measure: Measure, moves: Moves, overall: Overall) -> Delta:
    tally = np.bincount(moves, minlength=len(Move)).tolist()
    is_directed = measure.direction != "unknown"
    return Delta(
        metric=measure.name,
        kind=measure.kind,
        direction=measure.direction,
        direction_source=measure.direction_source,
        unit=measure.unit,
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
    )


def _numeric_row(
    measure: Measure, before: Floats, after: Floats, moves: Moves, overall: Overall, is_rate: bool
) -> Delta:
    row = _blank_row(measure, moves, overall)
    if not row.pairs:
        return row
    if row.pairs < len(before):
        scored = ~(np.isnan(before) | np.isnan(after))
        before, after = before[scored], after[scored]
    changes = significance.differences(before, after)
    baseline, delta = float(before.mean()), float(changes.mean())
    # Gains and losses that cancel leave rounding behind, which has a sign but no meaning.
    delta = 0.0 if abs(delta) <= 1e-14 * float(np.abs(changes).max()) / math.sqrt(row.pairs) else delta
    return replace(
        row,
        baseline=baseline,
        candidate=float(after.mean()),
        delta=delta,
        percent=100 * delta / abs(baseline) if baseline else None,
        test=paired_test(measure, before, after, changes, is_rate),
    )


def paired_test(measure: Measure, before: Floats, after: Floats, changes: Floats, is_rate: bool) -> Test:
    if is_rate and significance.is_binary(before) and significance.is_binary(after):
        found = significance.paired_boolean(len(changes), int((changes < 0).sum()), int((changes > 0).sum()))
    elif measure.kind in ("cost", "latency") and before.min() > 0 and after.min() > 0:
        found = significance.paired_log_ratio(before, after)
        interval = found.interval and (_exp(found.interval[0]), _exp(found.interval[1]))
        detectable = found.detectable and _exp(found.detectable) - 1
        return Test(found.method, "ratio", found.p, found.p, interval, detectable, found.changed, _exp(found.estimate))
    else:
        found = significance.paired_numeric(changes)
    return Test(found.method, "difference", found.p, found.p, found.interval, found.detectable, found.changed)


def _exp(power: float) -> float:
    return math.exp(min(power, 700))


def _category_row(comparison: Comparison, measure: Measure, group: Group, moves: Moves) -> Delta:
    """With trials, a case's category is that of its first."""

    def load() -> tuple[list[str], list[Indices]]:
        texts = [
            side.table.texts(measure.field, cases.first)
            for side, cases in zip(comparison.sides, comparison.cases, strict=True)
        ]
        labels = sorted({"", *texts[0], *texts[1]})
        code = {label: place for place, label in enumerate(labels)}
        return labels, [
            comparison.by_pair(side, np.array([code[t] for t in texts[side]], np.int32), -1) for side in SIDES
        ]

    labels, codes = comparison.remember(("categories", measure.name), load)
    before, after = codes[0][group], codes[1][group]
    overall = Overall(*(Spread(int((side > 0).sum()), int((side == 0).sum())) for side in (before, after)))
    both = (before > 0) & (after > 0)
    tally = Counter(zip(before[both].tolist(), after[both].tolist(), strict=True))
    listed = sorted(tally, key=lambda move: (move[0] == move[1], -tally[move], move))[:_TRANSITIONS_LISTED]
    transitions = [Transition(labels[old], labels[new], tally[old, new]) for old, new in listed]
    row = replace(_blank_row(measure, moves, overall), transitions=transitions)
    return replace(row, signal=None if not row.pairs else "unchanged" if row.unchanged == row.pairs else "unclear")


def _with_signals(rows: list[Delta]) -> list[Delta]:
    """The pass rate is tested alone. Each other kind of metric is one family for Holm's correction."""
    families: dict[str, dict[int, float]] = {}
    for place, row in enumerate(rows):
        if row.test and row.test.p is not None:
            families.setdefault(row.metric if row.metric == "pass_rate" else row.kind, {})[place] = row.test.p
    adjusted = {
        place: p
        for family in families.values()
        for place, p in zip(family, significance.holm(list(family.values())), strict=True)
    }
    tested = [replace(r, test=replace(r.test, p_adjusted=adjusted.get(i))) if r.test else r for i, r in enumerate(rows)]
    return [replace(row, signal=_signal(row, row.test)) if row.test else row for row in tested]


def _signal(row: Delta, test: Test) -> Signal:
    if not test.changed:
        return "unchanged"
    has_enough = test.method == "mcnemar_mid_p" or test.changed >= significance.MIN_CHANGED
    if not (has_enough and row.delta and test.p_adjusted is not None and test.p_adjusted < significance.ALPHA):
        return "unclear"
    if test.ratio is not None and (test.ratio > 1) != (row.delta > 0):
        return "unclear"  # Most cases went one way and the total went the other.
    if row.direction == "unknown":
        return "changed"
    return "improved" if (row.delta > 0) == (row.direction == "higher") else "regressed"


def above_noise(rows: list[Delta], gaps: Mapping[str, float]) -> list[Delta]:
    """A delta no larger than the gap between two runs of one configuration is no finding, whatever its p."""
    return [
        replace(row, signal="unclear")
        if row.signal in ("improved", "regressed", "changed") and is_within_gap(row, gaps.get(row.metric, 0))
        else row
        for row in rows
    ]
