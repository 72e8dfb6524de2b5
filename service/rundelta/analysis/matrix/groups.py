"""Sorts runs into groups, and their items into cases under one key."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rundelta.meaning.cases.grouping import Cases, group_cases
from rundelta.meaning.cases.keys import choose_key
from rundelta.meaning.fields.flatten import field_values
from rundelta.meaning.names.fields import plain_name, words
from rundelta.meaning.reading import Mishap, Side
from rundelta.model.columns.column import Digests, Flags, combined, distinct
from rundelta.model.columns.values import canonical_text
from rundelta.model.field_paths import split_list
from rundelta.model.problems import bad_parameter, unknown_name
from rundelta.model.runs import Run, printable
from rundelta.model.settings import Settings

MODEL = "model"
MOST_PARTS = 50

_JUDGES = frozenset(("judge", "judges", "grader", "graders", "grading", "scorer", "scorers", "evaluator"))
_OWN_GROUPINGS = ("run", "config", "suite", "folder")
_PROVIDER = "provider"
_MOSTLY_ERRORS = 0.5


@dataclass(frozen=True)
class Entry:
    """A run, as it is given to a matrix."""

    run: Run
    side: Side
    name: str  # No other entry has it.
    declared: Settings  # What `side` was made with.

    @cached_property
    def stated(self) -> dict[str, Any]:
        """What the file and its view say about the whole run."""
        return (self.run.revision.metadata if self.run.revision else {}) | self.run.declared.metadata

    @cached_property
    def stated_fields(self) -> dict[str, Any]:
        return {field: values[0] for field, values in field_values([self.stated], ()).items()}

    def setting(self, field: str) -> Any:
        """What is stated, or else the one value that the items give."""
        if field in self.stated_fields:
            return self.stated_fields[field]
        stats = self.side.profile.fields.get(field)
        if stats is None or stats.only_digest is None:
            return None
        first = np.flatnonzero(self.side.table.column(field).present())[:1]
        return next(iter(self.side.table.texts(field, first)), None)


@dataclass(frozen=True)
class Member:
    """A run in a group. A file that holds several groups' items is a member of each."""

    entry: Entry
    cases: Cases
    is_whole: bool = True

    @property
    def side(self) -> Side:
        return self.entry.side


@dataclass(frozen=True)
class Group:
    name: str
    members: list[Member]

    @cached_property
    def digests(self) -> Digests:
        return union([member.cases.digests for member in self.members])

    @cached_property
    def errors(self) -> int:
        """How many items have an error in place of a result."""
        return sum(int((each.side.mishaps()[each.cases.items] == Mishap.ERROR).sum()) for each in self.members)

    @property
    def error_share(self) -> float:
        return self.errors / max(1, sum(len(member.cases.items) for member in self.members))

    @property
    def is_broken(self) -> bool:
        return self.error_share >= _MOSTLY_ERRORS


@dataclass(frozen=True)
class Grouping:
    key: tuple[str, ...]
    groups: list[Group]  # In the order of their first runs.
    unlabelled: list[Entry]  # These lack a value to group by, and stand alone.
    mixed: list[Entry]  # These hold several values, each on other cases.

    @property
    def members(self) -> list[Member]:
        return [member for group in self.groups for member in group.members]

    @cached_property
    def digests(self) -> Digests:
        return union([group.digests for group in self.groups])


def union(every: Sequence[Digests]) -> Digests:
    if not every:
        return np.empty(0, np.uint64)
    others = [digests for digests in every[1:] if not np.array_equal(digests, every[0])]
    return distinct(np.concatenate([every[0], *others])) if others else every[0]


def group_runs(entries: Sequence[Entry], group_by: str) -> Grouping:
    known = dict.fromkeys(field for entry in entries for field in (*entry.stated_fields, *entry.side.profile.fields))
    wanted = split_list([group_by], known)
    if not wanted:
        raise bad_parameter("group_by names no field.", "Give it as in group_by=model.")
    for name in wanted:
        is_known = name in (MODEL, *_OWN_GROUPINGS) or _field_named(name, known)
        if entries and not is_known:
            raise unknown_name("field", name, [*known, *_OWN_GROUPINGS])
    found_key = _shared_key([entry.side for entry in entries])
    labels = [[_label(entry, name, found_key) for name in wanted] for entry in entries]
    varying = {label.field for row in labels for label in row if isinstance(label, _Varying)}
    key = tuple(field for field in found_key if field not in varying)

    groups: dict[str, list[Member]] = {}
    unlabelled, mixed = [], []
    for entry, row in zip(entries, labels, strict=True):
        whole = Member(entry, group_cases(entry.side, key))
        if not any(row):
            unlabelled.append(entry)
            continue
        parts = list(_parts(whole, row, key))
        if len(parts) > 1 and not _repeat_cases([member for _, member in parts]):
            mixed.append(entry)
            parts = [(" + ".join(sorted(name for name, _ in parts)), whole)]
        for name, member in parts:
            groups.setdefault(name, []).append(member)
    for entry in unlabelled:
        name = f"{entry.name} (run)" if entry.name in groups else entry.name
        groups[name] = [Member(entry, group_cases(entry.side, key))]
    return Grouping(key, [Group(*each) for each in groups.items()], unlabelled, mixed)


def _shared_key(sides: list[Side]) -> tuple[str, ...]:
    """Only two runs at a time can show that a field merely counts rows."""
    filled = [side for side in sides if side.table.count]
    key = choose_key(filled)
    if not key.fields and len(filled) > 2:
        filled = _without_strays(filled)
        key = choose_key(filled)
    pairs = (choose_key([filled[0], other]) for other in filled[1:]) if key.fields else ()
    return next((pair for pair in pairs if pair.distrusted == key.fields[0]), key).fields


def _without_strays(sides: list[Side]) -> list[Side]:
    """A file that lacks the key of most runs must not leave those to pair by position."""
    own = Counter(field for side in sides for field in choose_key([side]).fields[:1])
    having = [side for field, _ in own.most_common(1) for side in sides if field in side.profile.fields]
    return having if 2 * len(having) > len(sides) else sides


@dataclass(frozen=True)
class _Varying:
    """A field whose value differs from item to item."""

    field: str


def _label(entry: Entry, name: str, key: tuple[str, ...]) -> str | _Varying:
    run = entry.run
    own = {"run": entry.name, "config": run.declared.config, "suite": run.suite_name, "folder": printable(run.folder)}
    if name in ("run", "config") and own[name]:
        return str(own[name])
    stated = {field: value for field, value in entry.stated_fields.items() if canonical_text(value)}
    if field := _field_named(name, stated):
        return canonical_text(stated[field])
    fields = {each: stats for each, stats in entry.side.profile.fields.items() if stats.filled}
    if field := _field_named(name, fields):
        return entry.setting(field) or _Varying(field)
    # A file that puts each case to several providers, and names no model, means models by them.
    if name == MODEL and _PROVIDER in key and _PROVIDER in fields and not entry.setting(_PROVIDER):
        return _Varying(_PROVIDER)
    return own.get(name) or ("." if name == "folder" else "")


def _field_named(name: str, fields: Mapping[str, Any]) -> str | None:
    """`model` will do for `Model`, `model_name` and `config.model`, but never for `judge.model`."""
    if name in fields:
        return name
    spellings = [plain_name(name) + ending for ending in ("", "_name", "_id")]
    found = []
    for field in fields:
        parts = field.split(".")
        for depth in range(len(parts)):
            ending = plain_name(".".join(parts[depth:]))
            if ending and ending in spellings and _JUDGES.isdisjoint(words(".".join(parts[:depth]))):
                found.append((depth, spellings.index(ending), field))
    return min(found)[2] if found else None


def _parts(whole: Member, labels: list[str | _Varying], key: tuple[str, ...]) -> Iterator[tuple[str, Member]]:
    table = whole.side.table
    fields = [label.field for label in labels if isinstance(label, _Varying)]
    if not fields:
        yield _joined([str(label) for label in labels]), whole
        return
    digests = combined([table.column(field).digests() for field in fields])
    firsts = np.sort(np.unique(digests, return_index=True)[1])
    if len(firsts) > MOST_PARTS:
        detail = f"{' with '.join(fields)} has {len(firsts):,} values in {whole.entry.name}, too many to group by."
        raise bad_parameter(detail, "Group by what describes a whole run, or by run.")
    texts = {field: table.texts(field, firsts) for field in fields}
    for place, first in enumerate(firsts):
        name = _joined([texts[label.field][place] if isinstance(label, _Varying) else label for label in labels])
        cases = _only(whole.cases, digests == digests[first], by_position=not key)
        yield name, whole if len(firsts) == 1 else replace(whole, cases=cases, is_whole=False)


def _joined(values: list[str]) -> str:
    return " / ".join(value or "(none)" for value in values)


def _only(cases: Cases, wanted: Flags, by_position: bool) -> Cases:
    items = cases.items[wanted[cases.items]]
    if by_position:
        return Cases(np.arange(1, len(items) + 1, dtype=np.uint64), items, None, 0)
    sizes = cases.count(wanted)
    starts = (np.cumsum(sizes) - sizes)[sizes > 0].astype(np.int32)
    return Cases(cases.digests[sizes > 0], items, None if len(starts) == len(items) else starts, 0)


def _repeat_cases(parts: list[Member]) -> bool:
    """A file that puts the same cases to several models, and not one run whose cases a router shared out."""
    sizes = [len(part.cases) for part in parts]
    together = len(union([part.cases.digests for part in parts]))
    return sum(sizes) >= 1.5 * together
