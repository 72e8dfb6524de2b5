"""The SDK's filters on feedback scores."""

import math
import operator
from collections.abc import Mapping

import msgspec
import numpy as np
from msgspec import Struct

from rundelta.analysis.pages.conditions import ORDERINGS
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.column import Flags
from rundelta.model.field_paths import resolve
from rundelta.model.metrics import Metric
from rundelta.model.problems import Refusal, bad_parameter, excerpt
from rundelta.queries.opik.parameters import EXAMPLE_FILTERS

_COMPARISONS = {"=": operator.eq, "!=": operator.ne, **ORDERINGS}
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
        raise bad_parameter(f"filters cannot be read: {error}.", f"Give it as in {EXAMPLE_FILTERS}.") from None
    for condition in filters:
        if condition.field != "feedback_scores" or not condition.key:
            raise _unsupported(f'A filter on "{excerpt(condition.field)}" is not supported.')
        if condition.operator not in _OPERATORS:
            raise _unsupported(f'The operator "{excerpt(condition.operator)}" is not supported.')
        if condition.operator in _COMPARISONS:
            _bound(condition)
    return tuple(filters)


def matching_items(run: RunReading, scores: Mapping[str, Metric], filters: tuple[Filter, ...]) -> Flags:
    """An item with no such score meets only `is_empty`."""
    matches = np.ones(run.table.count, np.bool_)
    for condition in filters:
        metric = scores[resolve("metric", condition.key or "", scores)]
        if metric.categorical:
            raise _unsupported(f"{metric.name} holds categories, and a filter on those is not supported.")
        values = run.values(metric)
        is_scored = np.isfinite(values)
        if condition.operator in _COMPARISONS:
            matches &= is_scored & _COMPARISONS[condition.operator](values, _bound(condition))
        else:
            matches &= is_scored == (condition.operator == "is_not_empty")
    return matches


def _bound(condition: Filter) -> float:
    try:
        bound = float(str(condition.value))
    except ValueError:
        bound = math.nan
    if not math.isfinite(bound):
        raise bad_parameter(
            f'The filter\'s value, "{excerpt(str(condition.value))}", is not a number.', "Give a number."
        )
    return bound


def _unsupported(detail: str) -> Refusal:
    next_step = f"Filter on feedback_scores.NAME with one of {' '.join(_OPERATORS)}, or use `where` on /pairs."
    return Refusal(400, "unsupported_filter", detail, next_step)
