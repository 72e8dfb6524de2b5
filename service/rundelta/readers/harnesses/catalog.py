"""Knows a harness by what its file holds."""

from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any

from rundelta.model.jsontext import Item
from rundelta.model.problems import Problem
from rundelta.readers.formats.ndjson import read_ndjson
from rundelta.readers.harnesses.benchmarks import google_benchmark, hyperfine, jmh, pytest_benchmark
from rundelta.readers.harnesses.evals import (
    deepeval,
    inspect_log,
    langfuse,
    lm_eval,
    opik,
    opik_suite,
    opik_table,
    promptfoo,
    promptfoo_table,
    swe_bench,
    terminal_bench,
)
from rundelta.readers.harnesses.harness import Harness
from rundelta.readers.harnesses.records import object_at
from rundelta.readers.reading import Batch, NotARun, Reading, bad_line

HARNESSES = (
    inspect_log.LOG,
    promptfoo.RESULTS,
    promptfoo_table.TABLE,
    lm_eval.SAMPLES,
    deepeval.TEST_RUN,
    opik_suite.REPORT,
    opik.EXPERIMENT,
    opik_table.TABLE,
    langfuse.ITEMS,
    swe_bench.RUN,
    swe_bench.INSTANCES,
    terminal_bench.RESULTS,
    pytest_benchmark.REPORT,
    google_benchmark.REPORT,
    hyperfine.EXPORT,
    jmh.RESULTS,
    jmh.TABLE,
)
_BESIDE_RUNS = (
    (lm_eval.is_summary, "it is lm-eval's summary, which describes the samples files that --log_samples writes"),
    (inspect_log.is_listing, "it is Inspect's list of the logs beside it"),
    (opik.is_other_export, "it is a trace, a dataset or a prompt that Opik exported"),
    (terminal_bench.is_beside_results, "it is one trial or the settings of the terminal-bench run in results.json"),
)


def is_wanted(reading: Reading) -> bool:
    """Whoever says where the items are wants them as they are."""
    return reading.declared.harness is not False and not reading.declared.items


def author_of(reading: Reading, document: Any) -> Harness | None:
    """Raises NotARun for a file that a harness writes beside its runs."""
    if not is_wanted(reading) or not (known := object_at(document)):
        return None
    for describes_others, reason in _BESIDE_RUNS:
        if describes_others(known):
            raise NotARun(reason)
    return next((harness for harness in HARNESSES if harness.wrote_document(known)), None)


def through_harness(reading: Reading, batches: Iterator[Batch]) -> Iterator[Batch]:
    """The first item decides. Any other file's batches pass untouched."""
    if reading.start.offset or not is_wanted(reading):
        return batches
    first: list[Batch] = []
    for batch in batches:
        first.append(batch)
        if batch.items:
            break
    every = chain(iter(first), batches)  # A spent iterator lets go of its list, and a batch may be large.
    if not first or not first[-1].items or any(harness.format == reading.format for harness in HARNESSES):
        return every
    harness = next((each for each in HARNESSES if each.wrote_row(first[-1].items[0])), None)
    if harness is None:
        return every
    if harness.tally and reading.format == "ndjson" and first[-1].end:
        reading.format = harness.format
        return harness.tally.read_on(reading, _records(harness, every))
    rows = (row for batch in _records(harness, every) for row in chain[Item | Problem](batch.problems, batch.items))
    return harness.read(reading, rows, {})


def read_on(reading: Reading) -> Iterator[Batch]:
    """From the middle of a file that `through_harness` began."""
    harness, tally = next((each, each.tally) for each in HARNESSES if each.tally and each.format == reading.format)
    return tally.read_on(reading, _records(harness, read_ndjson(reading)))


def _records(harness: Harness, batches: Iterable[Batch]) -> Iterator[Batch]:
    """With a problem in place of each row that is not the harness's."""
    for batch in batches:
        records = Batch([], list(batch.problems), raw=batch.raw, end=batch.end, open_ended=batch.open_ended)
        records.skipped = batch.skipped
        for row, line in zip(batch.items, batch.lines or repeat(None), strict=False):
            if harness.wrote_row(row):
                records.items.append(row)
            else:
                cause = f"{'is' if line else 'An item is'} not one of {harness.format}'s records, though the first is."
                records.problems.append(bad_line(line, cause, "Remove it, or set `harness` to false."))
        yield records
