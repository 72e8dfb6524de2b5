"""A file's text, unpacked and as UTF-8, in pieces of bounded size."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Any

import zstandard

from rundelta.model.limits import MB, Limits
from rundelta.model.problems import Problem, excerpt
from rundelta.readers.sources.text import SNIFFED_BYTES, TextForm, Transcoder, text_form

CHUNK_BYTES = 512 * 1024
# zstandard cannot cap its output, and 1 KB of input can give 33 MB.
_ZSTD_FEED = 1024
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
        self.compression = _compression(os.pread(descriptor, min(4, size), 0), name)
        self._form = TextForm()  # So that the look at the first bytes sees them as they are.
        if not _NOT_TRANSCODED.fullmatch(name):
            self._form = self._find_form()

    @property
    def packing(self) -> str | None:
        """What stands between the stored bytes and the text. Without any, an offset means the same in both."""
        return self.compression or (None if self._form.is_plain else self._form.encoding)

    @property
    def doubts(self) -> list[Problem]:
        return [self._form.doubt] if self._form.doubt else []

    def chunks(self, offset: int = 0) -> Iterator[bytes]:
        """Each call starts afresh. Only a file without packing can start past 0."""
        chunks = self._unpacked() if self.compression else self._stored(offset, CHUNK_BYTES)
        return chunks if self._form.is_plain else self._transcoded(chunks)

    def head(self, length: int) -> bytes:
        """At least `length` bytes, unless the file ends first."""
        if not self.packing:
            return os.pread(self.descriptor, min(length, self.size), 0)
        data = bytearray()
        for chunk in self.chunks():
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

    def _transcoded(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        transcoder = Transcoder(self._form)
        yield from filter(None, map(transcoder.feed, chunks))
        if rest := transcoder.feed(b"", final=True):
            yield rest
        self.cut = self.cut or transcoder.is_mid_character

    def _stored(self, offset: int, length: int) -> Iterator[bytes]:
        while offset < self.size and (chunk := os.pread(self.descriptor, min(length, self.size - offset), offset)):
            self.position = offset = offset + len(chunk)
            yield chunk

    def _unpacked(self) -> Iterator[bytes]:
        limit = self.limits.unpacked_bytes(self.size)
        total = 0
        gathered = bytearray()
        try:
            for piece in self._members():
                total += len(piece)
                if total > limit:
                    raise unpacks_past(limit)
                gathered += piece
                while len(gathered) >= CHUNK_BYTES:
                    yield bytes(gathered[:CHUNK_BYTES])
                    del gathered[:CHUNK_BYTES]
        except (zlib.error, zstandard.ZstdError) as error:
            detail = f"The {self.compression} stream is damaged: {error}."
            raise Unreadable("damaged_stream", detail, "Copy or compress the file again.") from None
        if gathered:
            yield bytes(gathered)

    def _members(self) -> Iterator[bytes]:
        """Neither library's file object tells a cut stream from a whole one, so we watch each member end."""
        is_gzip = self.compression == "gzip"
        feed = 16 * 1024 if is_gzip else _ZSTD_FEED
        zstd = zstandard.ZstdDecompressor(max_window_size=2**31)
        member: Any = None
        for stored in self._stored(0, 128 * 1024):
            for start in range(0, len(stored), feed):
                data = stored[start : start + feed]
                while data:
                    if member is None and is_gzip and not (data := data.lstrip(b"\0")):
                        break  # Tape and block devices pad gzip with zeros.
                    member = member or (zlib.decompressobj(31) if is_gzip else zstd.decompressobj())
                    yield member.decompress(data)
                    data, member = (member.unused_data, None) if member.eof else (b"", member)
        self.cut = member is not None or not self.size


def _compression(magic: bytes, name: str) -> str | None:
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
