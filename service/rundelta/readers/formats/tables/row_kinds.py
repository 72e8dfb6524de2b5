"""Tells a table's cases from its other rows: empty ones, broken ones, totals and headers."""

import re
from collections.abc import Sequence
from itertools import repeat

from rundelta.model.lines.records import FILLER, Row, is_empty
from rundelta.model.problems import Problem, counted, excerpt
from rundelta.readers.formats.tables import totals
from rundelta.readers.formats.tables.dialect import Dialect
from rundelta.readers.formats.tables.header import count_known
from rundelta.readers.reading import bad_line

SECOND_HEADER = "second_header"

_UNDECODABLE = re.compile("[\udc80-\udcff]")
_HOW_TO_DECODE = 'Save the file as UTF-8, or set `encoding` to the one it has, such as "cp1252".'
_HOW_TO_SPLIT = (
    "Quote any cell that holds the separator, or remove the line. If all fail, set `delimiter` or `header_line`."
)


def are_surely_cases(firsts: Sequence[str], dialect: Dialect) -> bool:
    """A quick look at the first cells. Where it says no, each row must be judged alone."""
    return (totals.FIRST_CELLS | dialect.headings).isdisjoint(firsts) and all(
        map(str.strip, map(str.lstrip, firsts, repeat(FILLER)))
    )


def judge_row(row: Row, line: int, dialect: Dialect, is_damaged: bool) -> bool | Problem:
    """Whether a row is a case, or what is wrong with it."""
    if is_damaged and any(map(_UNDECODABLE.search, row)):
        return bad_line(line, "is not UTF-8.", _HOW_TO_DECODE)
    if line <= dialect.last_heading or is_empty(row):
        return False
    if row[0] in dialect.headings:
        # A loop that appends may write the header again, with its byte-order mark.
        cells, header = [row[0].lstrip("\ufeff"), *row[1:]], dialect.header.cells
        if cells == header:
            return False
        shared = list(set(header).intersection(cells) - {""})
        if len(shared) * 2 > max(len(header), 2) and count_known(shared):
            detail = f"Line {line} is a second header, with other columns or another order."
            return Problem(SECOND_HEADER, detail, "Save each table as a file of its own.", line)
    width = len(dialect.form.names)
    if len(row) < width or any(map(str.strip, row[width:])):
        shown = excerpt(dialect.form.delimiter.join(row))
        return bad_line(line, f"has {counted(len(row), 'cell')} where the header has {width}: {shown}", _HOW_TO_SPLIT)
    return row[0] not in totals.FIRST_CELLS or _judge_total(row, line, dialect)


def _judge_total(row: Row, line: int, dialect: Dialect) -> bool | Problem:
    cells = [column[0] for column in dialect.form.columns([row])]
    is_total = dialect.totals.include(cells, line)
    if line <= dialect.sampled_lines:
        return not is_total  # The dialect's doubts list it.
    if not is_total and not totals.is_labelled_total(cells):
        return True
    detail = f"Line {line} may be a total or a case, and was left out: {excerpt(', '.join(row))}"
    return Problem("total_row", detail, "Remove the line if it is a total; otherwise rename the case.", line)
