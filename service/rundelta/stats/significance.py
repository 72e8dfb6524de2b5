"""Is a difference real? Two-sided tests at 0.05, with 95% intervals. docs/statistics.md gives the reasons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rundelta.model.columns.column import Floats, Indices
from rundelta.model.columns.numbers import Numbers, Values
from rundelta.model.parallel import PIECE_ROWS, in_pieces, sum_of_pieces
from rundelta.stats.distributions import binomial_at_least, log_gamma, t_cdf, t_quantile

Method = Literal["mcnemar_mid_p", "paired_t", "clustered_t", "sign_mid_p"]

ALPHA = 0.05
# Fewer changed cases give a t-test nothing to estimate their spread from.
MIN_CHANGED = 5
Z_95 = 1.959963984540054
Z_POWER = 0.8416212335729143
# Differences this much smaller than their values are rounding: 0.1 + 0.2 against 0.3.
_ROUNDING = 1e-12
_RARE, _RAREST = 1 / 7, 1 / 10
_SOME_SIZE = 20


@dataclass(frozen=True)
class TestResult:
    method: Method
    estimate: float
    changed: int
    p: float | None
    interval: tuple[float, float] | None = None
    detectable: float | None = None
    error: float | None = None  # The estimate's standard error.
    clusters: tuple[int, int] | None = None  # How many there are, and how many of them changed.
    p_cautious: float | None = None  # Allowing for evident skew, and for clusters of unequal size.


def differences(baseline: Values, candidate: Values) -> Floats:
    # Counts of a decimal place have at most ten digits, so two that differ are never rounding.
    are_counts = Numbers.of(baseline).are_counts and Numbers.of(candidate).are_counts

    def of_piece(rows: slice) -> Floats:
        before, after = np.asarray(baseline[rows]), np.asarray(candidate[rows])
        moves: Floats = after - before
        if not are_counts:
            np.putmask(moves, np.abs(moves) <= np.abs(before + after) * (_ROUNDING / 2), 0.0)
        return moves

    with np.errstate(over="ignore", invalid="ignore"):
        return in_pieces(of_piece, len(baseline))


def sign_mid_p(up: int, down: int) -> float:
    moved, fewer = up + down, min(up, down)
    if not moved:
        return 1.0
    at_most = binomial_at_least(moved - fewer, moved, 0.5)
    exactly = at_most - binomial_at_least(moved - fewer + 1, moved, 0.5)
    return 1 - exactly / 2 if up == down else min(1.0, 2 * at_most - exactly)


def paired_boolean(pairs: int, regressions: int, fixes: int) -> TestResult:
    """McNemar's mid-p test, with the Bonett-Price interval."""
    gained, lost = (fixes + 1) / (pairs + 2), (regressions + 1) / (pairs + 2)
    error = math.sqrt((gained + lost - (gained - lost) ** 2) / (pairs + 2))
    interval = (max(-1.0, gained - lost - Z_95 * error), min(1.0, gained - lost + Z_95 * error))
    # Fewer than five flips never reach 0.05.
    detectable = min(1.0, max((Z_95 + Z_POWER) * error, MIN_CHANGED / pairs)) if pairs >= MIN_CHANGED else None
    p, estimate = sign_mid_p(fixes, regressions), (fixes - regressions) / pairs
    return TestResult("mcnemar_mid_p", estimate, fixes + regressions, p, interval, detectable, error)


def clustered_boolean(moves: Floats, clusters: Indices) -> TestResult:
    """Where few clusters flipped, their spread says little, and the interval is that of as many single cases."""
    found = paired_numeric(moves, clusters)
    assert found.clusters
    count, changed = found.clusters
    if changed >= MIN_CHANGED and found.interval:
        return replace(found, detectable=min(1.0, found.detectable or 1))
    sizes, totals = _by_cluster(moves, clusters)
    shares = totals / sizes.mean()
    down, up = (min(count, float(np.abs(shares[side]).sum())) for side in (shares < 0, shares > 0))
    alike = paired_boolean(count, math.ceil(down), min(math.ceil(up), count - math.ceil(down)))
    assert alike.interval
    reach = (alike.interval[1] - alike.interval[0]) / 2
    interval = (max(-1.0, found.estimate - reach), min(1.0, found.estimate + reach))
    return replace(found, interval=interval, detectable=alike.detectable)


def paired_numeric(moves: Floats, clusters: Indices | None = None) -> TestResult:
    """A t-test on each case's difference. Equal differences have no variance, and get a sign test.

    With a number for each case's cluster, the error is the usual cluster-robust one (CR1).
    """
    count, mean, changed = len(moves), float(moves.mean()), int(np.count_nonzero(moves != 0))
    sizes, totals = (None, moves) if clusters is None else _by_cluster(moves, clusters)
    up, down, units = int(np.count_nonzero(totals > 0)), int(np.count_nonzero(totals < 0)), len(totals)
    found = TestResult("paired_t", mean, changed, None, clusters=None if sizes is None else (units, up + down))
    if units < 2:
        return found
    means = totals if sizes is None else totals / sizes
    low, high = float(means.min()), float(means.max())
    size = max(abs(low), abs(high))
    if high - low <= 1e-9 * size or not math.isfinite(size):
        return replace(found, method="sign_mid_p", p=sign_mid_p(up, down))

    def powers(rows: slice) -> Floats:
        residuals = totals[rows] / size  # Scaled against overflow.
        residuals -= mean / size if sizes is None else sizes[rows] * (mean / size)
        squares = residuals * residuals
        return np.array([squares.sum(), (squares * residuals).sum()])

    variance, third_moment = (sum_of_pieces(powers, units) / units).tolist()
    error = size * math.sqrt(variance / (units - 1)) * units / count
    t_95, t_power = t_quantile(units - 1, 1 - ALPHA / 2), t_quantile(units - 1, 0.8)
    unskewed = _without_skew(mean / error, third_moment / variance**1.5, units)
    # A few large clusters among small ones are worth fewer than their number.
    worth = units if sizes is None else max(2.0, count**2 / float((sizes * sizes).sum()))
    return replace(
        found,
        method="paired_t" if sizes is None else "clustered_t",
        p=_two_sided(mean / error, units - 1),
        interval=(mean - t_95 * error, mean + t_95 * error),
        detectable=(t_95 + t_power) * error,
        error=error,
        p_cautious=_two_sided(unskewed, worth - 1),
    )


def has_repeats(clusters: Indices) -> bool:
    return len(clusters) > clusters.max() + 1 or len(np.unique(clusters)) < len(clusters)


def _by_cluster(moves: Floats, clusters: Indices) -> tuple[Floats, Floats]:
    """The size and the total of each cluster that has a case."""
    if len(clusters) * 8 < clusters.max():
        clusters = np.unique(clusters, return_inverse=True)[1]
    sizes, totals = np.bincount(clusters), np.bincount(clusters, moves)
    totals[np.abs(totals) <= _ROUNDING * np.bincount(clusters, np.abs(moves))] = 0
    return sizes[sizes > 0].astype(np.float64), totals[sizes > 0].astype(np.float64)


def _two_sided(t: float, freedom: float) -> float:
    return 2 * t_cdf(freedom, -abs(t))


def _without_skew(t: float, skew: float, count: int) -> float:
    """Hall's transformation of t, where the skew is beyond twice its error and opposes the mean."""
    if abs(skew) <= 2 * math.sqrt(6 / count) or skew * t > 0:
        return t
    bend = skew / math.sqrt(count)
    return t + bend * t**2 / 3 + bend**2 * t**3 / 27 + bend / 6


def chance_of_missing(change: float, reach: float, count: int, is_one_sided: bool) -> float:
    """That a sample holds none of the rare cases which, by going `reach` the other way, would cancel its mean change.

    No sample rules out every rarity, so they are taken to be one in ten at the least. It is 0 if they could not be
    rare, or if the sample is of some size and shows how far cases do go the other way.
    """
    share = abs(change) / (max(reach, 0) + abs(change))
    is_open = share <= _RARE and (is_one_sided or count < _SOME_SIZE)
    return (1 - max(share, _RAREST)) ** count if is_open else 0.0


def paired_log_ratio(
    baseline: Values, candidate: Values, clusters: Indices | None = None, moves: Floats | None = None
) -> TestResult:
    """For positive values. Its figures are natural logarithms of the typical case's ratio.

    `moves` spares working out their differences again.
    """
    moves = differences(baseline, candidate) if moves is None else moves
    if not moves.any():
        return paired_numeric(moves, clusters)
    logarithms = in_pieces(
        lambda rows: (np.log(candidate[rows]) - np.log(baseline[rows])) * (moves[rows] != 0), len(moves)
    )
    return paired_numeric(logarithms, clusters)


def wilson(passed: int, total: int) -> tuple[float, float]:
    middle = passed + Z_95**2 / 2
    reach = Z_95 * math.sqrt(passed * (total - passed) / total + Z_95**2 / 4)
    scale = total + Z_95**2
    return (middle - reach) / scale if passed else 0.0, (middle + reach) / scale if passed < total else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted = [0.0] * len(p_values)
    floor = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted


def fisher_exact(passed: int, total: int, other_passed: int, other_total: int) -> float:
    passes = passed + other_passed
    possible = np.arange(max(0, passes - other_total), min(total, passes) + 1)
    rest = (possible, total - possible, passes - possible, other_total - passes + possible)
    logs = -log_gamma(np.add(rest, 1.0)).sum(axis=0)
    weights = np.exp(logs - np.max(logs))
    return float(weights[weights <= weights[passed - possible[0]] * (1 + 1e-7)].sum() / weights.sum())


def mann_whitney(baseline: Floats, candidate: Floats) -> tuple[Floats, Floats]:
    """The baseline's U and the p-value, along the last axis: exact for small samples without ties."""
    from scipy.stats import mannwhitneyu  # Slow to import, and only raw timings need it.

    result = mannwhitneyu(baseline, candidate, axis=-1)
    return result.statistic, result.pvalue


def can_separate(count: int, other_count: int) -> bool:
    """Whether samples this small could ever reach 0.05 by rank. Three a side cannot."""
    return (
        min(count, other_count) > 1 and 2 / math.comb(min(count + other_count, 99), min(count, other_count, 9)) < ALPHA
    )


def is_binary(values: Values) -> bool:
    pieces = (np.asarray(values[start : start + PIECE_ROWS]) for start in range(0, len(values), PIECE_ROWS))
    return all(((piece == 0) | (piece == 1)).all() for piece in pieces)


def breaks_that_show(flips: int) -> float:
    """How many cases must break for McNemar's test to show it 4 times in 5, beside so many that flip by chance."""
    square = (Z_95 + Z_POWER) ** 2
    return (square + math.sqrt(square**2 + 4 * square * flips)) / 2
