"""For each pair, whether one metric got better or worse."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rundelta.model.codes import Code
from rundelta.model.columns.column import Flags, Floats, Indices
from rundelta.model.columns.numbers import Numbers, Values
from rundelta.model.metrics import Metric
from rundelta.stats import significance

Moves = NDArray[np.int8]


class Move(Code):
    """In rising order of how much it says, so that the moves of a field's several units combine by maximum."""

    NEITHER_SCORED = 0
    GAINED_SCORE = 1
    LOST_SCORE = 2
    LEVEL = 3
    SHIFTED = 4  # Which way is better is unknown.
    FLAKY = 5
    BETTER = 6
    WORSE = 7


def find_moves(baseline: Values, candidate: Values, metric: Metric) -> Moves:
    before, after = Numbers.of(baseline), Numbers.of(candidate)
    had, has = before.known(), after.known()
    moves: Moves = had.astype(np.int8) * np.int8(Move.LOST_SCORE) + has.astype(np.int8)
    if before.are_counts and before.is_like(after) and not metric.threshold.amount:
        moved, fell = (after.cells != before.cells) & had & has, after.cells < before.cells
    else:
        change = significance.differences(before, after)
        # A share of the smaller value, so that swapping the runs turns each regression into a fix.
        share_of = np.minimum(np.abs(before), np.abs(after)) if metric.threshold.relative else 1
        moved, fell = np.abs(change) > metric.threshold.amount * share_of * (1 + 1e-9), change < 0
    # Sums, since assigning through a mask stalls on every pair that the processor guesses wrong. WORSE follows BETTER.
    if metric.direction == "unknown":
        moves += moved * np.int8(Move.SHIFTED - Move.LEVEL)
    else:
        moves += moved * np.int8(Move.BETTER - Move.LEVEL) + (moved & (fell if metric.direction == "higher" else ~fell))
    return moves


def flaky_pairs(passed: tuple[Indices, Indices], scored: tuple[Indices, Indices]) -> Flags:
    """Trials disagree on a side, and Fisher's exact test does not tell the sides apart."""
    disagree = [(passes > 0) & (passes < total) for passes, total in zip(passed, scored, strict=True)]
    flaky: Flags = (disagree[0] | disagree[1]) & (scored[0] > 0) & (scored[1] > 0)
    pairs = np.flatnonzero(flaky)
    tallies = np.stack([passed[0][pairs], scored[0][pairs], passed[1][pairs], scored[1][pairs]], axis=1)
    tables, which = np.unique(tallies, axis=0, return_inverse=True)
    p_values = np.array([significance.fisher_exact(*table) for table in tables.tolist()])
    flaky[pairs] = p_values[which.ravel()] >= significance.ALPHA
    return flaky


def within_sample_noise(pairs: Indices, samples: Callable[[int, Indices], list[Floats]]) -> Indices:
    """Those of `pairs` whose raw timings are many enough to separate, and do not."""
    by_size = defaultdict(list)
    for pair, before, after in zip(pairs.tolist(), samples(0, pairs), samples(1, pairs), strict=True):
        if significance.can_separate(len(before), len(after)):
            # scipy chooses one method for a whole batch, so samples with ties are kept apart.
            has_ties = len(np.unique(np.concatenate([before, after]))) < len(before) + len(after)
            by_size[len(before), len(after), has_ties].append((pair, before, after))
    noisy: list[int] = []
    for batch in by_size.values():
        members, before, after = map(np.array, zip(*batch, strict=True))
        noisy += members[~(significance.mann_whitney(before, after)[1] < significance.ALPHA)].tolist()
    return np.array(noisy, np.int64)
