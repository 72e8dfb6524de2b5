"""Fetches items' JSON, from the index's frames or from the run file itself."""

import os
from collections.abc import Sequence

from xxhash import xxh3_64_intdigest

from rundelta.model.runs import BlockHeader, Run
from rundelta.store.packing import unpack_frame, unpack_locators
from rundelta.store.snapshot import Snapshot


class FileChanged(Exception):
    """The file no longer holds an item where the index says it does."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.path)
        self.run = run


def item_checksum(body: bytes) -> int:
    return xxh3_64_intdigest(body) & 0xFFFF_FFFF


def fetch_bodies(snapshot: Snapshot, run: Run, header: BlockHeader, positions: Sequence[int]) -> list[bytes]:
    """The items at ascending `positions`, all within one block."""
    assert run.revision
    locators = snapshot.locators(run.revision.id, header.number)
    if locators is not None:
        return _from_file(run, header, locators, positions)
    bodies: list[bytes] = []
    first, frame = 0, list[bytes]()
    for position in positions:
        if position >= first + len(frame):
            first, packed = snapshot.frame(run.revision.id, position)
            frame = unpack_frame(packed)
        bodies.append(frame[position - first])
    return bodies


def _from_file(run: Run, header: BlockHeader, locators: bytes, positions: Sequence[int]) -> list[bytes]:
    assert header.span
    rows = [position - header.first for position in positions]
    offsets, lengths, checksums = (
        array[rows].tolist() for array in unpack_locators(locators, header.span.start.offset, header.items)
    )
    try:
        descriptor = os.open(run.location, os.O_RDONLY | os.O_NONBLOCK)
        try:
            bodies = [os.pread(descriptor, length, offset) for offset, length in zip(offsets, lengths, strict=True)]
        finally:
            os.close(descriptor)
    except OSError:
        raise FileChanged(run) from None
    if list(map(item_checksum, bodies)) != checksums:
        raise FileChanged(run)
    return bodies
