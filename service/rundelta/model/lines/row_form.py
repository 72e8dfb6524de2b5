"""What it takes to turn a table's rows into items. The index keeps it, to read rows back from a large file."""

from collections.abc import Sequence
from itertools import repeat

from msgspec import Struct

from rundelta.model.jsontext import Item, dumps, encoded
from rundelta.model.limits import MB
from rundelta.model.lines.grid import split_grid
from rundelta.model.lines.number_formats import Respelling, respelled
from rundelta.model.lines.records import Row, split_records

Columns = list[Sequence[str]]

_LONG = 64 * 1024  # From here on the csv module is the slower, and it holds four bytes for each character.


class RowForm(Struct, frozen=True):
    names: tuple[str, ...]
    delimiter: str
    padded: bool = False  # Spaces around a separator belong to neither cell.
    respellings: dict[int, Respelling] = {}  # By column.

    def columns(self, rows: Sequence[Row]) -> Columns:
        """Each row must have a cell for every name."""
        width = len(self.names)
        columns: Columns = list(zip(*rows, strict=False))
        return self.respell(columns[:width] or [()] * width)

    def respell(self, columns: Columns) -> Columns:
        known = self.respellings
        return [respelled(cells, known[place]) if place in known else cells for place, cells in enumerate(columns)]

    def items(self, columns: Columns) -> list[Item]:
        return list(map(dict, map(zip, repeat(self.names), zip(*columns, strict=True))))

    def bodies(self, data: bytes) -> list[bytes]:
        """Whole rows that are all items, each as JSON."""
        grid = split_grid(data, self.delimiter, len(self.names)) if len(data) > _LONG and not self.padded else None
        if grid and grid.starts[-1] == len(data):
            return list(map(dumps, self.items(self.respell([cells.texts for cells in grid.columns]))))
        rows = split_records(data.decode(), self.delimiter, self.padded, is_whole=True).rows
        # `dumps` is quicker, but crashes if it cannot have many times a large row's size.
        return list(map(dumps if len(data) < MB else encoded, self.items(self.columns(rows))))
