"""From the arguments of `compare` to two indexed runs."""

import dataclasses
import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from rundelta.cli.output import CommandFailed
from rundelta.cli.scratch import previous
from rundelta.cli.scratch.commits import FilePast, at_revision, content
from rundelta.cli.scratch.git import Repository
from rundelta.cli.scratch.index import Scratch
from rundelta.cli.scratch.pipes import from_pipe, is_pipe
from rundelta.cli.scratch.places import Place, Spare, locate
from rundelta.cli.scratch.series import Series, arrange, named_suite, open_history
from rundelta.model.commits import Commit
from rundelta.model.runs import Part, Run, printable, split_part
from rundelta.queries.context import Context
from rundelta.queries.runs.naming import find_part
from rundelta.queries.suites.order import Dated

SIDES = ("baseline", "candidate")

# A revision may hold a colon of its own, as in main@{2026-03-01 12:00}.
_IN_GIT = re.compile(r"((?:[^:{]|\{[^}]*\})+):(.+)", re.DOTALL)


@dataclasses.dataclass
class Pair:
    ids: tuple[str, str]  # Name the runs by these: any other name sets off a scan.
    commits: dict[str, Commit]  # By side, for a run that was taken from one.
    notes: list[str]


def read_pair(scratch: Scratch, baseline: str | None, candidate: str, history: Path | None) -> Pair:
    """With no baseline, it is the run before the candidate."""
    (old_file, old_part), (new_file, new_part) = _split(baseline or candidate), _split(candidate)
    if history and (old_part or new_part):
        raise CommandFailed("--history follows whole files, and not one system of each. Leave it out.")
    old = _find(old_file, SIDES[0], scratch.spare) if baseline else None
    # A pipe can be read only once.
    new = old if old and new_file == old_file else _find(new_file, SIDES[1], scratch.spare)
    if old is None and new.origin is None:
        raise CommandFailed("A pipe has no run before it. Give two runs, the baseline first, or --split.")
    old = old or previous.declared(new, scratch.spare)
    past = None if old else FilePast(new, scratch.spare)
    old = old if past is None else previous.last_that_differs(new, past)
    places = [old, new] if old else [new]
    earlier = open_history(scratch, history) if history else None

    scratch.open([*places, *(earlier.places if earlier else ())], earlier.folders if earlier else ())
    scratch.read({place.label: [scratch.look_at(place)] for place in places})
    series = earlier.read(None, like=scratch.run_at(new)) if earlier else None
    context, notes = scratch.context, series.notes if series else []
    if old:
        runs = _named([scratch.run_at(old), scratch.run_at(new)], places)
    else:
        assert past is not None
        found, doubts = previous.in_its_folder(scratch, new, past)
        runs, notes = [found, scratch.run_at(new)], list(dict.fromkeys(notes + doubts))
    commits = {side: place.commit for side, place in zip(SIDES, (old, new), strict=True) if place and place.commit}
    line = _joined(series, runs, commits, _ancestors(old)) if series else []
    _keep_only(context, [*runs, *(each.run for each in line)])
    if series:
        arrange(context, series.name, line)
    ids = [
        find_part(context, run, part).id if part else run.id
        for run, part in zip(runs, (old_part, new_part), strict=True)
    ]
    return Pair((ids[0], ids[1]), commits, notes)


def _split(given: str) -> tuple[str, Part]:
    return (given, ()) if os.path.lexists(given) else split_part(given)


def _find(given: str, side: str, spare: Spare) -> Place:
    if is_pipe(given):
        return from_pipe(given, side, spare)
    if not os.path.lexists(given) and (in_git := _IN_GIT.fullmatch(given)):
        return at_revision(in_git[1], in_git[2], spare)
    return locate(Path(given), spare)


def _named(runs: list[Run], places: Sequence[Place]) -> list[Run]:
    """Two runs of one name go by their paths, so that every sentence about them says which it means."""
    names = [place.name or run.name for place, run in zip(places, runs, strict=True)]
    if (names[0] == names[1] and runs[0].id != runs[1].id) or any(place.commit for place in places):
        names = [printable(os.fsencode(place.label)) for place in places]
    return [replace(run, name=name) for run, name in zip(runs, names, strict=True)]


def _keep_only(context: Context, runs: Sequence[Run]) -> None:
    """Whatever else was read on the way must not change the comparison."""
    service, kept = context.service, {run.id for run in runs}
    with service.catalog.lock:
        service.catalog.save(runs, [run.id for run in service.index.files() if run.id not in kept])


def _ancestors(place: Place | None) -> set[str]:
    if place and place.commit and place.origin and (repository := Repository.around(place.origin)):
        return repository.ancestors(place.commit)
    return set()


def _joined(series: Series, pair: list[Run], commits: dict[str, Commit], before_baseline: set[str]) -> list[Dated]:
    """Each of the pair takes the place of its own file or of a copy, so that no run counts twice, or comes last."""
    by_location = {run.location: run for run in pair}
    line = [dataclasses.replace(each, run=by_location.get(each.run.location, each.run)) for each in series.line]

    def place_of(run: Run) -> int | None:
        return next((at for at, each in enumerate(line) if each.run.id == run.id), None)

    def replace_copy(run: Run, commit: Commit | None, start: int) -> None:
        if place_of(run) is None:
            own, free = content(run.location), (at for at in range(start, len(line)) if line[at].run not in pair)
            copies = [at for at in free if line[at].run.items == run.items and content(line[at].run.location) == own]
            for at in sorted(copies, key=lambda at: bool(commit and line[at].commit == commit))[-1:]:
                line[at] = dataclasses.replace(line[at], run=run)

    def insert(run: Run, at: int) -> None:
        if place_of(run) is None:
            seconds = max([run.stamp.modified_ns / 1e9, *(each.seconds for each in line[:at])])
            line.insert(at, Dated(run, seconds, "file_time"))

    baseline, candidate = pair
    # A baseline of another suite must stay in it, for the comparison to say so.
    is_one_suite = len(set(filter(None, map(named_suite, pair)))) < 2
    if is_one_suite:
        replace_copy(baseline, commits.get(SIDES[0]), 0)
    # A new run may give just what an old one gave, so a copy from before the baseline is another run.
    start = len(line) - 1 if (before := place_of(baseline)) is None else before
    replace_copy(candidate, commits.get(SIDES[1]), 0 if SIDES[1] in commits else start)
    insert(candidate, len(line))
    if is_one_suite:
        # A branch's own commits come after the commit that it is compared with, whenever that was made.
        own = (at for at, each in enumerate(line) if each.commit and each.commit.hash not in before_baseline)
        insert(baseline, min([place_of(candidate) or 0, *(own if before_baseline else ())]))
    return line
