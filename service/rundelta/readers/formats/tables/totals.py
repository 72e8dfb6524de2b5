"""Tells the rows that people add to a table, totals and units, from the rows that are cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rundelta.meaning.names.units import parse_unit
from rundelta.model.columns.values import CURRENCIES, Kind, text_cell
from rundelta.model.lines.records import Row

_PLAIN_LABELS = ("total", "totals", "grand total", "subtotal", "average", "averages", "gesamt", "summe", "totaal")
# These may as well be the names of benchmarks.
_OTHER_LABELS = ("sum", "mean", "avg", "overall", "median", "summary", "pass rate", "mittelwert", "moyenne")
_LABELS = frozenset((*_PLAIN_LABELS, *_OTHER_LABELS))
# A row that begins otherwise is no total, which spares most rows a closer look.
FIRST_CELLS = frozenset(
    spell(label) + ending
    for label in _LABELS
    for spell in (str.lower, str.upper, str.title, str.capitalize)
    for ending in ("", ":", " ")
) | {""}
_BLANKS = (Kind.MISSING, Kind.BLANK_WORD)
_NUMBERS = (Kind.NUMERAL, Kind.WIDE_INTEGER)


@dataclass(frozen=True)
class Totals:
    """What a table's first rows show about its totals."""

    worded: frozenset[int]  # The columns in which every case has something other than a number.
    lines: frozenset[int]  # Rows among those first ones whose numbers add up the rows above.

    def include(self, row: Row, line: int) -> bool:
        """Whether the row adds up, or has the label of a total and lacks what every case has."""
        place = _label_place(row) if row[0] in FIRST_CELLS else None
        return line in self.lines or (place is not None and bool(self.worded - {place}))


def find_totals(rows: Sequence[Row], lines: Sequence[int]) -> Totals:
    suspects = {at for at, row in enumerate(rows) if row[0] in FIRST_CELLS and _could_be_total(row, at, len(rows))}
    # A note or a heading fills only its first cell, and says nothing of what cases have.
    cases = [at for at, row in enumerate(rows) if at not in suspects and any(row[1:])]
    columns = list(zip(*(rows[at] for at in cases), strict=True))
    worded = (place for place, cells in enumerate(columns) if all(map(_is_words, dict.fromkeys(cells))))
    last_case = max(cases, default=len(rows))
    added_up = (lines[at] for at in suspects if at > last_case and _adds_up(rows[at], columns))
    return Totals(frozenset(worded), frozenset(added_up))


def is_labelled_total(row: Row) -> bool:
    place = _label_place(row)
    return place is not None and _label(row[place]) in _PLAIN_LABELS


def gives_units(row: Row, following: Row) -> bool:
    """Whether a row holds nothing but units, each above a number."""
    filled = [
        (cell.strip(" ()[]"), below) for cell, below in zip(row, following, strict=False) if _kind(cell) not in _BLANKS
    ]
    return bool(filled) and all(_is_unit(cell) and any(map(str.isdigit, below)) for cell, below in filled)


def _is_unit(text: str) -> bool:
    return text in ("%", "EUR", *CURRENCIES) or parse_unit(text).direction is not None


def _kind(cell: str) -> Kind:
    return text_cell(cell)[0]


def _is_words(cell: str) -> bool:
    return _kind(cell) not in (*_BLANKS, *_NUMBERS)


def _is_figure(cell: str) -> bool:
    """A number, or a tally such as 3/5."""
    return _kind(cell) in _NUMBERS or (cell.count("/") == 1 and cell.replace("/", "").replace(" ", "").isdigit())


def _label(cell: str) -> str:
    return cell.strip(" :").lower()


def _label_place(row: Row) -> int | None:
    """Where the label stands, in a row that holds a total's label and then only figures."""
    filled = [place for place, cell in enumerate(row) if _kind(cell) not in _BLANKS]
    is_labelled = len(filled) > 1 and _label(row[filled[0]]) in _LABELS
    return filled[0] if is_labelled and all(_is_figure(row[place]) for place in filled[1:]) else None


def _could_be_total(row: Row, at: int, count: int) -> bool:
    is_bare_sum = at == count - 1 and not row[0] and not any(map(_is_words, row))
    return is_bare_sum or _label_place(row) is not None


def _adds_up(row: Row, columns: Sequence[Sequence[str]]) -> bool:
    """Whether each number is its column's sum or mean, and one of them is so by more than chance."""
    is_telling = False
    for cell, cells in zip(row, columns, strict=True):
        stated = text_cell(cell)[1]
        numbers = [number for _, number, _ in map(text_cell, cells) if not math.isnan(number)]
        if math.isnan(stated) or not numbers:
            continue
        total = sum(numbers)
        if not any(math.isclose(stated, figure, rel_tol=0.01) for figure in (total, total / len(numbers))):
            return False
        is_telling = is_telling or (len(numbers) > 1 and (stated not in numbers or is_labelled_total(row)))
    return is_telling
