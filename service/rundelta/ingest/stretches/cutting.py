"""Finds where a stretch should end, by counting line ends and quotes. That is twenty times as fast as reading it."""

import os

import numpy as np

from rundelta.model.runs import Mark
from rundelta.readers.sources import source

_QUOTE, _NEWLINE = b'"\n'


def next_cut(descriptor: int, start: Mark, length: int, size: int, is_table: bool) -> Mark | None:
    """The last record's end in the first chunk that ends `length` or more past `start`. None if the file ends first.

    A reader that came from the file's start would end a batch just there. In a table this is a guess: a line end
    is taken to be inside a cell if an odd number of quotes stands before it.
    """
    offset, lines, quotes = start.offset, start.line, 0
    while (end := offset - offset % source.CHUNK_BYTES + source.CHUNK_BYTES) < size:
        text = np.frombuffer(os.pread(descriptor, end - offset, offset), np.uint8)
        if end - start.offset >= length:
            newlines = np.flatnonzero(text == _NEWLINE)
            rows = np.arange(len(newlines))
            if is_table and end - start.offset < 2 * length:  # By then it was a stray quote, more likely.
                rows = rows[(quotes + np.flatnonzero(text == _QUOTE).searchsorted(newlines)) % 2 == 0]
            if len(rows):
                return Mark(offset + int(newlines[rows[-1]]) + 1, lines + int(rows[-1]) + 1)
        lines += int(np.count_nonzero(text == _NEWLINE))
        quotes += int(np.count_nonzero(text == _QUOTE)) if is_table else 0
        offset = end
    return None
