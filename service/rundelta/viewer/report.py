"""The matrix's report as one page."""

from msgspec import Struct

from rundelta.replies.matrix import Matrix, MatrixCase
from rundelta.viewer.assets import offline_page

# A frame takes on its page's policy, and a run's report has inline styles and scripts whose hashes we cannot list.
# The frame's sandbox keeps them from the page, and this keeps both from the network.
_WITH_FRAMES = (
    "default-src 'none'; base-uri about:; form-action 'none'; img-src data:; font-src data:; media-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)


class CaseTable(Struct, frozen=True):
    metric: str
    total: int
    cases: list[MatrixCase]


class OwnReport(Struct, frozen=True):
    """A run's own page, or why there is none."""

    html: str | None = None
    absence: str | None = None


def report_page(
    title: str, overview: str, matrix: Matrix, tables: list[CaseTable], reports: dict[str, OwnReport]
) -> bytes:
    data = {"title": title, "overview": overview, "matrix": matrix, "tables": tables, "reports": reports}
    policy = _WITH_FRAMES if any(report.html for report in reports.values()) else None
    return offline_page(title, "report/report.js", ["shared/theme.css", "report/report.css"], data, policy)
