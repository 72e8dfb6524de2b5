"""Turns one field's Python values into a column, a whole list at a time."""

import math
from itertools import repeat
from operator import itemgetter
from types import NoneType
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from rundelta.model.columns import Column
from rundelta.model.jsontext import canonical, nesting
from rundelta.model.values import (
    LARGEST_EXACT,
    MISSING,
    SHORT_TEXT,
    SPELLINGS,
    Cell,
    Kind,
    scalar_cell,
    text_cell,
)


class TooDeep(Exception):
    """A value is nested past the limit."""


def encode(values: list[Any], max_nesting: int = 1000) -> tuple[Column, list[str]]:
    """The column, and the distinct short texts in it."""
    types = set(map(type, values))
    if types == {NoneType}:
        return Column.missing(len(values)), []
    if types <= {str, NoneType}:
        return _encode_texts([value or "" for value in values] if NoneType in types else values)
    if types <= {bool, NoneType}:
        return _numeric(np.array(values, np.float64), Kind.BOOLEAN), []
    if types <= {int, float, NoneType}:
        try:
            numbers = np.array(values, np.float64)
            if int not in types or not (np.abs(numbers) >= LARGEST_EXACT).any():
                return _numeric(numbers, Kind.NUMBER), []
        except OverflowError:
            pass
    cells = [_composite_cell(each, max_nesting) if type(each) in (list, dict) else scalar_cell(each) for each in values]
    texts = [each for each in values if type(each) is str and 0 < len(each) <= SHORT_TEXT]
    return _from_cells(cells), list(dict.fromkeys(texts))


def _numeric(numbers: Any, kind: Kind) -> Column:
    finite = np.isfinite(numbers)
    if not finite.all():
        numbers[~finite] = np.nan
    return Column(finite.astype(np.uint8) * np.uint8(kind), numbers)


def _encode_texts(texts: list[str]) -> tuple[Column, list[str]]:
    count = len(texts)
    kinds = np.full(count, Kind.TEXT, np.uint8)
    digests = np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, count)
    lengths = np.fromiter(map(len, texts), np.int64, count)
    short_rows = np.flatnonzero(lengths <= SHORT_TEXT)
    if not len(short_rows):
        return Column(kinds, None, digests), []
    short_texts = texts if len(short_rows) == count else [texts[row] for row in short_rows.tolist()]
    labels = dict.fromkeys(short_texts)
    spelled = {text: text_cell(text) for text in SPELLINGS.findall("\n" + "\n".join(labels) + "\n")}
    labels.pop("", None)
    if not spelled:
        return Column(kinds, None, digests), list(labels)
    cells = _from_cells(list(map(spelled.get, short_texts, repeat((Kind.TEXT, math.nan, 0)))))
    special = cells.kinds != Kind.TEXT
    rows = short_rows[special]
    kinds[rows] = cells.kinds[special]
    digests[rows] = cells.digests()[special]
    if cells.stored_numbers is None:
        return Column(kinds, None, digests), list(labels)
    numbers = np.full(count, np.nan)
    numbers[short_rows] = cells.stored_numbers
    return Column(kinds, numbers, digests), list(labels)


def _from_cells(cells: list[Cell]) -> Column:
    numbers = np.fromiter(map(itemgetter(1), cells), np.float64, len(cells))
    return Column(
        np.frombuffer(bytes(map(itemgetter(0), cells)), np.uint8),
        None if np.isnan(numbers).all() else numbers,
        np.fromiter(map(itemgetter(2), cells), np.uint64, len(cells)),
    )


def _composite_cell(value: Any, max_nesting: int) -> Cell:
    if not value:
        return MISSING
    try:
        data = canonical(value)
    except RecursionError:
        raise TooDeep from None
    might_be_deep = len(data) > 2 * max_nesting and data.count(b"[") + data.count(b"{") > max_nesting
    if might_be_deep and nesting(value) > max_nesting:
        raise TooDeep
    return Kind.COMPOSITE, math.nan, xxh3_64_intdigest(data)
