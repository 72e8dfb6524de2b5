"""Stands before every route: turns away what `Access` refuses, and tells browsers which origins may read."""

import logging
import time
from collections.abc import Callable
from typing import cast

from litestar.types import ASGIApp, HTTPScope, Message, Receive, Scope, Send

from rundelta.api.access import Access, Headers, origin_refusal
from rundelta.api.responses import PROBLEM_JSON, SAFE_HEADERS, encode, failure_of
from rundelta.api.sessions import POLICY, sign_in_page
from rundelta.model.daemon.addresses import is_address
from rundelta.model.daemon.config import Config
from rundelta.model.problems import Refusal

log = logging.getLogger(__name__)

_PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, DELETE",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, If-None-Match, Last-Event-ID, Cache-Control",
    "Access-Control-Max-Age": "600",
}
_EXPOSED = "ETag, Content-Disposition"
_QUIET_SECONDS = 60


class Guard:
    def __init__(self, application: ASGIApp, config: Config, on_refusal: Callable[[str], None]) -> None:
        self._application = application
        self._access = Access(config)
        self._on_refusal = on_refusal
        self._has_cors = bool(config.cors_origins)
        self._last_logged: dict[str, float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = cast(HTTPScope, scope)
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in request["headers"]}
        origin = self._access.listed_origin(headers)
        if self._has_cors:
            send = _with_cors(send, origin)
        # A browser sends no credentials with its question of whether it may send them.
        is_preflight = request["method"] == "OPTIONS" and "access-control-request-method" in headers
        try:
            self._access.check_host(headers)
            if not is_preflight:
                self._access.check_origin(request["method"], headers)
                self._access.check_token(headers)
            elif origin is None:
                raise origin_refusal(headers.get("origin"))
        except Refusal as refusal:
            self._on_refusal(refusal.code)
            self._log(request, refusal)
            await _refuse(request, headers, refusal, send)
            return
        if is_preflight:
            await _reply(send, 204, _PREFLIGHT_HEADERS, b"")
        else:
            await self._application(scope, receive, send)

    def _log(self, request: HTTPScope, refusal: Refusal) -> None:
        """Nothing that the client wrote is logged, since a token may be anywhere in it. Nor can it fill the log."""
        now = time.monotonic()
        if now - self._last_logged.get(refusal.code, -_QUIET_SECONDS) >= _QUIET_SECONDS:
            self._last_logged[refusal.code] = now
            address = request["client"][0] if request["client"] else ""
            client = address if is_address(address) else "an unknown address"
            log.warning("Refused a request from %s: %s. /metrics counts any more this minute.", client, refusal.code)


def _with_cors(send: Send, origin: str | None) -> Send:
    readable = {"Access-Control-Allow-Origin": origin, "Access-Control-Expose-Headers": _EXPOSED} if origin else {}

    async def send_more(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *_encoded({"Vary": "Origin"} | readable)]
        await send(message)

    return send_more


async def _refuse(request: HTTPScope, headers: Headers, refusal: Refusal, send: Send) -> None:
    body = encode(failure_of(refusal))
    more = {"Content-Type": PROBLEM_JSON, "Cache-Control": "no-store"} | SAFE_HEADERS
    if refusal.status == 401:
        more["WWW-Authenticate"] = 'Bearer realm="rundelta"'
        if request["method"] == "GET" and "text/html" in headers.get("accept", ""):
            body = sign_in_page(request["raw_path"])
            more |= {"Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": POLICY}
    await _reply(send, refusal.status, more | {"Content-Length": str(len(body))}, body)


async def _reply(send: Send, status: int, headers: dict[str, str], body: bytes) -> None:
    await send({"type": "http.response.start", "status": status, "headers": _encoded(headers)})
    await send({"type": "http.response.body", "body": body, "more_body": False})


def _encoded(headers: dict[str, str]) -> list[tuple[bytes, bytes]]:
    return [(name.lower().encode(), value.encode()) for name, value in headers.items()]
