"""Two runs, paired. Everything else about a comparison is worked out from this, and only when asked for."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from rundelta.analysis.pair.changes import Changes
from rundelta.analysis.pair.movement import Move, Moves, find_moves, flaky_pairs, within_sample_noise
from rundelta.meaning.cases.grouping import group_cases, pair_cases
from rundelta.meaning.cases.key_text import UNKEYED, key_text, possible_digests, stand_as_keys, unkeyed_text
from rundelta.meaning.cases.keys import choose_key
from rundelta.meaning.fields.flatten import field_values
from rundelta.meaning.metrics import PASSES, Measure, case_values, find_measures, item_values, primary_measures
from rundelta.meaning.names import fields as names
from rundelta.meaning.reading import Mishap, Side
from rundelta.model.columns.column import Flags, Floats, Indices, locate
from rundelta.model.columns.values import canonical_text
from rundelta.model.metrics import Threshold

T = TypeVar("T")
Statuses = NDArray[np.uint8]

BASELINE, CANDIDATE = SIDES = (0, 1)
# For this many keys it is quicker to read their items than to load whole columns.
_KEYS_FROM_ITEMS = 2000


class PairStatus(IntEnum):
    PENDING = 0
    ADDED = 1
    REMOVED = 2
    UNSCORED = 3
    FLAKY = 4
    REGRESSED = 5
    FIXED = 6
    CHANGED = 7
    UNCHANGED = 8


class Comparison:
    def __init__(
        self, baseline: Side, candidate: Side, awaiting: tuple[bool, bool] = (False, False), judge_by: str | None = None
    ) -> None:
        """`awaiting` says which runs may yet get more cases. `judge_by` names a metric to decide statuses by."""
        self.sides = baseline, candidate = baseline.beside(candidate), candidate.beside(baseline)
        self.awaiting = awaiting
        self.key = choose_key(self.sides)
        self.cases = (group_cases(baseline, self.key.fields), group_cases(candidate, self.key.fields))
        self.pairing = pair_cases(baseline, candidate, self.key.fields)
        self.changes = Changes(self.sides, self.key, self.cases, self.pairing)
        self._identity = (baseline.identity, candidate.identity, judge_by)
        self._judge_by = judge_by
        self._held_values: dict[Hashable, tuple[Measure, tuple[Floats, Floats]] | None] = {}
        self.measures, self.primary = self.remember("measures", self._choose_measures)

    def __len__(self) -> int:
        return len(self.pairing)

    def remember(self, name: Hashable, compute: Callable[[], T]) -> T:
        """For what does not depend on `awaiting`, unless that is part of `name`."""
        return self.sides[0].memo.get((self._identity, name), compute)

    def _choose_measures(self) -> tuple[dict[str, Measure], list[Measure]]:
        settings = self.sides[CANDIDATE].settings.over(self.sides[BASELINE].settings)
        measures = {name: each for name, each in find_measures(self.sides).items() if each.field not in self.key.fields}
        named = [measure for measure in measures.values() if self._judge_by in (measure.name, measure.field)]
        primary = [measure for measure in named if measure.field] or primary_measures(measures, settings.primary)
        if settings.threshold is not None:
            primary = [replace(measure, threshold=Threshold.parse(settings.threshold)) for measure in primary]
        return measures | {measure.name: measure for measure in primary}, primary

    @cached_property
    def by_verdict(self) -> bool:
        """Whether passing and failing decide statuses. A verdict that only one run has cannot."""
        if self._judge_by not in (None, PASSES.name) or PASSES.name not in self.measures:
            return False
        primary_in_both = self.primary and all(self.primary[0].field in side.roles.metrics for side in self.sides)
        is_quality = primary_in_both and self.primary[0].kind == "quality"
        return all(side.verdict_fields for side in self.sides) or not is_quality

    @property
    def deciding(self) -> list[Measure]:
        return [PASSES] if self.by_verdict else self.primary

    @property
    def numeric_metrics(self) -> list[str]:
        return [name for name, measure in self.measures.items() if not measure.categorical]

    @property
    def has_trials(self) -> bool:
        return any(cases.starts is not None for cases in self.cases)

    def by_pair(self, side: int, by_case: NDArray[Any], absent: Any) -> NDArray[Any]:
        return self.pairing.align(side, by_case, absent)

    def any_item(self, side: int, flags: Flags) -> Flags:
        return self.by_pair(side, self.cases[side].reduce(np.logical_or, flags), False)

    def values(self, measure: Measure) -> tuple[Floats, Floats]:
        """Each pair's value before and after, with trials averaged."""
        # They are too large to keep for every metric: only those that findings go by, and each thread's latest.
        slot = measure if measure == PASSES or measure in self.primary[:1] else threading.get_ident()
        held = self._held_values.get(slot)
        if held is None or held[0] != measure:
            held = self._held_values[slot] = None
            is_result = measure in self.deciding
            before, after = (
                self.by_pair(side, case_values(self.sides[side], self.cases[side], measure, is_result), np.nan)
                for side in SIDES
            )
            held = self._held_values[slot] = (measure, (before, after))
        return held[1]

    def tallies(self, side: int, measure: Measure = PASSES) -> tuple[Indices, Indices]:
        """For each pair, how many of one side's trials passed, and how many were scored."""

        def count() -> tuple[Indices, Indices]:
            values, cases = item_values(self.sides[side], measure), self.cases[side]
            return self.by_pair(side, cases.count(values == 1), 0), self.by_pair(
                side, cases.count(~np.isnan(values)), 0
            )

        return self.remember(("tallies", side, measure.name), count)

    def moves(self, measure: Measure) -> Moves:
        return self.remember(("moves", measure.name), lambda: self._find_moves(measure))

    def _find_moves(self, measure: Measure) -> Moves:
        if measure.categorical:
            had, has = (self.any_item(side, self.sides[side].table.column(measure.field).present()) for side in SIDES)
            moves: Moves = had.astype(np.int8) * np.int8(Move.LOST_SCORE) + has.astype(np.int8)
            moves[self.changes.of(measure.field) & had & has] = Move.SHIFTED
            return moves
        moves = find_moves(*self.values(measure), measure)
        if measure.kind == "latency" and measure in self.deciding and (self.has_trials or self._samples_field):
            moved = np.flatnonzero(moves >= Move.BETTER)
            moves[within_sample_noise(moved, lambda side, pairs: self._raw_samples(side, pairs, measure))] = Move.LEVEL
        return moves

    @cached_property
    def _samples_field(self) -> str | None:
        side = self.sides[CANDIDATE]
        lists = (field for field, kind in side.profile.types.items() if kind == "composite")
        return side.settings.samples or next((f for f in lists if names.leaf_name(f) in names.RAW_SAMPLES), None)

    def _raw_samples(self, side: int, pairs: Indices, measure: Measure) -> list[Floats]:
        run, cases = self.sides[side], self.pairing.case(side, pairs)
        if self._samples_field is None or measure.unit_field:
            values = item_values(run, measure, is_result=True)
            trials = (values[self.cases[side].items_of(case)] for case in cases.tolist())
            return [each[~np.isnan(each)] for each in trials]
        items = run.table.items(self.cases[side].first[cases].tolist())
        lists = field_values(items, run.profile.folded).get(self._samples_field, [None] * len(items))
        numbers = ([n for n in each if type(n) in (int, float)] if isinstance(each, list) else [] for each in lists)
        return [np.array(each, np.float64) for each in numbers]

    def result_moves(self) -> Moves:
        """How the deciding result moved: the verdict, or the primary metric where a case has none."""
        return self.remember("result", self._find_result_moves)

    def _find_result_moves(self) -> Moves:
        moves = np.zeros(len(self), np.int8)
        for measure in self.deciding:
            moves = np.maximum(moves, self.moves(measure))
        is_reduced = self.by_verdict and any(side.settings.pass_threshold for side in self.sides)
        if self.has_trials and self.is_pass_or_fail and not is_reduced:
            passed, scored = zip(*(self.tallies(side, self.deciding[0]) for side in SIDES), strict=True)
            moves[flaky_pairs((passed[0], passed[1]), (scored[0], scored[1]))] = Move.FLAKY
        undecided = (moves == Move.NEITHER_SCORED) & self.pairing.shared()
        if self.by_verdict and self.primary and self.primary[0].kind == "quality" and undecided.any():
            moves[undecided] = self.moves(self.primary[0])[undecided]
        elif not self.deciding:
            # With nothing scored, an item that ran is a result, and an error takes it away.
            ran = [self.any_item(side, self.sides[side].mishaps() == Mishap.NONE) for side in SIDES]
            moves[ran[0] != ran[1]] = np.where(ran[0], Move.LOST_SCORE, Move.GAINED_SCORE)[ran[0] != ran[1]]
        return moves

    @cached_property
    def is_pass_or_fail(self) -> bool:
        """Whether each trial's deciding result is one of two values."""
        if self.by_verdict or len(self.primary) != 1:
            return self.by_verdict
        measure = self.primary[0]
        every = (side.profile.fields.get(measure.field) for side in self.sides)
        return measure.kind != "latency" and measure.direction == "higher" and all(s and s.is_binary for s in every)

    @property
    def can_judge(self) -> bool:
        """Whether anything says that one result is better than another."""
        return any(measure.direction != "unknown" for measure in self.deciding)

    @cached_property
    def ignored(self) -> list[str]:
        """Fields that differ on every run without anything having changed, and those the user named."""
        return self.remember("ignored", self._find_ignored)

    def _find_ignored(self) -> list[str]:
        spent = [m for m in self.measures.values() if m.kind in ("latency", "cost", "tokens")]
        noisy = {m.field for m in spent} | {m.unit_field for m in self.measures.values()} | {self._samples_field}
        noisy.update(self.changes.under(name for side in self.sides for name in side.settings.ignore))
        fields = [field for field in self.changes.fields if field not in self.key.fields]
        return [field for field in fields if field in noisy or self.changes.is_per_run(field)]

    @cached_property
    def compared_fields(self) -> list[str]:
        left_out = {*self.ignored, *self.key.fields}
        return [field for field in self.changes.fields if field not in left_out and not self.changes.is_metadata(field)]

    def statuses(self, fields: Sequence[str] | None = None) -> Statuses:
        """`fields` limits what may make a pair `changed`."""

        def find() -> Statuses:
            changed = self.changes.in_any(self.compared_fields if fields is None else fields)
            statuses: Statuses = np.uint8(PairStatus.UNCHANGED) - changed  # CHANGED is one less.
            moves = self.result_moves()
            for move, status in _STATUS_OF_MOVE.items():
                statuses[moves == move] = status
            statuses[~self.pairing.has(BASELINE)] = PairStatus.PENDING if self.awaiting[BASELINE] else PairStatus.ADDED
            statuses[~self.pairing.has(CANDIDATE)] = (
                PairStatus.PENDING if self.awaiting[CANDIDATE] else PairStatus.REMOVED
            )
            return statuses

        return self.remember(("statuses", self.awaiting, None if fields is None else tuple(fields)), find)

    def positions(self, side: int, pairs: Indices) -> Indices:
        """Where each pair's first item stands in one run, or -1."""
        cases = self.pairing.case(side, pairs)
        run = self.cases[side]
        if not len(run):
            return cases
        return np.where(cases >= 0, run.items.take(cases if run.starts is None else run.starts.take(cases)), -1)

    def file_order(self) -> Indices:
        """Pairs in the baseline's order, then the added ones in the candidate's."""

        def find() -> Indices:
            known = self.pairing.baseline_cases
            added = self.positions(CANDIDATE, np.arange(known, len(self)))
            in_baseline = np.full(self.sides[BASELINE].table.count, -1, np.int32)
            in_baseline[self.cases[BASELINE].first] = np.arange(known, dtype=np.int32)
            return np.concatenate([in_baseline[in_baseline >= 0], known + np.argsort(added)], dtype=np.int32)

        return self.remember("file order", find)

    def key_texts(self, pairs: Indices) -> list[str]:
        if len(pairs) and pairs.max() < self.pairing.baseline_cases:
            return self._key_texts_in(BASELINE, pairs)
        texts = np.empty(len(pairs), dtype=object)
        for side in SIDES:
            places = np.flatnonzero((pairs >= self.pairing.baseline_cases) == side)
            if len(places):
                texts[places] = self._key_texts_in(side, pairs[places])
        found: list[str] = texts.tolist()
        return found

    def _key_texts_in(self, side: int, pairs: Indices) -> list[str]:
        table, positions = self.sides[side].table, self.positions(side, pairs)
        if not self.key.fields:
            return list(map(str, positions.tolist()))
        if len(pairs) <= _KEYS_FROM_ITEMS:
            values = field_values(table.items(positions.tolist()), table.profile.folded)
            parts = [list(map(canonical_text, values.get(field, [None] * len(pairs)))) for field in self.key.fields]
        else:
            parts = [table.texts(field, positions) for field in self.key.fields]
        if len(parts) == 1 and stand_as_keys(parts[0]):
            return parts[0]
        digests = self.cases[side].digests[self.pairing.case(side, pairs)].tolist()
        return [
            key_text(row, digest) if any(row) else unkeyed_text(side, position)
            for row, digest, position in zip(zip(*parts, strict=True), digests, positions.tolist(), strict=True)
        ]

    def find(self, key: str) -> int | None:
        """The pair that `key_texts` gives this key."""
        for side in SIDES:
            run = self.cases[side]
            cases = locate(np.array(possible_digests(key, self.key.fields), np.uint64), run.digests)
            if (unkeyed := UNKEYED.fullmatch(key)) and run.unkeyed:
                cases = np.append(cases, np.flatnonzero(run.first == int(unkeyed[2])))
            for case in cases[cases >= 0].tolist():
                pair = int(np.flatnonzero(self.pairing.candidate == case)[0]) if side else case
                if self.key_texts(np.array([pair])) == [key]:
                    return pair
        return None


_STATUS_OF_MOVE = {
    Move.GAINED_SCORE: PairStatus.UNSCORED,
    Move.LOST_SCORE: PairStatus.UNSCORED,
    Move.FLAKY: PairStatus.FLAKY,
    Move.WORSE: PairStatus.REGRESSED,
    Move.BETTER: PairStatus.FIXED,
}
