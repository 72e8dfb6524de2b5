"""Routes for runs."""

import time

from litestar import Response

from rundelta.api.browsers import also_for_browsers, to_run_in_viewer
from rundelta.api.requests import AnyRequest, path_name
from rundelta.api.responses import encode, etag, is_cached, respond
from rundelta.api.routing import NAMING_ERRORS, route, with_errors
from rundelta.api.runtime import answer, base_url, run_query, runtime_of
from rundelta.queries.parameters import RunItemsQuery, RunsQuery, WaitQuery
from rundelta.queries.runs import listing
from rundelta.replies.runs import ItemPage, RunDetail, RunPage


@route("GET", "/runs", RunsQuery, RunPage, {400: ("bad_cursor",)})
async def list_runs(request: AnyRequest, query: RunsQuery) -> Response[bytes]:
    """List runs, newest first.

    To follow new runs, send the last reply's `ETag` as `If-None-Match`, with `poll=SECONDS`.
    """
    runtime = runtime_of(request)
    give_up = time.monotonic() + query.poll

    async def page() -> bytes:
        return await run_query(request, query.wait, lambda context: encode(listing.list_runs(context, query)))

    while True:
        change = runtime.next_change()
        if query.wait:
            body = await page()
            tag = etag(body)
        else:  # Pollers ask the same thing again and again, and most of the time nothing has changed.
            body, tag = await runtime.listing((base_url(request), query), page)
        if not is_cached(request, tag) or runtime.closing or time.monotonic() >= give_up:
            return respond(request, body)
        await runtime.until(change, give_up - time.monotonic())


@also_for_browsers(to_run_in_viewer)
@route("GET", "/runs/{run}", WaitQuery, RunDetail, NAMING_ERRORS, redirects=True)
async def get_run(request: AnyRequest, query: WaitQuery) -> Response[bytes]:
    """Describe one run and its fields.

    A browser is sent to the run in the viewer.
    """
    return await answer(request, query.wait, lambda context: listing.get_run(context, path_name(request, "run")))


@route(
    "GET",
    "/runs/{run}/items",
    RunItemsQuery,
    ItemPage,
    with_errors(NAMING_ERRORS, 409, "stale_cursor") | {400: ("bad_cursor",)},
)
async def list_items(request: AnyRequest, query: RunItemsQuery) -> Response[bytes]:
    """Page a run's items in file order."""
    return await answer(
        request, query.wait, lambda context: listing.list_items(context, path_name(request, "run"), query)
    )


ROUTES = [list_runs, get_run, list_items]
