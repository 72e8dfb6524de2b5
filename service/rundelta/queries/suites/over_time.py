"""A suite over time: each case's state, the flaky ones, and where its metrics changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np

from rundelta.analysis.history.cases import STATES, flaky_cases, in_order, judged
from rundelta.analysis.history.steps import MOST_SEARCHED, Step, case_steps, is_benchmark, metric_steps
from rundelta.analysis.history.timeline import Timeline
from rundelta.model.columns.column import Indices
from rundelta.model.field_paths import resolve
from rundelta.model.problems import counted
from rundelta.model.runs import Run
from rundelta.queries.context import Context
from rundelta.queries.paging import next_page, open_cursor, page_of
from rundelta.queries.parameters import PageQuery
from rundelta.queries.runs.descriptions import modified
from rundelta.queries.suites.history import dated_runs
from rundelta.queries.suites.listing import all_indexed, find_suite, suite_of
from rundelta.queries.suites.order import doubts
from rundelta.queries.suites.timelines import examined, open_timeline
from rundelta.replies.describe import doc
from rundelta.replies.history import CaseHistory, CaseHistoryPage, ChangePage, ChangePoint, HistoryRun
from rundelta.replies.runs import FlakyPage, Suite
from rundelta.replies.summary import CaseState, MetadataChange
from rundelta.stats.series.changes import FEWEST_VALUES

_METADATA_LISTED = 20


class CasesQuery(PageQuery, frozen=True, kw_only=True):
    state: Annotated[tuple[CaseState, ...], doc("Only cases in these states.", ["broken"])] = ()
    q: Annotated[str | None, doc("Only cases with this text in their key, in any letter case.", "legal")] = None
    key: Annotated[str | None, doc("Only the case with just this key.", "legal-advice")] = None


class ChangesQuery(PageQuery, frozen=True, kw_only=True):
    metric: Annotated[str | None, doc("Only this metric.", "pass_rate")] = None
    key: Annotated[str | None, doc("Only this benchmark.", "parse")] = None


@dataclass(frozen=True)
class _OpenSuite:
    suite: Suite
    runs: list[Run]  # Those examined.
    timeline: Timeline | None  # None until some run has items.
    notes: list[str]
    complete: bool


@contextmanager
def _open_suite(context: Context, name: str) -> Iterator[_OpenSuite]:
    members = find_suite(context, name)
    suite, line = suite_of(context, members[0]), dated_runs(context, members[0].suite_id)
    usable = [each.run for each in reversed(line)]
    with context.service.index.snapshot() as snapshot:
        wanted = examined(usable) or examined(usable, 1, max((run.items for run in usable), default=0))
        timeline = open_timeline(context, snapshot, wanted) if wanted else None
        runs, notes = [member.run for member in timeline.members] if timeline else [], doubts(line)
        if runs and any(
            run.state != "indexing" and not run.is_copy_of(runs[0]) for run in usable[usable.index(runs[0]) :]
        ):
            notes.append(f"Only the newest {counted(len(runs), 'run')} of {len(usable):,} could be examined.")
        if timeline and timeline.doubt:
            notes.append(timeline.doubt)
        if timeline and not timeline.joint.is_pass_or_fail:
            notes += _unsearched(timeline)
        yield _OpenSuite(suite, runs, timeline, notes, all_indexed(members))


def _unsearched(timeline: Timeline) -> Iterator[str]:
    if not timeline.joint.can_judge:
        yield "No verdict or score says which result is better."
    elif len(timeline.digests) > MOST_SEARCHED:
        yield f"At most {MOST_SEARCHED:,} cases, the likeliest, were searched for steps of their own."


def suite_cases(context: Context, name: str, query: CasesQuery) -> CaseHistoryPage:
    """List each case's outcomes over the suite's runs, and say what broke when and what is only flaky."""
    with _open_suite(context, name) as opened:
        path, timeline = f"/suites/{opened.suite.id}/cases", opened.timeline
        query, cursor = open_cursor(path, query)
        rows = _matching(timeline, query) if timeline else np.zeros(0, np.int32)
        page = rows[cursor.offset : cursor.offset + query.limit]
        tally = np.bincount(judged(timeline).states).tolist() if timeline else []
        members = timeline.members if timeline else []
        return CaseHistoryPage(
            suite=opened.suite,
            runs=[HistoryRun(each.run.id, each.run.name, modified(each.run), each.traits.crashed) for each in members],
            cases=list(_cases(timeline, page)) if timeline else [],
            counts={state: count for state, count in zip(STATES, tally, strict=False) if count},
            pass_or_fail=bool(timeline and timeline.joint.is_pass_or_fail),
            note=" ".join(opened.notes) or None,
            total=len(rows),
            next=next_page(context, path, query, cursor, len(page), len(rows)),
            complete=opened.complete,
        )


def _matching(timeline: Timeline, query: CasesQuery) -> Indices:
    rows = in_order(timeline)
    if query.state:
        rows = rows[np.isin(judged(timeline).states[rows], list(map(STATES.index, query.state)))]
    if query.key is not None:
        rows = rows[np.isin(rows, timeline.find(query.key))]
    if query.q:
        wanted = query.q.casefold()
        rows = rows[np.array([wanted in key.casefold() for key in timeline.keys(rows)], np.bool_)]
    return rows


def _cases(timeline: Timeline, rows: Indices) -> Iterator[CaseHistory]:
    found, deciding, results = judged(timeline), timeline.joint.deciding, timeline.results[rows].astype(np.float64)
    outcomes = (results.round(6) if timeline.joint.is_pass_or_fail else results).astype(object)
    outcomes[np.isnan(results)] = None
    for row, key, own in zip(rows.tolist(), timeline.keys(rows), outcomes.tolist(), strict=True):
        state, run = STATES[found.states[row]], timeline.members[found.since[row]].run
        since, since_id = (None, None) if state == "unscored" else (run.name, run.id)
        metric = deciding[timeline.deciders[row]].name if deciding else None
        yield CaseHistory(key, state, since, since_id, int(found.flips[row]), metric, own)


def suite_flaky(context: Context, name: str, query: PageQuery) -> FlakyPage:
    """List cases that flip between runs, trials or repeats."""
    with _open_suite(context, name) as opened:
        rows = list(flaky_cases(opened.timeline)) if opened.timeline else []
    rows.sort(key=lambda row: (abs(row.passed / row.total - 0.5), row.key))
    page, following = page_of(context, f"/suites/{opened.suite.id}/flaky", query, rows)
    return FlakyPage(opened.suite, list(page), len(opened.runs), len(rows), following, opened.complete)


def suite_changes(context: Context, name: str, query: ChangesQuery) -> ChangePage:
    """List where the suite's metrics, and each benchmark of a benchmark suite, stepped or slid."""
    with _open_suite(context, name) as opened:
        path, timeline = f"/suites/{opened.suite.id}/changes", opened.timeline
        fixed, _ = open_cursor(path, query)
        rows = timeline.remember("changes", lambda: _changes(timeline)) if timeline else []
        metric = fixed.metric and timeline and resolve("metric", fixed.metric, timeline.joint.numeric_metrics)
    rows = [row for row in rows if (not metric or row.metric == metric) and fixed.key in (None, row.key)]
    page, following = page_of(context, path, query, rows)
    too_few = [f"It takes {FEWEST_VALUES} runs to find a change."] if len(opened.runs) < FEWEST_VALUES else []
    note = " ".join(opened.notes + too_few) or None
    return ChangePage(opened.suite, list(page), len(opened.runs), note, len(rows), following, opened.complete)


def _changes(timeline: Timeline) -> list[ChangePoint]:
    own = case_steps(timeline) if is_benchmark(timeline) else []
    keys = timeline.keys(np.array([step.row for step in own], np.int64))
    # A lone benchmark is the whole suite.
    whole = [step for step in metric_steps(timeline) if not (step.cases == 1 and own and step.metric == own[0].metric)]

    @cache
    def metadata(before: int, after: int) -> list[MetadataChange]:
        changes = (
            timeline.members[before].reading().configuration.changes_to(timeline.members[after].reading().configuration)
        )
        return [MetadataChange(*each) for each in changes[:_METADATA_LISTED]]

    def described(step: Step, key: str | None) -> ChangePoint:
        change = step.change
        previous, first, last = (timeline.members[at].run for at in (change.previous, change.first, change.last))
        return ChangePoint(
            metric=step.metric.name,
            key=key,
            kind="step" if change.first == change.last else "slide",
            run=first.name,
            run_id=first.id,
            previous_id=previous.id,
            until=last.name,
            until_id=last.id,
            before=step.before,
            after=step.after,
            percent=100 * (step.after - step.before) / abs(step.before) if step.before else None,
            unit=step.metric.unit,
            cases=step.cases,
            signal="changed" if step.is_worse is None else "regressed" if step.is_worse else "improved",
            metadata=metadata(change.previous, change.last),
        )

    steps = [*((step, None) for step in whole), *sorted(zip(own, keys, strict=True), key=lambda each: each[1])]
    return [described(*each) for each in sorted(steps, key=lambda each: -each[0].change.first)]
