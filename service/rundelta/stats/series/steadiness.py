"""How many cases that never failed will fail next time by chance. Rows are cases, and columns are times."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from rundelta.model.columns.column import Flags, Indices
from rundelta.stats.distributions import binomial_at_least, binomials_at_least

FEWEST_RUNS = 3
_SURE_RUNS = 5
_SURE_REPEATS = 100
_LEVEL = 0.01
_HELD = 2  # So many results on each side of a lone flip make it a step.
_SETTLED = 10  # So many after a step make the case as steady as one that never failed.
_AN_EVENT = 0.001  # Where noise would less often begin so many failures at one time, something broke then.


@dataclass(frozen=True)
class Steadiness:
    is_steady: Flags
    has_flipped: bool  # Other than by a step that held, or along with many others.
    enough: int  # The fewest steady cases, or clusters of them, that noise seldom fails at once.


def steadiness(is_off: Flags, is_known: Flags, clusters: Indices | None = None) -> Steadiness:
    """A case that is off just once is as likely to be so at the next time as at any earlier one (Good and Turing).

    So those that were off once say how many steady ones will be, and those that were off more often add a little.
    """
    times, off = is_known.sum(axis=1), is_off.sum(axis=1)
    is_steady = (off == 0) & (times >= FEWEST_RUNS)
    rows = np.flatnonzero((off > 0) & (off < times))
    if not len(rows):
        return _unflipped(is_steady, times)
    # From here on each row holds its results without gaps.
    columns = np.argsort(~is_known[rows], axis=1, kind="stable")
    results, counts, off = np.take_along_axis(is_off[rows], columns, axis=1), times[rows], off[rows]
    flips = (results[:, 1:] != results[:, :-1]) & (np.arange(1, results.shape[1]) < counts[:, None])
    is_step = (flips.sum(axis=1) == 1) & (np.minimum(off, counts - off) >= _HELD)
    is_steady[rows] = is_step & results[:, 0] & (counts - off >= _SETTLED)

    units = rows if clusters is None else clusters[rows]
    began = columns[np.arange(len(rows)), results.argmax(axis=1)]
    is_one_spell = flips.sum(axis=1) + results[:, 0] <= 2
    is_noise = ~is_step & ~(is_one_spell & _events(units[is_one_spell], began[is_one_spell], is_off.shape[1])[began])
    if not is_noise.any():
        return _unflipped(is_steady, times)
    rate = off / counts
    unseen = (1 - rate) ** counts
    chances = np.where(off == 1, 1 / counts, rate * unseen / (1 - unseen))
    _, first = np.unique(np.stack([units, began])[:, is_noise], axis=1, return_index=True)
    runs = float(np.median(counts[is_noise]))
    seen = runs * float(chances[is_noise][first].sum()) + bool((off[is_noise] == 1).any())
    # The negative binomial, which makes this the exact test that the next time is like the others.
    some = range(1, int(3 * seen) + 20)
    too_few = bisect_left(some, True, key=lambda n: binomial_at_least(n, n + seen - 1, 1 / (runs + 1)) <= _LEVEL)
    return Steadiness(is_steady, True, too_few + 1)


def _unflipped(is_steady: Flags, times: Indices) -> Steadiness:
    """A few runs of a few cases may well show none of the flips that they have."""
    is_sure = times.max() >= _SURE_RUNS or np.maximum(times - 1, 0).sum() >= _SURE_REPEATS
    return Steadiness(is_steady, False, 1 if is_sure else 2)


def _events(units: Indices, began: Indices, times: int) -> Flags:
    """The times at which many spells began. Never the first, where every older spell seems to begin."""
    counts = np.bincount(np.unique(np.stack([units, began]), axis=1)[1], minlength=times)
    total = int(counts[1:].sum())
    found: Flags = binomials_at_least(np.minimum(counts, total), total, 1 / max(1, times - 1)) < _AN_EVENT
    found[0] = False
    return found
