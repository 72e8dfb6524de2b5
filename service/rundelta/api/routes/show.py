"""Routes for showing a run, and for following what happens."""

import time
from collections.abc import AsyncIterator
from typing import Annotated, Any
from urllib.parse import parse_qsl, unquote_plus

import msgspec
from litestar import Response
from litestar.response import Stream
from msgspec import Struct

from rundelta.api.requests import AnyRequest
from rundelta.api.responses import SAFE_HEADERS
from rundelta.api.routing import FILE_FAULTS, NAMING_ERRORS, query_route, route, with_errors
from rundelta.api.runtime import Runtime, answer, base_url, run_query, runtime_of
from rundelta.model.daemon.events import Event
from rundelta.model.jsontext import dumps
from rundelta.model.problems import bad_body
from rundelta.queries.parameters import Query, WaitQuery
from rundelta.queries.runs import show as showing
from rundelta.replies.describe import doc
from rundelta.replies.summary import Shown

_FORM = "application/x-www-form-urlencoded"
_KEEP_ALIVE_SECONDS = 15
_LONGEST_REQUEST = 4096


class ShowBody(Struct, forbid_unknown_fields=True):
    """What to show: `text`, or `run` with or without `baseline`."""

    text: Annotated[str | None, doc('As in "show run 42", "the latest" or "compare 41 and 42".', "show run 42")] = None
    run: Annotated[str | int | None, doc("Any name of a run, or its number.", None)] = None
    baseline: Annotated[str | int | None, doc("The run to compare it with.", None)] = None


_BODIES = {
    "text/plain": Annotated[str, doc("The request in words.", "show run 42")],
    "application/json": ShowBody,
    _FORM: ShowBody,
}


@route("POST", "/show", Shown, with_errors(NAMING_ERRORS, 400, "bad_body"), bodies=_BODIES)
async def show(request: AnyRequest, query: WaitQuery) -> Response[bytes]:
    """Ask for a run to be shown, and get its comparison.

    The number 42 matches `run-42` and `run_042`, never `run-142`.
    """
    body = _parse_body(await request.body(), request.content_type[0] == _FORM)
    began, names = time.monotonic(), (body.text, body.run, body.baseline)
    # In two queries, since a comparison may be begun twice, and viewers must be told once.
    asked = await run_query(request, query.wait, lambda context: showing.request_show(context, *names))
    left = max(0.0, query.wait - (time.monotonic() - began))
    return await answer(request, left, lambda context: showing.describe_show(context, asked))


def _parse_body(data: bytes, is_form: bool) -> ShowBody:
    """The bytes say more than the content type: curl calls any body a form."""
    text = data.decode("utf-8-sig", "replace").strip()
    try:
        if len(text) > _LONGEST_REQUEST:
            raise ValueError("it is far longer than a run's name")
        if text.startswith("{"):
            body = msgspec.json.decode(text, type=ShowBody)
        elif text.startswith('"') and text.endswith('"') and text.count('"') == 2:
            body = ShowBody(text=msgspec.json.decode(text, type=str))
        elif text.startswith(("text=", "run=", "baseline=")):
            body = msgspec.convert(dict(parse_qsl(text)), ShowBody)
        elif is_form and " " not in text and text.lower().startswith(("show", "compare", "the", "run+", "run%")):
            body = ShowBody(text=unquote_plus(text).removesuffix("="))
        else:
            body = ShowBody(text=text)
        if not (body.text or "").strip() and body.run in (None, ""):
            raise ValueError("it names no run")
    except (ValueError, RecursionError) as error:
        raise bad_body(error, 'Send "show run 42" as text, or {"run": "run-42"}.') from None
    return body


_EXAMPLE_EVENT = (
    'id: 1789437600000001\nevent: run.added\ndata: {"id":"3f9a1c0b7d2e","name":"run-42","state":"ready"}\n\n'
)


@route("GET", "/events", {"text/event-stream": Annotated[str, doc("Server-sent events.", _EXAMPLE_EVENT)]})
async def events(request: AnyRequest, query: Query) -> Response[Any]:
    """Stream `run.added`, `run.updated`, `run.removed` and `show` events.

    Each carries the run's `id`, `name`, `path` and `url`. Run events add `state`, `items` and `progress`; `show` adds
    `baseline` if one was named. `Last-Event-ID` resumes the stream. If events were missed, as across a restart,
    a `reset` event comes first: list the runs again.
    """
    runtime = runtime_of(request)
    given = request.headers.get("last-event-id", "")
    is_number = given.isascii() and given.isdigit() and len(given) < 20
    last_id = int(given) if is_number else 0 if given else runtime.service.feed.last_id
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"} | SAFE_HEADERS
    return Stream(_follow(runtime, last_id, base_url(request)), media_type="text/event-stream", headers=headers)


async def _follow(runtime: Runtime, last_id: int, base: str) -> AsyncIterator[bytes]:
    """Each client holds only its place in the one shared feed, so a slow one costs no memory."""
    yield b": connected\n\n"
    while not runtime.closing:
        change = runtime.next_change()
        newest = runtime.service.feed.last_id
        found, is_all = runtime.service.feed.since(last_id)
        last_id = found[-1].id if found else newest
        if not is_all:
            yield b"id: %d\nevent: reset\ndata: {}\n\n" % (found[0].id - 1 if found else newest)
        if found:
            yield b"".join(_spelled(event, base) for event in found)
        await runtime.until(change, _KEEP_ALIVE_SECONDS)
        if not change.is_set():
            yield b": still here\n\n"


def _spelled(event: Event, base: str) -> bytes:
    data = dumps(event.data | {"url": f"{base}/runs/{event.data['id']}"})
    return b"id: %d\nevent: %s\ndata: %s\n\n" % (event.id, event.type.encode(), data)


ROUTES = [show, query_route("GET", "/show", showing.current_show, {409: FILE_FAULTS}), events]
