"""The compare link: /{workspace}/experiments/{suite}/compare?experiments=["a","b"]."""

import re
from html import escape
from typing import Annotated

import msgspec
from litestar import Response

from rundelta.api.compare import COMPARE_ERRORS
from rundelta.api.requests import AnyRequest
from rundelta.api.responses import encode, respond
from rundelta.api.routing import route
from rundelta.api.runtime import run_query
from rundelta.model.problems import bad_parameter, excerpt
from rundelta.queries.context import Context
from rundelta.queries.markdown import metric_cells
from rundelta.queries.matchup import AUTO
from rundelta.queries.parameters import CompareQuery
from rundelta.queries.summary import compare_runs
from rundelta.replies.describe import doc
from rundelta.replies.summary import Summary

# Routing would take a workspace called "runs" for the route of that name, so every form is brought to one first.
ANY_FORM = re.compile(r"(?:/opik)?/[^/]+(?:/projects/[^/]+)?/experiments/([^/]+)/compare/?")
ROUTED_FORM = r"/default/experiments/\1/compare"

ForViewer = Annotated[str | None, doc("Opik's, for a viewer. It does not change the JSON.")]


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


_REPLIES = {"application/json": Summary, "text/html": str}


@route("GET", "/{workspace}/experiments/{suite}/compare", CompareUrlQuery, _REPLIES, COMPARE_ERRORS)
async def open_compare_url(request: AnyRequest, query: CompareUrlQuery) -> Response[bytes]:
    """Open a comparison's `compare_url`.

    A browser gets HTML, and anything else the comparison's JSON. Any workspace and suite will do, as will Opik's
    form with `/projects/{id}` after the workspace. One id is compared with its baseline.
    """
    names = _run_names(query.experiments)

    def ask(context: Context) -> Summary:
        return compare_runs(context, names[0] if len(names) == 2 else AUTO, names[-1], query)

    summary = await run_query(request, query.wait, ask)
    if "text/html" not in request.headers.get("accept", ""):
        return respond(request, encode(summary), Vary="Accept")
    page = _as_html(summary).encode()
    return respond(request, page, "text/html", Vary="Accept", **{"Content-Security-Policy": "default-src 'none'"})


def _run_names(experiments: str) -> list[str]:
    try:
        names = msgspec.json.decode(experiments, type=list[str])
    except (ValueError, RecursionError):
        names = [name.strip(" \"'") for name in experiments.strip("[] ").split(",")]  # Some clients leave ids unquoted.
    if not 1 <= len(names) <= 2 or not all(names):
        raise bad_parameter(f'experiments is "{excerpt(experiments)}".', 'Give one or two run ids, as in ["a","b"].')
    return names


def _as_html(summary: Summary) -> str:
    title = escape(" → ".join(run.name for run in (summary.baseline, summary.candidate) if run))
    parts = [f"<h1>{title}</h1>", *(f"<p>{escape(text)}</p>" for text in (summary.note, summary.assessment))]
    for heading, findings in (
        ("Regressions", summary.regressions),
        ("Fixes", summary.fixes),
        ("Failing", summary.failing),
    ):
        rows = (
            f'<li><a href="{escape(each.trace_url)}">{escape(each.dataset_item_id)}</a> '
            f"{escape(' · '.join(filter(None, (each.input, each.assertion, each.reason))))}</li>"
            for each in findings
        )
        parts += [f"<h2>{heading}</h2><ul>{''.join(rows)}</ul>"] if findings else []
    cells = ("".join(f"<td>{escape(cell)}</td>" for cell in (row.metric, *metric_cells(row))) for row in summary.deltas)
    head = "".join(
        f"<th>{name}</th>" for name in ("Metric", "Baseline", "Candidate", "Delta", "95% interval", "Signal")
    )
    parts += (
        [f"<h2>Metrics</h2><table><tr>{head}</tr><tr>{'</tr><tr>'.join(cells)}</tr></table>"] if summary.deltas else []
    )
    parts.append(f"<p>Next: {escape(summary.next_step)}</p>")
    return f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>{"".join(parts)}</html>'


ROUTES = [open_compare_url]
