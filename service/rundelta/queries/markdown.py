"""A summary as Markdown, fit for a pull request comment. Text from a run never becomes markup."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from rundelta.compare.wording import figure
from rundelta.replies.deltas import Delta
from rundelta.replies.summary import Finding, Summary

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#!]|:(?=//|\w+:)|(?<=www)\.", re.IGNORECASE)
_URL = re.compile(r"(?<=: )https?://\S+$")


def as_markdown(summary: Summary, with_links: bool = True) -> str:
    """Leave links out where there is no daemon for them to lead to."""
    return "\n".join(_lines(summary, with_links)) + "\n"


def _lines(summary: Summary, with_links: bool) -> Iterator[str]:
    names = [code(run.name) for run in (summary.baseline, summary.candidate) if run]
    yield f"## {' → '.join(names)}\n"
    yield f"{prose(summary.note)}\n"
    yield from (f"{prose(w.detail)}\n" for w in summary.warnings if w.code in ("lost_scores", "mixed_cost_sources"))
    yield f"**{prose(summary.assessment)}**\n"
    yield from _cases("Regressions", summary.regressions, summary.counts.regressed, with_links)
    yield from _cases("Fixes", summary.fixes, summary.counts.fixed, with_links)
    yield from _cases("Failing", summary.failing, len(summary.failing), with_links)
    if summary.deltas:
        yield "### Metrics\n"
        yield "| Metric | Baseline | Candidate | Delta | 95% interval | Signal |"
        yield "|---|--:|--:|--:|--:|---|"
        yield from (_row([code(row.metric), *metric_cells(row)]) for row in summary.deltas)
        yield ""
    if summary.tradeoff and (summary.tradeoff.cost or summary.tradeoff.latency):
        yield f"{prose(summary.tradeoff.reading)}\n"
    yield f"Next: {prose(_URL.sub('', summary.next_step).removesuffix(': '))}"
    if summary.compare_url and with_links:
        yield f"\n{_link('Open the comparison', summary.compare_url)}"


def _cases(title: str, findings: list[Finding], total: int, with_links: bool) -> Iterator[str]:
    if not findings:
        return
    yield f"### {title} ({total:,})\n"
    yield "| Case | Input | Assertion | Reason |"
    yield "|---|---|---|---|"
    for each in findings:
        case = _link(code(each.dataset_item_id), each.trace_url) if with_links else code(each.dataset_item_id)
        yield _row([case, code(each.input), code(each.assertion), code(each.reason)])
    yield f"\n…and {total - len(findings):,} more.\n" if total > len(findings) else ""


def metric_cells(row: Delta) -> list[str]:
    """Baseline, candidate, delta, interval and signal, as text that holds nothing from a run."""
    if row.baseline is None or row.candidate is None or row.delta is None:
        change = "not recorded on both sides" if row.transitions is None else f"{row.pairs - row.unchanged:,} moved"
        return ["", "", change, "", row.signal or ""]
    interval = row.test.interval if row.test else None
    if row.metric == "pass_rate":
        reach = "{:+.1f} to {:+.1f}".format(*(100 * bound for bound in interval)) if interval else ""
        return [
            f"{row.baseline:.1%}",
            f"{row.candidate:.1%}",
            f"{100 * row.delta:+.1f} points",
            reach,
            row.signal or "",
        ]
    if interval and row.test and row.test.scale == "ratio":
        reach = "{:+.1%} to {:+.1%} a case".format(*(bound - 1 for bound in interval))
    else:
        reach = " to ".join(map(_signed, interval or ()))
    change = _signed(row.delta) + ("" if row.percent is None else f" ({row.percent:+,.1f}%)")
    return [figure(row.baseline), figure(row.candidate), change, reach, row.signal or ""]


def _signed(value: float) -> str:
    return f"{'+' if value > 0 else ''}{figure(value)}"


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
