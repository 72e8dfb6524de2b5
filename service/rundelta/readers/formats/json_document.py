"""One JSON document. A small one is parsed whole; a large, cut or broken one is streamed item by item."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from rundelta.model.jsontext import Item, loads
from rundelta.model.limits import MB
from rundelta.model.lines.offsets import Offsets
from rundelta.model.problems import Problem
from rundelta.readers.formats.json_cursor import Cut, JsonCursor, Malformed
from rundelta.readers.formats.layouts import (
    Layout,
    find_layout,
    keyed_item,
    listed_item,
    note_other_lists,
    note_wrapper,
    read_document,
)
from rundelta.readers.formats.ndjson import LineDecoder, read_ndjson
from rundelta.readers.harnesses.catalog import author_of
from rundelta.readers.harnesses.harness import Harness, Path
from rundelta.readers.reading import BATCH_ITEMS, Batch, Reading
from rundelta.readers.sources.source import Unreadable

T = TypeVar("T")
Taker = Callable[[JsonCursor], Iterator[T]]

# The layout is chosen from this much of the file.
SKETCH_BYTES = 4 * MB
_OBJECT_A_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\{[^\n]*\})[ \t\r]*\n\s*[^\s,}\]]")


def read_json(reading: Reading) -> Iterator[Batch]:
    head = reading.source.head(SKETCH_BYTES)
    if _holds_lines(head):
        reading.format = "ndjson"
        return read_ndjson(reading)
    is_whole = len(head) < SKETCH_BYTES
    if not is_whole:
        sketch = _sketch(head)[0]
        if harness := author_of(reading, sketch):
            return _read_harness(reading, harness)
        layout = find_layout(sketch, reading.declared.items)
        if layout and layout.kind in ("list", "keyed"):
            return _stream(reading, layout, sketch)
        head = reading.source.whole()
    try:
        document = loads(head)
    except (ValueError, RecursionError):
        return _salvage(reading, head)
    harness = author_of(reading, document)
    return _read_harness(reading, harness) if harness else read_document(reading, document)


def _holds_lines(head: bytes) -> bool:
    try:
        return bool((found := _OBJECT_A_LINE.match(head)) and isinstance(loads(found[1]), dict))
    except (ValueError, RecursionError):
        return False


def _salvage(reading: Reading, data: bytes) -> Iterator[Batch]:
    sketch, fault = _sketch(data)
    layout = find_layout(sketch, reading.declared.items)
    if harness := author_of(reading, sketch):
        yield from _read_harness(reading, harness)
    elif layout and layout.kind in ("list", "keyed"):
        yield from _stream(reading, layout, sketch)
    elif isinstance(fault, Cut) and data.lstrip(b" \t\r\n\xef\xbb\xbf")[:1] in (b"", b"{", b"["):
        _note_cut(reading, data.count(b"\n") + 1)
    else:
        fault = fault if isinstance(fault, Malformed) else Malformed("Expecting one list or object", 1)
        raise Unreadable("bad_json", _describe(fault), "Mend the file's JSON.", fault.line)


def _sketch(data: bytes) -> tuple[Any, Exception | None]:
    """As much of the document as `data` holds whole, and what stopped the reading."""
    top: dict[str, Any] = {}
    try:
        _sketch_member(JsonCursor([data], len(data)), top, "", 0)
    except (Cut, Malformed) as fault:
        return top.get(""), fault
    return top[""], None


def _sketch_member(cursor: JsonCursor, parent: dict[str, Any], name: str, depth: int) -> None:
    try:
        parent[name] = cursor.value()
    except (Cut, Malformed):
        if cursor.peek() == "[":
            elements = parent[name] = []
            for _ in cursor.elements():
                elements.append(cursor.value())
        elif cursor.peek() == "{" and depth < 8:
            members: dict[str, Any] = {}
            parent[name] = members
            for member in cursor.members():
                _sketch_member(cursor, members, member, depth + 1)
        else:
            raise


def _read_harness(reading: Reading, harness: Harness) -> Iterator[Batch]:
    rest: dict[str, Any] = {}
    return harness.read(reading, _records(reading, harness.lists, _one_by_one, rest), rest)


def _stream(reading: Reading, layout: Layout, sketch: Any) -> Iterator[Batch]:
    wrapper: dict[str, Any] = {}
    batch = Batch([])
    position = 0
    take: Taker[Item | Problem | Batch] = (
        _by_name if layout.kind == "keyed" else partial(_in_bulk, LineDecoder(reading), not reading.source.packing)
    )
    for found in _records(reading, (layout.path,), take, wrapper):
        if isinstance(found, Problem):
            batch.problems.append(found)
        elif not isinstance(found, Batch):
            batch.items.append(found)
        is_full = len(batch.items) + len(batch.problems) >= BATCH_ITEMS or reading.source.position > position + MB
        if is_full or isinstance(found, Batch):
            yield from [batch] if batch.items or batch.problems else []
            batch, position = Batch([]), reading.source.position
        if isinstance(found, Batch):
            yield found
    yield batch
    note_wrapper(reading, wrapper)
    note_other_lists(reading, layout, sketch, wrapper)


def _records(reading: Reading, paths: Sequence[Path], take: Taker[T], rest: dict[str, Any]) -> Iterator[T]:
    """What `take` makes of each list or object at `paths`. Everything else goes into `rest` as it is passed."""
    cursor = JsonCursor(reading.source.chunks(), reading.limits.item_bytes)
    try:
        yield from _descend(cursor, paths, take, rest)
        if cursor.peek():
            raise Malformed("More follows the end of the document", cursor.line())
    except Cut:
        _note_cut(reading, cursor.line())
    except Malformed as fault:
        detail = f"{_describe(fault)} Nothing after it was read."
        reading.unfinished(fault.code, detail, fault.line, "Mend the file's JSON.")


def _descend(cursor: JsonCursor, paths: Sequence[Path], take: Taker[T], rest: dict[str, Any]) -> Iterator[T]:
    if () in paths:
        yield from take(cursor)
        return
    for name in cursor.members():
        below = [path[1:] for path in paths if path[0] == name]
        if not below or cursor.peek() not in ("[", "{"):
            rest[name] = cursor.value()
            continue
        inner: dict[str, Any] = {}
        yield from _descend(cursor, below, take, inner)
        if inner:
            rest[name] = inner


def _by_name(cursor: JsonCursor) -> Iterator[Item]:
    return (keyed_item(name, cursor.value()) for name in cursor.members())


def _one_by_one(cursor: JsonCursor) -> Iterator[Item | Problem]:
    return (_element(cursor, place) for place, _ in enumerate(cursor.elements(), 1))


def _in_bulk(decoder: LineDecoder, is_plain: bool, cursor: JsonCursor) -> Iterator[Item | Problem | Batch]:
    def if_flawless(lines: Offsets, offset: int) -> Batch | None:
        batch = decoder.decode(lines, 1)
        batch.lines = None  # They are not the file's.
        batch.offset = offset if is_plain and lines.in_list else None
        return None if batch.problems else batch

    place = 0
    for _ in cursor.elements():
        batch = cursor.objects_at_once(if_flawless)
        place += len(batch.places or ()) if batch else 1
        yield batch or _element(cursor, place)


def _element(cursor: JsonCursor, place: int) -> Item | Problem:
    try:
        return listed_item(cursor.value(), place)
    except Malformed as fault:
        if not cursor.skip_to_next_element():
            raise
        return Problem(fault.code, _describe(fault), "Mend or remove that item.", fault.line)


def _describe(fault: Malformed) -> str:
    return f"Line {fault.line} cannot be read as JSON: {fault}."


def _note_cut(reading: Reading, line: int) -> None:
    reading.unfinished("cut_document", "The file ends before its JSON does.", line)
