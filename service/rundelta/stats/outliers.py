"""Which single cases moved further than the noise of many allows. The moves are logarithms of ratios."""

import math

import numpy as np

from rundelta.model.columns.column import Floats, Indices
from rundelta.stats.distributions import t_quantile
from rundelta.stats.series.noise import MEDIAN_SIZE
from rundelta.stats.significance import MIN_CHANGED, Z_95

_LEVEL = 0.01  # For all the cases together.
_FREEDOM = 8  # Timings have far longer tails than a normal value, and about those of this t.
_LEAST_SPREAD = 0.01
# Among fewer cases, those that got slower could pass for the noise, and so that is taken to be no more than this.
_MANY = 20
_MOST_SPREAD = 0.15
_LEAST_UNKNOWN = math.log(1.8)  # Most suites have a few cases that are far noisier than the rest.
_DWARFS = 8
FEWEST_MOVES = 4


def outlying_bounds(moves: Floats, past: Floats | None, drift: float) -> Floats:
    """For each case, the rise that chance seldom gives any of them. `past` has a row of earlier moves for each.

    All may rise together by `drift`. A case with too short a past is taken to vary as the others do now, and by as
    much again as the drift.
    """
    is_many = len(moves) >= MIN_CHANGED
    middle = float(np.median(moves)) if is_many else 0.0
    now = float(np.median(np.abs(moves - middle))) / MEDIAN_SIZE if is_many else 0.0
    now = now if len(moves) >= _MANY else min(now, _MOST_SPREAD)
    shared, level = min(max(middle, 0), drift), 1 - _LEVEL / len(moves)
    unknown = shared + t_quantile(_FREEDOM, level) * math.hypot(now, drift / Z_95)
    bounds = np.full(len(moves), max(unknown, _LEAST_UNKNOWN * is_many))
    if past is not None and (rows := np.isfinite(past).sum(axis=1) >= FEWEST_MOVES).any():
        own = past[rows][:, np.isfinite(past[rows]).any(axis=0)]
        is_pooled = rows.sum() >= MIN_CHANGED
        spreads, counts = _spreads(own - np.nanmedian(own, axis=0) if is_pooled else own)
        least = max(float(np.median(spreads)), _LEAST_SPREAD, now if len(moves) >= _MANY else 0)
        freedom, which = np.unique(np.minimum(_FREEDOM, counts * (1 if is_pooled else 2 / 3)), return_inverse=True)
        bars = np.array([t_quantile(each, level) for each in freedom.tolist()])
        bounds[rows] = shared + bars[which] * np.maximum(spreads, least)
    return bounds


def _spreads(moves: Floats) -> tuple[Floats, Indices]:
    """Of each row, and how many moves it rests on. A step or two that dwarf the rest were real, and are left out."""
    sizes = -np.sort(-np.abs(moves), axis=1)
    is_real = sizes[:, :2] > _DWARFS * np.maximum(np.nanmedian(sizes[:, 1:], axis=1), _LEAST_SPREAD)[:, None]
    sizes[:, :2][is_real] = np.nan
    return np.sqrt(np.nanmean(sizes**2, axis=1)), np.isfinite(sizes).sum(axis=1)
