"""TOON. Its decoder cannot stream, so the file is parsed whole."""

import re
from collections.abc import Iterator
from typing import Any

from rundelta.model.problems import Problem, excerpt
from rundelta.readers.formats.layouts import read_document
from rundelta.readers.reading import Batch, NotARun, Reading, bad_line
from rundelta.readers.sources.lines import half_line
from rundelta.readers.sources.source import Unreadable

# Each broken line costs another parse of the whole file.
_MAX_BROKEN_LINES = 20
_SHORT_LIST = re.compile(r"Declared length (\d+) but found (\d+)")


def read_toon(reading: Reading) -> Iterator[Batch]:
    lines = reading.source.whole().split(b"\n")
    if reading.source.cut:
        lines[-1] = b""
    document, problems = _decode(reading, lines)
    if not document and not problems:
        return
    try:
        yield from read_document(reading, document)
    except NotARun:
        if not reading.partial and not reading.source.cut and not problems:
            raise
    yield Batch([], problems)


def _decode(reading: Reading, lines: list[bytes]) -> tuple[Any, list[Problem]]:
    import toon_format  # Slow to import.

    problems: list[Problem] = []
    numbers = list(range(1, len(lines) + 1))
    while len(problems) <= _MAX_BROKEN_LINES:
        data = b"\n".join(lines)
        try:
            document = toon_format.decode(data.decode("utf-8-sig"), strict=False)
        except UnicodeDecodeError as error:
            row, cause = data.count(b"\n", 0, error.start), "It is not UTF-8"
        except toon_format.ToonDecodeError as error:
            row, cause = (error.line or 1) - 1, error.msg
        else:
            _check_lengths(reading, data, len(problems))
            return document, problems
        if row == len(lines) - 1 and lines[row]:
            half_line(reading, numbers[row])
            lines[row] = b""
        else:
            source = excerpt(lines.pop(row).decode("utf-8", "replace"))
            problems.append(bad_line(numbers.pop(row), f"is not TOON ({cause}): {source}"))
    raise Unreadable("bad_toon", problems[0].detail, "Mend the file; many of its lines are broken.", problems[0].line)


def _check_lengths(reading: Reading, data: bytes, lines_dropped: int) -> None:
    """A list with fewer rows than its header declares is still being written."""
    import toon_format

    try:
        toon_format.decode(data.decode("utf-8-sig"))
    except toon_format.ToonDecodeError as error:
        short = _SHORT_LIST.match(error.msg)
        if short and int(short[2]) + lines_dropped < int(short[1]):
            detail = f"The list on line {error.line} declares {short[1]} rows and has {short[2]}."
            reading.unfinished("cut_document", detail, error.line)
