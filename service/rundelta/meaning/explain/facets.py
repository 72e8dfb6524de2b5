"""What can be read from a value's text: its words, its parts, its tags. Patterns and `where` read them alike."""

import ast
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rundelta.model.columns.values import SHORT_TEXT, canonical_text
from rundelta.model.jsontext import loads

LENGTH = "length"
# Of a long text, only this much of each end is read for words. What was asked stands at one of them.
_WORDS_REACH = 2000
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0900-\u0963\u0980-\u0dff\u0e31-\u0e4e"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[{_MARKS}]){{2,}}")
_ASCII_LETTERS = "".join(letter.lower() if letter.isalpha() else " " for letter in map(chr, range(128)))
_LONE_LETTERS = frozenset(_ASCII_LETTERS)
_PART = re.compile(r"[^\s/\\:|.,;=#_()\[\]-]+")
_LAST_PART = re.compile(r"[\s/\\:|.#_\[-]+[^\s/\\:|.#_\[-]*$")
_LONGEST_LIST = 100_000
FILLERS = frozenset(
    "a an the of to in on at by for from with and or but as is are was were be been it its this that has have had "  # noqa: SIM905
    "do does did".split()
)


def plain(text: str) -> str:
    """Without what letter case and spacing add."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def ends(text: str) -> str:
    return text if len(text) <= 2 * _WORDS_REACH else f"{text[:_WORDS_REACH]} {text[-_WORDS_REACH:]}"


def words(text: str) -> set[str]:
    """In Chinese and Japanese, each character."""
    text = ends(text)
    if text.isascii():
        return set(text.translate(_ASCII_LETTERS).split()) - _LONE_LETTERS
    return set(_WORD.findall(plain(text)))


def parts(text: str) -> set[str]:
    """`billing/refund-12` has billing, refund and 12."""
    return set(_PART.findall(plain(text[:_WORDS_REACH])))


def stem(text: str) -> str:
    """`chat-7/turn3` without its last part, and `chat-7/turn-3` without its last two."""
    shorter = _LAST_PART.sub("", text[:_WORDS_REACH])
    return _LAST_PART.sub("", shorter) if re.search(r"\d\W[^\W\d]+$", shorter.replace("_", "-")) else shorter


def as_list(value: Any) -> list[Any]:
    """A table's cell holds a list as JSON, or as Python prints it. Anything else has no members."""
    if isinstance(value, str) and value.startswith("["):
        try:
            value = loads(value.encode())
        except (ValueError, RecursionError):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                value = ast.literal_eval(value[:_LONGEST_LIST])
    return value if isinstance(value, list) else []


def tags(text: str) -> set[str]:
    """The short members of a list, or of a text such as `a, b`."""
    if len(text) > 2 * _WORDS_REACH:
        return set()
    listed = as_list(text) if text.startswith(("[", "{")) else re.split("[,;|]", text)
    found = (plain(canonical_text(each)) for each in listed if isinstance(each, str | int | float))
    return {tag for tag in found if 0 < len(tag) <= SHORT_TEXT}


MEMBERS: dict[str, Callable[[str], set[str]]] = {
    "words": words,
    "parts": parts,
    "tags": tags,
    "plain": lambda text: {plain(text)},
}
