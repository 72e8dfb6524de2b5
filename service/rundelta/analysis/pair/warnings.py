"""Do two runs measure the same thing?"""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from rundelta.analysis.pair.comparison import CANDIDATE, SIDE_NAMES, SIDES, Comparison, PairStatus, Subset
from rundelta.analysis.pair.losses import lost_result, lost_value, result_counts, short_of_trials
from rundelta.meaning.cases.keys import Key
from rundelta.meaning.configuration import Aspect, aspect_of, cost_class, is_cost_source
from rundelta.meaning.equality import is_template
from rundelta.meaning.fields.table import having
from rundelta.meaning.outcomes import Outcome
from rundelta.meaning.problems import clashes, value_problems
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.column import Flags
from rundelta.model.columns.values import canonical_text
from rundelta.model.problems import counted, excerpt, listed
from rundelta.model.runs import Run
from rundelta.replies.summary import Caution, WarningCode

_ASPECTS: dict[Aspect, tuple[WarningCode, str]] = {
    "dataset": ("different_dataset", "The dataset differs"),
    "judge": ("different_judge", "The judge differs"),
    "criteria": ("different_criteria", "The passing criteria differ"),
}
# A reader's guesses that, if wrong, change the figures.
_WEIGHTY_GUESSES = ("decimal_guessed", "header_guessed", "items_guessed")


def run_cautions(run: Run, reading: RunReading) -> Iterator[Caution]:
    """What casts doubt on any figure of one run."""
    if run.state != "ready":
        yield Caution(
            "unfinished", f"{run.name} is {'still being indexed' if run.state == 'indexing' else 'unfinished'}."
        )
    if run.revision and run.revision.unread:
        yield Caution("unread_lines", f"{counted(run.revision.unread, 'line')} of {run.name} could not be read.")
    guesses = [each for each in (run.revision.problems if run.revision else ()) if each.code in _WEIGHTY_GUESSES]
    unread = [each for each in run.view.problems if each.code == "bad_settings_file"]
    yield from (
        Caution("unread_lines", f"In {run.name}, {each.detail}") for each in (*guesses, *value_problems(reading))
    )
    yield from (Caution("unread_lines", each.detail) for each in unread)


def metadata_cautions(changes: Iterable[tuple[str, Any, Any]]) -> Iterator[Caution]:
    for field, old, new in changes:
        before, after = (excerpt(canonical_text(value), 40) for value in (old, new))
        if before and after and (aspect := aspect_of(field)):
            code, lead = _ASPECTS[aspect]
            yield Caution(code, f'{lead}: {field} went from "{before}" to "{after}".')
        if is_cost_source(field) and cost_class(old) != cost_class(new):
            detail = f'The costs are of different classes: "{cost_class(old)}" before and "{cost_class(new)}" now.'
            yield Caution("mixed_cost_sources", detail)


def key_cautions(key: Key) -> list[Caution]:
    return [Caution("ambiguous_key" if key.fields else "position_pairing", key.doubt)] if key.doubt else []


def case_cautions(comparison: Comparison, group: Subset) -> list[Caution]:
    """What the paired cases themselves show."""
    statuses = comparison.statuses()[group]
    added, removed = (int((statuses == status).sum()) for status in (PairStatus.ADDED, PairStatus.REMOVED))
    cautions = []
    if added or removed:
        detail = f"The cases differ: {added:,} only in the candidate, {removed:,} only in the baseline."
        if unkeyed := sum(cases.unkeyed for cases in comparison.cases):
            detail += f" {counted(unkeyed, 'item')} had no {' or '.join(comparison.key.fields)} to pair by."
        cautions.append(Caution("different_cases", detail))
    for check in (_few_compared, _other_inputs, _other_metrics, _other_setup, _clashes, _other_trials, _lost_scores):
        cautions += check(comparison, group)
    return cautions


def _in_both(comparison: Comparison, fields: list[str]) -> list[str]:
    every = [side.profile.fields for side in comparison.runs]
    return [field for field in fields if all(field in known and known[field].filled for known in every)]


def _count(flags: Flags, group: Subset) -> int:
    return int(np.count_nonzero(flags[group]))


def _stated_in_both(comparison: Comparison, fields: list[str]) -> Flags:
    """An item that was skipped, or that ended in an error, may record nothing else of its case."""
    found: Flags = np.ones(len(comparison), np.bool_)
    for side, run in enumerate(comparison.runs):
        if (is_cut_short := run.outcomes() >= Outcome.ERRORED).any():
            stated = reduce(np.logical_or, (having(run.table, field) for field in fields), ~is_cut_short)
            found &= comparison.any_item(side, stated)
    return found


def _other_inputs(comparison: Comparison, group: Subset) -> Iterator[Caution]:
    roles = comparison.runs[CANDIDATE].roles
    inputs = [f for f in _in_both(comparison, roles.best("input")) if f not in comparison.ignored]
    differing = _count(comparison.changes.in_any(inputs) & _stated_in_both(comparison, inputs), group)
    is_everywhere = comparison.key.fields and differing == _count(comparison.pairing.shared(), group)
    if differing and not (is_everywhere and is_template(inputs)):
        yield Caution("different_inputs", f"{counted(differing, 'pair')} put different inputs side by side.")
        return
    expected = [f for f in _in_both(comparison, roles.fields("expected")) if f not in comparison.ignored]
    if differing := _count(comparison.changes.in_any(expected) & _stated_in_both(comparison, expected), group):
        yield Caution("different_inputs", f"The reference answer differs in {counted(differing, 'case')}.")


def _other_metrics(comparison: Comparison, group: Subset) -> Iterator[Caution]:
    runs = comparison.runs
    metrics = [m for m in comparison.metrics.values() if m.field not in runs[CANDIDATE].settings.ignore]
    # Both runs record such a kind, but under no shared name.
    kinds = [{m.kind for m in metrics if run.has(m)} for run in runs]
    renamed = ({"latency", "cost"} & kinds[0] & kinds[1]) - {m.kind for m in metrics if all(run.has(m) for run in runs)}
    weighty = [
        m for m in metrics if m.kind in ("quality", *renamed) or m in comparison.primary or m.direction == "unknown"
    ]
    only = [[m.name for m in weighty if runs[side].has(m) and not runs[1 - side].has(m)] for side in SIDES]
    parts = [f"only the {SIDE_NAMES[side]} has {listed(only[side])}" for side in SIDES if only[side]]
    if parts and all(run.table.count for run in runs):
        yield Caution("different_metrics", f"The metrics differ: {'; '.join(parts)}.")


def _other_setup(comparison: Comparison, group: Subset) -> Iterator[Caution]:
    plain = [f for f in comparison.compared_fields if comparison.runs[CANDIDATE].roles.of(f) in ("other", "metadata")]
    aspects = {f: aspect_of(f, [run.profile.fields[f] for run in comparison.runs]) for f in _in_both(comparison, plain)}
    for aspect, (code, lead) in _ASPECTS.items():
        if fields := [field for field in aspects if aspects[field] == aspect]:
            stated = [comparison.any_item(s, having(comparison.runs[s].table, fields[0])) for s in SIDES]
            if differing := _count(comparison.changes.in_any(fields) & stated[0] & stated[1], group):
                yield Caution(code, f"{lead}: {listed(fields)} changed in {counted(differing, 'case')}.")


def _clashes(comparison: Comparison, group: Subset) -> Iterator[Caution]:
    for what, detail in (each for metric in comparison.metrics.values() for each in clashes(metric, comparison.runs)):
        yield Caution("different_metrics" if what == "unit" else "different_criteria", detail)


def _few_compared(comparison: Comparison, group: Subset) -> Iterator[Caution]:
    """Cases that both runs skip are no loss, unless they are nearly all."""
    compared, one_sided, neither = result_counts(comparison, group)
    has_crashed = any(run.soundness.crashed for run in comparison.runs)
    if one_sided + neither * has_crashed > compared or neither > 9 * compared:
        shared = counted(compared + one_sided + neither, "shared case")
        yield Caution("few_compared", f"Only {compared:,} of {shared} could be compared.")


def _other_trials(comparison: Comparison, group: Subset) -> Iterator[Caution]:
    if not comparison.has_trials:
        return
    # A run that is still going may yet catch up.
    if differing := _count(short_of_trials(comparison, is_growing=False), group):
        yield Caution("different_trials", f"The number of trials differs in {counted(differing, 'case')}.")
    elif _count(short_of_trials(comparison, is_growing=True), group):
        yield Caution("unfinished", "A run that is still being written has fewer trials than the other.")


def _lost_scores(comparison: Comparison, group: Subset) -> Iterator[Caution]:
    scores = [m for m in comparison.metrics.values() if m.kind == "quality" and m.field]
    in_both = [m for m in scores if all(run.has(m) for run in comparison.runs)]

    def lacking(side: int) -> Flags:
        lost = lost_result(comparison, side) | comparison.failed_an_absent_check(1 - side) & comparison.pairing.shared()
        return reduce(np.logical_or, (lost_value(comparison, side, metric) for metric in in_both), lost)

    gained, lost = (_count(lacking(side), group) for side in SIDES)
    parts = [f"{counted(n, 'case')} in the {name}" for n, name in ((lost, "candidate"), (gained, "baseline")) if n]
    if parts:
        where = " and ".join(parts) + (", in some or all trials" if comparison.has_trials else "")
        yield Caution("lost_scores", f"A score that the other run has is missing from {where}.")


def one_of_each(cautions: Iterable[Caution]) -> list[Caution]:
    details: dict[str, list[Caution]] = {}
    for caution in cautions:
        details.setdefault(caution.code, []).append(caution)
    return [Caution(same[0].code, " ".join(each.detail for each in same[:3])) for same in details.values()]
