"""From two names and a query to a comparison, or to the reason that there is none."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from rundelta.analysis.pages.conditions import Condition, is_outcome, matching, parse_conditions
from rundelta.analysis.pair.comparison import EVERY_PAIR, Comparison, Subset
from rundelta.analysis.pair.deltas import delta_rows
from rundelta.meaning.cases.descriptions import first_text, read_items
from rundelta.meaning.problems import absent_declarations
from rundelta.meaning.reading import RunReading
from rundelta.meaning.together import shared_settings
from rundelta.model.field_paths import resolve, with_parents
from rundelta.model.metrics import PASS_RATE, PassRule, Threshold
from rundelta.model.problems import Problem, Refusal, bad_parameter, closest, counted, excerpt
from rundelta.model.runs import Run
from rundelta.model.settings import NO_CLUSTER, NO_SETTINGS, Settings
from rundelta.queries.compare.baselines import await_earlier, find_baseline
from rundelta.queries.context import Context, in_snapshot
from rundelta.queries.paging import Cursor, Held
from rundelta.queries.parameters import CompareQuery, given
from rundelta.queries.runs.naming import NEWEST, find_run, matches
from rundelta.replies.deltas import Delta
from rundelta.store.snapshot import Snapshot

AUTO = "auto"
_SETTINGS = CompareQuery.__struct_encode_fields__


@dataclass
class OpenComparison:
    """Valid only while its snapshot is open. With no baseline, the comparison is of the candidate with itself."""

    context: Context
    snapshot: Snapshot
    query: CompareQuery
    baseline: Run | None
    candidate: Run
    blocker: Problem | None = None
    comparison: Comparison | None = None
    conditions: tuple[Condition, ...] = ()
    held: tuple[Held, ...] = ()
    settings: Settings = NO_SETTINGS

    @property
    def runs(self) -> tuple[Run, Run]:
        return self.baseline or self.candidate, self.candidate

    @property
    def complete(self) -> bool:
        return all(run.state != "indexing" for run in self.runs)

    @property
    def kept(self) -> dict[str, Any]:
        """The parameters that every link from the comparison keeps."""
        return {name: value for name, value in given(self.query, "wait").items() if name in _SETTINGS}

    @cached_property
    def group(self) -> Subset:
        """The pairs that `where` leaves."""
        comparison = self.comparison
        if comparison is None or not self.conditions:
            return EVERY_PAIR
        conditions = self.conditions
        return comparison.remember(("where", conditions), lambda: np.flatnonzero(matching(comparison, conditions)))

    @property
    def may_test(self) -> bool:
        comparison = self.comparison
        return comparison is not None and not any(is_outcome(comparison, each.field) for each in self.conditions)

    def compared(self) -> Comparison:
        """For routes below a comparison, where an empty page would read as "nothing changed"."""
        if self.blocker or self.comparison is None:
            assert self.blocker
            raise Refusal(409, "blocked", self.blocker.detail, self.blocker.next_step)
        if self.baseline is None:
            detail = f"{self.candidate.name} has no baseline: it is the first usable run of its suite."
            raise Refusal(409, "no_baseline", detail, "Name both runs, or write another run.")
        return self.comparison

    def deltas(self) -> list[Delta]:
        """With no signals yet: those take the suite's noise."""
        comparison, name = self.compared(), ("deltas", self.conditions)
        return comparison.remember(name, lambda: delta_rows(comparison, [self.group], self.may_test)[0])

    def path(self, route: str) -> str:
        return f"/compare/{self.runs[0].id}/{self.runs[1].id}{route}"


@contextmanager
def open_comparison(
    context: Context,
    baseline_name: str,
    candidate_name: str,
    query: CompareQuery,
    cursor: Cursor | None = None,
    judge_by: str | None = None,
) -> Iterator[OpenComparison]:
    """A cursor fixes the runs, their lengths and their settings."""
    names = [baseline_name, candidate_name]
    for side, held in enumerate(cursor.runs if cursor else ()):
        names[side] = held.run if names[side] in (AUTO, NEWEST) else names[side]
    baseline, candidate = _find_runs(context, *names)
    if not (cursor and cursor.runs):
        await_earlier(context, candidate)
    with context.service.index.snapshot() as snapshot:
        found = in_snapshot(snapshot, baseline) if isinstance(baseline, Run) else None
        opened = OpenComparison(context, snapshot, query, found, in_snapshot(snapshot, candidate))
        if isinstance(baseline, Problem):
            opened.blocker = baseline
        else:
            _compare(opened, cursor if cursor and cursor.runs else None, judge_by)
        yield opened


def _find_runs(context: Context, baseline_name: str, candidate_name: str) -> tuple[Run | Problem | None, Run]:
    if baseline_name == AUTO:
        candidate = find_run(context, candidate_name)
        return find_baseline(context, candidate), candidate
    # Look at the candidate before waiting for the baseline, so that they are read side by side.
    context.service.await_indexed(matches(context, candidate_name)[:1], deadline=0)
    return find_run(context, baseline_name), find_run(context, candidate_name)


def _compare(opened: OpenComparison, cursor: Cursor | None, judge_by: str | None) -> None:
    context, runs = opened.context, opened.runs
    if cursor:
        opened.held, opened.settings = cursor.runs, cursor.settings
        cursor.check(runs)
    elif blocker := next(filter(None, map(_unreadable, runs)), None):
        opened.blocker = blocker
        return
    else:
        is_growing = context.service.catalog.is_growing
        opened.held = tuple(Held.of(run, run.state != "ready" or is_growing(run)) for run in runs)
        opened.settings = _asked_settings(opened).over(shared_settings(runs))
    joint = context.read(opened.snapshot, runs, opened.settings, [held.count for held in opened.held])
    for run, reading in () if cursor else zip(runs, joint.runs, strict=True):
        if blocker := next(_unusable(run, reading, opened.settings), None):
            opened.blocker = blocker
            return
    has_items = any(reading.table.count for reading in joint.runs)
    if judge_by and has_items:
        known = [*joint.metrics, *(metric.field for metric in joint.metrics.values() if metric.field)]
        judge_by = resolve("metric", judge_by, dict.fromkeys(known))
    comparison = Comparison(joint.runs, tuple(held.awaiting for held in opened.held), judge_by)
    if opened.complete and not (cursor or judge_by) and (blocker := _unmet_settings(opened, comparison)):
        opened.blocker = blocker
        return
    opened.comparison = comparison
    opened.conditions = parse_conditions(opened.query.where, opened.comparison.changes.fields) if has_items else ()


def _asked_settings(opened: OpenComparison) -> Settings:
    context, query, primary = opened.context, opened.query, None
    try:
        Threshold.parse(query.threshold or 0)
    except ValueError:
        raise bad_parameter(f'threshold is "{excerpt(str(query.threshold))}".', "Write 0.05, or 5% as 5%25.") from None
    if query.primary and any(run.items for run in opened.runs):
        fields = (each for run in opened.runs for each in context.table(opened.snapshot, run).profile.fields.items())
        numeric = [name for name, stats in fields if stats.low is not None]
        primary = resolve("metric", query.primary, dict.fromkeys([*numeric, PASS_RATE]))
    asked = context.settings(opened.snapshot, opened.runs, query.key, query.pass_field, query.ignore)
    asked = replace(asked, primary=primary, threshold=query.threshold or None, cluster=_asked_cluster(opened))
    if not query.pass_threshold:
        return asked
    try:
        rule = PassRule.parse(query.pass_threshold)
    except ValueError:
        detail = f'pass_threshold is "{excerpt(query.pass_threshold)}".'
        raise bad_parameter(detail, "Write how many trials must pass, as 8, or a share of them, as 8/10.") from None
    return replace(asked, pass_threshold=query.pass_threshold if rule.of else rule.needed)


def _asked_cluster(opened: OpenComparison) -> str | None:
    name = opened.query.cluster or None
    if name is None or name.lower() == NO_CLUSTER or not any(run.items for run in opened.runs):
        return name
    tables = (opened.context.table(opened.snapshot, run) for run in opened.runs)
    return resolve("field", name, with_parents(field for table in tables for field in table.profile.fields))


def _unmet_settings(opened: OpenComparison, comparison: Comparison) -> Problem | None:
    """Going on would call cases independent, or fail them all in both runs and so show no change."""
    cluster, threshold = opened.settings.cluster, opened.settings.pass_threshold
    known = with_parents(field for run in comparison.runs for field in run.profile.fields)
    if cluster and comparison.clustering and comparison.clustering.fields[0] not in known:
        detail = f'`cluster` is declared as "{excerpt(cluster)}", which no item of either run has.'
        return Problem(
            "cluster_missing", detail, f"Correct it. The closest fields: {', '.join(closest(cluster, known))}."
        )
    if threshold and not any(comparison.awaiting):
        rule, most = PassRule.parse(threshold), min(int(cases.sizes.max(initial=0)) for cases in comparison.cases)
        if rule.of is None and rule.needed > most:
            detail = f"A case passes if {rule.needed:,} of its trials do, and a run has at most {most:,} for a case."
            return Problem(
                "too_few_trials", detail, "Run more trials, or give pass_threshold as a share, such as 8/10."
            )
        if opened.query.pass_threshold and not comparison.by_verdict:
            detail = "pass_threshold counts the trials that pass, and these runs have no verdict."
            return Problem("pass_missing", detail, "Name the field that says whether an item passed, or leave it out.")
    return None


def _unreadable(run: Run) -> Problem | None:
    if run.state == "failed" and (cause := next(iter(run.problems), None)):
        return Problem("unreadable_run", f"{run.path} cannot be read. {cause.detail}", cause.next_step)
    if run.state != "indexing" and not run.items:
        detail = f"{run.path} has no items{' yet' if run.state == 'partial' else ''}."
        return Problem("empty_run", detail, "Ask again when it has some, or name another run.")
    return None


def _unusable(run: Run, reading: RunReading, settings: Settings) -> Iterator[Problem]:
    if run.state == "indexing":
        return
    yield from absent_declarations(run, reading, settings)
    if reading.soundness.scoring_failed:
        fields = [*reading.roles.fields("error", "judge_error"), *reading.roles.fields("reason")]
        said = first_text(next(read_items(reading, [0])), fields)
        cause = f' The first says: "{excerpt(said, 200)}"' if said else ""
        detail = f"None of the {counted(reading.table.count, 'item')} in {run.name} has a score.{cause}"
        yield Problem("scoring_failed", detail, f"Mend what stopped the scoring, and run {run.name} again.")
