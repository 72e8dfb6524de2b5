"""NDJSON and JSONL: one object a line."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from rundelta.model.jsontext import loads, strict_decoder
from rundelta.model.problems import Problem, excerpt
from rundelta.model.runs import Mark
from rundelta.readers.lines import Lines, half_line, too_large, whole_lines
from rundelta.readers.reading import Batch, Reading, bad_line


def read_ndjson(reading: Reading) -> Iterator[Batch]:
    line = reading.start.line
    for piece in whole_lines(reading, reading.start):
        if piece.skipped:
            batch = Batch([], [too_large(reading, line + 1)])
            line += 1
        else:
            bodies = piece.data.split(b"\n")
            if piece.terminated:
                bodies.pop()
            batch = _parse(reading, piece, bodies, line + 1)
            if not piece.terminated and (reading.source.cut or not batch.items) and piece.data.strip():
                half_line(reading, line + 1)
                return
            line += len(bodies)
        if not reading.source.packing:
            batch.raw = piece.data
            batch.end = Mark(piece.offset + len(piece.data) + piece.skipped, line)
            batch.open_ended = not piece.terminated
        yield batch


def _parse(reading: Reading, piece: Lines, bodies: list[bytes], first_line: int) -> Batch:
    lengths = list(map(len, bodies))
    offsets = None if reading.source.packing else list(accumulate(map((1).__add__, lengths[:-1]), initial=piece.offset))
    limit = reading.limits.item_bytes
    try:
        items = list(map(strict_decoder(piece.data), bodies))
        if set(map(type, items)) == {dict} and max(lengths) <= limit:
            return Batch(items, [], range(first_line, first_line + len(bodies)), bodies, offsets)
    except (ValueError, RecursionError):
        pass

    parsed: dict[int, Any] = {
        row: too_large(reading, first_line + row) if len(body) > limit else _parse_line(body, first_line + row)
        for row, body in enumerate(bodies)
        if body.strip(b" \t\r\xef\xbb\xbf")
    }
    rows = [row for row, found in parsed.items() if not isinstance(found, Problem)]
    return Batch(
        [parsed[row] for row in rows],
        [found for found in parsed.values() if isinstance(found, Problem)],
        [first_line + row for row in rows],
        [bodies[row] for row in rows],
        offsets and [offsets[row] for row in rows],
    )


def _parse_line(body: bytes, line: int) -> Any:
    try:
        value = loads(body)
    except UnicodeDecodeError as error:
        return bad_line(line, f"is not UTF-8 at byte {error.start + 1}.", "Save the file as UTF-8.")
    except RecursionError:
        return Problem("too_deep", f"Line {line} is nested too deeply to read.", "Flatten the item.", line)
    except ValueError as error:
        cause = getattr(error, "msg", str(error)).removesuffix(" at")
        return bad_line(line, f"is not JSON ({cause}): {_start_of(body)}")
    return value if isinstance(value, dict) else bad_line(line, f"is not a JSON object: {_start_of(body)}")


def _start_of(body: bytes) -> str:
    return excerpt(body[:400].decode("utf-8", "replace"))
