"""Turns a list of texts into a column. It gives what `values.text_cell` gives for each, many times sooner."""

import math
import re
import struct
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress, count, repeat
from operator import ne
from typing import Any

import numpy as np
import orjson
from xxhash import xxh3_64_digest

from rundelta.model.columns.column import Column, Digests, Flags
from rundelta.model.columns.own_numerals import without_own_numerals
from rundelta.model.columns.values import LARGEST_EXACT, SHORT_TEXT, SPELLINGS, Kind, hash_text, text_cell

_PROBED = 16
_NO_TEXT = hash_text("")
_PLAIN_TEXT = (Kind.TEXT, math.nan, 0)
_NUMBER_BYTES = b"0123456789.+-eE"
_LONG_EXPONENT = re.compile(rb"[-+]?[0-9]{4}")
# Every byte that can occur in a text that spells a number, a boolean or a blank, and some that cannot.
_PATTERN = re.sub(r"\(\?[:=!]", "", SPELLINGS.pattern)
_SPELLING_BYTES = (_PATTERN.lower() + _PATTERN.upper()).encode() + _NUMBER_BYTES + bytes(range(128, 256))


def hashed(texts: Sequence[str]) -> bytes:
    return b"".join(map(xxh3_64_digest, map(str.encode, texts)))


def as_digests(hashes: bytes) -> Digests:
    return np.frombuffer(hashes, ">u8").astype(np.uint64)


def repeats(texts: Sequence[str | None]) -> bool:
    """A guess from the first few."""
    return len(set(texts[:_PROBED])) <= _PROBED * 3 // 4


def may_spell(texts: Sequence[str]) -> bool:
    """False if none spells a number, a boolean or a blank. Most hold a character that rules it out."""
    joined = "\n".join(("", *texts, ""))
    return b"\n\n" in joined.encode().translate(None, _SPELLING_BYTES) and bool(SPELLINGS.search(joined))


def plain_texts(hashes: bytes) -> Column:
    """Of texts that are known to spell nothing."""
    return Column(np.full(len(hashes) // 8, Kind.TEXT.value, np.uint8), None, as_digests(hashes))


def encode_lines(lines: str) -> tuple[Column, Sequence[str]]:
    """As `encode_texts`, of short texts that stand one a line."""
    texts = lines.split("\n")
    if repeats(texts) or may_spell([lines]):
        return encode_texts(texts)
    return plain_texts(hashed(texts)), texts


def encode_texts(texts: Sequence[Any]) -> tuple[Column, Sequence[str]]:
    """None is a missing text. Also gives the short texts but own numerals, some perhaps more than once."""
    if not repeats(texts):
        return _encode_each(texts)
    codes: defaultdict[Any, int] = defaultdict(count().__next__)
    places = np.fromiter(map(codes.__getitem__, texts), np.intp, len(texts))
    column, labels = _encode_each(list(codes))
    return column.take(places), labels


def _encode_each(texts: Sequence[Any]) -> tuple[Column, Sequence[str]]:
    try:
        if texts and texts[0][:1].isdigit() and (numerals := _json_numbers(texts)):
            return numerals, without_own_numerals(texts, numerals)
        lengths = np.frombuffer(struct.pack(f"{len(texts)}q", *map(len, texts)), np.int64)
    except TypeError:
        return _encode_each([text or "" for text in texts])
    digests = as_digests(hashed(texts))
    kinds = np.full(len(texts), Kind.TEXT.value, np.uint8)
    is_short = lengths <= SHORT_TEXT
    if np.count_nonzero(lengths) < len(texts):
        is_empty = lengths == 0
        kinds[is_empty], digests[is_empty], is_short[is_empty] = Kind.MISSING, 0, False
    if not (shorts := np.count_nonzero(is_short)):
        return Column(kinds, None, digests), ()
    labels = texts if shorts == len(texts) else list(compress(texts, is_short.tolist()))
    column = Column(kinds, None, digests)
    return _with_spelled(column, is_short, labels) if may_spell(labels) else (column, labels)


def encode_hashed(hashes: bytes, short: Sequence[str]) -> tuple[Column, Sequence[str]]:
    """As `encode_texts`, of what `hashed` gave for the texts, and of the short ones among them."""
    digests = as_digests(hashes)
    digests *= (is_present := digests != _NO_TEXT)
    column = Column(is_present.view(np.uint8) * np.uint8(Kind.TEXT.value), None, digests)
    if not short or not may_spell(short):
        return column, short
    return _with_spelled(column, np.isin(digests, as_digests(hashed(short))), short)


def _with_spelled(column: Column, is_short: Flags, labels: Sequence[str]) -> tuple[Column, Sequence[str]]:
    """`column` takes every text for a plain one, and is used up."""
    kinds, digests = column.kinds, column.digests()
    spelled = _spelled(labels, digests[is_short])
    if spelled is None:
        return column, labels
    kinds[is_short], digests[is_short] = spelled.kinds, spelled.digests()
    if spelled.stored_numbers is None:
        return column, labels
    numbers = np.full(len(column), np.nan)
    numbers[is_short] = spelled.stored_numbers
    return Column(kinds, numbers, digests), without_own_numerals(labels, spelled)


def _spelled(texts: Sequence[str], hashes: Digests) -> Column | None:
    """None if each is plain text."""
    if numerals := _json_numbers(texts):
        return numerals
    cells = {text: text_cell(text) for text in set(SPELLINGS.findall("\n" + "\n".join(texts) + "\n"))}
    if not cells:
        return None
    column = Column.of_cells(list(map(cells.get, texts, repeat(_PLAIN_TEXT))))
    return Column(column.kinds, column.stored_numbers, np.where(column.kinds == Kind.TEXT, hashes, column.digests()))


def _json_numbers(texts: Sequence[str]) -> Column | None:
    """A table's column of numbers, if all are short and JSON can read them."""
    listed = ",".join(texts).encode()
    if len(listed.translate(None, _NUMBER_BYTES)) >= len(texts):
        return None
    try:
        values = orjson.loads(b"[%s]" % listed)
    except ValueError:
        return None
    if any(map(_LONG_EXPONENT.match, listed.lower().split(b"e")[1:])):
        return None
    numbers = np.frombuffer(bytearray(struct.pack(f"{len(values)}d", *values)))
    kinds = np.full(len(texts), Kind.NUMERAL.value, np.uint8)
    digests = Column(kinds, numbers).digests()
    # A number's digest stands for its shortest spelling. Any other, such as 0.50 or 7.0, is hashed as the text it is.
    shortest = orjson.dumps(values)[1:-1]
    respelled = [] if shortest == listed else list(compress(count(), map(ne, shortest.decode().split(","), texts)))
    if b".0," in shortest or shortest.endswith(b".0"):
        whole = np.flatnonzero(numbers == np.floor(numbers)).tolist()
        respelled += [row for row in whole if type(values[row]) is float]
    if respelled:
        spellings = list(map(texts.__getitem__, respelled))
        if max(map(len, spellings)) > SHORT_TEXT:
            return None
        digests[respelled] = as_digests(hashed(spellings))
    # Only between these bounds do orjson and Python spell a number alike.
    size = np.abs(numbers)
    for row in np.flatnonzero((size >= LARGEST_EXACT) | ((size < 1e-4) & (size > 0))).tolist():
        kinds[row], numbers[row], digests[row] = text_cell(texts[row])
    return Column(kinds, numbers, digests)
