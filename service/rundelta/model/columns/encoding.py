"""Turns one field's Python values into a column, a whole list at a time."""

import math
import struct
from collections.abc import Sequence, Set
from itertools import compress
from types import NoneType
from typing import Any, Literal, NamedTuple

import numpy as np
from xxhash import xxh3_64_digest, xxh3_64_intdigest

from rundelta.model.columns.column import Column, Floats
from rundelta.model.columns.text_encoding import as_digests, encode_texts
from rundelta.model.columns.values import LARGEST_EXACT, MISSING, SHORT_TEXT, Cell, Kind, scalar_cell
from rundelta.model.jsontext import all_canonical, canonical

_TEXTS = frozenset((str, NoneType))
_BOOLEANS = frozenset((bool, NoneType))
_NUMBERS = frozenset((int, float, NoneType))
_COMPOSITES = frozenset((list, dict, NoneType))
_BRACKETS_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_OF_ESCAPES = b"\\bfnrtu"
_NO_MARKS = bytes(set(range(256)) - set(b'"[{]}' + _OF_ESCAPES))


# What a decoder can vouch for in every value but None: a number or boolean that a float holds exactly, a text, a
# text longer than SHORT_TEXT, or one that is neither that nor empty.
Known = Literal["exact", "text", "long text", "short text"]


class Values(NamedTuple):
    """One field's value in every item, None where it is absent."""

    values: Sequence[Any]
    types: Set[type]  # It may name types that do not occur.
    known: Known | None = None

    @classmethod
    def of(cls, values: Sequence[Any]) -> "Values":
        return cls(values, set(map(type, values)))


class Encoded(NamedTuple):
    """One field that a reader has made a column of itself, exactly as `encode_field` would."""

    column: Column
    labels: Sequence[str]


class TooDeep(Exception):
    """A value is nested past the limit."""


def encode(values: Sequence[Any]) -> tuple[Column, list[str]]:
    """The column, and the distinct short texts in it."""
    column, labels = encode_field(Values.of(values))
    return column, list(dict.fromkeys(labels))


def encode_field(field: Values, max_nesting: int = 1000) -> tuple[Column, Sequence[str]]:
    """The column, and the short texts in it, some perhaps more than once."""
    values, types, _ = field
    if types <= {NoneType}:
        return Column.missing(len(values)), ()
    if types <= _TEXTS:
        return encode_texts(values)
    if types <= _BOOLEANS:
        return numeric(_floats(values), Kind.BOOLEAN), ()
    if types <= _NUMBERS:
        try:
            numbers = _floats(values)
            if np.abs(numbers).max() < LARGEST_EXACT:
                return Column(np.full(len(numbers), Kind.NUMBER.value, np.uint8), numbers), ()
            is_large = (np.abs(numbers) >= LARGEST_EXACT).tolist()
            if int not in map(type, compress(values, is_large)):
                return numeric(numbers, Kind.NUMBER), ()
        except OverflowError:
            pass
    if types <= _COMPOSITES and (column := _composites(values, max_nesting)):
        return column, ()
    cells = [_composite_cell(each, max_nesting) if type(each) in (list, dict) else scalar_cell(each) for each in values]
    return Column.of_cells(cells), [each for each in values if type(each) is str and 0 < len(each) <= SHORT_TEXT]


def _floats(values: Sequence[Any]) -> Floats:
    try:
        return np.frombuffer(struct.pack(f"{len(values)}d", *values))  # Twice as fast as numpy, but refuses None.
    except struct.error:
        return np.array(values, np.float64)


def numeric(numbers: Floats, kind: Kind) -> Column:
    finite = np.isfinite(numbers)
    kinds = finite.view(np.uint8) * np.uint8(kind.value)
    return Column(kinds, numbers if finite.all() else np.where(finite, numbers, np.nan))


def _composites(values: Sequence[Any], max_nesting: int) -> Column | None:
    """None if one of them needs a closer look."""
    filled = list(filter(None, values))
    try:
        spelled = all_canonical(filled)
    except RecursionError:
        return None
    is_any_long = max(map(len, spelled), default=0) > 2 * max_nesting
    if is_any_long and any(_is_too_deep(data, max_nesting) for data in spelled):
        raise TooDeep
    is_filled = np.frombuffer(bytes(map(bool, values)), np.bool_)
    digests = np.zeros(len(values), np.uint64)
    digests[is_filled] = as_digests(b"".join(map(xxh3_64_digest, spelled)))
    return Column(is_filled.view(np.uint8) * np.uint8(Kind.COMPOSITE.value), None, digests)


def _composite_cell(value: Any, max_nesting: int) -> Cell:
    if not value:
        return MISSING
    try:
        data = canonical(value)
    except RecursionError:
        raise TooDeep from None
    if _is_too_deep(data, max_nesting):
        raise TooDeep
    return Kind.COMPOSITE, math.nan, xxh3_64_intdigest(data)


def _is_too_deep(data: bytes, max_nesting: int) -> bool:
    """By its brackets, which for a long list of objects is several times as quick as walking it."""
    if len(data) <= 2 * max_nesting or (opened := data.count(b"[") + data.count(b"{")) <= max_nesting:
        return False
    # An object that follows another is inside a list, so no more than every second level can be one.
    if 2 * (opened - data.count(b"},{")) <= max_nesting:
        return False
    marks = data.translate(_BRACKETS_AS_STEPS, _NO_MARKS)
    marks = marks.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _OF_ESCAPES)
    outside_texts = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    return bool(np.frombuffer(outside_texts, np.int8).cumsum().max() > max_nesting)
