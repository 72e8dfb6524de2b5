"""A suite's runs side by side: a row for each case, and a column for each run, oldest first."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from rundelta.analysis.history.positions import misalignment
from rundelta.meaning.cases.grouping import Cases, case_values, group_cases, key_digests
from rundelta.meaning.cases.key_text import key_texts, possible_digests
from rundelta.meaning.configuration import Likeness
from rundelta.meaning.reading import RunReading
from rundelta.meaning.together import JointReading
from rundelta.model.columns.column import Digests, Floats, Indices, distinct, locate
from rundelta.model.metrics import Metric
from rundelta.model.runs import Run

T = TypeVar("T")

_MOST_CELLS = 40_000_000


class Traits(NamedTuple):
    """What history needs to know of a run as a whole."""

    shape: Hashable  # Reading runs together treats those of one shape alike.
    crashed: bool
    likeness: Likeness

    @classmethod
    def of(cls, run: RunReading, label: str | None) -> Self:
        fields = run.profile.fields
        scores = [(name, metric.kind, fields[name].is_binary) for name, metric in run.roles.metrics.items()]
        units = [fields[f].words for m in run.roles.metrics.values() for f in (m.unit_field, m.name_field) if f]
        shape = hash((frozenset(fields), *run.verdict_fields, *scores, *units))
        return cls(shape, run.soundness.crashed, run.configuration.likeness(label))


@dataclass(frozen=True)
class Member:
    """A run whose columns are loaded only for what is not yet remembered under its `identity`."""

    run: Run
    identity: Hashable
    traits: Traits
    reading: Callable[[], RunReading]


class Timeline:
    def __init__(self, members: Sequence[Member], joint: JointReading, is_growing: bool = False) -> None:
        """`joint` is of enough of the runs to stand for all. `is_growing` is about the newest.

        The oldest runs are left out if few cases recur, or if their positions mean other cases.
        """
        self.joint, self.members, self._key = joint, list(members), joint.key.fields
        self._memo = joint.runs[0].memo
        self.doubt = joint.key.doubt if self._key else self._start_where_aligned(is_growing)
        self._cases = [self._of_run(member, "cases", self._digests) for member in self.members]
        while True:
            sets = dict(self._cases)
            self.digests = distinct(np.concatenate([np.zeros(0, np.uint64), *sets.values()]))
            if len(self.digests) * len(self.members) <= _MOST_CELLS or len(self.members) <= 2:
                break
            half = len(self.members) // 2
            self.members, self._cases = self.members[half:], self._cases[half:]
        self._rows = {name: locate(digests, self.digests) for name, digests in sets.items()}
        self._identity = (joint.identity, *(member.identity for member in self.members))

    def _start_where_aligned(self, is_growing: bool) -> str | None:
        """Drops the runs before the last pair that position cannot compare, and says why."""

        def check(older: Member, newer: Member, is_unfinished: bool) -> str:
            return misalignment(older.reading(), newer.reading(), is_unfinished)

        sound = [(place, each) for place, each in enumerate(self.members) if not each.traits.crashed]
        for (start, newer), (_, older) in pairwise(reversed(sound)):
            is_unfinished = is_growing and newer is self.members[-1]
            name = ("misalignment", older.identity, newer.identity, is_unfinished)
            if why := self._memo.get(name, partial(check, older, newer, is_unfinished)):
                self.members = self.members[start:]
                return (
                    f"Items pair by position, and {older.run.name} and {newer.run.name} are not comparable that way, "
                    f"so the history starts at {newer.run.name}. {why} Give each item an id, or name a `key`."
                )
        return None

    def is_aligned_with(self, run: RunReading, is_unfinished: bool) -> bool:
        """Whether another run's cases can be looked up here."""
        sound = [each for each in self.members if not each.traits.crashed]
        return bool(self._key) or not sound or not misalignment(sound[-1].reading(), run, is_unfinished)

    def remember(self, name: Hashable, compute: Callable[[], T]) -> T:
        return self._memo.get(("timeline", self._identity, name), compute)

    def _of_run(self, member: Member, name: Hashable, compute: Callable[[RunReading], T]) -> T:
        return self._memo.get((member.identity, self._key, name), lambda: compute(member.reading()))

    def _keyed(self, run: RunReading) -> tuple[Cases, Indices | slice]:
        """An item without a key is no case of the suite."""
        cases = group_cases(run, self._key)
        return cases, np.flatnonzero(key_digests(run, self._key)[cases.first]) if cases.unkeyed else slice(None)

    def _digests(self, run: RunReading) -> tuple[int, Digests]:
        cases, keyed = self._keyed(run)
        return xxh3_64_intdigest(cases.digests[keyed].tobytes()), cases.digests[keyed]

    def grid(self, name: Hashable, of_cases: Callable[[RunReading, Cases], NDArray[Any]], kind: Any) -> NDArray[Any]:
        """NaN where a run lacks the case, and all through a run that crashed."""

        def vector(run: RunReading) -> NDArray[Any]:
            cases, keyed = self._keyed(run)
            return of_cases(run, cases)[keyed].astype(kind)

        grid = np.full((len(self.members), len(self.digests)), np.nan, kind)
        for column, member, (cases, digests) in zip(grid, self.members, self._cases, strict=True):
            if not member.traits.crashed:
                rows = slice(None) if len(digests) == len(column) else self._rows[cases]
                column[rows] = self._of_run(member, (name, kind), vector)
        return grid.T

    def values(self, metric: Metric, kind: Any = np.float64) -> Floats:
        def of_cases(run: RunReading, cases: Cases) -> Floats:
            return case_values(run, cases, metric) if run.has(metric) else np.full(len(cases), np.nan)

        return self.grid(metric, of_cases, kind)

    @cached_property
    def results(self) -> NDArray[Any]:
        """What decides each case: the share of its trials that passed, else its primary metric."""
        kind = np.float32 if self.joint.is_pass_or_fail else np.float64
        grids = [self.values(metric, kind) for metric in self.joint.deciding]
        found: NDArray[Any] = grids[0] if grids else np.full((len(self.digests), len(self.members)), np.nan)
        for grid in grids[1:]:
            found = np.where(np.isnan(found), grid, found)
        return found

    @cached_property
    def deciders(self) -> Indices:
        """For each case, the place of its metric among those that decide. Several share out one field's rows."""
        if len(self.joint.deciding) < 2:
            return np.zeros(len(self.digests), np.int32)
        found: Indices = np.argmin([np.isnan(self.values(m)).all(axis=1) for m in self.joint.deciding], axis=0)
        return found

    def groups(self, of: Callable[[Likeness], Hashable]) -> list[int]:
        """A number for each run, shared by those that are alike. None is like no other."""
        numbers: dict[Hashable, int] = {}
        names = (of(member.traits.likeness) for member in self.members)
        return [place if name is None else numbers.setdefault(name, place) for place, name in enumerate(names)]

    def positions(self, column: int, rows: Indices) -> Indices:
        """Where the cases stand in one run's file, or -1."""
        cases = group_cases(self.members[column].reading(), self._key)
        found = locate(self.digests[rows], cases.digests)
        return np.where(found >= 0, cases.first[found], -1)

    def find(self, key: str) -> Indices:
        rows = locate(np.array(possible_digests(key, self._key), np.uint64), self.digests)
        return rows[rows >= 0]

    def keys(self, rows: Indices) -> list[str]:
        """As the newest run that has each case spells them."""
        texts, wanted = np.full(len(rows), "", dtype=object), np.arange(len(rows))
        for cases, column in reversed({name: column for column, (name, _) in enumerate(self._cases)}.items()):
            if len(wanted) and (has := np.isin(rows[wanted], self._rows[cases])).any():
                table = self.members[column].reading().table
                texts[wanted[has]] = key_texts(table, self._key, self.positions(column, rows[wanted[has]]))
                wanted = wanted[~has]
        return list(texts)
