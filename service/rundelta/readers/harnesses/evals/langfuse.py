"""Langfuse: experiment items, as its public API gives them or its Python SDK dumps them."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from rundelta.meaning.names.fields import plain_name
from rundelta.model.jsontext import Item
from rundelta.model.settings import Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.harness import COMMON, Harness
from rundelta.readers.harnesses.records import (
    at,
    first_at,
    given,
    object_at,
    objects_at,
    only,
    text_at,
    without_secrets,
)
from rundelta.readers.harnesses.scores import Scores, by_headline, score, value_of, with_verdict
from rundelta.readers.harnesses.spool import TRIAL, Spool
from rundelta.readers.reading import Reading

_FIELDS = Settings(trial=TRIAL, roles={"trace_id": "volatile", "experiment": "other"}).over(COMMON)


def _is_item(row: Item) -> bool:
    return ("experimentItemId" in row and "traceId" in row) or (
        "experiment_item_id" in row and "trace_id" in row and "level" in row
    )


def _tidy(reading: Reading, records: Iterable[Item], page: Item) -> Iterator[Item]:
    spool, scores = Spool(), Scores()
    experiments: dict[str | None, Item] = {}
    booleans: set[str] = set()
    for record in map(_snake_case, records):
        results = list(map(_snake_case, objects_at(record, "scores")))
        booleans.update(str(each.get("name")) for each in results if each.get("data_type") == "BOOLEAN")
        item = _item(record, scores.take(_scores(results)))
        experiments.setdefault(item.get("experiment"), record)
        spool.add(item, only(item, "dataset_item_id", "experiment"))
    judges = [name for name in scores.names if name in booleans and scores.is_pass_or_fail(name)]
    headline = scores.names[0] if len(scores.names) == 1 and not judges else None
    first = next(iter(experiments.values()), {})
    own = Settings(
        pass_field="passed" if judges else None,
        apart=("experiment",) if len(experiments) > 1 else (),
        suite=text_at(first, "experiment_dataset_id"),
    )
    reading.hints = own.over(by_headline(scores, headline)).over(_FIELDS)
    if len(experiments) == 1:
        stated = only(first, "experiment_id", "experiment_description", "environment")
        stated |= given({"dataset": first.get("experiment_dataset_id")})
        note_metadata(reading, without_secrets(object_at(first, "experiment_metadata")) | stated)
    if at(page, "meta", "cursor"):
        next_step = "Fetch every page, and save their items as one list or as NDJSON."
        reading.unfinished("more_pages", "The file is one page of a longer list.", next_step=next_step)
    for item in spool:
        if judges:
            item["passed"] = _verdict(item, judges)
        yield with_verdict(item, headline) if reading.hints.passes_by_score else item


def _snake_case(record: Item) -> Item:
    return {plain_name(name): value for name, value in record.items()}


def _item(record: Item, scores: list[Item]) -> Item:
    is_error = record.get("level") == "ERROR"
    return given(
        {
            "dataset_item_id": record.get("experiment_item_id"),
            "experiment": text_at(record, "experiment_name") or text_at(record, "experiment_id"),
            "input": record.get("input"),
            "expected": record.get("expected_output"),
            "output": record.get("output"),
            "scores": scores,
            "error": (text_at(record, "status_message") or "The item's level is ERROR.") if is_error else None,
            "latency_s": _seconds_between(record.get("start_time"), record.get("end_time")),
            "metadata": object_at(record, "experiment_item_metadata"),
            "trace_id": record.get("trace_id"),
        }
    )


def _scores(results: list[Item]) -> Iterator[Item]:
    """Several evaluators may give a score of one name, and then their mean counts."""
    by_name: dict[str, list[Item]] = {}
    for each in results:
        if each.get("data_type") not in ("TEXT", "CORRECTION"):
            by_name.setdefault(str(each.get("name")), []).append(each)
    for name, same in sorted(by_name.items()):
        value = same[-1].get("value")
        if same[-1].get("data_type") == "CATEGORICAL":
            value = same[-1].get("string_value") or value
        elif len(same) > 1:
            numbers = [each["value"] for each in same if isinstance(each.get("value"), int | float)]
            value = sum(numbers) / len(numbers) if numbers else value
        yield score(name, value, reason=text_at(same[-1], "comment"))


def _verdict(item: Item, judges: list[str]) -> bool | None:
    values = [value for name in judges if (value := value_of(item, name)) is not None]
    return all(values) if values and "error" not in item else None


def _seconds_between(start: Any, end: Any) -> float | None:
    try:
        return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()
    except (TypeError, ValueError):
        return None


ITEMS = Harness(
    "langfuse",
    _tidy,
    lists=(("data",),),
    wrote_document=lambda document: _is_item(first_at(document, "data")),
    wrote_row=_is_item,
)
