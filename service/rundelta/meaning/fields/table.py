"""The view of a run's items that comparisons work from."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Protocol

import numpy as np

from rundelta.meaning.fields.flatten import flat_items
from rundelta.meaning.fields.profile import Profile
from rundelta.model.columns.column import Column, Flags, Indices
from rundelta.model.jsontext import Item

_SAMPLED = 200
_MOST_AT_ONCE = 2000

Shorten = Callable[[str], str]


class Table(Protocol):
    """The first `count` items of one revision. What it answers never changes."""

    @property
    def identity(self) -> Hashable:
        """Equal for two tables only if they hold the same items."""

    @property
    def count(self) -> int: ...

    @property
    def profile(self) -> Profile: ...

    def column(self, field: str, folded: frozenset[str] = frozenset()) -> Column:
        """A field in every item. `folded` names objects to take whole, though this run splits them."""

    def column_at(self, field: str, rows: Indices) -> Column:
        """A field in the given items. The fewer they are, the less is loaded."""

    def texts(self, field: str, rows: Indices, shorten: Shorten = str) -> list[str]:
        """A field's canonical text in the given items.

        Each that is longer than SHORT_TEXT, and perhaps others, goes through `shorten` as soon as it is read.
        """

    def items(self, rows: Sequence[int]) -> list[Item]:
        """All at once, however large they are. For more than one, see `item_batches`."""

    def fitting(self, rows: Sequence[int]) -> int:
        """How many of the first of these items make a batch of a few megabytes. One always does."""

    def bodies(self, start: int = 0) -> Iterator[list[bytes]]:
        """The items from `start` on, each as JSON, some at a time."""


def having(table: Table, field: str) -> Flags:
    """The items that have a field. If the profile shows that all do, its column is not loaded."""
    stats = table.profile.fields.get(field)
    return np.ones(table.count, np.bool_) if stats and stats.filled == table.count else table.column(field).present()


def item_batches(table: Table, rows: Sequence[int]) -> Iterator[list[Item]]:
    """The items in the given order, a few megabytes at a time."""
    start = 0
    while start < len(rows):
        count = table.fitting(rows[start : start + _MOST_AT_ONCE])
        yield table.items(rows[start : start + count])
        start += count


def each_flat_item(table: Table, rows: Sequence[int], wanted: Iterable[str] | None = None) -> Iterator[Item]:
    """As `flat_items` gives them, with one batch in memory."""
    split = partial(flat_items, folded=table.profile.folded, wanted=None if wanted is None else tuple(wanted))
    return chain.from_iterable(map(split, item_batches(table, rows)))


class _Verdict(str):
    """Stands in a long text's place."""

    __slots__ = ()


def judged_texts(table: Table, field: str, rows: Indices, judge: Callable[[str], int]) -> list[int]:
    """What `judge` makes of each of a field's texts. No long one is kept."""
    texts = table.texts(field, rows, lambda text: _Verdict(int(judge(text))))
    return [int(text) if type(text) is _Verdict else judge(text) for text in texts]


def texts_pass(table: Table, field: str, rows: Indices, test: Callable[[str], object]) -> list[bool]:
    return list(map(bool, judged_texts(table, field, rows, lambda text: bool(test(text)))))


def spaced_rows(table: Table) -> Indices:
    """A sample of the items, for what the profile cannot tell."""
    return np.arange(0, table.count, table.count // _SAMPLED + 1)
