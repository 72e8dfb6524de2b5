"""A matrix's cases, a page at a time."""

import time

from msgspec.structs import replace

from rundelta.analysis.matrix.cases import CaseOrder, case_rows, choose_cases, holding
from rundelta.analysis.pages.search import search
from rundelta.model.columns.column import Digests
from rundelta.model.field_paths import resolve
from rundelta.model.metrics import PASSES, Metric
from rundelta.queries.context import Context
from rundelta.queries.matrix.opening import OpenMatrix, open_matrix, reopen_matrix
from rundelta.queries.matrix.parameters import MatrixCasesQuery
from rundelta.queries.matrix.selection import select_runs
from rundelta.queries.paging import Held, next_page, open_cursor, within_budget
from rundelta.replies.matrix import MatrixCasePage

_ROUTE = "/matrix/cases"


def list_matrix_cases(context: Context, query: MatrixCasesQuery) -> MatrixCasePage:
    """Page through one metric, case by group."""
    query, cursor = open_cursor(_ROUTE, query, runs=None)
    runs = None if query.cursor else select_runs(context, query.runs, query.suite, query.folder)
    with open_matrix(context, query, runs) if runs else reopen_matrix(context, query, cursor) as opened:
        metric = _metric_named(opened, query.metric)
        chosen = chosen_cases(opened, metric, query.sort, query.differing)
        if query.q:
            chosen, searched = _with_text(opened, chosen, query.q, cursor.searched)
            cursor = replace(cursor, searched=searched)
        wanted = chosen[cursor.offset : cursor.offset + query.limit]
        rows = within_budget(context, case_rows(opened.grouping, metric, wanted, opened.standings.order))
        cursor = cursor.holding(tuple(Held.of(named.run) for named in opened.runs), opened.settings, opened.complete)
        following = next_page(context, _ROUTE, query, cursor, len(rows), len(chosen))
        is_searched = not query.q or cursor.searched == tuple(m.reading.table.count for m in opened.grouping.members)
        return MatrixCasePage(metric.name or None, rows, len(chosen), following, opened.complete, is_searched)


def _with_text(
    opened: OpenMatrix, cases: Digests, text: str, searched: tuple[int, ...]
) -> tuple[Digests, tuple[int, ...]]:
    """Also how many of each run's items were searched. A later page gives that as `searched`, and so stays put."""
    members = opened.grouping.members
    deadline = time.monotonic() + opened.context.service.config.search_seconds
    found = []
    for place, member in enumerate(members):
        share = (deadline - time.monotonic()) / (len(members) - place)
        found.append(search(member.reading, text, share, searched[place] if len(searched) == len(members) else None))
    return holding(opened.grouping, [hits for hits, _ in found], cases), tuple(reached for _, reached in found)


def chosen_cases(opened: OpenMatrix, metric: Metric, order: CaseOrder, only_differing: bool) -> Digests:
    return opened.context.service.memo.get(
        ("matrix cases", opened.identity, metric.name, order, only_differing),
        lambda: choose_cases(opened.grouping, metric, order, only_differing),
    )


def _metric_named(opened: OpenMatrix, name: str | None) -> Metric:
    """Runs with no metric still have cases to list."""
    if name and opened.runs:
        by_case = [metric.name for metric in opened.metrics.values() if metric.field or metric == PASSES]
        return opened.metrics[resolve("metric", name, by_case)]
    primary = opened.standings.primary
    return primary.metric if primary else Metric("", "other", "unknown")
