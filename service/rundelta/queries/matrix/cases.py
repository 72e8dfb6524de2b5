"""A matrix's cases, a page at a time."""

from msgspec.structs import replace

from rundelta.analysis.matrix.cases import CaseOrder, case_rows, choose_cases
from rundelta.analysis.matrix.metrics import Gauge
from rundelta.model.columns.column import Digests
from rundelta.model.field_paths import resolve
from rundelta.queries.context import Context
from rundelta.queries.matrix.opening import OpenMatrix, open_matrix, reopen_matrix
from rundelta.queries.matrix.parameters import MatrixCasesQuery
from rundelta.queries.matrix.selection import find_lineup
from rundelta.queries.paging import next_page, open_cursor, within_budget
from rundelta.replies.matrix import MatrixCasePage

_ROUTE = "/matrix/cases"


def matrix_cases(context: Context, query: MatrixCasesQuery) -> MatrixCasePage:
    query, cursor = open_cursor(_ROUTE, query, runs=None)
    if query.cursor:
        opening = reopen_matrix(context, query, cursor.runs, cursor.complete)
    else:
        opening = open_matrix(context, query, find_lineup(context, query.runs, query.suite, query.folder).runs)
    with opening as opened:
        gauge = _gauge(opened, query.metric)
        chosen = chosen_cases(opened, gauge, query.sort, query.differing)
        wanted = chosen[cursor.offset : cursor.offset + query.limit]
        rows = within_budget(context, case_rows(opened.grouping, gauge, wanted, opened.standings.order))
        cursor = replace(cursor, runs=opened.held, complete=opened.complete)
        following = next_page(context, _ROUTE, query, cursor, len(rows), len(chosen))
        return MatrixCasePage(gauge.name or None, rows, len(chosen), following, opened.complete)


def chosen_cases(opened: OpenMatrix, gauge: Gauge, order: CaseOrder, only_differing: bool) -> Digests:
    return opened.context.service.memo.get(
        ("matrix cases", opened.identity, gauge.name, order, only_differing),
        lambda: choose_cases(opened.grouping, gauge, order, only_differing),
    )


def _gauge(opened: OpenMatrix, metric: str | None) -> Gauge:
    """Runs with no metric still have cases to list."""
    if metric and opened.entries:
        return opened.gauges[resolve("metric", metric, [name for name, each in opened.gauges.items() if each.measures])]
    primary = opened.standings.primary
    return primary.gauge if primary else Gauge("", "other", "unknown")
