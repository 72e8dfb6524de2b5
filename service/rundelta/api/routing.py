"""Declares a route once, for both litestar and the OpenAPI file."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_type_hints

from litestar import Response
from litestar.handlers import HTTPRouteHandler

from rundelta.api.requests import AnyRequest, parameters, parse_query, path_names
from rundelta.api.runtime import answer
from rundelta.queries.parameters import Query, WaitQuery

Method = Literal["GET", "POST", "PUT", "DELETE"]
Handler = Callable[[AnyRequest, Any], Awaitable[Response[Any]]]
Errors = Mapping[int, tuple[str, ...]]  # The codes that come with each status.

_PATH_NAME = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Route:
    """The handler's name is the operation's id, and its docstring the operation's summary and description."""

    method: Method
    path: str
    query: type[Query]
    handler: Handler
    replies: Mapping[str, Any]  # For each media type, the reply's type; or several, of which it is one.
    errors: Errors
    bodies: Mapping[str, Any] | None = None
    redirects: bool = False
    for_browser: Callable[[AnyRequest], Response[Any]] | None = None

    @property
    def path_names(self) -> list[str]:
        return _PATH_NAME.findall(self.path)

    def for_litestar(self) -> HTTPRouteHandler:
        async def handle(request: AnyRequest) -> Response[Any]:
            if self.for_browser and "text/html" in request.headers.get("accept", ""):
                # A browser's parameters are not checked here: the viewer explains a wrong one better than JSON would.
                response = self.for_browser(request)
            else:
                response = await self.handler(request, parse_query(self.query, parameters(request)))
            if self.for_browser:
                response.set_header("Vary", "Accept")
            return response

        return HTTPRouteHandler(_PATH_NAME.sub(r"{\1:str}", self.path), http_method=self.method, status_code=200)(
            handle
        )


def route(
    method: Method, path: str, reply: Any, errors: Errors | None = None, **more: Any
) -> Callable[[Handler], Route]:
    """The type of the handler's `query` says which parameters the route takes."""
    replies = reply if isinstance(reply, dict) else {"application/json": reply}
    return lambda handler: Route(method, path, get_type_hints(handler)["query"], handler, replies, errors or {}, **more)


def query_route(
    method: Method, path: str, ask: Callable[..., Any], errors: Errors, name: str = "", **more: Any
) -> Route:
    """Answers with `ask(context, *names in the path, query)`, whose types and docstring describe the route.

    One that has no `query` takes only `wait`. `name` is the operation's id, if that is not the function's name.
    """
    types = get_type_hints(ask)

    async def handler(request: AnyRequest, query: Any) -> Response[bytes]:
        given = [*path_names(request), *([query] if "query" in types else [])]
        return await answer(request, query.wait, lambda context: ask(context, *given))

    handler.__name__, handler.__doc__ = name or ask.__name__, ask.__doc__
    replies = {"application/json": get_args(types["return"]) or types["return"]}
    return Route(method, path, types.get("query", WaitQuery), handler, replies, errors, **more)


FILE_FAULTS = ("run_rewritten", "run_out_of_reach")  # Any route that reads a large run's items can give these.
NAMING_ERRORS = {404: ("run_not_found",), 409: ("ambiguous_run", *FILE_FAULTS)}
SUITE_ERRORS = {404: ("suite_not_found",), 409: ("ambiguous_suite",)}


def with_errors(errors: Errors, status: int, *codes: str) -> dict[int, tuple[str, ...]]:
    return {**errors, status: (*errors.get(status, ()), *codes)}
