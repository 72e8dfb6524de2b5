"""The t and binomial distributions. scipy, which the tests hold these to, takes longer to import than a small
comparison takes in all."""

import math
from functools import lru_cache
from itertools import count
from statistics import NormalDist
from typing import TypeVar

import numpy as np

from rundelta.model.columns.column import Floats

Numbers = TypeVar("Numbers", float, Floats)

_LOG_ROOT_TAU = math.log(math.tau) / 2
_STIRLING_FROM = 20  # From here on, four terms of the series are good to 2e-15.


def t_cdf(freedom: float, t: float) -> float:
    if math.isnan(t) or not freedom > 0:
        return math.nan
    ratio = t * t / freedom
    tail = _beta(freedom / 2, 0.5, 1 / (1 + ratio), ratio / (1 + ratio)) / 2
    return tail if t < 0 else 1 - tail


@lru_cache(4096)
def t_quantile(freedom: float, share: float) -> float:
    """The t that has this share of the distribution below it, for a share between 0 and 1."""
    if not freedom > 0:
        return math.nan
    tail = min(share, 1 - share)
    t, step = -NormalDist().inv_cdf(tail), math.inf
    # Newton's method. On logarithmic axes the tail is concave, and straight where it is long.
    while t and abs(step) > 1e-8:
        ratio, beyond = t * t / freedom, t_cdf(freedom, -t)
        step = math.log(beyond / tail) * beyond / _beta_weight(freedom / 2, 0.5, 1 / (1 + ratio), ratio / (1 + ratio))
        t *= math.exp(step)
    return math.copysign(t, share - 0.5)


def binomial_at_least(hits: float, trials: float, chance: float) -> float:
    """Rounded to 13 digits, so that a chance of just 1 in 20 or 1 in 16 is compared and printed as that."""
    if hits <= 0 or hits >= trials + 1:
        return float(hits <= 0)
    return float(f"{_beta(hits, trials - hits + 1, chance, 1 - chance):.13g}")


binomials_at_least = np.vectorize(binomial_at_least, [np.float64])


def log_gamma(values: Floats | float) -> Floats:
    """For positive values."""
    given = np.atleast_1d(values).astype(np.float64)
    found: Floats = (given - 0.5) * np.log(given) - given + _LOG_ROOT_TAU + _stirling_series(given)
    is_small = given < _STIRLING_FROM
    found[is_small] = list(map(math.lgamma, given[is_small].tolist()))
    return found.reshape(np.shape(values))


def _beta(a: float, b: float, x: float, y: float) -> float:
    """The regularised incomplete beta function, by DiDonato and Morris's continued fraction.

    `y` is 1 - x, which the caller may know to more digits.
    """
    if not x or not y:
        return float(x > 0)
    gap = a * y - b * x
    if gap < 0:
        return 1 - _beta(b, a, y, x)
    fraction = upper = a * (gap + 1) / (a + 1)
    lower = 0.0
    for m in count(1):  # Lentz's method.
        width, part = a + 2 * m - 1, m * (b - m) * x
        numerator = (a + m - 1) * (a + b + m - 1) * part * x / (width * width)
        denominator = m + part / width + (a + m) * (gap + 1 + m * (1 + y)) / (width + 2)
        upper, lower = denominator + numerator / upper, 1 / (denominator + numerator * lower)
        fraction *= upper * lower
        if not abs(upper * lower - 1) > 1e-15:
            break
    return _beta_weight(a, b, x, y) / fraction


def _beta_weight(a: float, b: float, x: float, y: float) -> float:
    """x^a y^b / B(a, b), taken from its peak. The logarithms of three gammas would cancel to few digits."""
    total, gap = a + b, a * y - b * x
    fall = a * (math.log1p(-gap / a) if gap < a / 2 else math.log(x * total / a))
    fall += b * (math.log1p(gap / b) if -gap < b / 2 else math.log(y * total / b))
    errors = _stirling_error(total) - _stirling_error(a) - _stirling_error(b)
    return math.sqrt(a * b / total) * math.exp(fall + errors - _LOG_ROOT_TAU)


def _stirling_error(value: float) -> float:
    if value >= _STIRLING_FROM:
        return _stirling_series(value)
    return math.lgamma(value) - (value - 0.5) * math.log(value) + value - _LOG_ROOT_TAU


def _stirling_series(values: Numbers) -> Numbers:
    small = 1 / (values * values)
    return (1 / 12 - small * (1 / 360 - small * (1 / 1260 - small / 1680))) / values
