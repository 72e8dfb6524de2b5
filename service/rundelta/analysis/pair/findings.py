"""The cases a reader should look at: regressions, fixes, failures and the worst."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from rundelta.analysis.pair.comparison import BASELINE, CANDIDATE, SIDES, Comparison, PairStatus
from rundelta.analysis.pair.deltas import Group
from rundelta.analysis.pair.movement import Move
from rundelta.meaning.fields.flatten import assertion_name, assertion_verdict, field_values
from rundelta.meaning.metrics import PASSES, Measure
from rundelta.meaning.names import fields as names
from rundelta.meaning.reading import Side
from rundelta.model.columns.column import Flags, Floats, Indices
from rundelta.model.columns.values import canonical_text
from rundelta.model.field_paths import is_within
from rundelta.model.jsontext import Item
from rundelta.model.problems import excerpt
from rundelta.replies.summary import Attribution, AttributionCounts, Finding, WorstCase

LISTED = 20
_WORST_LISTED = 10
_INPUT_CHARS = 160
_REASON_CHARS = 300

Fields = dict[str, Any]


def scores(comparison: Comparison) -> list[Measure]:
    return [m for m in comparison.measures.values() if m.field and m.kind == "quality" and m.direction != "unknown"]


def move_counts(comparison: Comparison, move: Move) -> Indices:
    """For each pair, on how many metrics it made this move. Quality outweighs any number of timings and costs."""

    def count() -> Indices:
        counts = np.zeros(len(comparison), np.int32)
        for measure in comparison.measures.values():
            counts += (comparison.moves(measure) == move) * np.int32(1000 if measure.kind == "quality" else 1)
        return counts

    return comparison.remember(("move counts", move), count)


def pairs_of(comparison: Comparison, flags: Flags, group: Group) -> Indices:
    return np.flatnonzero(flags) if isinstance(group, slice) else group[flags[group]]


def flips(comparison: Comparison, status: PairStatus, group: Group) -> tuple[Indices, list[Finding]]:
    """Those that moved on most scores come first, then those whose primary metric moved furthest."""
    move = Move.WORSE if status == PairStatus.REGRESSED else Move.BETTER
    pairs = pairs_of(comparison, comparison.statuses() == status, group)
    if not len(pairs):
        return pairs, []
    moved = {measure.name: comparison.moves(measure)[pairs] == move for measure in scores(comparison)}
    distance = np.zeros(len(pairs))
    for measure in comparison.primary:
        if measure in comparison.deciding or measure.kind == "quality":
            has_moved = comparison.moves(measure)[pairs] == move
            distance[has_moved] = _distance(
                measure, *(values[pairs[has_moved]] for values in comparison.values(measure))
            )
    breadth = sum(moved.values(), np.zeros(len(pairs), np.int32))
    best = np.lexsort((-distance, -breadth))[:LISTED]
    metrics = [[name for name, flags in moved.items() if flags[place]] for place in best]
    found = _findings(comparison, pairs[best], metrics, failing_side=CANDIDATE if move == Move.WORSE else BASELINE)
    order = sorted(range(len(best)), key=lambda i: (-breadth[best[i]], -distance[best[i]], found[i].dataset_item_id))
    return pairs[best][order], [found[place] for place in order]


def _distance(measure: Measure, before: Floats, after: Floats) -> Floats:
    """Benchmarks differ in size by orders of magnitude, so timings go by ratio."""
    if measure.kind == "latency" and len(before) and before.min() > 0 and after.min() > 0:
        return np.abs(np.log(after / before))
    return np.abs(after - before)


def failures(comparison: Comparison, group: Group) -> list[Finding]:
    """The candidate's first failing cases, in file order."""
    if not comparison.by_verdict:
        return []
    pairs = pairs_of(comparison, comparison.values(PASSES)[CANDIDATE] < 1, group)
    pairs = pairs[np.argsort(comparison.positions(CANDIDATE, pairs))[:LISTED]]
    return [replace(f, baseline=None) for f in _findings(comparison, pairs, [[] for _ in pairs], CANDIDATE)]


def _findings(comparison: Comparison, pairs: Indices, metrics: list[list[str]], failing_side: int) -> list[Finding]:
    """`trace_url` is left empty unless the item has its own link."""
    if not len(pairs):
        return []
    results = np.full((2, len(pairs)), np.nan)
    deciders = [""] * len(pairs)
    measures: list[str | None] = [None] * len(pairs)
    for measure in dict.fromkeys([*comparison.deciding, *comparison.primary]):
        values = np.array([side[pairs] for side in comparison.values(measure)])
        for place in np.flatnonzero(np.isnan(results).any(axis=0) & ~np.isnan(values).any(axis=0)).tolist():
            results[:, place], deciders[place], measures[place] = values[:, place], measure.field, measure.name
    telling = [_telling_items(comparison, side, pairs, wants_failure=side == failing_side) for side in SIDES]
    run = comparison.sides[CANDIDATE]
    findings = []
    for place, key in enumerate(comparison.key_texts(pairs)):
        fields = telling[CANDIDATE][place]
        assertion, own_reason = _failed_assertions(comparison.sides[failing_side], telling[failing_side][place])
        verdict = next(iter(comparison.sides[failing_side].verdict_fields), None)
        reason = (own_reason if failing_side == CANDIDATE else None) or _reason(run, fields, metrics[place])
        before, after = (None if math.isnan(value) else value for value in results[:, place].tolist())
        findings.append(
            Finding(
                dataset_item_id=key,
                input=one_line_input(run, fields),
                assertion=assertion or deciders[place] or next(iter(metrics[place]), verdict),
                reason=reason and excerpt(reason, _REASON_CHARS),
                trace_url=_trace_link(fields),
                metrics=metrics[place][:8],
                baseline=before,
                candidate=after,
                measure=measures[place],
            )
        )
    return findings


def _telling_items(comparison: Comparison, side: int, pairs: Indices, wants_failure: bool) -> list[Fields]:
    """Of each case's trials, the first that shows what happened to it."""
    run = comparison.sides[side]
    positions = comparison.positions(side, pairs).tolist()
    if comparison.has_trials and run.verdict_fields:
        verdicts = run.verdicts()
        for place, case in enumerate(comparison.pairing.case(side, pairs).tolist()):
            trials = comparison.cases[side].items_of(case)
            positions[place] = int(trials[np.argmax(verdicts[trials] == (not wants_failure))])
    return as_fields(run, run.table.items(positions))


def as_fields(side: Side, items: list[Item]) -> list[Fields]:
    values = field_values(items, side.profile.folded)
    return [{field: column[row] for field, column in values.items()} for row in range(len(items))]


def one_line_input(side: Side, fields: Fields) -> str | None:
    given = {field: text for field in side.roles.best("input") if (text := _readable(fields.get(field)))}
    if len(given) > 1:
        likeliest = [field for field in given if names.leaf_name(field) in names.INPUTS]
        given = {field: given[field] for field in likeliest[:1]} or given
    parts = [text if len(given) == 1 else f"{field.rpartition('.')[2]}: {text}" for field, text in given.items()]
    return excerpt("; ".join(parts), _INPUT_CHARS) or None


def _readable(value: Any) -> str:
    """Of a chat, the user's last message."""
    if isinstance(value, list):
        said = [each.get("content") for each in value if isinstance(each, dict) and each.get("role") == "user"]
        if said and isinstance(said[-1], str):
            return said[-1]
    return canonical_text(value)


def _failed_assertions(side: Side, fields: Fields) -> tuple[str | None, str | None]:
    failed = [
        assertion
        for field, value in fields.items()
        if isinstance(value, list) and names.leaf_name(field) in names.ASSERTION_LISTS
        for assertion in value
        if assertion_verdict(assertion) is False
    ]
    labels = [name for name in map(assertion_name, failed) if name]
    reasons = (
        each[name] for each in failed for name in names.REASONS if each.get(name) and isinstance(each[name], str)
    )
    if not labels and len(side.verdict_fields) > 1:
        labels = [field for field in side.verdict_fields if fields.get(field) is False]
    return excerpt("; ".join(labels), _INPUT_CHARS) or None, next(reasons, None)


def _reason(side: Side, fields: Fields, metrics: list[str]) -> str | None:
    """The reason given for a score that moved, else the item's own."""

    def candidates() -> Iterator[str]:
        every = side.roles.fields("reason")
        for metric in [*metrics, *(field for field in side.verdict_fields if fields.get(field) is False)]:
            owner = metric.rpartition(".")[0] if names.leaf_name(metric) in ("value", "score", "passed") else metric
            yield from (
                field for field in every if owner and (is_within(field, owner) or field.startswith(owner + "_"))
            )
        own = [field for field in every if names.leaf_name(field) not in ("finish_reason", "stop_reason")]
        own = [field for field in own if not (metrics and names.is_inside(field, names.SCORE_CONTAINERS))]
        yield from sorted(own, key=lambda field: (field.count("."), field not in side.roles.best("reason")))
        yield from side.roles.fields("error")

    return next((text for field in candidates() if isinstance(text := fields.get(field), str) and text.strip()), None)


def _trace_link(fields: Fields) -> str:
    for field, value in fields.items():
        is_link = isinstance(value, str) and value.lower().startswith(("http://", "https://")) and len(value) < 2000
        if is_link and "_".join(names.words(field)[-2:]) in names.TRACE_LINKS and value.isprintable():
            return str(value)
    return ""


def attribute(comparison: Comparison, group: Group, listed: Indices, keys: list[str]) -> Attribution:
    """The same output with another verdict points at the judge. A timing has no judge."""
    statuses = comparison.statuses()
    flipped = pairs_of(comparison, (statuses == PairStatus.REGRESSED) | (statuses == PairStatus.FIXED), group)
    outputs = [f for f in comparison.changes.fields if any(side.roles.of(f) == "output" for side in comparison.sides)]
    outputs = [field for field in outputs if field not in comparison.ignored]
    known = np.zeros(len(comparison), np.bool_)
    if len(flipped) and outputs and all(measure.kind == "quality" for measure in comparison.deciding):
        for field in outputs:
            has = [comparison.any_item(side, comparison.sides[side].table.column(field).present()) for side in SIDES]
            known |= has[BASELINE] & has[CANDIDATE]
    shared = [field for field in outputs if all(field in side.profile.fields for side in comparison.sides)]
    # `answer` may be the reference, and a field of no known meaning that changed the real output.
    doubted = comparison.compared_fields if all(names.leaf_name(f) in ("answer", "solution") for f in shared) else []
    unexplained = [field for field in doubted if _is_unexplained(comparison.sides[CANDIDATE], field)]
    has_changed = comparison.changes.in_any(shared)
    known &= has_changed | ~comparison.changes.in_any(unexplained)
    cause = np.where(known, np.where(has_changed, 0, 1), 2)
    by_cause = ([key for key, pair in zip(keys, listed, strict=True) if cause[pair] == code] for code in range(3))
    app, judge, unknown = by_cause
    return Attribution(app, judge, unknown, AttributionCounts(*np.bincount(cause[flipped], minlength=3).tolist()))


def _is_unexplained(side: Side, field: str) -> bool:
    is_text = side.profile.types.get(field) in ("text", "composite")
    return is_text and side.roles.of(field) == "other" and not names.names_a_judgement(field)


def worst_cases(comparison: Comparison, group: Group) -> list[WorstCase]:
    """At most the lower half of the cases, and none that shares the run's best value."""
    ranked = [
        m for m in comparison.primary if m.direction != "unknown" and (m.kind == "quality" or not comparison.by_verdict)
    ]
    measure = next(iter(ranked), PASSES if comparison.by_verdict else None)
    if measure is None:
        return []
    pairs = np.arange(len(comparison))[group]
    before, after = (values[group] for values in comparison.values(measure))
    sign = 1 if measure.direction == "higher" else -1
    (was_worst, _), (is_worst, most) = (_lowest(sign * values, measure == PASSES) for values in (before, after))
    places = np.flatnonzero(is_worst)
    places = places[np.argsort(sign * after[places], kind="stable")[:most]]
    run = comparison.sides[CANDIDATE]
    items = as_fields(run, run.table.items(comparison.positions(CANDIDATE, pairs[places]).tolist()))
    rows = [
        WorstCase(key, one_line_input(run, fields), measure.name, None if math.isnan(old) else old, new, was)
        for key, fields, old, new, was in zip(
            comparison.key_texts(pairs[places]),
            items,
            before[places].tolist(),
            after[places].tolist(),
            was_worst[places].tolist(),
            strict=True,
        )
    ]
    return sorted(rows, key=lambda row: (sign * row.candidate, row.dataset_item_id))


def _lowest(values: Floats, is_pass_rate: bool) -> tuple[Flags, int]:
    known = values[~np.isnan(values)]
    if not len(known):
        return np.zeros(len(values), np.bool_), 0
    most = _WORST_LISTED if is_pass_rate else min(_WORST_LISTED, (len(known) + 1) // 2)
    last = min(most, len(known)) - 1
    return (values <= np.partition(known, last)[last]) & (values < (1 if is_pass_rate else known.max())), most
