"""Takes values from a harness's records, in which any field may be absent or of another version's type."""

import math
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from rundelta.meaning.names.fields import plain_name
from rundelta.model.jsontext import Item, loads
from rundelta.model.settings import MetricSetting

SCORE = MetricSetting("higher", "quality")
SECONDS = MetricSetting("lower", "latency", unit="s")

_SECRET = re.compile(r"(^|_)((api)?key|token|secret|password|auth|authorization|credentials|headers|cookie|env)$")
_URL_PASSWORD = re.compile(r"://[^/@\s]+@")


def at(record: Any, *path: str) -> Any:
    for name in path:
        record = record.get(name) if isinstance(record, dict) else None
    return record


def object_at(record: Any, *path: str) -> Item:
    return found if isinstance(found := at(record, *path), dict) else {}


def list_at(record: Any, *path: str) -> list[Any]:
    return found if isinstance(found := at(record, *path), list) else []


def objects_at(record: Any, *path: str) -> list[Item]:
    return [each for each in list_at(record, *path) if isinstance(each, dict)]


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


def seconds_between(start: Any, end: Any) -> float | None:
    try:
        return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()
    except (TypeError, ValueError):
        return None


def given(fields: Item) -> Item:
    """Without the fields that say nothing."""
    return {name: value for name, value in fields.items() if value is not None and value != {} and value != []}


def only(record: Item, *names: str) -> Item:
    return given({name: record.get(name) for name in names})


def without(record: Item, *names: str) -> Item:
    return given({name: value for name, value in record.items() if name not in names})


def parsed_object(text: Any) -> Item:
    """The object in a table's cell, or an empty one."""
    try:
        return object_at(loads(text.encode())) if isinstance(text, str) else {}
    except (ValueError, RecursionError):
        return {}


def first_at(record: Any, *path: str) -> Item:
    return next(iter(objects_at(record, *path)), {})


def has(record: Item, *names: str) -> bool:
    return all(name in record for name in names)


def without_secrets(value: Any) -> Any:
    """Harnesses save their model's settings whole, keys and all, and metadata is in every listing and report."""
    if isinstance(value, dict):
        return {name: without_secrets(each) for name, each in value.items() if not _SECRET.search(plain_name(name))}
    if isinstance(value, list):
        return list(map(without_secrets, value))
    return _URL_PASSWORD.sub("://", value) if isinstance(value, str) else value
