"""Where items stand in a piece of text. Keeping only that spares a copy of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import accumulate
from typing import Self

import msgspec

_ELEMENTS = msgspec.json.Decoder(list[msgspec.Raw])

# Some items with nothing between them: the first one's number, and where their bytes start and end.
Stretch = tuple[int, int, int]


@dataclass(frozen=True)
class Offsets:
    """Each item's bytes include its line end."""

    data: bytes
    starts: Sequence[int]
    ends: Sequence[int]
    lines: list[bytes] | None = None  # The items themselves, if they are all the lines of `data`.
    # Where the lines were made of a JSON list's elements: the same items as the file has them, each with its comma.
    in_list: "Offsets | None" = None

    @classmethod
    def of_lines(cls, data: bytes) -> Self:
        lines = split_lines(data)
        bounds = list(accumulate(map(len, lines), initial=0))
        return cls(data, bounds[:-1], bounds[1:], lines)

    @classmethod
    def of_bodies(cls, bodies: Sequence[bytes]) -> Self:
        """Of items that have no line end yet."""
        bounds = list(accumulate((len(body) + 1 for body in bodies), initial=0))
        return cls(b"\n".join([*bodies, b""]), bounds[:-1], bounds[1:])

    def __len__(self) -> int:
        return len(self.starts)

    def bodies(self) -> list[bytes]:
        return self.lines or list(map(self.data.__getitem__, map(slice, self.starts, self.ends)))

    def only(self, rows: Sequence[int]) -> "Offsets":
        starts, ends = [self.starts[row] for row in rows], [self.ends[row] for row in rows]
        return Offsets(self.data, starts, ends, in_list=self.in_list and self.in_list.only(rows))

    def in_groups(self, size: int) -> Iterator[list[Stretch]]:
        """Consecutive items of about `size` bytes together. A blank or broken line parts a group's stretches."""
        starts, ends, count = self.starts, self.ends, len(self)
        step = max(1, count * size // len(self.data))
        for first in range(0, count, step):
            last = min(first + step, count) - 1
            if self.lines or starts[first + 1 : last + 1] == ends[first:last]:
                yield [(first, starts[first], ends[last])]
            else:
                yield [(row, starts[row], ends[row]) for row in range(first, last + 1)]


def split_lines(data: bytes) -> list[bytes]:
    """With their line ends. This is four times as fast as `bytes.split`."""
    return BytesIO(data).readlines()


def split_items(data: bytes) -> list[bytes]:
    """Some whole lines of JSON, or some elements of a list. Only those end with a comma."""
    if not (listed := data.rstrip()).endswith(b","):
        return split_lines(data)
    return [bytes(each).replace(b"\n", b" ") + b"\n" for each in list_elements(listed[:-1])]


def list_elements(data: bytes) -> list[msgspec.Raw]:
    """Of a JSON list without its brackets. Raises ValueError or RecursionError."""
    return _ELEMENTS.decode(b"[%s]" % data)
