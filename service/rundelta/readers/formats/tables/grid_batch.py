"""A regular stretch of a table, as finished columns."""

from collections.abc import Sequence
from functools import cached_property

from rundelta.meaning.fields.flatten import names_to_keep_as_values
from rundelta.model.columns.cells import Cells, encode_cells
from rundelta.model.columns.encoding import Encoded, Values
from rundelta.model.jsontext import Item
from rundelta.model.lines.grid import Grid
from rundelta.model.lines.number_formats import Respelling, respelled
from rundelta.model.lines.offsets import Offsets
from rundelta.model.lines.row_form import RowForm
from rundelta.readers.member_batch import MemberBatch


class GridBatch(MemberBatch):
    form: RowForm

    def __init__(self, form: RowForm, grid: Grid, places: Offsets, lines: Sequence[int]) -> None:
        kept = names_to_keep_as_values(set(form.names))
        members = {
            name: _member(cells, form.respellings.get(place), name in kept)
            for place, (name, cells) in enumerate(zip(form.names, grid.columns, strict=True))
        }
        super().__init__(members, places, lines)
        self.form = form
        self._grid = grid

    @cached_property
    def items(self) -> list[Item]:  # type: ignore[override]
        return self.form.items(self.form.respell([cells.texts for cells in self._grid.columns]))


def _member(cells: Cells, how: Respelling | None, stays_text: bool) -> Values | Encoded:
    if how and (texts := respelled(cells.texts, how)) != cells.texts:
        return Values(texts, {str})
    return Values(cells.texts, {str}) if stays_text else encode_cells(cells)
