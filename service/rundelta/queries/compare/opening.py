"""From two names and a query to a comparison, or to the reason that there is none."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from rundelta.analysis.pages.conditions import Condition, is_outcome, matching, parse_conditions
from rundelta.analysis.pair.comparison import Comparison
from rundelta.analysis.pair.deltas import EVERY_PAIR, Group
from rundelta.meaning.fields.flatten import field_values
from rundelta.meaning.fields.shared_names import with_shared_names
from rundelta.meaning.figures import all_scoring_failed
from rundelta.meaning.reading import Side
from rundelta.model.columns.values import canonical_text
from rundelta.model.field_paths import resolve, resolve_list, with_parents
from rundelta.model.metrics import PASS_RATE, Threshold
from rundelta.model.problems import Problem, Refusal, bad_parameter, counted, excerpt
from rundelta.model.runs import Run
from rundelta.model.settings import BY_POSITION, Settings
from rundelta.queries.compare.baselines import find_baseline
from rundelta.queries.context import Context, in_snapshot
from rundelta.queries.paging import Held
from rundelta.queries.parameters import CompareQuery, compare_settings
from rundelta.queries.runs.listing import absent_declarations
from rundelta.queries.runs.naming import NEWEST, find_run, matches
from rundelta.store.snapshot import Snapshot
from rundelta.store.table import StoredTable

AUTO = "auto"


@dataclass
class Matchup:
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

    @property
    def runs(self) -> tuple[Run, Run]:
        return self.baseline or self.candidate, self.candidate

    @property
    def complete(self) -> bool:
        return all(run.state != "indexing" for run in self.runs)

    @property
    def kept(self) -> dict[str, Any]:
        return compare_settings(self.query)

    @cached_property
    def group(self) -> Group:
        """The pairs that `where` leaves."""
        comparison = self.comparison
        if comparison is None or not self.conditions:
            return EVERY_PAIR
        return comparison.remember(
            ("where", self.conditions), lambda: np.flatnonzero(matching(comparison, self.conditions))
        )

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

    def path(self, route: str) -> str:
        return f"/compare/{self.runs[0].id}/{self.runs[1].id}{route}"


@contextmanager
def open_matchup(
    context: Context,
    baseline_name: str,
    candidate_name: str,
    query: CompareQuery,
    held: tuple[Held, ...] = (),
    judge_by: str | None = None,
) -> Iterator[Matchup]:
    """`held` comes from a cursor, and fixes the runs, their lengths and their settings."""
    names = [baseline_name, candidate_name]
    for side, each in enumerate(held):
        names[side] = each.run if names[side] in (AUTO, NEWEST) else names[side]
    baseline, candidate = _find_runs(context, *names)
    with context.service.index.snapshot() as snapshot:
        found = in_snapshot(snapshot, baseline) if isinstance(baseline, Run) else None
        matchup = Matchup(context, snapshot, query, found, in_snapshot(snapshot, candidate))
        if isinstance(baseline, Problem):
            matchup.blocker = baseline
        else:
            _compare(matchup, held, judge_by)
        yield matchup


def _find_runs(context: Context, baseline_name: str, candidate_name: str) -> tuple[Run | Problem | None, Run]:
    if baseline_name == AUTO:
        candidate = find_run(context, candidate_name)
        return find_baseline(context, candidate), candidate
    # Look at the candidate before waiting for the baseline, so that they are read side by side.
    context.service.await_indexed(matches(context, candidate_name)[:1], deadline=0)
    return find_run(context, baseline_name), find_run(context, candidate_name)


def _compare(matchup: Matchup, held: tuple[Held, ...], judge_by: str | None) -> None:
    context, runs = matchup.context, matchup.runs
    for each, run in zip(held, runs, strict=False):
        each.check(run)
    if not held:
        matchup.blocker = next(filter(None, map(_unreadable, runs)), None)
        if matchup.blocker:
            return
        settings = _resolve_settings(matchup)
        awaiting = [run.state != "ready" or context.service.catalog.is_growing(run) for run in runs]
        matchup.held = tuple(map(Held.of, runs, awaiting, (settings, settings)))
    else:
        matchup.held = held
    sides = _sides(matchup)
    if not held:
        blockers = (blocker for run, side in zip(runs, sides, strict=True) for blocker in _unusable(run, side))
        matchup.blocker = next(blockers, None)
        if matchup.blocker:
            return
    awaiting_pair = (matchup.held[0].awaiting, matchup.held[1].awaiting)
    comparison = Comparison(sides[0], sides[1], awaiting_pair)
    if any(side.table.count for side in sides):
        if judge_by:
            metrics = [
                *comparison.measures,
                *(measure.field for measure in comparison.measures.values() if measure.field),
            ]
            comparison = Comparison(
                sides[0], sides[1], awaiting_pair, resolve("metric", judge_by, dict.fromkeys(metrics))
            )
        matchup.conditions = parse_conditions(matchup.query.where, comparison.changes.fields)
    matchup.comparison = comparison


def _sides(matchup: Matchup) -> list[Side]:
    memo = matchup.context.service.memo
    held = list(zip(matchup.runs, matchup.held, strict=True))
    tables = with_shared_names([StoredTable(matchup.snapshot, run, memo, each.count) for run, each in held])
    return [Side(table, each.settings, run.hints, memo) for table, (run, each) in zip(tables, held, strict=True)]


def _resolve_settings(matchup: Matchup) -> Settings:
    """The query beats the candidate's view, which beats the baseline's, and those beat their folders' settings."""
    baseline, candidate = matchup.runs
    declared = candidate.view.own.over(baseline.view.own).over(candidate.view.folder).over(baseline.view.folder)
    declared = replace(declared, suite=None, config=None, metadata={}, items=None)
    if not matchup.kept.keys() - {"where"}:
        return declared
    profiles = [matchup.context.side(matchup.snapshot, run).profile for run in matchup.runs]
    if not any(profile.items for profile in profiles):
        return declared
    query = matchup.query
    known = with_parents(name for profile in profiles for name in profile.fields)
    numeric = [name for profile in profiles for name, stats in profile.fields.items() if stats.low is not None]
    try:
        Threshold.parse(query.threshold or 0)
    except ValueError:
        raise bad_parameter(f'threshold is "{excerpt(str(query.threshold))}".', "Write 0.05, or 5% as 5%25.") from None
    return Settings(
        key=BY_POSITION if query.key == BY_POSITION else tuple(resolve_list("field", query.key, known)) or None,
        pass_field=resolve("field", query.pass_field, known) if query.pass_field else None,
        primary=resolve("metric", query.primary, dict.fromkeys([*numeric, PASS_RATE])) if query.primary else None,
        ignore=tuple(resolve_list("field", query.ignore, known)),
        threshold=query.threshold or None,
    ).over(declared)


def _unreadable(run: Run) -> Problem | None:
    cause = next(iter(run.revision.problems), None) if run.revision else None
    if run.state == "failed" and cause:
        return Problem("unreadable_run", f"{run.path} cannot be read. {cause.detail}", cause.next_step)
    if run.state != "indexing" and not run.items:
        detail = f"{run.path} has no items{' yet' if run.state == 'partial' else ''}."
        return Problem("empty_run", detail, "Ask again when it has some, or name another run.")
    return None


def _unusable(run: Run, side: Side) -> Iterator[Problem]:
    if run.state == "indexing":
        return
    yield from absent_declarations(run, side)
    if all_scoring_failed(side):
        first = field_values(side.table.items([0]), side.profile.folded)
        said = (first[name][0] for role in ("error", "reason") for name in side.roles.fields(role) if name in first)
        cause = next(
            (
                f' The first says: "{excerpt(canonical_text(text), 200)}"'
                for text in said
                if isinstance(text, str) and text
            ),
            "",
        )
        detail = f"None of the {counted(side.table.count, 'item')} in {run.name} has a score.{cause}"
        yield Problem("scoring_failed", detail, f"Mend what stopped the scoring, and run {run.name} again.")
