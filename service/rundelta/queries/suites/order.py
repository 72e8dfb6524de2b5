"""Puts a suite's runs in the order in which they were made."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal

import msgspec

from rundelta.meaning.moments import moments, own_times
from rundelta.meaning.path_order import order_keys
from rundelta.model.commits import Commit
from rundelta.model.problems import listed
from rundelta.model.runs import Run
from rundelta.queries.context import Context
from rundelta.queries.runs.descriptions import unchanged_in
from rundelta.store.bodies import FileChanged, OutOfReach

Basis = Literal["own_time", "commit", "file_time", "path", "guess"]

# A clone or a copy writes its files milliseconds apart, in an order that says nothing.
_TIED_SECONDS = 1
_RUNS_PROBED = 10


@dataclass(frozen=True)
class Dated:
    run: Run
    seconds: float
    basis: Basis
    commit: Commit | None = None


def suite_line(context: Context, runs: Sequence[Run]) -> list[Dated]:
    """Oldest first, of runs that are given newest first as the index has them."""
    by_file_time = [Dated(run, run.order[0] / 1e9, "file_time") for run in reversed(runs)]
    if context.service.reconciler.is_frozen:
        return by_file_time
    return in_order(context, by_file_time, lambda run: run.path)


def made_before(context: Context, candidate: Run, runs: Iterable[Run]) -> list[Run]:
    """Newest first, as `runs` are."""
    members = list(runs)
    if all(run.id != candidate.id for run in members):
        members = sorted([*members, candidate], key=lambda run: run.order, reverse=True)
    line = [each.run for each in suite_line(context, members)]
    return line[: [run.id for run in line].index(candidate.id)][::-1]


def in_order(context: Context, dated: Iterable[Dated], path_of: Callable[[Run], str]) -> list[Dated]:
    """`dated` are sorted by the times of their files or commits."""
    ties: list[list[Dated]] = []
    for each in dated:
        if not ties or each.seconds - ties[-1][-1].seconds >= _TIED_SECONDS:
            ties.append([])
        ties[-1].append(each)
    # Where there are versions, the daemon saw the writes, so their times are true.
    are_sure = (len(tied) == 1 or any(each.run.version for each in tied) for tied in ties)
    groups = [tied if is_sure else list(_by_path(tied, path_of)) for tied, is_sure in zip(ties, are_sure, strict=True)]
    return by_own_time(context, groups)


def _by_path(tied: list[Dated], path_of: Callable[[Run], str]) -> Iterator[Dated]:
    """A run whose path does not tell keeps its place."""
    keyed = list(zip(order_keys([path_of(each.run) for each in tied]), tied, strict=True))
    told = iter(sorted((pair for pair in keyed if pair[0]), key=lambda pair: pair[0]))
    ordered = [next(told) if pair[0] else pair for pair in keyed]
    unsure = {
        each.run.id
        for (key, one), (next_key, other) in pairwise(ordered)
        if (key == next_key or not key or not next_key) and one.commit == other.commit
        if not one.run.is_copy_of(other.run)
        for each in (one, other)
    }
    for key, each in ordered:
        basis: Basis = "guess" if each.run.id in unsure else "path" if key else each.basis
        yield Dated(each.run, each.seconds, basis, each.commit)


def by_own_time(context: Context, groups: list[list[Dated]]) -> list[Dated]:
    """A group has an order, but its times say little: a run with no time of its own stays by its neighbour."""
    line = [each for group in groups for each in group]
    # Most suites record no time, and a few of their runs show that.
    probed = [*line[:: max(1, len(line) // _RUNS_PROBED)], *line[-2:]]
    if len(line) < 2 or not any(own_moments(context, each.run) for each in probed):
        return line
    times = own_times([own_moments(context, each.run) for each in line])
    own = {each.run.id: seconds for each, seconds in zip(line, times, strict=True) if seconds}
    keyed = []
    for group in filter(None, groups):
        key = next((own[each.run.id] for each in group if each.run.id in own), group[0].seconds)
        for each in group:
            key = own.get(each.run.id, key)
            keyed.append((key, Dated(each.run, key, "own_time", each.commit) if each.run.id in own else each))
    return [each for _, each in sorted(keyed, key=lambda pair: pair[0])]


def own_moments(context: Context, run: Run) -> dict[str, float]:
    if run.revision and run.items:
        name = ("moments", run.revision.id, run.revision.edition, msgspec.json.encode(run.declared.metadata))
        with suppress(FileChanged, OutOfReach):
            return context.service.memo.get(name, partial(_read_moments, context, run))
    return {}


def _read_moments(context: Context, run: Run) -> dict[str, float]:
    with context.service.index.snapshot() as snapshot:
        return dict(moments(context.table(snapshot, unchanged_in(snapshot, run)), run.stated))


def doubts(line: Iterable[Dated]) -> list[str]:
    unsure = [each.run.name for each in line if each.basis == "guess"]
    note = (
        f"The order of {listed(unsure)} is a guess: their times tie, and their paths do not tell. "
        "Put a date or a number in their names, or a `timestamp` in their items."
    )
    return [note] if unsure[1:] else []
