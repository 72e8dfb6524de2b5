"""Cuts a stream into pieces that end on a line end. Only LF ends a line."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from rundelta.model.limits import MB
from rundelta.model.problems import Problem
from rundelta.model.runs import Mark
from rundelta.readers.reading import Reading


@dataclass(frozen=True)
class Lines:
    data: bytes
    offset: int
    terminated: bool = True  # False for a last line with no line end.
    skipped: int = 0  # The length of one line that was too long to hold. Then `data` is empty.


def whole_lines(reading: Reading, start: Mark) -> Iterator[Lines]:
    limit = reading.limits.item_bytes
    offset = start.offset
    held: list[bytes] = []
    length = 0
    for chunk in reading.source.chunks(offset):
        first_end = chunk.find(b"\n") + 1
        if length + (first_end or len(chunk)) > limit:
            held.clear()
            if first_end:
                yield Lines(b"", offset, skipped=length + first_end)
                offset, length, chunk = offset + length + first_end, 0, chunk[first_end:]
            else:
                length += len(chunk)
                continue
        if last_end := chunk.rfind(b"\n") + 1:
            yield Lines(b"".join([*held, memoryview(chunk)[:last_end]]), offset)
            offset, length, chunk = offset + length + last_end, 0, chunk[last_end:]
            held.clear()
        held.append(chunk)
        length += len(chunk)
    if length:
        yield Lines(b"".join(held), offset, terminated=False, skipped=length if length > limit else 0)


def skipped_bytes(reading: Reading, piece: Lines) -> Iterator[bytes]:
    """Read again, for their block's checksum. A compressed file's blocks go by its stored bytes."""
    end = 0 if reading.source.packing else piece.offset + piece.skipped
    for offset in range(piece.offset, end, MB):
        yield os.pread(reading.source.descriptor, min(MB, end - offset), offset)


def too_large(reading: Reading, line: int) -> Problem:
    detail = f"The item on line {line} is larger than {reading.limits.max_item_mb:g} MB."
    return Problem("item_too_large", detail, "Shorten the item, or raise max_item_mb.", line)


def half_line(reading: Reading, line: int) -> None:
    reading.unfinished("half_line", f"The file ends in the middle of line {line}.", line)
