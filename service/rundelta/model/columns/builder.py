"""Builds a column from many batches, and leaves numpy out of it until the end.

Each call into numpy costs microseconds once parsing has emptied the processor's caches. Made for every field of
every batch, those calls took a third of the time to index a file.
"""

import math
import struct
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rundelta.model.columns.column import Column
from rundelta.model.columns.encoding import Encoded, Values, encode_field, numeric
from rundelta.model.columns.text_encoding import encode_hashed, encode_lines, hashed
from rundelta.model.columns.values import SHORT_TEXT, Kind

_LABELS_PROBED = 200

T = TypeVar("T")


class Draft(NamedTuple):
    """Cells of one kind, eight bytes each. A missing one is NaN, or the digest of an empty text."""

    kind: Kind
    cells: bytes


class Joined(NamedTuple):
    """Short texts, one a line. Thousands of small objects that wait for their block's end would each miss the cache."""

    text: str


Part = tuple[Column | Draft | Joined, Sequence[str]]


def draft(field: Values | Encoded, max_nesting: int) -> Part:
    """As `encode_field`, but left unfinished where the decoder vouches for the values."""
    if isinstance(field, Encoded):
        return field
    values, types, known = field
    if known == "exact":
        return Draft(Kind.BOOLEAN if bool in types else Kind.NUMBER, _packed(values)), ()
    if known == "short text":
        joined = _of_texts("\n".join, values)
        if joined.count("\n") < len(values):
            return Joined(joined), ()
    elif known:
        labels = [text for text in values if text and len(text) <= SHORT_TEXT] if known == "text" else ()
        return Draft(Kind.TEXT, _of_texts(hashed, values)), labels
    return encode_field(field, max_nesting)


def _of_texts(make: Callable[[Sequence[str]], T], values: Sequence[Any]) -> T:
    try:
        return make(values)
    except TypeError:
        return make([value or "" for value in values])


def _packed(numbers: Sequence[float | None]) -> bytes:
    try:
        return struct.pack(f"{len(numbers)}d", *numbers)
    except struct.error:
        return struct.pack(f"{len(numbers)}d", *[math.nan if number is None else number for number in numbers])


class ColumnBuilder:
    def __init__(self) -> None:
        self._count = 0
        self._parts: list[Part] = []

    def add(self, first: int, count: int, part: Part) -> None:
        """The items since the last part lack the field."""
        self._pad_to(first)
        self._parts.append(part)
        self._count += count

    def finish(self, count: int) -> tuple[Column, list[str]]:
        """The column, and the short texts in it: each item's own if they seldom repeat, else the distinct ones."""
        self._pad_to(count)
        columns: list[Column] = []
        labels: list[str] = []
        for kind, parts in groupby(self._parts, _kind_of):
            for column, texts in _finished(kind, list(parts)):
                columns.append(column)
                labels += texts
        seldom_repeat = len(labels) == count and len(set(labels[:_LABELS_PROBED])) > 0.95 * _LABELS_PROBED
        return Column.join(columns), labels if seldom_repeat else list(dict.fromkeys(labels))

    def _pad_to(self, count: int) -> None:
        if count > self._count:
            self._parts.append((Column.missing(count - self._count), ()))
            self._count = count


def _kind_of(part: Part) -> Kind | type:
    return part[0].kind if isinstance(part[0], Draft) else type(part[0])


def _finished(kind: Kind | type, parts: list[Any]) -> list[tuple[Column, Sequence[str]]]:
    """Of consecutive parts of one kind."""
    if kind is Joined:
        return [encode_lines("\n".join(joined.text for joined, _ in parts))]
    if not isinstance(kind, Kind):
        return parts
    cells = b"".join(each.cells for each, _ in parts)
    if kind == Kind.TEXT:
        return [encode_hashed(cells, [text for _, short in parts for text in short])]
    return [(numeric(np.frombuffer(cells), kind), ())]
