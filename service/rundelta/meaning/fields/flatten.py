"""Splits items into fields: one list of values for each dotted path."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from operator import contains, itemgetter
from types import NoneType
from typing import Any

from rundelta.meaning.fields.conversations import STEPS, conversation, may_be_spelled, may_hold_conversations
from rundelta.meaning.names.fields import ASSERTION_LISTS, names_a_reason, plain_name, words
from rundelta.meaning.names.reasons import JUDGE_FAILED, judge_failures
from rundelta.model.columns.encoding import Encoded, Values
from rundelta.model.field_paths import ancestors
from rundelta.model.jsontext import Item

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


# Objects given member by member. A reader that has them in this form need not build a dict for each.
Members = Mapping[str, "Values | Encoded | Members"]


def members_of(objects: Sequence[Item], names: Iterable[str]) -> dict[str, Values]:
    return {name: Values.of(list(map(dict.get, objects, repeat(name)))) for name in names}


def names_to_keep_as_values(names: Collection[str]) -> set[str]:
    """Those of an object's members that must not be given as Encoded, nor anything below them.

    More fields may come of their texts, or their paths may be spelled in two ways.
    """
    kept = {name for name in names if names_a_reason(name) or may_be_spelled(words(name))}
    for name in names:
        if above := [each for each in ancestors(name) if each in names]:
            kept.update(above, [name])
    return kept


def flatten(items: Sequence[Item] | Members, shape: Shape) -> dict[str, Values | Encoded]:
    """Each field's values. Adds what it finds to `shape`, but for the objects that come as Members."""
    top: Members
    if isinstance(items, Mapping):
        top = {name: items[name] for name in _top_names([items], shape)}
    else:
        top = members_of(items, _top_names(items, shape))
    found: dict[str, Values | Encoded] = {}
    places: dict[str, tuple[int, ...]] = {}
    steps: set[str] = set()  # What a conversation was read as is not read again.
    # Outer objects go first, so that it is the inner ones that get folded.
    waiting: deque[tuple[str, Members, tuple[int, ...]]] = deque([("", top, ())])
    while waiting:
        prefix, members, above = waiting.popleft()
        for place, (name, member) in enumerate(members.items()):
            path = prefix + name
            places[path] = (*above, place)
            if isinstance(member, Encoded):
                found[path] = member
                continue
            if not isinstance(member, Values):
                waiting.append((path + ".", member, places[path]))
                continue
            values, types, _ = member
            if str in types and names_a_reason(name) and (failures := judge_failures(values)):
                waiting.append((path + ".", {JUDGE_FAILED: Values.of(failures)}, places[path]))
            is_nested = dict in types or list in types or (str in types and may_be_spelled(words(name)))
            if is_nested and path not in steps and path not in shape.folded and len(above) + 1 < MAX_SPLIT_DEPTH:
                inner, rest = _separate(name, member)
                inner_names = dict.fromkeys(chain.from_iterable(inner))
                steps.update([f"{path}.{STEPS}"] if dict not in types else [])
                if _admit(path, inner_names, shape):
                    waiting.append((path + ".", members_of(inner, inner_names), places[path]))
                    if rest is None or (inner_names and rest.count(None) == len(rest)):
                        continue
                    member = member if rest is values else Values.of(rest)
            if isinstance(other := found.get(path), Values):  # Both {"a.b": 1} and {"a": {"b": 1}} occur.
                both = zip(other.values, member.values, strict=True)
                member = Values.of([new if old is None else old for old, new in both])
            found[path] = member
    return {path: found[path] for path in sorted(found, key=places.__getitem__)}


def field_values(
    items: Sequence[Item], folded: Iterable[str], wanted: Iterable[str] | None = None
) -> dict[str, list[Any]]:
    """`flatten` for items already indexed, which folds exactly the given objects.

    `wanted` spares the work of splitting the members that hold none of those fields.
    """
    if wanted is not None:
        members = {path for field in wanted for path in (*ancestors(field), field)}
        items = [{name: member for name, member in item.items() if name in members} for item in items]
    found = flatten(items, Shape(folded=set(folded), bounded=False))
    return {path: list(member.values) for path, member in found.items() if isinstance(member, Values)}


def _top_names(items: Sequence[Mapping[str, Any]], shape: Shape) -> Iterable[str]:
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


def _separate(name: str, member: Values) -> tuple[Sequence[Item], Sequence[Any] | None]:
    """For each value, the part that splits into fields and the part that stays."""
    values, types, _ = member
    if types == {dict}:
        return values, None
    holds_assertions = plain_name(name) in ASSERTION_LISTS
    if types <= {list, NoneType}:
        firsts = list(map(itemgetter(0), filter(None, values)))
        objects = [first for first in firsts if type(first) is dict]
        if not (holds_assertions or any(map(contains, objects, repeat("name"))) or may_hold_conversations(firsts)):
            return (), values
    inner: list[Item] = []
    rest: list[Any] = []
    for value in values:
        members, kept = _EMPTY, value
        if type(value) is dict:
            members, kept = value, None
        elif (type(value) is list or may_be_spelled(words(name))) and (parts := conversation(value)):
            members = parts
        elif type(value) is list and value and type(value[0]) is dict:
            if holds_assertions and (verdicts := [v for v in map(assertion_verdict, value) if v is not None]):
                # One that gave no result might have failed, so the others cannot pass the item.
                passed = None if all(verdicts) and any(map(_gave_no_result, value)) else all(verdicts)
                members = {"passed": passed, "criteria": sorted(filter(None, map(assertion_name, value)))}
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


def _gave_no_result(assertion: Any) -> bool:
    is_null = type(assertion) is dict and any(assertion.get(name, 0) is None for name in ("passed", "pass", "success"))
    return is_null and assertion_verdict(assertion) is None and not assertion.get("skipped")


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


def flat_items(items: Sequence[Item], folded: Iterable[str], wanted: Iterable[str] | None = None) -> list[Item]:
    """Each item as its fields' values, without those that it lacks."""
    values = field_values(items, folded, wanted)
    return [{name: each[row] for name, each in values.items() if each[row] is not None} for row in range(len(items))]
