"""Batches whose items come field by field."""

from collections.abc import Sequence
from functools import cached_property

from rundelta.meaning.fields.flatten import Members
from rundelta.model.columns.encoding import Values
from rundelta.model.jsontext import Item, loads
from rundelta.model.lines.offsets import Offsets
from rundelta.model.lines.row_form import Columns, RowForm
from rundelta.readers.reading import Batch


class MemberBatch(Batch):
    """Indexing needs only `members` and `places`. The items are decoded if something else asks for them."""

    places: Offsets

    def __init__(self, members: Members, places: Offsets, lines: Sequence[int] | None = None) -> None:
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


class RowBatch(MemberBatch):
    form: RowForm

    def __init__(self, form: RowForm, columns: Columns, places: Offsets, lines: Sequence[int]) -> None:
        members = {name: Values(cells, {str}) for name, cells in zip(form.names, columns, strict=True)}
        super().__init__(members, places, lines)
        self.form = form
        self._columns = columns

    @cached_property
    def items(self) -> list[Item]:  # type: ignore[override]
        return self.form.items(self._columns)
