"""What became of each item of a run."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rundelta.meaning.fields.table import Table, texts_pass
from rundelta.meaning.names.fields import (
    ERROR_WORDS,
    FAIL_WORDS,
    FAILING,
    HTTP_STATUSES,
    PASSING,
    SKIP_WORDS,
    leaf_name,
    status_word,
)
from rundelta.meaning.names.reasons import FAILED_ASSERTION
from rundelta.meaning.names.units import decimal_mark, factor, named_unit, quantity
from rundelta.meaning.roles import Roles
from rundelta.meaning.roles.labels import label_matches
from rundelta.model.codes import Code
from rundelta.model.columns.column import Flags, Floats
from rundelta.model.columns.numbers import Numbers
from rundelta.model.columns.values import Kind, text_digest
from rundelta.model.metrics import Metric


class Outcome(Code):
    """In an order that lets one comparison tell the items that have a result, or that ran to their end."""

    FAILED = 0
    PASSED = 1
    MEASURED = 2  # It has a score or a timing, and no verdict.
    UNJUDGED = 3  # It ran, and its judge gave no result.
    ERRORED = 4
    SKIPPED = 5


Outcomes = NDArray[np.uint8]


@dataclass(frozen=True)
class FieldReader:
    """Reads a run's fields as their roles mean them."""

    table: Table
    roles: Roles

    def numbers(self, field: str, unit: str | None = None) -> Floats:
        return self.narrow_numbers(field, unit).floats()

    def narrow_numbers(self, field: str, unit: str | None = None) -> Numbers:
        """With words such as PASS and no as 1 and 0. A number that is written with its unit is converted to `unit`."""
        column, stats, metric = (
            self.table.column(field),
            self.table.profile.fields.get(field),
            self.roles.metrics.get(field),
        )
        if not stats or not stats.kinds[Kind.TEXT]:
            return column.narrow_numbers()
        if metric and metric.cell_unit:
            return Numbers(self._quantities(field, unit or metric.cell_unit))
        # Among latencies or marks out of ten, "failed" is no measurement and certainly not a zero.
        if self.roles.of(field) == "verdict" or stats.low is None or stats.is_binary:
            said = [self.holds(field, FAILING), self.holds(field, PASSING)]
            return Numbers(np.select(said, [0.0, 1.0], column.numbers()))
        return column.narrow_numbers()

    def _quantities(self, field: str, unit: str) -> Floats:
        """A bare number among them has the unit of the field's name, or none that we know."""
        column = self.table.column(field)
        numbers = column.numbers() * (factor(own, unit) if (own := named_unit(field)) else np.nan)
        texts = self.table.texts(field, rows := np.flatnonzero(column.holds(Kind.TEXT)))
        mark = decimal_mark(set(texts))
        read = {
            text: float(f"{found[0] * factor(found[1], unit):.15g}")
            for text in set(texts)
            if (found := quantity(text, mark))
        }
        numbers[rows] = [read.get(text, np.nan) for text in texts]
        return numbers

    def words(self, field: str) -> tuple[str, ...]:
        """A field's distinct texts. The profile lists them while they are few and short."""
        stats, column = self.table.profile.fields.get(field), self.table.column(field)
        listed = (stats and stats.words) or ()
        rows = np.flatnonzero(column.holds(Kind.TEXT, Kind.BOOLEAN_WORD) & ~self.among(field, listed))
        unlisted = rows[np.unique(column.digests()[rows], return_index=True)[1]]
        return (*listed, *(self.table.texts(field, unlisted) if len(rows) else ()))

    def among(self, field: str, texts: Iterable[str]) -> Flags:
        return np.isin(self.table.column(field).digests(), np.array(list(map(text_digest, texts)), np.uint64))

    def holds(self, field: str, known: Set[str]) -> Flags:
        """The items in which the field is one of the known words, however it is spelled."""
        is_worth_reading = self.roles.of(field) in ("verdict", "metric", "status")
        words = self.words(field) if is_worth_reading else self.table.profile.fields[field].words or ()
        return self.among(
            field, [word for word in words if (said := status_word(word)) in known and not said.isdigit()]
        )

    def any_set(self, fields: Iterable[str]) -> Flags:
        found = np.zeros(self.table.count, np.bool_)
        for field in fields:
            column = self.table.column(field)
            is_off = self.holds(field, {"no", "n", "ok"}) | (column.numbers() == 0) | column.holds(Kind.BLANK_WORD)
            is_off |= leaf_name(field) in HTTP_STATUSES and column.numbers() < 400
            found |= column.present() & ~is_off
        return found

    def judge_failures(self, score: str) -> Flags:
        """The items in which this score's own judge failed, or the one that no score owns."""
        owned = {flag for each in self.roles.scores for flag in self.roles.about(each.field, "judge_error")}
        general = [flag for flag in self.roles.fields("judge_error") if flag not in owned]
        return self.any_set([*general, *self.roles.about(score, "judge_error")])

    def has_score(self, score: Metric) -> Flags:
        return self.table.column(score.field).present() if score.categorical else ~np.isnan(self.numbers(score.field))

    def verdicts(self, fields: Sequence[str]) -> Outcomes:
        """As these fields state them, and UNJUDGED where none does."""
        passed, failed = np.zeros((2, self.table.count), np.bool_)
        for field in fields:
            matched, is_inverted = self.roles.matched, leaf_name(field) == "failed"
            numbers = label_matches(self.table, *matched) if matched and field == matched[1] else self.numbers(field)
            passed |= numbers == (not is_inverted)
            failed |= numbers == is_inverted
        # FAILED is 0. Assigning through a mask would stall on every item that the processor guesses wrong.
        outcomes: Outcomes = (
            np.uint8(Outcome.UNJUDGED) - passed * np.uint8(Outcome.UNJUDGED - Outcome.PASSED)
        ) * ~failed
        return outcomes


def find_outcomes(reader: FieldReader, call_flags: Sequence[str]) -> Outcomes:
    """`call_flags` look like verdicts, and only say whether the call returned."""
    roles = reader.roles
    stated = reader.verdicts(roles.verdicts)
    outcomes = np.where(reader.any_set(roles.fields("judge_error")), np.uint8(Outcome.UNJUDGED), stated)
    if not roles.scores and not roles.verdicts:
        outcomes[:] = Outcome.MEASURED
    for score in roles.scores:
        if (unjudged := outcomes == Outcome.UNJUDGED).any():
            outcomes[unjudged & reader.has_score(score) & ~reader.judge_failures(score.field)] = Outcome.MEASURED
    errored, skipped = _interruptions(reader, stated == Outcome.FAILED)
    if call_flags:
        errored |= reader.verdicts(call_flags) == Outcome.FAILED
    outcomes[errored] = Outcome.ERRORED
    outcomes[skipped] = Outcome.SKIPPED
    return outcomes


def _interruptions(reader: FieldReader, failed: Flags) -> tuple[Flags, Flags]:
    roles, profile = reader.roles, reader.table.profile
    errors = roles.fields("error")
    errored, skipped = reader.any_set(errors), reader.any_set(roles.fields("skip"))
    for field in (field for field in errors if profile.types[field] == "text"):
        rows = np.flatnonzero(reader.any_set([field]) & failed)
        errored[rows] &= ~np.array(texts_pass(reader.table, field, rows, FAILED_ASSERTION.match), np.bool_)
    for field in (field for field in roles.fields("status", "verdict") if profile.fields[field].kinds[Kind.TEXT]):
        if roles.of(field) == "verdict" and all(profile.types[error] != "boolean" for error in errors):
            errored &= ~reader.holds(field, FAIL_WORDS)  # A status that tells FAIL from ERROR knows best.
        elif not roles.fields("verdict") and not FAILING.issuperset(
            map(status_word, profile.fields[field].words or ())
        ):
            errored |= reader.holds(field, {"failed", "failure"})  # Beside "completed", this is about the call.
        errored |= reader.holds(field, ERROR_WORDS)
        skipped |= reader.holds(field, SKIP_WORDS)
    return errored, skipped
