"""Numbers as the index holds them. Counts of a decimal place are moved and sorted several times sooner than floats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rundelta.model.parallel import gathered, sum_of_pieces

_MOST_COUNTED = 2**31 - 1


@dataclass(frozen=True)
class Numbers:
    cells: NDArray[Any]  # Floats, or integers of up to 32 bits, the lowest of which stands for NaN.
    places: int = 0  # The decimal place that integers count.

    @classmethod
    def of(cls, values: "Values") -> "Numbers":
        return values if isinstance(values, Numbers) else cls(values)

    @classmethod
    def join(cls, parts: Sequence["Numbers"]) -> "Numbers":
        places, forms = max(part.places for part in parts), {(part.cells.dtype, part.places) for part in parts}
        most = max(np.iinfo(kind).max * 10 ** (places - own) if kind.kind == "i" else np.inf for kind, own in forms)
        if most > _MOST_COUNTED:
            return cls(np.concatenate([part.floats() for part in parts]))
        kind = np.min_scalar_type(-int(most))
        return cls(np.concatenate([part._counted(kind, places) for part in parts]), places)

    def _counted(self, kind: np.dtype[Any], places: int) -> NDArray[Any]:
        """A longer count over a higher power of ten is the same fraction, and so gives the same float."""
        if (kind, places) == (self.cells.dtype, self.places):
            return self.cells
        counts: NDArray[Any] = self.cells.astype(kind) * 10 ** (places - self.places)
        counts[~self.known()] = np.iinfo(kind).min
        return counts

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: NDArray[Any] | slice) -> "Numbers":
        return Numbers(gathered(self.cells, rows), self.places)

    def __array__(self, dtype: object = None, copy: object = None) -> NDArray[np.float64]:
        return self.floats()

    @property
    def are_counts(self) -> bool:
        return self.cells.dtype.kind == "i"

    @property
    def absent(self) -> float:
        return -(1 << 8 * self.cells.itemsize - 1) if self.are_counts else np.nan

    def is_like(self, other: "Numbers") -> bool:
        """Whether their cells compare as their numbers do."""
        return (self.places, self.cells.dtype) == (other.places, other.cells.dtype)

    def known(self) -> NDArray[np.bool_]:
        flags: NDArray[np.bool_] = self.cells != self.absent if self.are_counts else ~np.isnan(self.cells)
        return flags

    def floats(self) -> NDArray[np.float64]:
        if not self.are_counts:
            return self.cells
        numbers: NDArray[np.float64] = self.cells / 10.0**self.places
        if self.cells.min(initial=0) == self.absent:
            np.putmask(numbers, ~self.known(), np.nan)
        return numbers

    def sum(self) -> float:
        return float(sum_of_pieces(lambda rows: self[rows].floats().sum(), len(self)))

    def mean(self) -> float:
        return self.sum() / len(self)

    def min(self) -> float:
        return float(Numbers(self.cells.min(keepdims=True), self.places).floats()[0])

    def without(self, flags: NDArray[np.bool_]) -> "Numbers":
        return Numbers(np.where(flags, self.absent, self.cells), self.places) if flags.any() else self

    def known_in_order(self) -> "Numbers":
        if not self.are_counts:
            ordered = np.sort(self.cells)  # NaN sorts last.
            return Numbers(ordered[: np.searchsorted(ordered, np.nan)])
        counts = self.cells.astype(np.int32)  # Few processors have a quick sort for narrower ones.
        counts.sort()
        return Numbers(counts[counts.searchsorted(np.int32(self.absent), "right") :], self.places)


Values = NDArray[np.float64] | Numbers
