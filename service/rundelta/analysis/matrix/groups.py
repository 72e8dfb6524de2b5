"""Sorts runs into groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rundelta.meaning.cases.grouping import Cases
from rundelta.meaning.configuration import MODEL, PROVIDER, field_named
from rundelta.meaning.reading import RunReading, Soundness
from rundelta.meaning.systems import parts_by_row, systems_field
from rundelta.meaning.totals import RunValue, run_value
from rundelta.model.columns.column import Digests, distinct
from rundelta.model.columns.values import canonical_text
from rundelta.model.field_paths import split_list
from rundelta.model.metrics import Metric
from rundelta.model.problems import bad_parameter, unknown_name
from rundelta.model.runs import Run, printable

_OWN_GROUPINGS = ("run", "config", "suite", "folder")


@dataclass(frozen=True)
class Member:
    """A run in a group."""

    run: Run
    reading: RunReading
    name: str  # No other run of the matrix has it.
    cases: Cases

    def value(self, metric: Metric) -> RunValue:
        return run_value(self.reading, self.cases, metric)

    @property
    def soundness(self) -> Soundness:
        return self.reading.soundness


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
    unlabelled: list[Member]  # These lack a value to group by, and stand alone.
    mixed: list[Member]  # These hold several values, each on other cases.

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


def group_runs(runs: Sequence[Member], key: tuple[str, ...], group_by: str) -> Grouping:
    readings = [member.reading for member in runs]
    known = dict.fromkeys(f for run in readings for f in (*run.configuration.stated_fields, *run.profile.fields))
    wanted = split_list([group_by], known)
    if not wanted:
        raise bad_parameter("group_by names no field.", "Give it as in group_by=model.")
    for name in wanted:
        is_known = name in (MODEL, *_OWN_GROUPINGS) or field_named(name, known)
        if runs and not is_known:
            raise unknown_name("field", name, [*known, *_OWN_GROUPINGS])
    groups: dict[str, list[Member]] = {}
    unlabelled, mixed = [], []
    for member in runs:
        labels = [_values(member, name) for name in wanted]
        mixed += [member] if max(map(len, labels)) > 1 else []
        if any(map(any, labels)) or member.run.part:
            groups.setdefault(" / ".join(" + ".join(each) or "(none)" for each in labels), []).append(member)
        else:
            unlabelled.append(member)
    groups |= {f"{member.name} (run)" if member.name in groups else member.name: [member] for member in unlabelled}
    sound = {name: [member for member in every if not member.soundness.crashed] for name, every in groups.items()}
    counted = sound if any(sound.values()) else groups
    return Grouping(key, [Group(name, every, counted[name]) for name, every in groups.items()], unlabelled, mixed)


def varying_fields(run: RunReading, group_by: str) -> list[str]:
    """Those to group by whose values differ from item to item."""
    stated = [field for field, value in run.configuration.stated_fields.items() if canonical_text(value)]
    wanted = (
        name for name in split_list([group_by], run.profile.fields) if name != "run" and not field_named(name, stated)
    )
    fields = filter(None, (systems_field(run.table, name) for name in wanted))
    return [field for field in fields if run.profile.fields[field].only_digest is None]


def _values(member: Member, name: str) -> list[str]:
    run, table, configuration = member.run, member.reading.table, member.reading.configuration
    own = {"run": member.name, "config": run.declared.config, "suite": run.suite_name, "folder": printable(run.folder)}
    if name in ("run", "config") and own[name]:
        return [str(own[name])]
    stated = {field: text for field, value in configuration.stated_fields.items() if (text := canonical_text(value))}
    part = dict(run.part)
    if field := field_named(name, known := stated | part) or (PROVIDER if name == MODEL and PROVIDER in part else None):
        return [known[field]]
    if field := field_named(name, [field for field, stats in table.profile.fields.items() if stats.filled]):
        return (
            [value]
            if (value := configuration.value(field))
            else sorted(each[0][1] for each in parts_by_row(table, [field]))
        )
    return [own.get(name) or ("." if name == "folder" else "")]
