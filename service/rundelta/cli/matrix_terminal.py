"""A matrix, laid out for a terminal."""

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from rundelta.analysis.matrix.amounts import dollars, in_unit
from rundelta.cli.output import harmless
from rundelta.cli.terminal import as_text, new_table, print_parts
from rundelta.model.problems import counted, listed
from rundelta.replies.matrix import Matrix, MatrixGroup, MatrixMetric

_GROUPS_LISTED = 20
_SCORES_LISTED = 3
_NONE = "-"


def print_matrix(matrix: Matrix, ending: str) -> None:
    runs, by = {run for group in matrix.groups for run in group.runs}, matrix.group_by.split(",")
    size = f"{counted(len(runs), 'run')} in {counted(len(matrix.groups), 'group')}, by {', '.join(by)}"
    parts: list[RenderableType] = [as_text(size, "bold")]
    if others := [field for field in matrix.varies if field not in by]:
        parts.append(as_text(f"The runs also differ in {listed(others, 5)}.", "dim"))
    metrics = _leading_metrics(matrix)
    parts += ["", _figures(matrix, metrics)]
    more = len(matrix.groups[_GROUPS_LISTED:]), len(matrix.metrics) - len(metrics)
    if rest := [counted(count, f"more {noun}") for count, noun in zip(more, ("group", "metric"), strict=True) if count]:
        parts.append(as_text(f"The page has {' and '.join(rest)}.", "dim"))
    parts += ["", *map(as_text, matrix.analysis["bottom_line"].text.splitlines())]
    print_parts([*parts, "", Text(harmless(ending), no_wrap=True)])


def _leading_metrics(matrix: Matrix) -> list[MatrixMetric]:
    """The primary one, the scores on which the groups differ most, and a timing."""
    known = {metric.name: metric for metric in matrix.metrics}
    scores = [name for name, metric in known.items() if metric.kind == "quality"]
    timings = sorted((m for m in matrix.metrics if m.kind == "latency"), key=lambda metric: metric.per != "case")
    leading = list(dict.fromkeys(filter(None, [matrix.primary, *matrix.discriminating, *scores])))[:_SCORES_LISTED]
    return [known[name] for name in dict.fromkeys([*leading, *(metric.name for metric in timings[:1])])]


def _figures(matrix: Matrix, metrics: list[MatrixMetric]) -> Table:
    groups = matrix.groups[:_GROUPS_LISTED]
    columns = [
        ("Runs", [as_text(f"{len(group.runs):,}") for group in groups]),
        ("Cases", [as_text(f"{group.cases:,}") for group in groups]),
        *(
            (metric.name, [_figure(metric, group, metric.name == matrix.primary) for group in groups])
            for metric in metrics
        ),
    ]
    if any(group.cost_per_case is not None for group in groups):
        costs = (_NONE if group.cost_per_case is None else dollars(group.cost_per_case) for group in groups)
        columns.append(("Cost a case", list(map(as_text, costs))))
    figures = [heading for heading, _ in columns]
    if any(group.badges for group in groups):
        columns.append(("", [as_text(", ".join(group.badges)) for group in groups]))
    table = new_table(["Group", *(heading for heading, _ in columns)], right=figures)
    for group, *cells in zip(groups, *(cells for _, cells in columns), strict=True):
        table.add_row(as_text(group.name), *cells)
    return table


def _figure(metric: MatrixMetric, group: MatrixGroup, with_range: bool) -> Text:
    """Coloured only where the gap is beyond noise."""
    figure = group.metrics[metric.name]
    mean, low, high = (_NONE if v is None else in_unit(metric.unit, v) for v in (figure.mean, figure.min, figure.max))
    style = "green" if group.name in metric.clearly_best else "red" if group.name in metric.clearly_worst else ""
    return Text.assemble(as_text(mean, style), as_text(f" ({low} to {high})" * (with_range and low != high), "dim"))
