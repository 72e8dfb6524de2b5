"""What a browser gets from the routes whose links are handed to people: the viewer, in place of JSON."""

from collections.abc import Iterable
from urllib.parse import quote, urlencode

from litestar import Response

from rundelta.api.requests import AnyRequest, path_name
from rundelta.api.responses import respond
from rundelta.viewer.pages import POLICY, served_page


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
