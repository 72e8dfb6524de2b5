"""The SDK's filters on feedback scores."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from rundelta.meaning.reading import RunReading
from rundelta.model.columns.column import Flags
from rundelta.model.field_paths import resolve
from rundelta.model.metrics import Metric
from rundelta.model.problems import Refusal, bad_parameter, excerpt

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OPERATORS = (*_COMPARISONS, "is_empty", "is_not_empty")


class Filter(Struct, frozen=True, forbid_unknown_fields=True):
    field: str
    operator: str
    key: str | None = None
    value: str | float | None = None
    type: str | None = None
    id: str | None = None


def parse_filters(text: str | None) -> tuple[Filter, ...]:
    try:
        filters = msgspec.json.decode(text or "null", type=tuple[Filter, ...] | None) or ()
    except (ValueError, RecursionError) as error:
        example = '[{"field":"feedback_scores","key":"score","operator":"<","value":"0.5"}]'
        raise bad_parameter(f"filters cannot be read: {error}.", f"Give it as in {example}.") from None
    for each in filters:
        if each.field != "feedback_scores" or not each.key:
            raise _unsupported(f'A filter on "{excerpt(each.field)}" is not supported.')
        if each.operator not in _OPERATORS:
            raise _unsupported(f'The operator "{excerpt(each.operator)}" is not supported.')
        if each.operator in _COMPARISONS:
            _bound(each)
    return tuple(filters)


def matching_items(run: RunReading, scores: Mapping[str, Metric], filters: tuple[Filter, ...]) -> Flags:
    """An item with no such score meets only `is_empty`."""
    matches = np.ones(run.table.count, np.bool_)
    for each in filters:
        metric = scores[resolve("metric", each.key or "", scores)]
        if metric.categorical:
            raise _unsupported(f"{metric.name} holds categories, and a filter on those is not supported.")
        values = run.values(metric)
        is_scored = np.isfinite(values)
        if each.operator in _COMPARISONS:
            matches &= is_scored & _COMPARISONS[each.operator](values, _bound(each))
        else:
            matches &= is_scored == (each.operator == "is_not_empty")
    return matches


def _bound(each: Filter) -> float:
    try:
        bound = float(str(each.value))
    except ValueError:
        bound = math.nan
    if not math.isfinite(bound):
        raise bad_parameter(f'The filter\'s value, "{excerpt(str(each.value))}", is not a number.', "Give a number.")
    return bound


def _unsupported(detail: str) -> Refusal:
    next_step = f"Filter on feedback_scores.NAME with one of {' '.join(_OPERATORS)}, or use `where` on /pairs."
    return Refusal(400, "unsupported_filter", detail, next_step)
