"""The cases a reader should look at: regressions, fixes, failures and the worst."""

import math

import numpy as np
from msgspec.structs import replace

from rundelta.analysis.pair.comparison import BASELINE, CANDIDATE, SIDES, Comparison, PairStatus, Subset
from rundelta.analysis.pair.movement import Move
from rundelta.analysis.pair.trials import telling_rows
from rundelta.meaning.cases.descriptions import (
    failed_checks,
    is_an_opinion,
    line_fields,
    one_line,
    possible_outputs,
    read_items,
    stated_reason,
    trace_link,
)
from rundelta.meaning.fields.table import having
from rundelta.model.columns.column import Flags, Floats, Indices
from rundelta.model.metrics import PASSES, Metric
from rundelta.model.problems import excerpt
from rundelta.replies.summary import Attribution, AttributionCounts, Finding, WorstCase

LISTED = 20
_WORST_LISTED = 10
_REASON_CHARS = 300


def scores(comparison: Comparison) -> list[Metric]:
    return [m for m in comparison.metrics.values() if m.field and m.kind == "quality" and m.direction != "unknown"]


def move_counts(comparison: Comparison, move: Move) -> Indices:
    """For each pair, on how many metrics it made this move. Quality outweighs any number of timings and costs."""

    def count() -> Indices:
        counts = np.zeros(len(comparison), np.int32)
        for metric in comparison.metrics.values():
            counts += (comparison.moves(metric) == move) * np.int32(1000 if metric.kind == "quality" else 1)
        return counts

    return comparison.remember(("move counts", move), count)


def pairs_of(comparison: Comparison, flags: Flags, group: Subset) -> Indices:
    return np.flatnonzero(flags) if isinstance(group, slice) else group[flags[group]]


def flips(
    comparison: Comparison,
    status: PairStatus,
    pairs: Indices,
    ranks: Indices | None = None,
    listed: int | None = LISTED,
) -> tuple[Indices, list[Finding]]:
    """The first few of `pairs`, which have this status, and their places among them.

    The lowest `ranks` come first, then those that moved on most scores, then those whose primary metric moved furthest.
    """
    move = Move.WORSE if status == PairStatus.REGRESSED else Move.BETTER
    if not len(pairs):
        return pairs, []
    moved = {metric.name: comparison.moves(metric)[pairs] == move for metric in scores(comparison)}
    distance = np.zeros(len(pairs))
    for metric in comparison.primary:
        if metric in comparison.deciding or metric.kind == "quality":
            has_moved = comparison.moves(metric)[pairs] == move
            distance[has_moved] = _distance(metric, *comparison.values(metric, pairs[has_moved]))
    breadth = sum(moved.values(), np.zeros(len(pairs), np.int32))
    by = (-distance, -breadth, *([] if ranks is None else [ranks]))
    best = np.lexsort(by)[:listed]
    metrics = [[name for name, flags in moved.items() if flags[place]] for place in best]
    found = _findings(comparison, pairs[best], metrics, failing_side=CANDIDATE if move == Move.WORSE else BASELINE)
    order = sorted(range(len(best)), key=lambda i: (*(each[best[i]] for each in by[::-1]), found[i].dataset_item_id))
    return best[order], [found[place] for place in order]


def _distance(metric: Metric, before: Floats, after: Floats) -> Floats:
    """Benchmarks differ in size by orders of magnitude, so timings go by ratio."""
    if metric.kind == "latency" and len(before) and before.min() > 0 and after.min() > 0:
        return np.abs(np.log(after / before))
    return np.abs(after - before)


def failures(comparison: Comparison, group: Subset) -> list[Finding]:
    """The candidate's first failing cases, in file order."""
    if not comparison.by_verdict:
        return []
    pairs = pairs_of(comparison, comparison.values(PASSES)[CANDIDATE] < 1, group)
    pairs = pairs[np.argsort(comparison.positions(CANDIDATE, pairs))[:LISTED]]
    return [
        replace(f, baseline=None, baseline_output=None)
        for f in _findings(comparison, pairs, [[] for _ in pairs], CANDIDATE)
    ]


def _findings(comparison: Comparison, pairs: Indices, metrics: list[list[str]], failing_side: int) -> list[Finding]:
    """`trace_url` is left empty unless the item has its own link."""
    if not len(pairs):
        return []
    results = np.full((2, len(pairs)), np.nan)
    deciders = [""] * len(pairs)
    figures_of: list[str | None] = [None] * len(pairs)
    for metric in dict.fromkeys([*comparison.alarms, *comparison.deciding, *comparison.primary]):
        values = np.array(comparison.values(metric, pairs))
        tells = ~np.isnan(values).any(axis=0) & ((values[0] != values[1]) | (metric not in comparison.alarms))
        for place in np.flatnonzero(np.isnan(results).any(axis=0) & tells).tolist():
            results[:, place], deciders[place], figures_of[place] = values[:, place], metric.field, metric.name
    rows = (telling_rows(comparison, side, pairs, "worst" if side == failing_side else "best") for side in SIDES)
    telling = [read_items(run, own.tolist()) for run, own in zip(comparison.runs, rows, strict=True)]
    run = comparison.runs[CANDIDATE]
    findings = []
    for place, (key, *items) in enumerate(zip(comparison.key_texts(pairs), *telling, strict=True)):
        fields = items[CANDIDATE]
        checks = [name for name in metrics[place] if name == deciders[place] or not is_an_opinion(name)]
        scored_by = [*checks, *(field for field in run.verdict_fields if fields.get(field) is False)]
        assertion, own_reason = failed_checks(comparison.runs[failing_side], items[failing_side])
        verdict = next(iter(comparison.runs[failing_side].verdict_fields), None)
        reason = (own_reason if failing_side == CANDIDATE else None) or stated_reason(run, fields, scored_by)
        before, after = (None if math.isnan(value) else value for value in results[:, place].tolist())
        findings.append(
            Finding(
                dataset_item_id=key,
                input=one_line(fields, line_fields(run, "input")),
                output=one_line(fields, line_fields(run, "output")),
                baseline_output=one_line(items[BASELINE], line_fields(comparison.runs[BASELINE], "output")),
                assertion=assertion or deciders[place] or next(iter(checks), verdict),
                reason=reason and excerpt(reason, _REASON_CHARS),
                trace_url=trace_link(fields),
                metrics=metrics[place][:8],
                baseline=before,
                candidate=after,
                measure=figures_of[place],
            )
        )
    return findings


def attribute(comparison: Comparison, group: Subset, listed: Indices, keys: list[str]) -> Attribution:
    """The same output with another verdict points at the judge. A timing has no judge."""
    statuses = comparison.statuses()
    flipped = pairs_of(comparison, (statuses == PairStatus.REGRESSED) | (statuses == PairStatus.FIXED), group)
    outputs = [f for f in comparison.changes.fields if any(side.roles.of(f) == "output" for side in comparison.runs)]
    outputs = [field for field in outputs if field not in comparison.ignored]
    known = np.zeros(len(comparison), np.bool_)
    if len(flipped) and outputs and all(metric.kind == "quality" for metric in comparison.deciding):
        for field in outputs:
            has = [comparison.any_item(side, having(comparison.runs[side].table, field)) for side in SIDES]
            known |= has[BASELINE] & has[CANDIDATE]
    shared = [field for field in outputs if all(field in side.profile.fields for side in comparison.runs)]
    unexplained = [f for f in possible_outputs(comparison.runs[CANDIDATE], shared) if f in comparison.compared_fields]
    has_changed = comparison.changes.in_any(shared)
    known &= has_changed | ~comparison.changes.in_any(unexplained)
    cause = np.uint8(2) - known - (known & has_changed)  # The app, the judge, or unknown.
    by_cause = ([key for key, pair in zip(keys, listed, strict=True) if cause[pair] == code] for code in range(3))
    app, judge, unknown = by_cause
    return Attribution(app, judge, unknown, AttributionCounts(*np.bincount(cause[flipped], minlength=3).tolist()))


def worst_cases(comparison: Comparison, group: Subset) -> list[WorstCase]:
    """At most the lower half of the cases, and none that shares the run's best value."""
    ranked = [
        m for m in comparison.primary if m.direction != "unknown" and (m.kind == "quality" or not comparison.by_verdict)
    ]
    metric = next(iter(ranked), PASSES if comparison.by_verdict else None)
    if metric is None:
        return []
    before, after = comparison.values(metric, group)
    sign = 1 if metric.direction == "higher" else -1
    (was_worst, _), (is_worst, most) = (
        _lowest(each if sign > 0 else -each, metric == PASSES) for each in (before, after)
    )
    places = np.flatnonzero(is_worst)
    places = places[np.argsort(sign * after[places], kind="stable")[:most]]
    pairs = places if isinstance(group, slice) else group[places]
    run = comparison.runs[CANDIDATE]
    items = read_items(run, comparison.positions(CANDIDATE, pairs).tolist())
    said = line_fields(run, "input"), line_fields(run, "output")
    rows = [
        WorstCase(
            key,
            one_line(fields, said[0]),
            one_line(fields, said[1]),
            metric.name,
            None if math.isnan(old) else old,
            new,
            was,
        )
        for key, fields, old, new, was in zip(
            comparison.key_texts(pairs),
            items,
            before[places].tolist(),
            after[places].tolist(),
            was_worst[places].tolist(),
            strict=True,
        )
    ]
    return sorted(rows, key=lambda row: (sign * row.candidate, row.dataset_item_id))


def _lowest(values: Floats, is_pass_rate: bool) -> tuple[Flags, int]:
    if not (known := len(values) - int(np.count_nonzero(np.isnan(values)))):
        return np.zeros(len(values), np.bool_), 0
    most = _WORST_LISTED if is_pass_rate else min(_WORST_LISTED, (known + 1) // 2)
    last = min(most, known) - 1  # NaN sorts last.
    return (values <= np.partition(values, last)[last]) & (values < (1 if is_pass_rate else np.nanmax(values))), most
