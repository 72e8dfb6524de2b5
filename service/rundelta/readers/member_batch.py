"""A batch whose items come field by field."""

from collections.abc import Sequence
from functools import cached_property

from rundelta.model.flatten import Members
from rundelta.model.jsontext import Item, loads
from rundelta.readers.reading import Batch


class MemberBatch(Batch):
    """Indexing needs only `members` and `bodies`. The items are decoded if something else asks for them."""

    def __init__(self, members: Members, bodies: list[bytes], lines: Sequence[int] | None = None) -> None:
        self.members = members
        self.bodies = bodies
        self.lines = lines
        self.problems = []

    @cached_property
    def items(self) -> list[Item]:  # type: ignore[override]
        return list(map(loads, self.bodies or ()))

    @property
    def has_items(self) -> bool:
        return "items" in vars(self)
