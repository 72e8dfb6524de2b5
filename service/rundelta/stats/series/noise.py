"""How far a figure moves by chance, learned from moves among which some were real."""

import math

import numpy as np

from rundelta.model.columns.column import Floats
from rundelta.stats.distributions import t_quantile
from rundelta.stats.significance import ALPHA, Z_95

FEWEST_MOVES = 7
FEWEST_DRIFTS = 4
_WIDTH = 2.0  # In standard deviations of a move.
_OUTLYING = 3.3
_BEYOND_THE_ERROR = 1.5
MEDIAN_SIZE = 0.6745  # Of a standard normal value.
_SPANS = range(2, 8)
# Mean squares of those sums, against one move's: 1 for independent noise, and over 4 where every move is real.
_MOST_GROWTH = 1.35
_MOST_DRIFT = 2.2


def usual_move(moves: Floats, error: float = 0.0, drifts: bool = False) -> float | None:
    """What about nine in ten moves stay within when nothing changes. None if these moves, in order, cannot say.

    `error` is the standard error that the sampled cases alone give a move.
    Every doubt is settled towards a smaller figure, since a large one hides real changes.
    """
    moves = moves[np.isfinite(moves)]
    if len(moves) < FEWEST_MOVES:
        return None
    unit = float(np.abs(moves).max())
    if not unit:
        return 0.0
    moves = moves / unit
    is_small = np.abs(moves) <= _largest_by_chance(np.sort(np.abs(moves)))
    small = moves[is_small]
    if len(small) < FEWEST_MOVES - 2:
        return None
    spread = math.sqrt(float((small**2).mean()))
    # A paired test allows for that error already, and a high estimate of the same thing must not overrule it.
    if spread * unit < _BEYOND_THE_ERROR * error:
        return _WIDTH * min(spread * unit, error)
    # Noise comes back and real changes add up, so several moves in a row must not go much further than one.
    sums = np.concatenate([np.convolve(np.where(is_small, moves, np.nan), np.ones(count), "valid") for count in _SPANS])
    sums = sums[~np.isnan(sums)]
    if len(sums) and (sums**2).mean() > (_MOST_DRIFT if drifts else _MOST_GROWTH) * spread**2:
        return None
    return _WIDTH * spread * unit


def usual_drift(moves: Floats, error: float, allowance: float) -> float | None:
    """What 19 in 20 moves of a whole run stay within, beyond the `error` of its cases. None leaves the allowance.

    Moves that are too few or too unruly to learn from can still show that the allowance is too small.
    """
    moves = moves[np.isfinite(moves)]
    if (usual := usual_move(moves, drifts=True)) is not None:
        # Neighbouring moves share a run, so three are worth about two.
        reach = usual / _WIDTH * t_quantile(2 * len(moves) / 3, 1 - ALPHA / 2)
        return math.sqrt(max(0.0, reach**2 - (Z_95 * error) ** 2))
    if len(moves) < FEWEST_DRIFTS or not moves.min() < 0 < moves.max():
        return None
    reach = Z_95 * float(np.sort(np.abs(moves))[(len(moves) - 1) // 2]) / MEDIAN_SIZE
    drift = math.sqrt(max(0.0, reach**2 - (Z_95 * error) ** 2))
    return drift if drift > allowance else None


def _largest_by_chance(sizes: Floats) -> float:
    """A forward search: from the smallest sizes up, until one is far beyond those before it."""
    spreads = np.sqrt((sizes**2).cumsum() / np.arange(1, len(sizes) + 1))
    # The smallest of some normal values understate their spread, by about the share of them that is taken.
    shares = np.arange(1, len(sizes)) / len(sizes)
    is_beyond = (sizes[1:] > _OUTLYING * spreads[:-1] / np.sqrt(shares)) & (shares >= 0.4)
    return float(sizes[is_beyond.argmax()] if is_beyond.any() else sizes[-1])
