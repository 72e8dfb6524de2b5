"""Judges a step of one conversation against a step of another."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, Literal

from xxhash import xxh3_64_intdigest

from rundelta.meaning.names.fields import plain_name
from rundelta.meaning.steps import wording
from rundelta.meaning.steps.volatile import FreshIds, same_chosen_times
from rundelta.model.columns.values import canonical_text
from rundelta.model.jsontext import Item, loads

# From the least difference to the greatest.
Match = Literal["same", "reworded", "changed", "diverged"]
Verdict = tuple[Match, list[str]]  # With the names of the arguments, or of a result's members, that differ.
Path = tuple[str | int, ...]

_DEEPEST = 16
_LONGEST_READ = 100_000


class Sameness:
    """Give it results in the order of the conversation: they tell it which fresh ids belong together."""

    def __init__(self, sides: Sequence[Sequence[Item]], given: Sequence[str] = ("", "")) -> None:
        """`given` is what each run was told outside its steps, such as its system prompt."""
        self._leaves = {id(step): dict(_leaves_of(step)) for steps in sides for step in steps}
        # Where an agent writes its actions as text, their results come back as the user's messages.
        self._answered = {
            id(step)
            for steps in sides
            for step, following in pairwise(steps)
            if step["role"] == "assistant" != following["role"]
        }
        self._ids = FreshIds([self._texts(told, steps) for told, steps in zip(given, sides, strict=True)])

    def _texts(self, told: str, steps: Sequence[Item]) -> Iterator[tuple[str, bool]]:
        """With the names of members, since a result may list things by their ids."""
        yield told[:_LONGEST_READ], True
        for step in steps:
            leaves = self._leaves[id(step)]
            names = {part for path in leaves for part in path if isinstance(part, str)}
            yield "\n".join([*leaves.values(), *sorted(names)]), step["role"] != "assistant"

    def key(self, step: Item) -> int:
        """Equal for steps that are alike to the letter, but for fresh ids and times."""
        leaves = self._leaves[id(step)].items()
        kept = ((path, self._ids.masked(text)) for path, text in leaves if not self._is_volatile(step, path, text))
        return hash((step["role"], step.get("tool"), frozenset(kept)))

    def of_calls(self, before: Item, after: Item) -> Verdict:
        if before["tool"] != after["tool"]:
            return "diverged", []
        found = {path: self._of_arguments(_name(path), old, new) for path, old, new in self._unequal(before, after)}
        for match in ("diverged", "reworded"):
            if paths := [path for path, each in found.items() if each == match]:
                return match, _members(paths)
        return "same", []

    def of_results(self, before: Item, after: Item) -> Verdict:
        differing = []
        for path, old, new in self._unequal(before, after):
            if self._is_alike(old, new):
                self._ids.learn(old, new)
            else:
                differing.append(path)
        return "changed" if differing else "same", _members(differing)

    def of_messages(self, before: Item, after: Item) -> Verdict:
        old, new = (self._leaves[id(step)][()] for step in (before, after))
        if old == new:
            return "same", []
        if not same_chosen_times(old, new):
            return "changed", []
        old, new = self._ids.masked(old), self._ids.masked(new)
        if id(before) in self._answered and wording.written_actions(old) != wording.written_actions(new):
            return "diverged", []
        return "same" if wording.same_words(old, new) else "reworded" if wording.same_facts(old, new) else "changed", []

    def _unequal(self, before: Item, after: Item) -> Iterator[tuple[Path, str, str]]:
        olds, news = self._leaves[id(before)], self._leaves[id(after)]
        for path in olds | news:
            old, new = olds.get(path, ""), news.get(path, "")
            if old != new and not all(self._is_volatile(before, path, text) for text in (old, new)):
                yield path, old, new

    def _of_arguments(self, name: str, old: str, new: str) -> Match:
        if wording.is_musing(name):
            return "reworded"
        if not self._ids.agree(old, new):
            return "diverged"
        if self._is_alike(old, new):
            return "same"
        is_free = wording.is_free_text(name, old) and wording.is_free_text(name, new) and same_chosen_times(old, new)
        return "reworded" if is_free and wording.is_rewording(*map(self._ids.masked, (old, new))) else "diverged"

    def _is_alike(self, old: str, new: str) -> bool:
        return self._ids.masked(old) == self._ids.masked(new) and same_chosen_times(old, new)

    def _is_volatile(self, step: Item, path: Path, text: str) -> bool:
        return self._ids.is_volatile(_name(path), text, "tool" in step)


def _leaves_of(step: Item) -> Iterator[tuple[Path, str]]:
    if "tool" in step:
        return _leaves(step["arguments"], ())
    return _leaves(step["text"], ()) if step["role"] == "tool" else iter([((), _bounded(step["text"]))])


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, str]]:
    """So the order of keys, JSON inside a string, 5 for 5.0 or "5", and null for absent are no difference."""
    if type(value) is str and value.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            value = loads(value.encode())
    if type(value) in (dict, list) and len(path) < _DEEPEST:
        for name, member in value.items() if type(value) is dict else enumerate(value):
            yield from _leaves(member, (*path, name))
    elif text := canonical_text(value).rstrip():
        # One space is padding. More is indentation, which is all that some edits change.
        yield path, _bounded(text if text.startswith(("  ", "\t")) else text.lstrip())


def _bounded(text: str) -> str:
    """Looking for ids and facts in a whole file would take seconds, so it stands as a number."""
    return text if len(text) <= _LONGEST_READ else str(xxh3_64_intdigest(text.encode()))


def _name(path: Path) -> str:
    return plain_name(next((part for part in reversed(path) if isinstance(part, str)), ""))


def _members(paths: list[Path]) -> list[str]:
    return list(dict.fromkeys(path[0] for path in paths if path and isinstance(path[0], str)))
