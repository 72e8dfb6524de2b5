"""An own numeral, such as 0.5 but not 0.50, has its number's digest. It needs no label, since the number spells it."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from rundelta.model.columns.column import Column, Flags
from rundelta.model.columns.values import Kind


def are_own_numerals(column: Column) -> Flags:
    found: Flags = column.kinds == Kind.NUMERAL
    if column.stored_digests is not None and found.any():
        found &= column.stored_digests == Column(column.kinds, column.stored_numbers).digests()
    return found


def without_own_numerals(texts: Sequence[str], column: Column) -> Sequence[str]:
    """`column` is that of `texts`."""
    return list(compress(texts, (~are_own_numerals(column)).tolist()))


def with_own_numerals_as_numbers(column: Column) -> Column:
    kinds = np.where(are_own_numerals(column), np.uint8(Kind.NUMBER.value), column.kinds)
    return Column(kinds, column.stored_numbers, column.stored_digests)
