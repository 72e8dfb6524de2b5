"""Stable sort orders. numpy sorts values several times faster than it finds their order, so these sort values."""

from collections.abc import Iterable, Sequence

import numpy as np

from rundelta.model.columns import Digests, Floats, Indices

_SIGN = np.uint64(1 << 63)
_WIDEST_TEXT = 64


def order_of(keys: Digests) -> Indices:
    """Each key's place rides in its lowest bits."""
    mask = np.uint64((1 << len(keys).bit_length()) - 1)
    packed = keys & ~mask
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    packed &= mask
    order = packed.view(np.int64)
    ordered = keys.take(order)
    if (ordered[1:] < ordered[:-1]).any():  # Keys that differ only in those bits. Little is left to sort.
        return order.take(np.argsort(ordered, kind="stable"))
    return order


def order_of_numbers(numbers: Floats) -> Indices:
    """NaN comes last."""
    bits = (numbers + 0.0).view(np.int64)  # Adding zero turns -0.0 into 0.0.
    keys = bits.view(np.uint64) ^ ((bits >> 63).view(np.uint64) | _SIGN)
    keys[np.isnan(numbers)] = np.iinfo(np.uint64).max
    return order_of(keys)


def order_of_texts(pieces: Iterable[Sequence[str]]) -> Indices:
    """By code point. The texts come in pieces, since a million Python strings take several times their size."""
    arrays = list(map(_as_array, pieces))
    if any(array.dtype.kind != "S" for array in arrays):
        return np.argsort(np.concatenate([array.astype("T") for array in arrays]), kind="stable")
    width = max(array.itemsize for array in arrays)
    texts = np.concatenate(arrays, dtype=f"S{width + -width % 4}")
    order: Indices = np.arange(len(texts))
    for column in reversed(texts.view(">u4").reshape(len(texts), texts.itemsize // 4).T):
        word = column.astype(np.uint64)
        if (word != word[:1]).any():
            order = order.take(order_of(word.take(order) << np.uint64(32)))
    return order


def _as_array(texts: Sequence[str]) -> np.ndarray:
    width = max(map(len, texts), default=1)
    is_plain = width <= _WIDEST_TEXT and (joined := "".join(texts)).isascii() and "\0" not in joined
    return np.array(texts, f"S{width or 1}" if is_plain else "T")
