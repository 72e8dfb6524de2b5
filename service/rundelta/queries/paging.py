"""Cursors, and pages of bounded size."""

import base64
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from rundelta.model.jsontext import dumps, encoded, leading_rows
from rundelta.model.limits import MB
from rundelta.model.problems import Refusal, bad_parameter
from rundelta.model.runs import Run
from rundelta.model.settings import NO_SETTINGS, Settings
from rundelta.queries.context import Context
from rundelta.queries.parameters import ListQuery, PagedCompareQuery, given

T = TypeVar("T")
Paged = ListQuery | PagedCompareQuery
Q = TypeVar("Q", bound=Paged)

LONGEST_VALUE = 16 * 1024
# These may change from page to page. Everything else is fixed by the cursor.
_PER_PAGE = ("wait", "limit", "offset", "cursor", "poll")


class Held(Struct, frozen=True, array_like=True):
    """A run as the first page saw it."""

    run: str
    lineage: int | None
    count: int
    awaiting: bool = False

    @classmethod
    def of(cls, run: Run, awaiting: bool = False) -> "Held":
        return cls(run.id, run.revision.lineage if run.revision else None, run.items, awaiting)


class Cursor(Struct, frozen=True, omit_defaults=True):
    route: str
    offset: int = 0
    query: dict[str, Any] = {}
    runs: tuple[Held, ...] = ()
    settings: Settings = NO_SETTINGS  # What those runs were read with.
    complete: bool = True
    searched: tuple[int, ...] = ()
    after: tuple[int, str, str] | None = None  # In the list of runs, the last one given.

    def holding(self, runs: tuple[Held, ...], settings: Settings, complete: bool) -> "Cursor":
        """The first page fixes these for all that follow."""
        return self if self.runs else msgspec.structs.replace(self, runs=runs, settings=settings, complete=complete)

    def check(self, runs: Sequence[Run]) -> None:
        """Refuses unless each run still begins with the items that the first page saw."""
        for held, now, run in zip(self.runs, map(Held.of, runs), runs, strict=True):
            if now.run != held.run:
                raise _bad_cursor("It belongs to another run.")
            if held.count < 0 or (held.count and (now.lineage != held.lineage or now.count < held.count)):
                raise stale_cursor(f"{run.path} was rewritten")


def open_cursor(route: str, query: Q, runs: int | None = 0) -> tuple[Q, Cursor]:
    """The query as its cursor fixes it, and where the page begins. A first page gets a cursor that holds no runs."""
    if query.cursor is None:
        return query, Cursor(route, query.offset, given(query, *_PER_PAGE))
    try:
        packed = base64.urlsafe_b64decode(query.cursor + "==")
        cursor = msgspec.json.decode(zlib.decompressobj().decompress(packed, MB), type=Cursor)
        fixed = msgspec.convert(cursor.query, type(query))
    except (ValueError, zlib.error, RecursionError):
        raise _bad_cursor("It was not made by this service, or was cut short.") from None
    if cursor.route != route or runs not in (None, len(cursor.runs)) or cursor.offset < 0:
        raise _bad_cursor("It belongs to another route.")
    if query.offset:
        raise bad_parameter("A cursor already says where the page begins.", "Leave out offset.")
    if not given(query, *_PER_PAGE).items() <= given(fixed).items():
        raise _bad_cursor("It was made for other filters.")
    return msgspec.structs.replace(fixed, wait=query.wait, limit=query.limit, cursor=query.cursor), cursor


def next_page(context: Context, path: str, query: Paged, cursor: Cursor, rows: int, total: int) -> str | None:
    if cursor.offset + rows >= total:
        return None
    following = msgspec.structs.replace(cursor, offset=cursor.offset + rows)
    text = base64.urlsafe_b64encode(zlib.compress(msgspec.json.encode(following))).decode().rstrip("=")
    return context.links.to(path, given(query, "offset", "cursor", "poll") | {"cursor": text})


def page_of(context: Context, path: str, query: ListQuery, rows: Sequence[T]) -> tuple[Sequence[T], str | None]:
    """For short lists that are made afresh for each page."""
    query, cursor = open_cursor(path, query)
    page = rows[cursor.offset : cursor.offset + query.limit]
    return page, next_page(context, path, query, cursor, len(page), len(rows))


def stale_cursor(change: str) -> Refusal:
    return Refusal(409, "stale_cursor", f"{change} after the first page.", "Start again from the first page.")


def _bad_cursor(cause: str) -> Refusal:
    return Refusal(400, "bad_cursor", f"The cursor cannot be used. {cause}", "Use a page's `next` as it is.")


def within_budget(context: Context, rows: Iterable[T]) -> list[T]:
    """As many rows as fit a page's size limit, and always one."""
    return leading_rows(rows, context.service.config.limits.max_page_mb * MB, lambda row: len(encoded(row)))


def cut(value: Any, path: str, truncated: list[str]) -> Any:
    """`value` with each long text or list cut short. The paths of those are added to `truncated`."""
    if len(dumps(value)) <= LONGEST_VALUE:
        return value
    if isinstance(value, dict):
        return {name: cut(member, f"{path}.{name}" if path else name, truncated) for name, member in value.items()}
    if isinstance(value, str) and len(data := value.encode()) <= LONGEST_VALUE:
        return value
    truncated.append(path)
    if isinstance(value, str):
        return data[:LONGEST_VALUE].decode(errors="ignore")
    kept = leading_rows(value, LONGEST_VALUE, lambda element: len(dumps(element)))
    return kept if len(dumps(kept[0])) < LONGEST_VALUE else [cut(kept[0], path, [])]
