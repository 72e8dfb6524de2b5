"""What a run's fields hold, summed over its blocks.

Every figure merges to the same result however the items were cut into blocks, so a run indexed
in many appends has the profile of one indexed at once.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from msgspec import Struct

from rundelta.model.columns import Column
from rundelta.model.flatten import ancestors
from rundelta.model.values import CURRENCIES, NUMERALS, Kind
from rundelta.model.vocabulary import EXPECTED, INPUTS, OUTPUTS, containers, leaf_name, names_a_label

MAX_WORDS = 24

FieldType = Literal["number", "boolean", "text", "composite", "empty"]

_PADDED_DECIMAL = re.compile(r"\.[0-9]+0$", re.MULTILINE)
_MARKS = f"%,({CURRENCIES}"
_TEXT_NAMES = frozenset((*INPUTS, *OUTPUTS, *EXPECTED)) - {"result"}


def names_a_text(path: str) -> bool:
    """Whether a field is, or is part of, what was asked or answered. There, spelling counts."""
    return not _TEXT_NAMES.isdisjoint((*containers(path), leaf_name(path)))


class FieldStats(Struct, frozen=True, array_like=True):
    kinds: tuple[int, ...]  # How many cells there are of each Kind, missing ones aside.
    low: float | None
    high: float | None
    whole: bool  # No number has a fraction.
    only_digest: int | None  # Set while every value is the same.
    words: tuple[str, ...] | None  # The distinct short texts, while they are few.
    sample: str | None  # The least short text.
    padded: bool  # A numeral such as 1.10, which would lose a digit as a number.
    marks: tuple[str, ...] = ()  # What adorns its numbers, such as "%" or "$"; "" if some are bare.

    @classmethod
    def of(cls, column: Column, labels: Sequence[str]) -> Self:
        kinds = np.bincount(column.kinds, minlength=len(Kind)).tolist()
        digests = column.digests()[column.present()] if kinds[Kind.MISSING] else column.digests()
        numbers = np.empty(0) if column.stored_numbers is None else column.stored_numbers
        numbers = numbers[~np.isnan(numbers)]
        numerals = "\n".join(labels) if kinds[Kind.NUMERAL] else ""
        marks = _marks_in(numerals) | ({""} if kinds[Kind.NUMBER] else set())
        return cls(
            kinds=(0, *kinds[1:]),
            low=float(numbers.min()) if len(numbers) else None,
            high=float(numbers.max()) if len(numbers) else None,
            whole=bool((numbers == np.floor(numbers)).all()),
            only_digest=int(digests[0]) if len(digests) and (digests == digests[0]).all() else None,
            words=tuple(sorted(labels)) if len(labels) <= MAX_WORDS else None,
            sample=min(labels, default=None),
            padded=bool(_PADDED_DECIMAL.search(numerals)),
            marks=tuple(sorted(marks)),
        )

    def merged(self, other: "FieldStats") -> "FieldStats":
        if not self.present or not other.present:
            return self if self.present else other
        words = None if self.words is None or other.words is None else sorted({*self.words, *other.words})
        both = (self, other)
        return FieldStats(
            kinds=tuple(map(sum, zip(self.kinds, other.kinds, strict=True))),
            low=min((each.low for each in both if each.low is not None), default=None),
            high=max((each.high for each in both if each.high is not None), default=None),
            whole=self.whole and other.whole,
            only_digest=self.only_digest if self.only_digest == other.only_digest else None,
            words=tuple(words) if words is not None and len(words) <= MAX_WORDS else None,
            sample=min((each.sample for each in both if each.sample is not None), default=None),
            padded=self.padded or other.padded,
            marks=tuple(sorted({*self.marks, *other.marks})),
        )

    def count(self, *kinds: Kind) -> int:
        return sum(self.kinds[kind] for kind in kinds)

    @property
    def present(self) -> int:
        return sum(self.kinds)

    @property
    def is_binary(self) -> bool:
        """Whether it has numbers, and each is 0 or 1."""
        return self.low is not None and self.whole and self.low >= 0 and (self.high or 0) <= 1

    @property
    def filled(self) -> int:
        return self.present - self.kinds[Kind.BLANK_WORD]

    @property
    def numeric(self) -> int:
        return self.count(Kind.NUMBER, Kind.NUMERAL, Kind.WIDE_INTEGER)

    @property
    def boolean(self) -> int:
        return self.count(Kind.BOOLEAN, Kind.BOOLEAN_WORD)


def _marks_in(texts: str) -> set[str]:
    if not any(mark in texts for mark in _MARKS):
        return {""} if texts else set()
    marks: set[str] = set()
    for numeral in NUMERALS.findall(f"\n{texts}\n"):
        marks.update([mark for mark in _MARKS if mark in numeral] or [""])
    return marks


@dataclass(frozen=True)
class Profile:
    items: int
    fields: Mapping[str, FieldStats]
    folded: frozenset[str]
    from_table: bool  # The format holds only text, so a column's values decide its type.

    @classmethod
    def of(
        cls, items: int, blocks: Iterable[Mapping[str, FieldStats]], folded: Iterable[str], from_table: bool
    ) -> Self:
        merged: dict[str, FieldStats] = {}
        for block in blocks:
            for name, stats in block.items():
                merged[name] = merged[name].merged(stats) if name in merged else stats
        whole = frozenset(folded)
        above = {name: ancestors(name) for name in merged}
        parents = {parent for chain in above.values() for parent in chain}
        kept = [
            name
            for name, stats in merged.items()
            if whole.isdisjoint(above[name]) and (stats.present or name in whole or name not in parents)
        ]
        return cls(items, {name: merged[name] for name in kept}, whole, from_table)

    @cached_property
    def types(self) -> dict[str, FieldType]:
        return {name: self._type_of(name, stats) for name, stats in self.fields.items()}

    @cached_property
    def spelled_fields(self) -> frozenset[str]:
        """The columns of a table whose texts stand for numbers or booleans."""
        return frozenset(name for name, kind in self.types.items() if self.from_table and kind != "text")

    def is_constant(self, name: str) -> bool:
        """Whether each of several items holds the same value."""
        stats = self.fields[name]
        if self.items < 2 or stats.present != self.items:
            return False
        if name in self.spelled_fields and not stats.kinds[Kind.WIDE_INTEGER]:
            return stats.filled == self.items and stats.low == stats.high
        return stats.only_digest is not None

    def _type_of(self, name: str, stats: FieldStats) -> FieldType:
        if name in self.folded or stats.kinds[Kind.COMPOSITE] * 2 > stats.filled:
            return "composite"
        if not stats.filled:
            return "text" if stats.present else "empty"
        if self.from_table:
            if stats.numeric == stats.filled and not _needs_its_spelling(name, stats):
                return "number"
            return "boolean" if stats.boolean == stats.filled else "text"
        if stats.count(Kind.NUMBER, Kind.WIDE_INTEGER) * 2 > stats.filled:
            return "number"
        if stats.numeric == stats.filled and not (names_a_label(name) or names_a_text(name)):
            return "number"
        return "boolean" if stats.kinds[Kind.BOOLEAN] * 2 > stats.filled else "text"


def _needs_its_spelling(name: str, stats: FieldStats) -> bool:
    """Version 1.10 is not 1.1, and the answer "$18" is not the answer "18"."""
    is_adorned = any(stats.marks)
    return (stats.padded or is_adorned) if names_a_label(name) else (is_adorned and names_a_text(name))
