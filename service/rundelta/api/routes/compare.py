"""Routes for comparisons."""

import logging
import re
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote

import orjson
from litestar import Response
from litestar.response import Stream

from rundelta.api.requests import AnyRequest, parameters, path_names
from rundelta.api.responses import SAFE_HEADERS
from rundelta.api.routes.viewer import redirect
from rundelta.api.routing import NAMING_ERRORS, query_route, route, with_errors
from rundelta.api.runtime import run_query, runtime_of
from rundelta.queries.compare import case, deltas, pairs
from rundelta.queries.compare.export import FILE_TYPES, export
from rundelta.queries.compare.gate import check_gate
from rundelta.queries.compare.sharing import share_comparison
from rundelta.queries.compare.summary import compare_runs, compare_with_baseline
from rundelta.queries.parameters import ExportQuery
from rundelta.store.bodies import FileChanged

log = logging.getLogger(__name__)


BOTH = "/compare/{baseline}/{candidate}"
COMPARE_ERRORS = with_errors(NAMING_ERRORS, 400, "unknown_field", "unknown_metric")
_BELOW_ERRORS = with_errors(COMPARE_ERRORS, 409, "blocked", "no_baseline")
_PAGE_ERRORS = with_errors(with_errors(_BELOW_ERRORS, 409, "stale_cursor"), 400, "bad_cursor", "unknown_status")
_CASE_ERRORS = with_errors(with_errors(_BELOW_ERRORS, 404, "case_not_found"), 409, "case_too_large")
_EXPORT_ERRORS = with_errors(with_errors(_BELOW_ERRORS, 409, "still_indexing"), 400, "unknown_status")


def _to_case_in_viewer(request: AnyRequest) -> Response[bytes]:
    given = parameters(request)
    *key_fields, row = [value for name, value in given if name == "key"] or [""]
    key_fields = [value for name, value in given if name == "pair_by"] or key_fields
    settings = [(name, value) for name, value in given if name not in ("key", "pair_by")]
    view = [("experiments", orjson.dumps(path_names(request)).decode()), ("row", row)]
    return redirect(request, "default/experiments/-/compare", [*view, *(("key", f) for f in key_fields), *settings])


@route("GET", BOTH + "/export", {media_type: str for media_type, _ in FILE_TYPES.values()}, _EXPORT_ERRORS)
async def export_file(request: AnyRequest, query: ExportQuery) -> Response[Any]:
    """Stream the comparison as a file.

    `html` is the viewer with the comparison's snapshot inside. It opens offline, and says so if it holds only part.
    """
    runtime = runtime_of(request)
    baseline, candidate = path_names(request)
    file = await run_query(request, query.wait, lambda context: export(context, baseline, candidate, query))

    async def pieces() -> AsyncIterator[bytes]:
        # If the client leaves, the pieces are dropped, and dropping them closes their snapshot.
        try:
            while (piece := await runtime.next_piece(file.pieces)) is not None:
                yield piece
        except FileChanged as changed:
            log.warning("An export was broken off, because %r changed.", changed.run.path)
            raise  # Only a broken connection tells the client that its file is not whole.

    plain = re.sub(r"[^A-Za-z0-9._-]", "_", file.file_name)
    disposition = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(file.file_name, safe='')}"
    return Stream(pieces(), media_type=file.media_type, headers={"Content-Disposition": disposition} | SAFE_HEADERS)


ROUTES = [
    query_route("GET", BOTH, compare_runs, COMPARE_ERRORS, name="compare"),
    query_route("GET", "/compare/{candidate}", compare_with_baseline, COMPARE_ERRORS),
    query_route("GET", BOTH + "/pairs", pairs.list_pairs, _PAGE_ERRORS),
    query_route("GET", BOTH + "/diff", pairs.list_diff, _PAGE_ERRORS),
    query_route("GET", BOTH + "/deltas", deltas.list_deltas, _PAGE_ERRORS),
    query_route("GET", BOTH + "/fields", pairs.list_fields, _BELOW_ERRORS),
    query_route("GET", BOTH + "/case", case.get_case, _CASE_ERRORS, redirects=True, for_browser=_to_case_in_viewer),
    query_route("GET", BOTH + "/values", deltas.list_values, _BELOW_ERRORS),
    query_route("GET", BOTH + "/snapshot", share_comparison, COMPARE_ERRORS, name="get_snapshot"),
    query_route("GET", BOTH + "/gate", check_gate, COMPARE_ERRORS, name="gate"),
    export_file,
]
