"""The compare link: /{workspace}/experiments/{suite}/compare?experiments=["a","b"]."""

import re
from collections.abc import Iterable
from typing import Annotated
from urllib.parse import quote

import msgspec
from litestar import Response

from rundelta.api.requests import AnyRequest, parameters
from rundelta.api.routes.compare import COMPARE_ERRORS
from rundelta.api.routes.viewer import redirect, viewer_page
from rundelta.api.routing import route
from rundelta.api.runtime import answer, runtime_of
from rundelta.model.problems import bad_parameter, excerpt
from rundelta.queries.compare.opening import AUTO
from rundelta.queries.compare.summary import compare_runs
from rundelta.queries.parameters import CompareQuery
from rundelta.replies.describe import doc
from rundelta.replies.summary import Summary

# Routing would take a workspace called "runs" for the route of that name, so every form is brought to one first.
ANY_FORM = re.compile(r"(?:/opik)?/[^/]+(?:/projects/[^/]+)?/experiments/([^/]+)/compare/?")
ROUTED_FORM = r"/default/experiments/\1/compare"

_VERSIONS = "`ID:LASTING_ID`, for each of those runs that means one content and not whatever its file holds now."
ForViewer = Annotated[str | None, doc("Part of a viewer's state. It does not change the JSON.")]


class CompareUrlQuery(CompareQuery, frozen=True, kw_only=True):
    experiments: Annotated[str, doc("A JSON array of run ids, the baseline first.", '["9c2e51d07a44","3f9a1c0b7d2e"]')]
    versions: Annotated[tuple[str, ...], doc(_VERSIONS, ["3f9a1c0b7d2e:3f9a1c0b7d2e-6a1f03c2b9e41"])] = ()
    tab: ForViewer = None
    page: ForViewer = None
    size: ForViewer = None
    search: ForViewer = None
    row: ForViewer = None
    height: ForViewer = None
    filters: ForViewer = None
    sorting: ForViewer = None
    trace: ForViewer = None
    span: ForViewer = None
    diff: ForViewer = None
    status: ForViewer = None
    sort: ForViewer = None
    fields: ForViewer = None
    metric: ForViewer = None
    loaded: ForViewer = None
    changes: ForViewer = None
    more: ForViewer = None
    trial: ForViewer = None


def _run_names(experiments: str) -> list[str]:
    try:
        return msgspec.json.decode(experiments, type=list[str])
    except (ValueError, RecursionError):
        return [name.strip(" \"'") for name in experiments.strip("[] ").split(",")]  # Some clients leave ids unquoted.


def _as_compared(names: list[str], versions: Iterable[str]) -> list[str]:
    lasting = {file: content for file, _, content in (each.partition(":") for each in versions)}
    return [(lasting.get(file) or file) + dot + part for file, dot, part in (name.partition(".") for name in names)]


def _for_browser(request: AnyRequest) -> Response[bytes]:
    given = list(parameters(request))
    names = _run_names(dict(given).get("experiments", ""))
    meant = _as_compared(names, (value for name, value in given if name == "versions"))
    holders = map(runtime_of(request).service.holder, meant)
    if meant != names and [run and run.id for run in holders] != names:  # The viewer goes by `experiments` alone.
        rest = [(name, value) for name, value in given if name not in ("experiments", "versions")]
        path = f"default/experiments/{quote(request.path_params['suite'], safe='')}/compare"
        return redirect(request, path, [("experiments", msgspec.json.encode(meant).decode()), *rest])
    return redirect(request, "matrix/report", [("runs", ",".join(names))]) if len(names) > 2 else viewer_page(request)


_PATH = "/{workspace}/experiments/{suite}/compare"
_REPLIES = {"application/json": Summary, "text/html": str}


@route("GET", _PATH, _REPLIES, COMPARE_ERRORS, redirects=True, for_browser=_for_browser)
async def open_compare_url(request: AnyRequest, query: CompareUrlQuery) -> Response[bytes]:
    """Open a comparison's `compare_url`.

    A browser gets the viewer, and anything else the comparison's JSON. Any workspace and suite will do, as will
    Opik's form with `/projects/{id}` after the workspace. One id is compared with its baseline. Three or more lead
    to `/matrix`, or for a browser to its report.
    """
    names = _as_compared(_run_names(query.experiments), query.versions)
    if not names or not all(names):
        raise bad_parameter(f'experiments is "{excerpt(query.experiments)}".', 'Give run ids, as in ["a","b"].')
    if len(names) > 2:
        return redirect(request, "matrix", [("runs", ",".join(names))])
    baseline = names[0] if len(names) == 2 else AUTO
    return await answer(request, query.wait, lambda context: compare_runs(context, baseline, names[-1], query))


ROUTES = [open_compare_url]
