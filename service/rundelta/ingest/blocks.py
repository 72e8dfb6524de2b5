"""Gathers batches of items into a column block."""

from collections import defaultdict
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64

from rundelta.model.columns import Column
from rundelta.model.encoding import TooDeep, encode
from rundelta.model.flatten import MAX_SPLIT_DEPTH, Shape, flatten
from rundelta.model.jsontext import Item, dumps, nesting
from rundelta.model.limits import MB, Limits
from rundelta.model.problems import Problem
from rundelta.model.profile import FieldStats
from rundelta.model.runs import BlockHeader, Mark, Span
from rundelta.readers.reading import Batch
from rundelta.store.bodies import item_checksum
from rundelta.store.packing import Block, pack_column, pack_frames, pack_labels, pack_locators

BLOCK_ITEMS = 16_000
BLOCK_BYTES = 16 * MB
# Past this point in a plain NDJSON file, items are read back from the file and not copied.
COPIED_BYTES = 64 * MB


class BlockBuilder:
    def __init__(self, number: int, first: int, start: Mark, shape: Shape, limits: Limits) -> None:
        self.number = number
        self.first = first
        self.items = 0
        self.size = 0
        self.end = start
        self.is_empty = True
        self._start = start
        self.shape = shape
        self._limits = limits
        self._checksum = xxh3_64()
        self._has_span = self._open_ended = False
        self._parts: defaultdict[str, list[tuple[int, Column]]] = defaultdict(list)
        self._labels: defaultdict[str, list[list[str]]] = defaultdict(list)
        self._frames: list[tuple[int, bytes]] = []
        self._locators: list[tuple[NDArray[Any], ...]] = []
        self._problems: list[Problem] = []
        self._problem_count = 0

    @property
    def is_full(self) -> bool:
        return self.items >= BLOCK_ITEMS or self.size >= BLOCK_BYTES

    def successor(self) -> "BlockBuilder":
        return BlockBuilder(self.number + 1, self.first + self.items, self.end, self.shape, self._limits)

    def add(self, batch: Batch) -> None:
        try:
            columns = self._encode(batch.items, self._limits.max_nesting - MAX_SPLIT_DEPTH)
        except TooDeep:
            _drop_deep_items(batch, self._limits.max_nesting)
            columns = self._encode(batch.items, self._limits.max_nesting)
        for field, (column, labels) in columns.items():
            self._parts[field].append((self.items, column))
            self._labels[field].append(labels)
        self._keep_bodies(batch)
        self.items += len(batch.items)
        self._problem_count += len(batch.problems)
        room = self._limits.max_problems - len(self._problems)
        self._problems += sorted(batch.problems, key=lambda problem: problem.line or 0)[:room]
        if batch.end:
            self._checksum.update(batch.raw)
            self.end, self._has_span, self._open_ended = batch.end, True, batch.open_ended
            self.size = self.end.offset - self._start.offset
        self.is_empty = False

    def finish(self) -> Block:
        stats, packed = {}, {}
        for field, parts in self._parts.items():
            column = _with_gaps_missing(parts, self.items)
            labels = list(dict.fromkeys(chain.from_iterable(self._labels[field])))
            stats[field] = FieldStats.of(column, labels)
            packed[field] = (pack_column(column), pack_labels(labels))
        span = Span(self._start, self.end, self._checksum.intdigest(), self._open_ended) if self._has_span else None
        folded = tuple(sorted(self.shape.folded))
        problems = tuple(self._problems)
        header = BlockHeader(self.number, self.first, self.items, stats, folded, problems, self._problem_count, span)
        arrays = [np.concatenate(pieces) for pieces in zip(*self._locators, strict=True)]
        return Block(header, packed, self._frames, pack_locators(self._start.offset, *arrays) if arrays else None)

    def _encode(self, items: list[Item], max_nesting: int) -> dict[str, tuple[Column, list[str]]]:
        return {field: encode(values, max_nesting) for field, values in flatten(items, self.shape).items()}

    def _keep_bodies(self, batch: Batch) -> None:
        count = len(batch.items)
        if not count:
            return
        bodies = batch.bodies or list(map(dumps, batch.items))
        lengths = np.fromiter(map(len, bodies), np.int64, count)
        self.size += int(lengths.sum())
        if batch.offsets and self._start.offset >= COPIED_BYTES:
            checksums = np.fromiter(map(item_checksum, bodies), np.uint32, count)
            self._locators.append((np.array(batch.offsets, np.int64), lengths, checksums))
        else:
            self._frames += pack_frames(self.first + self.items, bodies)


def _with_gaps_missing(parts: list[tuple[int, Column]], count: int) -> Column:
    """One column from the batches that had the field."""
    pieces, at = [], 0
    for start, column in [*parts, (count, Column.missing(0))]:
        if start > at:
            pieces.append(Column.missing(start - at))
        if len(column):
            pieces.append(column)
        at = start + len(column)
    return Column.join(pieces)


def _drop_deep_items(batch: Batch, limit: int) -> None:
    kept = []
    for row, item in enumerate(batch.items):
        if nesting(item) <= limit:
            kept.append(row)
            continue
        line = batch.lines[row] if batch.lines else None
        detail = f"{f'Line {line}' if line else 'An item'} is nested more than {limit} levels deep."
        batch.problems.append(Problem("too_deep", detail, "Flatten the item, or raise max_nesting.", line))
    batch.items = [batch.items[row] for row in kept]
    batch.bodies = batch.bodies and [batch.bodies[row] for row in kept]
    batch.offsets = batch.offsets and [batch.offsets[row] for row in kept]
