"""Results that one run has and the other lacks. Means over what is left would hide them."""

import numpy as np

from rundelta.analysis.pair.comparison import SIDES, Comparison, Subset
from rundelta.analysis.pair.movement import Move
from rundelta.meaning.outcomes import Outcome
from rundelta.model.columns.column import Flags, Floats
from rundelta.model.metrics import Metric

_LACKED_BY = (Move.GAINED_SCORE, Move.LOST_SCORE)


def lost_result(comparison: Comparison, side: int) -> Flags:
    """The pairs in which this side lacks the deciding result, wholly or for more of its trials than the other."""
    lost: Flags = comparison.result_moves() == _LACKED_BY[side]
    if comparison.has_trials and comparison.deciding:
        unscored = [_unscored_share(comparison, each) for each in SIDES]
        lost |= (unscored[side] > unscored[1 - side]) & (comparison.result_moves() >= Move.LEVEL)
    return lost & comparison.pairing.shared()


def _unscored_share(comparison: Comparison, side: int) -> Floats:
    ran = comparison.by_pair(side, comparison.cases[side].count(comparison.runs[side].outcomes() != Outcome.SKIPPED), 0)
    scored = sum(comparison.tallies(side, metric)[1] for metric in comparison.deciding)
    share: Floats = np.maximum(ran - scored, 0) / np.maximum(ran, 1)
    return share


def short_of_trials(comparison: Comparison, is_growing: bool) -> Flags:
    """The shared pairs in which a run has fewer trials than the other. `is_growing` says which runs count."""
    sizes = [comparison.by_pair(side, comparison.cases[side].sizes, 0) for side in SIDES]
    short = np.zeros(len(comparison), np.bool_)
    for side in SIDES:
        if comparison.awaiting[side] == is_growing:
            short |= sizes[side] < sizes[1 - side]
    return short & comparison.pairing.shared()


def lost_value(comparison: Comparison, side: int, metric: Metric) -> Flags:
    lost: Flags = comparison.moves(metric) == _LACKED_BY[side]
    return lost & comparison.pairing.shared()


def result_counts(comparison: Comparison, group: Subset) -> tuple[int, int, int]:
    """How many shared cases have a result in both runs, in only one, and in neither."""
    moves = comparison.result_moves()[group][comparison.pairing.shared()[group]]
    one_sided = int(np.count_nonzero((moves == Move.GAINED_SCORE) | (moves == Move.LOST_SCORE)))
    neither = int(np.count_nonzero(moves == Move.NEITHER_SCORED)) if comparison.deciding else 0
    return len(moves) - one_sided - neither, one_sided, neither
