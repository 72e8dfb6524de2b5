"""Routes for the viewer's page and its files."""

from litestar import Response

from rundelta.api.browsers import viewer_page
from rundelta.api.requests import AnyRequest, path_name
from rundelta.api.responses import respond
from rundelta.api.routing import route
from rundelta.model.problems import Refusal, excerpt
from rundelta.queries.parameters import Query
from rundelta.viewer.assets import MEDIA_TYPES, static_files


@route("GET", "/", {"text/html": str}, for_browser=viewer_page)
async def open_viewer(request: AnyRequest, query: Query) -> Response[bytes]:
    """Open the viewer."""
    return viewer_page(request)


@route("GET", "/viewer/{folder}/{file}", dict.fromkeys(MEDIA_TYPES.values(), str), {404: ("file_not_found",)})
async def viewer_file(request: AnyRequest, query: Query) -> Response[bytes]:
    """Give one of the viewer's files."""
    name = f"{path_name(request, 'folder')}/{path_name(request, 'file')}"
    if name not in static_files():
        raise Refusal(404, "file_not_found", f'The viewer has no file "{excerpt(name)}".', "Load the page again.")
    return respond(request, static_files()[name].encode(), MEDIA_TYPES[name.rpartition(".")[2]])


ROUTES = [open_viewer, viewer_file]
