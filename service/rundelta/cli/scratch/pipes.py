"""Saves a run that comes through a pipe, under the name that its content calls for."""

import os
import re
import stat
from dataclasses import replace
from pathlib import Path

from rundelta.cli.output import CommandFailed
from rundelta.cli.scratch.places import Place, Spare, locate
from rundelta.model.limits import MB, Limits
from rundelta.readers.registry import DIRECTORY_FILE, marks_directory, run_file, text_is_a_run
from rundelta.readers.sources.source import Source, Unreadable
from rundelta.readers.sources.text import SNIFFED_BYTES

STANDARD_INPUT = "-"

_DESCRIPTOR = re.compile(r"/dev/stdin|/(dev|proc/self)/fd/\d+")
_TOON = re.compile(rb'(?m:^ *("[^"\n]*"|[\w.]*)\[\d+[\t|]?\](\{.*\})?:)|\A[^\s,;{\[]+:\r?\n +\S')
_JSON = re.compile(rb'\{\s*("|\}|$)|\[\s*([\[{\]"]|$)')


def is_pipe(given: str) -> bool:
    if given == STANDARD_INPUT or _DESCRIPTOR.fullmatch(given):
        return True
    return os.path.exists(given) and stat.S_IFMT(os.stat(given).st_mode) not in (stat.S_IFREG, stat.S_IFDIR)


def from_pipe(given: str, side: str, spare: Spare) -> Place:
    """A pipe with no name of its own is called after its `side`."""
    name = "stdin" if given in (STANDARD_INPUT, "/dev/stdin") else side
    saved = spare.new_folder() / "saved"
    try:
        _save(given, saved, spare.limits)
        own = Path(given).name
        path = saved.parent / (own if run_file(own) else name + _ending(saved, spare.limits))
    except OSError as error:
        raise CommandFailed(f"Cannot save {given}: {error.strerror}. Check the pipe, and the room in TMPDIR.") from None
    except Unreadable as error:
        advice = "Unpack it first." if error.problem.code == "not_text" else error.problem.next_step
        cause = error.problem.detail.replace("Despite its name, the file", "It")
        raise CommandFailed(f"Cannot read what came through {given}. {cause} {advice}") from None
    path.parent.mkdir(exist_ok=True)
    return replace(locate(saved.rename(path), spare, name), origin=None)


def _save(given: str, target: Path, limits: Limits) -> None:
    is_standard = given == STANDARD_INPUT
    with open(0 if is_standard else given, "rb", closefd=not is_standard) as pipe, target.open("xb") as file:
        if pipe.isatty():
            raise CommandFailed(f"{given} is the terminal. Pipe a run into the command, or give a file.")
        while piece := pipe.read(MB):
            if file.tell() + len(piece) > limits.max_unpacked_mb * MB:  # A pipe may never end.
                raise CommandFailed(
                    f"More than {limits.max_unpacked_mb:g} MB came through {given}. "
                    "Save the run to a file, or raise RUNDELTA_MAX_UNPACKED_MB."
                )
            file.write(piece)


def _ending(path: Path, limits: Limits) -> str:
    """The readers see for themselves whether it is compressed, and which harness wrote it."""
    with path.open("rb") as file:
        size = path.stat().st_size
        head = Source(file.fileno(), size, "as-bytes.zip", limits).head(SNIFFED_BYTES)
        if head.startswith(b"PAR1"):
            return ".parquet"
        if head.startswith(b"PK\x03\x04"):
            return ".xlsx" if re.search(rb"\[Content_Types\]\.xml|xl/work|_rels/\.rels", head) else ".eval"
        text = Source(file.fileno(), size, "as-text", limits)
        if text_is_a_run(text):
            return ".txt"
        return _text_ending(text.head(SNIFFED_BYTES).removeprefix(b"\xef\xbb\xbf").strip())


def _text_ending(head: bytes) -> str:
    lines = [line.rstrip() for line in head.splitlines() if line.strip()]
    records = sum(line.startswith(b'{"') or (line.startswith(b"{") and line.endswith(b"}")) for line in lines)
    if _JSON.match(head):
        return ".ndjson" if head.startswith(b"{") and records > 1 else ".json"
    if records * 2 >= len(lines):  # Below some lines of a log, or nothing at all.
        return ".ndjson"
    if re.match(rb"<[?!\w]", head):
        return ".xml"
    if marks_directory(DIRECTORY_FILE, head):
        return f"/{DIRECTORY_FILE}"
    return ".toon" if _TOON.search(head) else ".csv"
