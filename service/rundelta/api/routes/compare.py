"""Routes for comparisons."""

import logging
import re
from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar
from urllib.parse import quote

import orjson
from litestar import Response
from litestar.response import Stream

from rundelta.api.browsers import also_for_browsers, redirect
from rundelta.api.requests import AnyRequest, parameters, path_name
from rundelta.api.responses import SAFE_HEADERS
from rundelta.api.routing import NAMING_ERRORS, route, with_errors
from rundelta.api.runtime import answer, run_query, runtime_of
from rundelta.queries.compare import charts, pairs
from rundelta.queries.compare.charts import ValuesQuery
from rundelta.queries.compare.export import FILE_TYPES, export
from rundelta.queries.compare.gate import check_gate
from rundelta.queries.compare.opening import AUTO
from rundelta.queries.compare.sharing import share_comparison
from rundelta.queries.compare.summary import compare_runs
from rundelta.queries.context import Context
from rundelta.queries.parameters import (
    CaseQuery,
    CompareQuery,
    DeltasQuery,
    ExportQuery,
    GateQuery,
    PairsQuery,
    SnapshotQuery,
)
from rundelta.replies.charts import CaseValues
from rundelta.replies.deltas import Deltas, SlicePage
from rundelta.replies.pairs import Case, DiffPage, PairPage
from rundelta.replies.runs import Fields
from rundelta.replies.sharing import SharedComparison
from rundelta.replies.summary import Gate, Summary
from rundelta.store.bodies import FileChanged

log = logging.getLogger(__name__)

Q = TypeVar("Q", bound=CompareQuery)

BOTH = "/compare/{baseline}/{candidate}"
COMPARE_ERRORS = with_errors(NAMING_ERRORS, 400, "unknown_field", "unknown_metric")
_BELOW_ERRORS = with_errors(COMPARE_ERRORS, 409, "blocked", "no_baseline")
_PAGE_ERRORS = with_errors(with_errors(_BELOW_ERRORS, 409, "stale_cursor"), 400, "bad_cursor", "unknown_status")


def _names(request: AnyRequest) -> tuple[str, str]:
    return path_name(request, "baseline") if "baseline" in request.path_params else AUTO, path_name(
        request, "candidate"
    )


async def _answer(request: AnyRequest, query: Q, ask: Callable[[Context, str, str, Q], Any]) -> Response[bytes]:
    return await answer(request, query.wait, lambda context: ask(context, *_names(request), query))


@route("GET", BOTH, CompareQuery, Summary, COMPARE_ERRORS)
async def compare(request: AnyRequest, query: CompareQuery) -> Response[bytes]:
    """Compare two runs.

    A comparison that is `blocked` is still a 200, with one next step.
    """
    return await _answer(request, query, compare_runs)


@route("GET", "/compare/{candidate}", CompareQuery, Summary, COMPARE_ERRORS)
async def compare_with_baseline(request: AnyRequest, query: CompareQuery) -> Response[bytes]:
    """Compare a run with its baseline.

    That is the run its view file names, else its suite's pinned baseline, else the suite's last sound run.
    """
    return await _answer(request, query, compare_runs)


@route("GET", BOTH + "/pairs", PairsQuery, PairPage, _PAGE_ERRORS)
async def list_pairs(request: AnyRequest, query: PairsQuery) -> Response[bytes]:
    """Page both runs' items side by side."""
    return await _answer(request, query, pairs.list_pairs)


@route("GET", BOTH + "/diff", PairsQuery, DiffPage, _PAGE_ERRORS)
async def list_diff(request: AnyRequest, query: PairsQuery) -> Response[bytes]:
    """Page the changes alone.

    A case that only one run has comes only if `status` asks for it.
    """
    return await _answer(request, query, pairs.list_diff)


@route("GET", BOTH + "/deltas", DeltasQuery, {"application/json": (Deltas, SlicePage)}, _PAGE_ERRORS)
async def list_deltas(request: AnyRequest, query: DeltasQuery) -> Response[bytes]:
    """Give each metric's delta, or slice them by a field."""
    return await _answer(request, query, pairs.list_deltas)


@route("GET", BOTH + "/fields", CompareQuery, Fields, _BELOW_ERRORS)
async def list_fields(request: AnyRequest, query: CompareQuery) -> Response[bytes]:
    """Say what each field was taken for, with the two runs read together."""
    return await _answer(request, query, pairs.list_fields)


def _to_case_in_viewer(request: AnyRequest) -> Response[bytes]:
    given = parameters(request)
    *key_fields, case = [value for name, value in given if name == "key"] or [""]
    key_fields = [value for name, value in given if name == "pair_by"] or key_fields
    settings = [(name, value) for name, value in given if name not in ("key", "pair_by")]
    view = [("experiments", orjson.dumps(_names(request)).decode()), ("row", case)]
    return redirect(request, "default/experiments/-/compare", [*view, *(("key", f) for f in key_fields), *settings])


@also_for_browsers(_to_case_in_viewer)
@route("GET", BOTH + "/case", CaseQuery, Case, with_errors(_BELOW_ERRORS, 404, "case_not_found"), redirects=True)
async def get_case(request: AnyRequest, query: CaseQuery) -> Response[bytes]:
    """Give one pair whole, with every trial and word-level diffs.

    A browser is sent to the case in the viewer.
    """
    return await _answer(request, query, pairs.get_case)


@route("GET", BOTH + "/values", ValuesQuery, CaseValues, _BELOW_ERRORS)
async def list_values(request: AnyRequest, query: ValuesQuery) -> Response[bytes]:
    """Give each case's value in one metric on both sides, for a chart."""
    return await _answer(request, query, charts.list_values)


@route("GET", BOTH + "/snapshot", SnapshotQuery, SharedComparison, COMPARE_ERRORS)
async def get_snapshot(request: AnyRequest, query: SnapshotQuery) -> Response[bytes]:
    """Give the comparison with its items, as a share link carries it.

    It holds at most 10,000 pairs, within the size limit of a page.
    """
    return await _answer(request, query, share_comparison)


@route("GET", BOTH + "/gate", GateQuery, Gate, COMPARE_ERRORS)
async def gate(request: AnyRequest, query: GateQuery) -> Response[bytes]:
    """Check the comparison against policies.

    Every policy also fails on a blocked comparison, a run that is unfinished or was not all read, a candidate that
    lacks most cases, and a case that lost its score other than by a skip.
    """
    return await _answer(request, query, check_gate)


@route(
    "GET",
    BOTH + "/export",
    ExportQuery,
    {media_type: str for media_type, _ in FILE_TYPES.values()},
    with_errors(with_errors(_BELOW_ERRORS, 409, "still_indexing"), 400, "unknown_status"),
)
async def export_file(request: AnyRequest, query: ExportQuery) -> Response[Any]:
    """Stream the comparison as a file.

    `html` is the viewer with the comparison's snapshot inside. It opens offline, and says so if it holds only part.
    """
    runtime = runtime_of(request)
    file = await run_query(request, query.wait, lambda context: export(context, *_names(request), query))

    async def pieces() -> AsyncIterator[bytes]:
        # If the client leaves, the pieces are dropped, and dropping them closes their snapshot.
        try:
            while (piece := await runtime.in_thread(lambda: next(file.pieces, None))) is not None:
                yield piece
        except FileChanged as changed:
            log.warning("An export was broken off, because %r changed.", changed.run.path)
            raise  # Only a broken connection tells the client that its file is not whole.

    plain = re.sub(r"[^A-Za-z0-9._-]", "_", file.file_name)
    disposition = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(file.file_name, safe='')}"
    return Stream(pieces(), media_type=file.media_type, headers={"Content-Disposition": disposition} | SAFE_HEADERS)


ROUTES = [
    compare,
    compare_with_baseline,
    list_pairs,
    list_diff,
    list_deltas,
    list_fields,
    get_case,
    list_values,
    get_snapshot,
    gate,
    export_file,
]
