"""Routes for many runs at once."""

from litestar import Response

from rundelta.api.requests import AnyRequest
from rundelta.api.responses import respond
from rundelta.api.routing import NAMING_ERRORS, route, with_errors
from rundelta.api.runtime import answer, run_query
from rundelta.queries.matrix.cases import matrix_cases
from rundelta.queries.matrix.parameters import MatrixCasesQuery, MatrixQuery, ReportQuery
from rundelta.queries.matrix.report import make_report
from rundelta.queries.matrix.summary import get_matrix
from rundelta.replies.matrix import Matrix, MatrixCasePage

_ERRORS = {
    400: ("unknown_field", "unknown_metric"),
    404: ("run_not_found", "suite_not_found", "folder_not_found"),
    409: (*NAMING_ERRORS[409], "ambiguous_suite"),
}
_PAGE_ERRORS = with_errors(with_errors(_ERRORS, 400, "bad_cursor"), 409, "stale_cursor")
# The rest of its policy is in the page, so that a saved copy has it too.
_REPORT_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Content-Disposition": 'inline; filename="comparison-report.html"',
}


@route("GET", "/matrix", MatrixQuery, Matrix, _ERRORS)
async def matrix(request: AnyRequest, query: MatrixQuery) -> Response[bytes]:
    """Compare many runs, grouped by model or any other field.

    Runs that differ are pooled, with a warning or a footnote. A run's total cost is the metric `cost_usd`.
    """
    return await answer(request, query.wait, lambda context: get_matrix(context, query))


@route("GET", "/matrix/cases", MatrixCasesQuery, MatrixCasePage, _PAGE_ERRORS)
async def list_matrix_cases(request: AnyRequest, query: MatrixCasesQuery) -> Response[bytes]:
    """Page through one metric, case by group."""
    return await answer(request, query.wait, lambda context: matrix_cases(context, query))


@route("GET", "/matrix/report", ReportQuery, {"text/html": str}, _ERRORS)
async def matrix_report(request: AnyRequest, query: ReportQuery) -> Response[bytes]:
    """Give the matrix as one HTML page, which can be saved and opened with no network."""
    page = await run_query(request, query.wait, lambda context: make_report(context, query).page)
    return respond(request, page, "text/html", **_REPORT_HEADERS)


ROUTES = [matrix, list_matrix_cases, matrix_report]
