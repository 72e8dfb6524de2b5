"""Two runs may spell one verdict or one score in two ways. That is no change."""

from collections.abc import Sequence

import numpy as np

from rundelta.meaning.names.fields import names_a_label, names_a_text
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.meaning.reading import Side
from rundelta.meaning.verdicts import FAILING, PASSING, holds_pass_words
from rundelta.model.columns.column import Column
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.columns.values import FALSE_DIGEST, TRUE_DIGEST, Kind

# An expected failure counts as a pass, but it is another outcome and not another spelling.
_TRUE_WORDS = PASSING - {"xfail", "xpass"}


def columns_to_compare(sides: Sequence[Side], field: str, folded: frozenset[str]) -> list[Column]:
    """The field on each side, with PASS and yes as true and "0.50" as 0.5, unless it was asked or answered."""
    columns = [side.table.column(field, folded) for side in sides]
    stats = [side.profile.fields.get(field) for side in sides]
    if names_a_text(field) and any(mark for each in stats if each for mark in each.marks):
        return list(map(_to_the_letter, columns))
    if field in folded or names_a_text(field) or names_a_label(field) or not all(stats):
        return columns
    if all(_holds_verdicts(each) for each in stats if each):
        return [_as_booleans(side, field, column) for side, column in zip(sides, columns, strict=True)]
    has_numerals = any(each.kinds[Kind.NUMERAL] for each in stats if each)
    return [column.as_spelled() for column in columns] if has_numerals and metric_meaning(field) else columns


def _to_the_letter(column: Column) -> Column:
    """The answer "$18" is not the answer 18."""
    is_adorned = column.holds(Kind.NUMERAL) & (column.digests() != Column(column.kinds, column.numbers()).digests())
    kinds = np.where(is_adorned, np.uint8(Kind.TEXT), column.kinds)
    return Column(kinds, np.where(is_adorned, np.nan, column.numbers()), column.digests())


def _holds_verdicts(stats: FieldStats) -> bool:
    return holds_pass_words(stats) or (not stats.kinds[Kind.TEXT] and stats.low in (0, 1) and stats.high in (0, 1))


def _as_booleans(side: Side, field: str, column: Column) -> Column:
    if not side.profile.fields[field].count(Kind.TEXT, Kind.BOOLEAN_WORD):
        return column
    spelled = column.as_spelled()
    kinds, numbers, digests = spelled.kinds.copy(), spelled.numbers().copy(), spelled.digests().copy()
    for words, number, digest in ((_TRUE_WORDS, 1, TRUE_DIGEST), (FAILING, 0, FALSE_DIGEST)):
        rows = side.holds(field, column, words)
        kinds[rows], numbers[rows], digests[rows] = Kind.BOOLEAN, number, np.uint64(digest)
    return Column(kinds, numbers, digests)
