"""Gathers batches of items into a column block."""

from collections import defaultdict

from xxhash import xxh3_64

from rundelta.meaning.fields.flatten import MAX_SPLIT_DEPTH, Members, Shape, flatten
from rundelta.model.columns.builder import ColumnBuilder, Part, draft
from rundelta.model.columns.encoding import TooDeep
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.jsontext import Item, dumps, nesting
from rundelta.model.limits import MB, Limits
from rundelta.model.lines.offsets import Offsets
from rundelta.model.lines.row_form import RowForm
from rundelta.model.problems import Problem
from rundelta.model.runs import BlockHeader, Mark, Span
from rundelta.readers.member_batch import MemberBatch
from rundelta.readers.reading import Batch
from rundelta.store.packing import Block, Locator, locate_items, pack_column, pack_frames, pack_labels, pack_locators

BLOCK_ITEMS = 16_000
BLOCK_BYTES = 16 * MB
# The items of plain NDJSON, a JSON list or a table larger than this are read back from the file, and not copied.
COPIED_BYTES = 64 * MB


class BlockBuilder:
    def __init__(self, number: int, first: int, start: Mark, shape: Shape, limits: Limits, file_size: int) -> None:
        self.number = number
        self.first = first
        self.items = 0
        self.size = 0
        self.end = start
        self.is_empty = True
        self._start = start
        self.shape = shape
        self._limits = limits
        self._file_size = file_size
        self._checksum = xxh3_64()
        self._has_span = self._open_ended = False
        self._columns: defaultdict[str, ColumnBuilder] = defaultdict(ColumnBuilder)
        self._frames: list[tuple[int, bytes]] = []
        self._locators: list[Locator] = []
        self._row_form: RowForm | None = None
        self._problems: list[Problem] = []
        self._problem_count = 0

    @property
    def is_full(self) -> bool:
        return self.items >= BLOCK_ITEMS or self.size >= BLOCK_BYTES

    def successor(self) -> "BlockBuilder":
        return BlockBuilder(
            self.number + 1, self.first + self.items, self.end, self.shape, self._limits, self._file_size
        )

    def add(self, batch: Batch) -> None:
        # Folding takes an object whole, which its members cannot give.
        items = batch.members if isinstance(batch, MemberBatch) and not self.shape.folded else batch.items
        try:
            parts = self._encode(items, self._limits.max_nesting - MAX_SPLIT_DEPTH)
        except TooDeep:
            _drop_deep_items(batch, self._limits.max_nesting)
            parts = self._encode(batch.items, self._limits.max_nesting)
        first = self.items
        self._keep_bodies(batch)
        for field, part in parts.items():
            self._columns[field].add(first, self.items - first, part)
        self._problem_count += len(batch.problems)
        room = self._limits.max_problems - len(self._problems)
        self._problems += sorted(batch.problems, key=lambda problem: problem.line or 0)[:room]
        if batch.end:
            for piece in batch.skipped or [batch.raw]:
                self._checksum.update(piece)
            self.end, self._has_span, self._open_ended = batch.end, True, batch.open_ended
            self.size = self.end.offset - self._start.offset
        self.is_empty = False

    def finish(self) -> Block:
        stats, packed = {}, {}
        for field, builder in self._columns.items():
            column, labels = builder.finish(self.items)
            stats[field] = FieldStats.of(column, labels)
            packed[field] = (pack_column(column), pack_labels(labels))
        span = Span(self._start, self.end, self._checksum.intdigest(), self._open_ended) if self._has_span else None
        header = BlockHeader(
            self.number,
            self.first,
            self.items,
            stats,
            tuple(sorted(self.shape.folded)),
            tuple(sorted(self.shape.fields - stats.keys())),
            self.shape.dropped_fields,
            tuple(self._problems),
            self._problem_count,
            span,
            self._row_form,
        )
        return Block(header, packed, self._frames, pack_locators(self._locators))

    def _encode(self, items: list[Item] | Members, max_nesting: int) -> dict[str, Part]:
        return {field: draft(values, max_nesting) for field, values in flatten(items, self.shape).items()}

    def _keep_bodies(self, batch: Batch) -> None:
        first = self.first + self.items
        if batch.locators and batch.lines and not batch.problems:
            self._locators += [(first + row, offset, size, digest) for row, offset, size, digest in batch.locators]
            self.items += len(batch.lines)
            self.size += sum(locator[2] for locator in batch.locators)
            return
        places = batch.places
        if places and batch.offset is not None and self._file_size > COPIED_BYTES:
            self._locators += locate_items(first, places.in_list or places, batch.offset)
            self._row_form = batch.form
        else:
            places = Offsets.of_bodies(list(map(dumps, batch.items))) if places is None or batch.form else places
            self._frames += pack_frames(first, places) if places else ()
        self.items += len(places)
        self.size += len(places.data)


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
    batch.places = batch.places and batch.places.only(kept)
