"""Declares a route once, for both litestar and the OpenAPI file."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from litestar import Response
from litestar.handlers import HTTPRouteHandler

from rundelta.api.requests import AnyRequest, parameters, parse_query
from rundelta.queries.parameters import Query

Q = TypeVar("Q", bound=Query)
Method = Literal["GET", "POST", "PUT", "DELETE"]
Handler = Callable[[AnyRequest, Q], Awaitable[Response[Any]]]


@dataclass(frozen=True)
class Route:
    method: Method
    path: str
    query: type[Query]
    handler: Handler[Any]
    replies: Mapping[str, Any]  # For each media type, the reply's type; or several, of which it is one.
    errors: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    bodies: Mapping[str, Any] = field(default_factory=dict)
    redirects: bool = False
    path_help: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # Description and example.

    @property
    def path_names(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.path)

    def for_litestar(self) -> HTTPRouteHandler:
        async def handle(request: AnyRequest) -> Response[Any]:
            return await self.handler(request, parse_query(self.query, parameters(request)))

        path = re.sub(r"\{(\w+)\}", r"{\1:str}", self.path)
        return HTTPRouteHandler(path, http_method=self.method, status_code=200)(handle)


def route(
    method: Method,
    path: str,
    query: type[Q],
    reply: Any,
    errors: Mapping[int, tuple[str, ...]] | None = None,
    bodies: Mapping[str, Any] | None = None,
    redirects: bool = False,
    path_help: Mapping[str, tuple[str, str]] | None = None,
) -> Callable[[Handler[Q]], Route]:
    """The handler's name is the operation's id, and its docstring the operation's summary and description."""
    replies = reply if isinstance(reply, dict) else {"application/json": reply}
    return lambda handler: Route(
        method, path, query, handler, replies, errors or {}, bodies or {}, redirects, path_help or {}
    )


FILE_FAULTS = ("run_rewritten", "run_out_of_reach")  # Any route that reads a large run's items can give these.
NAMING_ERRORS = {404: ("run_not_found",), 409: ("ambiguous_run", *FILE_FAULTS)}


def with_errors(errors: Mapping[int, tuple[str, ...]], status: int, *codes: str) -> dict[int, tuple[str, ...]]:
    return {**errors, status: (*errors.get(status, ()), *codes)}
