"""Routes for notes."""

from typing import Any

import msgspec
from litestar import Response

from rundelta.api.requests import AnyRequest
from rundelta.api.routing import FILE_FAULTS, query_route, route
from rundelta.api.runtime import answer
from rundelta.queries import notes
from rundelta.queries.notes import CaseNoteBody, DeleteNoteQuery, SectionBody
from rundelta.queries.parameters import WaitQuery
from rundelta.replies.notes import Note

_NOT_FOUND = ("run_not_found", "suite_not_found", "folder_not_found")
_AMBIGUOUS = ("ambiguous_run", "ambiguous_suite", *FILE_FAULTS)
_LIST_ERRORS = {400: ("bad_cursor",), 404: _NOT_FOUND, 409: _AMBIGUOUS}
_ADD_ERRORS = {400: ("bad_body", "unknown_field"), 404: (*_NOT_FOUND, "case_not_found"), 409: (*_AMBIGUOUS, "blocked")}


@route("POST", "/notes", Note, _ADD_ERRORS, bodies={"application/json": (SectionBody, CaseNoteBody)})
async def add_note(request: AnyRequest, query: WaitQuery) -> Response[bytes]:
    """Comment on a case, score it, or replace an analysis section of a matrix.

    Notes are kept in the state folder. No run file is changed, and a human score changes no status and no metric.
    """
    try:
        entries = msgspec.json.decode(await request.body(), type=dict[str, Any])
        given = {name: value for name, value in entries.items() if value is not None}
        body = msgspec.convert(given, SectionBody) if "section" in given else msgspec.convert(given, CaseNoteBody)
    except (ValueError, RecursionError) as error:
        raise notes.bad_note(str(error)) from None
    if isinstance(body, SectionBody):
        return await answer(request, query.wait, lambda context: notes.add_section(context, body))
    return await answer(request, query.wait, lambda context: notes.add_case_note(context, body))


@route("DELETE", "/notes", Note, {404: ("note_not_found",)})
async def delete_note(request: AnyRequest, query: DeleteNoteQuery) -> Response[bytes]:
    """Delete one note, and give it back.

    A section then shows the text written before it, or else the one worked out from the numbers.
    """
    return await answer(request, 0, lambda context: notes.delete_note(context, query.id))


ROUTES = [add_note, query_route("GET", "/notes", notes.list_notes, _LIST_ERRORS), delete_note]
