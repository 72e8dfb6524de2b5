"""What the blocks of a compressed or Parquet file hold in place of a copy of their items."""

import os
from contextlib import suppress
from itertools import pairwise

import zstandard
from xxhash import xxh3_64_intdigest

from rundelta.model.limits import MB
from rundelta.model.runs import Packed, Sliced, Window
from rundelta.readers.formats.parquet_batch import ParquetBatch
from rundelta.readers.sources.source import Source
from rundelta.store.packing import Block, unpack_locators
from rundelta.store.scratch import Keeper

# The items of such a file that is larger than this are read back from it, and not copied.
COPIED_BYTES = MB
# Reading items back may hold a frame's whole window in the daemon's memory. This is that of `zstd --long`.
_LARGEST_WINDOW = 128 * MB
_LONGEST_FRAME_HEADER = 18


def is_read_back(source: Source) -> bool:
    with suppress(zstandard.ZstdError):
        frame = zstandard.get_frame_parameters(os.pread(source.descriptor, _LONGEST_FRAME_HEADER, 0))
        if frame.window_size > _LARGEST_WINDOW:
            return False
    return source.has_offsets and source.size > COPIED_BYTES


class SliceKeeper:
    """Has a Parquet file's rows read back from their slices, which go to the scratch folder."""

    def __init__(self, keeper: Keeper | None, max_unpacked_mb: float) -> None:
        self._keeper, self._max_unpacked_mb = keeper, max_unpacked_mb
        self._windows: dict[Window, None] = {}

    def keep(self, batch: ParquetBatch) -> None:
        data, firsts, bounds = batch.rows.slices
        text = memoryview(data)
        batch.locators = [
            (row, batch.start + start, end - start, xxh3_64_intdigest(text[start:end]))
            for row, (start, end) in zip(firsts, pairwise(bounds), strict=True)
        ]
        self._windows[batch.window] = None
        if self._keeper:
            self._keeper.keep(batch.start, data)

    def take_share(self) -> Sliced | None:
        """Of what was kept since the last call."""
        windows, self._windows = tuple(self._windows), {}
        return Sliced(windows, self._max_unpacked_mb) if windows else None


def share_of(block: Block, source: Source) -> Packed | None:
    """Call this once for each block, as it is finished."""
    if source.compression and (span := block.header.span):
        return source.take_share(span.start.offset, span.end.offset)
    if source.compression and block.locators:
        offsets = unpack_locators(block.locators)[1]
        return source.take_share(int(offsets[0]), int(offsets[-1]))
    return None
