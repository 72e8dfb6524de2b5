"""How one table is written, judged once from the start of its file."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from rundelta.meaning.names.fields import CASE_IDS, CASE_NAMES, plain_name
from rundelta.model.lines.number_formats import Respelling
from rundelta.model.lines.records import Row, is_empty, split_records
from rundelta.model.lines.row_form import RowForm
from rundelta.model.problems import Problem, excerpt
from rundelta.model.settings import Settings
from rundelta.readers.formats.tables.decimals import find_decimals
from rundelta.readers.formats.tables.header import Header, column_names, find_header
from rundelta.readers.formats.tables.totals import Totals, find_totals, gives_units
from rundelta.readers.reading import Reading
from rundelta.readers.sources.source import Unreadable
from rundelta.readers.sources.text import SNIFFED_BYTES

_KEY_NAMES = frozenset((*CASE_IDS, *CASE_NAMES))


@dataclass(frozen=True)
class Dialect:
    header: Header
    form: RowForm
    headings: frozenset[str]  # What the first cell of a later header could be.
    last_heading: int  # The line of the header, or of the units below it.
    totals: Totals
    sampled_lines: int
    doubts: list[Problem]


def find_dialect(reading: Reading) -> Dialect | None:
    """None while the file holds no whole header."""
    data = reading.source.head(SNIFFED_BYTES)[:SNIFFED_BYTES]
    is_whole, declared = len(data) < SNIFFED_BYTES, reading.declared
    head = (data if is_whole else data[: data.rfind(b"\n") + 1]).decode("utf-8-sig", "replace")
    usual = "\t" if reading.format == "tsv" else ","
    dialect = _judge(head, usual, declared.delimiter, declared.header_line, declared.decimal)
    if dialect is None:
        _explain_absence(reading, head, is_whole)
    return dialect


@lru_cache(maxsize=1)  # Each stretch of a file and each append to it would otherwise judge the same start again.
def _judge(
    head: str, usual: str, delimiter: str | None, header_line: int | None, decimal: Literal[".", ","] | None
) -> Dialect | None:
    header = find_header(head, usual, Settings(delimiter=delimiter, header_line=header_line))
    if header is None:
        return None
    records = split_records(head, header.delimiter, header.padded)
    below = {
        line: row
        for line, row in zip(records.lines, records.rows, strict=True)
        if line > header.line and row != header.cells and not is_empty(row)
    }
    names = column_names(header.cells[: _width(header.cells, list(below.values()))])
    sample = {line: row[: len(names)] for line, row in below.items() if len(row) >= len(names)}

    doubts = [header.doubt]
    last_heading = header.line
    first_lines = list(sample)[:2]
    if len(first_lines) == 2 and gives_units(*(sample[line] for line in first_lines)):
        last_heading = first_lines[0]
        doubts.append(_left_out("units_row", "the units of the columns", last_heading, sample.pop(last_heading)))

    rows = list(sample.values())
    columns = list(zip(*rows, strict=True)) or [()] * len(names)
    decimals = find_decimals(names, columns, header.delimiter, decimal)
    # A space typed after an id would part the case from its pair.
    ids: dict[int, Respelling] = {
        place: "trimmed" for place, name in enumerate(names) if plain_name(name) in _KEY_NAMES
    }
    form = RowForm(tuple(names), header.delimiter, header.padded, ids | decimals.respellings)
    rows = list(map(list, zip(*form.columns(rows), strict=True)))
    totals = find_totals(rows, list(sample))
    doubts.append(decimals.doubt)
    left_out = [(line, row) for line, row in zip(sample, rows, strict=True) if totals.include(row, line)]
    doubts += [_left_out("total_row", "a total", line, row) for line, row in left_out[:5]]
    headings = frozenset(mark + cell for cell in header.cells for mark in ("", "\ufeff"))
    return Dialect(header, form, headings, last_heading, totals, records.used, list(filter(None, doubts)))


def _width(header: Row, rows: list[Row]) -> int:
    """Without the columns at the end that have neither a name nor a value."""
    width = len(header)
    while not header[width - 1].strip() and not any(row[width - 1].strip() for row in rows if len(row) >= width):
        width -= 1
    return width


def _left_out(code: str, what: str, line: int, row: Row) -> Problem:
    detail = f"Line {line} was taken for {what}, and is not an item: {excerpt(', '.join(filter(None, row)))}"
    return Problem(code, detail, "Nothing, if that is right. If it is a case, give it another name.", line)


def _explain_absence(reading: Reading, head: str, is_whole: bool) -> None:
    next_step = "Set `header_line` to the line that names the columns, and close any quote that it opens."
    if not is_whole:
        raise Unreadable("bad_header", f"The first {SNIFFED_BYTES // 1024} KB of the file hold no header.", next_step)
    if '"' in head or (reading.declared.header_line and head.strip()):
        reading.unfinished("half_line", "The file ends before its header does.", next_step=next_step)
