"""NDJSON and JSONL: one object a line."""

from collections.abc import Iterator
from typing import Any

from rundelta.model.jsontext import Item, loads, strict_decoder
from rundelta.model.lines.offsets import Offsets
from rundelta.model.problems import Problem, excerpt
from rundelta.model.runs import Mark
from rundelta.readers.formats.learned import LearnedDecoder
from rundelta.readers.member_batch import MemberBatch
from rundelta.readers.reading import Batch, Reading, bad_line
from rundelta.readers.sources.lines import half_line, skipped_bytes, too_large, whole_lines

_BLANK = b" \t\r\n\xef\xbb\xbf"


def read_ndjson(reading: Reading) -> Iterator[Batch]:
    line = reading.start.line
    decoder = LineDecoder(reading)
    for piece in whole_lines(reading, reading.start):
        if piece.skipped:
            batch = Batch([], [too_large(reading, line + 1)], skipped=skipped_bytes(reading, piece))
            line += 1
        else:
            lines = Offsets.of_lines(piece.data)
            batch = decoder.decode(lines, line + 1)
            if not piece.terminated and (reading.source.cut or not batch.places) and piece.data.strip():
                half_line(reading, line + 1)
                return
            line += len(lines)
        if reading.source.has_offsets:
            batch.offset = piece.offset
            batch.raw = piece.data
            batch.end = Mark(piece.offset + len(piece.data) + piece.skipped, line)
            batch.open_ended = not piece.terminated
        yield batch


class LineDecoder:
    """Decodes one file's lines, by their learned shape where they fit it."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._learned: LearnedDecoder | None = LearnedDecoder()
        self._last: MemberBatch | None = None

    def decode(self, lines: Offsets, first_line: int) -> Batch:
        if self._last and self._last.has_items:
            self._learned = None  # Something wants whole items, and would have each decoded twice.
        self._last = self._by_shape(lines, first_line)
        if self._last:
            return self._last
        batch = _parse(self._reading, lines, first_line)
        if self._learned:
            self._learned.learn(batch.items)
        return batch

    def _by_shape(self, lines: Offsets, first_line: int) -> MemberBatch | None:
        bodies = lines.bodies()
        dropped: dict[int, Problem | None] = {}

        def reread(row: int) -> Item | None:
            found = _parse_line(bodies[row], first_line + row) if bodies[row].strip(_BLANK) else None
            if isinstance(found, dict):
                return found
            dropped[row] = found
            return None

        is_small = len(lines.data) <= self._reading.limits.item_bytes
        members = self._learned.decode(bodies, reread) if self._learned and is_small else None
        if members is None or len(dropped) == len(lines):
            return None
        if not dropped:
            return MemberBatch(members, lines, range(first_line, first_line + len(lines)))
        rows = [row for row in range(len(lines)) if row not in dropped]
        batch = MemberBatch(members, lines.only(rows), [first_line + row for row in rows])
        batch.problems = list(filter(None, dropped.values()))
        return batch


def _parse(reading: Reading, lines: Offsets, first_line: int) -> Batch:
    limit, bodies = reading.limits.item_bytes, lines.bodies()
    try:
        items = list(map(strict_decoder(lines.data), bodies))
        if set(map(type, items)) == {dict} and max(map(len, bodies)) <= limit:
            return Batch(items, [], range(first_line, first_line + len(bodies)), lines)
    except (ValueError, RecursionError):
        pass

    parsed: dict[int, Any] = {
        row: too_large(reading, first_line + row) if len(body) > limit else _parse_line(body, first_line + row)
        for row, body in enumerate(bodies)
        if body.strip(_BLANK)
    }
    rows = [row for row, found in parsed.items() if not isinstance(found, Problem)]
    return Batch(
        [parsed[row] for row in rows],
        [found for found in parsed.values() if isinstance(found, Problem)],
        [first_line + row for row in rows],
        lines.only(rows),
    )


def _parse_line(body: bytes, line: int) -> Item | Problem:
    try:
        value = loads(body.removesuffix(b"\n"))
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
