"""Fetches items' JSON, from the index's frames or from the run file itself."""

import os
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from xxhash import xxh3_64_intdigest

from rundelta.model.lines.grid import split_grid
from rundelta.model.lines.offsets import split_items
from rundelta.model.lines.row_form import RowForm
from rundelta.model.parquet.rows import Rows
from rundelta.model.runs import BlockHeader, Run
from rundelta.store.packing import FRAME_BYTES, unpack_frame, unpack_locators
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

    packed = snapshot.locators(revision, header.number)
    if packed is None:
        return _picked(positions, from_frame)
    locators = unpack_locators(packed)
    are_scattered = (len(positions) - 1) * header.items <= (positions[-1] - positions[0]) * locators.shape[1]

    def from_file(read: Callable[[int, int, int], bytes | None], position: int) -> tuple[int, list[bytes]]:
        if place := int(locators[0].searchsorted(np.uint64(position), side="right")):
            first, offset, length, checksum = locators[:, place - 1].tolist()
            if (data := read(offset, length, checksum)) is None:
                raise FileChanged(run)
            start, piece = _items_in(data, header, first, position, positions, are_scattered)
            if position < start + len(piece):
                return start, piece
        return from_frame(position)  # Those of a JSON list's elements that were read one by one.

    try:
        if share := header.packed or header.sliced:
            return _picked(positions, partial(from_file, partial(snapshot.unpacked.read, run, share)))
        descriptor = os.open(run.location, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return _picked(positions, partial(from_file, partial(_read_plain, descriptor)))
        finally:
            os.close(descriptor)
    except OSError as error:
        raise OutOfReach(run) from error


def _items_in(
    data: bytes, header: BlockHeader, first: int, position: int, positions: Sequence[int], are_scattered: bool
) -> tuple[int, list[bytes]]:
    """Some of those from `first` on, and where they start. Spelling a row is costly, so unwanted ones are left out."""
    if header.sliced:
        end = first + len(rows := Rows.of_slice(data))
        last = positions[bisect_left(positions, end) - 1]
        return position, rows.bodies(position - first, last + 1 - first) if position < end else []
    if not (form := header.row_form):
        return first, split_items(data)
    if are_scattered and (row := _one_row(form, data, position - first)):
        return position, form.bodies(row)
    return first, form.bodies(data)


def _one_row(form: RowForm, data: bytes, row: int) -> bytes | None:
    """Finding it among regular short rows takes a third as long as making items of them all."""
    grid = None if form.padded or len(data) > 2 * FRAME_BYTES else split_grid(data, form.delimiter, len(form.names))
    return data[grid.starts[row] : grid.starts[row + 1]] if grid and row + 1 < len(grid.starts) else None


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
