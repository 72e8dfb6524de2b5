"""What can be wrong with a file or a request, in words a user can act on."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any

from msgspec import Meta, Struct


class Problem(Struct, frozen=True):
    """Something wrong with a run's file or its settings."""

    code: Annotated[str, Meta(description="Stable: branch on this, never on wording.", examples=["bad_line"])]
    detail: Annotated[str, Meta(description="The cause.", examples=["Line 41 is not JSON: Retrying request..."])]
    next_step: Annotated[str, Meta(description="What to do.", examples=["Mend or remove the line."])]
    line: Annotated[int | None, Meta(description="The line, counted from 1.", examples=[41])] = None
    file: Annotated[
        str | None, Meta(description="The file, below its watched folder.", examples=["nightly/run-42.ndjson"])
    ] = None


class Refusal(Exception):
    """A request that cannot be answered as asked. `status` is the HTTP status that fits."""

    def __init__(
        self, status: int, code: str, detail: str, next_step: str, extra: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(f"{detail} {next_step}")
        self.status = status
        self.code = code
        self.detail = detail
        self.next_step = next_step
        self.extra = extra or {}


class CannotStart(Exception):
    """The daemon cannot start. The message says why and what to do."""


def closest(name: str, known: Iterable[str]) -> list[str]:
    names = list(known)
    near = get_close_matches(name, names, n=3, cutoff=0.5)
    return list(dict.fromkeys(near + [each for each in names if name and name in each]))[:5] or names[:8]


def unknown_name(what: str, name: str, known: Iterable[str]) -> Refusal:
    near = closest(name, known)
    known_ones = f"The closest known: {', '.join(near)}." if near else f"No {what} applies here."
    detail = f'There is no {what} "{excerpt(name)}". {known_ones}'
    next_step = f'Try "{near[0]}".' if near else "Leave it out."
    return Refusal(400, f"unknown_{what}", detail, next_step, {"closest": near})


def bad_parameter(detail: str, next_step: str) -> Refusal:
    return Refusal(400, "bad_parameter", detail, next_step)


def bad_body(cause: object, next_step: str) -> Refusal:
    return Refusal(400, "bad_body", f"The body cannot be used: {cause}.", next_step)


def excerpt(text: str, length: int = 80) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[: length - 1] + "…"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(words: list[str], most: int = 3) -> str:
    shown = [excerpt(word, 60) for word in words[:most]]
    shown += [f"{len(words) - most:,} more"] if len(words) > most else []
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
