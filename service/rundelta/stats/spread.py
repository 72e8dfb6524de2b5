"""How some values are spread. Sorting them first makes each figure independent of their order."""

import math
from typing import NamedTuple

import numpy as np

from rundelta.model.columns.column import Floats
from rundelta.model.columns.numbers import Numbers, Values
from rundelta.stats.significance import is_binary, wilson


class Summarised(NamedTuple):
    known: int
    missing: int
    mean: float | None = None
    median: float | None = None
    p95: float | None = None
    low: float | None = None
    high: float | None = None
    total: float | None = None
    interval: tuple[float, float] | None = None  # Only if every value is 0 or 1.


def summarised(values: Values) -> Summarised:
    known = Numbers.of(values).known_in_order()
    if not len(known):
        return Summarised(0, len(values))
    with np.errstate(over="ignore", invalid="ignore"):
        total, low, high = known.sum(), known[:1].min(), known[-1:].min()
    # Equal values must give exactly themselves, which their sum over their count may not.
    mean = low if low == high else total / len(known) if math.isfinite(total) else None
    interval = wilson(round(total), len(known)) if is_binary(known) else None
    middle = (_quantile(known, 0.5), _quantile(known, 0.95))
    return Summarised(len(known), len(values) - len(known), mean, *middle, low, high, total, interval)


def percentile(values: Floats, rank: float) -> float | None:
    known = Numbers(values).known_in_order()
    return _quantile(known, rank / 100) if len(known) else None


def _quantile(ordered: Numbers, share: float) -> float:
    place = share * (len(ordered) - 1)
    below, above = ordered[np.array([math.floor(place), math.ceil(place)])].floats().tolist()
    return float(below + (above - below) * (place % 1))
