"""Adds to a summary what its broken cases share."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from rundelta.analysis.explain.failures import Fold, failure_folds
from rundelta.analysis.explain.patterns import Found, describes_cases, find_patterns
from rundelta.analysis.explain.traits import Term
from rundelta.analysis.pages.conditions import FAILURE_GROUP, matching, parse_conditions, spelled
from rundelta.analysis.pair.comparison import Comparison, PairStatus
from rundelta.analysis.signals import is_tested_by_ratio
from rundelta.model.columns.column import Flags, Indices
from rundelta.model.metrics import Metric
from rundelta.queries.compare.opening import OpenComparison
from rundelta.replies.explanation import FailureExample, FailureGroup, HeldGroup, Pattern, RegressionSpread
from rundelta.replies.summary import Summary
from rundelta.replies.text.explanation import condition_words
from rundelta.stats.significance import differences

_GROUPS_LISTED = 10


def with_explanation(opened: OpenComparison, summary: Summary) -> Summary:
    comparison = opened.compared()
    name = ("explanation", opened.conditions, opened.query.where, opened.query.cluster)
    (patterns, spread), groups = comparison.remember(name, lambda: (_patterns(opened), _failure_groups(opened)))

    def url(where: list[str]) -> str:
        links = opened.context.links
        path = "/".join(["/compare", *map(links.lasting_id, opened.runs), "pairs"])
        return links.to(path, opened.kept | {"where": where})

    return replace(
        summary,
        patterns=[replace(each, url=url(each.where)) for each in patterns],
        spread=spread,
        failure_groups=[replace(each, url=url(each.where)) for each in groups],
    )


def held_groups(comparison: Comparison, summary: Summary, held: Indices) -> list[HeldGroup]:
    """For a snapshot of the pairs `held`, which cannot work out a condition by itself."""
    wheres = [each.where for each in summary.patterns] + [each.where for each in summary.failure_groups]
    return [HeldGroup(where, np.flatnonzero(_meeting(comparison, where)[held]).tolist()) for where in wheres]


def _meeting(comparison: Comparison, where: Sequence[str], coming: Sequence[str] = ()) -> Flags:
    """By way of the very text that a reader will send, so that a count and its page cannot differ."""
    fields = comparison.changes.fields
    return matching(comparison, parse_conditions(where, fields), parse_conditions(coming, fields))


def _patterns(opened: OpenComparison) -> tuple[list[Pattern], RegressionSpread | None]:
    comparison = opened.compared()
    if not all(describes_cases(comparison, each.field) for each in opened.conditions):
        return [], None
    result = find_patterns(comparison, opened.group, comparison.clusters())
    spellings = ((found, [spelled(term, comparison.changes.fields) for term in found.terms]) for found in result.found)
    spellable = [(found, own) for found, own in spellings if all(own)]
    every = [text for _, own in spellable for text in own]
    return [_pattern(opened, found, own, every) for found, own in spellable], result.spread


def _pattern(opened: OpenComparison, found: Found, own: list[str], every: list[str]) -> Pattern:
    comparison = opened.compared()
    where = [*filter(None, opened.query.where), *own]
    inside = _meeting(comparison, where, every)
    outside = np.zeros(len(comparison), np.bool_)
    outside[opened.group] = ~inside[opened.group]
    statuses = comparison.statuses()[inside]
    numeric = [metric for metric in comparison.deciding if not metric.categorical] or comparison.deciding
    metric = max(numeric, key=lambda each: np.count_nonzero(comparison.moves(each)[inside]))
    (delta, ratio), (rest_delta, rest_ratio) = (_change(comparison, metric, flags) for flags in (inside, outside))
    return Pattern(
        label=" and ".join(condition_words(term.facet, term.field, term.operator, term.value) for term in found.terms),
        where=where,
        moved="worse" if found.is_loss else "better",
        cases=len(statuses),
        regressions=int(np.count_nonzero(statuses == PairStatus.REGRESSED)),
        fixes=int(np.count_nonzero(statuses == PairStatus.FIXED)),
        metric=metric.name,
        delta=delta,
        rest_delta=rest_delta,
        ratio=ratio if rest_ratio else None,
        rest_ratio=rest_ratio if ratio else None,
        p_adjusted=float(f"{found.p_adjusted:.3g}"),
        url=None,
    )


def _change(comparison: Comparison, metric: Metric, pairs: Flags) -> tuple[float | None, float | None]:
    """The mean difference, and where it means something, the geometric mean of the ratios."""
    before, after = comparison.values(metric)
    scored = np.flatnonzero(pairs & np.isfinite(before) & np.isfinite(after))
    if not len(scored):
        return None, None
    before, after = before[scored], after[scored]
    is_ratio = is_tested_by_ratio(metric, before, after)
    ratio = float(np.exp(min((np.log(after) - np.log(before)).mean(), 700))) if is_ratio else None
    return float(f"{differences(before, after).mean():.12g}"), ratio


def _failure_groups(opened: OpenComparison) -> list[FailureGroup]:
    comparison = opened.compared()
    largest = sorted(_within(opened), key=lambda each: (-len(each[1]), each[0].kind, each[0].label))[:_GROUPS_LISTED]
    keys = comparison.key_texts(np.array([fold.pairs[places[0]] for fold, places in largest], np.int64))
    return [
        FailureGroup(
            label=fold.label,
            kind=fold.kind,
            count=len(places),
            complete=fold.is_whole,
            example=FailureExample(key, fold.texts[places[0]] or None),
            where=[*filter(None, opened.query.where), spelled(Term(FAILURE_GROUP, "", "=", fold.id), ())],
            url=None,
        )
        for (fold, places), key in zip(largest, keys, strict=True)
    ]


def _within(opened: OpenComparison) -> Iterator[tuple[Fold, Indices]]:
    """Each fold with the places of those of its pairs that `where` leaves. A reason that one case gives is no group."""
    wanted = np.zeros(len(opened.compared()), np.bool_)
    wanted[opened.group] = True
    for fold in failure_folds(opened.compared()):
        if len(places := np.flatnonzero(wanted[fold.pairs])) > (fold.kind == "reason"):
            yield fold, places
