"""Some rows of a Parquet file, as finished columns."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from types import NoneType
from typing import Any

import numpy as np

from rundelta.meaning.fields.flatten import Members, members_of, names_to_keep_as_values
from rundelta.model.columns.cells import Cells, encode_cells
from rundelta.model.columns.column import Flags
from rundelta.model.columns.encoding import Encoded, Values, numeric
from rundelta.model.columns.values import Kind
from rundelta.model.jsontext import loads
from rundelta.model.lines.offsets import Offsets
from rundelta.model.parquet.rows import END, NULL, Leaf, Rows, as_values
from rundelta.model.runs import Window
from rundelta.readers.member_batch import MemberBatch


class ParquetBatch(MemberBatch):
    """Its slices lie at `start` in the file's unpacked form. Raises ValueError or RecursionError for a cell's JSON."""

    def __init__(self, rows: Rows, first: int, window: Window, start: int) -> None:
        self.rows, self.window, self.start = rows, window, start
        self.lines = range(first + 1, first + 1 + len(rows))
        self.problems = []
        # A run's shape learns its nested fields only from whole objects.
        self.members = _members(rows) if first else members_of(self.items, self.items[0])

    @cached_property
    def places(self) -> Offsets:  # type: ignore[override]
        return as_lines(self.rows)


def as_lines(rows: Rows) -> Offsets:
    return Offsets.of_lines(b"".join(rows.bodies(0, len(rows))))


def _members(rows: Rows) -> Members:
    bundles = [list(_cells(rows, bundle)) for bundle in range(len(rows.texts))]
    names: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for leaf in rows.leaves:
        names[leaf.path[:-1]].add(leaf.path[-1])
    kept = {(*above, name) for above, siblings in names.items() for name in names_to_keep_as_values(siblings)}
    objects: dict[tuple[str, ...], dict[str, Any]] = {(): {}}
    for leaf in rows.leaves:
        if (parent := objects.get(leaf.path[:-1])) is None:
            continue
        name = leaf.path[-1]
        may_encode = not any(leaf.path[:end] in kept for end in range(1, len(leaf.path) + 1))
        if leaf.bundle is not None:
            parent[name] = _texts(leaf, *bundles[leaf.bundle][leaf.place], may_encode)
            continue
        numbers = rows.numbers[:, leaf.place].copy()
        if np.isnan(numbers).all():
            parent[name] = Values.of([None] * len(rows))
        elif leaf.holds == "object":
            parent[name] = objects[leaf.path] = {}
        elif may_encode:
            parent[name] = Encoded(numeric(numbers, Kind.BOOLEAN if leaf.holds == "boolean" else Kind.NUMBER), ())
        else:
            parent[name] = Values.of(as_values(numbers.tolist(), leaf.holds))
    return objects[()]


def _cells(rows: Rows, bundle: int) -> Iterator[tuple[Cells, Flags]]:
    """Each of a bundle's leaves, where a null is empty, and which are null."""
    text, count = rows.texts[bundle], len(rows)
    array = np.frombuffer(text, np.uint8)
    is_alone = sum(leaf.bundle == bundle for leaf in rows.leaves) == 1
    ends = rows.sizes[:, bundle].cumsum() - 1 if is_alone else np.flatnonzero(array == END[0])
    starts = np.concatenate(([0], ends[:-1] + 1))
    is_null = array[starts] == NULL[0]
    data = text.replace(END, b"\n").replace(NULL, b"\n")  # So that text in ASCII is seen to be.
    for own in zip(*(each.reshape(count, -1).T.copy() for each in (starts, ends - is_null, is_null)), strict=True):
        yield Cells(data, own[0], own[1]), own[2]


def _texts(leaf: Leaf, cells: Cells, is_null: Flags, may_encode: bool) -> Values | Encoded:
    if leaf.holds == "json":
        return Values.of(loads(b"[%s]" % b",".join([cell or b"null" for cell in cells.encoded])))
    if may_encode:
        return encode_cells(cells)
    texts: list[Any] = list(cells.texts)
    for row in np.flatnonzero(is_null).tolist():
        texts[row] = None
    return Values(texts, {str, NoneType}, "text")
