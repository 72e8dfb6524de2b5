"""The compare link: /{workspace}/experiments/{suite}/compare?experiments=["a","b"]."""

import re
from typing import Annotated

import msgspec
from litestar import Response

from rundelta.api.requests import AnyRequest, parameters
from rundelta.api.routes.compare import COMPARE_ERRORS
from rundelta.api.routes.viewer import redirect, viewer_page
from rundelta.api.routing import route
from rundelta.api.runtime import answer
from rundelta.model.problems import bad_parameter, excerpt
from rundelta.queries.compare.opening import AUTO
from rundelta.queries.compare.summary import compare_runs
from rundelta.queries.parameters import CompareQuery
from rundelta.replies.describe import doc
from rundelta.replies.summary import Summary

# Routing would take a workspace called "runs" for the route of that name, so every form is brought to one first.
ANY_FORM = re.compile(r"(?:/opik)?/[^/]+(?:/projects/[^/]+)?/experiments/([^/]+)/compare/?")
ROUTED_FORM = r"/default/experiments/\1/compare"

ForViewer = Annotated[str | None, doc("Part of a viewer's state. It does not change the JSON.")]


class CompareUrlQuery(CompareQuery, frozen=True, kw_only=True):
    experiments: Annotated[str, doc("A JSON array of run ids, the baseline first.", '["9c2e51d07a44","3f9a1c0b7d2e"]')]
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


def _for_browser(request: AnyRequest) -> Response[bytes]:
    names = _run_names(dict(parameters(request)).get("experiments", ""))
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
    names = _run_names(query.experiments)
    if not names or not all(names):
        raise bad_parameter(f'experiments is "{excerpt(query.experiments)}".', 'Give run ids, as in ["a","b"].')
    if len(names) > 2:
        return redirect(request, "matrix", [("runs", ",".join(names))])
    baseline = names[0] if len(names) == 2 else AUTO
    return await answer(request, query.wait, lambda context: compare_runs(context, baseline, names[-1], query))


ROUTES = [open_compare_url]
