"""One run's items under one set of settings, and all that they mean."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from rundelta.meaning.configuration import Configuration
from rundelta.meaning.fields.shared_names import RenamedTable, as_spelled_in
from rundelta.meaning.fields.table import Table
from rundelta.meaning.names.reasons import JUDGE_FAILED
from rundelta.meaning.names.units import factor
from rundelta.meaning.outcomes import FieldReader, Outcome, Outcomes, find_outcomes
from rundelta.meaning.roles import Roles
from rundelta.meaning.roles.assignment import assign_roles
from rundelta.meaning.roles.verdicts import is_weak
from rundelta.model.columns.column import Flags, Floats
from rundelta.model.columns.numbers import Numbers
from rundelta.model.memo import Memo
from rundelta.model.metrics import PASSES, Metric
from rundelta.model.settings import Settings
from rundelta.stats.spread import summarised

T = TypeVar("T")


class Soundness(Struct, frozen=True):
    failed_to_run: int = 0  # Items with an error, their own or their judge's, in place of a result.
    with_result: int = 0
    crashed: bool = False  # So little of it ran that its figures say nothing of the system.
    scoring_failed: bool = False  # It has items, and says itself that none has a result.


class RunReading:
    def __init__(
        self,
        table: Table,
        declared: Settings,
        hints: Settings,
        memo: Memo,
        stated: Mapping[str, Any] | None = None,
        call_flags: tuple[str, ...] = (),
    ) -> None:
        """`stated` is what the file and its view say of the whole run. `call_flags` only look like verdicts."""
        self.table, self.profile, self.memo, self.call_flags = table, table.profile, memo, call_flags
        self.declared = as_spelled_in(table, declared)
        self.hints = as_spelled_in(table, hints) if isinstance(table, RenamedTable) else hints
        self.settings = self.declared.over(self.hints)
        self.identity = (
            table.identity,
            xxh3_64_hexdigest(msgspec.json.encode((self.declared, self.hints, stated, call_flags))),
        )
        self.roles: Roles = self.remember("roles", lambda: assign_roles(table, self.declared, self.hints))
        self.verdict_fields = self.roles.verdicts
        self.reader = FieldReader(table, self.roles)
        self.configuration = Configuration(table, self.roles, dict(stated or {}))

    def remember(self, name: Hashable, compute: Callable[[], T]) -> T:
        return self.memo.get((self.identity, name), compute)

    def outcomes(self) -> Outcomes:
        return self.remember("outcomes", lambda: find_outcomes(self.reader, self.call_flags))

    def has(self, metric: Metric) -> bool:
        """Whether the run means to record it, though it may hold no value."""
        return (
            bool(self.verdict_fields) if metric == PASSES else not self.profile.fields.keys().isdisjoint(metric.fields)
        )

    def values(self, metric: Metric) -> Floats:
        return self.narrow_values(metric).floats()

    def narrow_values(self, metric: Metric) -> Numbers:
        """Each item's. One that did not run to its end has no score, and is never what makes a run quick or cheap."""
        if metric == PASSES:
            return Numbers(self.outcomes().view(np.int8)).without(self.outcomes() > Outcome.PASSED)
        values, void = self._numbers(metric), self.void(metric)
        if metric.kind in ("cost", "tokens"):
            void &= values.cells == 0
            void |= metric.kind == "cost" and self.configuration.unpriced()
        elif metric.kind == "latency" and (self.verdict_fields or self.roles.scores):
            void = self._too_quick(values, 1 if metric.direction == "lower" else -1)
        return values.without(void)

    def _too_quick(self, values: Numbers, sign: int) -> Flags:
        """Beside a result, a call that took long to fail was slow. One that failed sooner than most was not quick."""
        outcomes = self.outcomes()
        failed: Flags = outcomes >= Outcome.ERRORED
        if (
            self.verdict_fields
            and all(is_weak(field, self.profile.fields[field]) for field in self.verdict_fields)
            and not self.settings.pass_field
        ):
            failed |= outcomes == Outcome.FAILED
        if not failed.any():
            return failed
        times = values.floats() * sign
        usual = summarised(times[~failed]).median
        return failed if usual is None else failed & ((times < usual) | (outcomes == Outcome.SKIPPED))

    def void(self, metric: Metric) -> Flags:
        cut_short: Flags = self.outcomes() >= Outcome.ERRORED
        return cut_short | self.reader.judge_failures(metric.field) if metric.kind == "quality" else cut_short

    def _numbers(self, metric: Metric) -> Numbers:
        if not (metric.terms or metric.name_field or metric.unit_field):
            return self.reader.narrow_numbers(metric.field, metric.cell_unit)
        terms = [self.reader.numbers(field) * size for field, size in metric.terms]
        values = (
            np.where(np.isnan(terms).all(axis=0), np.nan, np.nansum(terms, axis=0))
            if terms
            else self.reader.numbers(metric.field, metric.cell_unit)
        )
        if metric.name_field:
            values = np.where(self.reader.among(metric.name_field, metric.row_names), values, np.nan)
        if metric.unit_field:
            units = ("", *self.reader.words(metric.unit_field))
            rows = [self.reader.among(metric.unit_field, [unit]) for unit in units]
            values = values * np.select(rows, [factor(unit, metric.unit or "") for unit in units], np.nan)
        return Numbers(values)

    def errored(self) -> Flags:
        """The items with an error, their own or their judge's, in place of a result."""
        outcomes = self.outcomes()
        judge_failed = self.reader.any_set(self.roles.fields("judge_error")) & (outcomes == Outcome.UNJUDGED)
        errored: Flags = judge_failed | (outcomes == Outcome.ERRORED)
        return errored

    @property
    def soundness(self) -> Soundness:
        return self.remember("soundness", self._find_soundness)

    def _find_soundness(self) -> Soundness:
        outcomes = self.outcomes()
        if not len(outcomes):
            return Soundness()
        broken = int(np.count_nonzero(self.errored()))
        results = int(np.count_nonzero(outcomes <= Outcome.MEASURED))
        # An exit status may come from one case, so it only speaks for a run in which nothing went well.
        ended_badly = self.configuration.exited_badly and not any(
            (self.values(metric) > 0).any() for metric in (PASSES, *self.roles.scores)
        )
        # Where only its reasons say that the judge failed, the cases are still shown, so that a reader can check.
        is_inferred = any(
            flag.rpartition(".")[0] in self.profile.fields
            for flag in self.roles.fields("judge_error")
            if flag.endswith(JUDGE_FAILED)
        )
        crashed = ended_badly or 0 < np.count_nonzero(outcomes != Outcome.SKIPPED) <= 2 * broken
        return Soundness(broken, results, bool(crashed), not results and not is_inferred)
