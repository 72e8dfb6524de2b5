"""The service's own state, and its errors."""

from typing import Annotated, Literal

from msgspec import Struct

from rundelta.replies.describe import doc
from rundelta.replies.runs import RunId, RunName


class Folder(Struct, frozen=True):
    """A watched folder."""

    path: Annotated[str, doc("Where it is.", "/srv/runs")]
    runs: Annotated[int, doc("How many runs it holds.", 42)]
    watching: Annotated[bool, doc("False while changes are found by scanning alone.", True)]
    problems: Annotated[list[str], doc("What stands in the way of watching or listing it.", [])]


class Health(Struct, frozen=True):
    """Whether the daemon can do its work."""

    status: Annotated[Literal["ok", "degraded"], doc("`degraded` if there are any reasons.", "ok")]
    reasons: Annotated[list[str], doc("What is wrong.", [])]
    version: Annotated[str, doc("rundelta's version.", "0.1.0")]
    folders: Annotated[list[Folder], doc("Each watched folder.")]
    queue_depth: Annotated[int, doc("Files that are being read or waiting to be.", 0)]
    lag_seconds: Annotated[float, doc("How long the oldest of them has waited.", 0.0)]


class Session(Struct, frozen=True):
    """A browser's sign-in."""

    expires: Annotated[str | None, doc("When the new cookie ends. Null if none was set.", "2026-10-15T02:00:00.000Z")]


class Candidate(Struct, frozen=True):
    """A run that an ambiguous name could mean."""

    id: RunId
    name: RunName
    path: Annotated[str, doc("The path below the watched folder.", "nightly/run-42.ndjson")]


class Failure(Struct, frozen=True, omit_defaults=True):
    """An error, as `application/problem+json`."""

    status: Annotated[int, doc("The HTTP status.", 404)]
    title: Annotated[str, doc("The code in words.", "Run not found")]
    detail: Annotated[str, doc("The cause.", 'No run is called "run-24".')]
    code: Annotated[str, doc("Stable: branch on this, never on wording.", "run_not_found")]
    next_step: Annotated[str, doc("The one thing to do.", 'Try "run-42".')]
    closest: Annotated[list[str] | None, doc("Known names like the one given.", ["run-42"])] = None
    candidates: Annotated[list[Candidate] | None, doc("The runs it could mean, or once meant.", None)] = None
