"""Decides how much of an earlier reading still stands. Nothing stands unless its bytes are shown to match."""

import os

from xxhash import xxh3_64

from rundelta.ingest.blocks import BLOCK_BYTES, BLOCK_ITEMS
from rundelta.ingest.messages import Began, Job
from rundelta.model.limits import MB
from rundelta.model.runs import Span, Stamp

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

    touched_in_place = now.size == before.size and now != before
    everything = job.verify or touched_in_place or spans[-1].end.offset <= ALWAYS_VERIFIED_BYTES
    checked = spans if everything else [spans[0], spans[-1]]
    if any(checksum(descriptor, span.start.offset, span.end.offset) != span.checksum for span in checked):
        return afresh
    verified = everything or (now == before and job.previous.verified)
    return Began(now, _blocks_to_keep(job, spans, now.size), extends_previous=True, verified=verified)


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
