"""A batch whose items come field by field."""

from collections.abc import Sequence
from functools import cached_property

from rundelta.model.flatten import Members
from rundelta.model.jsontext import Item, loads
from rundelta.model.places import Places
from rundelta.readers.reading import Batch


class MemberBatch(Batch):
    """Indexing needs only `members` and `places`. The items are decoded if something else asks for them."""

    places: Places

    def __init__(self, members: Members, places: Places, lines: Sequence[int] | None = None) -> None:
        self.members = members
        self.places = places
        self.lines = lines
        self.problems = []

    @cached_property
    def items(self) -> list[Item]:  # type: ignore[override]
        return list(map(loads, self.places.bodies()))

    @property
    def has_items(self) -> bool:
        return "items" in vars(self)
