"""Values in a verdict or a metric that cannot be read, or that may not mean what they were read as."""

from collections.abc import Iterator, Sequence

import numpy as np

from rundelta.meaning.fields.shared_names import loose_name
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.meaning.reading import Mishap, Side
from rundelta.meaning.verdicts import FAILING, PASSING
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.columns.values import CURRENCIES, Kind
from rundelta.model.problems import Problem, counted, excerpt
from rundelta.model.runs import Run
from rundelta.replies.summary import Caution

_MOST_FIELDS = 10
_WEIGHTY_GUESSES = ("decimal_guessed", "header_guessed", "items_guessed")
_NO_RESULT = names.ERROR_WORDS | names.SKIP_WORDS
_AS_A_VERDICT = "Write true or false, yes or no, or PASS or FAIL, or set `pass` to the field that holds the verdict."
_AS_A_NUMBER = "Write a bare number, set `decimal` if a table has decimal commas, or list the field in `ignore`."


def value_problems(side: Side) -> list[Problem]:
    """Reads a column only where the profile shows something odd in it."""

    def find() -> list[Problem]:
        found = (check(side, field) for field in side.profile.fields for check in (_unreadable, _mixed_marks))
        return [*filter(None, found), *_split_fields(side)][:_MOST_FIELDS]

    return side.remember("value problems", find)


def guess_cautions(run: Run) -> Iterator[Caution]:
    """A reader's guess that, if wrong, changes the figures."""
    for problem in run.revision.problems if run.revision else ():
        if problem.code in _WEIGHTY_GUESSES:
            yield Caution("unread_lines", f"{run.name}: {problem.detail}")


def value_cautions(sides: Sequence[Side]) -> Iterator[Caution]:
    for side, name in zip(sides, ("baseline", "candidate"), strict=True):
        for problem in value_problems(side):
            yield Caution("unread_lines", f"In the {name}, {problem.detail}")
    baseline, candidate = sides
    for field in candidate.roles.metrics:
        before, after = baseline.profile.fields.get(field), candidate.profile.fields[field]
        is_new = before is not None and not (_clash(before) or _clash(after))
        if before and is_new and (clash := _clash(before.merged(after))):
            yield Caution("different_metrics", f"The runs write {excerpt(field, 60)} differently: {clash}.")


def _is_verdict(side: Side, field: str) -> bool:
    """A field named `passed` is meant as one, even if too few of its words are known for it to be taken."""
    is_meant = (
        not side.verdict_fields and "." not in field and names.leaf_name(field) in ("passed", "pass", "pass_fail")
    )
    return field in side.verdict_fields or (is_meant and side.roles.of(field) in ("other", "metadata"))


def _is_number(side: Side, field: str) -> bool:
    """So is one named `latency` whose values are such as "120 ms"."""
    metric = side.roles.metrics.get(field)
    if metric and not metric.categorical:
        return True
    stats = side.profile.fields[field]
    if metric_meaning(field) is None or side.roles.of(field) not in ("metric", "volatile", "other"):
        return False
    if names.names_a_label(field) or names.names_a_moment(field):
        return False
    return not stats.whole or _begins_like_a_number(stats, may_be_clock="time" in names.leaf_name(field))


def _begins_like_a_number(stats: FieldStats, may_be_clock: bool) -> bool:
    texts = stats.words or [stats.sample or ""]
    starts = [text.lstrip(f" ~<>-{CURRENCIES}") for text in texts]
    figures = [text for text in starts if text[:1].isdigit() and text.count("-") < 2]
    figures = [text for text in figures if not may_be_clock or text.count(":") < 2]
    return len(figures) * 2 > len(texts) and not names.looks_random(stats.sample)


def _unreadable(side: Side, field: str) -> Problem | None:
    stats = side.profile.fields[field]
    is_verdict = _is_verdict(side, field)
    has_other_numbers = stats.low is not None and not stats.is_binary
    is_odd = stats.kinds[Kind.TEXT] or (field in side.verdict_fields and has_other_numbers)
    if not is_odd or field in side.settings.ignore or not (is_verdict or _is_number(side, field)):
        return None
    column, numbers = side.table.column(field), side.numbers(field)
    is_read = np.isin(numbers, (0, 1)) if is_verdict else ~np.isnan(numbers)
    if is_verdict:
        is_read |= side.holds(field, column, PASSING | FAILING)
    is_blank = column.holds(Kind.MISSING, Kind.BLANK_WORD, Kind.COMPOSITE) | side.holds(field, column, _NO_RESULT)
    rows = np.flatnonzero(~is_read & ~is_blank & (side.mishaps() == Mishap.NONE))
    if not len(rows):
        return None
    first = excerpt(side.table.texts(field, rows[:1])[0], 40)
    # Where the name has no known meaning, words among the numbers may well be meant.
    metric = side.roles.metrics.get(field)
    if metric and (metric.kind, metric.direction) == ("other", "unknown") and not any(map(str.isdigit, first)):
        return None
    detail = (
        f"{counted(len(rows), 'value')} of {excerpt(field, 60)} cannot be read as "
        f'{"a verdict" if is_verdict else "a number"}, such as "{first}" in item {rows[0] + 1:,}.'
    )
    return Problem("unreadable_value", detail, _AS_A_VERDICT if is_verdict else _AS_A_NUMBER)


def _split_fields(side: Side) -> Iterator[Problem]:
    """`passed` in some items and `Passed` in the others."""
    fields = side.profile.fields
    results = {loose_name(field): field for field in reversed(side.roles.fields("verdict", "metric"))}
    for field, stats in fields.items():
        twin = results.get(loose_name(field), field)
        if twin != field and stats.present and 0 < fields[twin].present <= side.profile.items - stats.present:
            detail = f"{excerpt(twin, 60)} is spelled {excerpt(field, 60)} in some items, and the two were kept apart."
            yield Problem("mixed_names", detail, "Spell the field in one way throughout the file.")


def _mixed_marks(side: Side, field: str) -> Problem | None:
    clash = _clash(side.profile.fields[field]) if field in side.roles.metrics else None
    if clash is None:
        return None
    return Problem("mixed_units", f"{excerpt(field, 60)} holds {clash}.", "Write every value in the same way.")


def _clash(stats: FieldStats) -> str | None:
    currencies = [mark for mark in stats.marks if mark and mark in CURRENCIES]
    if len(currencies) > 1:
        return f"amounts in {' and in '.join(currencies)}"
    # 85% is 0.85, so a bare 90 beside it is most likely a percentage that lost its sign.
    if {"%", ""} <= set(stats.marks) and (stats.high or 0) > 1:
        return "percentages, which are read as fractions, and bare numbers that may be percentages too"
    return None
