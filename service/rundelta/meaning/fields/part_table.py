"""One system's part of a file that holds several."""

from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from rundelta.meaning.fields.flatten import flat_items
from rundelta.meaning.fields.profile import Profile
from rundelta.meaning.fields.table import Shorten, Table, item_batches
from rundelta.model.columns.column import Column, Indices
from rundelta.model.columns.field_stats import MAX_WORDS, FieldStats
from rundelta.model.columns.values import SHORT_TEXT, Kind
from rundelta.model.jsontext import Item, dumps
from rundelta.model.memo import Memo
from rundelta.model.runs import Part


class PartTable:
    """A Table of some rows of another, without other systems' fields and with its own under their plain names."""

    def __init__(
        self, whole: Table, part: Part, rows: Indices, dropped: Set[str], renames: Mapping[str, str], memo: Memo
    ) -> None:
        self.identity, self.count = (whole.identity, part), len(rows)
        self._whole, self._rows, self._memo, self._is_wide = whole, rows, memo, bool(renames)
        kept = (field for field in whole.profile.fields if field not in dropped)
        self._stored = {renames.get(field, field): field for field in kept} | {new: old for old, new in renames.items()}

    @cached_property
    def profile(self) -> Profile:
        def find() -> Profile:
            fields = {name: stats for name in self._stored if (stats := self._stats(name)).present}
            return Profile(
                self.count, fields, self._whole.profile.folded & fields.keys(), self._whole.profile.from_table
            )

        return self._memo.get(("profile", self.identity), find)

    def _stats(self, field: str) -> FieldStats:
        whole, column = self._whole.profile.fields[self._stored[field]], self.column(field)
        rows = np.flatnonzero(column.holds(Kind.TEXT, Kind.NUMERAL, Kind.BOOLEAN_WORD, Kind.BLANK_WORD))
        firsts = rows[np.unique(column.digests()[rows], return_index=True)[1]]
        texts = self.texts(field, firsts[: MAX_WORDS + 1], lambda text: text[: SHORT_TEXT + 1])
        short = [text for text in texts if len(text) <= SHORT_TEXT]
        return replace(FieldStats.of(column, short), padded=whole.padded, marks=whole.marks)

    def column(self, field: str, folded: frozenset[str] = frozenset()) -> Column:
        if field not in self._stored and field not in folded:
            return Column.missing(self.count)
        return self._whole.column(self._stored.get(field, field), folded).take(self._rows)

    def column_at(self, field: str, rows: Indices) -> Column:
        if field not in self._stored:
            return Column.missing(len(rows))
        return self._whole.column_at(self._stored[field], self._rows[rows])

    def texts(self, field: str, rows: Indices, shorten: Shorten = str) -> list[str]:
        if field not in self._stored:
            return [""] * len(rows)
        return self._whole.texts(self._stored[field], self._rows[rows], shorten)

    def fitting(self, rows: Sequence[int]) -> int:
        return self._whole.fitting(self._rows[list(rows)].tolist())

    def items(self, rows: Sequence[int]) -> list[Item]:
        items = self._whole.items(self._rows[list(rows)].tolist())
        if not self._is_wide:
            return items
        flat = flat_items(items, self._whole.profile.folded)
        return [{name: item[field] for name, field in self._stored.items() if field in item} for item in flat]

    def bodies(self, start: int = 0) -> Iterator[list[bytes]]:
        return (list(map(dumps, items)) for items in item_batches(self, range(start, self.count)))
