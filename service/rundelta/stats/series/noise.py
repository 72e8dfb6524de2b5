"""How far a figure moves by chance, learned from moves among which some were real."""

import math

import numpy as np

from rundelta.model.columns.column import Floats

FEWEST_MOVES = 7
_WIDTH = 2.0  # In standard deviations of a move.
_OUTLYING = 4.0


def usual_move(moves: Floats, drifts: bool = False) -> float | None:
    """What about nine in ten moves stay within when nothing changes. None if these moves, in order, cannot say.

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
    # Noise comes back and a real change stays: for independent noise, a move and the next correlate by -0.5.
    both = is_small[1:] & is_small[:-1]
    undone = -float((moves[1:] * moves[:-1])[both].sum()) / max(1, int(both.sum()))
    if undone < (0 if drifts else 0.25) * spread**2:
        return None
    return _WIDTH * spread * unit


def _largest_by_chance(sizes: Floats) -> float:
    """A forward search: from the smallest sizes up, until one is far beyond those before it."""
    spreads = np.sqrt((sizes**2).cumsum() / np.arange(1, len(sizes) + 1))
    # The smallest of some normal values understate their spread, by about the share of them that is taken.
    shares = np.arange(1, len(sizes)) / len(sizes)
    is_beyond = (sizes[1:] > _OUTLYING * spreads[:-1] / np.sqrt(shares)) & (shares >= 0.4)
    return float(sizes[is_beyond.argmax()] if is_beyond.any() else sizes[-1])
