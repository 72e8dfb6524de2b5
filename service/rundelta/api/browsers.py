"""Routes whose links are handed to people: a program gets their JSON, and a browser is taken to the viewer."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from litestar import Response
from litestar.handlers import HTTPRouteHandler

from rundelta.api.requests import AnyRequest, path_name
from rundelta.api.responses import respond
from rundelta.api.routing import Route
from rundelta.viewer.pages import POLICY, served_page

ForBrowser = Callable[[AnyRequest], Response[Any]]


@dataclass(frozen=True, kw_only=True)
class _AlsoForBrowsers(Route):
    for_browser: ForBrowser

    def for_litestar(self) -> HTTPRouteHandler:
        for_programs = super().for_litestar()

        async def handle(request: AnyRequest) -> Response[Any]:
            # A browser's parameters are not checked here: the viewer explains a wrong one better than JSON would.
            is_browser = "text/html" in request.headers.get("accept", "")
            response: Response[Any] = self.for_browser(request) if is_browser else await for_programs.fn(request)
            response.set_header("Vary", "Accept")
            return response

        return HTTPRouteHandler(list(for_programs.paths), http_method=self.method, status_code=200)(handle)


def also_for_browsers(for_browser: ForBrowser) -> Callable[[Route], Route]:
    return lambda route: _AlsoForBrowsers(**vars(route), for_browser=for_browser)


def viewer_page(request: AnyRequest) -> Response[bytes]:
    headers = {"Content-Security-Policy": POLICY, "Referrer-Policy": "no-referrer"}
    return respond(request, served_page(_depth(request)), "text/html", **headers)


def to_run_in_viewer(request: AnyRequest) -> Response[bytes]:
    return redirect(request, "", [("run", path_name(request, "run"))])


def redirect(request: AnyRequest, path: str, parameters: Iterable[tuple[str, str]]) -> Response[bytes]:
    """`path` is below the root. The address is relative, so that it holds below a proxy's prefix."""
    location = f"{'../' * _depth(request) or './'}{path}?{urlencode(list(parameters), quote_via=quote)}"
    return Response(b"", status_code=307, media_type="text/plain", headers={"Location": location})


def _depth(request: AnyRequest) -> int:
    return request.scope["raw_path"].count(b"/") - 1
