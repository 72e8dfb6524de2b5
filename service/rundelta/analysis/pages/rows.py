"""Pairs as a page shows them. Only the items shown are read."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any, Literal, NamedTuple, TypeVar, get_args

import msgspec
import numpy as np
from msgspec.structs import replace

from rundelta.analysis.pages.opened_case import CaseOpener, Chosen
from rundelta.analysis.pages.selection import changed_fields
from rundelta.analysis.pages.word_diff import word_diff
from rundelta.analysis.pair.comparison import SIDE_NAMES, SIDES, Comparison
from rundelta.meaning.cases.descriptions import line_fields, one_line
from rundelta.meaning.fields.flatten import field_values, flat_items
from rundelta.meaning.fields.table import item_batches
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.column import Indices
from rundelta.model.columns.values import SHORT_TEXT, canonical_text, hash_text
from rundelta.model.jsontext import Item, encoded
from rundelta.model.metrics import PASSES
from rundelta.replies.pairs import Case, Change, Pair, Position, Status, Tally, TrialItems, Trials, WordChange

P = TypeVar("P", bound=Pair)
TrialValues = Mapping[str, list[Any]]  # Each field's values in the baseline's trials, then in the candidate's.

STATUS_NAMES: tuple[Status, ...] = get_args(Status)
_SAID: tuple[Literal["input", "output"], ...] = ("input", "output")
_PAIRS_AT_ONCE = 100
# A page lists the values of at most this many trials of a case; /case has them all.
_TRIALS_SHOWN = 100


def pair_rows(
    comparison: Comparison, pairs: Indices, fields: Sequence[str] | None = None, longest: float = math.inf
) -> Iterator[Pair]:
    """With nothing cut. Read a few at a time, so that a caller who stops early has not paid for the rest.

    A caller that shows no more than `longest` bytes of a change's list of values may get stand-ins past those.
    """
    return chain.from_iterable(pair_batches(comparison, pairs, fields, longest))


def pair_batches(
    comparison: Comparison, pairs: Indices, fields: Sequence[str] | None, longest: float
) -> Iterator[list[Pair]]:
    """A batch has as few as one pair where items are large."""
    shown = changed_fields(comparison, fields)
    statuses = comparison.statuses(fields)
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        some = pairs[start : start + _PAIRS_AT_ONCE]
        changed: list[list[str]] = [[] for _ in some]
        for field, only in shown.items():
            flags = comparison.changes.at(field, some) & (True if only is None else only[some])
            for row in np.flatnonzero(flags).tolist():
                changed[row].append(field)
        keys = comparison.key_texts(some)
        positions = [_trial_positions(comparison, side, some, _TRIALS_SHOWN) for side in SIDES]
        outlines = [
            _Outline(pair, key, STATUS_NAMES[statuses[pair]], own, (before, after))
            for pair, key, own, before, after in zip(some.tolist(), keys, changed, *positions, strict=True)
        ]
        while outlines:
            count = min(_fitting(comparison, side, outlines) for side in SIDES)
            yield (
                _read_together(comparison, outlines[:count]) if count else _read_alone(comparison, outlines[0], longest)
            )
            outlines = outlines[count or 1 :]


class _Outline(NamedTuple):
    """A pair before its items are read."""

    pair: int
    key: str
    status: Status
    changed: list[str]
    positions: tuple[list[int], list[int]]  # Of each side's trials.


def _fitting(comparison: Comparison, side: int, outlines: list[_Outline]) -> int:
    """How many of the first pairs make a batch. None do if one's trials alone are more than that."""
    positions = [outline.positions[side] for outline in outlines]
    count = comparison.runs[side].table.fitting(list(chain.from_iterable(positions)))
    return bisect_right(list(accumulate(map(len, positions))), count)


def _read_together(comparison: Comparison, outlines: list[_Outline]) -> list[Pair]:
    trials = []
    for side, run in enumerate(comparison.runs):
        items = iter(run.table.items([position for outline in outlines for position in outline.positions[side]]))
        trials.append([[next(items) for _ in outline.positions[side]] for outline in outlines])
    said = [field for run in comparison.runs for role in _SAID for field in line_fields(run, role)]
    folded, wanted = comparison.changes.folded, [*_unit_fields(comparison), *said]
    changes: list[list[Change]] = []
    firsts: list[list[Item | None]] = [[], []]
    for outline, before, after in zip(outlines, *trials, strict=True):
        values = field_values(before + after, folded, [*outline.changed, *wanted]) if outline.changed else {}
        changes.append(_changes(comparison, outline, values))
        for run, own, place in zip(comparison.runs, firsts, (0, len(before)), strict=True):
            is_split = values and before and after and run.profile.folded == folded
            own.append({field: values[field][place] for field in said if field in values} if is_split else None)
    return _pairs(comparison, outlines, trials, changes, firsts)


def _unit_fields(comparison: Comparison) -> list[str]:
    return [metric.unit_field for metric in comparison.metrics.values() if metric.unit_field]


def _read_alone(comparison: Comparison, outline: _Outline, longest: float) -> list[Pair]:
    """One pair, with a batch of its trials in memory at a time."""
    values: dict[str, list[Any]] = {field: [] for field in (*outline.changed, *_unit_fields(comparison))}
    for run, positions in zip(comparison.runs, outline.positions, strict=True):
        kept = {field: _KeptValues(longest) for field in values}
        for items in item_batches(run.table, positions if outline.changed else []):
            found = field_values(items, comparison.changes.folded, values)
            for field, own in kept.items():
                own.extend(found.get(field) or [None] * len(items))
        for field, own in kept.items():
            values[field] += own.values
    firsts = [[run.table.items(own[:1])] for run, own in zip(comparison.runs, outline.positions, strict=True)]
    return _pairs(comparison, [outline], firsts, [_changes(comparison, outline, values)], [[None], [None]])


class _KeptValues:
    """Once the list is longer than can be shown, a long value only has to tell whether the trials agree."""

    def __init__(self, room: float) -> None:
        self.values: list[Any] = []
        self._room = room

    def extend(self, values: list[Any]) -> None:
        for value in values:
            if self._room >= 0:
                self._room -= len(encoded(value))
            elif type(value) is not int and len(text := canonical_text(value)) > SHORT_TEXT:
                value = self.values[0] if text == canonical_text(self.values[0]) else f"~{hash_text(text):016x}"
            self.values.append(value)


def _pairs(
    comparison: Comparison,
    outlines: list[_Outline],
    trials: list[list[list[Item]]],
    changes: list[list[Change]],
    firsts: Sequence[Sequence[Item | None]],
) -> list[Pair]:
    (asked_before, answered_before), (asked, answered) = map(_lines, comparison.runs, trials, firsts)
    return [
        Pair(
            key=outline.key,
            status=outline.status,
            position=Position(*(next(iter(side), None) for side in outline.positions)),
            changes=changes[row],
            truncated=[],
            input=asked[row] or asked_before[row],
            output=answered[row],
            baseline_output=answered_before[row],
            baseline=next(iter(trials[0][row]), None),
            candidate=next(iter(trials[1][row]), None),
            trials=_trials(comparison, outline.pair) if comparison.has_trials else None,
        )
        for row, outline in enumerate(outlines)
    ]


def _lines(run: RunReading, trials: list[list[Item]], firsts: Sequence[Item | None]) -> list[list[str | None]]:
    """The input and the output of each case's first trial. `firsts` has those already split, as that can be slow."""
    fields = [line_fields(run, role) for role in _SAID]
    unsplit = [each[0] if each and first is None else {} for each, first in zip(trials, firsts, strict=True)]
    items = flat_items(unsplit, run.profile.folded, chain(*fields))
    return [[one_line(first or item, wanted) for first, item in zip(firsts, items, strict=True)] for wanted in fields]


def whole_case(
    comparison: Comparison, pair: int, items: TrialItems, complete: bool, asked: Chosen = (None, None)
) -> Case:
    row = next(pair_rows(comparison, np.array([pair])))
    changes = [WordChange(c.field, c.baseline, c.candidate, c.delta, _words(c)) for c in row.changes]
    opener = CaseOpener(comparison)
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


def every_trial(comparison: Comparison, pair: int, room: float) -> TrialItems | None:
    """None if they take more than `room` bytes."""
    sides: list[list[Item]] = [[], []]
    for side, run in enumerate(comparison.runs):
        for items in item_batches(run.table, _trial_positions(comparison, side, np.array([pair]), None)[0]):
            if (room := room - len(encoded(items))) < 0:
                return None
            sides[side] += items
    return TrialItems(*sides)


def _words(change: Change) -> Any:
    before, after = change.baseline, change.candidate
    is_text = isinstance(before, str) and isinstance(after, str)
    return word_diff(before, after) if is_text and len(f"{before} {after}".split(maxsplit=2)) > 2 else None


def _trial_positions(comparison: Comparison, side: int, pairs: Indices, most: int | None) -> list[list[int]]:
    cases = comparison.cases[side]
    found = comparison.pairing.case(side, pairs).tolist()
    return [cases.items_of(case)[:most].tolist() if case >= 0 else [] for case in found]


def _changes(comparison: Comparison, outline: _Outline, values: TrialValues) -> list[Change]:
    before, after = map(len, outline.positions)
    changes = []
    for field in outline.changed:
        every = values.get(field) or [None] * (before + after)
        old, new = every[:before], every[before:]
        unit_field = next((m.unit_field for m in comparison.metrics.values() if m.field == field), None)
        units = set(map(canonical_text, values.get(unit_field or "", ())))
        delta = _delta(old, new) if len(units) < 2 else None
        changes.append(Change(field, _agreed(old), _agreed(new), delta))
    return changes


def _agreed(values: list[Any]) -> Any:
    is_one = len(values) == 1 or len({hash_text(canonical_text(value)) for value in values}) == 1
    return values[0] if is_one else values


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
