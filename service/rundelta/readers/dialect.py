"""How one table is written, judged once from the start of its file."""

from dataclasses import dataclass

from rundelta.model import vocabulary
from rundelta.model.problems import Problem, excerpt
from rundelta.readers.decimals import Respelling, find_decimals
from rundelta.readers.header import Header, column_names, find_header
from rundelta.readers.reading import Reading
from rundelta.readers.records import Row, is_empty, split_records
from rundelta.readers.source import Unreadable
from rundelta.readers.text import SNIFFED_BYTES
from rundelta.readers.totals import Totals, find_totals, gives_units

_KEY_NAMES = frozenset((*vocabulary.CASE_IDS, *vocabulary.CASE_NAMES))


@dataclass(frozen=True)
class Dialect:
    header: Header
    names: list[str]
    last_heading: int  # The line of the header, or of the units below it.
    respellings: dict[int, Respelling]
    totals: Totals
    sampled_lines: int
    doubts: list[Problem]


def find_dialect(reading: Reading) -> Dialect | None:
    """None while the file holds no whole header."""
    data = reading.source.head(SNIFFED_BYTES)[:SNIFFED_BYTES]
    is_whole = len(data) < SNIFFED_BYTES
    head = (data if is_whole else data[: data.rfind(b"\n") + 1]).decode("utf-8-sig", "replace")
    header = find_header(head, "\t" if reading.format == "tsv" else ",", reading.declared)
    if header is None:
        _explain_absence(reading, head, is_whole)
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
    decimals = find_decimals(names, columns, header.delimiter, reading.declared.decimal)
    # A space typed after an id would part the case from its pair.
    ids = {place: _trimmed for place, name in enumerate(names) if vocabulary.plain_name(name) in _KEY_NAMES}
    respell(rows, decimals.respellings)
    totals = find_totals(rows, list(sample))
    doubts.append(decimals.doubt)
    doubts += [_left_out("total_row", "a total", at, row) for at, row in sample.items() if totals.include(row, at)][:5]
    return Dialect(
        header, names, last_heading, ids | decimals.respellings, totals, records.used, list(filter(None, doubts))
    )


def respell(rows: list[Row], respellings: dict[int, Respelling]) -> None:
    for place, respelling in respellings.items():
        for row in rows:
            row[place] = respelling(row[place])


def _trimmed(cell: str) -> str:
    return cell.strip(" \u00a0")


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
