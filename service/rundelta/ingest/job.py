"""Reads one file, from wherever the last reading left off, into blocks."""

import errno
import logging
import os
import stat
import sys
import time
from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from io import BytesIO
from tempfile import TemporaryFile
from typing import IO

from msgspec.structs import replace

from rundelta.ingest import compressed
from rundelta.ingest.blocks import BlockBuilder
from rundelta.ingest.continuity import checksum, find_start, stored_start
from rundelta.ingest.folders.companions import read_inside
from rundelta.ingest.folders.confinement import Outside, open_inside, status_inside
from rundelta.ingest.messages import Began, Ended, HandedBack, Job, Leg, Message, Paused, Read, Unchanged
from rundelta.meaning.fields.flatten import MAX_TOP_FIELDS, Shape
from rundelta.model.limits import MB, Limits
from rundelta.model.problems import Problem
from rundelta.model.runs import BlockHeader, Carry, Mark, Run, Stamp, printable
from rundelta.readers import registry
from rundelta.readers.formats.parquet_batch import ParquetBatch
from rundelta.readers.reading import Folder, NotARun, ReadAgain, Reading
from rundelta.readers.sources.source import Source, Unreadable
from rundelta.readers.sources.text import SNIFFED_BYTES
from rundelta.store.copies import unpack_copy
from rundelta.store.scratch import Keeper

log = logging.getLogger(__name__)

# A file's times move in ticks of up to 10 ms. A second write within one tick would leave its stamp as it was.
_CLOCK_TICK_NS = 10_000_000


def effort(run: Run, size: int) -> int:
    """About how many bytes of plain NDJSON take as long to read."""
    return size * (1 if _file_name(run).lower().endswith((".json", ".jsonl", ".ndjson")) else 5)


def _file_name(run: Run) -> str:
    return run.version.file_name if run.version else printable(os.path.basename(run.relative))


def perform(job: Job) -> Iterator[Message]:
    """Ends with Ended, Paused, Unchanged or HandedBack, whatever the file holds."""
    file_format = job.run.format
    try:
        descriptor = open_run(job)
        try:
            yield from _go_on(job, job.leg, descriptor) if job.leg else _begin(job, descriptor)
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
        next_step = "Let the daemon's user read it."
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            next_step = "Make room for temporary files, in the state folder and where TMPDIR points."
        problem = Problem("unreadable", f"The file cannot be read: {error.strerror}.", next_step)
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


def _unpack(job: Job, copy: str, target: IO[bytes]) -> None:
    if not unpack_copy(job.state, copy, target):
        next_step = "Restore the state folder's `versions` from a backup, delete index.db, and restart."
        raise Unreadable("version_damaged", "The kept copy of this version is missing or damaged.", next_step)


def open_run(job: Job) -> int:
    if job.run.version:
        with TemporaryFile(dir=job.state) as unpacked:
            _unpack(job, job.run.version.copy, unpacked)
            return os.dup(unpacked.fileno())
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


def _begin(job: Job, descriptor: int) -> Iterator[Message]:
    kept = job.run.version
    now = replace(job.run.stamp, size=os.fstat(descriptor).st_size) if kept else Stamp.of(os.fstat(descriptor))
    if job.previous and job.previous.ending and job.previous.source == now and not job.verify:
        yield Unchanged()
        return
    time.sleep(max(0, min(now.changed_ns + _CLOCK_TICK_NS - time.time_ns(), _CLOCK_TICK_NS)) / 1e9)
    began = find_start(job, descriptor, now)
    try:
        yield from _start(job, descriptor, began)
    except ReadAgain:
        yield from _start(job, descriptor, Began(now, None, began.extends_previous))


def _start(job: Job, descriptor: int, began: Began) -> Iterator[Message]:
    now = began.source
    standing = job.headers[: began.kept_blocks or 0]
    if job.max_effort is not None and effort(job.run, now.size - stored_start(standing)) > job.max_effort:
        yield HandedBack()
        return
    yield began

    if job.scratch and not standing:
        job.scratch.drop(job.run.id)
    reading = _reading(job, descriptor, now.size)
    source = reading.source
    source.before = standing[-1].packed if standing else None
    # The builder copies the items of a small file. Only one that stays where it is can have them read back.
    size = 0 if job.run.version or source.compression else now.size
    if source.compression and not job.run.version and compressed.is_read_back(source):
        size = sys.maxsize
        if job.scratch and not any(header.carry for header in standing):  # A harness has its items copied.
            source.on_unpacking = partial(job.scratch.keeping, job.run.id)
    builder = _first_builder(standing, job.limits, size)
    reading.start = builder.end
    if standing and job.previous:
        reading.format, reading.hints = job.previous.format, job.previous.hints
        reading.carried = [header.carry for header in standing if header.carry]
    yield from _Pass(job, now, reading, builder).messages()


def _go_on(job: Job, leg: Leg, descriptor: int) -> Iterator[Message]:
    status = os.fstat(descriptor)
    if status.st_ino != leg.source.inode or status.st_size < leg.source.size:
        yield HandedBack()
        return
    reading = _reading(job, descriptor, leg.stop.offset if leg.stop else leg.source.size)
    reading.format, reading.start = leg.format, leg.start
    # The daemon gives the blocks their places. Number 0 would close early.
    builder = BlockBuilder(1, 0, leg.start, deepcopy(leg.shape), job.limits, leg.source.size)
    yield from _Pass(job, leg.source, reading, builder).messages()


def _reading(job: Job, descriptor: int, size: int) -> Reading:
    declared = job.run.declared.for_reading()
    source = Source(descriptor, size, _file_name(job.run), job.limits, declared.encoding)
    return Reading(source, job.limits, job.run.format, declared=declared, folder=_folder(job))


class _Pass:
    """Turns a reading's batches into blocks, up to the file's end or a pause."""

    def __init__(self, job: Job, now: Stamp, reading: Reading, builder: BlockBuilder) -> None:
        self._job, self._now, self._reading, self._builder = job, now, reading, builder
        self._has_spans, self._has_locators = bool(reading.start.offset), False
        self._carries: list[Carry] = []
        keeper = Keeper(job.scratch, job.run.id) if job.scratch else None
        self._slices = compressed.SliceKeeper(keeper, job.limits.max_unpacked_mb)

    def messages(self) -> Iterator[Message]:
        job, source = self._job, self._reading.source
        keeps_slices = not job.run.version and not source.packing and source.size > compressed.COPIED_BYTES
        for batch in registry.read(self._reading):
            self._has_spans = self._has_spans or batch.end is not None
            # An early first block puts a large run's first items on show. An open end is read again on the next
            # append, so it must not share a large block.
            closes_early = self._builder.size > MB and (self._builder.number == 0 or batch.open_ended)
            if self._builder.is_full or closes_early:
                yield self._finish_block()
                self._builder = self._builder.successor()
            if keeps_slices and isinstance(batch, ParquetBatch):
                self._slices.keep(batch)
            self._builder.add(batch)
            self._carries += [batch.carry] if batch.carry else []
            if job.pause.is_asked and not batch.open_ended and self._is_divisible():
                yield from self._pause()
                return
        if job.leg and job.leg.stop:
            # A stretch that ends inside a record, or at a fault that ends the reading, is read again by one worker.
            yield from [HandedBack()] if self._reading.partial else self._pause()
        else:
            yield self._end()

    def _is_divisible(self) -> bool:
        reading = self._reading
        is_plain = not reading.source.packing and not self._job.run.version and reading.format in registry.LINE_FORMATS
        return is_plain and self._builder.end.offset >= SNIFFED_BYTES and not reading.partial

    def _finish_block(self) -> Read:
        reading, carries, size = self._reading, self._carries, self._now.size
        block = self._builder.finish()
        carry = replace(carries[-1], cases=b"".join(each.cases for each in carries)) if carries else None
        carries.clear()
        packed, sliced = compressed.share_of(block, reading.source), self._slices.take_share()
        block = replace(block, header=replace(block.header, packed=packed, sliced=sliced, carry=carry))
        self._has_locators = self._has_locators or bool(block.locators)
        rest = size - self._builder.end.offset if self._is_divisible() else 0
        return Read(
            block, reading.format, reading.from_table, reading.hints, reading.source.position / (size or 1), rest
        )

    def _pause(self) -> Iterator[Message]:
        if not self._builder.is_empty:
            yield self._finish_block()
        yield Paused(Leg(self._now, self._reading.format, self._builder.end, self._builder.shape))

    def _end(self) -> Ended:
        job, reading, source = self._job, self._reading, self._reading.source
        if self._builder.shape.dropped_fields:
            detail = f"The items have more than {MAX_TOP_FIELDS:,} different fields. The rest were not indexed."
            reading.unfinished("too_many_fields", detail, next_step="Move the fields that vary into one nested object.")
        if job.run.version and job.run.version.is_short:
            detail = "The file grew after this copy was made, and the rest was not kept."
            reading.unfinished("version_cut_short", detail, next_step="Use another version, or run it again.")
        last = None if self._builder.is_empty else self._finish_block()
        if job.scratch and source.compression and not self._has_locators and not reading.start.offset:
            job.scratch.drop(job.run.id)
        return Ended(
            "partial" if reading.partial else "ready",
            reading.format,
            tuple(reading.problems),
            last,
            reading.metadata,
            reading.hints,
            None if self._has_spans else checksum(source.descriptor, 0, self._now.size),
        )


def _folder(job: Job) -> Folder:
    path = os.fsencode(job.run.location.parent)
    limit = job.limits.whole_file_bytes

    def read(name: str) -> bytes | None:
        if kept := job.run.version:
            if name not in kept.companions:
                return None
            _unpack(job, kept.companions[name], unpacked := BytesIO())
            return unpacked.getvalue()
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


def _first_builder(kept: list[BlockHeader], limits: Limits, size: int) -> BlockBuilder:
    if not kept or kept[-1].span is None:
        return BlockBuilder(0, 0, Mark(), Shape(), limits, size)
    fields = {name for header in kept for name in (*header.fields, *header.other_fields)}
    shape = Shape(fields, set(kept[-1].folded), dropped_fields=kept[-1].dropped_fields)
    first = kept[-1].first + kept[-1].items
    return BlockBuilder(len(kept), first, kept[-1].span.end, shape, limits, size)
