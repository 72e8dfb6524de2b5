"""A run's blocks, seen as one table."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
from msgspec.structs import replace

from rundelta.meaning.fields.flatten import field_values
from rundelta.meaning.fields.profile import Profile
from rundelta.meaning.fields.table import Shorten, item_batches
from rundelta.model.columns.column import Column, Indices
from rundelta.model.columns.encoding import encode
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.columns.ordering import tallied
from rundelta.model.columns.own_numerals import with_own_numerals_as_numbers
from rundelta.model.columns.values import LARGEST_EXACT, Kind, canonical_text, number_text, spelled_value
from rundelta.model.field_paths import ancestors
from rundelta.model.jsontext import Item, loads
from rundelta.model.memo import Memo
from rundelta.model.runs import BlockHeader, Run
from rundelta.store.body_window import BATCH_ITEMS, BodyWindow
from rundelta.store.packing import unpack_column, unpack_labels
from rundelta.store.snapshot import Snapshot

_LABELS_AN_ITEM = 500  # As many labels take as long to hash as one item takes to fetch.


class StoredTable:
    """A Table. It may be used only while its snapshot is open."""

    def __init__(self, snapshot: Snapshot, run: Run, memo: Memo, count: int | None = None) -> None:
        self._snapshot = snapshot
        self._run = run
        self._memo = memo
        self._revision = run.revision.id if run.revision else 0
        self._edition = run.revision.edition if run.revision else 0
        self.count = run.items if count is None else count
        self._last_labels: tuple[Hashable, list[str]] = None, []  # One piece of a column ends where the next begins.

    @cached_property
    def identity(self) -> Hashable:
        # A last item without a line end can still grow, so the count alone does not fix it.
        last = self._blocks[-1].span if self.count and self.count == self._run.items else None
        return self._revision, self.count, last.end.offset if last and last.open_ended else 0

    @cached_property
    def profile(self) -> Profile:
        return self._memo.get(("profile", self.identity), self._build_profile)

    def column(self, field: str, folded: frozenset[str] = frozenset()) -> Column:
        is_folded = field in folded or field in self.profile.folded
        column = self._joined(self._headers, field, is_folded)
        return self._as_meant(field, column if len(column) == self.count else column.take(slice(self.count)))

    def column_at(self, field: str, rows: Indices) -> Column:
        if not len(rows):
            return Column.missing(0)
        blocks = np.searchsorted(self._firsts, rows, side="right") - 1
        is_wanted = np.bincount(blocks, minlength=len(self._blocks)) > 0
        column = self._joined(list(compress(self._blocks, is_wanted)), field, field in self.profile.folded)
        left_out = np.cumsum(np.where(is_wanted, 0, [block.items for block in self._blocks]))
        return self._as_meant(field, column.take(rows - left_out[blocks]))

    def _joined(self, headers: list[BlockHeader], field: str, is_folded: bool) -> Column:
        cells = self._snapshot.cells(self._revision, field, [header.number for header in headers])
        parts = (self._block_column(each, field, is_folded, own) for each, own in zip(headers, cells, strict=True))
        stats = self.profile.fields.get(field)
        is_only_text = stats and stats.present and stats.low is None and not is_folded
        return (
            _joined_texts(parts, sum(each.items for each in headers))
            if is_only_text and headers[1:]
            else Column.join(list(parts))
        )

    def _as_meant(self, field: str, column: Column) -> Column:
        return column.as_spelled() if field in self.profile.spelled_fields else column

    def texts(self, field: str, rows: Indices, shorten: Shorten = str) -> list[str]:
        listed = self._listed_texts(field, rows)
        return self._texts_by_digest(field, rows, shorten) if listed is None else listed

    def _listed_texts(self, field: str, rows: Indices) -> list[str] | None:
        """A block with as many labels as items, as of ids, has each item's own text in order."""
        stats = self.profile.fields.get(field)
        if not len(rows) or not stats or stats.words is not None or field in self.profile.spelled_fields:
            return None
        headers = self._headers_around(rows)
        if stats.present != self.count or len(rows) < BATCH_ITEMS * (len(headers) - 1):
            return None
        texts: list[str] = []
        for header in headers:
            texts += self._block_labels(header, field)
            if headers[0].first + len(texts) != header.first + header.items:
                return None
        places = rows - headers[0].first
        if (np.diff(places) == 1).all():
            return texts[places[0] : places[-1] + 1]
        return list(map(texts.__getitem__, places.tolist()))

    def _texts_by_digest(self, field: str, rows: Indices, shorten: Shorten) -> list[str]:
        column = with_own_numerals_as_numbers(self.column_at(field, rows))
        if (column.kinds == Kind.NUMBER).all() and self._are_exact_integers(field):
            return list(map(str, column.numbers().astype(np.int64).tolist()))
        digests, firsts, places, _ = tallied(column.digests())
        kinds, numbers = column.kinds[firsts], column.numbers()[firsts]
        texts = np.full(len(digests), "", dtype=object)
        for kind, spell in ((Kind.NUMBER, number_text), (Kind.BOOLEAN, lambda number: canonical_text(bool(number)))):
            texts[kinds == kind] = list(map(spell, numbers[kinds == kind].tolist()))
        wanted = np.flatnonzero(kinds > Kind.NUMBER)
        labels = self._labels(field, rows[firsts[wanted]])
        texts[wanted] = [labels.get(digest) for digest in digests[wanted].tolist()]
        unlabelled = wanted[texts[wanted] == None]  # noqa: E711 (element by element)
        unlabelled = unlabelled[np.argsort(rows[firsts[unlabelled]])]
        read: list[str] = []
        for items in item_batches(self, rows[firsts[unlabelled]].tolist()):
            read += map(shorten, map(canonical_text, field_values(items, self.profile.folded, [field])[field]))
        texts[unlabelled] = read
        found: list[str] = texts[places].tolist()
        return found

    def _are_exact_integers(self, field: str) -> bool:
        stats = self.profile.fields.get(field)
        return bool(stats and stats.whole and max(-(stats.low or 0), stats.high or 0) <= LARGEST_EXACT)

    def _headers_around(self, rows: Indices) -> list[BlockHeader]:
        low, high = (bisect_right(self._firsts, row) - 1 for row in (int(rows.min()), int(rows.max())))
        return self._blocks[low : high + 1]

    def items(self, rows: Sequence[int]) -> list[Item]:
        items = self._parsed(rows)
        for field in self.profile.spelled_fields:
            for item in (item for item in items if field in item):  # A derived field is in none.
                item[field] = spelled_value(item[field])
        return items

    def fitting(self, rows: Sequence[int]) -> int:
        return self._window.fitting(rows)

    def bodies(self, start: int = 0) -> Iterator[list[bytes]]:
        while start < self.count:
            bodies = self._window.following(start, self.count)
            start += len(bodies)
            yield bodies

    @cached_property
    def _window(self) -> BodyWindow:
        return BodyWindow(self._snapshot, self._run, self._blocks, self._firsts)

    @cached_property
    def _blocks(self) -> list[BlockHeader]:
        """Only those with items."""
        name = ("blocks", self._revision, self._edition)
        return self._memo.get(name, lambda: [block for block in self._snapshot.headers(self._revision) if block.items])

    @cached_property
    def _firsts(self) -> list[int]:
        return [block.first for block in self._blocks]

    @property
    def _headers(self) -> list[BlockHeader]:
        return self._blocks[: bisect_right(self._firsts, self.count - 1)]

    def _build_profile(self) -> Profile:
        headers = self._headers
        if headers and headers[-1].first + headers[-1].items > self.count:
            headers[-1] = self._first_part(headers[-1])
        folded = {name for header in headers for name in header.folded}
        from_table = bool(self._run.revision and self._run.revision.from_table)
        return Profile.of(self.count, (header.fields for header in headers), folded, from_table)

    def _first_part(self, header: BlockHeader) -> BlockHeader:
        """The header that a block had before the items past `count` were appended to it."""
        found: dict[str, FieldStats] = {}
        for items in self._stored_batches(range(header.first, self.count)):
            for name, values in field_values(items, header.folded).items():
                stats = FieldStats.of(*encode(values))
                found[name] = found[name].merged(stats) if name in found else stats
        return replace(header, fields={name: found[name] for name in header.fields if name in found})

    def _block_column(self, header: BlockHeader, field: str, is_folded: bool, cells: bytes | None) -> Column:
        if is_folded and any(field in ancestors(name) for name in header.fields):
            # This block split the object into fields, so its digest as a whole was never stored.
            batches = self._stored_batches(range(header.first, header.first + header.items))
            values = (field_values(items, [field], [field]).get(field, [None] * len(items)) for items in batches)
            return Column.join([encode(each)[0] for each in values])
        if not cells:
            return Column.missing(header.items)
        stats = self.profile.fields[field] if field in self.profile.spelled_fields else None
        is_only_numbers = stats and not stats.count(Kind.WIDE_INTEGER, Kind.TEXT, Kind.COMPOSITE)
        return unpack_column(cells, header.items, with_digests=not is_only_numbers)

    def _block_labels(self, header: BlockHeader, field: str) -> list[str]:
        name, labels = self._last_labels  # Read once, since another thread of the query may replace it.
        if name != (header.number, field):
            labels = unpack_labels(self._snapshot.labels(self._revision, header.number, field))
            self._last_labels = (header.number, field), labels
        return labels

    def _labels(self, field: str, rows: Indices) -> dict[int, str]:
        """The short texts of the blocks that hold `rows`, by digest. None if reading those few items is quicker."""
        blocks = np.unique(np.searchsorted(self._firsts, rows, side="right") - 1).tolist()
        labels: dict[int, str] = {}
        is_varied = (stats := self.profile.fields.get(field)) is not None and stats.words is None
        if is_varied and len(rows) * _LABELS_AN_ITEM < sum(self._blocks[block].items for block in blocks):
            return labels
        for block in blocks:
            texts = self._block_labels(self._blocks[block], field)
            labels.update(zip(encode(texts)[0].digests().tolist(), texts, strict=True))
        return labels

    def _parsed(self, rows: Sequence[int]) -> list[Item]:
        return list(map(loads, self._window.take(rows)))

    def _stored_batches(self, rows: range) -> Iterator[list[Item]]:
        """As they are stored, which takes no profile."""
        while rows:
            bodies = self._window.following(rows.start, rows.stop)
            rows = rows[len(bodies) :]
            yield list(map(loads, bodies))


def _joined_texts(parts: Iterable[Column], count: int) -> Column:
    """Each part is let go once it is in its place, which halves the memory."""
    kinds, digests, rows = np.empty(count, np.uint8), np.empty(count, np.uint64), slice(0, 0)
    for part in parts:
        rows = slice(rows.stop, rows.stop + len(part))
        kinds[rows], digests[rows] = part.kinds, part.digests()
    return Column(kinds, None, digests)
