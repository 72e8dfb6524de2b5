"""Builds a column from many batches, and leaves numpy out of it until the end.

Each call into numpy costs microseconds once parsing has emptied the processor's caches. Made for every field of
every batch, those calls took a third of the time to index a file.
"""

import math
import struct
from collections.abc import Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from rundelta.model.columns.column import Column
from rundelta.model.columns.encoding import Encoded, Values, encode_field, numeric
from rundelta.model.columns.text_encoding import as_digests, hashed, may_spell, repeats
from rundelta.model.columns.values import SHORT_TEXT, Kind, hash_text

_NO_TEXT = hash_text("")
_LABELS_PROBED = 200


class Draft(NamedTuple):
    """Cells of one kind, eight bytes each. A missing one is NaN, or the digest of an empty text."""

    kind: Kind
    cells: bytes


Part = tuple[Column | Draft, Sequence[str]]


def draft(field: Values | Encoded, max_nesting: int) -> Part:
    """As `encode_field`, but a Draft where the decoder vouches for the values and no text spells another kind."""
    if isinstance(field, Encoded):
        return field
    values, types, known = field
    if known == "exact":
        return Draft(Kind.BOOLEAN if bool in types else Kind.NUMBER, _packed(values)), ()
    if known:
        try:
            cells = hashed(values)
        except TypeError:
            values, known = [value or "" for value in values], "long text" if known == "long text" else "text"
            cells = hashed(values)
        if known == "long text":
            return Draft(Kind.TEXT, cells), ()
        labels = values if known == "short text" else [text for text in values if 0 < len(text) <= SHORT_TEXT]
        labels = list(dict.fromkeys(labels)) if len(labels) > 1 and repeats(labels) else labels
        if not (labels and may_spell(labels)):
            return Draft(Kind.TEXT, cells), labels
    return encode_field(field, max_nesting)


def _packed(numbers: Sequence[float | None]) -> bytes:
    try:
        return struct.pack(f"{len(numbers)}d", *numbers)
    except struct.error:
        return struct.pack(f"{len(numbers)}d", *[math.nan if number is None else number for number in numbers])


class ColumnBuilder:
    def __init__(self) -> None:
        self._count = 0
        self._parts: list[Column | Draft] = []
        self._labels: list[Sequence[str]] = []

    def add(self, first: int, part: Part) -> None:
        """The items since the last part lack the field."""
        cells, labels = part
        self._pad_to(first)
        self._parts.append(cells)
        self._labels.append(labels)
        self._count += len(cells.cells) // 8 if isinstance(cells, Draft) else len(cells)

    def finish(self, count: int) -> tuple[Column, list[str]]:
        """The column, and the short texts in it: each item's own if they seldom repeat, else the distinct ones."""
        self._pad_to(count)
        columns: list[Column] = []
        for kind, parts in groupby(self._parts, lambda part: part.kind if isinstance(part, Draft) else None):
            if kind is None:
                columns += [part for part in parts if isinstance(part, Column)]
            else:
                columns.append(_column(kind, b"".join(part.cells for part in parts if isinstance(part, Draft))))
        labels = list(chain.from_iterable(self._labels))
        seldom_repeat = len(labels) == count and len(set(labels[:_LABELS_PROBED])) > 0.95 * _LABELS_PROBED
        return Column.join(columns), labels if seldom_repeat else list(dict.fromkeys(labels))

    def _pad_to(self, count: int) -> None:
        if count > self._count:
            self._parts.append(Column.missing(count - self._count))
            self._count = count


def _column(kind: Kind, cells: bytes) -> Column:
    if kind != Kind.TEXT:
        return numeric(np.frombuffer(cells), kind)
    digests = as_digests(cells)
    is_present = digests != _NO_TEXT
    digests *= is_present
    return Column(is_present.view(np.uint8) * np.uint8(kind.value), None, digests)
