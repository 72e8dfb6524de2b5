"""From a matrix's query to its runs, grouped and measured."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import msgspec
from xxhash import xxh3_128_digest

from rundelta.analysis.matrix.groups import Grouping, Member, group_runs, is_auto, varying_fields
from rundelta.analysis.matrix.standings import Standings, find_standings
from rundelta.meaning.configuration import MODEL
from rundelta.meaning.problems import absent_declarations
from rundelta.meaning.systems import parts_by_row, repeat_cases
from rundelta.meaning.together import JointReading, shared_settings
from rundelta.meaning.totals import with_totals
from rundelta.meaning.variation import system_fields
from rundelta.model.field_paths import resolve
from rundelta.model.metrics import Metric
from rundelta.model.problems import Refusal, bad_parameter
from rundelta.model.runs import Run
from rundelta.model.settings import Settings
from rundelta.queries.context import Context
from rundelta.queries.matrix.parameters import AnyMatrixQuery
from rundelta.queries.matrix.selection import RunSelection
from rundelta.queries.paging import Cursor, stale_cursor
from rundelta.readers.registry import DIRECTORY_FILE
from rundelta.replies.matrix import MatrixWarning
from rundelta.store.snapshot import Snapshot

T = TypeVar("T")

_LEFT_OUT_LISTED = 10


@dataclass
class OpenMatrix:
    """Valid only while its snapshot is open."""

    context: Context
    query: AnyMatrixQuery
    runs: list[Member]
    joint: JointReading
    settings: Settings
    left_out: list[MatrixWarning]
    complete: bool

    @cached_property
    def grouping(self) -> Grouping:
        return group_runs(self.runs, self.joint.key.fields, self.query.group_by)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return with_totals(self.joint)

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """Equal only where every figure is."""
        groups = [(group.name, *(member.name for member in group.members)) for group in self.grouping.groups]
        return (self.query.group_by, self.joint.identity, *groups)

    @cached_property
    def standings(self) -> Standings:
        primary = self.joint.settings.primary
        if self.query.primary and self.metrics:
            primary = resolve("metric", self.query.primary, self.metrics)
            if self.metrics[primary].direction == "unknown":
                detail = f"It is not known whether more {primary} is better, so it cannot rank the groups."
                raise bad_parameter(detail, "Declare its direction under `metrics` in rundelta.toml.")
        return self.context.service.memo.get(
            ("standings", self.identity, primary),
            lambda: find_standings(self.grouping, list(self.metrics.values()), primary, self.joint),
        )


@contextmanager
def open_matrix(context: Context, query: AnyMatrixQuery, selection: RunSelection) -> Iterator[OpenMatrix]:
    with context.service.index.snapshot() as snapshot:
        yield _opened(context, snapshot, query, _current(snapshot, selection), selection.unscored)


def from_matrix(
    context: Context, query: AnyMatrixQuery, selection: RunSelection, name: Hashable, work: Callable[[OpenMatrix], T]
) -> T:
    """What `work` makes of the matrix, which is opened only if a run's record has changed since it last did.

    A record holds a run's revision and all its settings. `work` must read nothing else that can change.
    """
    with context.service.index.snapshot() as snapshot:
        current = _current(snapshot, selection)
        asked = query.group_by, query.key, query.pass_field, query.primary
        state = xxh3_128_digest(msgspec.json.encode((current, selection.unscored, asked)))
        return context.service.memo.get(
            (name, state), lambda: work(_opened(context, snapshot, query, current, selection.unscored))
        )


def _current(snapshot: Snapshot, selection: RunSelection) -> list[Run]:
    return [run for each in selection.runs if (run := snapshot.run(each.id)) and not run.ignored]


def _opened(
    context: Context, snapshot: Snapshot, query: AnyMatrixQuery, current: list[Run], unscored: Sequence[str]
) -> OpenMatrix:
    """A run that cannot be used is left out with a warning, and the rest are still compared."""
    usable, left_out = _usable(current)
    asked = context.settings(snapshot, usable, query.key, query.pass_field)
    settings = asked.over(shared_settings(usable))
    for run, reading in zip(list(usable), context.read(snapshot, usable, settings).runs, strict=True):
        absent = absent_declarations(run, reading, asked.over(run.declared))
        if run.state != "indexing" and (problem := next(absent, None)):
            left_out.append(f"{run.path} is left out. {problem.detail}")
            usable.remove(run)
    cause = f"It has no {DIRECTORY_FILE}: it is still running, or was never scored."
    left_out += [f"{path} is left out. {cause}" for path in unscored]
    usable = [part for run in usable for part in _systems(context, snapshot, run, settings, query.group_by)]
    joint = context.read(snapshot, usable, settings)
    more = [f"{len(left_out) - _LEFT_OUT_LISTED:,} more runs are left out."] if left_out[_LEFT_OUT_LISTED:] else []
    warnings = [MatrixWarning("left_out", detail) for detail in (*left_out[:_LEFT_OUT_LISTED], *more)]
    complete = all(run.state != "indexing" for run in current)
    return OpenMatrix(context, query, _named(usable, joint), joint, settings, warnings, complete)


@contextmanager
def reopen_matrix(context: Context, query: AnyMatrixQuery, cursor: Cursor) -> Iterator[OpenMatrix]:
    """The runs as a cursor's first page saw them."""
    with context.service.index.snapshot() as snapshot:
        runs = [run for held in cursor.runs if (run := snapshot.run(held.run))]
        if len(runs) < len(cursor.runs):
            raise stale_cursor("A run was deleted")
        cursor.check(runs)
        joint = context.read(snapshot, runs, cursor.settings, [held.count for held in cursor.runs])
        yield OpenMatrix(context, query, _named(runs, joint), joint, cursor.settings, [], cursor.complete)


def _systems(context: Context, snapshot: Snapshot, run: Run, settings: Settings, group_by: str) -> list[Run]:
    """A file that puts the same cases to several groups is a run for each."""
    (reading,) = context.read(snapshot, [run], settings).runs
    if run.part:
        return [run]

    def split(fields: list[str]) -> list[Run]:
        parts = list(map(run.only, parts_by_row(reading.table, fields))) if fields else []
        return parts if parts and repeat_cases(context.read(snapshot, parts, settings).cases) else []

    fields = varying_fields(reading, MODEL if is_auto(group_by) else group_by)
    if not is_auto(group_by):
        return split(fields) or [run]
    parts = split(fields)
    fields = fields if parts else []
    for field in system_fields(reading):
        # One that only sorts the cases into kinds would leave each part with its own few.
        with suppress(Refusal):
            if len(finer := split([*fields, field])) > len(parts) and split([field]):
                fields, parts = [*fields, field], finer
    return parts or [run]


def _usable(runs: Sequence[Run]) -> tuple[list[Run], list[str]]:
    kept: dict[tuple[bytes, bytes, str], Run] = {}
    left_out = []
    for run in runs:
        place = run.root, run.folder, run.name

        if run.state == "failed" or not (run.items or run.hints.reported):
            reason = "It is still being read." if run.state == "indexing" else "It has no items."
            left_out.append(f"{run.path} is left out. {run.problems[0].detail if run.problems else reason}")
        elif place in kept:
            left_out.append(f"{run.path} is left out, as {kept[place].path} in another format.")
        else:
            kept[place] = run
    return list(kept.values()), left_out


def _named(runs: Sequence[Run], joint: JointReading) -> list[Member]:
    """Runs of one name go by their paths, and those of one path by their ids too."""
    names, paths = Counter(run.name for run in runs), Counter(run.path for run in runs)
    return [
        Member(
            run, reading, run.name if names[run.name] == 1 else run.path + f" ({run.id})" * (paths[run.path] > 1), cases
        )
        for run, reading, cases in zip(runs, joint.runs, joint.cases, strict=True)
    ]
