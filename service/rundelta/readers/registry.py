"""Which files are runs, and which reader takes each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rundelta.readers.formats.json_document import read_json
from rundelta.readers.formats.misnamed import holds_one_document
from rundelta.readers.formats.ndjson import read_ndjson
from rundelta.readers.formats.parquet import read_parquet
from rundelta.readers.formats.tables.delimited import read_delimited
from rundelta.readers.formats.tables.workbook import read_workbook
from rundelta.readers.formats.toon import read_toon
from rundelta.readers.harnesses import junit
from rundelta.readers.harnesses.benchmarks import go_test
from rundelta.readers.harnesses.catalog import is_wanted, read_on, through_harness
from rundelta.readers.harnesses.evals import inspect_log, lm_eval, run_directory
from rundelta.readers.reading import Batch, Reader, Reading

# Raise this when a reader gives other items for the same bytes. Every run is then read again.
READERS_VERSION = 7

_READERS: dict[str, Reader] = {
    "ndjson": read_ndjson,
    "json": read_json,
    "csv": read_delimited,
    "tsv": read_delimited,
    "toon": read_toon,
    "parquet": read_parquet,
    "xlsx": read_workbook,
}
LINE_FORMATS = ("ndjson", "csv", "tsv")  # Their readers can start at any record.
# Only a harness writes these.
_HARNESS_READERS: dict[str, Reader] = {
    run_directory.FORMAT: run_directory.read_run_directory,
    inspect_log.LOG.format: inspect_log.read_archive,
    junit.REPORT.format: junit.read_junit,
    go_test.FORMAT: go_test.read_go,
}
# Most files with this format's extensions are not runs, so one is passed over unless its content says that it is.
TEXT_FORMAT = go_test.FORMAT
text_is_a_run = go_test.wrote_text
DIRECTORY_FILE = run_directory.SUMMARY  # The file that stands for a run directory.
DIRECTORY_MARKS = (run_directory.SUMMARY, run_directory.RESULT)
marks_directory = run_directory.marks_directory
_FORMAT_OF_EXTENSION = {name: name for name in _READERS} | {
    "jsonl": "ndjson",
    "eval": inspect_log.LOG.format,
    "xml": junit.REPORT.format,
    **dict.fromkeys(("txt", "log", "out", "bench"), TEXT_FORMAT),
}
_RUN_FILE = re.compile(rf"(.+?)\.({'|'.join(_FORMAT_OF_EXTENSION)})(?:\.(?:gz|zst|zstd))?", re.IGNORECASE | re.DOTALL)
_NEVER_RUNS = re.compile(
    r"(package|package-lock|npm-shrinkwrap|composer|deno|[tj]sconfig(\..+)?|anova|.+\.schema|(.+\.)?view|.+\.show)\.json",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class RunFile:
    name: str
    format: str
    companions: tuple[str, ...] = ()  # Files beside it that its reader reads too.
    is_directory: bool = False  # The run is the file's directory, and has the directory's name.


def run_file(file_name: str) -> RunFile | None:
    """What a file's name says it is, or None if it cannot be a run."""
    if file_name == DIRECTORY_FILE:
        return RunFile(file_name, run_directory.FORMAT, (run_directory.RESULT, run_directory.CONDITION), True)
    found = _RUN_FILE.fullmatch(file_name)
    if found is None or _NEVER_RUNS.fullmatch(file_name):
        return None
    return RunFile(found[1], _FORMAT_OF_EXTENSION[found[2].lower()], lm_eval.companions(file_name))


def is_companion(file_name: str) -> bool:
    """Whether a change to this file may change a run beside it."""
    return file_name in (run_directory.RESULT, run_directory.CONDITION) or bool(
        lm_eval.RESULTS_NAME.fullmatch(file_name)
    )


def read(reading: Reading) -> Iterator[Batch]:
    """Raises Unreadable, NotARun or ReadAgain."""
    reading.problems += reading.source.doubts
    is_json = reading.format in ("ndjson", "json") and not reading.start.offset
    if is_json and is_wanted(reading) and go_test.wrote_events(reading.source):
        reading.format = go_test.FORMAT
    if reading.format == "ndjson" and not reading.start.offset and holds_one_document(reading.source):
        reading.format = "json"
    if reading.carried:
        yield from read_on(reading)
    elif reading.format in _HARNESS_READERS:
        yield from _HARNESS_READERS[reading.format](reading)
    else:
        yield from through_harness(reading, _READERS[reading.format](reading))
    if reading.source.cut:
        reading.unfinished("cut_stream", f"The {reading.source.packing} stream stops before its end.")
