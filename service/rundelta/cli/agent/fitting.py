"""Keeps a reply small enough for an agent's context, and marks each place where something was left out."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from rundelta.model.jsontext import dumps

REPLY_CHARACTERS = 12_000
# A case's key is at most this long, and is of no use cut.
_SHORTEST_TEXT = 200
# Pairs of the longest text and the longest list or object, from the most generous to the least.
_ALLOWANCES = ((4000, 100), (1000, 50), (400, 30), (_SHORTEST_TEXT, 20), (_SHORTEST_TEXT, 8), (_SHORTEST_TEXT, 3))


def as_text(value: Any) -> str:
    return dumps(value).decode()


def size(value: Any) -> int:
    return len(as_text(value))


def picked(source: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """The named members that hold something. Zero and false are something."""
    return {name: source[name] for name in names if source.get(name) not in (None, "", [], {})}


def rounded(value: Any) -> Any:
    """For figures that we worked out. A run's own values keep every digit."""
    if isinstance(value, dict):
        return {name: rounded(member) for name, member in value.items()}
    if isinstance(value, list):
        return list(map(rounded, value))
    return float(f"{value:.5g}") if isinstance(value, float) else value


def fitted(value: Any, room: int) -> Any:
    """`value` itself if it fits, and else the fullest cut of it that does."""
    if size(value) <= room:
        return value
    for longest_text, most_members in _ALLOWANCES:
        if size(cut := _cut(value, longest_text, most_members)) <= room:
            return cut
    return _cut(as_text(value), room // 2, 0)


def _cut(value: Any, longest_text: int, most_members: int) -> Any:
    if isinstance(value, str) and len(value) > longest_text:
        return f"{value[:longest_text]}…[{len(value) - longest_text} more characters]"
    if isinstance(value, list):
        kept = [_cut(element, longest_text, most_members) for element in value[:most_members]]
        return kept + ([f"…[{len(value) - len(kept)} more]"] if len(kept) < len(value) else [])
    if isinstance(value, dict):
        members = {name: _cut(each, longest_text, most_members) for name, each in islice(value.items(), most_members)}
        return members | ({"…": f"[{len(value) - len(members)} more]"} if len(members) < len(value) else {})
    return value
