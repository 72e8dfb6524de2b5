"""Routes about the service itself."""

from typing import Any

from litestar import Response

from rundelta.api.requests import AnyRequest
from rundelta.api.responses import encode, respond
from rundelta.api.routing import route
from rundelta.api.runtime import runtime_of
from rundelta.queries.health import health
from rundelta.queries.parameters import Query
from rundelta.replies.service import Health


@route("GET", "/health", Query, Health)
async def get_health(request: AnyRequest, query: Query) -> Response[bytes]:
    """Say whether the daemon can do its work."""
    return respond(request, encode(health(runtime_of(request).service)))


@route("GET", "/openapi.json", Query, dict[str, Any])
async def get_openapi(request: AnyRequest, query: Query) -> Response[bytes]:
    """Give this document."""
    return respond(request, await runtime_of(request).in_thread(request.app.state.spec))


ROUTES = [get_health, get_openapi]
