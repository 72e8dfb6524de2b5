"""Routes for many runs at once."""

from litestar import Response

from rundelta.api.requests import AnyRequest
from rundelta.api.responses import respond
from rundelta.api.routing import NAMING_ERRORS, query_route, route, with_errors
from rundelta.api.runtime import run_query
from rundelta.queries.matrix.cases import list_matrix_cases
from rundelta.queries.matrix.parameters import ReportQuery
from rundelta.queries.matrix.report import make_report
from rundelta.queries.matrix.summary import get_matrix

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


@route("GET", "/matrix/report", {"text/html": str}, _ERRORS)
async def matrix_report(request: AnyRequest, query: ReportQuery) -> Response[bytes]:
    """Give the matrix as one HTML page, which can be saved and opened with no network."""
    _, page = await run_query(request, query.wait, lambda context: make_report(context, query))
    return respond(request, page, "text/html", **_REPORT_HEADERS)


ROUTES = [
    query_route("GET", "/matrix", get_matrix, _ERRORS, name="matrix"),
    query_route("GET", "/matrix/cases", list_matrix_cases, _PAGE_ERRORS),
    matrix_report,
]
