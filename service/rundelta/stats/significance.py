"""Is a difference real? Two-sided tests at 0.05, with 95% intervals. docs/statistics.md gives the reasons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rundelta.model.columns.column import Flags, Floats

Method = Literal["mcnemar_mid_p", "paired_t", "sign_mid_p"]

ALPHA = 0.05
# Fewer changed cases give a t-test nothing to estimate their spread from.
MIN_CHANGED = 5
_Z_95 = 1.959963984540054
_Z_POWER = 0.8416212335729143
# Differences this much smaller than their values are rounding: 0.1 + 0.2 against 0.3.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class TestResult:
    method: Method
    estimate: float
    changed: int
    p: float | None
    interval: tuple[float, float] | None = None
    detectable: float | None = None


def special() -> Any:
    """scipy takes a quarter of a second to import, so it is not imported at start."""
    import scipy.special

    return scipy.special


def differences(baseline: Floats, candidate: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        moves: Floats = candidate - baseline
        rounding = baseline + candidate
        np.abs(rounding, out=rounding)
        rounding *= _ROUNDING / 2
        np.putmask(moves, np.abs(moves) <= rounding, 0.0)
    return moves


def sign_mid_p(up: int, down: int) -> float:
    moved, fewer = up + down, min(up, down)
    if not moved:
        return 1.0
    at_most = float(special().bdtr(fewer, moved, 0.5))
    exactly = at_most - (float(special().bdtr(fewer - 1, moved, 0.5)) if fewer else 0.0)
    return 1 - exactly / 2 if up == down else min(1.0, 2 * at_most - exactly)


def paired_boolean(pairs: int, regressions: int, fixes: int) -> TestResult:
    """McNemar's mid-p test, with the Bonett-Price interval."""
    gained, lost = (fixes + 1) / (pairs + 2), (regressions + 1) / (pairs + 2)
    error = math.sqrt((gained + lost - (gained - lost) ** 2) / (pairs + 2))
    interval = (max(-1.0, gained - lost - _Z_95 * error), min(1.0, gained - lost + _Z_95 * error))
    # Fewer than five flips never reach 0.05.
    detectable = min(1.0, max((_Z_95 + _Z_POWER) * error, MIN_CHANGED / pairs)) if pairs >= MIN_CHANGED else None
    p = sign_mid_p(fixes, regressions)
    return TestResult("mcnemar_mid_p", (fixes - regressions) / pairs, fixes + regressions, p, interval, detectable)


def paired_numeric(moves: Floats) -> TestResult:
    """A t-test on each case's difference. Equal differences have no variance, and get a sign test."""
    count, mean = len(moves), float(moves.mean())
    up, down = int(np.count_nonzero(moves > 0)), int(np.count_nonzero(moves < 0))
    if count < 2:
        return TestResult("paired_t", mean, up + down, None)
    low, high = float(moves.min()), float(moves.max())
    size = max(abs(low), abs(high))
    if high - low <= 1e-9 * size or not math.isfinite(size):
        return TestResult("sign_mid_p", mean, up + down, sign_mid_p(up, down))
    error = size * float((moves / size).std(ddof=1)) / math.sqrt(count)  # Scaled, so that squares cannot overflow.
    p = 2 * float(special().stdtr(count - 1, -abs(mean) / error))
    t_95, t_power = map(float, special().stdtrit(count - 1, [1 - ALPHA / 2, 0.8]))
    return TestResult(
        "paired_t", mean, up + down, p, (mean - t_95 * error, mean + t_95 * error), (t_95 + t_power) * error
    )


def paired_log_ratio(baseline: Floats, candidate: Floats) -> TestResult:
    """For positive values. Its figures are natural logarithms of the typical case's ratio."""
    return paired_numeric(np.where(differences(baseline, candidate) == 0, 0.0, np.log(candidate) - np.log(baseline)))


def wilson(passed: int, total: int) -> tuple[float, float]:
    middle = passed + _Z_95**2 / 2
    reach = _Z_95 * math.sqrt(passed * (total - passed) / total + _Z_95**2 / 4)
    scale = total + _Z_95**2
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
    logs = -sum(special().gammaln(count + 1) for count in rest)
    weights = np.exp(logs - np.max(logs))
    return float(weights[weights <= weights[passed - possible[0]] * (1 + 1e-7)].sum() / weights.sum())


def mann_whitney(baseline: Floats, candidate: Floats) -> tuple[Floats, Floats]:
    """The baseline's U and the p-value, along the last axis: exact for small samples without ties."""
    from scipy.stats import mannwhitneyu

    result = mannwhitneyu(baseline, candidate, axis=-1)
    return result.statistic, result.pvalue


def can_separate(count: int, other_count: int) -> bool:
    """Whether samples this small could ever reach 0.05 by rank. Three a side cannot."""
    return (
        min(count, other_count) > 1 and 2 / math.comb(min(count + other_count, 99), min(count, other_count, 9)) < ALPHA
    )


def is_binary(values: Floats) -> bool:
    flags: Flags = (values == 0) | (values == 1)
    return bool(flags.all())
