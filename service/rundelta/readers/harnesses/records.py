"""Takes values from a harness's records, in which any field may be absent or of another version's type."""

import math
from collections.abc import Iterable
from typing import Any

from rundelta.model.jsontext import Item
from rundelta.model.settings import MetricSetting

SCORE = MetricSetting("higher", "quality")
TIMING = MetricSetting("lower", "latency")
RATE = MetricSetting("higher", "latency")


def at(record: Any, *path: str) -> Any:
    for name in path:
        record = record.get(name) if isinstance(record, dict) else None
    return record


def object_at(record: Any, *path: str) -> Item:
    return found if isinstance(found := at(record, *path), dict) else {}


def objects_at(record: Any, *path: str) -> list[Item]:
    found = at(record, *path)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def text_at(record: Any, *path: str) -> str | None:
    return found if isinstance(found := at(record, *path), str) and found else None


def number(value: Any) -> float | None:
    """A finite number, also from its spelling."""
    if isinstance(value, str):
        try:
            value = float(value)
        except ValueError:
            return None
    return value if type(value) is int or (type(value) is float and math.isfinite(value)) else None


def total(values: Iterable[Any]) -> float | None:
    """None, and not 0, if there is no number to add."""
    numbers = [each for each in map(number, values) if each is not None]
    return sum(numbers) if numbers else None


def given(fields: Item) -> Item:
    """Without the fields that say nothing."""
    return {name: value for name, value in fields.items() if value is not None and value != {} and value != []}


def only(record: Item, *names: str) -> Item:
    return given({name: record.get(name) for name in names})


def without(record: Item, *names: str) -> Item:
    return given({name: value for name, value in record.items() if name not in names})
