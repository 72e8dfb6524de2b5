"""Splits delimited text that is wholly regular, several times as fast as the csv module.

It gives what `split_records` would, or nothing. numpy finds the separators that lie outside quotes, and the cells stay
where they are.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rundelta.model.columns.cells import Cells
from rundelta.model.columns.column import Indices

_QUOTE, _RETURN, _NEWLINE = b'"\r\n'
_DROPPED = b"\xff"  # No UTF-8 holds it.
_CACHED_BYTES = 192 * 1024  # Passes over so much stay in the processor's cache.


@dataclass(frozen=True)
class Grid:
    columns: list[Cells]
    lines: Indices  # How many lines stand before each row, and before what is left over.
    starts: list[int]  # The same in bytes. What is left over is a row whose quote is still open.


def split_grid(data: bytes, delimiter: str, width: int) -> Grid | None:
    """None unless `data` is UTF-8 that ends a line, quotes by the rules, and has `width` cells in each row."""
    if width < 2 or not delimiter.isascii() or not data.endswith(b"\n"):
        return None
    text = np.frombuffer(data, np.uint8)
    places, found = map(np.concatenate, zip(*_specials(data, ord(delimiter)), strict=True))
    is_quote, is_return, is_newline = found == _QUOTE, found == _RETURN, found == _NEWLINE
    is_outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)

    quotes, returns = places[is_quote], places[is_return & is_outside]
    before, after = text[quotes[::2] - 1], text[quotes[1::2] + 1]  # Before the first byte stands the last line end.
    is_edge = np.zeros(256, np.bool_)
    is_edge[[ord(delimiter), _QUOTE, _RETURN, _NEWLINE]] = True
    if not (is_edge[before].all() and is_edge[after].all() and (text[returns + 1] == _NEWLINE).all()):
        return None

    is_cut = is_outside & ~is_return
    cuts, row_ends = places[is_cut], places[is_outside & is_newline]
    count = len(row_ends) * width
    if not count or not np.array_equal(cuts[width - 1 : count : width], row_ends):
        return None
    if not is_utf8(data):
        return None

    ends = cuts[:count].copy()
    starts = np.append(0, ends[:-1] + 1)
    ends[width - 1 :: width] -= text[row_ends - 1] == _RETURN
    if len(quotes):
        is_quoted = text[starts] == _QUOTE
        starts += is_quoted
        ends -= is_quoted
    if len(doubled := quotes[::2][before == _QUOTE]):
        marked = text.copy()
        marked[doubled] = ord(_DROPPED)
        data = marked.tobytes().replace(_DROPPED, b"")
        starts -= doubled.searchsorted(starts)
        ends -= doubled.searchsorted(ends)
    by_column = (each.reshape(-1, width).T.copy() for each in (starts, ends))
    lines = np.flatnonzero(is_outside[is_newline]) + 1
    columns = [Cells(data, *bounds) for bounds in zip(*by_column, strict=True)]
    return Grid(columns, np.append(0, lines), [0, *(row_ends + 1).tolist()])


def _specials(data: bytes, delimiter: int) -> Iterator[tuple[Indices, np.ndarray]]:
    """Where the separators, quotes and line ends are, and which each is."""
    for start in range(0, len(data), _CACHED_BYTES):
        text = np.frombuffer(data, np.uint8)[start : start + _CACHED_BYTES]
        is_special = text == delimiter
        for byte in (_QUOTE, _RETURN, _NEWLINE):
            if data.find(byte, start, start + _CACHED_BYTES) >= 0:
                is_special |= text == byte
        places = np.flatnonzero(is_special)
        yield places + start, text[places]


def is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False
