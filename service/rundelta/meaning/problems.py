"""Values that cannot be read or may not mean what they were read as, and settings that name nothing."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from rundelta.meaning.fields.shared_names import as_spelled_in, loose_name
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import FAILING, PASSING
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.meaning.names.units import parse_unit
from rundelta.meaning.outcomes import Outcome
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.columns.values import CURRENCIES, Kind
from rundelta.model.field_paths import with_parents
from rundelta.model.metrics import PASS_RATE, Metric
from rundelta.model.problems import Problem, closest, counted, excerpt
from rundelta.model.runs import Run
from rundelta.model.settings import BY_POSITION, Settings

_MOST_FIELDS = 10
_NO_RESULT = names.ERROR_WORDS | names.SKIP_WORDS
_AS_A_VERDICT = "Write true or false, yes or no, or PASS or FAIL, or set `pass` to the field that holds the verdict."
_AS_A_NUMBER = "Write a number, with units on all or none. Or set `decimal` for decimal commas, or `ignore` the field."


def value_problems(run: RunReading) -> list[Problem]:
    """Reads a column only where the profile shows something odd in it."""

    def find() -> list[Problem]:
        found = (check(run, field) for field in run.profile.fields for check in (_unreadable, _mixed_marks))
        return [*filter(None, found), *_split_fields(run)][:_MOST_FIELDS]

    return run.remember("value problems", find)


def absent_declarations(run: Run, reading: RunReading, declared: Settings) -> Iterator[Problem]:
    """A declared key or verdict that no item has. Nothing is put in its place."""
    known = with_parents(field for field, stats in reading.profile.fields.items() if stats.present)
    key = () if reading.settings.key == BY_POSITION else reading.settings.key or ()
    absent = [("key", name) for name in key if name not in known]
    verdict = reading.declared.pass_field or declared.pass_field or reading.settings.pass_field
    if verdict and not (reading.verdict_fields and verdict == reading.settings.pass_field):
        absent.append(("pass", verdict))
    for setting, name in absent if reading.table.count else ():
        yield _names_nothing(f"{setting}_missing", f"`{setting}` is declared as", name, run, known)


def unknown_names(run: Run, reading: RunReading) -> Iterator[Problem]:
    """Only in the run's own view file, since a folder's settings may name what just some of its runs have."""
    own, known = as_spelled_in(reading.table, run.view.own), [*with_parents(reading.profile.fields), PASS_RATE]
    named = {"primary": [own.primary or ""], "trial": [own.trial or ""], "metrics": own.metrics, "roles": own.roles}
    for setting, fields in named.items() if reading.table.count else ():
        for name in (name for name in fields if name and name not in known):
            yield _names_nothing("bad_setting", f"`{setting}` names", name, run, known)


def _names_nothing(code: str, lead: str, name: str, run: Run, known: list[str]) -> Problem:
    next_step = f"Correct {lead.split()[0]}. The closest fields: {', '.join(closest(name, known))}."
    return Problem(code, f'{lead} "{excerpt(name)}", which no item of {run.name} has.', next_step, file=run.path)


def clashes(metric: Metric, runs: Sequence[RunReading]) -> Iterator[tuple[Literal["unit", "scale"], str]]:
    """Signs that two runs hold different things under one name."""
    stats = [each for run in runs if (each := run.profile.fields.get(metric.field)) and each.filled]
    if len(stats) < 2 or metric.name_field:
        return
    small, large = sorted(stats, key=lambda each: each.high or 0)
    if not (_clash(small) or _clash(large)) and (clash := _clash(small.merged(large))):
        yield "unit", f"The runs write {excerpt(metric.field, 60)} differently: {clash}."
    written = [run.roles.metrics[metric.field].cell_unit or "" for run in runs if metric.field in run.roles.metrics]
    if len({parse_unit(unit).family for unit in written}) > 1:
        yield "unit", f"The runs write {excerpt(metric.field, 60)} in units that do not convert, or only one gives any."
    is_score = (metric.kind, metric.direction) == ("quality", "higher") and "reward" not in metric.field
    is_share = not small.whole and "%" not in small.marks and 0 <= (small.low or 0) <= (small.high or 0) <= 1
    if is_score and is_share and (large.high or 0) >= 10:
        detail = f"{excerpt(metric.name, 60)} is at most 1 in one run and reaches {large.high:g} in the other"
        yield "scale", f"{detail}, so its scale seems to differ."


def _is_verdict(run: RunReading, field: str) -> bool:
    """A field named `passed` is meant as one, even if too few of its words are known for it to be taken."""
    is_meant = not run.verdict_fields and "." not in field and names.leaf_name(field) in ("passed", "pass", "pass_fail")
    return run.roles.of(field) == "verdict" or (is_meant and run.roles.of(field) in ("other", "metadata"))


def _is_number(run: RunReading, field: str) -> bool:
    """So is one named `latency` whose values are such as "about 120"."""
    metric = run.roles.metrics.get(field)
    if metric and not metric.categorical:
        return True
    stats = run.profile.fields[field]
    if metric_meaning(field) is None or run.roles.of(field) not in ("metric", "volatile", "other"):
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


def _unreadable(run: RunReading, field: str) -> Problem | None:
    stats = run.profile.fields[field]
    is_verdict = _is_verdict(run, field)
    has_other_numbers = stats.low is not None and not stats.is_binary
    is_odd = stats.kinds[Kind.TEXT] or (run.roles.of(field) == "verdict" and has_other_numbers)
    if not is_odd or field in run.settings.ignore or not (is_verdict or _is_number(run, field)):
        return None
    column, numbers = run.table.column(field), run.reader.numbers(field)
    is_read = np.isin(numbers, (0, 1)) if is_verdict else ~np.isnan(numbers)
    if is_verdict:
        is_read |= run.reader.holds(field, PASSING | FAILING)
    is_blank = column.holds(Kind.MISSING, Kind.BLANK_WORD, Kind.COMPOSITE) | run.reader.holds(field, _NO_RESULT)
    rows = np.flatnonzero(~is_read & ~is_blank & (run.outcomes() < Outcome.ERRORED))
    if not len(rows):
        return None
    first = excerpt(run.table.texts(field, rows[:1])[0], 40)
    # Where the name has no known meaning, words among the numbers may well be meant.
    metric = run.roles.metrics.get(field)
    if metric and (metric.kind, metric.direction) == ("other", "unknown") and not any(map(str.isdigit, first)):
        return None
    detail = (
        f"{counted(len(rows), 'value')} of {excerpt(field, 60)} cannot be read as "
        f'{"a verdict" if is_verdict else "a number"}, such as "{first}" in item {rows[0] + 1:,}.'
    )
    return Problem("unreadable_value", detail, _AS_A_VERDICT if is_verdict else _AS_A_NUMBER)


def _split_fields(run: RunReading) -> Iterator[Problem]:
    """`passed` in some items and `Passed` in the others."""
    fields = run.profile.fields
    results = {loose_name(field): field for field in reversed(run.roles.fields("verdict", "metric"))}
    for field, stats in fields.items():
        twin = results.get(loose_name(field), field)
        if twin != field and stats.present and 0 < fields[twin].present <= run.profile.items - stats.present:
            detail = f"{excerpt(twin, 60)} is spelled {excerpt(field, 60)} in some items, and the two were kept apart."
            yield Problem("mixed_names", detail, "Spell the field in one way throughout the file.")


def _mixed_marks(run: RunReading, field: str) -> Problem | None:
    clash = _clash(run.profile.fields[field]) if field in run.roles.metrics else None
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
