"""The best way to pair two sequences in order, in memory that grows with their length (Hirschberg's method)."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

# A row for each element: its kind, and its key. Only elements of one kind pair, and equal keys are worth more.
Codes = NDArray[np.int64]

_KIND_WORTH, _KEY_WORTH = 1, 2
_CELLS_AT_ONCE = 40_000
# Time does grow with the product of the lengths. Past this, each half of one goes with the same half of the other.
_MOST_CELLS = 25_000_000


def best_pairs(old: Codes, new: Codes) -> list[tuple[int, int]]:
    """Places in `old` and in `new`, both rising. Of equally good pairings, an early one."""
    if not len(old) or not len(new):
        return []
    if len(old) == 1 or len(old) * len(new) <= _CELLS_AT_ONCE:
        return _by_table(old, new)
    middle, split = len(old) // 2, len(new) // 2
    if len(old) * len(new) <= _MOST_CELLS:
        (ahead,), (behind,) = deque(_totals(old[:middle], new), 1), deque(_totals(old[middle:][::-1], new[::-1]), 1)
        split = int(np.argmax(ahead + behind[::-1]))
    later = best_pairs(old[middle:], new[split:])
    return best_pairs(old[:middle], new[:split]) + [(middle + one, split + other) for one, other in later]


def _totals(old: Codes, new: Codes) -> Iterator[NDArray[np.int32]]:
    """For each start of `old`, the empty one first, the best total against each start of `new`."""
    kinds, keys = np.ascontiguousarray(new.T)
    row = np.zeros(len(new) + 1, np.int32)
    yield row
    for kind, key in old.tolist():
        paired = row[:-1] + (kinds == kind) * np.int32(_KIND_WORTH) + (keys == key) * np.int32(_KEY_WORTH)
        row = row.copy()
        np.maximum.accumulate(np.maximum(row[1:], paired), out=row[1:])
        yield row


def _by_table(old: Codes, new: Codes) -> list[tuple[int, int]]:
    left = np.array(list(_totals(old[::-1], new[::-1])))[::-1, ::-1]  # What can still be had from each two places on.
    pairs, one, other = [], 0, 0
    while one < len(old) and other < len(new):
        worth = _KIND_WORTH * (old[one, 0] == new[other, 0]) + _KEY_WORTH * (old[one, 1] == new[other, 1])
        if worth and left[one, other] == left[one + 1, other + 1] + worth:
            pairs.append((one, other))
            one, other = one + 1, other + 1
        elif left[one, other] == left[one + 1, other]:
            one += 1
        else:
            other += 1
    return pairs
