"""Chooses the fields that identify a case in every run at hand. The order of the runs never matters."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rundelta.meaning.cases.grouping import Cases, group_cases, key_digests, pair_cases, partners
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import leaf_name
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.meaning.reading import Side
from rundelta.meaning.roles import MEASUREMENTS, rank_in
from rundelta.model.columns.column import Digests, distinct, locate
from rundelta.model.field_paths import is_within
from rundelta.model.parallel import map_in_parallel
from rundelta.model.settings import BY_POSITION

_MAX_TRIED = 12
_NUMBERED = re.compile(r"\D*(\d{1,15})")


@dataclass(frozen=True)
class Key:
    fields: tuple[str, ...]  # Empty to pair by position.
    reason: str
    distrusted: str | None = None  # A row counter that was passed over.


def choose_key(sides: Sequence[Side]) -> Key:
    declared = next((side.declared.key for side in reversed(sides) if side.declared.key), None)
    if declared == BY_POSITION:
        return Key((), "Pairing by position was asked for.")
    if declared:
        fields = tuple(leaf for part in declared for leaf in fields_under(part, sides))
        return Key(fields, f"{' and '.join(declared)} {'is' if len(declared) == 1 else 'are'} the declared key.")
    filled = [side for side in sides if side.table.count]
    if not filled:
        return Key((), "There are no items yet.")
    return sides[0].memo.get(
        ("key", *(side.identity for side in filled)),
        lambda: _kept_apart(_given_by_harness(filled) or _Search(filled).best(), filled),
    )


def _given_by_harness(sides: Sequence[Side]) -> Key | None:
    """Two runs of one harness may offer different keys. Of those that every run has, the finest is taken."""
    offered = sorted({side.hints.key for side in sides if side.hints.key})
    usable = [key for key in offered if all(field in side.profile.fields for side in sides for field in key)]
    if not usable:
        return None
    fields = max(usable, key=lambda key: sum(len(group_cases(side, key)) for side in sides))
    return Key(fields, f"The harness identifies a case by {' with '.join(fields)}.")


def _kept_apart(key: Key, sides: Sequence[Side]) -> Key:
    """Two providers' answers to one test are two cases, even where that leaves the runs with no case in common."""
    extra = tuple(field for field in _apart(sides) if field not in key.fields)
    if not extra or not key.fields:
        return key
    reason = f"{key.reason} A run has more than one {' and '.join(extra)}, so that is part of the key."
    return Key(key.fields + extra, reason, key.distrusted)


def _apart(sides: Sequence[Side]) -> tuple[str, ...]:
    named = sorted({field for side in sides for field in side.hints.apart})
    return tuple(field for field in named if all(field in side.profile.fields for side in sides))


def fields_under(name: str, sides: Sequence[Side]) -> list[str]:
    """A field, or an object's fields."""
    known = {field for side in sides for field in side.profile.fields}
    return [name] if name in known else sorted(field for field in known if is_within(field, name)) or [name]


class _Search:
    def __init__(self, sides: Sequence[Side]) -> None:
        self.sides = sides
        self.runs = "both runs" if len(sides) == 2 else "the run" if len(sides) == 1 else "every run"
        self.usable = sorted(field for field in sides[0].profile.fields if all(_may_identify(s, field) for s in sides))
        self.inputs = sorted(
            (field for field in self.usable if sides[0].roles.of(field) == "input"),
            key=lambda field: (rank_in(names.INPUTS, field), _rank(names.INPUTS, field), field),
        )
        self.parameters = sorted(f for f in sides[0].roles.metrics if all(_may_be_parameter(s, f) for s in sides))
        trial_fields = [set(side.roles.fields("trial")) for side in sides]
        # What is kept apart joins the key afterwards, so the search may count on it as it does on a trial's number.
        self.trials = tuple(sorted(set.union(*trial_fields))) + _apart(sides)

    def best(self) -> Key:
        disjoint: Key | None = None
        for field, is_evident in self._candidates():
            fields = (field,) if self._is_unique((field,)) else self._completed(field)
            if not is_evident and not (self._is_unique(fields + self.trials) and self._overlap(fields) >= 0.5):
                continue
            if self._is_constant(fields) and not (is_evident and self.trials and self._is_unique(fields + self.trials)):
                continue
            key = Key(fields, f"{' with '.join(fields)} identifies a case in {self.runs}.")
            if self._overlap(fields) > 0:
                return self._instead_of_counter(key) or key
            is_per_run = all(names.looks_random(side.profile.fields[field].sample) for side in self.sides)
            if disjoint is None and not is_per_run:
                disjoint = Key(fields, f"{' with '.join(fields)} identifies a case, though the runs share none.")
        return disjoint or Key((), f"No field identifies a case in {self.runs}, so items pair by position.")

    def _candidates(self) -> Iterator[tuple[str, bool]]:
        """Fields to try, each with whether its name is evidence enough."""
        plain = [field for field in self.usable if field not in self.inputs or leaf_name(field) in names.CASE_IDS]
        ids = [field for field in plain if leaf_name(field) in names.CASE_IDS and not _belongs_elsewhere(field)]
        labels = [field for field in plain if leaf_name(field) in names.CASE_NAMES and not _belongs_elsewhere(field)]
        ids.sort(key=lambda field: (field.count("."), _rank(names.CASE_IDS, field)))
        labels.sort(key=lambda field: (field.count("."), _rank(names.CASE_NAMES, field)))
        for field in ids:
            yield field, True
        rest = [field for field in plain if field not in ids]
        # A name that repeats may be the suite's or the model's, so the inputs get their turn first.
        for field in labels + [field for field in rest if leaf_name(field).endswith("_id")]:
            yield field, field in labels and self._is_unique((field, *self.trials))
        for field in self.inputs[:_MAX_TRIED] + labels:
            yield field, True
        texts = [field for field in rest if self.sides[0].profile.types[field] == "text"]
        known = [field for field in rest if leaf_name(field) in (*names.DIMENSIONS, *names.ROW_COUNTERS)]
        for field in list(dict.fromkeys(texts + known))[:_MAX_TRIED]:
            yield field, False

    def _completed(self, field: str) -> tuple[str, ...]:
        """Where a field repeats, add what tells its items apart in every run. What still repeats is trials."""
        fields: tuple[str, ...] = (field,)
        if self.trials and self._is_unique(fields + self.trials):
            return fields
        others = [other for other in self.usable if other != field and leaf_name(other) not in names.ROW_COUNTERS]
        others = [other for other in others if not self._is_constant((other,)) and self._always_given(other)]
        named = [other for other in others if leaf_name(other) in names.DIMENSIONS or other in self.inputs]
        named.sort(key=lambda other: (_rank(names.DIMENSIONS, other), rank_in(names.INPUTS, other)))
        floor = 0.5 * self._overlap(fields)
        unnamed = [other for other in others if other not in named and not self._counts_rows(other)]
        unnamed += [other for other in self.parameters if self._always_given(other) and not self._counts_rows(other)]
        for extra in self._additions(named[:_MAX_TRIED], unnamed[:_MAX_TRIED]):
            is_sure = all(other in named for other in extra)
            overlap = self._overlap(fields + extra) if self._is_unique(fields + extra + self.trials) else -1
            if overlap >= (floor if is_sure else 1.8 * floor) and self._splits_all(fields, extra):
                return fields + extra
        for other in named[:_MAX_TRIED]:
            if self._splits_all(fields, (other,)) and self._overlap((*fields, other)) >= floor:
                fields += (other,)
        return fields

    @staticmethod
    def _additions(named: list[str], unnamed: list[str]) -> Iterator[tuple[str, ...]]:
        yield from combinations(named + unnamed, 1)
        yield from combinations((named + unnamed)[:6], 2)

    def _instead_of_counter(self, key: Key) -> Key | None:
        """The inputs, if the key only counts rows and the inputs it pairs are found elsewhere in the other run."""
        counter = key.fields[0]
        if len(self.sides) != 2 or counter in self.inputs or not all(_is_numbered(s, counter) for s in self.sides):
            return None
        inputs = tuple(
            field for field in self.inputs if rank_in(names.INPUTS, field) == rank_in(names.INPUTS, self.inputs[0])
        ) or self._unnamed_input(key)
        if not inputs:
            return None
        before, after = self._cases(key.fields)
        texts = map_in_parallel(lambda side: key_digests(side, inputs), self.sides, len(before))
        if before.starts is None and after.starts is None:
            left, found = texts[0], partners(self.sides[0], self.sides[1], key.fields)
        else:
            pairing = pair_cases(self.sides[0], self.sides[1], key.fields)
            left, found = texts[0][before.first], pairing.align(1, after.first, -1)[: len(before)]
        right = texts[1].take(found)
        disagree = (left != right) & (found >= 0)
        if not disagree.any():
            return None
        moved = _occurs(left[disagree], texts[1]).sum() + _occurs(right[disagree], texts[0]).sum()
        if moved < disagree.sum() or not self._counts_rows(counter):
            return None
        start = inputs[0]
        fields = (start,) if self._is_unique((start,)) else self._completed(start)
        fields = tuple(dict.fromkeys([field for field in fields if field != counter] + list(key.fields[1:])))
        return Key(
            fields,
            f"{counter} only counts rows and pairs different inputs, so {' with '.join(fields)} is used.",
            counter,
        )

    def _unnamed_input(self, key: Key) -> tuple[str, ...]:
        """Whatever its name, a text or list that tells the items apart and recurs in the other run describes a case."""
        profile = self.sides[0].profile
        for field in self.usable[: 3 * _MAX_TRIED]:
            is_text = profile.types[field] in ("text", "composite") and not names.names_a_judgement(field)
            is_category = profile.is_constant(field) or 0 < len(profile.fields[field].words or ()) < profile.items / 100
            is_candidate = is_text and not is_category and field not in key.fields
            if is_candidate and self._is_unique((field, *self.trials)) and self._overlap((field,)) >= 0.98:
                return (field,)
        return ()

    def _counts_rows(self, field: str) -> bool:
        return all(counts_rows(side, field) for side in self.sides)

    def _cases(self, fields: tuple[str, ...]) -> list[Cases]:
        return map_in_parallel(lambda side: group_cases(side, fields), self.sides, self.sides[0].table.count)

    def _is_unique(self, fields: tuple[str, ...]) -> bool:
        return all(cases.starts is None for cases in self._cases(fields))

    def _is_constant(self, fields: tuple[str, ...]) -> bool:
        return all(side.profile.is_constant(field) for side in self.sides for field in fields)

    def _always_given(self, field: str) -> bool:
        """A trial that crashed may lack a field, and is no other case for that. A dimension may be optional."""
        is_everywhere = all(side.profile.fields[field].present == side.table.count for side in self.sides)
        return is_everywhere or leaf_name(field) in names.DIMENSIONS

    def _splits_all(self, fields: tuple[str, ...], extra: tuple[str, ...]) -> bool:
        """Whether the extra fields make more cases in every run that has repeats."""
        pairs = zip(self._cases(fields + self.trials), self._cases(fields + extra + self.trials), strict=True)
        return all(len(finer) > len(coarse) or coarse.starts is None for coarse, finer in pairs)

    def _overlap(self, fields: tuple[str, ...]) -> float:
        """The share of the smallest run's cases that every run has."""
        every = self._cases(fields)
        if len(every) == 2:
            paired = len(every[0]) + len(every[1]) - len(pair_cases(self.sides[0], self.sides[1], fields))
            return paired / min(map(len, every))
        shared = every[0].digests
        for cases in every[1:]:
            shared = shared[locate(shared, cases.digests) >= 0]
        return len(shared) / min(map(len, every))


def counts_rows(side: Side, field: str) -> bool:
    """Whether a field holds 0, 1, 2… or 1, 2, 3…, perhaps after a fixed word, as in q1, q2, q3."""
    if not _is_numbered(side, field):
        return False
    stats = side.profile.fields[field]
    if stats.numeric == stats.present:
        numbers = side.table.column(field).numbers()
    else:
        found = map(_NUMBERED.fullmatch, side.table.texts(field, np.arange(side.table.count)))
        numbers = np.array([int(each[1]) if each else np.nan for each in found])
    values = np.unique(numbers)
    # A run that is unfinished or lost a line has gaps.
    is_dense = values[-1] - values[0] < 2 * len(values) and (values == np.floor(values)).all()
    return bool(is_dense and 0 <= values[0] <= 1 + len(values) / 10 and len(values) * 50 >= side.table.count**0.5)


def _is_numbered(side: Side, field: str) -> bool:
    """As far as the profile tells, with no column read."""
    stats = side.profile.fields[field]
    return stats.numeric == stats.present or bool(_NUMBERED.fullmatch(stats.sample or ""))


def _occurs(wanted: Digests, among: Digests) -> np.ndarray:
    return locate(wanted, distinct(among)) >= 0


def _may_identify(side: Side, field: str) -> bool:
    """Never a metric, a verdict, an output or what each run makes anew; and most items must have it."""
    stats = side.profile.fields.get(field)
    if stats is None or stats.filled * 2 <= side.table.count:
        return False
    return side.roles.of(field) in ("key", "other", "input", "metadata")


def _may_be_parameter(side: Side, field: str) -> bool:
    """Whole numbers under a name of no known meaning may be what a benchmark was given, such as a size."""
    if side.verdict_fields or any(metric.kind == "quality" for metric in side.roles.metrics.values()):
        return False
    is_unknown = field in side.roles.metrics and metric_meaning(field) is None and field not in side.settings.metrics
    is_named = field == side.settings.primary or leaf_name(field) in MEASUREMENTS
    return is_unknown and not is_named and side.profile.types[field] == "number" and side.profile.fields[field].whole


def _belongs_elsewhere(field: str) -> bool:
    """`model.name` names the model, but `doc.id` and `test_case.name` name the case."""
    owners = (*names.INPUTS, *names.CASE_NAMES, "metadata", "meta", "item", "data", "dataset_item", "dataset")
    return any(name not in owners for name in names.containers(field))


def _rank(known: tuple[str, ...], field: str) -> int:
    return known.index(leaf_name(field)) if leaf_name(field) in known else len(known)
