"""Puts runs in the order in which they were made."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

from rundelta.cli.scratch.git import Commit, Repository
from rundelta.meaning.moments import own_times
from rundelta.model.runs import Run, natural_order
from rundelta.queries.context import Context

Basis = Literal["own_time", "commit", "file_time", "path", "guess"]

DATE = re.compile(r"(?<!\d)(20\d\d)(?:[-_./](\d\d?)[-_./](\d\d?)(?!\d)|(0\d|1[012])([0-3]\d))")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)[-_.](\d\d?)[-_.](20\d\d)(?!\d)")
_RUN_NUMBER = re.compile(r"(?<![a-z])(?:run|build|nightly)[\W_]?(\d+)", re.IGNORECASE)
HASH = re.compile(r"(?<![a-z\d])(?=\d*[a-f])[a-f\d]{7,}(?![a-z\d])")
# A clone or a copy writes its files milliseconds apart, in an order that says nothing.
_TIED_SECONDS = 1


@dataclass(frozen=True)
class Dated:
    run: Run
    seconds: float
    basis: Basis
    commit: Commit | None = None


def in_order_of_commits(context: Context, runs: Sequence[tuple[Run, Commit | None]]) -> list[Dated]:
    """`runs` are a file's, oldest first. A rebase or a wrong clock moves the dates of commits, but not their order."""
    line = [Dated(run, _written(run), "commit" if commit else "file_time", commit) for run, commit in runs]
    return _by_own_time(context, [line])


def in_order_of_files(context: Context, runs: Sequence[Run], folder: Path) -> list[Dated]:
    repository = Repository.around(folder)
    commits = repository.last_changes(folder) if repository else {}
    places = {commit: place for place, commit in enumerate(dict.fromkeys(commits.values()))}

    def dated(run: Run) -> Dated:
        """The content was there at both times, so the earlier is nearer the truth. After a clone it is the commit."""
        commit = commits.get(run.location)
        if commit and commit.seconds < _written(run):
            return Dated(run, commit.seconds, "commit", commit)
        return Dated(run, _written(run), "file_time", commit)

    ties: list[list[Dated]] = []
    for each in sorted(map(dated, runs), key=lambda d: (d.seconds, -places[d.commit] if d.commit else 0, d.run.order)):
        if not ties or each.seconds - ties[-1][-1].seconds >= _TIED_SECONDS:
            ties.append([])
        ties[-1].append(each)
    return _by_own_time(context, [list(_by_path(tied, folder)) if tied[1:] else tied for tied in ties])


def _written(run: Run) -> float:
    return run.stamp.modified_ns / 1e9


def _by_path(tied: list[Dated], folder: Path) -> Iterator[Dated]:
    paths = [HASH.sub("", str(each.run.location.relative_to(folder))) for each in tied]
    is_day_first = any(int(found[1]) > 12 for found in map(_YEAR_LAST.search, paths) if found)
    keys = [_numbers(_YEAR_LAST.sub(r"\3-\2-\1" if is_day_first else r"\3-\1-\2", path)) for path in paths]
    ordered = sorted(zip(keys, tied, strict=True), key=lambda pair: pair[0])
    unsure = {
        each.run.id
        for (key, one), (next_key, other) in pairwise(ordered)
        if (key == next_key or not key) and one.commit == other.commit and not one.run.is_copy_of(other.run)
        for each in (one, other)
    }
    for key, each in ordered:
        basis: Basis = "guess" if each.run.id in unsure else "path" if key else each.basis
        yield Dated(each.run, each.seconds, basis, each.commit)


def _numbers(path: str) -> list[str]:
    """From the date or the run's number on, if there is one: the 4 of gpt-4 says nothing about time."""
    if date := DATE.search(path):
        path = " ".join([*filter(None, date.groups()), path[date.end() :]])
    elif number := _RUN_NUMBER.search(path):
        path = path[number.start() :]
    return re.findall("[0-9]+", natural_order(path))


def _by_own_time(context: Context, groups: list[list[Dated]]) -> list[Dated]:
    """A group has an order, but its times say little: a run with no time of its own stays by its neighbour."""
    runs = [each.run for group in groups for each in group]
    with context.service.index.snapshot() as snapshot:
        times = own_times([(context.table(snapshot, run), run.stated) for run in runs])
    own = {run.id: seconds for run, seconds in zip(runs, times, strict=True) if seconds}
    keyed = []
    for group in filter(None, groups):
        key = next((own[each.run.id] for each in group if each.run.id in own), group[0].seconds)
        for each in group:
            key = own.get(each.run.id, key)
            keyed.append((key, Dated(each.run, key, "own_time", each.commit) if each.run.id in own else each))
    return [each for _, each in sorted(keyed, key=lambda pair: pair[0])]
