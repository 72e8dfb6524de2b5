"""Times and counts each request, by its route and never by its URL."""

import logging
import time
from typing import Any, cast

from litestar.types import ASGIApp, Message, Receive, Scope, Send

from rundelta.api.routes.metrics import Metrics

log = logging.getLogger(__name__)

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


def timed(application: ASGIApp, metrics: Metrics) -> ASGIApp:
    """Up to the reply's first byte, since a stream lasts as long as its client likes."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        began = time.monotonic()
        request = cast(dict[str, Any], scope)
        method = request["method"] if request["method"] in _METHODS else "other"

        async def send_counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                route, seconds = request.get("path_template") or "none", time.monotonic() - began
                metrics.count_request(method, route, message["status"], seconds)
                log.debug("%s %s: %d in %.0f ms.", method, route, message["status"], 1000 * seconds)
            await send(message)

        await application(scope, receive, send_counted)

    return answer
