"""`where`: conditions on the items of a pair."""

import json
import math
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import eq, ge, gt, le, lt, ne
from typing import Any

import numpy as np

from rundelta.analysis.explain.failures import failure_folds
from rundelta.analysis.explain.patterns import describes_cases
from rundelta.analysis.explain.traits import Term
from rundelta.analysis.pair.comparison import BASELINE, SIDES, Comparison
from rundelta.meaning.explain.facets import LENGTH, MEMBERS, plain
from rundelta.meaning.fields.table import judged_texts
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.column import Column, Flags, differs
from rundelta.model.columns.encoding import encode
from rundelta.model.columns.ordering import tallied
from rundelta.model.columns.values import text_cell
from rundelta.model.field_paths import resolve
from rundelta.model.problems import Refusal, bad_parameter, excerpt

_OPERATOR = re.compile(r"!=|<=|>=|==?|<|>|~")
ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {"<": lt, "<=": le, ">": gt, ">=": ge}
_OUTCOMES = ("verdict", "metric", "output", "reason", "error", "judge_error", "skip", "status", "steps")
FAILURE_GROUP = "failure_group"
_FACET = re.compile(rf"({'|'.join([LENGTH, *MEMBERS, FAILURE_GROUP])})\((.*)\)", re.DOTALL)
_QUOTED = re.compile(r"""(.+?)==("(?:[^"\\]|\\.)*")""", re.DOTALL)


@dataclass(frozen=True)
class Condition:
    sides: tuple[int, ...]
    field: str
    operator: str
    value: str
    facet: str = ""  # What is read from the field, such as its words. A failure group has no field.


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
        pieces = [text] if _quoted(text, fields) else text.split(",")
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


def spelled(term: Term, fields: Collection[str]) -> str:
    """The text that `parse_conditions` reads back as this term. Empty if the field's own name rules that out."""
    subject = f"{term.facet}({term.field})" if term.facet else term.field
    meant = Condition(SIDES, term.field, term.operator, term.value, term.facet)
    bare = [f"{subject}{term.operator}{term.value}"] if term.value.isprintable() else []
    for text in (*bare, f"{subject}=={json.dumps(term.value, ensure_ascii=False)}"):
        with suppress(Refusal):
            if parse_conditions([text], fields) == (meant,):
                return text
    return ""


def _quoted(text: str, fields: Collection[str]) -> Condition | None:
    """After `==`, a JSON string is the value, whatever it holds."""
    if (found := _QUOTED.fullmatch(text)) and (_is_subject(found[1], fields) or not _OPERATOR.search(found[1])):
        with suppress(ValueError):
            return _condition(found[1], "=", json.loads(found[2]).encode().decode(), fields)
    return None


def _is_subject(text: str, fields: Collection[str]) -> bool:
    names = [text, *(found.groups()[1:] if (found := _FACET.fullmatch(text)) else ())]
    return any(name in fields or re.sub(r"^(baseline|candidate)\.", "", name) in fields for name in names)


def _condition(subject: str, operator: str, value: str, fields: Collection[str]) -> Condition:
    subject = subject if subject in fields else subject.strip()
    found = None if subject in fields else _FACET.fullmatch(subject)
    if found is None or re.sub(r"^(baseline|candidate)\.", "", subject) in fields:
        return Condition(*sided_field(subject, fields), operator, value)
    facet, name = found.groups()
    if facet == LENGTH and (operator == "~" or math.isnan(text_cell(value)[1])):
        raise bad_parameter(f'"{excerpt(subject + operator + value)}" is no length.', "Write length(input)>=200.")
    if facet != LENGTH and operator not in ("=", "!="):
        raise bad_parameter(f"{facet}() cannot be followed by {operator}.", "Use = or !=.")
    sides, field = (SIDES, "") if facet == FAILURE_GROUP else sided_field(name, fields)
    return Condition(sides, field, operator, value, facet)


def _parse(text: str, fields: Collection[str]) -> Condition:
    if quoted := _quoted(text, fields):
        return quoted
    operators = list(_OPERATOR.finditer(text))
    if not operators:
        raise bad_parameter(
            f'"{excerpt(text)}" is not a condition.',
            "Write where=category=billing or where=candidate.score<0.5. The operators are = != < <= > >= and ~.",
        )
    # A field's own name may hold an operator, as in pass@k>1.
    after_a_field = (op for op in operators if _is_subject(text[: op.start()], fields))
    found = next(after_a_field, operators[0])
    return _condition(text[: found.start()], found[0].replace("==", "="), text[found.end() :].strip(), fields)


def is_outcome(comparison: Comparison, field: str) -> bool:
    """Cases chosen by how they came out will differ between the runs for that reason alone."""
    is_named_so = any(run.roles.of(field) in _OUTCOMES for run in comparison.runs)
    return not field or (is_named_so and not describes_cases(comparison, field))


def matching(comparison: Comparison, conditions: Sequence[Condition], coming: Sequence[Condition] = ()) -> Flags:
    """A pair matches a condition if any of its trials does, on a side that the condition names.

    `coming` are conditions that will be asked for next. Texts that must be read anyway are tested for those too.
    """
    matches = np.ones(len(comparison), np.bool_)
    for condition in conditions:
        if condition.facet == FAILURE_GROUP:
            matches &= _in_failure_group(comparison, condition.value) == (condition.operator == "=")
            continue
        sides = condition.sides
        # Reading every text is slow, and the candidate's mostly are the baseline's.
        is_same = condition.facet and sides == SIDES and not comparison.changes.of(condition.field).any()
        if is_same and comparison.pairing.has(BASELINE).all():
            sides = (BASELINE,)
        runs = (comparison.runs[side] for side in sides)
        held = (_by_facet(run, condition, coming) if condition.facet else _holds_for(run, condition) for run in runs)
        matches &= np.logical_or.reduce(list(map(comparison.any_item, sides, held)))
    return matches


def _in_failure_group(comparison: Comparison, name: str) -> Flags:
    fold = next((fold for fold in failure_folds(comparison) if fold.id == name), None)
    if fold is None:
        detail = f'These runs have no failure group "{excerpt(name)}".'
        raise bad_parameter(detail, "Take its `where` from the summary again, with the same settings.")
    flags = np.zeros(len(comparison), np.bool_)
    flags[fold.pairs] = True
    return flags


def _by_facet(run: RunReading, condition: Condition, coming: Sequence[Condition]) -> Flags:
    def name(each: Condition) -> Hashable:
        return "where", run.table.identity, replace(each, sides=())

    def find() -> Flags:
        others = [each for each in coming if each.facet and each.field == condition.field and each != condition]
        tests = list(map(_facet_test, [condition, *others]))
        own, *found = _by_texts(run, condition.field, run.table.column(condition.field), tests)
        for each, flags in zip(others, found, strict=True):
            run.memo.put(name(each), flags)
        return own

    return run.memo.get(name(condition), find)


def _facet_test(condition: Condition) -> Callable[[str], bool]:
    facet, wanted, number = condition.facet, plain(condition.value), text_cell(condition.value)[1]
    holds = (ORDERINGS | {"=": eq, "!=": ne})[condition.operator]

    def test(text: str) -> bool:
        if facet == LENGTH:
            return bool(holds(len(text), number))
        # Splitting a text into words takes as long as reading it, and most do not hold the letters at all.
        is_ruled_out = facet == "words" and text.isascii() and wanted not in text.lower()
        return bool(holds(not is_ruled_out and wanted in MEMBERS[facet](text), True))

    return test


def _holds_for(run: RunReading, condition: Condition) -> Flags:
    field, value = condition.field, condition.value
    column, is_numeric = run.table.column(field), run.profile.types.get(field) in ("number", "boolean")
    if condition.operator in ("=", "!="):
        wanted = encode([value])[0]
        repeated = (wanted.as_spelled() if is_numeric else wanted).take(np.zeros(len(column), np.int32))
        return differs(column, repeated) == (condition.operator == "!=")  # type: ignore[no-any-return]
    if condition.operator == "~":
        needle = value.casefold()
        return _by_texts(run, field, column, [lambda text: needle in text.casefold()])[0]
    holds, number = ORDERINGS[condition.operator], text_cell(value)[1]
    if not math.isnan(number):
        flags: Flags = holds(column.numbers(), number)
        return flags
    if is_numeric:
        raise bad_parameter(f'{field} holds numbers, and "{excerpt(value)}" is not one.', "Give a number.")
    return _by_texts(run, field, column, [lambda text: bool(text) and holds(text, value)])[0]


def _by_texts(run: RunReading, field: str, column: Column, tests: Sequence[Callable[[str], bool]]) -> list[Flags]:
    """The items that pass each of up to 32 tests, from one reading of the field's distinct texts."""

    def as_bits(text: str) -> int:
        return sum(test(text) << place for place, test in enumerate(tests))

    _, firsts, places, _ = tallied(column.digests())
    order = np.argsort(firsts)
    bits = np.zeros(len(firsts), np.uint32)
    for some in np.array_split(order, len(order) // 100_000 + 1):
        bits[some] = judged_texts(run.table, field, firsts[some], as_bits if tests[1:] else tests[0])
    return [(bits >> place & 1).astype(np.bool_)[places] for place in range(len(tests))]
