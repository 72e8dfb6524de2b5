"""Which single cases moved further than the noise of many allows. The moves are logarithms of ratios."""

import numpy as np

from rundelta.model.columns.column import Floats
from rundelta.stats.distributions import t_quantile
from rundelta.stats.series.noise import MEDIAN_SIZE
from rundelta.stats.significance import MIN_CHANGED

_LEVEL = 0.01  # For all the cases together.
_FREEDOM = 8  # Timings have far longer tails than a normal value, and about those of this t.
_LEAST_SPREAD = 0.01
FEWEST_MOVES = 4


def outlying_bounds(moves: Floats, past: Floats | None, usual: float) -> Floats:
    """For each case, the rise that chance seldom gives any of them. `past` has a row of earlier moves for each.

    A case with too short a past is taken to vary as the others do now, and by the standard deviation `usual` besides.
    """
    is_many = len(moves) >= MIN_CHANGED
    middle = float(np.median(moves)) if is_many else 0.0
    now = float(np.median(np.abs(moves - middle))) / MEDIAN_SIZE if is_many else 0.0
    spreads, freedom = np.full(len(moves), np.hypot(now, usual)), np.full(len(moves), float(_FREEDOM))
    counts = np.zeros(len(moves), np.int64) if past is None else np.isfinite(past).sum(axis=1)
    if past is not None and (rows := counts >= FEWEST_MOVES).any():
        own = past[rows][:, np.isfinite(past[rows]).any(axis=0)]
        is_pooled = rows.sum() >= MIN_CHANGED
        squares = np.nan_to_num(own - np.nanmedian(own, axis=0) if is_pooled else own) ** 2
        # A real step is one large move, and is left out. A spike is two, and so still counts.
        learned = np.sqrt(np.maximum(0, squares.sum(axis=1) - squares.max(axis=1)) / (counts[rows] - 2))
        spreads[rows] = np.maximum(learned, max(now, float(np.median(learned)), _LEAST_SPREAD))
        freedom[rows] = np.minimum(_FREEDOM, counts[rows] * (1 if is_pooled else 2 / 3))
    kinds, which = np.unique(freedom, return_inverse=True)
    bars = np.array([t_quantile(kind, 1 - _LEVEL / len(moves)) for kind in kinds.tolist()])
    bounds: Floats = max(middle, 0) + bars[which] * spreads
    return bounds
