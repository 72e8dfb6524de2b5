"""Routes for suites."""

from typing import Annotated

import msgspec
from litestar import Response
from msgspec import Struct

from rundelta.api.requests import AnyRequest, path_names
from rundelta.api.routing import FILE_FAULTS, SUITE_ERRORS, query_route, route
from rundelta.api.runtime import answer
from rundelta.model.problems import bad_body
from rundelta.queries.parameters import WaitQuery
from rundelta.queries.suites import listing, over_time
from rundelta.replies.describe import doc
from rundelta.replies.runs import SuiteSummary

_ERRORS = {400: ("bad_cursor",), 404: ("suite_not_found",), 409: ("ambiguous_suite", *FILE_FAULTS)}
_PIN_ERRORS = {
    400: ("bad_body",),
    404: ("suite_not_found", "run_not_found"),
    409: ("ambiguous_suite", "ambiguous_run", "wrong_suite", "unusable_run"),
}


class PinBody(Struct, forbid_unknown_fields=True):
    """The run to pin."""

    run: Annotated[str, doc("Any name of a run in the suite.", "run-41", min_length=1)]


@route("PUT", "/suites/{suite}/baseline", SuiteSummary, _PIN_ERRORS, bodies={"application/json": PinBody})
async def pin_baseline(request: AnyRequest, query: WaitQuery) -> Response[bytes]:
    """Pin the suite's baseline."""
    try:
        body = msgspec.json.decode(await request.body(), type=PinBody)
    except (ValueError, RecursionError) as error:
        raise bad_body(error, 'Send {"run": "run-41"}.') from None
    [name] = path_names(request)
    return await answer(request, query.wait, lambda context: listing.pin_baseline(context, name, body.run))


ROUTES = [
    query_route("GET", "/suites", listing.list_suites, {400: ("bad_cursor",)}),
    query_route("GET", "/suites/{suite}/trend", listing.suite_trend, _ERRORS),
    query_route("GET", "/suites/{suite}/flaky", over_time.suite_flaky, _ERRORS),
    query_route("GET", "/suites/{suite}/cases", over_time.suite_cases, _ERRORS),
    query_route("GET", "/suites/{suite}/changes", over_time.suite_changes, _ERRORS),
    pin_baseline,
    query_route("DELETE", "/suites/{suite}/baseline", listing.unpin_baseline, SUITE_ERRORS),
]
