"""Sorts runs into groups, and their items into cases under one key."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rundelta.meaning.cases.grouping import Cases, group_cases
from rundelta.meaning.configuration import MODEL, PROVIDER, field_named
from rundelta.meaning.reading import RunReading, Soundness
from rundelta.meaning.totals import RunValue, run_value
from rundelta.model.columns.column import Digests, Flags, combined, distinct
from rundelta.model.columns.values import canonical_text
from rundelta.model.field_paths import split_list
from rundelta.model.metrics import Metric
from rundelta.model.problems import bad_parameter, unknown_name
from rundelta.model.runs import Run, printable

MOST_PARTS = 50

_OWN_GROUPINGS = ("run", "config", "suite", "folder")


@dataclass(frozen=True)
class NamedRun:
    run: Run
    reading: RunReading
    name: str  # No other run of the matrix has it.

    def with_cases(self, cases: Cases) -> "Member":
        return Member(self.run, self.reading, self.name, cases)


@dataclass(frozen=True)
class Member(NamedRun):
    """A run in a group. A file that holds several groups' items is a member of each."""

    cases: Cases

    def value(self, metric: Metric) -> RunValue:
        return run_value(self.reading, self.cases, metric)

    @cached_property
    def soundness(self) -> Soundness:
        is_whole = len(self.cases.items) == self.reading.table.count
        return self.reading.soundness if is_whole else self.reading.soundness_of(self.cases.items)


@dataclass(frozen=True)
class Group:
    name: str
    every: list[Member]
    members: list[Member]  # Those that its figures rest on: no crashed one, unless the whole matrix has no other.

    @cached_property
    def digests(self) -> Digests:
        return union([member.cases.digests for member in self.members])

    @property
    def error_share(self) -> float:
        return sum(m.soundness.failed_to_run for m in self.every) / max(1, sum(len(m.cases.items) for m in self.every))


@dataclass(frozen=True)
class Grouping:
    key: tuple[str, ...]
    groups: list[Group]  # In the order of their first runs.
    unlabelled: list[NamedRun]  # These lack a value to group by, and stand alone.
    mixed: list[NamedRun]  # These hold several values, each on other cases.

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


def group_runs(runs: Sequence[NamedRun], found_key: tuple[str, ...], group_by: str) -> Grouping:
    readings = [named.reading for named in runs]
    known = dict.fromkeys(f for run in readings for f in (*run.configuration.stated_fields, *run.profile.fields))
    wanted = split_list([group_by], known)
    if not wanted:
        raise bad_parameter("group_by names no field.", "Give it as in group_by=model.")
    for name in wanted:
        is_known = name in (MODEL, *_OWN_GROUPINGS) or field_named(name, known)
        if runs and not is_known:
            raise unknown_name("field", name, [*known, *_OWN_GROUPINGS])
    labels = [[_label(named, name, found_key) for name in wanted] for named in runs]
    varying = {label.field for row in labels for label in row if isinstance(label, _Varying)}
    key = tuple(field for field in found_key if field not in varying)

    groups: dict[str, list[Member]] = {}
    unlabelled, mixed = [], []
    for named, row in zip(runs, labels, strict=True):
        whole = named.with_cases(group_cases(named.reading, key))
        if not any(row):
            unlabelled.append(named)
            continue
        parts = list(_parts(whole, row, key))
        if len(parts) > 1 and not _repeat_cases([member for _, member in parts]):
            mixed.append(named)
            parts = [(" + ".join(sorted(name for name, _ in parts)), whole)]
        for name, member in parts:
            groups.setdefault(name, []).append(member)
    for named in unlabelled:
        name = f"{named.name} (run)" if named.name in groups else named.name
        groups[name] = [named.with_cases(group_cases(named.reading, key))]
    sound = {name: [member for member in every if not member.soundness.crashed] for name, every in groups.items()}
    counted = sound if any(sound.values()) else groups
    return Grouping(key, [Group(name, every, counted[name]) for name, every in groups.items()], unlabelled, mixed)


@dataclass(frozen=True)
class _Varying:
    """A field whose value differs from item to item."""

    field: str


def _label(named: NamedRun, name: str, key: tuple[str, ...]) -> str | _Varying:
    run, configuration = named.run, named.reading.configuration
    own = {"run": named.name, "config": run.declared.config, "suite": run.suite_name, "folder": printable(run.folder)}
    if name in ("run", "config") and own[name]:
        return str(own[name])
    stated = {field: value for field, value in configuration.stated_fields.items() if canonical_text(value)}
    if field := field_named(name, stated):
        return canonical_text(stated[field])
    fields = {field: stats for field, stats in named.reading.profile.fields.items() if stats.filled}
    if field := field_named(name, fields):
        return configuration.value(field) or _Varying(field)
    # A file that puts each case to several providers, and names no model, means models by them.
    if name == MODEL and PROVIDER in key and PROVIDER in fields and not configuration.value(PROVIDER):
        return _Varying(PROVIDER)
    return own.get(name) or ("." if name == "folder" else "")


def _parts(whole: Member, labels: list[str | _Varying], key: tuple[str, ...]) -> Iterator[tuple[str, Member]]:
    table = whole.reading.table
    fields = [label.field for label in labels if isinstance(label, _Varying)]
    if not fields:
        yield _joined([str(label) for label in labels]), whole
        return
    digests = combined([table.column(field).digests() for field in fields])
    firsts = np.sort(np.unique(digests, return_index=True)[1])
    if len(firsts) > MOST_PARTS:
        detail = f"{' with '.join(fields)} has {len(firsts):,} values in {whole.name}, too many to group by."
        raise bad_parameter(detail, "Group by what describes a whole run, or by run.")
    texts = {field: table.texts(field, firsts) for field in fields}
    for place, first in enumerate(firsts):
        name = _joined([texts[label.field][place] if isinstance(label, _Varying) else label for label in labels])
        cases = _only(whole.cases, digests == digests[first], by_position=not key)
        yield name, whole if len(firsts) == 1 else whole.with_cases(cases)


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
