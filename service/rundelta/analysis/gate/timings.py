"""The rules of `worse` for a timing that has no signal."""

import math
from collections.abc import Iterator

import numpy as np

from rundelta.analysis.gate.grounds import Grounds, Ruling, rests_on_few, worsening
from rundelta.analysis.pair.movement import Move
from rundelta.analysis.signals import DRIFT_ALLOWANCE, clears_drift
from rundelta.model.columns.column import Floats, Indices
from rundelta.model.metrics import Metric
from rundelta.replies.deltas import Delta
from rundelta.replies.text import gate_sentences as words
from rundelta.stats.outliers import outlying_bounds


def slower(grounds: Grounds, metric: Metric, row: Delta) -> Iterator[Ruling]:
    """The metric's signal asks whether the total moved. A benchmark suite is also worse if one of them is."""
    assert row.test
    is_slower = worsening(metric, (row.test.ratio or 1) - 1) > 0 and clears_drift(row.delta or 0, row.test)
    has_regressed = grounds.comparison.moves(metric) == Move.WORSE
    is_few = rests_on_few(row) and row.caveat != "noise_floor"
    if row.pairs == 1 and row.test.drift_source == "allowance":
        is_few = False  # The allowance is for the machine, and nothing here shows the case's own noise.
    if is_slower and (is_few or row.caveat == "against_total") and len(grounds.inquiry.pairs(has_regressed)):
        yield "test", grounds.fall(metric, "worse", words.typically_slower(row))
    elif metric in grounds.comparison.deciding:
        pairs, moves, bounds = _single_moves(grounds, metric)
        is_beyond = np.zeros(len(has_regressed), np.bool_)
        is_beyond[pairs] = (moves > bounds) & has_regressed[pairs]
        what = words.singly_slower(row, _share(float(moves[is_beyond[pairs]].max(initial=0))))
        yield from (("single_case", reason) for reason in grounds.inquiry.about("worse", is_beyond, what))


def _single_moves(grounds: Grounds, metric: Metric) -> tuple[Indices, Floats, Floats]:
    """The pairs, how much worse each got as a logarithm, and how much chance allows it."""
    before, after = grounds.comparison.values(metric)
    if not len(pairs := grounds.inquiry.pairs((before > 0) & (after > 0))):
        return pairs, np.zeros(0), np.zeros(0)
    moves = worsening(metric, 1) * (np.log(after[pairs]) - np.log(before[pairs]))
    earlier = grounds.record.values(metric)[pairs] if grounds.record else None
    steps = None if earlier is None else np.diff(np.log(np.where(earlier > 0, earlier, np.nan)), axis=1)
    return pairs, moves, outlying_bounds(moves, steps, DRIFT_ALLOWANCE)


def slack_of_one(grounds: Grounds, metrics: list[Metric]) -> float | None:
    """By what share one benchmark may typically get worse, if a timing among these decides cases."""
    bounds = [_single_moves(grounds, m)[2] for m in metrics if m.kind == "latency" and m in grounds.comparison.deciding]
    return _share(float(np.median(bounds[0]))) if bounds and len(bounds[0]) else None


def _share(logarithm: float) -> float:
    return math.expm1(min(logarithm, 700))
