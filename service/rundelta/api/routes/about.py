"""Routes about the service itself."""

import time
from typing import Any

from litestar import Response

from rundelta.api import sessions
from rundelta.api.access import holds_token
from rundelta.api.requests import AnyRequest
from rundelta.api.responses import encode, respond
from rundelta.api.routing import route
from rundelta.api.runtime import runtime_of
from rundelta.queries.health import health
from rundelta.queries.parameters import Query
from rundelta.queries.runs.descriptions import timestamp
from rundelta.replies.service import Health, Session


@route("GET", "/health", Health)
async def get_health(request: AnyRequest, query: Query) -> Response[bytes]:
    """Say whether the daemon can do its work.

    The status is 200 whether it is `ok` or `degraded`, since a degraded daemon still answers.
    """
    return respond(request, encode(health(runtime_of(request).service, request.app.state.troubles)))


@route("GET", "/openapi.json", dict[str, Any])
async def get_openapi(request: AnyRequest, query: Query) -> Response[bytes]:
    """Give this document."""
    return respond(request, await runtime_of(request).in_thread(request.app.state.spec))


@route("POST", "/session", Session)
async def sign_in(request: AnyRequest, query: Query) -> Response[bytes]:
    """Trade the token for a cookie, so that a browser can use the viewer.

    The sign-in page calls this. A daemon without a token sets no cookie, and one cookie never buys another.
    """
    token = runtime_of(request).service.config.token
    if token is None or not holds_token(token, request.headers):
        return respond(request, encode(Session(None)))
    expires = int(time.time()) + sessions.LIFETIME_SECONDS
    response = respond(request, encode(Session(timestamp(expires))))
    response.set_cookie(
        sessions.cookie_name(token),
        sessions.cookie_value(token, expires),
        max_age=sessions.LIFETIME_SECONDS,
        secure=request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="lax",  # Strict would ask again for each link followed from a pull request.
    )
    return response


ROUTES = [get_health, get_openapi, sign_in]
