"""How one run's values of a metric are spread. Sorting them first makes each figure independent of their order."""

import math
from collections.abc import Callable

import numpy as np

from rundelta.meaning.metrics import Measure
from rundelta.meaning.reading import Side
from rundelta.model.columns.column import Floats
from rundelta.replies.deltas import Spread
from rundelta.stats import significance


def spread(values: Floats) -> Spread:
    """It has an interval if every value is 0 or 1."""
    known = np.sort(values)  # NaN sorts last.
    known = known[: np.searchsorted(known, np.nan)]
    if not len(known):
        return Spread(0, len(values))
    total = float(known.sum())
    interval = significance.wilson(round(total), len(known)) if significance.is_binary(known) else None
    figures = (total / len(known), _quantile(known, 0.5), _quantile(known, 0.95), float(known[0]), float(known[-1]))
    return Spread(len(known), len(values) - len(known), *figures, total, interval)


def whole_spread(
    side: Side, key: tuple[str, ...], measure: Measure, is_result: bool, case_values: Callable[[], Floats]
) -> Spread:
    """Of all a run's cases. A comparison and the suite's trend share it."""
    voids_mishaps = is_result or measure.kind == "quality"
    return side.remember(("spread", key, measure, voids_mishaps), lambda: spread(case_values()))


def _quantile(ordered: Floats, share: float) -> float:
    place = share * (len(ordered) - 1)
    below, above = float(ordered[math.floor(place)]), float(ordered[math.ceil(place)])
    return below + (above - below) * (place % 1)
