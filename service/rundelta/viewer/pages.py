"""The viewer's page, as the daemon serves it and as it is saved, and the matrix's report."""

from functools import cache
from typing import Any

from msgspec import Struct

from rundelta.replies.matrix import Matrix, MatrixCase
from rundelta.viewer.assets import LOCKED_DOWN, modules_of, offline_page

POLICY = (
    f"{LOCKED_DOWN}; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-ancestors 'none'"
)
_STYLES = ("shared/theme.css", "shared/viewer.css", "compare/case.css", "compare/labels.css")
# A frame takes on its page's policy, and a run's report has inline styles and scripts whose hashes we cannot list.
# The frame's sandbox keeps them from the page, and this keeps both from the network.
_WITH_FRAMES = (
    "default-src 'none'; base-uri about:; form-action 'none'; img-src data:; font-src data:; media-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)


@cache
def served_page(depth: int) -> bytes:
    """For an address `depth` folders below the root. Links are relative, so that they hold below a proxy's prefix."""
    folder = "../" * depth + "viewer"
    styles = "\n".join(f'<link rel="stylesheet" href="{folder}/{name}">' for name in _STYLES)
    # Without these the browser would learn of each level of imports only after fetching the one before.
    modules = "\n".join(f'<link rel="modulepreload" href="{folder}/{name}">' for name in modules_of("start/served.js"))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>rundelta</title>
<link rel="icon" href="{folder}/shared/icon.svg">
{styles}
{modules}
<script type="module" src="{folder}/start/served.js"></script>
</head>
<body>
<noscript>The viewer needs JavaScript. A program gets JSON: see /openapi.json.</noscript>
</body>
</html>
""".encode()


def saved_page(title: str, snapshot: Any) -> bytes:
    return offline_page(title, "start/saved.js", _STYLES, snapshot)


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
