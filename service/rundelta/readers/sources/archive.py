"""A zip of JSON members, read within the size limits. Python's own reader does not know Zstandard members."""

import io
import os
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

import zstandard

from rundelta.model.jsontext import Item, loads
from rundelta.model.limits import MB
from rundelta.model.problems import Problem, excerpt
from rundelta.readers.reading import NotARun, Reading
from rundelta.readers.sources.source import unpacks_past

_MAGIC = b"PK"
_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")  # The lengths of the name and the extra field that follow it.
_PIECE_BYTES = MB
_DAMAGE = (zipfile.BadZipFile, zstandard.ZstdError, zlib.error, struct.error, EOFError, ValueError, OverflowError)


def open_archive(reading: Reading) -> "Archive | None":
    """None for a zip that lacks its end, where the list of members is."""
    source = reading.source
    if not _MAGIC.startswith(source.head(2)[:2]):
        raise NotARun("it is not a zip")
    # The descriptor stays the caller's to close.
    file = io.BytesIO(source.whole()) if source.packing else os.fdopen(source.descriptor, "rb", closefd=False)
    try:
        return Archive(file, reading)
    except (*_DAMAGE, NotImplementedError):
        reading.unfinished("cut_document", "The zip ends before its list of members.")
        return None


class Archive:
    def __init__(self, file: IO[bytes], reading: Reading) -> None:
        self._file = file
        self._zip = zipfile.ZipFile(file)
        self._members = {member.filename: member for member in self._zip.infolist()}  # Of one name, the last counts.
        self._reading = reading
        self._room = reading.limits.unpacked_bytes(reading.source.size)

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def object(self, name: str) -> Item | Problem:
        found = self.document(name)
        return found if isinstance(found, dict | Problem) else _damaged(name, "it does not hold an object")

    def document(self, name: str) -> Any:
        """The member's JSON, or a Problem. Raises Unreadable once too much has been unpacked."""
        member, limits = self._members[name], self._reading.limits
        if member.file_size > limits.item_bytes:
            detail = f"The member {excerpt(name)} is larger than {limits.max_item_mb:g} MB."
            return Problem("item_too_large", detail, "Raise max_item_mb.")
        self._room -= member.file_size
        if self._room < 0:
            raise unpacks_past(limits.unpacked_bytes(self._reading.source.size))
        try:
            return loads(self._unpacked(member))
        except RecursionError:
            return Problem("too_deep", f"The member {excerpt(name)} is nested too deeply to read.", "Flatten it.")
        except _DAMAGE as error:
            return _damaged(name, str(error))

    def _unpacked(self, member: zipfile.ZipInfo) -> bytes:
        """Never much more than the member's stated size, whatever its stream holds."""
        if member.flag_bits & 1:
            raise ValueError("it is encrypted")
        if member.header_offset < 0:
            raise ValueError("it lies outside the file")
        if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return self._zip.open(member).read(member.file_size + 1)
        if member.compress_type != _ZSTANDARD:
            raise ValueError(f"its compression, method {member.compress_type}, is not supported")
        self._file.seek(member.header_offset)
        self._file.seek(sum(_LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))), os.SEEK_CUR)
        packed = self._file.read(min(member.compress_size, 2 * member.file_size + MB))
        stream = zstandard.ZstdDecompressor(max_window_size=2**31).stream_reader(packed, read_across_frames=True)
        data = bytearray()
        while len(data) <= member.file_size and (piece := stream.read(min(_PIECE_BYTES, member.file_size + 1))):
            data += piece
        if len(data) != member.file_size or zlib.crc32(data) != member.CRC:
            raise ValueError("its size or checksum is wrong")
        return bytes(data)


def _damaged(name: str, cause: str) -> Problem:
    return Problem("bad_member", f"The member {excerpt(name)} cannot be read: {cause}.", "Copy the file again.")
