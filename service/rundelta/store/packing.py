"""How a block's columns, labels and items are laid out as bytes."""

import threading
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import orjson
import zstandard
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from rundelta.model.columns.column import Column, Digests, Floats
from rundelta.model.columns.numbers import Numbers
from rundelta.model.columns.values import Kind
from rundelta.model.lines.offsets import Offsets, split_lines
from rundelta.model.runs import BlockHeader

FRAME_BYTES = 32 * 1024  # Small, because a sorted page takes one item from each of 200 of them.

_NUMBER_TYPES = (None, "<i1", "<i2", "<i4", "<f8")
_MOST = {1: 2**7 - 1, 2: 2**15 - 1, 3: 2**31 - 1}
_POWERS = np.array([float(10**decimals) for decimals in range(10)])
_NO_DIGESTS, _PLAIN_DIGESTS, _MASKED_DIGESTS = range(3)
_PROBED = 64
_QUICK = -1  # Finds repeats but codes no bytes, which gains little on digests and narrow numbers.
# Where some consecutive items lie in a file: the first one's position, and their bytes' offset, length and checksum.
Locator = tuple[int, int, int, int]
_per_thread = threading.local()


class Block(Struct, frozen=True):
    """Some thousands of items, ready to store."""

    header: BlockHeader
    columns: dict[str, tuple[bytes, bytes | None]]  # Cells and labels.
    frames: list[tuple[int, bytes]]
    locators: bytes | None


def _compress(data: bytes, level: int = 1) -> bytes:
    compressors = vars(_per_thread).setdefault("compressors", {})
    if level not in compressors:
        # SQLite has no checksums, and a flipped bit must not be served as an answer.
        compressors[level] = zstandard.ZstdCompressor(level=level, write_checksum=True)
    packed: bytes = compressors[level].compress(data)
    return packed


def _decompress(data: bytes) -> bytes:
    if not hasattr(_per_thread, "decompressor"):
        _per_thread.decompressor = zstandard.ZstdDecompressor()
    unpacked: bytes = _per_thread.decompressor.decompress(data)
    return unpacked


def pack_column(column: Column) -> bytes:
    """The digests, the numbers in their narrowest type, the kinds, and three bytes that say how these are held."""
    number_type, decimals, numbers = (0, 0, b"") if column.held_numbers is None else _narrowed(column.numbers())
    digests, form = column.stored_digests, _NO_DIGESTS
    if digests is not None:
        form = _MASKED_DIGESTS if number_type and (column.kinds == Kind.NUMERAL.value).any() else _PLAIN_DIGESTS
        digests = (digests ^ _mask(column) if form == _MASKED_DIGESTS else digests).astype("<u8", copy=False)
    parts = [b"" if digests is None else digests.tobytes(), numbers, column.kinds.tobytes()]
    return _compress(b"".join([*parts, bytes([decimals, number_type, form])]), _QUICK)


def unpack_column(data: bytes, count: int, with_digests: bool = True) -> Column:
    arrays = _decompress(data)
    decimals, number_type, form = arrays[-3], _NUMBER_TYPES[arrays[-2]], arrays[-1]
    numbers = (
        Numbers(np.frombuffer(arrays, number_type, count, 8 * count * bool(form)), decimals) if number_type else None
    )
    column = Column(np.frombuffer(arrays, np.uint8, count, len(arrays) - count - 3), numbers)
    if not (form and with_digests):
        return column
    digests = np.frombuffer(arrays, "<u8", count)
    return Column(column.kinds, numbers, digests ^ _mask(column) if form == _MASKED_DIGESTS else digests)


def _mask(column: Column) -> Digests:
    """Most numerals' digests are their numbers' bits, salted. Without those bits they are all alike, and pack well."""
    mask: Digests = (column.numbers() + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
    mask *= column.kinds == Kind.NUMERAL.value
    return mask


def _narrowed(numbers: Floats) -> tuple[int, int, bytes]:
    """As whole counts of some decimal place, if dividing gives each back exactly. The lowest integer stands for NaN."""
    is_absent = np.isnan(numbers)
    values = np.where(is_absent, 0.0, numbers) if is_absent.any() else numbers
    with np.errstate(over="ignore"):
        probe = values[:: len(values) // _PROBED + 1, None]
        for decimals in np.flatnonzero((np.rint(probe * _POWERS) / _POWERS == probe).all(axis=0))[:3].tolist():
            counts = np.rint(values * _POWERS[decimals])
            reach = np.abs(counts).max(initial=0)
            code = next((code for code, most in _MOST.items() if reach <= most), None)
            if code and (counts / _POWERS[decimals] == values).all():
                counts[is_absent] = -_MOST[code] - 1
                return code, decimals, counts.astype(str(_NUMBER_TYPES[code])).tobytes()
    return 4, 0, numbers.astype("<f8", copy=False).tobytes()


def pack_labels(labels: Sequence[str]) -> bytes | None:
    return _compress(orjson.dumps(labels), _QUICK) if labels else None


def unpack_labels(data: bytes | None) -> list[str]:
    return orjson.loads(_decompress(data)) if data else []


def pack_frames(first: int, lines: Offsets) -> Iterator[tuple[int, bytes]]:
    text = memoryview(lines.data)
    for group in lines.in_groups(FRAME_BYTES):
        yield first + group[0][0], _compress(b"".join([text[start:end] for _, start, end in group]))


def unpack_frame(data: bytes) -> list[bytes]:
    return split_lines(_decompress(data))


def locate_items(first: int, places: Offsets, offset: int) -> Iterator[Locator]:
    text = memoryview(places.data)
    for row, start, end in chain.from_iterable(places.in_groups(FRAME_BYTES)):
        yield first + row, offset + start, end - start, xxh3_64_intdigest(text[start:end])


def pack_locators(locators: Sequence[Locator]) -> bytes | None:
    return _compress(np.array(locators, "<u8").T.tobytes()) if locators else None


def unpack_locators(data: bytes) -> np.ndarray:
    """One row for each part of a Locator."""
    return np.frombuffer(_decompress(data), "<u8").reshape(4, -1)
