"""Gathers what the matrix's offline report shows."""

import os
from collections.abc import Iterator

from rundelta.analysis.matrix.cases import case_rows
from rundelta.ingest.folders.companions import read_inside
from rundelta.ingest.folders.paths import joined
from rundelta.model.limits import MB
from rundelta.model.runs import Run
from rundelta.queries.context import Context
from rundelta.queries.matrix.cases import chosen_cases
from rundelta.queries.matrix.opening import OpenMatrix, from_matrix
from rundelta.queries.matrix.parameters import ReportQuery
from rundelta.queries.matrix.selection import select_runs
from rundelta.queries.matrix.summary import completed, describe_matrix
from rundelta.replies.matrix import Matrix
from rundelta.viewer.pages import CaseTable, OwnReport, report_page

OWN_REPORT = "report.html"

_MOST_TABLES = 20
_MOST_ROWS = 200
_MOST_CELLS = 4000
# Past this a browser is slow to open the page.
_OWN_REPORTS_MB = 64


def make_report(context: Context, query: ReportQuery) -> tuple[Matrix, bytes]:
    """The matrix, and the page that shows it."""
    selection = select_runs(context, query.runs, query.suite, query.folder)
    # The matrix gets no links: the page is handed on, and should not say where the daemon is.
    matrix, tables, runs = from_matrix(context, query, selection, "report", _contents)
    matrix = completed(context, query, selection, matrix)
    return matrix, report_page(query.title, query.overview, matrix, tables, _own_reports(context, runs))


def _contents(opened: OpenMatrix) -> tuple[Matrix, list[CaseTable], list[Run]]:
    return describe_matrix(opened), list(_case_tables(opened)), [named.run for named in opened.runs]


def _case_tables(opened: OpenMatrix) -> Iterator[CaseTable]:
    """The cases on which groups differ most; of a lone group, the worst."""
    standings, groups = opened.standings, len(opened.grouping.groups)
    scores = sorted(standings.scores, key=lambda row: -(row.spread or 0))
    telling = (row for row in (standings.primary, *scores) if row and (row.differing_cases or groups == 1))
    rows = {row.metric.name: row for row in telling}
    for name, row in list(rows.items())[:_MOST_TABLES]:
        chosen = chosen_cases(opened, row.metric, "spread" if groups > 1 else "worst", only_differing=groups > 1)
        if len(shown := chosen[: min(_MOST_ROWS, _MOST_CELLS // groups + 1)]):
            yield CaseTable(name, len(chosen), case_rows(opened.grouping, row.metric, shown, standings.order))


def _own_reports(context: Context, runs: list[Run]) -> dict[str, OwnReport]:
    reports = {}
    room = _OWN_REPORTS_MB * MB
    for run in runs:
        path = joined(os.path.dirname(run.whole_path), os.fsencode(OWN_REPORT))
        if not run.is_directory or run.version or not os.path.lexists(path):
            reports[run.id] = OwnReport(absence="This run has no HTML report of its own.")
            continue
        try:
            data = read_inside(path, context.service.roots, room + 1)
            if len(data) > room:
                raise ValueError(f"the runs' own reports may take {_OWN_REPORTS_MB} MB in all")
            if not data.strip():
                raise ValueError("it is empty")
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            reports[run.id] = OwnReport(absence=f"{run.path}/{OWN_REPORT} is not shown here: {cause}.")
        else:
            room -= len(data)
            reports[run.id] = OwnReport(html=data.decode("utf-8-sig", "replace"))
    return reports
