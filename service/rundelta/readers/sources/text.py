"""Turns text as it was saved into UTF-8 with lines that end in LF."""

import codecs
import io
import json
import re
from dataclasses import dataclass

from rundelta.model.problems import Problem

# A file is judged by this much of its start and no more, so that an append cannot change the judgement.
SNIFFED_BYTES = 256 * 1024

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_FIRST_LINE_ENDS_IN_CR = re.compile(r"[^\r\n]*+\r++[^\n]")
# What cannot be decoded becomes a byte that UTF-8 never holds, so that the reader reports its line.
_SPOIL = "rundelta.spoil"
codecs.register_error(_SPOIL, lambda error: ("\udcff", getattr(error, "end", 0)))


@dataclass(frozen=True)
class TextForm:
    encoding: str = "utf-8"
    lone_returns: bool = False  # Lines end in CR alone.
    doubt: Problem | None = None

    @property
    def is_plain(self) -> bool:
        return self.encoding == "utf-8" and not self.lone_returns


class Transcoder:
    def __init__(self, form: TextForm) -> None:
        self._characters = codecs.getincrementaldecoder(form.encoding)(_SPOIL)
        self._lines = io.IncrementalNewlineDecoder(None, translate=form.lone_returns)

    def feed(self, data: bytes, final: bool = False) -> bytes:
        return self._lines.decode(self._characters.decode(data), final).encode("utf-8", "surrogateescape")

    @property
    def is_mid_character(self) -> bool:
        return bool(self._characters.getstate()[0])


def text_form(head: bytes, declared: str | None) -> TextForm:
    """Raises LookupError or UnicodeError if `declared` is no encoding that fits the file."""
    doubt = None
    if declared and not head.startswith(_BYTE_ORDER_MARKS):
        "".encode(declared)  # Refuses codecs such as base64, which do not give text.
        encoding = codecs.lookup(declared).name
    else:
        encoding = "utf-8" if head.startswith(bytes(4)) else json.detect_encoding(head)
        if encoding == "utf-8" and (line := _first_windows_line(head)):
            encoding, doubt = "cp1252", _guessed_windows(line)
    encoding = encoding.removesuffix("-sig")
    start = codecs.getincrementaldecoder(encoding)(_SPOIL).decode(head)
    return TextForm(encoding, bool(_FIRST_LINE_ENDS_IN_CR.match(start)), doubt)


def _first_windows_line(head: bytes) -> int | None:
    """The first line that is not UTF-8, unless the file is binary, or UTF-8 with a few damaged lines."""
    if _is_utf8(head) or b"\0" in head:
        return None
    lines = head.splitlines(keepends=True)
    beyond_ascii = {number: _is_utf8(line) for number, line in enumerate(lines, 1) if not line.isascii()}
    others = [number for number, is_utf8 in beyond_ascii.items() if not is_utf8]
    return others[0] if len(others) * 2 > len(beyond_ascii) else None


def _is_utf8(data: bytes) -> bool:
    """The last character may be cut short."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        return False
    return True


def _guessed_windows(line: int) -> Problem:
    detail = f"Line {line} is not UTF-8, so the file was read as Windows-1252."
    next_step = 'Set `encoding` to "cp1252" if its text looks right, else to the file\'s own, such as "cp1251".'
    return Problem("encoding_guessed", detail, next_step, line)
