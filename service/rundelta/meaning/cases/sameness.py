"""Whether a field holds the same in two runs' items, though they may spell it differently."""

from collections.abc import Sequence

import numpy as np

from rundelta.meaning.cases.grouping import partners
from rundelta.meaning.names.fields import FAILING, PASSING, names_a_label, names_a_text
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.meaning.reading import RunReading
from rundelta.meaning.roles.verdicts import holds_pass_words
from rundelta.model.columns.column import Column, Flags, differs
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.columns.values import FALSE_DIGEST, TRUE_DIGEST, Kind
from rundelta.model.parallel import in_pieces, map_in_parallel

# An expected failure counts as a pass, but it is another outcome and not another spelling.
_TRUE_WORDS = PASSING - {"xfail", "xpass"}


def changed_items(runs: Sequence[RunReading], key: tuple[str, ...], field: str) -> Flags:
    """For each of the first run's items, whether it has a partner that differs. For two runs without trials."""

    def find() -> Flags:
        (before, after), theirs = columns_to_compare(runs, field), partners(runs[0], runs[1], key)
        return in_pieces(
            lambda rows: differs(before.take(rows), after.take(theirs[rows])) & (theirs[rows] >= 0), len(before)
        )

    packed = runs[0].memo.get(
        ("changed", *(run.table.identity for run in runs), key, field), lambda: np.packbits(find())
    )
    return np.unpackbits(packed, count=runs[0].table.count).view(np.bool_)


def columns_to_compare(runs: Sequence[RunReading], field: str) -> list[Column]:
    """The field on each run, with PASS and yes as true and "0.50" as 0.5, unless it was asked or answered."""
    folded = runs[0].profile.folded | runs[1].profile.folded
    columns = map_in_parallel(lambda run: run.table.column(field, folded), runs, runs[0].table.count)
    stats = [run.profile.fields.get(field) for run in runs]
    if names_a_text(field) and any(mark for each in stats if each for mark in each.marks):
        return list(map(_to_the_letter, columns))
    if field in folded or names_a_text(field) or names_a_label(field) or not all(stats):
        return columns
    if all(_holds_verdicts(each) for each in stats if each):
        return [_as_booleans(run, field, column) for run, column in zip(runs, columns, strict=True)]
    has_numerals = any(each.kinds[Kind.NUMERAL] for each in stats if each)
    return [column.as_spelled() for column in columns] if has_numerals and metric_meaning(field) else columns


def _to_the_letter(column: Column) -> Column:
    """The answer "$18" is not the answer 18."""
    is_adorned = column.holds(Kind.NUMERAL) & (column.digests() != Column(column.kinds, column.numbers()).digests())
    kinds = np.where(is_adorned, np.uint8(Kind.TEXT), column.kinds)
    return Column(kinds, np.where(is_adorned, np.nan, column.numbers()), column.digests())


def _holds_verdicts(stats: FieldStats) -> bool:
    return holds_pass_words(stats) or (not stats.kinds[Kind.TEXT] and stats.low in (0, 1) and stats.high in (0, 1))


def _as_booleans(run: RunReading, field: str, column: Column) -> Column:
    if not (stats := run.profile.fields[field]).count(Kind.TEXT):
        return column.as_spelled() if stats.count(Kind.BOOLEAN_WORD) else column
    spelled = column.as_spelled()
    kinds, numbers, digests = spelled.kinds.copy(), spelled.numbers().copy(), spelled.digests().copy()
    for words, number, digest in ((_TRUE_WORDS, 1, TRUE_DIGEST), (FAILING, 0, FALSE_DIGEST)):
        rows = run.reader.holds(field, words)
        kinds[rows], numbers[rows], digests[rows] = Kind.BOOLEAN, number, np.uint64(digest)
    return Column(kinds, numbers, digests)
