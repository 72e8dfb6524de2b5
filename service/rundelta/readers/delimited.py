"""CSV and TSV. Cells stay text here; the whole column decides later whether they are numbers."""

import csv
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from rundelta.model.problems import Problem, counted, excerpt
from rundelta.model.runs import Mark
from rundelta.readers.lines import half_line, too_large, whole_lines
from rundelta.readers.reading import Batch, Reading, bad_line
from rundelta.readers.source import Unreadable

csv.field_size_limit(sys.maxsize)  # Our own limit on an item applies.


@dataclass
class _Records:
    """The records in some lines. A record whose quote is still open at their end is left unused."""

    cells: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    used: int = 0


def read_delimited(reading: Reading) -> Iterator[Batch]:
    reading.from_table = True
    delimiter = _delimiter(reading)
    header = _header(reading, delimiter)
    if header is None:
        return
    names, header_line = header
    for records, raw, end, terminated in _record_pieces(reading, reading.start, delimiter):
        batch = _as_items(records, names, header_line)
        if not terminated and records.used and (reading.source.cut or batch.problems):
            half_line(reading, end.line)
            return
        if not reading.source.packing:
            batch.raw, batch.end, batch.open_ended = raw, end, not terminated
        yield batch


def _delimiter(reading: Reading) -> str:
    first_line = reading.source.head(64 * 1024).lstrip(b"\r\n").partition(b"\n")[0]
    usual, other = ("\t", ",") if reading.format == "tsv" else (",", "\t")
    return other if other.encode() in first_line and usual.encode() not in first_line else usual


def _header(reading: Reading, delimiter: str) -> tuple[list[str], int] | None:
    for records, *_ in _record_pieces(reading, Mark(), delimiter):
        if records.problems and (not records.lines or (records.problems[0].line or 0) < records.lines[0]):
            problem = records.problems[0]
            raise Unreadable("bad_header", problem.detail, problem.next_step, problem.line)
        if records.cells:
            return _column_names(records.cells[0]), records.lines[0]
    return None


def _column_names(cells: list[str]) -> list[str]:
    """Every column gets a name of its own. pandas leaves its row index unnamed."""
    names: dict[str, None] = {}
    for place, cell in enumerate(cells, 1):
        name = wanted = cell.strip() or ("index" if place == 1 and "index" not in cells else f"column_{place}")
        repeat = 1
        while name in names:
            repeat += 1
            name = f"{wanted}_{repeat}"
        names[name] = None
    return list(names)


def _record_pieces(reading: Reading, start: Mark, delimiter: str) -> Iterator[tuple[_Records, bytes, Mark, bool]]:
    """Whole records, the bytes they came from, the mark after them, and whether a line end closed the last."""
    at = start
    held = b""
    for piece in whole_lines(reading, start):
        if piece.skipped or len(held) > reading.limits.item_bytes:
            # A quoted cell may hold line ends, so there is no telling where the next record starts.
            problem = too_large(reading, at.line + 1)
            reading.unfinished(problem.code, problem.detail, problem.line, problem.next_step)
            return
        data = held + piece.data
        lines = data.split(b"\n")
        if piece.terminated:
            lines.pop()
        records = _parse(lines, at, delimiter)
        size = len(data) if records.used == len(lines) else sum(map(len, lines[: records.used])) + records.used
        at, held = Mark(at.offset + size, at.line + records.used), data[size:]
        yield records, data[:size], at, piece.terminated or not records.used
    if held:
        detail = f"The file ends inside a quoted cell that begins in the record on line {at.line + 1}."
        reading.unfinished("half_line", detail, at.line + 1, "If the file is finished, close that quote.")


def _parse(lines: list[bytes], at: Mark, delimiter: str) -> _Records:
    records = _Records()
    texts, undecodable = _decode(lines, at)
    while records.used < len(texts):
        base = records.used
        reader = csv.reader((text + "\n" for text in texts[base:]), delimiter=delimiter, strict=True)
        try:
            for cells in reader:
                first, records.used = records.used, base + reader.line_num
                if undecodable and (bad := undecodable.intersection(range(first, records.used))):
                    records.problems.append(
                        bad_line(at.line + min(bad) + 1, "is not UTF-8.", "Save the file as UTF-8.")
                    )
                elif any(cells):
                    records.cells.append(cells)
                    records.lines.append(at.line + first + 1)
        except csv.Error as error:
            if "end of data" in str(error):
                break
            # A writer that never quotes may still begin a cell with a quotation mark.
            records.cells.append(texts[records.used].removesuffix("\r").split(delimiter))
            records.used += 1
            records.lines.append(at.line + records.used)
    return records


def _decode(lines: list[bytes], at: Mark) -> tuple[list[str], set[int]]:
    undecodable = set()
    try:
        texts = list(map(bytes.decode, lines))
    except UnicodeDecodeError:
        texts = [line.decode("utf-8", "replace") for line in lines]
        undecodable = {row for row, text in enumerate(texts) if text.encode() != lines[row]}
    if not at.offset and texts:
        texts[0] = texts[0].removeprefix("\ufeff")
    return texts, undecodable


def _as_items(records: _Records, names: list[str], header_line: int) -> Batch:
    width = len(names)
    batch = Batch([], records.problems)
    lines = []
    for cells, line in zip(records.cells, records.lines, strict=True):
        if line <= header_line:
            continue
        if len(cells) < width or any(cells[width:]):
            cause = f"has {counted(len(cells), 'cell')} where the header has {width}: {excerpt(','.join(cells))}"
            batch.problems.append(bad_line(line, cause, "Quote any cell that holds the separator, or remove the line."))
        elif cells != names:  # A loop that appends may write the header again.
            batch.items.append(dict(zip(names, cells, strict=False)))
            lines.append(line)
    batch.lines = lines
    return batch
