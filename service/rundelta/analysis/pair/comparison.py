"""Two runs, paired. Everything else about a comparison is worked out from this, and only when asked for."""

import re
import threading
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rundelta.analysis.pair.changes import Changes
from rundelta.analysis.pair.movement import Move, Moves, find_moves, flaky_pairs, within_sample_noise
from rundelta.meaning.cases.clusters import cluster_digests, numbered
from rundelta.meaning.cases.grouping import case_categories, narrow_case_values, pair_cases
from rundelta.meaning.cases.key_text import key_texts, possible_digests
from rundelta.meaning.cases.keys import Key
from rundelta.meaning.equality import is_volatile, samples_field
from rundelta.meaning.fields.table import each_flat_item
from rundelta.meaning.outcomes import Outcome
from rundelta.meaning.reading import RunReading
from rundelta.meaning.together import JointReading
from rundelta.model.codes import Code
from rundelta.model.columns.column import Flags, Floats, Indices, locate
from rundelta.model.columns.numbers import Numbers
from rundelta.model.metrics import PASSES, Metric, Threshold
from rundelta.model.parallel import in_pieces, map_in_parallel

Subset = Indices | slice
EVERY_PAIR = slice(None)
Statuses = NDArray[np.uint8]

BASELINE, CANDIDATE = SIDES = (0, 1)
SIDE_NAMES = ("baseline", "candidate")
_UNKEYED = re.compile(r"\((?:baseline|candidate) item (\d{1,10}), no key\)")


class PairStatus(Code):
    PENDING = 0
    ADDED = 1
    REMOVED = 2
    UNSCORED = 3
    FLAKY = 4
    REGRESSED = 5
    FIXED = 6
    CHANGED = 7
    UNCHANGED = 8


class Comparison(JointReading):
    def __init__(
        self,
        runs: Sequence[RunReading],
        awaiting: tuple[bool, ...] = (False, False),
        judge_by: str | None = None,
        key: Key | None = None,
    ) -> None:
        """`awaiting` says which runs may yet get more cases. What `remember` keeps must not depend on it."""
        super().__init__(runs, judge_by, key)
        self.awaiting = awaiting
        self.pairing = pair_cases(runs[0], runs[1], self.key.fields)
        self.changes = Changes(JointReading(runs, key=self.key), self.pairing)
        self._held_values: dict[Hashable, tuple[Metric, list[Numbers]] | None] = {}

    def __len__(self) -> int:
        return len(self.pairing)

    @property
    def has_trials(self) -> bool:
        return any(cases.starts is not None for cases in self.cases)

    @property
    def is_reduced(self) -> bool:
        """Whether a rule makes one result of a case's trials, so that none is flaky."""
        return any(run.settings.reducer or (self.by_verdict and run.settings.pass_threshold) for run in self.runs)

    def by_pair(self, side: int, by_case: NDArray[Any], absent: Any) -> NDArray[Any]:
        return self.pairing.align(side, by_case, absent)

    def any_item(self, side: int, flags: Flags) -> Flags:
        cases = self.cases[side]
        by_case = flags[: len(cases)].copy() if flags.all() or not flags.any() else cases.reduce(np.logical_or, flags)
        return self.by_pair(side, by_case, False)

    def clusters(self) -> Indices | None:
        """A number for each pair, shared by those that belong together. None if each stands alone."""
        if (clustering := self.clustering) is None:
            return None

        def find() -> Indices:
            before, after = (
                self.by_pair(s, cluster_digests(self.runs[s], self.key.fields, clustering), 0) for s in SIDES
            )
            has_field = any(field in self.runs[BASELINE].profile.fields for field in clustering.fields)
            return numbered(np.where(self.pairing.has(BASELINE) if has_field else after == 0, before, after))

        return self.remember("clusters", find)

    def values(self, metric: Metric, pairs: Subset = EVERY_PAIR) -> tuple[Floats, Floats]:
        """Each pair's value before and after, with trials averaged."""
        before, after = self.narrow_values(metric)
        return before[pairs].floats(), after[pairs].floats()

    def narrow_values(self, metric: Metric) -> list[Numbers]:
        def load(side: int) -> Numbers:
            values = narrow_case_values(self.runs[side], self.cases[side], metric)
            return Numbers(self.by_pair(side, values.cells, values.absent), values.places)

        # They are too large to keep for every metric: only those that findings go by, and each thread's latest.
        slot = metric if metric == PASSES or metric in self.primary[:1] else threading.get_ident()
        held = self._held_values.get(slot)
        if held is None or held[0] != metric:
            held = self._held_values[slot] = None
            held = self._held_values[slot] = (metric, map_in_parallel(load, SIDES, len(self)))
        return held[1]

    def tallies(self, side: int, metric: Metric = PASSES) -> tuple[Indices, Indices]:
        """For each pair, how many of one side's trials passed, and how many were scored."""

        def count() -> tuple[Indices, Indices]:
            values, cases = self.runs[side].values(metric), self.cases[side]
            return self.by_pair(side, cases.count(values == 1), 0), self.by_pair(
                side, cases.count(~np.isnan(values)), 0
            )

        return self.remember(("tallies", side, metric.name), count)

    def categories(self, metric: Metric) -> tuple[list[str], list[Indices]]:
        """The labels, and each pair's place among them on each side: 0 with no label, and -1 with no case."""

        def load() -> tuple[list[str], list[Indices]]:
            texts = [case_categories(run, cases, metric) for run, cases in zip(self.runs, self.cases, strict=True)]
            codes = {label: place for place, label in enumerate(sorted({"", *texts[0], *texts[1]}))}
            return list(codes), [self.by_pair(s, np.array([codes[t] for t in texts[s]], np.int32), -1) for s in SIDES]

        return self.remember(("categories", metric.name), load)

    def moves(self, metric: Metric) -> Moves:
        return self.remember(("moves", metric.name), lambda: self._find_moves(metric))

    def _find_moves(self, metric: Metric) -> Moves:
        if metric.categorical:
            before, after = (Numbers(codes).without(codes <= 0) for codes in self.categories(metric)[1])
            return find_moves(before, after, replace(metric, direction="unknown", threshold=Threshold()))
        before, after = self.narrow_values(metric)
        moves = in_pieces(lambda pairs: find_moves(before[pairs], after[pairs], metric), len(self))
        if (
            metric.kind == "latency"
            and metric in self.deciding
            and (self.has_trials or samples_field(self.runs[CANDIDATE]))
        ):
            moved = np.flatnonzero(moves >= Move.BETTER)
            moves[within_sample_noise(moved, lambda side, pairs: self._raw_samples(side, pairs, metric))] = Move.LEVEL
        return moves

    def _raw_samples(self, side: int, pairs: Indices, metric: Metric) -> list[Floats]:
        run, cases = self.runs[side], self.pairing.case(side, pairs)
        if (field := samples_field(self.runs[CANDIDATE])) is None or metric.unit_field:
            values = run.values(metric)
            trials = (values[self.cases[side].items_of(case)] for case in cases.tolist())
            return [each[~np.isnan(each)] for each in trials]
        lists = (item.get(field) for item in each_flat_item(run.table, self.cases[side].first[cases].tolist(), [field]))
        numbers = ([n for n in each if type(n) in (int, float)] if isinstance(each, list) else [] for each in lists)
        return [np.array(each, np.float64) for each in numbers]

    def failed_an_absent_check(self, side: int) -> Flags:
        """The pairs in which this side fell short with a judge that the other side was never put to."""
        own, other = self.runs[side], self.runs[1 - side]
        found = np.zeros(len(self), np.bool_)
        for field in (
            own.verdict_fields
            if len(own.verdict_fields) > 1 and set(own.verdict_fields) & set(other.verdict_fields)
            else ()
        ):
            found |= self.any_item(side, own.reader.numbers(field) == 0) & ~self.any_item(
                1 - side, ~np.isnan(other.reader.numbers(field))
            )
        for metric in self.metrics.values():
            if (
                metric.scale
                and metric != PASSES
                and metric.direction != "unknown"
                and not (metric.categorical or other.has(metric))
            ):
                values = own.values(metric) * (1 if metric.direction == "higher" else -1)
                passing = values[(own.outcomes() == Outcome.PASSED) & ~np.isnan(values)]
                # Below every item that passed, it may well be what failed the case.
                found |= (
                    self.any_item(side, values < passing.min())
                    if len(passing)
                    else metric.is_rate and self.any_item(side, values == -(metric.direction == "lower"))
                )
        return found

    def result_moves(self) -> Moves:
        """How the deciding result moved: the verdict, or the primary metric where a case has none."""
        return self.remember("result", self._find_result_moves)

    def _find_result_moves(self) -> Moves:
        moves = np.zeros(len(self), np.int8)
        for metric in self.deciding:
            moves = np.maximum(moves, self.moves(metric))
        for alarm in reversed(self.alarms):
            moves = np.where((self.moves(alarm) >= Move.BETTER) & (moves >= Move.LEVEL), self.moves(alarm), moves)
        for failing, flip, loss in (
            (BASELINE, Move.BETTER, Move.LOST_SCORE),
            (CANDIDATE, Move.WORSE, Move.GAINED_SCORE),
        ):
            if self.by_verdict and (flipped := moves == flip).any():
                moves[flipped & self.failed_an_absent_check(failing)] = loss
        if self.has_trials and self.is_pass_or_fail and not self.is_reduced:
            passed, scored = zip(*(self.tallies(side, self.deciding[0]) for side in SIDES), strict=True)
            moves[flaky_pairs((passed[0], passed[1]), (scored[0], scored[1]))] = Move.FLAKY
        undecided = (moves == Move.NEITHER_SCORED) & self.pairing.shared()
        if self.by_verdict and self.primary and self.primary[0].kind == "quality" and undecided.any():
            moves[undecided] = self.moves(self.primary[0])[undecided]
        elif not self.deciding or self.deciding[0].kind in ("cost", "tokens"):
            # With no score to lose, an item that ran is a result, and an error takes it away.
            had, has = (self.any_item(side, self.runs[side].outcomes() < Outcome.ERRORED) for side in SIDES)
            moves = np.where(had & has, moves, had * np.int8(Move.LOST_SCORE) + has)
        return moves

    @cached_property
    def ignored(self) -> list[str]:
        """Fields that differ on every run without anything having changed, and those the user named."""
        return self.remember("ignored", self._find_ignored)

    def _find_ignored(self) -> list[str]:
        spent = [m for m in self.metrics.values() if m.kind in ("latency", "cost", "tokens")]
        noisy = (
            {field for m in self.metrics.values() if m in spent or m.terms for field in m.fields}
            | {m.unit_field for m in self.metrics.values()}
            | {samples_field(self.runs[CANDIDATE])}
        )
        noisy.update(self.changes.under(name for side in self.runs for name in side.settings.ignore))
        noisy.update(field for run in self.runs for field, m in run.roles.metrics.items() if m.kind == "cost")
        fields = [field for field in self.changes.fields if field not in self.key.fields]
        return [f for f in fields if f in noisy or is_volatile(self, f, partial(self.changes.mostly_differs, f))]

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
            in_baseline = np.full(self.runs[BASELINE].table.count, -1, np.int32)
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
        positions = self.positions(side, pairs)
        texts = key_texts(self.runs[side].table, self.key.fields, positions)
        if all(texts):
            return texts
        return [text or f"({SIDE_NAMES[side]} item {at}, no key)" for text, at in zip(texts, positions, strict=True)]

    def find(self, key: str) -> int | None:
        """The pair that `key_texts` gives this key."""
        for side in SIDES:
            run = self.cases[side]
            cases = locate(np.array(possible_digests(key, self.key.fields), np.uint64), run.digests)
            if (unkeyed := _UNKEYED.fullmatch(key)) and run.unkeyed:
                cases = np.append(cases, np.flatnonzero(run.first == int(unkeyed[1])))
            for case in cases[cases >= 0].tolist():
                pair = int(np.flatnonzero(self.pairing.candidate == case)[0]) if side else case
                if self.key_texts(np.array([pair])) == [key]:
                    return pair
        return None


_STATUS_OF_MOVE = {
    Move.GAINED_SCORE: PairStatus.UNSCORED,
    Move.LOST_SCORE: PairStatus.UNSCORED,
    Move.SHIFTED: PairStatus.CHANGED,
    Move.FLAKY: PairStatus.FLAKY,
    Move.WORSE: PairStatus.REGRESSED,
    Move.BETTER: PairStatus.FIXED,
}
