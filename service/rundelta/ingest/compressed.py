"""What a compressed file's blocks hold in place of a copy of their items."""

import os
from contextlib import suppress

import zstandard

from rundelta.model.limits import MB
from rundelta.model.runs import Packed
from rundelta.readers.sources.source import Source
from rundelta.store.packing import Block, unpack_locators

# The items of a compressed file that is larger than this are read back from it, and not copied.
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


def share_of(block: Block, source: Source) -> Packed | None:
    """Call this once for each block, as it is finished."""
    if source.compression and (span := block.header.span):
        return source.take_share(span.start.offset, span.end.offset)
    if source.compression and block.locators:
        offsets = unpack_locators(block.locators)[1]
        return source.take_share(int(offsets[0]), int(offsets[-1]))
    return None
