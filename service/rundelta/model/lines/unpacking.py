"""Unpacks gzip and zstd from the start of any member or frame, and notes where the later ones start."""

import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

import zstandard
from isal import isal_zlib  # Three times as fast as zlib.

from rundelta.model.runs import Compression, Restart

# isal's stub takes the class for an instance.
Damaged = (cast("type[Exception]", isal_zlib.error), zlib.error, zstandard.ZstdError)

RESTART_SPACING = 64 * 1024  # Of text. A file with a member for each line must not have a restart for each.
# This bounds what one call gives: 1 KB of zstd can hold 33 MB, and 16 KB of gzip 17 MB.
_FEEDS = {"gzip": 16 * 1024, "zstd": 1024}


class Unpacking:
    """Neither library's file object tells a cut stream from a whole one, so we watch each member end."""

    def __init__(self, compression: Compression, start: Restart) -> None:
        self.restarts = [start]
        self.offset = start.text  # Where the text that was given so far ends.
        self.is_mid_member = False
        self._compression = compression

    def pieces(self, stored: Iterable[bytes]) -> Iterator[bytes]:
        """Once only. `stored` has the file's bytes from the start on. Raises one of Damaged."""
        is_gzip, feed = self._compression == "gzip", _FEEDS[self._compression]
        zstd = zstandard.ZstdDecompressor(max_window_size=2**31)
        position = self.restarts[0].stored
        member: Any = None
        for chunk in stored:
            for start in range(0, len(chunk), feed):
                data = chunk[start : start + feed]
                position += len(data)
                while data:
                    if member is None:
                        if is_gzip and not (data := data.lstrip(b"\0")):
                            break  # Tape and block devices pad gzip with zeros.
                        member = _gzip_member(data) if is_gzip else zstd.decompressobj()
                    if piece := member.decompress(data):
                        self.offset += len(piece)
                        yield piece
                    if not member.eof:
                        break
                    data, member = member.unused_data, None
                    if self.offset - self.restarts[-1].text >= RESTART_SPACING:
                        self.restarts.append(Restart(position - len(data), self.offset))
        self.is_mid_member = member is not None


def _gzip_member(start: bytes) -> Any:
    """isal misreads a header that comes in two pieces if it has a checksum, or several optional fields."""
    is_usual = start[3:4] in (b"\0", b"\x04", b"\x08")  # Its flags: nothing, bgzip's extra field, or a name.
    return isal_zlib.decompressobj(31) if is_usual else zlib.decompressobj(31)


def restarts_from(restarts: Sequence[Restart], offset: int) -> Sequence[Restart]:
    """The last one at or before a place in the text, and those after it."""
    return restarts[bisect_right(restarts, offset, key=lambda restart: restart.text) - 1 :]
