"""The viewer's page and its files, and the ways in which other routes take a browser there."""

from collections.abc import Iterable
from urllib.parse import quote, urlencode

from litestar import Response

from rundelta.api.requests import AnyRequest, path_names
from rundelta.api.responses import respond
from rundelta.api.routing import route
from rundelta.model.problems import Refusal, excerpt
from rundelta.queries.parameters import Query
from rundelta.viewer.assets import MEDIA_TYPES, static_files
from rundelta.viewer.pages import POLICY, served_page


def viewer_page(request: AnyRequest) -> Response[bytes]:
    headers = {"Content-Security-Policy": POLICY, "Referrer-Policy": "no-referrer"}
    return respond(request, served_page(_depth(request)), "text/html", **headers)


def to_run_in_viewer(request: AnyRequest) -> Response[bytes]:
    return redirect(request, "", [("run", path_names(request)[0])])


def redirect(request: AnyRequest, path: str, parameters: Iterable[tuple[str, str]]) -> Response[bytes]:
    """`path` is below the root. The address is relative, so that it holds below a proxy's prefix."""
    location = f"{'../' * _depth(request) or './'}{path}?{urlencode(list(parameters), quote_via=quote)}"
    return Response(b"", status_code=307, media_type="text/plain", headers={"Location": location})


def _depth(request: AnyRequest) -> int:
    return request.scope["raw_path"].count(b"/") - 1


@route("GET", "/", {"text/html": str}, for_browser=viewer_page)
async def open_viewer(request: AnyRequest, query: Query) -> Response[bytes]:
    """Open the viewer."""
    return viewer_page(request)


@route("GET", "/viewer/{folder}/{file}", dict.fromkeys(MEDIA_TYPES.values(), str), {404: ("file_not_found",)})
async def viewer_file(request: AnyRequest, query: Query) -> Response[bytes]:
    """Give one of the viewer's files."""
    name = "/".join(path_names(request))
    if name not in static_files():
        raise Refusal(404, "file_not_found", f'The viewer has no file "{excerpt(name)}".', "Load the page again.")
    return respond(request, static_files()[name].encode(), MEDIA_TYPES[name.rpartition(".")[2]])


ROUTES = [open_viewer, viewer_file]
