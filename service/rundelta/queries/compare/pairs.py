"""The routes below a comparison: its pairs, its diff, one case, its metrics and their values."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from rundelta.analysis.pages.conditions import is_outcome, sided_field
from rundelta.analysis.pages.rows import STATUS_NAMES, flattened, pair_rows, whole_case
from rundelta.analysis.pages.search import search
from rundelta.analysis.pages.selection import Selection, field_counts, select
from rundelta.analysis.pages.slices import slices
from rundelta.analysis.pair.comparison import Comparison, PairStatus
from rundelta.analysis.pair.deltas import above_noise, count_statuses, delta_rows
from rundelta.model.field_paths import resolve, resolve_list, with_parents
from rundelta.model.problems import Refusal, bad_parameter, excerpt
from rundelta.queries.compare.opening import OpenComparison, open_comparison
from rundelta.queries.context import Context
from rundelta.queries.notes import case_notes
from rundelta.queries.paging import Cursor, cut, next_page, open_cursor, within_budget
from rundelta.queries.parameters import CaseQuery, CompareQuery, DeltasQuery, PairsQuery, ValuesQuery
from rundelta.queries.runs.descriptions import describe_fields
from rundelta.queries.suites.history import noise_floor
from rundelta.replies.deltas import Deltas, Slice, SlicePage
from rundelta.replies.pairs import Case, CaseValue, CaseValues, Change, DiffPage, DiffRow, Pair, PairPage
from rundelta.replies.runs import Fields

Row = TypeVar("Row", bound=DiffRow)


def list_pairs(context: Context, baseline: str, candidate: str, query: PairsQuery) -> PairPage:
    """Page both runs' items side by side."""
    query, cursor = open_cursor("/pairs", query, runs=2)
    with open_comparison(context, baseline, candidate, query, cursor, query.metric) as opened:
        page = _Page(opened, query, cursor, only_changed=False)
        rows, following = page.rows(lambda pair: _as_pair(flattened(page.comparison, pair) if query.flat else pair))
        return PairPage(rows, page.total, following, page.cursor.complete, page.is_searched)


def list_diff(context: Context, baseline: str, candidate: str, query: PairsQuery) -> DiffPage:
    """Page the changes alone.

    A case that only one run has comes only if `status` asks for it.
    """
    query, cursor = open_cursor("/diff", query, runs=2)
    with open_comparison(context, baseline, candidate, query, cursor, query.metric) as opened:
        page = _Page(opened, query, cursor, only_changed=True)
        rows, following = page.rows(_as_diff)
        ignored = [field for field in page.comparison.ignored if field not in (page.selection.fields or ())]
        counts = field_counts(page.comparison, page.selection)
        return DiffPage(rows, counts, ignored, page.total, following, page.cursor.complete, page.is_searched)


def parse_statuses(names: Iterable[str]) -> tuple[PairStatus, ...]:
    return tuple(PairStatus[name.upper()] for name in resolve_list("status", names, STATUS_NAMES))


class _Page:
    def __init__(self, opened: OpenComparison, query: PairsQuery, cursor: Cursor, only_changed: bool) -> None:
        self._opened, self._query = opened, query
        self.comparison = comparison = opened.compared()
        self.cursor = cursor = cursor.holding(opened.held, opened.settings, opened.complete)
        if query.q:
            seconds = opened.context.service.config.search_seconds / 2
            reaches = zip(comparison.runs, cursor.searched if len(cursor.searched) == 2 else (None, None), strict=True)
            searched = tuple(search(run, query.q, seconds, reach)[1] for run, reach in reaches)
            self.cursor = cursor = replace(cursor, searched=searched)
        self.is_searched = not query.q or cursor.searched == tuple(run.table.count for run in comparison.runs)
        statuses, fields = parse_statuses(query.status), _fields(comparison, query.fields)
        sort, text = query.sort if len(comparison) else "position", query.q or ""
        self.selection = Selection(statuses, fields, opened.conditions, text, cursor.searched, sort, only_changed)
        self._pairs = select(comparison, self.selection)
        self.total = len(self._pairs)

    def rows(self, shown: Callable[[Pair], Row]) -> tuple[list[Row], str | None]:
        context, start, path = self._opened.context, self.cursor.offset, self._opened.path(self.cursor.route)
        pairs = pair_rows(self.comparison, self._pairs[start : start + self._query.limit], self.selection.fields)
        rows = within_budget(context, map(shown, pairs))
        return rows, next_page(context, path, self._query, self.cursor, len(rows), self.total)


def _fields(comparison: Comparison, names: tuple[str, ...]) -> tuple[str, ...] | None:
    wanted = resolve_list("field", names, with_parents(comparison.changes.fields)) if len(comparison) else []
    return tuple(comparison.changes.under(wanted)) if wanted else None


def _as_diff(pair: Pair) -> DiffRow:
    truncated: list[str] = []
    changes, lines = _cut_changes(pair, truncated), (pair.input, pair.output, pair.baseline_output)
    return DiffRow(pair.key, pair.status, pair.position, changes, truncated, *lines)


def _as_pair(pair: Pair) -> Pair:
    truncated: list[str] = []
    before, after = cut(pair.baseline, "baseline", truncated), cut(pair.candidate, "candidate", truncated)
    changes = _cut_changes(pair, truncated)
    return replace(pair, baseline=before, candidate=after, changes=changes, truncated=list(dict.fromkeys(truncated)))


def _cut_changes(pair: Pair, truncated: list[str]) -> list[Change]:
    return [
        Change(
            change.field,
            cut(change.baseline, f"baseline.{change.field}", truncated),
            cut(change.candidate, f"candidate.{change.field}", truncated),
            change.delta,
        )
        for change in pair.changes
    ]


def get_case(context: Context, baseline: str, candidate: str, query: CaseQuery) -> Case:
    """Give one pair whole, with every trial and word-level diffs.

    A browser is sent to the case in the viewer.
    """
    if not query.key:
        raise bad_parameter("No case was named.", "Add key= with a pair's key.")
    key = query.key[-1]
    settings = replace(query, key=query.pair_by or query.key[:-1])
    with open_comparison(context, baseline, candidate, settings, judge_by=query.metric) as opened:
        comparison = opened.compared()
        pair = comparison.find(key)
        if pair is None:
            by = " and ".join(comparison.key.fields) or "position"
            so_far = "" if opened.complete else " among those indexed so far"
            detail = f'Neither run has a case "{excerpt(key)}"{so_far}. They pair by {by}.'
            raise Refusal(404, "case_not_found", detail, "Use a key from /pairs.")
        case = replace(whole_case(comparison, pair, opened.complete), notes=case_notes(opened, pair))
        return flattened(comparison, case) if query.flat else case


def list_fields(context: Context, baseline: str, candidate: str, query: CompareQuery) -> Fields:
    """Say what each field was taken for, with the two runs read together."""
    with open_comparison(context, baseline, candidate, query) as opened:
        return Fields(describe_fields(opened.compared()))


def list_deltas(context: Context, baseline: str, candidate: str, query: DeltasQuery) -> Deltas | SlicePage:
    """Give each metric's delta, or slice them by a field."""
    query, cursor = open_cursor("/deltas", query, runs=2)
    with open_comparison(context, baseline, candidate, query, cursor) as opened:
        comparison, cursor = opened.compared(), cursor.holding(opened.held, opened.settings, opened.complete)
        rows = above_noise(opened.deltas(), {floor.metric: floor.gap for floor in noise_floor(opened)})
        if not query.by:
            return Deltas(rows, cursor.complete)
        sides, field = sided_field(query.by, comparison.changes.fields)
        total, found = slices(comparison, opened.group, sides, field, slice(cursor.offset, cursor.offset + query.limit))
        tested = opened.may_test and not is_outcome(comparison, field)
        tables = delta_rows(comparison, [pairs for _, pairs in found], tested)
        statuses = comparison.statuses()
        sliced = zip(found, tables, strict=True)
        parts = (Slice(value, len(pairs), count_statuses(statuses[pairs]), table) for (value, pairs), table in sliced)
        page = within_budget(context, parts)
        following = next_page(context, opened.path("/deltas"), query, cursor, len(page), total)
        return SlicePage(rows, cursor.complete, field, page, total, following)


def list_values(context: Context, baseline: str, candidate: str, query: ValuesQuery) -> CaseValues:
    """Give each case's value in one metric on both sides, for a chart."""
    with open_comparison(context, baseline, candidate, query) as opened:
        comparison = opened.compared()
        metric = resolve("metric", query.metric, comparison.numeric_metrics)
        before, after = comparison.values(comparison.metrics[metric])
        pairs = select(comparison, Selection(conditions=opened.conditions))
        scored = pairs[(np.isfinite(before) & np.isfinite(after))[pairs]]
        # Not every nth: runs often cycle through their categories, and a stride would keep meeting the same few.
        places = np.random.default_rng(0).choice(len(scored), min(query.sample, len(scored)), replace=False)
        chosen = scored[np.sort(places)]
        statuses = [STATUS_NAMES[status] for status in comparison.statuses()[chosen]]
        values = map(CaseValue, comparison.key_texts(chosen), statuses, before[chosen].tolist(), after[chosen].tolist())
        return CaseValues(metric, list(values), len(scored), opened.complete)
