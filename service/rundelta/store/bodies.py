"""Fetches items' JSON, from the index's frames or from the run file itself."""

import os
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from xxhash import xxh3_64_intdigest

from rundelta.model.lines.offsets import split_lines
from rundelta.model.runs import BlockHeader, Run
from rundelta.store.packing import unpack_frame, unpack_locators
from rundelta.store.snapshot import Snapshot


class FileChanged(Exception):
    """The file no longer holds an item where the index says it does."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.path)
        self.run = run


class OutOfReach(FileChanged):
    """The file cannot be opened just now, which says nothing about what it holds."""


def fetch_bodies(snapshot: Snapshot, run: Run, header: BlockHeader, positions: Sequence[int]) -> list[bytes]:
    """The items at ascending `positions`, all within one block."""
    assert run.revision
    revision = run.revision.id

    def from_frame(position: int) -> tuple[int, list[bytes]]:
        first, packed = snapshot.frame(revision, position)
        return first, unpack_frame(packed)

    locators = snapshot.locators(revision, header.number)
    if locators is None:
        return _picked(positions, from_frame)
    try:
        if header.packed:
            unpack = partial(snapshot.unpacked.read, run, header.packed)
            return _picked(positions, partial(_from_file, run, header, unpack, unpack_locators(locators)))
        descriptor = os.open(run.location, os.O_RDONLY | os.O_NONBLOCK)
        try:
            read = partial(_read_plain, descriptor)
            return _picked(positions, partial(_from_file, run, header, read, unpack_locators(locators)))
        finally:
            os.close(descriptor)
    except OSError as error:
        raise OutOfReach(run) from error


def _read_plain(descriptor: int, offset: int, length: int, checksum: int) -> bytes | None:
    data = os.pread(descriptor, length, offset)
    return data if xxh3_64_intdigest(data) == checksum else None


def _picked(positions: Sequence[int], piece_with: Callable[[int], tuple[int, list[bytes]]]) -> list[bytes]:
    bodies: list[bytes] = []
    first, piece = 0, list[bytes]()
    for position in positions:
        if position >= first + len(piece):
            first, piece = piece_with(position)
        bodies.append(piece[position - first])
    return bodies


def _from_file(
    run: Run, header: BlockHeader, read: Callable[[int, int, int], bytes | None], locators: np.ndarray, position: int
) -> tuple[int, list[bytes]]:
    place = locators[0].searchsorted(np.uint64(position), side="right") - 1
    first, offset, length, checksum = locators[:, place].tolist()
    data = read(offset, length, checksum)
    if data is None:
        raise FileChanged(run)
    return first, header.row_form.bodies(data) if header.row_form else split_lines(data)
