"""A matrix's cases, a page at a time."""

from rundelta.analysis.matrix.cases import CaseOrder, case_rows, choose_cases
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
        wanted = chosen[cursor.offset : cursor.offset + query.limit]
        rows = within_budget(context, case_rows(opened.grouping, metric, wanted, opened.standings.order))
        cursor = cursor.holding(tuple(Held.of(named.run) for named in opened.runs), opened.settings, opened.complete)
        following = next_page(context, _ROUTE, query, cursor, len(rows), len(chosen))
        return MatrixCasePage(metric.name or None, rows, len(chosen), following, opened.complete)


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
