"""A summary as Markdown, fit for a pull request comment. Text from a run never becomes markup."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from rundelta.model.metrics import PASS_RATE
from rundelta.replies.deltas import MOVED, Delta
from rundelta.replies.summary import ONLY_WARN, Finding, Summary
from rundelta.replies.text import summary_parts
from rundelta.replies.text.explanation import explanation_sections
from rundelta.replies.text.labels import label_sections
from rundelta.replies.text.metric_sections import trial_sections
from rundelta.replies.text.sections import Section

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#!]|:(?=//|\w+:)|(?<=www)\.", re.IGNORECASE)
_URL = re.compile(r"(?<=: )https?://\S+$")
_METRICS_LISTED = 60


def as_markdown(summary: Summary, with_links: bool = True, extra: Iterable[Section] = ()) -> str:
    """Leave links out where there is no daemon for them to lead to. The `extra` sections follow the metrics."""
    return "\n".join(_lines(summary, with_links, extra)) + "\n"


def _lines(summary: Summary, with_links: bool, extra: Iterable[Section]) -> Iterator[str]:
    names = [code(run.name) for run in (summary.baseline, summary.candidate) if run]
    yield f"## {' → '.join(names)}\n"
    yield f"{prose(summary.note)}\n"
    yield from (f"{prose(warning.detail)}\n" for warning in summary.warnings if warning.code in ONLY_WARN)
    if problems := summary_parts.problem_lines(summary):
        yield "".join(f"- {prose(line)}\n" for line in problems)
    yield from (f"{prose(line)}\n" for line in summary_parts.cluster_lines(summary.pairing))
    yield f"**{prose(summary.assessment)}**\n"
    yield from map(section_text, explanation_sections(summary))
    yield from _cases(summary, "Regressions", summary.regressions, summary.counts.regressed, with_links)
    yield from _cases(summary, "Fixes", summary.fixes, summary.counts.fixed, with_links)
    yield from _cases(summary, "First failures", summary.failing, None, with_links)
    yield from _metrics(summary.deltas)
    if summary.tradeoff and (summary.tradeoff.cost or summary.tradeoff.latency):
        yield f"{prose(summary.tradeoff.reading)}\n"
    yield from map(section_text, (*extra, *trial_sections(summary), *label_sections(summary)))
    if summary.metadata_diff:
        yield "### What differs\n"
        yield from (
            f"- {code(name)}: {code(old)} → {code(new)}" for name, old, new in summary_parts.differences(summary)
        )
        yield _more(len(summary.metadata_diff) - summary_parts.DIFFERENCES_LISTED)
    yield f"Next: {prose(_URL.sub('', summary.next_step).removesuffix(': '))}"
    if summary.compare_url and with_links:
        yield f"\n{_link('Open the comparison', summary.compare_url)}"


def _cases(summary: Summary, title: str, findings: list[Finding], total: int | None, with_links: bool) -> Iterator[str]:
    if not findings:
        return
    yield f"### {title}{f' ({total:,})' if total else ''}\n"
    yield "| Case | Input | Output | Assertion | Reason |"
    yield "|---|---|---|---|---|"
    for finding in findings:
        case = _link(code(finding.dataset_item_id), finding.trace_url) if with_links else code(finding.dataset_item_id)
        assertion = " ".join(filter(None, [code(finding.assertion), *summary_parts.case_remarks(summary, finding)]))
        outputs = " → ".join(map(code, summary_parts.outputs(finding)))
        yield _row([case, code(finding.input), outputs, assertion, code(finding.reason)])
    yield _more((total or 0) - len(findings))


def _metrics(rows: list[Delta]) -> Iterator[str]:
    """A forge limits a comment's length, so of very many metrics some that gave no signal are left out."""
    if not rows:
        return
    by_weight = sorted(rows, key=lambda row: (row.metric != PASS_RATE, not _has_moved(row), row.signal == "unchanged"))
    kept = {row.metric for place, row in enumerate(by_weight) if place < _METRICS_LISTED or _has_moved(row)}
    yield "### Metrics\n"
    yield "| Metric | Baseline | Candidate | Delta | 95% interval | Signal |"
    yield "|---|--:|--:|--:|--:|---|"
    for row in (row for row in rows if row.metric in kept):
        yield _row([code(summary_parts.metric_label(row)), *map(_no_formula, summary_parts.metric_cells(row))])
        yield from (
            _row([f"&emsp;{name}", *map(_no_formula, cells)]) for name, *cells in summary_parts.percentile_rows(row)
        )
    yield f"\n…and {len(rows) - len(kept):,} more, with no signal.\n" if len(kept) < len(rows) else ""


def _has_moved(row: Delta) -> bool:
    return row.signal in MOVED or row.caveat is not None


def _no_formula(cell: str) -> str:
    """A forge sets what stands between two dollar signs as mathematics."""
    return cell.replace("$", "\\$")


def section_text(section: Section) -> str:
    escapes = [code if heading in section.quoted else prose for heading in section.headings]
    lines = [f"### {prose(section.title)}", ""]
    if section.rows:
        rule = "".join("--:|" if heading in section.figures else "---|" for heading in section.headings)
        rows = (_row([escape(cell) for escape, cell in zip(escapes, row, strict=True)]) for row in section.rows)
        lines += [_row(list(map(prose, section.headings))), f"|{rule}", *rows, ""]
    return "\n".join(lines + ([prose(section.remark), ""] if section.remark else []))


def _more(count: int) -> str:
    return f"\n…and {count:,} more.\n" if count > 0 else ""


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _link(label: str, url: str) -> str:
    return f"[{label}]({quote(url, safe=':/?&=%#@+,;')})"


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text).strip()


def prose(text: str) -> str:
    # A forge finds @mentions after the Markdown is rendered, so only a word joiner stops one.
    return _MARKUP.sub(lambda found: "\\" + found[0], _one_line(text)).replace("@", "@\u2060")


def code(text: str | None) -> str:
    """A code span, in which nothing is a link, a mention or markup. A table would still split it at a bar."""
    line = re.sub(r"\\*\|", lambda found: "\\\u2060" * (len(found[0]) - 1) + "\\|", _one_line(text or ""))
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    padding = " " if "`" in line else ""
    return f"{fence}{padding}{line}{padding}{fence}" if line else ""
