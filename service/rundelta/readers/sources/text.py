"""Turns text as it was saved into UTF-8 with lines that end in LF."""

import codecs
import io
import re
from dataclasses import dataclass

from rundelta.model.problems import Problem

# A file is judged by this much of its start and no more, so that an append cannot change the judgement.
SNIFFED_BYTES = 256 * 1024

# Given every code page to choose from, detectors take a table with one "é" or "€" for Mac or DOS text.
_DETECTED = (
    "ascii",
    "cp1252",
    *(f"utf-{each}" for each in ("8", "8-sig", "16", "16-le", "16-be", "32", "32-le", "32-be")),
)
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
    elif _is_plain_utf_8(head):
        encoding = "utf-8"
    else:
        import chardet  # Slow to import.

        found = chardet.detect(head, max_bytes=SNIFFED_BYTES, include_encodings=_DETECTED, compat_names=False)
        encoding = found["encoding"] or "ascii"
        doubt = _guessed_windows(head) if encoding == "cp1252" else None
        if encoding in ("ascii", "cp1252") and not doubt:
            encoding = "utf-8"
    encoding = encoding.removesuffix("-sig")
    start = codecs.getincrementaldecoder(encoding)(_SPOIL).decode(head)
    return TextForm(encoding, bool(_FIRST_LINE_ENDS_IN_CR.match(start)), doubt)


def _is_plain_utf_8(head: bytes) -> bool:
    """UTF-16 and UTF-32 can pass for UTF-8, but not without a zero byte. The head may end in half a character."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return False
    return b"\0" not in head


def _guessed_windows(head: bytes) -> Problem | None:
    """None if UTF-8 explains most of it. The detector is swayed by one cut character, or a charset in quoted HTML."""
    text = codecs.getincrementaldecoder("utf-8")(_SPOIL).decode(head)
    if text.count("\udcff") * 2 <= len(text) - len(text.encode("ascii", "ignore")):
        return None
    line = text.count("\n", 0, text.index("\udcff")) + 1
    detail = f"Line {line} is not UTF-8, so the file was read as Windows-1252."
    next_step = 'Set `encoding` to "cp1252" if its text looks right, else to the file\'s own, such as "cp1251".'
    return Problem("encoding_guessed", detail, next_step, line)
