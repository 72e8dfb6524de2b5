"""Finds a table's separator and the row that names its columns."""

import re
from dataclasses import dataclass

from rundelta.meaning.names import fields as names
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.model.columns.values import Kind, text_cell
from rundelta.model.lines.records import Row, is_empty, split_records
from rundelta.model.problems import Problem, excerpt
from rundelta.model.settings import Settings
from rundelta.readers.sources.source import Unreadable

_DELIMITERS = ",\t;|"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r*\n', re.IGNORECASE)
_SAMPLE_LINES = 200
_MAX_TITLE_ROWS = 30
_COLUMN_NAMES = frozenset(
    (*names.CASE_IDS, *names.CASE_NAMES, *names.INPUTS, *names.OUTPUTS, *names.EXPECTED, *names.STATUSES)
)
_HOW_TO_SETTLE = "Set `header_line` to the line that names the columns, and `delimiter` if the cells are split wrongly."


@dataclass(frozen=True)
class Header:
    delimiter: str
    padded: bool  # A space follows each separator.
    line: int
    cells: Row
    doubt: Problem | None = None


@dataclass(frozen=True)
class _Candidate:
    header: Header
    fitting: int  # Rows below it that have its number of cells.
    below: int


def find_header(head: str, usual: str, declared: Settings) -> Header | None:
    """None while the text holds no whole header."""
    told = _SEP_LINE.match(head)
    if told:
        head = head[told.end() - 1 :]
    given = declared.delimiter or (told[1] if told else None)
    if given in ('"', "\r", "\n"):
        raise Unreadable("bad_header", "A quote or a line end cannot separate cells.", _HOW_TO_SETTLE)
    skipped = (declared.header_line or 1) - 1
    lines = head.split("\n")[skipped:]
    # The whole head is parsed only if the header has a cell of very many lines.
    for sample in ("\n".join(lines[:_SAMPLE_LINES]), "\n".join(lines)):
        delimiters = [given] if given else [usual, *(each for each in _DELIMITERS if each != usual and each in sample)]
        found = [_candidate(sample, each, skipped, bool(declared.header_line)) for each in delimiters]
        if found[0] is not None:
            break
    best = max(filter(None, found), key=_merit, default=None)
    if best is None or (found[0] is None and len(best.header.cells) < 2):
        return None
    if not declared.header_line:
        _refuse_data(best.header)
    if not given and len(best.header.cells) == 1:
        _refuse_unsplit(best.header, sample, skipped)
    return best.header


def _merit(candidate: _Candidate) -> tuple[bool, int, bool, int, int]:
    header = candidate.header
    mostly_fits = candidate.fitting * 2 >= candidate.below
    return len(header.cells) > 1, count_known(header.cells), mostly_fits, -header.line, candidate.fitting


def _candidate(sample: str, delimiter: str, skipped: int, is_declared: bool) -> _Candidate | None:
    records = split_records(sample, delimiter, lines_before=skipped)
    rows = {line: row for line, row in zip(records.lines, records.rows, strict=True) if not is_empty(row)}
    if not rows:
        return None
    line = min(rows) if is_declared else _header_line(rows)
    cells = rows[line]
    padded = len(cells) > 1 and delimiter != " " and all(cell.startswith(" ") for cell in cells[1:] if cell)
    padded = padded and any(cells[1:])
    if padded:
        records = split_records(sample, delimiter, padded, skipped)
        rows = {at: row for at, row in zip(records.lines, records.rows, strict=True) if not is_empty(row)}
        cells = rows.get(line, cells)
    below = [row for at, row in rows.items() if at > line]
    doubt = None
    if any(_filled(row) * 2 > _filled(cells) and _filled(row) > 1 for at, row in rows.items() if at < line):
        detail = f"Line {line} was taken for the header, and the lines above it were left out."
        doubt = Problem("header_guessed", detail, _HOW_TO_SETTLE, line)
    fitting = sum(len(row) == len(cells) for row in below)
    return _Candidate(Header(delimiter, padded, line, cells, doubt), fitting, len(below))


def _header_line(rows: dict[int, Row]) -> int:
    """The first row, unless a later one looks like a header and those above it like a title."""
    first, *later = list(rows)[:_MAX_TITLE_ROWS]
    best = first
    widest_above = _weight(rows[first])
    for line in later:
        row = rows[line]
        if _could_name_columns(row):
            known, known_so_far = count_known(row), count_known(rows[best])
            follows_title = widest_above <= 1 or (widest_above * 2 <= _filled(row) and known >= known_so_far)
            stands_apart = widest_above < _filled(row) or line - 1 not in rows
            if follows_title or (stands_apart and known > max(known_so_far, 1)):
                best = line
        widest_above = max(widest_above, _weight(row))
    return best


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _weight(row: Row) -> int:
    """How much of a table's row it could be. pandas leaves its row index unnamed, and `# ` begins a comment."""
    if row[0].startswith("# ") and count_known(row[1:]) == 0:
        return 1
    return len(row) if all(map(str.strip, row[1:])) else _filled(row)


def _could_name_columns(row: Row) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    return len(set(cells)) > 1 and all(text_cell(cell)[0] == Kind.TEXT and not _is_a_result(cell) for cell in cells)


def _is_a_result(cell: str) -> bool:
    return bool(re.fullmatch(r"-?\d+[.,]\d+|true|false|yes|fail", cell.strip(), re.IGNORECASE))


def count_known(row: Row) -> int:
    """How many cells are names that columns of results often have."""
    short = [cell for cell in row if len(cell) <= 40 and not any(each in cell for each in _DELIMITERS)]
    plain = [name for name in map(names.plain_name, short) if name.count("_") < 4]
    return sum(name in _COLUMN_NAMES or name in names.VERDICTS or metric_meaning(name) is not None for name in plain)


def _refuse_data(header: Header) -> None:
    others = [cell for cell in header.cells if names.plain_name(cell) not in names.PASS_WORDS]
    if any(map(_is_a_result, header.cells)) and not count_known(others):
        shown = excerpt(header.delimiter.join(header.cells))
        detail = f"Line {header.line} holds results where the names of the columns should be: {shown}"
        next_step = "Add a line of column names, or set `header_line` to the line that has them."
        raise Unreadable("bad_header", detail, next_step, header.line)


def _refuse_unsplit(header: Header, sample: str, skipped: int) -> None:
    """One column, in which the header and every row fall into the same number of parts."""
    records = split_records(sample, header.delimiter, lines_before=skipped)
    rows = (row for line, row in zip(records.lines, records.rows, strict=True) if line > header.line and row)
    name, *below = (header.delimiter.join(row) for row in (header.cells, *rows))
    for mark in dict.fromkeys(re.findall(r"[^\w.]", name)):
        separator = None if mark == " " else mark
        parts = name.split(separator)
        if len(parts) > 1 and count_known(parts) and {len(text.split(separator)) for text in below} == {len(parts)}:
            detail = f'Each line is one cell, though "{mark}" seems to part it: {excerpt(name)}'
            next_step = "Set `delimiter`. If whole lines are in quotes, split them into columns and save again."
            raise Unreadable("bad_header", detail, next_step, header.line)


def column_names(cells: Row) -> list[str]:
    """Every column gets a name of its own. pandas leaves its row index unnamed, and people call it `#`."""
    taken: dict[str, None] = {}
    if cells[0].strip() in ("", "#") and "index" not in cells:
        cells = ["index", *cells[1:]]
    for place, cell in enumerate(cells, 1):
        name = wanted = cell.strip() or f"column_{place}"
        repeat = 1
        while name in taken:
            repeat += 1
            name = f"{wanted}_{repeat}"
        taken[name] = None
    return list(taken)
