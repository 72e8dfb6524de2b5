"""One field's values across many items, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rundelta.model.columns.numbers import Numbers, Values
from rundelta.model.columns.values import FALSE_DIGEST, LARGEST_EXACT, NUMBER_SALT, TRUE_DIGEST, Cell, Kind
from rundelta.model.parallel import gathered

Floats = NDArray[np.float64]
Digests = NDArray[np.uint64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.signedinteger[Any]]
Kinds = NDArray[np.uint8]


@dataclass(frozen=True)
class Column:
    """An array that a column can do without is None: text has no numbers, and numbers imply their digests."""

    kinds: Kinds
    held_numbers: Values | None = None
    stored_digests: Digests | None = None

    @classmethod
    def missing(cls, count: int) -> Self:
        return cls(np.zeros(count, np.uint8))

    @classmethod
    def of_cells(cls, cells: Sequence[Cell]) -> Self:
        numbers = np.fromiter(map(itemgetter(1), cells), np.float64, len(cells))
        return cls(
            np.frombuffer(bytes(map(itemgetter(0), cells)), np.uint8),
            None if np.isnan(numbers).all() else numbers,
            np.fromiter(map(itemgetter(2), cells), np.uint64, len(cells)),
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) < 2:
            return parts[0] if parts else cls.missing(0)
        has_numbers = any(part.held_numbers is not None for part in parts)
        has_digests = any(part.stored_digests is not None for part in parts)
        return cls(
            np.concatenate([part.kinds for part in parts]),
            Numbers.join([part.narrow_numbers() for part in parts]) if has_numbers else None,
            np.concatenate([part.digests() for part in parts]) if has_digests else None,
        )

    def __len__(self) -> int:
        return len(self.kinds)

    def present(self) -> Flags:
        return self.kinds.astype(np.bool_)

    def holds(self, *kinds: Kind) -> Flags:
        found = np.zeros(len(self), np.bool_)
        for kind in kinds:
            found |= self.kinds == kind.value
        return found

    @property
    def stored_numbers(self) -> Floats | None:
        return None if self.held_numbers is None else Numbers.of(self.held_numbers).floats()

    def narrow_numbers(self) -> Numbers:
        if self.held_numbers is None:
            return Numbers(np.full(len(self), -128, np.int8))
        return Numbers.of(self.held_numbers)

    def numbers(self) -> Floats:
        """NaN where a cell has no numeric reading. True is 1."""
        return np.full(len(self), np.nan) if (numbers := self.stored_numbers) is None else numbers

    def digests(self) -> Digests:
        """0 where a cell is missing."""
        if self.stored_digests is not None:
            return self.stored_digests
        if self.held_numbers is None:
            return np.zeros(len(self), np.uint64)
        return _implied_digests(self.kinds, self.numbers())

    def take(self, rows: Indices | slice) -> "Column":
        numbers = None if self.held_numbers is None else self.narrow_numbers()[rows]
        digests = None if self.stored_digests is None else gathered(self.stored_digests, rows)
        return Column(gathered(self.kinds, rows), numbers, digests)

    def as_spelled(self) -> "Column":
        """The column with each text taken for the number, boolean or blank that it spells."""
        kinds = np.frombuffer(self.kinds.tobytes().translate(_SPELLED_KINDS), np.uint8)
        keeps_digest = kinds >= Kind.WIDE_INTEGER.value
        if not keeps_digest.any():
            return Column(kinds, self.held_numbers)
        if np.array_equal(kinds, self.kinds):
            return self
        digests = np.where(keeps_digest, self.digests(), _implied_digests(kinds, self.numbers()))
        return Column(kinds, self.held_numbers, digests)


_SPELLED = {Kind.NUMERAL: Kind.NUMBER, Kind.BOOLEAN_WORD: Kind.BOOLEAN, Kind.BLANK_WORD: Kind.MISSING}
_SPELLED_KINDS = bytes.maketrans(bytes(_SPELLED), bytes(_SPELLED.values()))


def _implied_digests(kinds: Kinds, numbers: Floats) -> Digests:
    digests: Digests = (numbers + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
    digests ^= np.uint64(NUMBER_SALT)
    if (booleans := kinds == Kind.BOOLEAN).any():
        digests[booleans] = np.where(numbers[booleans] != 0, np.uint64(TRUE_DIGEST), np.uint64(FALSE_DIGEST))
    digests[kinds == Kind.MISSING] = 0
    return digests


def _unlike(left: Column, right: Column) -> Flags:
    """Equal numbers of one kind have one digest, and working that out would take longer than all the rest."""
    if left.stored_digests is not None or right.stored_digests is not None:
        unlike: Flags = left.digests() != right.digests()
        return unlike
    one, other = left.narrow_numbers(), right.narrow_numbers()
    are_apart: Flags = one.cells != other.cells if one.is_like(other) else one.floats() != other.floats()
    found: Flags = (left.kinds != right.kinds) | (are_apart & left.present())
    return found


def differs(left: Column, right: Column) -> Flags:
    """Row by row. Two texts must match to the letter; a text equals the number or boolean that it spells."""
    different = _unlike(left, right)
    rows = np.flatnonzero(different & (left.kinds != right.kinds))
    if len(rows):
        one, other = left.take(rows), right.take(rows)
        typed = one.holds(Kind.NUMBER, Kind.BOOLEAN) | other.holds(Kind.NUMBER, Kind.BOOLEAN)
        blank = one.holds(Kind.MISSING, Kind.BLANK_WORD) & other.holds(Kind.MISSING, Kind.BLANK_WORD)
        # The first integer past the exact ones rounds to the last of them.
        is_wide = one.holds(Kind.WIDE_INTEGER) | other.holds(Kind.WIDE_INTEGER)
        typed &= ~(is_wide & (abs(one.numbers()) == LARGEST_EXACT))
        different[rows[blank | (typed & (one.numbers() == other.numbers()))]] = False
    return different


def mixed(digests: Digests) -> Digests:
    """Digests with their bits well stirred (SplitMix64), so that sums of them do not collide."""
    stirred: Digests = digests + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        stirred ^= stirred >> np.uint64(shift)
        stirred *= np.uint64(factor)
    stirred ^= stirred >> np.uint64(31)
    return stirred


def combined(parts: Sequence[Digests]) -> Digests:
    """One digest for each row of several columns; 0 where every part is missing."""
    if len(parts) == 1:
        return parts[0]
    whole = np.zeros(len(parts[0]), np.uint64)
    present = np.zeros(len(whole), np.bool_)
    for part in parts:
        whole = mixed(whole ^ mixed(part))
        present |= part != 0
    whole[~present] = 0
    return whole


def distinct(digests: Digests) -> Digests:
    """The digests that occur, sorted, without the one for a missing value."""
    ordered = np.sort(digests)
    fresh = np.empty(len(ordered), np.bool_)
    fresh[:1] = ordered[:1] != 0
    np.not_equal(ordered[1:], ordered[:-1], out=fresh[1:])
    return ordered[fresh]


def locate(wanted: Digests, ordered: Digests) -> Indices:
    """The index of each wanted digest in a sorted array, or -1. Fastest when `wanted` is sorted too."""
    if not len(ordered):
        return np.full(len(wanted), -1, np.int32)
    found = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1).astype(np.int32)
    found[ordered[found] != wanted] = -1
    return found
