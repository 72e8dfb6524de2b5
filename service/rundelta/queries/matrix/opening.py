"""From a matrix's query to its runs, grouped and measured."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import msgspec
from msgspec.structs import replace

from rundelta.analysis.matrix.groups import Entry, Grouping, group_runs
from rundelta.analysis.matrix.metrics import Gauge, find_gauges
from rundelta.analysis.matrix.standings import Standings, find_standings
from rundelta.model.field_paths import resolve, resolve_list, with_parents
from rundelta.model.problems import Refusal, bad_parameter
from rundelta.model.runs import Run
from rundelta.model.settings import BY_POSITION, NO_SETTINGS, Settings
from rundelta.queries.context import Context
from rundelta.queries.matrix.parameters import AnyMatrixQuery
from rundelta.queries.paging import Held
from rundelta.queries.runs.listing import absent_declarations
from rundelta.replies.matrix import MatrixWarning
from rundelta.store.snapshot import Snapshot

_LEFT_OUT_LISTED = 10


@dataclass
class OpenMatrix:
    """Valid only while its snapshot is open."""

    context: Context
    query: AnyMatrixQuery
    entries: list[Entry]
    left_out: list[MatrixWarning]
    complete: bool

    @cached_property
    def grouping(self) -> Grouping:
        return group_runs(self.entries, self.query.group_by)

    @cached_property
    def gauges(self) -> dict[str, Gauge]:
        return {gauge.name: gauge for gauge in find_gauges(self.entries)}

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """Equal only where every figure is."""
        runs = [(entry.side.identity, entry.name, msgspec.json.encode(entry.stated)) for entry in self.entries]
        groups = [(group.name, *(member.entry.name for member in group.members)) for group in self.grouping.groups]
        return (self.query.group_by, *runs, *groups)

    @cached_property
    def standings(self) -> Standings:
        primary = next(filter(None, (entry.side.settings.primary for entry in reversed(self.entries))), None)
        if self.query.primary and self.gauges:
            primary = resolve("metric", self.query.primary, self.gauges)
            if self.gauges[primary].direction == "unknown":
                detail = f"It is not known whether more {primary} is better, so it cannot rank the groups."
                raise bad_parameter(detail, "Declare its direction under `metrics` in rundelta.toml.")
        return self.context.service.memo.get(
            ("standings", self.identity, primary),
            lambda: find_standings(self.grouping, list(self.gauges.values()), primary),
        )

    @property
    def held(self) -> tuple[Held, ...]:
        return tuple(Held.of(entry.run, settings=entry.declared) for entry in self.entries)


@contextmanager
def open_matrix(context: Context, query: AnyMatrixQuery, runs: Sequence[Run]) -> Iterator[OpenMatrix]:
    """A run that cannot be used is left out with a warning, and the rest are still compared."""
    with context.service.index.snapshot() as snapshot:
        current = [run for each in runs if (run := snapshot.run(each.id)) and not run.ignored]
        usable, left_out = _usable(current)
        asked = _asked_settings(context, snapshot, usable, query)
        shared = _suite_settings(usable)
        entries = []
        for run, name in zip(usable, _names(usable), strict=True):
            declared = replace(asked.over(run.declared).over(shared[run.suite_id]), metadata={})
            side = context.side(snapshot, run, declared)
            if absent := next(absent_declarations(run, side), None) if run.state != "indexing" else None:
                left_out.append(f"{run.path} is left out. {absent.detail}")
            else:
                entries.append(Entry(run, side, name, declared))
        more = [f"{len(left_out) - _LEFT_OUT_LISTED:,} more runs are left out."] if left_out[_LEFT_OUT_LISTED:] else []
        warnings = [MatrixWarning("left_out", detail) for detail in (*left_out[:_LEFT_OUT_LISTED], *more)]
        yield OpenMatrix(context, query, entries, warnings, all(run.state != "indexing" for run in current))


@contextmanager
def reopen_matrix(
    context: Context, query: AnyMatrixQuery, held: Sequence[Held], complete: bool
) -> Iterator[OpenMatrix]:
    """The runs as a cursor's first page saw them."""
    with context.service.index.snapshot() as snapshot:
        runs = [run for each in held if (run := snapshot.run(each.run))]
        if len(runs) < len(held):
            detail = "A run was deleted after the first page."
            raise Refusal(409, "stale_cursor", detail, "Start again from the first page.")
        entries = []
        for each, run, name in zip(held, runs, _names(runs), strict=True):
            each.check(run)
            entries.append(Entry(run, context.side(snapshot, run, each.settings, each.count), name, each.settings))
        yield OpenMatrix(context, query, entries, [], complete)


def _usable(runs: Sequence[Run]) -> tuple[list[Run], list[str]]:
    kept: dict[tuple[bytes, bytes, str], Run] = {}
    left_out = []
    for run in runs:
        place = run.root, run.folder, run.name
        cause = next(iter(run.revision.problems), None) if run.revision else None
        if run.state == "failed" or not (run.items or run.hints.reported):
            reason = "It is still being read." if run.state == "indexing" else "It has no items."
            left_out.append(f"{run.path} is left out. {cause.detail if cause else reason}")
        elif place in kept:
            left_out.append(f"{run.path} is left out, as {kept[place].path} in another format.")
        else:
            kept[place] = run
    return list(kept.values()), left_out


def _names(runs: Sequence[Run]) -> list[str]:
    """Runs of one name go by their paths, and those of one path by their ids too."""
    names, paths = Counter(run.name for run in runs), Counter(run.path for run in runs)
    return [
        run.name if names[run.name] == 1 else run.path if paths[run.path] == 1 else f"{run.path} ({run.id})"
        for run in runs
    ]


def _suite_settings(runs: Sequence[Run]) -> dict[str, Settings]:
    """As in a comparison, what one run's view says of its cases and metrics goes for its fellows."""
    shared: dict[str, Settings] = {}
    for run in runs:
        shared[run.suite_id] = run.declared.over(shared.get(run.suite_id, NO_SETTINGS))
    return {suite: replace(each, suite=None, config=None, metadata={}, items=None) for suite, each in shared.items()}


def _asked_settings(context: Context, snapshot: Snapshot, runs: Sequence[Run], query: AnyMatrixQuery) -> Settings:
    if not runs or not (query.key or query.pass_field):
        return NO_SETTINGS
    known = with_parents(name for run in runs for name in context.side(snapshot, run).profile.fields)
    return Settings(
        key=BY_POSITION if query.key == BY_POSITION else tuple(resolve_list("field", query.key, known)) or None,
        pass_field=resolve("field", query.pass_field, known) if query.pass_field else None,
    )
