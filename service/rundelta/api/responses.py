"""Typed replies and errors as HTTP responses."""

import logging
from http import HTTPStatus
from typing import Any

from litestar import Response
from litestar.exceptions import HTTPException
from xxhash import xxh3_64_hexdigest

from rundelta.api.requests import AnyRequest
from rundelta.model.jsontext import encoded
from rundelta.model.memory import out_of_memory
from rundelta.model.problems import Refusal, excerpt
from rundelta.replies.service import Failure

log = logging.getLogger(__name__)

PROBLEM_JSON = "application/problem+json"
SAFE_HEADERS = {"X-Content-Type-Options": "nosniff"}


def encode(reply: Any) -> bytes:
    return encoded(reply)


def etag(body: bytes) -> str:
    return f'"{xxh3_64_hexdigest(body)}"'


def is_cached(request: AnyRequest, tag: str) -> bool:
    held = request.headers.get("if-none-match", "")
    return held == "*" or tag in (each.strip().removeprefix("W/") for each in held.split(","))


def respond(request: AnyRequest, body: bytes, media_type: str = "application/json", **headers: str) -> Response[bytes]:
    headers |= SAFE_HEADERS
    if request.method != "GET":
        return Response(body, status_code=200, media_type=media_type, headers=headers)
    headers |= {"ETag": etag(body), "Cache-Control": "no-cache"}
    if is_cached(request, headers["ETag"]):
        return Response(b"", status_code=304, media_type=media_type, headers=headers)
    return Response(body, media_type=media_type, headers=headers)


def failure_of(refusal: Refusal) -> Failure:
    title = refusal.code.replace("_", " ").capitalize()
    return Failure(refusal.status, title, refusal.detail, refusal.code, refusal.next_step, **refusal.extra)


def answer_error(request: AnyRequest, error: Exception) -> Response[bytes]:
    headers = (error.headers or {}) if isinstance(error, HTTPException) else {}
    refusal = error if isinstance(error, Refusal) else _as_refusal(request, error)
    body = encode(failure_of(refusal))
    return Response(body, status_code=refusal.status, media_type=PROBLEM_JSON, headers=headers | SAFE_HEADERS)


def _as_refusal(request: AnyRequest, error: Exception) -> Refusal:
    if isinstance(error, MemoryError):
        return out_of_memory()
    status = error.status_code if isinstance(error, HTTPException) else 500
    route = f"{request.method} {excerpt(request.scope['path'], 200)}"
    if status == 404:
        next_step = "See /openapi.json for the routes. Write a / in a run's path as %2F."
        return Refusal(404, "route_not_found", f"There is no route {route}.", next_step)
    if status == 405:
        return Refusal(405, "method_not_allowed", f"There is no route {route}.", "See /openapi.json for its methods.")
    if status == 413:
        return body_too_large("The body")
    if status < 500:
        assert isinstance(error, HTTPException)
        code = HTTPStatus(status).phrase.lower().replace(" ", "_")
        return Refusal(status, code, error.detail, "See /openapi.json for what the route takes.")
    log.error("%r failed.", route, exc_info=error)
    return Refusal(500, "internal_error", "The service failed to answer.", "Report it, with the daemon's log.")


def body_too_large(body: str) -> Refusal:
    return Refusal(413, "body_too_large", f"{body} is larger than max_request_mb.", "Send less, or raise that setting.")
