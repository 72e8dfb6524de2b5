"""CSV and TSV. Cells stay text here; the whole column decides later whether they are numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, repeat

from rundelta.model.limits import MB
from rundelta.model.lines.grid import Grid, is_utf8, split_grid
from rundelta.model.lines.offsets import Offsets, split_lines
from rundelta.model.lines.records import Records, split_records
from rundelta.model.lines.row_form import Columns
from rundelta.model.problems import Problem
from rundelta.model.runs import Mark
from rundelta.readers.formats.tables.dialect import Dialect, find_dialect
from rundelta.readers.formats.tables.grid_batch import GridBatch
from rundelta.readers.formats.tables.row_kinds import SECOND_HEADER, are_surely_cases, judge_row
from rundelta.readers.member_batch import RowBatch
from rundelta.readers.reading import Batch, Reading
from rundelta.readers.sources.lines import Lines, half_line, too_large, whole_lines

_BYTES_AT_ONCE = 3 * MB


@dataclass(frozen=True)
class _Cases:
    """What the whole records at the start of some bytes hold."""

    columns: Columns | Grid
    lines: Sequence[int]
    starts: Sequence[int]
    ends: Sequence[int]
    used: Mark
    problems: list[Problem]


def read_delimited(reading: Reading) -> Iterator[Batch]:
    reading.from_table = True
    dialect = find_dialect(reading)
    if dialect is None:
        return
    reading.problems += dialect.doubts
    at = reading.start
    held = b""
    for piece in _gathered(whole_lines(reading, at)):
        if piece.skipped or len(held) > reading.limits.item_bytes:
            # A quoted cell may hold line ends, so there is no telling where the next record starts.
            _stop_at(reading, too_large(reading, at.line + 1))
            return
        data = held + piece.data
        if held and not _may_close_a_cell(piece.data):
            held = data
            continue
        cases = _all_at_once(data, at, dialect) or _row_by_row(data, at, dialect)
        end, held = Mark(at.offset + cases.used.offset, at.line + cases.used.line), data[cases.used.offset :]
        is_open = not piece.terminated and not held
        if is_open and (reading.source.cut or cases.problems):
            half_line(reading, end.line)
            return
        batch = _as_batch(cases, dialect, data)
        if stops := bool(batch.problems and batch.problems[-1].code == SECOND_HEADER):
            _stop_at(reading, batch.problems.pop())
        if reading.source.has_offsets:
            # An open end is read again after an append, which so stops at the same place.
            batch.raw, batch.end, batch.open_ended = data[: cases.used.offset], end, is_open or stops
            batch.offset = at.offset
        yield batch
        if stops:
            return
        at = end
    if held:
        detail = f"The file ends inside a quoted cell that begins on line {at.line + 1}."
        reading.unfinished("half_line", detail, at.line + 1, "If the file is finished, close that quote.")


def _may_close_a_cell(data: bytes) -> bool:
    """Inside a quoted cell, two quotes stand for one."""
    return b'"' in data and data.count(b'"') > 2 * data.count(b'""')


def _stop_at(reading: Reading, problem: Problem) -> None:
    reading.unfinished(problem.code, f"{problem.detail} Nothing after it was read.", problem.line, problem.next_step)


def _as_batch(cases: _Cases, dialect: Dialect, data: bytes) -> Batch:
    if not cases.lines:
        return Batch([], cases.problems)
    places = Offsets(data, cases.starts, cases.ends)
    if isinstance(cases.columns, Grid):
        return GridBatch(dialect.form, cases.columns, places, cases.lines)
    batch = RowBatch(dialect.form, cases.columns, places, cases.lines)
    batch.problems = cases.problems
    return batch


def _all_at_once(data: bytes, at: Mark, dialect: Dialect) -> _Cases | None:
    form = dialect.form
    if form.padded or at.line < dialect.last_heading:
        return None
    grid = split_grid(data, form.delimiter, len(form.names))
    if grid is None or not are_surely_cases(grid.columns[0].texts, dialect):
        return None
    lines = (grid.lines[:-1] + at.line + 1).tolist()
    used = Mark(grid.starts[-1], int(grid.lines[-1]))
    return _Cases(grid, lines, grid.starts[:-1], grid.starts[1:], used, [])


def _row_by_row(data: bytes, at: Mark, dialect: Dialect) -> _Cases:
    records = _records(data.decode("utf-8" if at.offset else "utf-8-sig", "surrogateescape"), at, dialect)
    verdicts: list[bool | Problem] = []
    for verdict in map(judge_row, records.rows, records.lines, repeat(dialect), repeat(not is_utf8(data))):
        verdicts.append(verdict)
        if isinstance(verdict, Problem) and verdict.code == SECOND_HEADER:
            break
    is_case = [verdict is True for verdict in verdicts]
    line_starts = [0, *accumulate(map(len, split_lines(data)))]
    starts = [*(line_starts[line - at.line - 1] for line in records.lines), line_starts[records.used]]
    return _Cases(
        dialect.form.columns(list(compress(records.rows, is_case))),
        list(compress(records.lines, is_case)),
        list(compress(starts, is_case)),
        list(compress(starts[1:], is_case)),
        Mark(starts[-1], records.used),
        [verdict for verdict in verdicts if isinstance(verdict, Problem)],
    )


def _records(text: str, at: Mark, dialect: Dialect) -> Records:
    """The lines above the header are blanked, since a quote in a title need not be closed."""
    if (above := dialect.header.line - 1 - at.line) > 0:
        *titles, text = text.split("\n", above)
        text = "\n" * len(titles) + text
    return split_records(text, dialect.form.delimiter, dialect.form.padded, at.line)


def _gathered(pieces: Iterator[Lines]) -> Iterator[Lines]:
    """Each call into numpy has its price, so it should get many rows. The piece with the header goes alone."""
    some: list[Lines] = []
    for piece in pieces:
        if piece.skipped or not piece.terminated or not piece.offset:
            yield from _joined(some)
            yield piece
            continue
        some.append(piece)
        if (piece.offset + len(piece.data)) // _BYTES_AT_ONCE > piece.offset // _BYTES_AT_ONCE:
            yield from _joined(some)
    yield from _joined(some)


def _joined(pieces: list[Lines]) -> Iterator[Lines]:
    """Empties the list."""
    if pieces:
        whole = Lines(b"".join(piece.data for piece in pieces), pieces[0].offset)
        pieces.clear()
        yield whole
