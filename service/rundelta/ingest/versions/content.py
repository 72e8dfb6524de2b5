"""What a file held when it was read, for as long as those bytes can still be had."""

import gzip
import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from typing import IO, Any

import zstandard
from xxhash import xxh3_128

from rundelta.ingest.folders.companions import read_inside
from rundelta.ingest.folders.confinement import open_inside, status_inside
from rundelta.ingest.folders.listing import as_run_file
from rundelta.ingest.folders.paths import joined
from rundelta.model.limits import MB
from rundelta.model.runs import Run, Stamp
from rundelta.model.versions import Prefix
from rundelta.readers.sources.source import compression_of

_CLOSING = re.compile(rb"(?<=\})\s*\][\s}]*\Z")
_CLOSING_BYTES = 256


class Changed(Exception):
    """The file no longer holds what was read, or cannot be reached."""


class Content:
    def __init__(self, run: Run, file: IO[bytes], companions: dict[str, bytes]) -> None:
        self.run = run
        self.companions = companions
        self._file = file

    def chunks(self) -> Iterator[bytes]:
        """The bytes as they are stored. Raises Changed."""
        self._file.seek(0)
        left = self.run.stamp.size
        while left and (chunk := self._file.read(min(MB, left))):
            left -= len(chunk)
            yield chunk
        self.check()

    def check(self) -> None:
        if not isinstance(self._file, BytesIO) and Stamp.of(os.fstat(self._file.fileno())) != self.run.stamp:
            raise Changed

    @property
    def text(self) -> Prefix:
        return self._whole[0]

    @cached_property
    def stem(self) -> Prefix | None:
        """What stays the same when a JSON list is written again with more items."""
        closing = _CLOSING.search(self._whole[1]) if self.run.format == "json" else None
        return self._start(self.text.size - len(closing[0]))[0] if closing else None

    def begins_with(self, prefix: Prefix) -> bool:
        return prefix == (self._start(prefix.size)[0] if prefix.size < self.text.size else self.text)

    @cached_property
    def _whole(self) -> tuple[Prefix, bytes]:
        return self._start(2**63)

    def _start(self, most: int) -> tuple[Prefix, bytes]:
        """With its last bytes. It is unpacked, since gzip stores the time, and so never gives the same bytes twice."""
        self._file.seek(0)
        packing = compression_of(self._file.read(4), "")
        self._file.seek(0)
        stream: Any = gzip.GzipFile(fileobj=self._file) if packing == "gzip" else self._file
        if packing == "zstd":
            unpacker = zstandard.ZstdDecompressor(max_window_size=2**31)
            stream = unpacker.stream_reader(self._file, read_across_frames=True, closefd=False)
        digest, size, tail = xxh3_128(), 0, b""
        with suppress(EOFError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError):  # An unfinished stream.
            while size < most and (chunk := stream.read1(min(MB, most - size))):
                digest.update(chunk)
                size, tail = size + len(chunk), (tail + chunk[-_CLOSING_BYTES:])[-_CLOSING_BYTES:]
        self.check()
        return Prefix(size, digest.hexdigest()), tail


@dataclass
class Capture:
    """A finished reading that waits to be kept."""

    run: Run
    roots: tuple[bytes, ...]
    companion_bytes: int
    may_be_moved: bool = False  # Look for an earlier name again, though the file has not changed.
    held: tuple[bytes, dict[str, bytes]] | None = None
    queued: float = field(default_factory=time.monotonic)

    @property
    def weight(self) -> int:
        return len(self.held[0]) + sum(map(len, self.held[1].values())) if self.held else 0

    def hold(self) -> None:
        """Take the bytes into memory, so that the next write may come before they are copied."""
        with suppress(Changed, OSError), self.open() as content:
            self.held = b"".join(content.chunks()), content.companions

    @contextmanager
    def open(self) -> Iterator[Content]:
        """Raises Changed."""
        if self.held:
            yield Content(self.run, BytesIO(self.held[0]), self.held[1])
            return
        path = self.run.whole_path
        try:
            if Stamp.of(status_inside(path, self.roots)) != self.run.stamp:  # By now it could even be a FIFO.
                raise Changed
            descriptor = open_inside(path, self.roots)
        except (OSError, ValueError):
            raise Changed from None
        with os.fdopen(descriptor, "rb") as file:
            yield Content(self.run, file, dict(self._companions()))

    def _companions(self) -> Iterator[tuple[str, bytes]]:
        folder, file_name = os.path.split(self.run.whole_path)
        file = as_run_file(file_name)
        for name in file.companions if file else ():
            with suppress(OSError, ValueError):  # Its reader did without it too.
                data = read_inside(joined(folder, os.fsencode(name)), self.roots, self.companion_bytes + 1)
                if len(data) <= self.companion_bytes:
                    yield name, data
