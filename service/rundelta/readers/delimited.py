"""CSV and TSV. Cells stay text here; the whole column decides later whether they are numbers."""

import re
from collections.abc import Iterator
from itertools import compress, repeat
from operator import itemgetter

from rundelta.model.problems import Problem, counted, excerpt
from rundelta.model.runs import Mark
from rundelta.readers import totals
from rundelta.readers.dialect import Dialect, find_dialect, respell
from rundelta.readers.header import Header
from rundelta.readers.lines import half_line, too_large, whole_lines
from rundelta.readers.reading import Batch, Reading, bad_line
from rundelta.readers.records import Records, Row, is_empty, split_records

_UNDECODABLE = re.compile("[\udc80-\udcff]")
_HOW_TO_DECODE = 'Save the file as UTF-8, or set `encoding` to the one it has, such as "cp1252".'
_HOW_TO_SPLIT = (
    "Quote any cell that holds the separator, or remove the line. If all fail, set `delimiter` or `header_line`."
)


def read_delimited(reading: Reading) -> Iterator[Batch]:
    reading.from_table = True
    dialect = find_dialect(reading)
    if dialect is None:
        return
    reading.problems += dialect.doubts
    for records, raw, end, terminated in _record_pieces(reading, dialect.header):
        batch = _as_items(records, dialect, is_damaged=not _is_utf8(raw))
        if not terminated and records.used and (reading.source.cut or batch.problems):
            half_line(reading, end.line)
            return
        if not reading.source.packing:
            batch.raw, batch.end, batch.open_ended = raw, end, not terminated
        yield batch


def _record_pieces(reading: Reading, header: Header) -> Iterator[tuple[Records, bytes, Mark, bool]]:
    """Whole records, the bytes they came from, the mark after them, and whether a line end closed the last."""
    at = reading.start
    held = b""
    for piece in whole_lines(reading, at):
        if piece.skipped or len(held) > reading.limits.item_bytes:
            # A quoted cell may hold line ends, so there is no telling where the next record starts.
            problem = too_large(reading, at.line + 1)
            reading.unfinished(problem.code, problem.detail, problem.line, problem.next_step)
            return
        data = held + piece.data
        if held and b'"' not in piece.data:
            held = data
            continue
        text = data.decode("utf-8" if at.offset else "utf-8-sig", "surrogateescape")
        records = _records_from(header, text, at.line)
        size = len(data) - len(records.rest.encode("utf-8", "surrogateescape"))
        at, held = Mark(at.offset + size, at.line + records.used), data[size:]
        yield records, data[:size], at, piece.terminated or not records.used
    if held:
        detail = f"The file ends inside a quoted cell that begins in the record on line {at.line + 1}."
        reading.unfinished("half_line", detail, at.line + 1, "If the file is finished, close that quote.")


def _records_from(header: Header, text: str, lines_before: int) -> Records:
    """The lines above the header are blanked, since a quote in a title need not be closed."""
    if (above := header.line - 1 - lines_before) > 0:
        *titles, text = text.split("\n", above)
        text = "\n" * len(titles) + text
    return split_records(text, header.delimiter, header.padded, lines_before)


def _is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def _as_items(records: Records, dialect: Dialect, is_damaged: bool) -> Batch:
    rows, lines = records.rows, records.lines
    problems: list[Problem] = []
    if is_damaged or not _are_plain_cases(records, dialect):
        verdicts = list(map(_judge, rows, lines, repeat(dialect), repeat(is_damaged)))
        problems = [each for each in verdicts if isinstance(each, Problem)]
        is_case = [each is True for each in verdicts]
        rows, lines = list(compress(rows, is_case)), list(compress(lines, is_case))
    respell(rows, dialect.respellings)
    return Batch(list(map(dict, map(zip, repeat(dialect.names), rows))), problems, lines)


def _are_plain_cases(records: Records, dialect: Dialect) -> bool:
    """A quick look at all rows at once. Where it says no, each is judged alone."""
    rows = records.rows
    if not rows or records.lines[0] <= dialect.last_heading or set(map(len, rows)) != {len(dialect.names)}:
        return False
    firsts = set(map(itemgetter(0), rows))
    return (
        len(dialect.names) > 1
        and firsts.isdisjoint(totals.FIRST_CELLS)
        and firsts.isdisjoint((dialect.header.cells[0], "\ufeff" + dialect.header.cells[0]))
        and not any(map(str.isspace, firsts))
    )


def _judge(row: Row, line: int, dialect: Dialect, is_damaged: bool) -> bool | Problem:
    """Whether a row is a case, or what is wrong with it."""
    if is_damaged and any(map(_UNDECODABLE.search, row)):
        return bad_line(line, "is not UTF-8.", _HOW_TO_DECODE)
    header, width = dialect.header.cells, len(dialect.names)
    # A loop that appends may write the header again, with its byte-order mark.
    if (
        line <= dialect.last_heading
        or is_empty(row)
        or (row[1:] == header[1:] and row[0].lstrip("\ufeff") == header[0])
    ):
        return False
    if len(row) < width or any(map(str.strip, row[width:])):
        shown = excerpt(dialect.header.delimiter.join(row))
        return bad_line(line, f"has {counted(len(row), 'cell')} where the header has {width}: {shown}", _HOW_TO_SPLIT)
    if row[0] not in totals.FIRST_CELLS:
        return True
    respelled = row[:width]
    respell([respelled], dialect.respellings)
    if dialect.totals.include(respelled, line):
        return False
    if line > dialect.sampled_lines and totals.is_labelled_total(respelled):
        detail = f"Line {line} may be a total or a case, and was left out: {excerpt(', '.join(row))}"
        return Problem("total_row", detail, "Remove the line if it is a total; otherwise rename the case.", line)
    return True
