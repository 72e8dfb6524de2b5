"""Routes for suites."""

from typing import Annotated

import msgspec
from litestar import Response
from msgspec import Struct

from rundelta.api.requests import AnyRequest, path_name
from rundelta.api.routing import FILE_FAULTS, route
from rundelta.api.runtime import answer
from rundelta.model.problems import Refusal
from rundelta.queries.parameters import ListQuery, PageQuery, WaitQuery
from rundelta.queries.suites import listing
from rundelta.replies.describe import doc
from rundelta.replies.runs import FlakyPage, SuitePage, SuiteSummary, TrendPage

_ERRORS = {400: ("bad_cursor",), 404: ("suite_not_found",), 409: ("ambiguous_suite", *FILE_FAULTS)}
_PIN_ERRORS = {
    400: ("bad_body",),
    404: ("suite_not_found", "run_not_found"),
    409: ("ambiguous_suite", "ambiguous_run", "wrong_suite", "unusable_run"),
}


class PinBody(Struct, forbid_unknown_fields=True):
    """The run to pin."""

    run: Annotated[str, doc("Any name of a run in the suite.", "run-41", min_length=1)]


@route("GET", "/suites", ListQuery, SuitePage, {400: ("bad_cursor",)})
async def list_suites(request: AnyRequest, query: ListQuery) -> Response[bytes]:
    """List suites."""
    return await answer(request, query.wait, lambda context: listing.list_suites(context, query))


@route("GET", "/suites/{suite}/trend", PageQuery, TrendPage, _ERRORS)
async def suite_trend(request: AnyRequest, query: PageQuery) -> Response[bytes]:
    """Give one row a run, with each metric."""
    name = path_name(request, "suite")
    return await answer(request, query.wait, lambda context: listing.suite_trend(context, name, query))


@route("GET", "/suites/{suite}/flaky", PageQuery, FlakyPage, _ERRORS)
async def suite_flaky(request: AnyRequest, query: PageQuery) -> Response[bytes]:
    """List cases that flip between trials, or between runs with one `config` label."""
    name = path_name(request, "suite")
    return await answer(request, query.wait, lambda context: listing.suite_flaky(context, name, query))


@route("PUT", "/suites/{suite}/baseline", WaitQuery, SuiteSummary, _PIN_ERRORS, {"application/json": PinBody})
async def pin_baseline(request: AnyRequest, query: WaitQuery) -> Response[bytes]:
    """Pin the suite's baseline."""
    try:
        body = msgspec.json.decode(await request.body(), type=PinBody)
    except (ValueError, RecursionError) as error:
        raise Refusal(400, "bad_body", f"The body cannot be used: {error}.", 'Send {"run": "run-41"}.') from None
    name = path_name(request, "suite")
    return await answer(request, query.wait, lambda context: listing.pin_baseline(context, name, body.run))


@route(
    "DELETE",
    "/suites/{suite}/baseline",
    WaitQuery,
    SuiteSummary,
    {404: ("suite_not_found",), 409: ("ambiguous_suite",)},
)
async def unpin_baseline(request: AnyRequest, query: WaitQuery) -> Response[bytes]:
    """Unpin the suite's baseline."""
    name = path_name(request, "suite")
    return await answer(request, query.wait, lambda context: listing.unpin_baseline(context, name))


ROUTES = [list_suites, suite_trend, suite_flaky, pin_baseline, unpin_baseline]
