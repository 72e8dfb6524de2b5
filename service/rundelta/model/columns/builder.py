"""Builds a column from many batches, and leaves numpy out of it until the end.

Each call into numpy costs microseconds once parsing has emptied the processor's caches. Made for every field of
every batch, those calls took a third of the time to index a file.
"""

import struct
from collections.abc import Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from rundelta.model.columns.column import Column
from rundelta.model.columns.encoding import Encoded, Values, encode_field
from rundelta.model.columns.ordering import order_of
from rundelta.model.columns.text_encoding import as_digests, hashed, may_spell, repeats
from rundelta.model.columns.values import Kind


class Draft(NamedTuple):
    """Cells of one kind, eight bytes each."""

    kind: Kind
    cells: bytes


Part = tuple[Column | Draft, Sequence[str]]


def draft(field: Values | Encoded, max_nesting: int) -> Part:
    """As `encode_field`, but a Draft where the decoder vouches for the values and none is missing."""
    if isinstance(field, Encoded):
        return field
    values, types, known = field
    try:
        if known == "exact":
            kind = Kind.BOOLEAN if bool in types else Kind.NUMBER
            return Draft(kind, struct.pack(f"{len(values)}d", *values)), ()
        if known == "long text":
            return Draft(Kind.TEXT, hashed(values)), ()
        if known == "short text":
            labels = list(dict.fromkeys(values)) if repeats(values) else values
            if not may_spell(labels):
                return Draft(Kind.TEXT, hashed(values)), labels
    except (TypeError, struct.error):
        pass
    return encode_field(field, max_nesting)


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
        """The column, and the distinct short texts in it."""
        self._pad_to(count)
        columns: list[Column] = []
        for kind, parts in groupby(self._parts, lambda part: part.kind if isinstance(part, Draft) else None):
            if kind is None:
                columns += [part for part in parts if isinstance(part, Column)]
            else:
                columns.append(_column(kind, b"".join(part.cells for part in parts if isinstance(part, Draft))))
        column = Column.join(columns)
        labels = list(chain.from_iterable(self._labels))
        if len(labels) != count:
            return column, list(dict.fromkeys(labels))
        # Each item has its label, and sorting their digests is far quicker than hashing the texts.
        order = order_of(column.digests())
        ordered = column.digests().take(order)
        firsts = np.append(order[:1], order[1:][ordered[1:] != ordered[:-1]])
        return column, labels if len(firsts) == count else list(map(labels.__getitem__, np.sort(firsts).tolist()))

    def _pad_to(self, count: int) -> None:
        if count > self._count:
            self._parts.append(Column.missing(count - self._count))
            self._count = count


def _column(kind: Kind, cells: bytes) -> Column:
    kinds = np.full(len(cells) // 8, kind.value, np.uint8)
    return Column(kinds, None, as_digests(cells)) if kind == Kind.TEXT else Column(kinds, np.frombuffer(cells))
