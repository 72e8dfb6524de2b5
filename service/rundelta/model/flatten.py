"""Splits items into fields: one list of values for each dotted path."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any

from rundelta.model.jsontext import Item
from rundelta.model.vocabulary import ASSERTION_LISTS, plain_name

MAX_FIELDS = 500
MAX_TOP_FIELDS = 2000
MAX_SPLIT_DEPTH = 8

_EMPTY: Item = {}


@dataclass
class Shape:
    """The fields seen so far in a run.

    An object that would take the run past MAX_FIELDS is folded: it stays one field, compared whole.
    Without that, a map with new keys in every item would make a column for each key.
    """

    fields: set[str] = field(default_factory=set)
    folded: set[str] = field(default_factory=set)
    bounded: bool = True
    dropped_fields: bool = False


def flatten(items: Sequence[Item], shape: Shape) -> dict[str, list[Any]]:
    """Each field's value in every item, None where it is absent. Adds what it finds to `shape`."""
    found: dict[str, list[Any]] = {}
    places: dict[str, tuple[int, ...]] = {}
    # Outer objects go first, so that it is the inner ones that get folded.
    waiting = deque([("", items, _top_names(items, shape), tuple[int, ...]())])
    while waiting:
        prefix, objects, names, above = waiting.popleft()
        for place, name in enumerate(names):
            path = prefix + name
            places[path] = (*above, place)
            values: list[Any] = list(map(dict.get, objects, repeat(name)))
            types = set(map(type, values))
            if (dict in types or list in types) and path not in shape.folded and len(above) + 1 < MAX_SPLIT_DEPTH:
                inner, rest = (values, None) if types == {dict} else _separate(name, values)
                inner_names = dict.fromkeys(chain.from_iterable(inner))
                if _admit(path, inner_names, shape):
                    waiting.append((path + ".", inner, inner_names, places[path]))
                    if rest is None or (inner_names and rest.count(None) == len(rest)):
                        continue
                    values = rest
            if path in found:  # Both {"a.b": 1} and {"a": {"b": 1}} occur.
                values = [new if old is None else old for old, new in zip(found[path], values, strict=True)]
            found[path] = values
    return {path: found[path] for path in sorted(found, key=places.__getitem__)}


def field_values(items: Sequence[Item], folded: Iterable[str]) -> dict[str, list[Any]]:
    """`flatten` for items already indexed, which folds exactly the given objects."""
    return flatten(items, Shape(folded=set(folded), bounded=False))


def _top_names(items: Sequence[Item], shape: Shape) -> Iterable[str]:
    names = dict.fromkeys(chain.from_iterable(items))
    if shape.bounded:
        new = [name for name in names if name not in shape.fields]
        for name in new[max(0, MAX_TOP_FIELDS - len(shape.fields)) :]:
            del names[name]
            shape.dropped_fields = True
        shape.fields.update(names)
    return names


def _admit(path: str, names: Iterable[str], shape: Shape) -> bool:
    if not shape.bounded:
        return True
    new = {f"{path}.{name}" for name in names} - shape.fields
    if new and len(shape.fields) + len(new) > MAX_FIELDS:
        shape.folded.add(path)
        return False
    shape.fields |= new
    return True


def _separate(name: str, values: list[Any]) -> tuple[list[Item], list[Any]]:
    """For each value, the part that splits into fields and the part that stays."""
    holds_assertions = plain_name(name) in ASSERTION_LISTS
    inner: list[Item] = []
    rest: list[Any] = []
    for value in values:
        members, kept = _EMPTY, value
        if type(value) is dict:
            members, kept = value, None
        elif type(value) is list and value and type(value[0]) is dict:
            if holds_assertions and (verdicts := [v for v in map(assertion_verdict, value) if v is not None]):
                members = {"passed": all(verdicts), "criteria": sorted(filter(None, map(assertion_name, value)))}
                if any(type(each) is dict and each.get("scoring_failed") is True for each in value):
                    members["scoring_failed"] = True
            elif scores := _named_scores(value):
                members, kept = scores, None
        inner.append(members)
        rest.append(kept)
    return inner, rest


def assertion_verdict(assertion: Any) -> bool | None:
    if type(assertion) is dict:
        for name in ("passed", "pass", "success", "ok", "value"):
            if type(verdict := assertion.get(name)) is bool:
                return verdict
    return None


def assertion_name(assertion: Any) -> str | None:
    if type(assertion) is dict:
        for name in ("name", "assertion", "text", "description", "value", "check", "type"):
            if type(text := assertion.get(name)) is str:
                return text
    return None


def _named_scores(elements: list[Any]) -> Item | None:
    """[{"name": "f1", "value": 0.5, "reason": "…"}] as {"f1": 0.5, "f1.reason": "…"}."""
    scores: Item = {}
    valued = False
    for element in elements:
        name = element.get("name") if type(element) is dict else None
        if type(name) is not str or name in scores:
            return None
        held_in = "score" if "score" in element and "value" not in element else "value"
        valued = valued or held_in in element
        scores[name] = element.get(held_in)
        scores.update({f"{name}.{key}": value for key, value in element.items() if key not in ("name", held_in)})
    return scores if valued else None


def is_within(path: str, parent: str) -> bool:
    return path == parent or path.startswith(parent + ".")


def ancestors(path: str) -> list[str]:
    """The paths above a field, outermost first."""
    return [path[:end] for end, letter in enumerate(path) if letter == "." and end]
