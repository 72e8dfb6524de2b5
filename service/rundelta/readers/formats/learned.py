"""Decodes items straight into their fields, by a shape learned from earlier items of the same file.

A decoder that knows the names builds no dict and checks each type as it goes, which halves the cost of an item.
It refuses whatever it has not seen, so its result is always that of the general decoder.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import chain
from operator import iadd
from types import NoneType
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec.structs import astuple

from rundelta.meaning.fields.flatten import Members, members_of
from rundelta.model.columns.encoding import Known, Values
from rundelta.model.columns.values import LARGEST_EXACT, SHORT_TEXT
from rundelta.model.jsontext import Item

_MAX_MEMBERS = 200
_MAX_DEPTH = 4
_TEXTS, _BOOLEANS, _NUMBERS = (frozenset((*types, NoneType)) for types in ((str,), (bool,), (int, float)))
_EXACT_INTEGER = Annotated[int, msgspec.Meta(ge=-LARGEST_EXACT, le=LARGEST_EXACT)]
_SHORT_TEXT = Annotated[str, msgspec.Meta(min_length=1, max_length=SHORT_TEXT)]
_LONG_TEXT = Annotated[str, msgspec.Meta(min_length=SHORT_TEXT + 1)]

# Reads a row that the decoder refused. None if it holds no item.
Reread = Callable[[int], Item | None]


class _Leaf(NamedTuple):
    annotation: Any
    types: frozenset[type] | None = None
    known: Known | None = None


class _Node:
    """What one place in the items has held so far."""

    def __init__(self) -> None:
        self.struct: Any = None
        self._leaf = _Leaf(Any)
        self._types: set[type] = {NoneType}
        self._members: dict[str, _Node] | None = {}  # None once it has proved to be a map, with ever new names.
        self._text_lengths: set[int] = set()  # The least and the greatest.
        self._has_wide_integers = False

    def learn(self, seen: Values, depth: int = 0) -> None:
        self._types |= seen.types
        if str in seen.types:
            lengths = [*self._text_lengths, *(len(value) for value in seen.values if type(value) is str)]
            self._text_lengths = {min(lengths), max(lengths)}
        if int in seen.types:
            self._has_wide_integers |= any(type(value) is int and abs(value) > LARGEST_EXACT for value in seen.values)
        if self._members is None or dict not in seen.types:
            return
        objects = [value for value in seen.values if type(value) is dict]
        names = dict.fromkeys(chain(self._members, chain.from_iterable(objects)))
        if len(names) > _MAX_MEMBERS or depth == _MAX_DEPTH or not all(map(_needs_no_escape, names)):
            self._members = None
            return
        for name, member in members_of(objects, names).items():
            self._members.setdefault(name, _Node()).learn(member, depth + 1)

    def settle(self) -> Any:
        """The type to decode this place as, until `settle` is called again."""
        if not self._members or self._types != {dict, NoneType}:
            self.struct, self._leaf = None, self._as_leaf()
            return self._leaf.annotation
        fields = [
            (f"member_{place}", node.settle(), msgspec.field(default=None, name=name))
            for place, (name, node) in enumerate(self._members.items())
        ]
        self.struct = msgspec.defstruct("Learned", fields, gc=False, forbid_unknown_fields=True)
        return self.struct | None

    def _as_leaf(self) -> _Leaf:
        if self._types == _TEXTS and min(self._text_lengths) > SHORT_TEXT:
            return _Leaf(_LONG_TEXT | None, _TEXTS, "long text")
        if self._types == _TEXTS and min(self._text_lengths) and max(self._text_lengths) <= SHORT_TEXT:
            return _Leaf(_SHORT_TEXT | None, _TEXTS, "short text")
        if self._types == _TEXTS:
            return _Leaf(str | None, _TEXTS, "text")
        if self._types == _BOOLEANS:
            return _Leaf(bool | None, _BOOLEANS, "exact")
        if {NoneType} < self._types <= _NUMBERS and not self._has_wide_integers:
            return _Leaf(_EXACT_INTEGER | float | None, _NUMBERS, "exact")
        return _Leaf(Any)

    def members(self, structs: Sequence[Any]) -> Members:
        assert self._members
        try:
            cells = reduce(iadd, map(astuple, structs), list[Any]())
        except TypeError:
            absent = self.struct()
            cells = reduce(iadd, map(astuple, [absent if each is None else each for each in structs]), list[Any]())
        width = len(self._members)
        return {name: node._split(cells[at::width]) for at, (name, node) in enumerate(self._members.items())}

    def _split(self, values: Sequence[Any]) -> Values | Members:
        if self.struct:
            return self.members(values)
        _, types, known = self._leaf
        return Values(values, types, known) if types else Values.of(values)


def _needs_no_escape(name: str) -> bool:
    return name.isprintable() and '"' not in name and "\\" not in name


def _structs(decoder: msgspec.json.Decoder[Any], bodies: list[bytes], reread: Reread) -> list[Any]:
    structs: list[Any] = []
    rest, dropped = iter(bodies), 0
    while True:
        try:
            structs.extend(map(decoder.decode, rest))  # What came before an error stays.
            return structs
        except (ValueError, RecursionError):
            row = len(structs) + dropped
        if (item := reread(row)) is None:
            dropped += 1
        else:
            structs.append(msgspec.convert(item, decoder.type))


class LearnedDecoder:
    def __init__(self) -> None:
        self._root = _Node()
        self._decoder: msgspec.json.Decoder[Any] | None = None
        self._unlearned: Sequence[Item] = ()

    def learn(self, items: Sequence[Item]) -> None:
        """From items that the general decoder read. Nothing is done until more come, so a short file pays nothing."""
        self._unlearned = items

    def decode(self, bodies: list[bytes], reread: Reread) -> Members | None:
        """None unless each item fits. A line with a NaN, say, or with no item costs only its own `reread`."""
        if self._unlearned:
            self._root.learn(Values(self._unlearned, {dict}))
            self._root.settle()
            self._decoder = self._root.struct and msgspec.json.Decoder(self._root.struct)
            self._unlearned = ()
        try:
            return self._root.members(_structs(self._decoder, bodies, reread)) if self._decoder else None
        except msgspec.ValidationError:
            return None
