"""Routes for runs."""

import time

from litestar import Response

from rundelta.api.requests import AnyRequest
from rundelta.api.responses import encode, etag, is_cached, respond
from rundelta.api.routes.viewer import to_run_in_viewer
from rundelta.api.routing import NAMING_ERRORS, query_route, route, with_errors
from rundelta.api.runtime import base_url, run_query, runtime_of
from rundelta.queries.parameters import RunsQuery
from rundelta.queries.runs import listing
from rundelta.replies.runs import RunPage

_PAGE_ERRORS = with_errors(NAMING_ERRORS, 409, "stale_cursor") | {400: ("bad_cursor",)}


@route("GET", "/runs", RunPage, {400: ("bad_cursor",)})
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


ROUTES = [
    list_runs,
    query_route("GET", "/runs/{run}", listing.get_run, NAMING_ERRORS, redirects=True, for_browser=to_run_in_viewer),
    query_route("GET", "/runs/{run}/items", listing.list_items, _PAGE_ERRORS),
]
