"""Splits delimited text into records."""

import csv
import io
import re
import sys
from dataclasses import dataclass, field
from itertools import repeat
from operator import attrgetter, itemgetter

csv.field_size_limit(sys.maxsize)  # Our own limit on an item applies.

Row = list[str]

# What rules are drawn with, and the mark that DOS tools put at the end of a file.
FILLER = " -=:+\x1a"
_RULE = re.compile(r" *:?[-=]{3}[-=+]*:? *")


@dataclass
class Records:
    rows: list[Row] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # The line on which each row begins.
    used: int = 0  # How many lines the rows take up. A last record whose quote is still open is not among them.


def split_records(
    text: str, delimiter: str, padded: bool = False, lines_before: int = 0, is_whole: bool = False
) -> Records:
    """With `padded`, spaces around a separator belong to neither cell. With `is_whole`, no quote is left open."""
    lines = io.StringIO(text, newline="\n").readlines()
    rows: list[Row] = []
    starts = [lines_before + 1]
    used = 0
    while used < len(lines):
        reader = csv.reader(lines[used:], delimiter=delimiter, skipinitialspace=padded, strict=True)
        found: list[tuple[Row, int]] = []
        fault = ""
        try:
            found.extend(zip(reader, map(attrgetter("line_num"), repeat(reader)), strict=False))
        except csv.Error as error:
            fault = str(error)
        rows += map(itemgetter(0), found)
        starts += map(starts[-1].__add__, map(itemgetter(1), found))
        used = starts[-1] - starts[0]
        if "end of data" in fault and not is_whole:
            break
        if fault:
            rows.append(_split_loosely(lines[used], delimiter, padded))
            starts.append(starts[-1] + 1)
            used += 1
    if padded:
        rows = [[cell.strip(" ") for cell in row] for row in rows]
    return Records(rows, starts[:-1], used)


def _split_loosely(line: str, delimiter: str, padded: bool) -> Row:
    """People leave spaces after a closing quote, and a writer that never quotes may still begin a cell with one."""
    line = line.rstrip("\r\n")
    closed_up = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', line)
    try:
        return next(csv.reader([closed_up], delimiter=delimiter, skipinitialspace=padded, strict=True))
    except csv.Error:
        return line.split(delimiter)


def is_empty(row: Row) -> bool:
    """So are a rule, and the fence around a table copied from Markdown."""
    if row and (first := row[0].lstrip(FILLER).strip()):
        return len(row) == 1 and first.startswith("```")
    return all(not cell.strip().strip("\x1a") or _RULE.fullmatch(cell) for cell in row)
