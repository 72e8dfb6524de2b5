"""Reads one file, from wherever the last reading left off, into blocks."""

import logging
import os
import stat
import time
from collections.abc import Iterator

from rundelta.ingest.blocks import BlockBuilder
from rundelta.ingest.continuity import checksum, find_start
from rundelta.ingest.folders.companions import read_inside
from rundelta.ingest.folders.confinement import Outside, open_inside, status_inside
from rundelta.ingest.messages import Began, Ended, HandedBack, Job, Message, Read, Unchanged
from rundelta.meaning.fields.flatten import MAX_TOP_FIELDS, Shape
from rundelta.model.limits import MB
from rundelta.model.problems import Problem
from rundelta.model.runs import Mark, Run, Stamp, printable
from rundelta.readers import registry
from rundelta.readers.reading import Folder, NotARun, Reading
from rundelta.readers.sources.source import Source, Unreadable

log = logging.getLogger(__name__)

# A file's times move in ticks of up to 10 ms. A second write within one tick would leave its stamp as it was.
_CLOCK_TICK_NS = 10_000_000


def effort(run: Run, size: int) -> int:
    """About how many bytes of plain NDJSON take as long to read."""
    return size * (1 if run.file_name.lower().endswith((".json", ".jsonl", ".ndjson")) else 5)


def perform(job: Job) -> Iterator[Message]:
    """Ends with Ended, Unchanged or HandedBack, whatever the file holds."""
    file_format = job.run.format
    try:
        descriptor = _open(job)
        try:
            yield from _read(job, descriptor)
        finally:
            os.close(descriptor)
    except Unreadable as error:
        yield Ended("failed", file_format, (error.problem,))
    except NotARun as reason:
        next_step = "If it does hold results, give their path as `items` in its view file."
        if file_format == registry.TEXT_FORMAT:
            next_step = "If it holds a table or JSON, give it that extension, such as .csv or .ndjson."
        yield Ended(
            "ignored", file_format, (Problem("not_a_run", f"{job.run.path} is not a run: {reason}.", next_step),)
        )
    except OSError as error:
        problem = Problem("unreadable", f"The file cannot be read: {error.strerror}.", "Let the daemon's user read it.")
        yield Unchanged() if _still_stands(job) else Ended("failed", file_format, (problem,), may_pass=True)
    except Exception as error:
        log.exception("Reading %r failed.", job.run.path)
        yield Ended("failed", file_format, (reader_failure(f"{type(error).__name__}: {error}"),))


def _still_stands(job: Job) -> bool:
    """A check that cannot reach the file must not cost a good reading. If the file is gone, a scan says so."""
    previous = job.previous
    return previous is not None and previous.ending in ("ready", "partial") and previous.source == job.run.stamp


def reader_failure(cause: str) -> Problem:
    next_step = "Touch the file to try again. If that fails too, report it with the daemon's log."
    return Problem("reader_failed", f"The reader stopped on this file ({cause[:200]}).", next_step)


def _open(job: Job) -> int:
    path = os.fsencode(job.run.location)
    try:
        # Opening a FIFO, even for an instant, would release a writer that waits on it.
        if not stat.S_ISFIFO(status_inside(path, job.roots).st_mode):
            descriptor = open_inside(path, job.roots)
            if stat.S_ISREG(os.fstat(descriptor).st_mode):
                return descriptor
            os.close(descriptor)
    except Outside:
        detail = "The file is a link to something outside the watched folders."
        raise Unreadable("outside_watched_folders", detail, "Copy it in, or watch its folder too.") from None
    raise Unreadable("unreadable", "This is not a regular file.", "Write the run to a regular file.")


def _read(job: Job, descriptor: int) -> Iterator[Message]:
    now = Stamp.of(os.fstat(descriptor))
    if job.previous and job.previous.ending and job.previous.source == now and not job.verify:
        yield Unchanged()
        return
    time.sleep(max(0, min(now.changed_ns + _CLOCK_TICK_NS - time.time_ns(), _CLOCK_TICK_NS)) / 1e9)
    began = find_start(job, descriptor, now)
    builder = _first_builder(job, began)
    if job.max_effort is not None and effort(job.run, now.size - builder.end.offset) > job.max_effort:
        yield HandedBack()
        return
    yield began

    declared = job.run.declared.for_reading()
    source = Source(descriptor, now.size, printable(os.path.basename(job.run.relative)), job.limits, declared.encoding)
    reading = Reading(source, job.limits, job.run.format, builder.end, declared, folder=_folder(job))
    if began.kept_blocks and job.previous:
        reading.format, reading.hints = job.previous.format, job.previous.hints

    def finished(full: BlockBuilder) -> Read:
        return Read(full.finish(), reading.format, reading.from_table, reading.hints, source.position / (now.size or 1))

    has_spans = bool(began.kept_blocks)
    for batch in registry.read(reading):
        has_spans = has_spans or batch.end is not None
        # An early first block puts a large run's first items on show. An open end is read again on the next
        # append, so it must not share a large block.
        closes_early = builder.size > MB and (builder.number == 0 or batch.open_ended)
        if builder.is_full or closes_early:
            yield finished(builder)
            builder = builder.successor()
        builder.add(batch)
    if builder.shape.dropped_fields:
        detail = f"The items have more than {MAX_TOP_FIELDS:,} different fields. The rest were not indexed."
        reading.unfinished("too_many_fields", detail, next_step="Move the fields that vary into one nested object.")
    yield Ended(
        "partial" if reading.partial else "ready",
        reading.format,
        tuple(reading.problems),
        None if builder.is_empty else finished(builder),
        reading.metadata,
        reading.hints,
        None if has_spans else checksum(descriptor, 0, now.size),
    )


def _folder(job: Job) -> Folder:
    path = os.fsencode(job.run.location.parent)
    limit = job.limits.whole_file_bytes

    def read(name: str) -> bytes | None:
        try:
            data = read_inside(os.path.join(path, os.fsencode(name)), job.roots, limit + 1)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise ValueError(error.strerror) from None
        if len(data) > limit:
            raise ValueError("it is larger than max_whole_file_mb")
        return data

    return Folder(printable(os.path.basename(path)), path == job.run.root, read)


def _first_builder(job: Job, began: Began) -> BlockBuilder:
    kept = job.headers[: began.kept_blocks or 0]
    if not kept or kept[-1].span is None:
        return BlockBuilder(0, 0, Mark(), Shape(), job.limits, began.source.size)
    shape = Shape({name for header in kept for name in header.fields}, set(kept[-1].folded))
    first = kept[-1].first + kept[-1].items
    return BlockBuilder(len(kept), first, kept[-1].span.end, shape, job.limits, began.source.size)
