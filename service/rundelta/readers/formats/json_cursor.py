"""Walks a JSON text that arrives in pieces, holding one value at a time."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from rundelta.model.jsontext import LENIENT, mended
from rundelta.model.lines.offsets import Offsets, list_elements, split_lines

_SPACE = re.compile(r"[ \t\r\n]*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_NUMBER_TAIL = re.compile(r"[0-9.eE+-]*")
_BROKEN_OFF = re.compile(r"[\w.+\\-]{0,12}")
_UNDECODABLE = re.compile("[\udc80-\udcff]")
_OPENING = re.compile(r'\{\s*"[^"]*"')
_GUESSES = 4
_ONTO_LINES = bytes.maketrans(b"\0\n", b"\n ")

T = TypeVar("T")


class Cut(Exception):
    """The text ends before the value does."""


class Malformed(Exception):
    def __init__(self, cause: str, line: int, code: str = "bad_line") -> None:
        super().__init__(cause)
        self.line = line
        self.code = code


class JsonCursor:
    def __init__(self, chunks: Iterable[bytes], max_value_chars: int) -> None:
        self._chunks = iter(chunks)
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("surrogateescape")
        self._max_value_chars = max_value_chars
        self._text = ""
        self._at = 0
        self._lines_dropped = 0
        self._bytes_fed = 0  # Up to the end of the text.
        self._needs_care = False  # The text holds a surrogate escape or a byte that is not UTF-8.
        self._is_spent = False  # `objects_at_once` has had its turn with this text.
        self._is_at_last = False  # And it took all but the last object.

    def line(self, at: int | None = None) -> int:
        return self._lines_dropped + self._text.count("\n", 0, self._at if at is None else at) + 1

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._fill():
                return self._text[self._at : self._at + 1]

    def value(self) -> Any:
        """The next value. After an error the cursor is still at its start."""
        if not self.peek():
            raise Cut
        while True:
            try:
                value, end = LENIENT.raw_decode(self._text, self._at)
                # A number that the end of a piece cuts short still parses.
                if type(value) not in (int, float) or not _NUMBER_TAIL.fullmatch(self._text, end):
                    break
            except json.JSONDecodeError as error:
                if not error.msg.startswith("Unterminated") and not _BROKEN_OFF.fullmatch(self._text, error.pos):
                    raise Malformed(error.msg.removesuffix(" at"), self.line(error.pos)) from None
            except RecursionError:
                raise Malformed("It is nested too deeply", self.line(), "too_deep") from None
            except ValueError as error:
                raise Malformed(str(error), self.line()) from None
            self._check_size(len(self._text))
            if not self._fill(len(self._text) - self._at):
                raise Cut
        self._check_size(end)
        if self._needs_care:
            if bad := _UNDECODABLE.search(self._text, self._at, end):
                raise Malformed("It is not UTF-8", self.line(bad.start()))
            if _SURROGATE_ESCAPE.search(self._text, self._at, end):
                value = mended(value)
        self._at = end
        return value

    def elements(self) -> Iterator[None]:
        """Stops at each element of a list, which the caller must take."""
        self._expect("[")
        while not self._closes("]"):
            yield
            if self.peek() == ",":
                self._at += 1
            elif self.peek() not in ("]", "{"):
                self._expect(",")

    def objects_at_once(self, accept: Callable[[Offsets, int], T | None]) -> T | None:
        """Takes as many whole objects of a list as are at hand, as lines, if `accept` makes something of them.

        It is also told at which byte they begin.
        Where the last one ends is a guess, which their parsing as a list proves. Failing, it waits for more text.
        """
        if self._is_at_last:  # That one is cut short, and taking it alone would cost as much as all the others.
            self._is_at_last = False
            self._fill()
        if self._needs_care or self._is_spent or not (opening := _OPENING.match(self._text, self._at)):
            return None
        self._is_spent = True
        cut = len(self._text)
        for _ in range(_GUESSES):  # An object inside the last one may open as it does.
            cut = self._text.rfind(opening[0], self._at + 1, cut)
            end = self._text.rfind("}", self._at, max(cut, 0)) + 1
            if not end:
                return None
            if self._text[end:cut].strip() != ",":
                continue
            text, comma = self._text[self._at : cut].encode(), self._text[end:cut].encode()
            try:
                objects = list_elements(text[: -len(comma)])
            except (ValueError, RecursionError):
                continue
            offset = self._bytes_fed - _size(self._text[cut:]) - len(text)
            if (made := accept(_as_lines(objects, text, comma), offset)) is not None:
                self._at, self._is_at_last = end, True
            return made
        return None

    def members(self) -> Iterator[str]:
        """Stops at each member of an object, whose value the caller must take."""
        self._expect("{")
        while not self._closes("}"):
            if self.peek() != '"':
                self._expect('"')
            name = self.value()
            self._expect(":")
            yield name
            if self.peek() != "}":
                self._expect(",")

    def skip_to_next_element(self) -> bool:
        """Pass over a broken element of a list laid out in lines, by its indentation."""
        line_start = self._text.rfind("\n", 0, self._at) + 1
        indent = self._text[line_start : self._at]
        if not line_start or indent.strip():
            return False
        is_stray_text = self.peek() != "{"
        opening = re.compile(r"\n[ \t]*(?=[{\]])" if is_stray_text else rf"\n{indent}(?=\{{)")
        while not (found := opening.search(self._text, self._at)):
            if len(self._text) - self._at > self._max_value_chars or not self._fill(len(self._text) - self._at):
                return False
        self._at = found.end()
        return True

    def _closes(self, bracket: str) -> bool:
        if closes := self.peek() == bracket:
            self._at += 1
        return closes

    def _expect(self, character: str) -> None:
        if not self.peek():
            raise Cut
        if not self._closes(character):
            raise Malformed(f"Expecting '{character}'", self.line())

    def _check_size(self, end: int) -> None:
        if end - self._at > self._max_value_chars:
            raise Malformed("One value is larger than max_item_mb", self.line(), "item_too_large")

    def _fill(self, wanted: int = 0) -> bool:
        """Read on, by at least `wanted` characters, so that a long value is not parsed again for every piece."""
        more = ""
        for chunk in self._chunks:
            held = len(self._decoder.getstate()[0])
            more += self._decoder.decode(chunk)
            self._bytes_fed += len(chunk) + held - len(self._decoder.getstate()[0])
            if len(more) > wanted:
                break
        if not more:
            return False
        line_start = self._text.rfind("\n", max(0, self._at - 200), self._at)
        kept_from = self._at if line_start < 0 else line_start
        if "\n" in self._text:  # Looking is many times quicker than counting.
            self._lines_dropped += self._text.count("\n", 0, kept_from)
        self._text = self._text[kept_from:] + more
        self._at -= kept_from
        self._is_spent = False
        has_bad_bytes = not self._text.isascii() and _UNDECODABLE.search(self._text)
        self._needs_care = bool(has_bad_bytes or ("\\" in self._text and _SURROGATE_ESCAPE.search(self._text)))
        return True


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def _as_lines(objects: Sequence[Any], text: bytes, comma: bytes) -> Offsets:
    """`text` holds the objects, and ends with `comma` and the space around it."""
    parts = [*objects, b""]
    # Sound JSON has no line end inside a text, and a NUL nowhere.
    data = b"\0".join(parts).translate(_ONTO_LINES) if b"\n" in text else b"\n".join(parts)
    lengths = np.fromiter(map(len, objects), np.int64, len(objects))
    ends, ends_in_list = ((lengths + len(gap)).cumsum().tolist() for gap in (b"\n", comma))
    in_list = Offsets(text, [0, *ends_in_list[:-1]], ends_in_list) if comma.join(parts) == text else None
    return Offsets(data, [0, *ends[:-1]], ends, split_lines(data), in_list)
