"""Runs and comparisons, laid out for a terminal. Every string becomes a Text, so none is ever read as markup."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from rundelta.cli.output import harmless, write
from rundelta.model.problems import counted
from rundelta.replies.deltas import Delta
from rundelta.replies.runs import RunPage, RunSummary
from rundelta.replies.summary import ONLY_WARN, Finding, Summary
from rundelta.replies.text import summary_parts
from rundelta.replies.text.explanation import explanation_sections
from rundelta.replies.text.labels import label_sections
from rundelta.replies.text.metric_sections import trial_sections
from rundelta.replies.text.sections import Section

_SIGNAL_STYLES = {"regressed": "red", "improved": "green", "changed": "yellow"}
_STATE_STYLES = {"failed": "red", "partial": "yellow", "indexing": "dim"}
# In a pipe or a log, a line stays whole, so that grep finds it.
_UNWRAPPED = 10_000


def print_comparison(
    summary: Summary, origins: Iterable[str] = (), extra: Iterable[Section] = (), more: str = "--open shows them"
) -> None:
    """`origins` are lines on where the runs came from, and `more` says how to see the cases that are not listed."""
    heading, *rest = _comparison(summary, extra, more)
    print_parts([heading, *map(as_text, origins), *rest])


def print_verdict(passed: bool, lines: Sequence[str]) -> None:
    print_parts([as_text(lines[0], "bold green" if passed else "bold red"), *map(as_text, lines[1:]), ""])


def print_run(run: RunSummary) -> None:
    passing = "" if run.pass_rate is None else f", {run.pass_rate:.1%} pass"
    heading = as_text(f"{run.name}: {_state(run)}, {counted(run.items, 'item')}{passing}", "bold")
    problems = (as_text(line, "yellow") for line in summary_parts.run_problem_lines(run))
    print_parts([heading, *problems, as_text("It has no baseline to be compared with."), _link(run.url)])


def print_runs(page: RunPage) -> None:
    table = new_table(["Run", "Suite", "Modified", "State", "Items", "Passed", "Id"], right=("Items", "Passed"))
    for run in page.runs:
        problems = len(run.problems) + run.more_problems
        state = _state(run) + (f", {counted(problems, 'problem')}" if problems else "")
        passed = "" if run.pass_rate is None else f"{run.pass_rate:.1%}"
        names, facts = (run.path, run.suite.name, local_time(run.modified)), (f"{run.items:,}", passed, run.id)
        table.add_row(*map(as_text, names), as_text(state, _STATE_STYLES.get(run.state, "")), *map(as_text, facts))
    more = page.total - len(page.runs)
    print_parts([table, *([as_text(f"…and {more:,} more. Raise --limit, or narrow the list.", "dim")] if more else [])])


def local_time(moment: str) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M")


def print_parts(parts: Iterable[RenderableType]) -> None:
    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
    with console.capture() as captured:
        for part in parts:
            console.print(part, soft_wrap=isinstance(part, Text) and bool(part.no_wrap))
    write("".join(line.rstrip(" ") + "\n" for line in captured.get().splitlines()))


def as_text(text: str, style: str = "") -> Text:
    return Text(harmless(text), style)


def _link(text: str) -> Text:
    """Left to the terminal to wrap, so that a URL can still be clicked."""
    return Text(harmless(text), no_wrap=True)


def new_table(headings: Iterable[str], right: Iterable[str]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(as_text(heading), justify="right" if heading in right else "left", overflow="fold")
    return table


def section_parts(sections: Iterable[Section]) -> Iterator[RenderableType]:
    for section in sections:
        yield from ("", as_text(section.title, "bold"))
        if section.rows:
            table = new_table(section.headings, right=section.figures)
            for row in section.rows:
                table.add_row(*(as_text(cell, _SIGNAL_STYLES.get(cell, "")) for cell in row))
            yield table
        if section.remark:
            yield as_text(section.remark, "dim")


def _state(run: RunSummary) -> str:
    return f"indexing {run.progress:.0%}" if run.state == "indexing" else run.state


def _comparison(summary: Summary, extra: Iterable[Section], more: str) -> Iterator[RenderableType]:
    yield as_text(" → ".join(run.name for run in (summary.baseline, summary.candidate) if run), "bold")
    yield as_text(summary.note, "" if summary.comparable else "yellow")
    yield from (as_text(warning.detail, "yellow") for warning in summary.warnings if warning.code in ONLY_WARN)
    yield from (as_text(line, "yellow") for line in summary_parts.problem_lines(summary))
    if summary.pairing:
        yield as_text(summary.pairing.reason, "dim")
    yield from (as_text(line, "dim") for line in summary_parts.cluster_lines(summary.pairing))
    yield from ("", as_text(summary.assessment, "bold"))
    yield from section_parts(explanation_sections(summary))
    yield from _cases("Regressions", summary.regressions, summary.counts.regressed, "red", summary, more)
    yield from _cases("Fixes", summary.fixes, summary.counts.fixed, "green", summary, more)
    if summary.deltas:
        yield from ("", _metrics(summary.deltas))
    if summary.tradeoff and (summary.tradeoff.cost or summary.tradeoff.latency):
        yield from ("", as_text(summary.tradeoff.reading))
    yield from section_parts((*extra, *trial_sections(summary), *label_sections(summary)))
    yield from _differences(summary)
    yield from ("", _link(f"Next: {summary.next_step}"))
    if summary.compare_url:
        yield _link(f"Open: {summary.compare_url}")


def _cases(
    title: str, findings: list[Finding], total: int, colour: str, summary: Summary, more: str
) -> Iterator[RenderableType]:
    if not findings:
        return
    yield from ("", as_text(f"{title} ({total:,})", f"bold {colour}"))
    for finding in findings:
        remarks = [finding.assertion or "", *summary_parts.case_remarks(summary, finding)]
        key = as_text(finding.dataset_item_id, "bold")
        yield Text.assemble("- ", key, "  ", as_text(" ".join(filter(None, remarks)), "dim"))
        for label, said in summary_parts.case_lines(finding):
            yield Padding(Text.assemble((f"{label}: ", "dim"), as_text(said)), (0, 0, 0, 4), expand=False)
    if total > len(findings):
        yield as_text(f"…and {total - len(findings):,} more; {more}.", "dim")


def _metrics(rows: list[Delta]) -> Table:
    figures = ["Baseline", "Candidate", "Delta", "95% interval"]
    table = new_table(["Metric", *figures, "Signal"], right=figures)
    for row in rows:
        *texts, signal = summary_parts.metric_label(row), *summary_parts.metric_cells(row)
        table.add_row(*map(as_text, texts), as_text(signal, _SIGNAL_STYLES.get(signal, "dim")))
        for name, *cells in summary_parts.percentile_rows(row):
            table.add_row(*(as_text(cell, "dim") for cell in (f"  {name}", *cells)))
    return table


def _differences(summary: Summary) -> Iterator[RenderableType]:
    if not summary.metadata_diff:
        return
    yield from ("", as_text("What differs", "bold"))
    yield from (as_text(f"- {name}: {before} → {after}") for name, before, after in summary_parts.differences(summary))
    if more := len(summary.metadata_diff[summary_parts.DIFFERENCES_LISTED :]):
        yield as_text(f"…and {more} more; --json lists them.", "dim")
