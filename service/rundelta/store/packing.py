"""How a block's columns, labels and items are laid out as bytes."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
import zstandard
from msgspec import Struct
from numpy.typing import NDArray

from rundelta.model.columns import Column, Floats
from rundelta.model.runs import BlockHeader

FRAME_BYTES = 32 * 1024

_NUMBER_TYPES = (None, "<i1", "<i2", "<i4", "<f8")
_per_thread = threading.local()


class Block(Struct, frozen=True):
    """Some thousands of items, ready to store."""

    header: BlockHeader
    columns: dict[str, tuple[bytes, bytes | None]]  # Cells and labels.
    frames: list[tuple[int, bytes]]
    locators: bytes | None


def _compress(data: bytes) -> bytes:
    if not hasattr(_per_thread, "compressor"):
        _per_thread.compressor = zstandard.ZstdCompressor(level=1)
    packed: bytes = _per_thread.compressor.compress(data)
    return packed


def _decompress(data: bytes) -> bytes:
    if not hasattr(_per_thread, "decompressor"):
        _per_thread.decompressor = zstandard.ZstdDecompressor()
    unpacked: bytes = _per_thread.decompressor.decompress(data)
    return unpacked


def pack_column(column: Column) -> bytes:
    """Two bytes that say which arrays follow, then the digests, the numbers in their narrowest type, and the kinds."""
    number_type, numbers = (0, b"") if column.stored_numbers is None else _narrowed(column.stored_numbers)
    digests = b"" if column.stored_digests is None else column.stored_digests.astype("<u8", copy=False).tobytes()
    return bytes([number_type, bool(digests)]) + _compress(digests + numbers + column.kinds.tobytes())


def unpack_column(data: bytes, count: int) -> Column:
    number_type, has_digests = _NUMBER_TYPES[data[0]], data[1]
    arrays = _decompress(data[2:])
    digests = np.frombuffer(arrays, "<u8", count) if has_digests else None
    numbers = None
    if number_type:
        stored = np.frombuffer(arrays, number_type, count, 8 * count * has_digests)
        numbers = stored.astype(np.float64, copy=False)
        if stored.dtype.kind == "i":
            numbers[stored == np.iinfo(stored.dtype).min] = np.nan
    return Column(np.frombuffer(arrays, np.uint8, count, len(arrays) - count), numbers, digests)


def _narrowed(numbers: Floats) -> tuple[int, bytes]:
    """An integer type's lowest value stands for NaN."""
    known = ~np.isnan(numbers)
    values = numbers[known]
    if (values == np.floor(values)).all():
        reach = np.abs(values).max(initial=0)
        for code in (1, 2, 3):
            bounds = np.iinfo(str(_NUMBER_TYPES[code]))
            if reach <= bounds.max:
                return code, np.where(known, numbers, bounds.min).astype(bounds.dtype).tobytes()
    return 4, numbers.astype("<f8", copy=False).tobytes()


def pack_labels(labels: Sequence[str]) -> bytes | None:
    return _compress(orjson.dumps(labels)) if labels else None


def unpack_labels(data: bytes | None) -> list[str]:
    return orjson.loads(_decompress(data)) if data else []


def pack_frames(first: int, bodies: Sequence[bytes]) -> list[tuple[int, bytes]]:
    """Small frames, because a sorted page takes one item from each of 200 of them."""
    ends = np.cumsum(np.fromiter(map(len, bodies), np.int64, len(bodies)))
    starts = np.flatnonzero(np.diff(ends // FRAME_BYTES, prepend=-1)).tolist()
    return [
        (first + start, _compress(b"\n".join(bodies[start:end])))
        for start, end in zip(starts, [*starts[1:], len(bodies)], strict=False)
    ]


def unpack_frame(data: bytes) -> list[bytes]:
    return _decompress(data).split(b"\n")


def pack_locators(start: int, offsets: NDArray[Any], lengths: NDArray[Any], checksums: NDArray[Any]) -> bytes:
    """Each offset is stored as the gap since the item before it, which is nearly always 1."""
    gaps = offsets - np.concatenate([[start], (offsets + lengths)[:-1]])
    return _compress(gaps.astype("<u8").tobytes() + lengths.astype("<u4").tobytes() + checksums.astype("<u4").tobytes())


def unpack_locators(data: bytes, start: int, count: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    arrays = _decompress(data)
    gaps = np.frombuffer(arrays, "<i8", count)
    lengths = np.frombuffer(arrays, "<u4", count, 8 * count)
    return start + np.cumsum(gaps + lengths) - lengths, lengths, np.frombuffer(arrays, "<u4", count, 12 * count)
