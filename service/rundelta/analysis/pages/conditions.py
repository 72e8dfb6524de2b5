"""`where`: conditions on the items of a pair."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from operator import ge, gt, le, lt
from typing import Any

import numpy as np

from rundelta.analysis.pair.comparison import SIDES, Comparison
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.column import Column, Flags, differs
from rundelta.model.columns.encoding import encode
from rundelta.model.columns.values import text_cell
from rundelta.model.field_paths import resolve
from rundelta.model.problems import Refusal, bad_parameter, excerpt

_OPERATOR = re.compile(r"!=|<=|>=|==?|<|>|~")
ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {"<": lt, "<=": le, ">": gt, ">=": ge}
_OUTCOMES = ("verdict", "metric", "output", "reason", "error", "judge_error", "skip", "status", "steps")


@dataclass(frozen=True)
class Condition:
    sides: tuple[int, ...]
    field: str
    operator: str
    value: str


def sided_field(name: str, fields: Collection[str]) -> tuple[tuple[int, ...], str]:
    """`candidate.score` is the candidate's `score`, unless a field has that very name."""
    for side, prefix in enumerate(("baseline.", "candidate.")):
        if name.startswith(prefix) and name not in fields:
            return (side,), resolve("field", name.removeprefix(prefix), fields)
    return SIDES, resolve("field", name, fields)


def parse_conditions(texts: Iterable[str], fields: Collection[str]) -> tuple[Condition, ...]:
    """A comma separates conditions only where a whole condition follows it; otherwise it is part of the value."""
    conditions = []
    for text in filter(None, texts):
        pieces = text.split(",")
        past_an_operator = (place for place in range(1, len(pieces)) if _OPERATOR.search(",".join(pieces[:place])))
        starts = [0, *(place for place in past_an_operator if _parses(pieces[place], fields))]
        for start, end in zip(starts, [*starts[1:], len(pieces)], strict=True):
            conditions.append(_parse(",".join(pieces[start:end]), fields))
    return tuple(conditions)


def _parses(text: str, fields: Collection[str]) -> bool:
    try:
        return bool(_parse(text, fields))
    except Refusal:
        return False


def _parse(text: str, fields: Collection[str]) -> Condition:
    operators = list(_OPERATOR.finditer(text))
    if not operators:
        raise bad_parameter(
            f'"{excerpt(text)}" is not a condition.',
            "Write where=category=billing or where=candidate.score<0.5. The operators are = != < <= > >= and ~.",
        )
    # A field's own name may hold an operator, as in pass@k>1.
    after_a_field = (op for op in operators if re.sub(r"^(baseline|candidate)\.", "", text[: op.start()]) in fields)
    found = next(after_a_field, operators[0])
    sides, field = sided_field(text[: found.start()].strip(), fields)
    return Condition(sides, field, "=" if found[0] == "==" else found[0], text[found.end() :].strip())


def is_outcome(comparison: Comparison, field: str) -> bool:
    """Cases chosen by how they came out will differ between the runs for that reason alone."""
    return any(run.roles.of(field) in _OUTCOMES for run in comparison.runs)


def matching(comparison: Comparison, conditions: Sequence[Condition]) -> Flags:
    """A pair matches a condition if any of its trials does, on a side that the condition names."""
    matches = np.ones(len(comparison), np.bool_)
    for condition in conditions:
        by_side = [comparison.any_item(side, _holds_for(comparison.runs[side], condition)) for side in condition.sides]
        matches &= np.logical_or.reduce(by_side)
    return matches


def _holds_for(run: RunReading, condition: Condition) -> Flags:
    field, value = condition.field, condition.value
    column, is_numeric = run.table.column(field), run.profile.types.get(field) in ("number", "boolean")
    if condition.operator in ("=", "!="):
        wanted = encode([value])[0]
        repeated = (wanted.as_spelled() if is_numeric else wanted).take(np.zeros(len(column), np.int32))
        return differs(column, repeated) == (condition.operator == "!=")  # type: ignore[no-any-return]
    if condition.operator == "~":
        needle = value.casefold()
        return _by_text(run, field, column, lambda text: needle in text.casefold())
    holds, number = ORDERINGS[condition.operator], text_cell(value)[1]
    if not math.isnan(number):
        flags: Flags = holds(column.numbers(), number)
        return flags
    if is_numeric:
        raise bad_parameter(f'{field} holds numbers, and "{excerpt(value)}" is not one.', "Give a number.")
    return _by_text(run, field, column, lambda text: bool(text) and holds(text, value))


def _by_text(run: RunReading, field: str, column: Column, test: Callable[[str], bool]) -> Flags:
    _, firsts, places = np.unique(column.digests(), return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    passes = np.zeros(len(firsts), np.bool_)
    for some in np.array_split(order, len(order) // 100_000 + 1):
        passes[some] = list(map(test, run.table.texts(field, firsts[some])))
    return passes[places]
