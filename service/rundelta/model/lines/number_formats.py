"""Rewrites a table's cells, a column at a time, so that a number has a decimal point and no gaps."""

import re
from collections.abc import Sequence
from itertools import repeat
from typing import Literal

from rundelta.model.columns.values import CURRENCIES

# comma: 1.234,5. point: 1 234.5. either: a column that may hold either mark. trimmed: an id.
Respelling = Literal["comma", "point", "either", "trimmed"]

GAPS = " \u00a0\u202f'\u2019"
_AROUND = rf"[-+\u2212( \u00a0\u202f%){CURRENCIES}]*"
_LEAD = r"[1-9][0-9]{0,2}"
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"


def _number(digits: str) -> re.Pattern[str]:
    return re.compile(rf"({_AROUND})({digits})({_AROUND})")


WITH_COMMA = _number(rf"(?:{_LEAD}(?:[.{GAPS}][0-9]{{3}})+|[0-9]+)(?:,[0-9]+)?{_EXPONENT}")
WITH_POINT = _number(rf"(?:{_LEAD}(?:[,{GAPS}][0-9]{{3}})+|[0-9]*)(?:\.[0-9]+|(?<=[0-9])){_EXPONENT}")
EITHER_WAY = _number(rf"{_LEAD}[.,][0-9]{{3}}")
_FROM_COMMA = str.maketrans(",", ".", "." + GAPS)
_FROM_POINT = str.maketrans("", "", GAPS)
_BARE_NUMBERS = re.compile(r"(?:(?:-?[0-9]++(?:,[0-9]++)?+)?+\n)*+")


def respelled(cells: Sequence[str], how: Respelling) -> Sequence[str]:
    if how == "trimmed":
        return list(map(str.strip, cells, repeat(" \u00a0")))
    joined = "\n".join(cells)
    if how == "either" and "," not in joined and not any(gap in joined for gap in GAPS):
        return cells
    if how != "point" and joined.count("\n") == len(cells) - 1 and _BARE_NUMBERS.fullmatch(joined + "\n"):
        return joined.replace(",", ".").split("\n")
    spellings = {cell: _with_point(cell, how) for cell in set(cells)}
    return list(map(spellings.__getitem__, cells))


def _with_point(cell: str, how: Respelling) -> str:
    if how == "either" and "." in cell and "," not in cell:
        return cell
    pattern, table = (WITH_POINT, _FROM_POINT) if how == "point" else (WITH_COMMA, _FROM_COMMA)
    found = pattern.fullmatch(cell)
    return found[1] + found[2].translate(table) + found[3] if found else cell
