"""A batch of a table's rows."""

from collections.abc import Sequence
from functools import cached_property

from rundelta.model.flatten import Values
from rundelta.model.jsontext import Item
from rundelta.model.places import Places
from rundelta.model.row_form import Columns, RowForm
from rundelta.readers.member_batch import MemberBatch


class RowBatch(MemberBatch):
    form: RowForm

    def __init__(self, form: RowForm, columns: Columns, places: Places, lines: Sequence[int]) -> None:
        members = {name: Values(cells, {str}) for name, cells in zip(form.names, columns, strict=True)}
        super().__init__(members, places, lines)
        self.form = form
        self._columns = columns

    @cached_property
    def items(self) -> list[Item]:  # type: ignore[override]
        return self.form.items(self._columns)
