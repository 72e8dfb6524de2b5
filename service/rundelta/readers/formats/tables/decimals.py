"""Tells which of a table's columns write 1.234,5 for 1234.5, from the numbers in its first rows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rundelta.meaning.names.fields import names_a_label, names_a_text
from rundelta.model.columns.values import Kind, text_cell
from rundelta.model.lines.number_formats import EITHER_WAY, GAPS, WITH_COMMA, WITH_POINT, Respelling, respelled
from rundelta.model.problems import Problem, excerpt

_GROUPED_BY_GAPS = re.compile(rf"[0-9][{GAPS}][0-9]")


@dataclass(frozen=True)
class Decimals:
    respellings: dict[int, Respelling]  # By column; none for a column that can be read as it stands.
    doubt: Problem | None = None


def find_decimals(names: list[str], columns: Sequence[Sequence[str]], delimiter: str, declared: str | None) -> Decimals:
    """A column's own numbers speak first, then those of the other columns, then the separator."""
    samples = {
        place: list(dict.fromkeys(columns[place])) for place, name in enumerate(names) if not names_a_label(name)
    }
    if not declared and delimiter != ";" and not any(map(_may_need_respelling, samples.values())):
        return Decimals({})
    numeric = {place: cells for place, cells in samples.items() if _holds_numbers(names[place], cells)}
    # The answer "1,2" may as well be a list, so it is no evidence.
    shown = {place: _marks_shown(cells) for place, cells in numeric.items() if not names_a_text(names[place])}
    in_file = set[str]().union(*shown.values())
    respellings: dict[int, Respelling] = {}
    doubt = None
    for place, cells in numeric.items():
        marks = {declared} if declared else shown.get(place) or in_file
        if marks == {","}:
            respellings[place] = "comma"
            continue
        if marks != {"."} and place in shown:
            if delimiter == ";" or "," in marks:
                respellings[place] = "either"
            unclear = (
                cell for cell in cells if EITHER_WAY.fullmatch(cell) and ("," in cell or delimiter == ";" or marks)
            )
            if cell := next(unclear, None):
                doubt = doubt or _guessed(names[place], cell, respelled([cell], respellings.get(place, "point"))[0])
        if place not in respellings and any(map(_GROUPED_BY_GAPS.search, cells)):
            respellings[place] = "point"
    return Decimals(respellings, doubt)


def _may_need_respelling(cells: list[str]) -> bool:
    short = "\n".join(cell for cell in cells if len(cell) < 32)
    return bool(re.search(rf"[0-9](?:[,{GAPS}]|\.[0-9]{{3}}\.)[0-9]", short))


def _holds_numbers(name: str, cells: Iterable[str]) -> bool:
    filled = [cell for cell in cells if text_cell(cell)[0] not in (Kind.MISSING, Kind.BLANK_WORD)]
    numbers = sum(bool(WITH_COMMA.fullmatch(cell) or WITH_POINT.fullmatch(cell)) for cell in filled)
    return numbers == len(filled) > 0 if names_a_text(name) else numbers * 2 >= len(filled)


def _marks_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks of the cells that can be read in only one way."""
    fits = {(bool(WITH_COMMA.fullmatch(cell)), bool(WITH_POINT.fullmatch(cell))) for cell in cells}
    return {"," if comma else "." for comma, point in fits if comma != point}


def _guessed(name: str, cell: str, with_point: str) -> Problem:
    reading = f"{text_cell(with_point)[1]:g}"
    detail = f'"{cell}" in {excerpt(name)} was read as {reading}, but the file does not show which is its decimal mark.'
    return Problem("decimal_guessed", detail, 'Set `decimal` to "." or ",".')
