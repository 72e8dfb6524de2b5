"""Pairs as a page shows them. Only the items shown are read."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar, get_args

import msgspec
import numpy as np
from msgspec.structs import replace

from rundelta.analysis.pages.opened_case import CaseOpener, Chosen
from rundelta.analysis.pages.selection import changed_fields
from rundelta.analysis.pages.word_diff import word_diff
from rundelta.analysis.pair.comparison import SIDE_NAMES, SIDES, Comparison
from rundelta.meaning.cases.descriptions import line_fields, one_line
from rundelta.meaning.fields.flatten import field_values, flat_items
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.column import Indices
from rundelta.model.columns.values import canonical_text
from rundelta.model.jsontext import Item
from rundelta.model.metrics import PASSES
from rundelta.replies.pairs import Case, Change, Pair, Position, Status, Tally, TrialItems, Trials, WordChange

P = TypeVar("P", bound=Pair)

STATUS_NAMES: tuple[Status, ...] = get_args(Status)
_PAIRS_AT_ONCE = 100
# A page lists the values of at most this many trials of a case; /case has them all.
_TRIALS_SHOWN = 100


def pair_rows(comparison: Comparison, pairs: Indices, fields: Sequence[str] | None = None) -> Iterator[Pair]:
    """With nothing cut. Read a few at a time, so that a caller who stops early has not paid for the rest."""
    shown = changed_fields(comparison, fields)
    statuses = comparison.statuses(fields)
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        some = pairs[start : start + _PAIRS_AT_ONCE]
        changed = {}
        for field, only in shown.items():
            if (flags := comparison.changes.at(field, some) & (True if only is None else only[some])).any():
                changed[field] = flags
        trials = [_trial_items(comparison, side, some, _TRIALS_SHOWN) for side in SIDES]
        positions = [comparison.positions(side, some).tolist() for side in SIDES]
        (asked_before, answered_before), (asked, answered) = map(_lines, comparison.runs, trials)
        for row, (pair, key) in enumerate(zip(some.tolist(), comparison.key_texts(some), strict=True)):
            before, after = trials[0][row], trials[1][row]
            yield Pair(
                key=key,
                status=STATUS_NAMES[statuses[pair]],
                position=Position(*(side[row] if side[row] >= 0 else None for side in positions)),
                changes=_changes(comparison, [field for field, flags in changed.items() if flags[row]], before, after),
                truncated=[],
                input=asked[row] or asked_before[row],
                output=answered[row],
                baseline_output=answered_before[row],
                baseline=next(iter(before), None),
                candidate=next(iter(after), None),
                trials=_trials(comparison, pair) if comparison.has_trials else None,
            )


def _lines(run: RunReading, trials: list[list[Item]]) -> list[list[str | None]]:
    """The input and the output of each case's first trial."""
    fields = line_fields(run, "input"), line_fields(run, "output")
    items = flat_items([next(iter(each), {}) for each in trials], run.profile.folded, chain(*fields))
    return [[one_line(item, wanted) for item in items] for wanted in fields]


def whole_case(comparison: Comparison, pair: int, complete: bool, asked: Chosen = (None, None)) -> Case:
    row = next(pair_rows(comparison, np.array([pair])))
    changes = [WordChange(c.field, c.baseline, c.candidate, c.delta, _words(c)) for c in row.changes]
    opener, items = CaseOpener(comparison), every_trial(comparison, pair)
    shown = opener.shown(pair, asked)
    chosen = shown.baseline.trial, shown.candidate.trial
    flat = [flat_items(each, comparison.changes.folded) for each in (items.baseline, items.candidate)]
    members: dict[str, Any] = msgspec.structs.asdict(row) | {"changes": changes, "items": items, "shown": shown}
    transcript, answers = opener.transcript(flat, chosen), opener.answers(flat, chosen)
    return Case(**members, transcript=transcript, answers=answers, complete=complete)


def flattened(comparison: Comparison, row: P) -> P:
    """With each item as its fields' values."""
    folded, flat = comparison.changes.folded, {}
    for name in SIDE_NAMES:
        flat[name] = (item := getattr(row, name)) and flat_items([item], folded)[0]
    if items := getattr(row, "items", None):
        row = replace(row, items=TrialItems(flat_items(items.baseline, folded), flat_items(items.candidate, folded)))
    return replace(row, **flat)


def every_trial(comparison: Comparison, pair: int) -> TrialItems:
    return TrialItems(*(_trial_items(comparison, side, np.array([pair]), None)[0] for side in SIDES))


def _words(change: Change) -> Any:
    before, after = change.baseline, change.candidate
    is_text = isinstance(before, str) and isinstance(after, str)
    return word_diff(before, after) if is_text and len(f"{before} {after}".split(maxsplit=2)) > 2 else None


def _trial_items(comparison: Comparison, side: int, pairs: Indices, most: int | None) -> list[list[Item]]:
    cases = comparison.cases[side]
    found = comparison.pairing.case(side, pairs).tolist()
    positions: list[list[int]] = [cases.items_of(case)[:most].tolist() if case >= 0 else [] for case in found]
    items = iter(comparison.runs[side].table.items([position for trials in positions for position in trials]))
    return [[next(items) for _ in trials] for trials in positions]


def _changes(comparison: Comparison, fields: list[str], before: list[Item], after: list[Item]) -> list[Change]:
    values = field_values(before + after, comparison.changes.folded) if fields else {}
    changes = []
    for field in fields:
        every = values.get(field) or [None] * (len(before) + len(after))
        old, new = every[: len(before)], every[len(before) :]
        unit_field = next((m.unit_field for m in comparison.metrics.values() if m.field == field), None)
        units = set(map(canonical_text, values.get(unit_field or "", ())))
        delta = _delta(old, new) if len(units) < 2 else None
        changes.append(Change(field, _agreed(old), _agreed(new), delta))
    return changes


def _agreed(values: list[Any]) -> Any:
    return values[0] if len(set(map(canonical_text, values))) == 1 else values


def _delta(before: list[Any], after: list[Any]) -> float | None:
    try:
        old, new = ([v for v in side if type(v) in (int, float) and math.isfinite(v)] for side in (before, after))
        if len(old) == len(new) == 1 and type(old[0]) is type(new[0]) is int:
            return new[0] - old[0]
        return float(f"{math.fsum(new) / len(new) - math.fsum(old) / len(old):.13g}") if old and new else None
    except OverflowError:
        return None


def _trials(comparison: Comparison, pair: int) -> Trials:
    tallies = []
    for side in SIDES:
        case = int(comparison.pairing.case(side, np.array([pair]))[0])
        total = len(comparison.cases[side].items_of(case)) if case >= 0 else 0
        metric = comparison.deciding[0] if comparison.is_pass_or_fail else PASSES
        passed, scored = (int(counts[pair]) for counts in comparison.tallies(side, metric))
        tallies.append(Tally(passed if scored else None, total, scored))
    return Trials(*tallies)
