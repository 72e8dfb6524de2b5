"""Splits delimited text that is wholly regular, several times as fast as the csv module.

It gives what `split_records` would, or nothing. numpy finds the separators that lie outside quotes, so that one
`str.split` can make every cell.
"""

from dataclasses import dataclass

import numpy as np

from rundelta.model.lines.row_form import Columns

_QUOTE, _RETURN, _NEWLINE = b'"\r\n'
_SEPARATOR, _DROPPED = b"\x1f", b"\xff"


@dataclass(frozen=True)
class Grid:
    columns: Columns
    lines: list[int]  # How many lines stand before each row, and before what is left over.
    starts: list[int]  # The same in bytes. What is left over is a row whose quote is still open.


def split_grid(data: bytes, delimiter: str, width: int) -> Grid | None:
    """None unless `data` is UTF-8 that ends a line, quotes by the rules, and has `width` cells in each row."""
    if width < 2 or not delimiter.isascii() or not data.endswith(b"\n") or _SEPARATOR in data or _DROPPED in data:
        return None
    marked = bytearray(data)
    text = np.frombuffer(marked, np.uint8)
    is_special = text == ord(delimiter)
    for byte in (_QUOTE, _RETURN, _NEWLINE):
        if byte in data:
            is_special |= text == byte
    places = np.flatnonzero(is_special)
    found = text[places]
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

    text[cuts] = ord(_SEPARATOR)
    text[quotes] = text[returns] = ord(_DROPPED)
    text[quotes[::2][before == _QUOTE]] = _QUOTE
    try:
        cells = marked.replace(_DROPPED, b"").decode().split(_SEPARATOR.decode())
    except UnicodeDecodeError:
        return None
    lines = np.flatnonzero(is_outside[is_newline]) + 1
    columns: Columns = [cells[place:count:width] for place in range(width)]
    return Grid(columns, [0, *lines.tolist()], [0, *(row_ends + 1).tolist()])
