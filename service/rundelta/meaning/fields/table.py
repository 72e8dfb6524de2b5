"""The view of a run's items that comparisons work from."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Protocol

import numpy as np

from rundelta.meaning.fields.profile import Profile
from rundelta.model.columns.column import Column, Indices
from rundelta.model.jsontext import Item

_SAMPLED = 200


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

    def texts(self, field: str, rows: Indices) -> list[str]:
        """A field's canonical text in the given items."""

    def items(self, rows: Sequence[int]) -> list[Item]: ...

    def bodies(self, start: int = 0) -> Iterator[list[bytes]]:
        """The items from `start` on, each as JSON, some at a time."""


def spaced_rows(table: Table) -> Indices:
    """A sample of the items, for what the profile cannot tell."""
    return np.arange(0, table.count, table.count // _SAMPLED + 1)
