"""Do two runs measure the same thing?"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from rundelta.analysis.pair.comparison import BASELINE, CANDIDATE, SIDES, Comparison, PairStatus
from rundelta.analysis.pair.deltas import Group
from rundelta.analysis.pair.losses import lost_check, lost_result, lost_value, short_of_trials
from rundelta.meaning.fields.flatten import field_values
from rundelta.meaning.figures import shortened
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.setup import cost_class
from rundelta.meaning.reading import Side
from rundelta.model.columns.column import Digests, Flags, combined, locate
from rundelta.model.columns.values import canonical_text
from rundelta.model.problems import counted, excerpt, listed
from rundelta.replies.summary import Caution, MetadataChange, WarningCode

_SIDE_NAMES = ("baseline", "candidate")


def metadata_changes(baseline: Mapping[str, Any], candidate: Mapping[str, Any]) -> list[MetadataChange]:
    """Times and per-run ids come last, since they always differ."""
    values = field_values([dict(baseline), dict(candidate)], ())
    changes = [
        MetadataChange(field, shortened(before), shortened(after))
        for field, (before, after) in values.items()
        if canonical_text(before) != canonical_text(after)
    ]
    return sorted(changes, key=lambda c: names.names_a_moment(c.field) or names.names_a_per_run_id(c.field))


def _names_the_dataset(field: str) -> bool:
    words = names.words(field)
    is_about_data = bool({"dataset", "suite", "benchmark"} & set(words[-2:])) or words[-2:-1] == ("task",)
    return words == ("task",) or (is_about_data and words[-1] in _DATASET_ENDINGS)


_DATASET_ENDINGS = ("dataset", "suite", "benchmark", "version", "name", "hash", "hashes", "sha", "revision", "split")


def _names_the_judge(field: str) -> bool:
    words = names.words(field)
    is_about_judge = bool(set(names.JUDGES) & set(words))
    return is_about_judge and words[-1] in (
        *names.JUDGES,
        "model",
        "version",
        "prompt",
        "name",
        "provider",
        "temperature",
    )


def _names_the_criteria(field: str) -> bool:
    is_scale = names.leaf_name(field) in ("max_score", "score_max", "max_points", "points_possible", "out_of")
    return is_scale or bool({"threshold", "criteria", "criterion", "rubric"} & set(names.words(field)[-1:]))


_SETUP: tuple[tuple[WarningCode, str, Callable[[str], bool]], ...] = (
    ("different_dataset", "The dataset differs", _names_the_dataset),
    ("different_judge", "The judge differs", _names_the_judge),
    ("different_criteria", "The passing criteria differ", _names_the_criteria),
)


def metadata_cautions(changes: list[MetadataChange]) -> Iterator[Caution]:
    for change in changes:
        before, after = (excerpt(canonical_text(value), 40) for value in (change.baseline, change.candidate))
        for code, lead, applies in _SETUP:
            if before and after and applies(change.field):
                yield Caution(code, f'{lead}: {change.field} went from "{before}" to "{after}".')
        classes = cost_class(change.baseline), cost_class(change.candidate)
        if names.leaf_name(change.field) == "cost_source" and classes[0] != classes[1]:
            detail = f'The costs are of different classes: "{classes[0]}" before and "{classes[1]}" now.'
            yield Caution("mixed_cost_sources", detail)


def case_cautions(comparison: Comparison, group: Group) -> list[Caution]:
    """What the paired cases themselves show."""
    statuses = comparison.statuses()[group]
    added, removed = (int((statuses == status).sum()) for status in (PairStatus.ADDED, PairStatus.REMOVED))
    cautions = []
    if added or removed:
        detail = f"The cases differ: {added:,} only in the candidate, {removed:,} only in the baseline."
        if unkeyed := sum(cases.unkeyed for cases in comparison.cases):
            detail += f" {counted(unkeyed, 'item')} had no {' or '.join(comparison.key.fields)} to pair by."
        cautions.append(Caution("different_cases", detail))
    for check in (_reordering, _other_inputs, _other_metrics, _other_setup, _other_scales, _other_trials, _lost_scores):
        cautions += check(comparison, group)
    return cautions


def _in_both(comparison: Comparison, fields: list[str]) -> list[str]:
    every = [side.profile.fields for side in comparison.sides]
    return [field for field in fields if all(field in known and known[field].filled for known in every)]


def _count(flags: Flags, group: Group) -> int:
    return int(np.count_nonzero(flags[group]))


def _other_inputs(comparison: Comparison, group: Group) -> Iterator[Caution]:
    roles = comparison.sides[CANDIDATE].roles
    inputs = [f for f in _in_both(comparison, roles.best("input")) if f not in comparison.ignored]
    differing = _count(comparison.changes.in_any(inputs), group)
    # A prompt that differs in every case is the thing under test, put through its template.
    is_template = all("prompt" in field.lower() for field in inputs)
    if differing and not (
        is_template and comparison.key.fields and differing == _count(comparison.pairing.shared(), group)
    ):
        yield Caution("different_inputs", f"{counted(differing, 'pair')} put different inputs side by side.")
        return
    expected = [f for f in _in_both(comparison, roles.fields("expected")) if f not in comparison.ignored]
    if differing := _count(comparison.changes.in_any(expected), group):
        yield Caution("different_inputs", f"The reference answer differs in {counted(differing, 'case')}.")


def _other_metrics(comparison: Comparison, group: Group) -> Iterator[Caution]:
    if not all(side.table.count for side in comparison.sides):
        return
    only: tuple[list[str], list[str]] = ([], [])
    # Both runs record such a kind, but under no shared name: latency_ms and latency_s.
    own = [{(metric.kind, name) for name, metric in side.roles.metrics.items()} for side in comparison.sides]
    renamed = ({kind for kind, _ in own[0]} & {kind for kind, _ in own[1]}) - {kind for kind, _ in own[0] & own[1]}
    for measure in comparison.measures.values():
        is_score = measure.kind == "quality" or measure in comparison.primary or measure.direction == "unknown"
        is_score = is_score or (measure.kind in renamed and measure.kind in ("latency", "cost"))
        if measure.field:
            has = [measure.field in side.profile.fields for side in comparison.sides]
        else:
            has = [bool(side.verdict_fields) for side in comparison.sides]
        if (
            is_score
            and has[BASELINE] != has[CANDIDATE]
            and measure.field not in comparison.sides[CANDIDATE].settings.ignore
        ):
            only[has[CANDIDATE]].append(measure.name)
    parts = [f"only the {_SIDE_NAMES[side]} has {listed(only[side])}" for side in SIDES if only[side]]
    if parts:
        yield Caution("different_metrics", f"The metrics differ: {'; '.join(parts)}.")


def _other_setup(comparison: Comparison, group: Group) -> Iterator[Caution]:
    plain = [f for f in comparison.compared_fields if comparison.sides[CANDIDATE].roles.of(f) in ("other", "metadata")]
    for code, lead, applies in _SETUP:
        fields = _in_both(comparison, [field for field in plain if applies(field)])
        if code == "different_judge":  # A list or a long text under such a name is what the judge said.
            fields = [field for field in fields if all(_holds_names(side, field) for side in comparison.sides)]
        if fields:
            stated = [comparison.any_item(s, comparison.sides[s].table.column(fields[0]).present()) for s in SIDES]
            if differing := _count(comparison.changes.in_any(fields) & stated[0] & stated[1], group):
                yield Caution(code, f"{lead}: {listed(fields)} changed in {counted(differing, 'case')}.")


def _holds_names(side: Side, field: str) -> bool:
    return names.words(field)[-1] not in names.JUDGES or bool(side.profile.fields[field].words)


def _other_scales(comparison: Comparison, group: Group) -> Iterator[Caution]:
    for measure in comparison.measures.values():
        is_score = (measure.kind, measure.direction) == ("quality", "higher") and "reward" not in measure.field
        if is_score and _in_both(comparison, [measure.field]):
            small, large = sorted(
                (s.profile.fields[measure.field] for s in comparison.sides), key=lambda s: s.high or 0
            )
            if (
                not small.whole
                and "%" not in small.marks
                and 0 <= (small.low or 0) <= (small.high or 0) <= 1
                and (large.high or 0) >= 10
            ):
                detail = f"{excerpt(measure.name, 60)} is at most 1 in one run and reaches {large.high:g} in the other"
                yield Caution("different_criteria", f"{detail}, so its scale seems to differ.")


def _other_trials(comparison: Comparison, group: Group) -> Iterator[Caution]:
    if not comparison.has_trials:
        return
    # A run that is still going may yet catch up.
    if differing := _count(short_of_trials(comparison, is_growing=False), group):
        yield Caution("different_trials", f"The number of trials differs in {counted(differing, 'case')}.")
    elif _count(short_of_trials(comparison, is_growing=True), group):
        yield Caution("unfinished", "A run that is still being written has fewer trials than the other.")


def _lost_scores(comparison: Comparison, group: Group) -> Iterator[Caution]:
    scores = [m for m in comparison.measures.values() if m.kind == "quality" and m.field]
    in_both = [m for m in scores if all(m.field in side.profile.fields for side in comparison.sides)]

    def lacking(side: int) -> Flags:
        values = (lost_value(comparison, side, measure) for measure in in_both)
        return np.logical_or.reduce([lost_result(comparison, side), lost_check(comparison, side), *values])  # type: ignore[no-any-return]

    gained, lost = (_count(lacking(side), group) for side in SIDES)
    parts = [f"{counted(n, 'case')} in the {name}" for n, name in ((lost, "candidate"), (gained, "baseline")) if n]
    if parts:
        where = " and ".join(parts) + (", in some or all trials" if comparison.has_trials else "")
        yield Caution("lost_scores", f"A score that the other run has is missing from {where}.")


def _reordering(comparison: Comparison, group: Group) -> Iterator[Caution]:
    """Items that differ from their opposite number, yet stand elsewhere in the other run."""
    if comparison.key.fields:
        return
    fields = _in_both(comparison, comparison.compared_fields)
    roles = comparison.sides[CANDIDATE].roles
    describing = [field for field in fields if roles.of(field) in ("input", "expected", "other")]
    for chosen in ([field] for field in describing) if describing else [fields] if fields else []:
        before, after = (
            combined([side.table.column(field).as_spelled().digests() for field in chosen]) for side in comparison.sides
        )
        length = min(len(before), len(after))
        apart = np.flatnonzero(before[:length] != after[:length])
        if describing:
            moved = len(apart) - _multiset_gap(before[apart], after[apart], before[length:], after[length:])
        else:
            moved = min(_unique_elsewhere(before, after, apart), _unique_elsewhere(after, before, apart))
        if moved >= 2 and moved * 2 > len(apart):
            detail = f"Items pair by position, and {moved:,} of them seem to stand elsewhere in the other run."
            yield Caution("position_pairing", detail)
            return


def _multiset_gap(before: Digests, after: Digests, before_rest: Digests, after_rest: Digests) -> int:
    """How many of the mismatched values cannot be explained by moving items about."""
    values, places = np.unique(np.concatenate([before, before_rest, after, after_rest]), return_inverse=True)
    split = len(before) + len(before_rest)
    tallies = [np.bincount(part, minlength=len(values)) for part in (places[:split], places[split:])]
    return max(0, len(before) - int(np.minimum(*tallies).sum()))


def _unique_elsewhere(run: Digests, other: Digests, rows: np.ndarray) -> int:
    """Results that recur, such as pass and fail, turn up elsewhere by chance and prove nothing."""
    values, tallies = np.unique(other, return_counts=True)
    return int((locate(run[rows], values[tallies == 1]) >= 0).sum())
