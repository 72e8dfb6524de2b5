"""Stable sort orders. numpy sorts values several times faster than it finds their order, so these sort values."""

from collections.abc import Iterable, Sequence

import numpy as np

from rundelta.model.columns.column import Digests, Flags, Floats, Indices
from rundelta.model.parallel import gathered, in_pieces

_SIGN = np.uint64(1 << 63)
_DIGIT_BYTES = 5  # The other three bytes of a word are for its place.
_FIRST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(_DIGIT_BYTES + 1)], np.uint64)


def order_of(keys: Digests) -> Indices:
    return in_order(keys)[1].astype(np.intp)


def in_order(keys: Digests) -> tuple[Digests, Indices]:
    """The keys sorted, and where each stood. While they are sorted, each one's place rides in its lowest bits."""
    mask = (1 << len(keys).bit_length()) - 1
    high = ~np.uint64(mask)
    ordered = in_pieces(lambda rows: keys[rows] & high | np.arange(rows.start, rows.stop, dtype=np.uint64), len(keys))
    ordered.sort()
    order, lowest = ordered.astype(np.int32), keys.astype(np.uint32)
    order &= mask
    ordered &= high
    ordered |= gathered(lowest, order)
    if (ordered[1:] < ordered[:-1]).any():  # Keys that differ only in those bits. Little is left to sort.
        places = np.argsort(ordered, kind="stable")
        return ordered.take(places), order.take(places)
    return ordered, order


def are_new(ordered: Digests | Floats) -> Flags:
    """Which of some sorted values differ from the one before."""
    is_new = np.ones(len(ordered), np.bool_)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return is_new


def tallied(keys: Digests) -> tuple[Digests, Indices, Indices, Indices]:
    """What `np.unique` gives in full: the distinct keys, where each first stands, which each key is, and how many."""
    ordered, order = in_order(keys)
    is_new = are_new(ordered)
    starts, places = np.flatnonzero(is_new), np.empty(len(keys), np.intp)
    places[order] = is_new.cumsum() - 1
    return ordered[starts], order[starts], places, np.diff(starts, append=len(keys))


def order_of_numbers(numbers: Floats) -> Indices:
    """NaN comes last."""
    bits = (numbers + 0.0).view(np.int64)  # Adding zero turns -0.0 into 0.0.
    keys = bits.view(np.uint64) ^ ((bits >> 63).view(np.uint64) | _SIGN)
    keys[np.isnan(numbers)] = np.iinfo(np.uint64).max
    return order_of(keys)


def order_of_texts(pieces: Iterable[Sequence[str]]) -> Indices:
    """By code point, as UTF-8 sorts. The texts come in pieces, since Python's strings take several times their size."""
    data = b"".join([*map(_nul_ended, pieces), bytes(8)])
    ends = np.flatnonzero(np.frombuffer(data, np.uint8)[:-8] == 0)
    lengths = (np.diff(ends, prepend=-1) - 1).astype(np.int32)
    word_at = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    order: Indices | None = None
    for offset in reversed(range(0, int(lengths.max(initial=0)), _DIGIT_BYTES)):
        left = np.maximum(lengths - offset, 0)
        digits = word_at[ends - left].byteswap(inplace=True)
        digits &= _FIRST_BYTES.take(left, mode="clip")
        if (digits != digits[0]).any():
            order = order_of(digits) if order is None else order.take(order_of(digits.take(order)))
    return np.arange(len(ends)) if order is None else order


def _nul_ended(texts: Sequence[str]) -> bytes:
    data = "\0".join([*texts, ""]).encode()
    if np.count_nonzero(np.frombuffer(data, np.uint8)) == len(data) - len(texts):
        return data
    return _nul_ended([text.replace("\0", "\1") for text in texts])
