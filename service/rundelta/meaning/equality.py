"""Which differences between two runs are no change: other spellings, and values that each run makes anew."""

from collections.abc import Callable, Sequence

import numpy as np

from rundelta.meaning.cases.evidence import counts_rows
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import FAILING, PASSING, leaf_name, names_a_label, names_a_text
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.meaning.reading import RunReading
from rundelta.meaning.roles.verdicts import holds_pass_words
from rundelta.meaning.together import JointReading
from rundelta.model.columns.column import Column
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.columns.values import FALSE_DIGEST, TRUE_DIGEST, Kind

# An expected failure counts as a pass, but it is another outcome and not another spelling.
_TRUE_WORDS = PASSING - {"xfail", "xpass"}


def columns_to_compare(runs: Sequence[RunReading], field: str, folded: frozenset[str]) -> list[Column]:
    """The field on each run, with PASS and yes as true and "0.50" as 0.5, unless it was asked or answered."""
    columns = [run.table.column(field, folded) for run in runs]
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
    if not run.profile.fields[field].count(Kind.TEXT, Kind.BOOLEAN_WORD):
        return column
    spelled = column.as_spelled()
    kinds, numbers, digests = spelled.kinds.copy(), spelled.numbers().copy(), spelled.digests().copy()
    for words, number, digest in ((_TRUE_WORDS, 1, TRUE_DIGEST), (FAILING, 0, FALSE_DIGEST)):
        rows = run.reader.holds(field, words)
        kinds[rows], numbers[rows], digests[rows] = Kind.BOOLEAN, number, np.uint64(digest)
    return Column(kinds, numbers, digests)


def is_volatile(joint: JointReading, field: str, mostly_differs: Callable[[], bool]) -> bool:
    """Timestamps, ids made anew for each run, and numbers that only give an item's place."""
    present, is_keyed = [run for run in joint.runs if field in run.profile.fields], bool(joint.key.fields)
    if field == joint.key.distrusted or any(run.roles.of(field) in ("volatile", "trial") for run in present):
        return True
    if not present or any(run.roles.of(field) not in ("other", "metadata") for run in present):
        return False
    leaf = leaf_name(field)
    is_id = is_keyed and (leaf in names.CASE_IDS or leaf.endswith(("_id", "_idx", "_index")))
    numbered = [run for run in present if run.profile.types[field] == "number"]
    if (leaf in names.ROW_COUNTERS or is_id) and numbered and all(counts_rows(run, field) for run in numbered):
        return True
    samples = [run.profile.fields[field].sample for run in present]
    is_stamp = all(names.looks_like_timestamp(sample) or names.looks_random(sample) for sample in samples)
    names_content = any(word in leaf for word in ("hash", "sha", "checksum", "digest", "md5"))
    return ((is_stamp and not names_content) or is_id) and mostly_differs()


def samples_field(run: RunReading) -> str | None:
    """The list of raw timings behind the primary metric."""
    lists = (field for field, kind in run.profile.types.items() if kind == "composite")
    return run.settings.samples or next((field for field in lists if leaf_name(field) in names.RAW_SAMPLES), None)


def is_template(inputs: Sequence[str]) -> bool:
    """A prompt that differs in every case is the thing under test, put through its template."""
    return all("prompt" in field.lower() for field in inputs)
