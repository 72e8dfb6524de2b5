"""Decides how much of an earlier reading still stands. Nothing stands unless its bytes are shown to match."""

import os

from xxhash import xxh3_64

from rundelta.ingest import compressed
from rundelta.ingest.blocks import BLOCK_BYTES, BLOCK_ITEMS
from rundelta.ingest.messages import Began, Job
from rundelta.model.limits import MB
from rundelta.model.lines.unpacking import restarts_from
from rundelta.model.runs import BlockHeader, Span, Stamp

# Up to this size every append checks the whole file; past it, the ends now and the rest once it settles.
ALWAYS_VERIFIED_BYTES = 32 * MB
# Readers judge a file's dialect by its first bytes, so a file this short is read from the start again.
_SNIFFED_BYTES = 256 * 1024


def find_start(job: Job, descriptor: int, now: Stamp) -> Began:
    afresh = Began(now, None)
    before = job.previous.source if job.previous else None
    if job.previous is None or before is None or before.inode != now.inode or now.size < before.size:
        return afresh
    spans = [header.span for header in job.headers if header.span]
    if not spans or len(spans) < len(job.headers) or job.previous.ending in ("failed", "ignored"):
        is_prefix = not before.size or checksum(descriptor, 0, before.size) == job.previous.checksum
        return Began(now, None, extends_previous=is_prefix)

    # A block of a compressed file has no share of its own if its bytes were read for the one before.
    shares = [(start, end, digest) for start, end, digest in map(_share, job.headers) if end > start]
    read_bytes = shares[-1][1] if shares else 0
    touched_in_place = now.size == before.size and now != before
    everything = job.verify or touched_in_place or read_bytes <= ALWAYS_VERIFIED_BYTES
    checked = shares if everything else [shares[0], shares[-1]]
    if any(checksum(descriptor, start, end) != digest for start, end, digest in checked):
        return afresh
    verified = everything or (now == before and job.previous.verified)
    if not job.headers[-1].packed:
        kept = _blocks_to_keep(job, spans, now.size)
    elif before.size <= compressed.COPIED_BYTES < now.size:
        kept = 0
    else:  # The new bytes are taken to unpack as the old ones did.
        kept = _blocks_to_keep(job, spans, spans[-1].end.offset * now.size // read_bytes)
    if not kept and job.headers[-1].carry:  # No terms are left to show that a harness's items stay as they were.
        return Began(now, None, extends_previous=True)
    return Began(now, kept, extends_previous=True, verified=verified)


def stored_start(kept: list[BlockHeader]) -> int:
    """Where in the file a reading must begin, to go on after these blocks."""
    if not kept or not (span := kept[-1].span):
        return 0
    packed = kept[-1].packed
    return restarts_from(packed.restarts, span.end.offset)[0].stored if packed else span.end.offset


def _share(header: BlockHeader) -> tuple[int, int, int]:
    """The start, end and checksum of a block's bytes, as they are stored."""
    if packed := header.packed:
        return packed.start, packed.end, packed.checksum
    assert header.span
    return header.span.start.offset, header.span.end.offset, header.span.checksum


def _blocks_to_keep(job: Job, spans: list[Span], size: int) -> int:
    """Small blocks at the end are read again with the new bytes, as a binary counter carries.

    A run appended a line at a time thus keeps a few large blocks, and each byte is read only a few times.
    """
    kept = len(spans)
    while kept:
        span = spans[kept - 1]
        own, after = span.end.offset - span.start.offset, size - span.end.offset
        merges = own <= 2 * after and own + after <= BLOCK_BYTES and job.headers[kept - 1].items < BLOCK_ITEMS
        if not (merges or span.open_ended or span.end.offset < _SNIFFED_BYTES):
            break
        kept -= 1
    return kept


def checksum(descriptor: int, start: int, end: int) -> int:
    digest = xxh3_64()
    for offset in range(start, end, MB):
        digest.update(os.pread(descriptor, min(MB, end - offset), offset))
    return digest.intdigest()
