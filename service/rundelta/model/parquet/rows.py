"""Rows of a Parquet file, unpacked: the texts end to end, and the numbers in one array."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise, repeat
from typing import Any, Literal, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from rundelta.model.columns.column import Floats
from rundelta.model.jsontext import encoded

# UTF-8 has neither byte.
END, NULL = b"\xff", b"\xfe"
SLICE_BYTES = 32 * 1024  # A sorted page takes one row from each of 200 slices.

# An object's own number says only whether it is there. Its members follow it.
Holds = Literal["object", "boolean", "integer", "float", "text", "json"]


class Leaf(msgspec.Struct, frozen=True, array_like=True):
    path: tuple[str, ...]
    holds: Holds
    bundle: int | None  # The texts that hold it. None for a number.
    place: int  # Among a row's cells there, or its numbers.


class Slices(NamedTuple):
    """Small pieces that each stand alone, end to end."""

    data: bytearray
    firsts: list[int]  # Each one's first row.
    bounds: list[int]


_SLICE = msgspec.msgpack.Decoder(tuple[bytes, list[bytes], bytes, bytes, int])
_ENCODER = msgspec.msgpack.Encoder()


@lru_cache(maxsize=16)
def _leaves(packed: bytes) -> list[Leaf]:
    return msgspec.msgpack.decode(packed, type=list[Leaf])


@dataclass(frozen=True)
class Rows:
    """At least one."""

    leaves: Sequence[Leaf]
    texts: Sequence[bytes]  # For each bundle of leaves, their cells row by row, each followed by END.
    sizes: NDArray[np.int64]  # How many bytes each row takes of each bundle.
    numbers: Floats  # A row for each row. NaN stands for null.

    @classmethod
    def of_slice(cls, data: bytes) -> Self:
        leaves, texts, sizes, numbers, count = _SLICE.decode(data)
        arrays = np.frombuffer(sizes, np.int64).reshape(count, -1), np.frombuffer(numbers).reshape(count, -1)
        return cls(_leaves(leaves), texts, *arrays)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def longest_body(self) -> int:
        """At most. JSON may spell a byte in six."""
        names = sum(len(leaf.path[-1].encode()) + 5 for leaf in self.leaves)
        return 6 * (int(self.sizes.sum(axis=1).max()) + names)

    @cached_property
    def slices(self) -> Slices:
        leaves = _ENCODER.encode(self.leaves)
        rows = cuts(self.sizes, self.numbers, max(SLICE_BYTES, 8 * len(leaves)))
        places = np.add.reduceat(self.sizes, rows[:-1]).cumsum(axis=0).tolist()
        texts, data, bounds = [memoryview(text) for text in self.texts], bytearray(), [0]
        for (first, end), (starts, ends) in zip(pairwise(rows), pairwise([[0] * len(texts), *places]), strict=True):
            own = [text[start:stop] for text, start, stop in zip(texts, starts, ends, strict=True)]
            sizes, numbers = self.sizes[first:end].tobytes(), self.numbers[first:end].tobytes()
            _ENCODER.encode_into((leaves, own, sizes, numbers, end - first), data, -1)
            bounds.append(len(data))
        return Slices(data, rows[:-1], bounds)

    def bodies(self, first: int, end: int) -> list[bytes]:
        """Each row between these as a line of JSON."""
        count = end - first
        starts, ends = self.sizes[:first].sum(axis=0).tolist(), self.sizes[:end].sum(axis=0).tolist()
        cells = [text[start : stop - 1].split(END) for text, start, stop in zip(self.texts, starts, ends, strict=True)]
        numbers = self.numbers[first:end].T.tolist()
        members: dict[tuple[str, ...], list[tuple[str, Sequence[Any]]]] = {}

        def objects(path: tuple[str, ...]) -> list[dict[str, Any]]:
            names, columns = zip(*reversed(members[path]), strict=True)
            return list(map(dict, map(zip, repeat(names), zip(*columns, strict=True))))

        for leaf in reversed(self.leaves):
            if leaf.bundle is not None:
                read = bytes.decode if leaf.holds == "text" else msgspec.Raw
                own = cells[leaf.bundle][leaf.place :: len(cells[leaf.bundle]) // count]
                values: list[Any] = [None if cell == NULL else read(cell) for cell in own]
            elif leaf.holds == "object":
                both = zip(numbers[leaf.place], objects(leaf.path), strict=True)
                values = [each if mark == mark else None for mark, each in both]
            else:
                values = as_values(numbers[leaf.place], leaf.holds)
            members.setdefault(leaf.path[:-1], []).append((leaf.path[-1], values))
        return [encoded(item) + b"\n" for item in objects(())]


def as_values(numbers: list[float], holds: Holds) -> list[Any]:
    kind = bool if holds == "boolean" else int if holds == "integer" else float
    return [kind(number) if number == number else None for number in numbers]


def cuts(sizes: NDArray[np.int64], numbers: Floats, size: int, least_row: int = 0) -> list[int]:
    """The bounds of stretches of rows, of about `size` bytes each."""
    weights = np.maximum(sizes.sum(axis=1) + 8 * numbers.shape[1], least_row)
    # A long row is parted from both its neighbours, which are then read without it.
    is_first = (np.diff((weights.cumsum() - weights) // size, prepend=-1) > 0) | (weights > size)
    return [*np.flatnonzero(is_first).tolist(), len(sizes)]
