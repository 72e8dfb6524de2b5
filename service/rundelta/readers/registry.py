"""Which files are runs, and which reader takes each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rundelta.readers.delimited import read_delimited
from rundelta.readers.json_document import read_json
from rundelta.readers.ndjson import read_ndjson
from rundelta.readers.reading import Batch, Reader, Reading
from rundelta.readers.toon import read_toon

# Raise this when a reader gives other items for the same bytes. Every run is then read again.
READERS_VERSION = 1

_READERS: dict[str, Reader] = {
    "ndjson": read_ndjson,
    "json": read_json,
    "csv": read_delimited,
    "tsv": read_delimited,
    "toon": read_toon,
}
_FORMAT_OF_EXTENSION = {name: name for name in _READERS} | {"jsonl": "ndjson"}
_RUN_FILE = re.compile(rf"(.+?)\.({'|'.join(_FORMAT_OF_EXTENSION)})(?:\.(?:gz|zst|zstd))?", re.IGNORECASE | re.DOTALL)
_NEVER_RUNS = re.compile(
    r"(package|package-lock|npm-shrinkwrap|composer|deno|[tj]sconfig(\..+)?|anova|.+\.schema|(.+\.)?view|.+\.show)\.json",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class RunFile:
    name: str
    format: str


def run_file(file_name: str) -> RunFile | None:
    """What a file's name says it is, or None if it cannot be a run."""
    found = _RUN_FILE.fullmatch(file_name)
    if found is None or _NEVER_RUNS.fullmatch(file_name):
        return None
    return RunFile(found[1], _FORMAT_OF_EXTENSION[found[2].lower()])


def read(reading: Reading) -> Iterator[Batch]:
    """Raises Unreadable or NotARun."""
    yield from _READERS[reading.format](reading)
    if reading.source.cut:
        reading.unfinished("cut_stream", f"The {reading.source.packing} stream stops before its end.")
