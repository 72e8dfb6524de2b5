"""Sorts runs into groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rundelta.analysis.matrix.naming import NO_VALUE, brief, name_of, telling_fields
from rundelta.meaning.cases.grouping import Cases
from rundelta.meaning.configuration import MODEL, PROVIDER, field_named
from rundelta.meaning.reading import RunReading, Soundness
from rundelta.meaning.systems import parts_by_row, systems_field
from rundelta.meaning.totals import RunValue, run_value
from rundelta.meaning.variation import Recorded, Variation, find_variation
from rundelta.model.columns.column import Digests, distinct
from rundelta.model.columns.values import canonical_text
from rundelta.model.field_paths import split_list
from rundelta.model.metrics import Metric
from rundelta.model.problems import Refusal, bad_parameter, unknown_name
from rundelta.model.runs import Run, printable

AUTO = "auto"
_OWN_GROUPINGS = ("run", "config", "suite", "folder")
_LONGEST_VALUE = 200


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
    configuration: Recorded  # Its value of each field that differs between runs, where its own runs agree.
    differing: list[str]  # The fields in which its members do not.

    @cached_property
    def digests(self) -> Digests:
        return union([member.cases.digests for member in self.members])

    @property
    def error_share(self) -> float:
        return sum(m.soundness.failed_to_run for m in self.every) / max(1, sum(len(m.cases.items) for m in self.every))


@dataclass(frozen=True)
class Grouping:
    key: tuple[str, ...]
    by: list[str]  # What the groups are named by.
    varies: list[str]  # The fields of the configuration that differ between runs.
    groups: list[Group]  # In the order of their first runs.
    unlabelled: list[Member]  # These lack a value to group by, and stand alone.
    mixed: list[Member]  # These hold several values, each on other cases.
    # Numbers that may be settings or results: those that alone keep runs apart, and those that differ within a group.
    split_in_doubt: list[str]
    pooled_in_doubt: list[str]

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
    wanted = [MODEL] if is_auto(group_by) else _fields_named(runs, group_by)
    labels = [[_values(member, name) for name in wanted] for member in runs]
    models = [" + ".join(each[0] if wanted == [MODEL] else _model(m)) for m, each in zip(runs, labels, strict=True)]
    variation = find_variation([m.reading for m in runs], models, [m.run.declared.config for m in runs])
    if is_auto(group_by):
        wanted, names = _by_configuration(variation)
    else:
        names = [_joined(each, member) for member, each in zip(runs, labels, strict=True)]
    places: dict[str, list[int]] = {}
    for place in sorted(range(len(runs)), key=lambda place: not names[place]):
        own = runs[place].name
        places.setdefault(names[place] or (f"{own} (run)" if own in places else own), []).append(place)
    has_sound = not all(member.soundness.crashed for member in runs)
    groups = []
    for name, every in places.items():
        sound = [place for place in every if not (has_sound and runs[place].soundness.crashed)]
        differing = Variation([variation.recorded[place] for place in sound]).fields
        first = variation.recorded[(sound or every)[0]]
        shared = {f: brief(first[f], _LONGEST_VALUE) for f in variation.fields if f in first and f not in differing}
        groups.append(Group(name, [runs[p] for p in every], [runs[p] for p in sound], shared, differing))
    unlabelled = [member for member, name in zip(runs, names, strict=True) if not name]
    mixed = [member for member, each in zip(runs, labels, strict=True) if max(map(len, each)) > 1]
    split = variation.splitting_doubts() if is_auto(group_by) else []
    pooled = [field for field in variation.doubts_among(places.values()) if field not in variation.fields]
    return Grouping(key, wanted, variation.fields, groups, unlabelled, mixed, split, pooled)


def is_auto(group_by: str) -> bool:
    return group_by.strip() == AUTO


def _fields_named(runs: Sequence[Member], group_by: str) -> list[str]:
    readings = [member.reading for member in runs]
    known = dict.fromkeys(f for run in readings for f in (*run.configuration.stated_fields, *run.profile.fields))
    wanted = split_list([group_by], known)
    if not wanted:
        raise bad_parameter("group_by names no field.", "Give it as in group_by=model.")
    for name in wanted:
        is_known = name in (MODEL, *_OWN_GROUPINGS) or field_named(name, known)
        if runs and not is_known:
            raise unknown_name("field", name, [*known, *_OWN_GROUPINGS])
    return wanted


def _joined(labels: list[list[str]], member: Member) -> str:
    """Empty for a run that has none of the values."""
    parts = (" + ".join(brief(value, _LONGEST_VALUE) for value in each) or NO_VALUE for each in labels)
    return " / ".join(parts) if any(map(any, labels)) or member.run.part else ""


def _by_configuration(variation: Variation) -> tuple[list[str], list[str]]:
    """The fields that name the groups, and each run's group. A run that does not say what it tested has none."""
    known = {run: each for run, each in enumerate(variation.recorded) if variation.says_what_it_tested(run)}
    fields = telling_fields(list(known.values()), variation.fields)
    names = [""] * len(variation.recorded)
    alike: dict[str, list[Recorded]] = {}  # One run's model may be another's label.
    for run, configuration in known.items():
        others = alike.setdefault(name := name_of(configuration, fields), [])
        others += [] if configuration in others else [configuration]
        names[run] = f"{name} ({number + 1})" if (number := others.index(configuration)) else name
    return fields or ["run"], names


def _model(member: Member) -> list[str]:
    """Whatever else the runs are grouped by, a file with too many models to name must not stand in the way."""
    try:
        return _values(member, MODEL)
    except Refusal:
        return []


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
