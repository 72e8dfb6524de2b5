"""A file's text, unpacked and as UTF-8, in pieces of bounded size."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

import zstandard
from xxhash import xxh3_64

from rundelta.model.limits import MB, Limits
from rundelta.model.lines.unpacking import Damaged, Unpacking, restarts_from
from rundelta.model.problems import Problem, excerpt
from rundelta.model.runs import Compression, Packed, Restart
from rundelta.readers.sources.text import SNIFFED_BYTES, TextForm, Transcoder, text_form

CHUNK_BYTES = 192 * 1024  # So that a piece and the objects made of it stay in a core's own cache.
_PACKED_CHUNK_BYTES = 128 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_OTHER_FILES = {
    b"PK\x03\x04": "a zip archive, such as an .xlsx workbook",
    b"\xd0\xcf\x11\xe0": "an .xls workbook",
    b"PAR1\x15": "a Parquet file",
    b"\xfd7zXZ": "compressed with xz",
}
# XML names its own encoding and the others have none, so their bytes are passed on as they are.
_NOT_TRANSCODED = re.compile(r".*\.(xml|eval|zip|xlsx|parquet)(\.(gz|zstd?))?", re.IGNORECASE | re.DOTALL)


class Unreadable(Exception):
    """Nothing in the file can be trusted."""

    def __init__(self, code: str, detail: str, next_step: str, line: int | None = None) -> None:
        super().__init__(detail)
        self.problem = Problem(code, detail, next_step, line)


def unpacks_past(limit: int) -> Unreadable:
    detail = f"The file unpacks to more than {limit / MB:g} MB."
    return Unreadable("too_large", detail, "Store it as uncompressed text, or raise max_unpacked_mb.")


def unpacks_whole_past(limits: Limits) -> Unreadable:
    detail = f"This layout must be parsed whole, and the file holds more than {limits.max_whole_file_mb:g} MB."
    return Unreadable("too_large", detail, "Write the run as NDJSON, or raise max_whole_file_mb.")


class Source:
    """The first `size` bytes of an open file. Its first bytes, not its name, say whether it is compressed."""

    def __init__(self, descriptor: int, size: int, name: str, limits: Limits, encoding: str | None = None) -> None:
        self.descriptor = descriptor
        self.encoding = encoding
        self.size = size
        self.name = name
        self.limits = limits
        self.position = 0
        self.cut = False  # Set once the stream is found to stop short, or in the middle of a character.
        self.compression = compression_of(os.pread(descriptor, min(4, size), 0), name)
        self.before: Packed | None = None  # The share of the last block that an earlier reading left.
        self.on_unpacking: Callable[[Unpacking, Iterator[bytes]], Iterator[bytes]] = lambda unpacking, pieces: pieces
        self._restarts = [Restart()]
        self._share = _Share(0)
        self._form = TextForm()  # So that the look at the first bytes sees them as they are.
        if not _NOT_TRANSCODED.fullmatch(name):
            self._form = self._find_form()

    @property
    def packing(self) -> str | None:
        """What stands between the stored bytes and the text. Without any, an offset means the same in both."""
        return self.compression or (None if self._form.is_plain else self._form.encoding)

    @property
    def has_offsets(self) -> bool:
        """Whether a place in the text can be found again. In text that had to be transcoded, it cannot."""
        return self._form.is_plain

    @property
    def doubts(self) -> list[Problem]:
        return [self._form.doubt] if self._form.doubt else []

    def chunks(self, offset: int = 0) -> Iterator[bytes]:
        """Each call starts afresh, and past 0 only if `has_offsets`.

        Chunks end at the same places wherever they start, so that a reading that goes on has a whole one's batches.
        """
        if not self.compression:
            return self._as_text(self._stored(offset, CHUNK_BYTES))
        restart = restarts_from(self.before.restarts, offset)[0] if self.before else Restart()
        unpacking = Unpacking(self.compression, restart)
        self._restarts, self._share = unpacking.restarts, _Share(self.before.end if self.before else 0)
        stored = self._share.taking(self._stored(restart.stored, _PACKED_CHUNK_BYTES), restart.stored)
        pieces = self.on_unpacking(unpacking, self._unpacked(unpacking, stored))
        return self._as_text(_in_chunks(pieces, restart.text, offset))

    def take_share(self, first: int, last: int) -> Packed:
        """What `chunks` has read of a compressed file since the last call, for a block of the text between these."""
        assert self.compression
        restarts = tuple(restart for restart in restarts_from(self._restarts, first) if restart.text <= last)
        return Packed(self.compression, *self._share.close(), restarts)

    def head(self, length: int) -> bytes:
        """At least `length` bytes, unless the file ends first."""
        if not self.packing:
            return os.pread(self.descriptor, min(length, self.size), 0)
        data = bytearray()
        chunks = self._stored(0, _PACKED_CHUNK_BYTES if self.compression else CHUNK_BYTES)
        if self.compression:
            chunks = _in_chunks(self._unpacked(Unpacking(self.compression, Restart()), chunks), 0, 0)
        for chunk in self._as_text(chunks):
            data += chunk
            if len(data) >= length:
                break
        return bytes(data)

    def whole(self) -> bytes:
        """Everything, for a format that cannot be streamed."""
        limit = self.limits.whole_file_bytes
        if (self.packing or self.size <= limit) and len(data := self.head(limit + 1)) <= limit:
            return data
        raise unpacks_whole_past(self.limits)

    @contextmanager
    def as_file(self) -> Iterator[IO[bytes]]:
        """For a format that is not read from start to end. A compressed file is unpacked to a temporary one."""
        with TemporaryFile() if self.packing else open(self.descriptor, "rb", closefd=False) as file:
            if self.packing:
                file.writelines(self.chunks())
            file.seek(0)
            yield file

    def _find_form(self) -> TextForm:
        head = self.head(SNIFFED_BYTES)[:SNIFFED_BYTES]
        if what := next((what for magic, what in _OTHER_FILES.items() if head.startswith(magic)), None):
            next_step = "Name it .xlsx or .parquet if it is one. Otherwise save it as CSV, plain or in gzip or zstd."
            raise Unreadable("not_text", f"Despite its name, the file is {what}.", next_step)
        try:
            return text_form(head, self.encoding)
        except (LookupError, ValueError):
            detail = f'The file cannot be read with `encoding` set to "{excerpt(self.encoding or "")}".'
            next_step = 'Set `encoding` to a name such as "utf-8", "cp1252", "utf-16-le" or "shift_jis".'
            raise Unreadable("bad_encoding", detail, next_step) from None

    def _as_text(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        return chunks if self._form.is_plain else self._transcoded(chunks)

    def _transcoded(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        transcoder = Transcoder(self._form)
        yield from filter(None, map(transcoder.feed, chunks))
        if rest := transcoder.feed(b"", final=True):
            yield rest
        self.cut = self.cut or transcoder.is_mid_character

    def _stored(self, offset: int, length: int) -> Iterator[bytes]:
        while offset < self.size:
            if not (chunk := os.pread(self.descriptor, min(length - offset % length, self.size - offset), offset)):
                return
            self.position = offset = offset + len(chunk)
            yield chunk

    def _unpacked(self, unpacking: Unpacking, stored: Iterator[bytes]) -> Iterator[bytes]:
        limit = self.limits.unpacked_bytes(self.size)
        try:
            for piece in unpacking.pieces(stored):
                if unpacking.offset > limit:
                    raise unpacks_past(limit)
                yield piece
        except Damaged as error:
            detail = f"The {self.compression} stream is damaged: {error}."
            raise Unreadable("damaged_stream", detail, "Copy or compress the file again.") from None
        self.cut = unpacking.is_mid_member or not self.size


class _Share:
    """Hashes stored bytes as they are read, since the file may hold others a moment later."""

    def __init__(self, start: int) -> None:
        self._start = self._end = start
        self._digest = xxh3_64()

    def taking(self, chunks: Iterable[bytes], offset: int) -> Iterator[bytes]:
        for chunk in chunks:
            offset += len(chunk)
            if offset > self._end:
                self._digest.update(chunk[self._end - offset :])
                self._end = offset
            yield chunk

    def close(self) -> tuple[int, int, int]:
        """The start, end and checksum of what was taken. The next share follows it."""
        share = self._start, self._end, self._digest.intdigest()
        self._start, self._digest = self._end, xxh3_64()
        return share


def _in_chunks(pieces: Iterable[bytes], position: int, wanted: int) -> Iterator[bytes]:
    """The text from `wanted` on, of pieces that begin at `position`. Each byte is copied once."""
    held: list[memoryview] = []
    for piece in pieces:
        rest = memoryview(piece)[max(0, wanted - position) :]
        position += len(piece)
        while len(rest) >= (room := CHUNK_BYTES - (position - len(rest)) % CHUNK_BYTES):
            yield b"".join([*held, rest[:room]])
            held, rest = [], rest[room:]
        if rest:
            held.append(rest)
    if held:
        yield b"".join(held)


def compression_of(magic: bytes, name: str) -> Compression | None:
    is_skippable_frame = magic[1:] == b"\x2a\x4d\x18" and magic[0] >> 4 == 5
    if magic == zstandard.FRAME_HEADER or is_skippable_frame:
        return "zstd"
    if magic.startswith(_GZIP_MAGIC):
        return "gzip"
    # Too short to hold its magic number: the writer has only just begun.
    if name.lower().endswith(".gz") and _GZIP_MAGIC.startswith(magic):
        return "gzip"
    if name.lower().endswith((".zst", ".zstd")) and zstandard.FRAME_HEADER.startswith(magic):
        return "zstd"
    return None
