"""Which fields differ in which pairs."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property

import numpy as np

from rundelta.meaning.cases.grouping import Cases, Pairing
from rundelta.meaning.cases.sameness import changed_items, columns_to_compare
from rundelta.meaning.together import JointReading
from rundelta.model.columns.column import Column, Digests, Flags, Indices, mixed
from rundelta.model.columns.values import Kind
from rundelta.model.field_paths import ancestors, is_within
from rundelta.model.parallel import map_in_parallel


class Changes:
    def __init__(self, joint: JointReading, pairing: Pairing) -> None:
        self._runs, self._key, self._cases, self._pairing = joint.runs, joint.key, joint.cases, pairing
        self.folded = joint.runs[0].profile.folded | joint.runs[1].profile.folded

    @cached_property
    def fields(self) -> list[str]:
        """Every field of either run. An object that one run keeps whole is whole in both."""
        every = (field for run in self._runs for field in run.profile.fields)
        return list(dict.fromkeys(next((up for up in ancestors(f) if up in self.folded), f) for f in every))

    def is_metadata(self, field: str) -> bool:
        """Such a field differs once, between the runs, and not in each pair."""
        return all(run.roles.of(field) in ("metadata", None) for run in self._runs) and field not in self.folded

    def mostly_differs(self, field: str) -> bool:
        return bool(np.count_nonzero(self.of(field)) >= 0.9 * np.count_nonzero(self._pairing.shared()))

    def under(self, wanted: Iterable[str]) -> list[str]:
        parents = list(wanted)
        return [f for f in self.fields if any(is_within(f, name) or is_within(name, f) for name in parents)]

    def of(self, field: str) -> Flags:
        return np.unpackbits(self._packed(field), count=len(self._pairing)).view(np.bool_)

    def at(self, field: str, pairs: Indices) -> Flags:
        flags: Flags = ((self._packed(field)[pairs >> 3] >> (7 - (pairs & 7))) & 1).astype(np.bool_)
        return flags

    def in_any(self, fields: Sequence[str]) -> Flags:
        packed = np.zeros((len(self._pairing) + 7) // 8, np.uint8)
        unknown = (field for field in fields if self._runs[0].memo.peek(self._name(field)) is None)
        map_in_parallel(self._packed, unknown, len(self._pairing))
        for field in fields:
            packed |= self._packed(field)
        return np.unpackbits(packed, count=len(self._pairing)).view(np.bool_)

    def _name(self, field: str) -> Hashable:
        return "changes", *(run.table.identity for run in self._runs), self._key.fields, field

    def _packed(self, field: str) -> np.ndarray:
        return self._runs[0].memo.get(self._name(field), lambda: np.packbits(self._find(field)))

    def _find(self, field: str) -> Flags:
        changed = np.zeros(len(self._pairing), np.bool_)
        shared = self._pairing.shared()
        if field in self._key.fields or not shared.any():
            return changed
        if all(cases.starts is None for cases in self._cases):
            if (in_file_order := changed_items(self._runs, self._key.fields, field)).any():
                changed[: len(in_file_order)] = self._cases[0].reduce(np.logical_or, in_file_order)
            return changed
        columns = columns_to_compare(self._runs, field)
        pairs = np.flatnonzero(shared)
        chosen = pairs, self._pairing.candidate[pairs]
        # Trials have no order. Equally many must hold the same values; otherwise the same distinct values will do.
        is_typed = any(column.holds(Kind.NUMBER, Kind.BOOLEAN).any() for column in columns)
        digests = [(column.as_spelled() if is_typed else _without_blanks(column)).digests() for column in columns]
        sizes, every, once, means = (
            [figure(side)[chosen[side]] for side in (0, 1)]
            for figure in (
                lambda side: self._cases[side].sizes,
                lambda side: self._cases[side].reduce(np.add, mixed(digests[side])),
                lambda side: _sum_of_distinct(self._cases[side], digests[side]),
                lambda side: self._cases[side].mean(columns[side].numbers()),
            )
        )
        uneven = (once[0] != once[1]) | ~np.isclose(means[0], means[1], rtol=1e-12, atol=0, equal_nan=True)
        changed[pairs] = np.where(sizes[0] == sizes[1], every[0] != every[1], uneven)
        return changed


def _without_blanks(column: Column) -> Column:
    return Column(column.kinds, None, np.where(column.holds(Kind.BLANK_WORD), np.uint64(0), column.digests()))


def _sum_of_distinct(cases: Cases, digests: Digests) -> Digests:
    stirred = mixed(digests)[cases.items]
    if cases.starts is None:
        return stirred
    owner = np.repeat(np.arange(len(cases)), cases.sizes)
    stirred = stirred[np.lexsort((stirred, owner))]
    stirred[1:][(stirred[1:] == stirred[:-1]) & (owner[1:] == owner[:-1])] = 0
    return np.add.reduceat(stirred, cases.starts)
