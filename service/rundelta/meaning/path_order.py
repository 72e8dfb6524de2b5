"""What the paths of runs say about their order."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from rundelta.model.runs import natural_order

DATE = re.compile(r"(?<!\d)(20\d\d)(?:[-_./](\d\d?)[-_./](\d\d?)(?!\d)|(0\d|1[012])([0-3]\d))")
HASH = re.compile(r"(?<![a-z\d])(?=\d*[a-f])[a-f\d]{7,}(?![a-z\d])")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)[-_.](\d\d?)[-_.](20\d\d)(?!\d)")
_RUN_NUMBER = re.compile(r"(?<![a-z])(?:run|build|nightly)[\W_]?(\d+)", re.IGNORECASE)
_DIGITS = re.compile("[0-9]+")


def order_keys(paths: Sequence[str]) -> list[list[str]]:
    """For each path, numbers that sort as the runs were made; none if it does not tell.

    The 4 of gpt-4 says nothing about time, so only a date, a run's number, or a row of like names counts.
    """
    shared = posixpath.commonpath([posixpath.dirname(path) for path in paths])
    paths = [HASH.sub("", path.removeprefix(shared).lstrip("/")) for path in paths]
    is_day_first = any(int(found[1]) > 12 for found in map(_YEAR_LAST.search, paths) if found)
    paths = [_YEAR_LAST.sub(r"\3-\2-\1" if is_day_first else r"\3-\1-\2", path) for path in paths]
    shapes = [_DIGITS.sub("", path) for path in paths]
    rows = Counter(shapes)
    telling = (_telling(path, rows[shape] > 1) for path, shape in zip(paths, shapes, strict=True))
    return [_DIGITS.findall(natural_order(text)) for text in telling]


def _telling(path: str, is_in_a_row: bool) -> str:
    if date := DATE.search(path):
        return " ".join([*filter(None, date.groups()), path[date.end() :]])
    if number := _RUN_NUMBER.search(path):
        return path[number.start() :]
    return path if is_in_a_row or path[:1].isdigit() else ""
