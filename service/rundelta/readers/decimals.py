"""Tells which of a table's columns write 1.234,5 for 1234.5, and respells their numbers with a point."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from rundelta.model.problems import Problem, excerpt
from rundelta.model.profile import names_a_text
from rundelta.model.values import CURRENCIES, Kind, text_cell
from rundelta.model.vocabulary import names_a_label

Respelling = Callable[[str], str]

_GAPS = " \u00a0\u202f'\u2019"
_AROUND = rf"[-+\u2212( \u00a0\u202f%){CURRENCIES}]*"
_LEAD = r"[1-9][0-9]{0,2}"
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"


def _number(digits: str) -> re.Pattern[str]:
    return re.compile(rf"^({_AROUND})({digits})({_AROUND})$", re.MULTILINE)


_WITH_COMMA = _number(rf"(?:{_LEAD}(?:[.{_GAPS}][0-9]{{3}})+|[0-9]+)(?:,[0-9]+)?{_EXPONENT}")
_WITH_POINT = _number(rf"(?:{_LEAD}(?:[,{_GAPS}][0-9]{{3}})+|[0-9]*)(?:\.[0-9]+|(?<=[0-9])){_EXPONENT}")
_EITHER_WAY = _number(rf"{_LEAD}[.,][0-9]{{3}}")
_GROUPED_BY_GAPS = re.compile(rf"[0-9][{_GAPS}][0-9]")
_FROM_COMMA = str.maketrans(",", ".", "." + _GAPS)
_FROM_POINT = str.maketrans("", "", _GAPS)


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
            respellings[place] = partial(_respelled, _WITH_COMMA, _FROM_COMMA)
            continue
        if marks != {"."} and place in shown:
            if delimiter == ";" or "," in marks:
                respellings[place] = _comma_as_point
            unclear = (
                cell for cell in cells if _EITHER_WAY.fullmatch(cell) and ("," in cell or delimiter == ";" or marks)
            )
            if cell := next(unclear, None):
                doubt = doubt or _guessed(names[place], cell, respellings.get(place, str)(cell))
        if place not in respellings and any(map(_GROUPED_BY_GAPS.search, cells)):
            respellings[place] = partial(_respelled, _WITH_POINT, _FROM_POINT)
    return Decimals(respellings, doubt)


def _may_need_respelling(cells: list[str]) -> bool:
    short = "\n".join(cell for cell in cells if len(cell) < 32)
    return bool(re.search(rf"[0-9](?:[,{_GAPS}]|\.[0-9]{{3}}\.)[0-9]", short))


def _holds_numbers(name: str, cells: Iterable[str]) -> bool:
    filled = [cell for cell in cells if text_cell(cell)[0] not in (Kind.MISSING, Kind.BLANK_WORD)]
    numbers = sum(bool(_WITH_COMMA.fullmatch(cell) or _WITH_POINT.fullmatch(cell)) for cell in filled)
    return numbers == len(filled) > 0 if names_a_text(name) else numbers * 2 >= len(filled)


def _marks_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks of the cells that can be read in only one way."""
    fits = {(bool(_WITH_COMMA.fullmatch(cell)), bool(_WITH_POINT.fullmatch(cell))) for cell in cells}
    return {"," if comma else "." for comma, point in fits if comma != point}


def _respelled(pattern: re.Pattern[str], table: dict[int, int | None], cell: str) -> str:
    found = pattern.fullmatch(cell)
    return found[1] + found[2].translate(table) + found[3] if found else cell


def _comma_as_point(cell: str) -> str:
    """For a column that may hold either mark: a point on its own stays a decimal point."""
    return cell if "." in cell and "," not in cell else _respelled(_WITH_COMMA, _FROM_COMMA, cell)


def _guessed(name: str, cell: str, respelled: str) -> Problem:
    reading = f"{text_cell(respelled)[1]:g}"
    detail = f'"{cell}" in {excerpt(name)} was read as {reading}, but the file does not show which is its decimal mark.'
    return Problem("decimal_guessed", detail, 'Set `decimal` to "." or ",".')
