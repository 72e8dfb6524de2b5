"""Patterns and failure groups in words."""

from collections.abc import Iterator

from rundelta.model.metrics import PASS_RATE
from rundelta.model.problems import counted, excerpt
from rundelta.replies.explanation import Pattern
from rundelta.replies.summary import Summary
from rundelta.replies.text.sections import Section

_PHRASES = {
    "words": '"{value}" in {field}',
    "parts": '"{value}" in {field}',
    "tags": '"{value}" among {field}',
    "length": "{field} of {operator}{value} characters",
}
_SPREADS = {
    "even": "The regressions are spread evenly: no group of cases has clearly more than its share.",
    "sampled": "No group of cases stands out, but texts were searched in a small sample, which can miss a rare word.",
    "unclear": "The regressions are not spread evenly, but no group of cases clearly fell further than the rest.",
    "clustered": "The regressions come in clusters that share {by}, and nothing wider sets those apart.",
}
_LEAD = "The regressions are not spread evenly: they go with {by}, which is not known to describe the cases."


def condition_words(facet: str, field: str, operator: str, value: str) -> str:
    phrase = _PHRASES.get(facet, "{field}{operator}{value}" if value else "no {field}")
    if facet == "length":
        operator = "under " if operator == "<" else "at least "
    return phrase.format(field=excerpt(field, 60), operator=operator, value=excerpt(value, 60))


def pattern_sentence(summary: Summary) -> str:
    """Ends the assessment."""
    spread = summary.spread
    how = ""
    if spread:
        wording = _LEAD if spread.kind == "unclear" and spread.by else _SPREADS.get(spread.kind, "")
        how = wording.format(by=excerpt(spread.by or "", 80))
    return " ".join(filter(None, [how, *(_sentence(summary, first) for first in summary.patterns[:1])]))


def _sentence(summary: Summary, pattern: Pattern) -> str:
    is_loss = pattern.moved == "worse"
    count, total = (pattern.regressions, summary.counts.regressed) if is_loss else (pattern.fixes, summary.counts.fixed)
    nouns = ("regression", "regressions") if is_loss else ("fix", "fixes")
    share = f"hold {'all' if count == total else f'{count:,} of the'} {counted(total, *nouns)}"
    own, rest = _changes(pattern)
    figures = f": {excerpt(pattern.metric, 40)} {own}, against {rest} in the rest" if own and rest else ""
    did = share if count > 1 else f"got {pattern.moved}"
    return f"The {counted(pattern.cases, 'case')} with {pattern.label} {did}{figures}."


def _changes(pattern: Pattern) -> list[str]:
    if pattern.ratio and pattern.rest_ratio:
        return [f"{ratio - 1:+,.1%}" for ratio in (pattern.ratio, pattern.rest_ratio)]
    return [
        "" if delta is None else f"{100 * delta:+.1f} points" if pattern.metric == PASS_RATE else f"{delta:+.3g}"
        for delta in (pattern.delta, pattern.rest_delta)
    ]


def explanation_sections(summary: Summary) -> Iterator[Section]:
    if summary.patterns:
        figures = ["Cases", "Regressed", "Fixed", "Delta", "The rest", "p"]
        rows = [
            [" and ".join(p.where), *(f"{n:,}" for n in (p.cases, p.regressions, p.fixes)), *_changes(p), _p_value(p)]
            for p in summary.patterns
        ]
        metrics = ", ".join(dict.fromkeys(excerpt(pattern.metric, 40) for pattern in summary.patterns))
        remark = f"Deltas are of {metrics}. Each p is corrected for the whole search."
        yield Section("Patterns", ["Where", *figures], rows, figures, ["Where"], remark)
    if groups := summary.failure_groups:
        rows = [
            [
                f"{group.count:,}{'' if group.complete else '+'}",
                f"{'Error: ' * (group.kind == 'error' and 'error' not in group.label.lower())}{group.label}",
                excerpt(group.example.key, 60),
                group.where[-1],
            ]
            for group in groups
        ]
        quoted = ["Cause", "Example", "Where"]
        yield Section("Failure groups", ["Cases", *quoted], rows, ["Cases"], quoted)


def _p_value(pattern: Pattern) -> str:
    return "<0.001" if pattern.p_adjusted < 0.001 else f"{pattern.p_adjusted:.3f}"
