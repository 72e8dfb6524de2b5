"""An .xlsx workbook. One sheet is spelled as CSV, a line for each row, and read as any other table is."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from tempfile import TemporaryFile

from msgspec import structs

from rundelta.model.columns.values import canonical_text
from rundelta.model.jsontext import mended
from rundelta.model.lines.number_formats import EITHER_WAY
from rundelta.readers.formats.tables.delimited import read_delimited
from rundelta.readers.formats.tables.sheets import Value, sheet_rows
from rundelta.readers.harnesses.spool import Spool
from rundelta.readers.reading import Batch, Reading
from rundelta.readers.sources.source import Source, unpacks_whole_past

# XML cannot hold this character, so it can stand for a line end in a cell. A line's number is then its row's.
_LINE_END = "\v"
# A cell's number 1.234 cannot mean 1234, as that text may. With this ending it says so.
_SURELY_A_POINT = "0e0"
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


def read_workbook(reading: Reading) -> Iterator[Batch]:
    reading.from_table = True
    with TemporaryFile() as file:
        with io.TextIOWrapper(open(file.fileno(), "wb", closefd=False), "utf-8", newline="") as text:
            csv.writer(text).writerows(_rectangle(reading, sheet_rows(reading)))
        source = Source(file.fileno(), file.tell(), reading.source.name, reading.limits)
        table = replace(reading, source=source, declared=structs.replace(reading.declared, delimiter=","))
        for batch in read_delimited(table):
            items = [{_restored(name): _restored(cell) for name, cell in item.items()} for item in batch.items]
            yield Batch(items, batch.problems, batch.lines)
    reading.partial = reading.partial or table.partial


def _rectangle(reading: Reading, rows: Iterable[list[Value]]) -> Iterator[list[str]]:
    """Each row, with a cell for every column that is in use anywhere."""
    spool = Spool()
    used: set[int] = set()
    room = reading.limits.whole_file_bytes
    for row in rows:
        cells = [(place, _spelled(value)) for place, value in enumerate(row) if value not in (None, "")]
        used.update(place for place, _ in cells)
        spool.add({"cells": cells})
        # A shared text counts each time that it is used. An empty cell takes time too.
        room -= sum(len(cell) for _, cell in cells) + 8 * max(len(row), len(used))
        if room < 0:
            raise unpacks_whole_past(reading.limits)
    if len(spool) * len(used) > reading.limits.whole_file_bytes:
        raise unpacks_whole_past(reading.limits)
    places = sorted(used)
    for spooled in spool:
        filled = dict(spooled["cells"])
        yield [filled.get(place, "") for place in places]


def _spelled(value: Value) -> str:
    text = canonical_text(value).replace("\n", _LINE_END)
    return text + _SURELY_A_POINT if isinstance(value, float) and EITHER_WAY.fullmatch(text) else text


def _restored(cell: str) -> str:
    if cell.endswith(_SURELY_A_POINT) and EITHER_WAY.fullmatch(number := cell.removesuffix(_SURELY_A_POINT)):
        return number
    cell = cell.replace(_LINE_END, "\n")
    # Excel writes a carriage return as _x000D_, and openpyxl leaves it so.
    return str(mended(_ESCAPE.sub(lambda code: chr(int(code[1], 16)), cell))) if "_x" in cell else cell
