"""What one field holds, in figures that merge alike however the items were cut into blocks."""

import re
from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from rundelta.model.columns.column import Column, Floats
from rundelta.model.columns.ordering import are_new
from rundelta.model.columns.own_numerals import are_own_numerals
from rundelta.model.columns.values import CURRENCIES, NUMERALS, Kind, number_text

MAX_WORDS = 24
_PADDED_DECIMAL = re.compile(r"\.[0-9]+0$", re.MULTILINE)
_DECADES = np.array([0, *(10.0**power for power in range(1, 16))])
_MARKS = f"%,({CURRENCIES}"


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
        """`labels` may lack the numerals that `are_own_numerals` finds."""
        kinds = np.bincount(column.kinds, minlength=len(Kind)).tolist()
        digests = column.digests()[column.present()] if kinds[Kind.MISSING] else column.digests()
        numbers = np.empty(0) if column.stored_numbers is None else column.stored_numbers
        numbers = numbers[~np.isnan(numbers)]
        if kinds[Kind.NUMERAL] and len(own := column.numbers()[are_own_numerals(column)]):
            labels = list({*labels, *_telling_numerals(own)})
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
        return sum(map(self.kinds.__getitem__, kinds))

    @property
    def present(self) -> int:
        return sum(self.kinds)

    @property
    def is_binary(self) -> bool:
        """Whether it has numbers, and each is 0 or 1."""
        return self.low is not None and self.whole and self.low >= 0 and (self.high or 0) <= 1

    @property
    def filled(self) -> int:
        return sum(self.kinds) - self.kinds[Kind.BLANK_WORD]

    @property
    def numeric(self) -> int:
        return self.kinds[Kind.NUMBER] + self.kinds[Kind.NUMERAL] + self.kinds[Kind.WIDE_INTEGER]

    @property
    def boolean(self) -> int:
        return self.kinds[Kind.BOOLEAN] + self.kinds[Kind.BOOLEAN_WORD]


def _telling_numerals(numbers: Floats) -> list[str]:
    """All of them if they are few. Otherwise too many to list, with the one that is least as a text among them."""
    ordered = np.sort(numbers)
    ordered = ordered[are_new(ordered)]
    # A minus sorts before every digit. Numerals with as many digits before the point sort as their sizes do.
    sign = -1 if ordered[0] < 0 else 1
    sizes = -ordered[ordered < 0][::-1] if sign < 0 else ordered
    is_plain = (sizes == 0) | ((sizes >= 1e-4) & (sizes < 1e15))
    plain = sizes[is_plain]
    places = plain.searchsorted(_DECADES)
    telling = np.concatenate(
        [ordered[: MAX_WORDS + 1], sign * plain[places[places < len(plain)]], sign * sizes[~is_plain]]
    )
    return list(map(number_text, telling.tolist()))


def _marks_in(texts: str) -> set[str]:
    if not any(mark in texts for mark in _MARKS):
        return {""} if texts else set()
    marks: set[str] = set()
    for numeral in NUMERALS.findall(f"\n{texts}\n"):
        marks.update([mark for mark in _MARKS if mark in numeral] or [""])
    return marks
