"""A batch of a table's rows."""

from collections.abc import Sequence
from functools import cached_property

from rundelta.model.flatten import Values
from rundelta.model.jsontext import Item
from rundelta.model.row_form import Columns, RowForm
from rundelta.readers.member_batch import MemberBatch


class RowBatch(MemberBatch):
    """In a file without packing, `records` holds each row as the file spells it, and `record_offsets` where."""

    def __init__(self, form: RowForm, columns: Columns, lines: Sequence[int]) -> None:
        super().__init__({name: Values(cells, {str}) for name, cells in zip(form.names, columns, strict=True)}, [])
        self.form = form
        self.lines = lines
        self.records: list[bytes] = []
        self.record_offsets: Sequence[int] = ()
        self._columns = columns

    @cached_property
    def items(self) -> list[Item]:  # type: ignore[override]
        return self.form.items(self._columns)
