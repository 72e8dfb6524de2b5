"""Finds the items in a parsed document, be it JSON or TOON."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Literal

from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import plain_name
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.model.jsontext import Item, dumps
from rundelta.model.problems import Problem, excerpt
from rundelta.readers.reading import Batch, NotARun, Reading, bad_line, in_batches
from rundelta.readers.sources.source import Unreadable

_ITEM_LISTS = (
    "results", "items", "cases", "test_cases", "per_case", "tests", "samples", "benchmarks", "rows", "records",
    "examples", "predictions", "evaluations", "evals", "outputs", "runs", "entries", "data",
)  # fmt: skip
_SUMMARY_WORDS = frozenset(("summary", "meta", "metadata", "config", "manifest", "stats", "info", "args", "settings"))
_UNFINISHED = frozenset(("running", "started", "in_progress"))
_TEXTS = (*names.INPUTS, *names.OUTPUTS, *names.EXPECTED)
_SAMPLE = 50
_MAX_DEPTH = 3
_METADATA_VALUE_BYTES = 16 * 1024
_METADATA_BYTES = 64 * 1024


@dataclass(frozen=True)
class Layout:
    """list: [{…}, …]. keyed: {case: {…}}. columns: {field: {row: value}}. split: {columns, data}. single: {…}."""

    kind: Literal["list", "keyed", "columns", "split", "single"]
    path: tuple[str, ...] = ()

    def inside(self, document: Any) -> Any:
        for name in self.path:
            document = document[name]
        return document


def read_document(reading: Reading, document: Any) -> Iterator[Batch]:
    layout = find_layout(document, reading.declared.items) or _single_item(document, reading.source.name)
    if layout is None:
        if reading.declared.items:
            detail = f'The file has no list of items at "{reading.declared.items}".'
            raise Unreadable("items_not_found", detail, "Correct `items` in the view file.")
        raise NotARun("it holds no list of results")
    if layout.path:
        note_wrapper(reading, _without(document, layout.path))
        note_other_lists(reading, layout, document, document)
    return in_batches(_items(layout, layout.inside(document)))


def find_layout(document: Any, declared: str | None) -> Layout | None:
    if declared:
        return next((_layout_of(value, path, True) for path, value in _walk(document, 8) if _is(path, declared)), None)
    if isinstance(document, list):
        return Layout("list") if not document or any(isinstance(each, dict) for each in document[:_SAMPLE]) else None
    ranked = []
    for path, value in _walk(document, _MAX_DEPTH):
        name = plain_name(path[-1]) if path else ""
        is_named = name in _ITEM_LISTS
        if name in (*names.SCORE_CONTAINERS[:4], *names.ASSERTION_LISTS) and _is_one_result(document):
            continue
        if layout := _layout_of(value, path, is_named and name != "data"):
            sample = [each for each in islice(_items(layout, value), _SAMPLE) if isinstance(each, dict)]
            evidence = _evidence(sample)
            is_plain_table = not path and len(sample) > 1 and _is_uniform_with_numbers(sample)
            if evidence or is_plain_table or (is_named and layout.kind == "list" and len(path) == 1):
                evidence = 2 if name == "results" and not value else evidence
                place = _ITEM_LISTS.index(name) if is_named else len(_ITEM_LISTS)
                # An object of one member is more likely a wrapper than a run of one case.
                is_doubtful = (layout.kind == "keyed" and len(value) == 1) or name in names.ASSERTION_LISTS
                ranked.append(((evidence, is_named, not is_doubtful, -len(path), -place, len(value)), layout))
    return max(ranked, key=lambda entry: entry[0])[1] if ranked else None


def _is(path: tuple[str, ...], declared: str) -> bool:
    return ".".join(path) == declared.removeprefix("$").strip(".")


def _walk(value: Any, depth: int, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, list | dict):
        yield path, value
    if isinstance(value, dict) and depth:
        # In an object keyed by case, a list inside one case is not the run.
        siblings = [set(each) for each in islice(value.values(), 3) if isinstance(each, dict)]
        is_keyed = len(siblings) == min(len(value), 3) > 1 and set.intersection(*siblings)
        if not is_keyed or depth > _MAX_DEPTH:
            for name, member in islice(value.items(), 500):
                yield from _walk(member, depth - 1, (*path, name))


def _layout_of(value: Any, path: tuple[str, ...], may_be_bare: bool) -> Layout | None:
    """`may_be_bare` allows an empty list, and {case: number}."""
    if isinstance(value, list):
        holds_items = any(isinstance(each, dict) for each in value[:_SAMPLE])
        return Layout("list", path) if holds_items or (may_be_bare and not value) else None
    members = list(islice(value.values(), _SAMPLE))
    if not members:
        return None
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return Layout("split", path) if all(isinstance(row, list) for row in value["data"]) else None
    if all(isinstance(each, list) for each in value.values()):
        is_table = len(value) > 1 and len({len(each) for each in value.values()}) == 1
        return Layout("columns", path) if is_table and not any(isinstance(e, dict) for e in members[0][:1]) else None
    if any(isinstance(each, dict) for each in members) and all(isinstance(each, dict | None) for each in members):
        return Layout("columns" if _is_by_column(value) else "keyed", path)
    is_scores = all(isinstance(each, int | float | None) for each in members)
    return Layout("keyed", path) if may_be_bare and is_scores else None


def _is_by_column(value: dict[str, Any]) -> bool:
    """Tells {field: {row: value}} from {case: {field: value}}."""
    inner = list(value.values())
    if not all(isinstance(each, dict) and each for each in inner):
        return False
    rows = list(islice(inner[0], _SAMPLE))
    if all(row.isdigit() for row in rows):
        return True
    if any(each.keys() != inner[0].keys() for each in inner[:_SAMPLE]):
        return False
    return _share_known(list(islice(value, _SAMPLE))) > _share_known(rows)


def _share_known(fields: list[str]) -> float:
    known = (*names.VERDICTS, *_TEXTS, *names.STATUSES, *names.REASONS)
    return sum(plain_name(name) in known or metric_meaning(name) is not None for name in fields) / len(fields)


def _evidence(sample: list[Item]) -> int:
    """2 if the items hold verdicts or measurements, 1 if only inputs or outputs, else 0."""
    evidence = 0
    for name, value in chain.from_iterable(item.items() for item in sample):
        plain = plain_name(name)
        is_word = isinstance(value, str) and plain_name(value[:20]) in names.PASS_WORDS | names.FAIL_WORDS
        if plain in (*names.VERDICTS, *names.STATUSES) and (isinstance(value, int) or is_word):
            return 2
        if isinstance(value, int | float | dict | list) and (metric_meaning(name) or plain in ("metrics", "value")):
            return 2
        evidence = max(evidence, plain in _TEXTS and plain not in ("src", "target", "targets", "doc", "patch"))
    return evidence


def _is_uniform_with_numbers(sample: list[Item]) -> bool:
    has_number = any(type(value) in (int, float) for name, value in sample[0].items() if name != "id")
    return has_number and all(item.keys() == sample[0].keys() for item in sample)


def _is_one_result(document: Item) -> bool:
    return any(plain_name(name) in (*names.INPUTS, *names.OUTPUTS) for name in document)


def _single_item(document: Any, file_name: str) -> Layout | None:
    """One object of figures is a run of one item, unless its name says that it describes another file."""
    if not isinstance(document, dict) or _SUMMARY_WORDS.intersection(names.words(file_name)):
        return None
    measured = {
        name: value
        for name, value in document.items()
        if plain_name(name) not in names.SETUP and not re.search("timeout|max|min|limit|interval", name, re.I)
    }
    return Layout("single") if _evidence([measured]) == 2 else None


def _items(layout: Layout, value: Any) -> Iterator[Item | Problem]:
    if layout.kind == "single":
        yield value
    elif layout.kind == "list":
        yield from (listed_item(element, place) for place, element in enumerate(value, 1))
    elif layout.kind == "keyed":
        yield from (keyed_item(name, member) for name, member in value.items())
    elif layout.kind == "split":
        for place, row in enumerate(value["data"], 1):
            fits = len(row) == len(value["columns"])
            problem = bad_line(None, f"Row {place} does not have a value for each column.", "Mend or remove the row.")
            yield dict(zip(map(str, value["columns"]), row, strict=True)) if fits else problem
    else:
        columns = {name: dict(enumerate(each)) if isinstance(each, list) else each for name, each in value.items()}
        rows = dict.fromkeys(chain.from_iterable(columns.values()))
        only_counts = all(str(row) == str(place) for place, row in enumerate(rows))
        label = "index" if "id" in columns or all(str(row).isdigit() for row in rows) else "id"
        for row in rows:
            item = {name: column.get(row) for name, column in columns.items()}
            yield item if only_counts else {label: row} | item


def listed_item(element: Any, place: int) -> Item | Problem:
    if isinstance(element, dict):
        return element
    cause = f"Element {place} of the list is not an object: {excerpt(str(element))}"
    return bad_line(None, cause, "Write each item as an object, or remove it.")


def keyed_item(name: str, member: Any) -> Item:
    if not isinstance(member, dict):
        return {"id": name, "passed" if isinstance(member, bool) else "value": member}
    return {"id" if str(member.get("id", name)) == name else "case_id": name} | member


def _without(document: dict[str, Any], path: tuple[str, ...]) -> dict[str, Any]:
    rest = {name: value for name, value in document.items() if name != path[0]}
    if path[1:] and (inner := _without(document[path[0]], path[1:])):
        rest[path[0]] = inner
    return rest


def note_wrapper(reading: Reading, wrapper: dict[str, Any]) -> None:
    """The fields around the items describe the run."""
    note_metadata(reading, wrapper)
    status = wrapper.get("status")
    if isinstance(status, str) and plain_name(status) in _UNFINISHED:
        reading.unfinished("still_running", f'The file gives its status as "{status}".')


def note_other_lists(reading: Reading, layout: Layout, sketch: Any, document: Any) -> None:
    """Lists of the same shape beside the one that was read. Beside a plain `results` they only repeat some of it."""
    if reading.declared.items or layout.kind != "list" or not layout.path or plain_name(layout.path[-1]) in _ITEM_LISTS:
        return
    fields, siblings = _first_fields(layout.inside(sketch)), document
    for name in layout.path[:-1]:
        siblings = siblings.get(name, {})
    shapes = {name: _first_fields(value) for name, value in siblings.items() if name != layout.path[-1]}
    if others := [name for name, shape in shapes.items() if len(shape & fields) * 2 > len(shape | fields)]:
        detail = f'Only the list "{excerpt(layout.path[-1])}" was read, and "{excerpt(others[0])}" holds results too.'
        next_step = "Write all results in one list, or set `items` to the one to compare."
        reading.problems.append(Problem("items_guessed", detail, next_step))


def _first_fields(value: Any) -> set[str]:
    return set(value[0]) if isinstance(value, list) and value and isinstance(value[0], dict) else set()


def note_metadata(reading: Reading, fields: dict[str, Any]) -> None:
    """Large values stay in the file: metadata is in every listing."""
    room = _METADATA_BYTES
    for name, value in fields.items():
        if name == "metadata" and isinstance(value, dict) and fields.keys().isdisjoint(value):
            members = value
        else:
            members = {name: value}
        for label, member in members.items():
            size = len(dumps(member)) + len(label)
            if size <= min(room, _METADATA_VALUE_BYTES):
                reading.metadata[label] = member
                room -= size
            elif room > 0:
                reading.metadata[label] = f"({size:,} bytes, left in the file)"
                room -= len(label) + 40
