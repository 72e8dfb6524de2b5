"""Runs that are read together: a pair, a matrix or a suite. One run alone is the simplest case."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import TypeVar

import numpy as np
from msgspec.structs import replace as replace_settings

from rundelta.meaning.cases.clusters import Clustering, choose_clustering
from rundelta.meaning.cases.evidence import renamed_keys
from rundelta.meaning.cases.grouping import Cases, group_cases
from rundelta.meaning.cases.keys import Key, choose_key
from rundelta.meaning.fields.shared_names import RenamedTable, as_spelled_in, with_shared_names
from rundelta.meaning.fields.table import Table
from rundelta.meaning.metrics import find_metrics, headline_cost, headline_timing, primary_metrics
from rundelta.meaning.outcomes import Outcome
from rundelta.meaning.reading import RunReading
from rundelta.meaning.roles.verdicts import is_doubtful, is_weak
from rundelta.model.field_paths import with_parents
from rundelta.model.memo import Memo
from rundelta.model.metrics import PASS_RATE, PASSES, Metric, Threshold
from rundelta.model.runs import Run
from rundelta.model.settings import NO_SETTINGS, Settings

T = TypeVar("T")


def shared_settings(runs: Sequence[Run]) -> Settings:
    """A later run's view beats an earlier one's, and those beat their folders' settings."""
    layers = [*(run.view.own for run in reversed(runs)), *(run.view.folder for run in reversed(runs))]
    return reduce(Settings.over, layers, NO_SETTINGS).for_meaning()


def read_together(runs: Sequence[Run], tables: Sequence[Table], settings: Settings, memo: Memo) -> "JointReading":
    """Gives each field one name, and settles what only several runs can show."""

    is_borrowed = settings.pass_field and any(run.declared.pass_field == settings.pass_field for run in runs)

    def read(run: Run, table: Table, aside: tuple[str, ...] = (), labels: tuple[str, str] | None = None) -> RunReading:
        declared, hints = as_spelled_in(table, settings), replace_settings(run.hints, labels=labels)
        if is_borrowed and declared.pass_field not in with_parents(table.profile.fields):
            declared = replace_settings(declared, pass_field=run.declared.pass_field)
        if run.part:
            declared, hints = (_within_part(each, table) for each in (declared, hints))
        if aside:
            hints = replace_settings(hints, pass_field=None, roles=hints.roles | dict.fromkeys(aside, "volatile"))
        return RunReading(table, declared, hints, memo, run.stated, () if run.hints.pass_field else aside)

    readings = list(map(read, runs, with_shared_names(tables)))
    if any(renames := renamed_keys(readings)):
        renamed = [RenamedTable(r.table, each) if each else r.table for r, each in zip(readings, renames, strict=True)]
        readings = list(map(read, runs, renamed))
    # A run whose predictions are all wrong, or all prose, cannot show by itself that they are meant to be labels.
    if labels := next(filter(None, (each.roles.matched for each in readings)), None):
        readings = [
            read(run, each.table, (), labels) if _may_go_by(each, labels) else each
            for run, each in zip(runs, readings, strict=True)
        ]
    asides = _false_verdicts(readings)
    return JointReading([read(run, r.table, a) if a else r for run, r, a in zip(runs, readings, asides, strict=True)])


def _may_go_by(run: RunReading, labels: tuple[str, str]) -> bool:
    is_unjudged = all(is_weak(field, run.profile.fields[field]) for field in run.verdict_fields)
    return is_unjudged and not run.settings.pass_field and run.profile.fields.keys() >= set(labels)


def _within_part(settings: Settings, table: Table) -> Settings:
    """What told a file's systems apart is no part of their cases' key, and its own figures are of none of them."""

    def varying(fields: Iterable[str]) -> tuple[str, ...]:
        return tuple(f for f in fields if f not in table.profile.fields or not table.profile.is_constant(f))

    return replace_settings(
        settings, key=varying(settings.key or ()) or None, apart=varying(settings.apart), reported=None
    )


def _false_verdicts(runs: Sequence[RunReading]) -> list[tuple[str, ...]]:
    """For each run, the fields that look like verdicts and that the runs together show to be none."""
    real = {tuple(run.verdict_fields) for run in runs if not _only_says_it_ran(run)}
    # A harness's score may be 0 or 1 in one run only by chance.
    graded = {field for run in runs if not run.verdict_fields for field in run.roles.metrics}

    def is_false(run: RunReading) -> bool:
        is_chance = run.hints.passes_by_score and run.hints.primary in graded and not run.declared.pass_field
        return bool(is_chance) or tuple(run.verdict_fields) not in real

    return [tuple(run.verdict_fields) if is_false(run) else () for run in runs]


def _only_says_it_ran(run: RunReading) -> bool:
    """A verdict would go with the score. This is false only where there is none, or true even at a score of 0."""
    if run.settings.pass_field or not is_doubtful(run.profile, run.verdict_fields, list(run.roles.metrics.values())):
        return False

    def check() -> bool:
        is_false = run.outcomes() == Outcome.FAILED
        if not is_false.any():
            return True
        score = run.values(next(each for each in run.roles.scores if each.direction == "higher"))
        return bool(
            np.isnan(score[is_false]).all() or ((score[~is_false] == 0).any() and not (score[is_false] > 0).any())
        )

    return run.remember("only ran", check)


class JointReading:
    def __init__(self, runs: Sequence[RunReading], judge_by: str | None = None, key: Key | None = None) -> None:
        """`judge_by` names a metric to decide cases by. Nothing is worked out until it is asked for."""
        self.runs = list(runs)
        self.identity = (*(run.identity for run in runs), judge_by, key)
        self.settings = reduce(Settings.over, (run.settings for run in reversed(runs)), NO_SETTINGS)
        self._judge_by, self._key = judge_by, key

    def remember(self, name: Hashable, compute: Callable[[], T]) -> T:
        return self.runs[0].memo.get((self.identity, name), compute) if self.runs else compute()

    @cached_property
    def key(self) -> Key:
        return self._key or choose_key(self.runs)

    @cached_property
    def cases(self) -> list[Cases]:
        return [group_cases(run, self.key.fields) for run in self.runs]

    @cached_property
    def clustering(self) -> Clustering | None:
        return self.remember("clustering", lambda: choose_clustering(self.runs, self.key.fields, self.settings.cluster))

    @cached_property
    def _found(self) -> dict[str, Metric]:
        return self.remember("metrics", lambda: find_metrics(self.runs, (*self.key.fields, self.key.distrusted or "")))

    @cached_property
    def primary(self) -> list[Metric]:
        """What decides a case that has no verdict."""
        every = self._found.values()
        named = [metric for metric in every if metric.field and self._judge_by in (metric.name, metric.field)]
        primary, threshold = named or primary_metrics(every, self.settings.primary), self.settings.threshold
        return primary if threshold is None else [replace(m, threshold=Threshold.parse(threshold)) for m in primary]

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return self._found | {metric.name: metric for metric in self.primary}

    @property
    def numeric_metrics(self) -> dict[str, Metric]:
        return {name: metric for name, metric in self.metrics.items() if not metric.categorical}

    @cached_property
    def by_verdict(self) -> bool:
        """Whether passing and failing decide cases. A verdict that only some runs have yields to a score."""
        if self._judge_by not in (None, PASS_RATE) or PASSES not in self.metrics.values():
            return False
        is_shared = any(m.kind == "quality" and all(run.has(m) for run in self.runs) for m in self.primary[:1])
        return all(run.verdict_fields for run in self.runs) or not is_shared

    @property
    def deciding(self) -> list[Metric]:
        return [PASSES] if self.by_verdict else self.primary

    @property
    def alarms(self) -> list[Metric]:
        """Flags such as `blocker`. With no verdict and no declared metric, one that flips decides its case."""
        is_open = not (self.by_verdict or self._judge_by or self.settings.primary)
        return [
            m
            for m in self.metrics.values()
            if is_open and m.is_alarm and m not in self.primary and m.direction == "lower"
        ]

    @property
    def can_judge(self) -> bool:
        """Whether anything says that one result is better than another."""
        return any(metric.direction != "unknown" for metric in self.deciding)

    @property
    def is_pass_or_fail(self) -> bool:
        """Whether each trial's deciding result is one of two values."""
        return len(self.deciding) == 1 and self.deciding[0].is_rate and self.deciding[0].direction == "higher"

    @property
    def quality(self) -> Metric | None:
        return next(
            (m for m in (*self.deciding, *self.primary) if m.kind == "quality" and m.direction != "unknown"), None
        )

    @property
    def cost(self) -> Metric | None:
        return headline_cost(self.metrics.values())

    @property
    def latency(self) -> Metric | None:
        return headline_timing(self.primary) or headline_timing(self.metrics.values())
