"""Finds the run that a name means."""

import os
import re
from collections.abc import Callable, Iterator

from rundelta.ingest.folders.paths import below, is_below, joined
from rundelta.meaning.systems import part_of, systems_in
from rundelta.model.problems import Refusal, closest, excerpt, listed
from rundelta.model.runs import Part, Run, run_id, split_part
from rundelta.queries.context import Context, in_snapshot
from rundelta.readers.registry import DIRECTORY_FILE
from rundelta.replies.service import Candidate

NEWEST = "newest"
_CANDIDATES_LISTED = 20


def find_run(context: Context, name: str, loosely: bool = False, has_scanned: bool = False) -> Run:
    """The run, once it is indexed or the wait is over. `loosely` also takes 42 for run-42."""
    file, part = split_part(name)
    if part and not matches(context, name):
        return find_part(context, find_run(context, file, loosely, has_scanned), part)
    service = context.service
    if name == NEWEST and not has_scanned:
        service.rescan()
        has_scanned = True
    while True:
        found = matches(context, name, loosely)
        # Reading a file may show that it is gone or is not a run, and then the name means something else.
        service.await_indexed(found[:_CANDIDATES_LISTED], context.deadline if len(found) == 1 or has_scanned else 0)
        standing = [run for old in found if (run := service.index.get(old.id)) and not run.ignored]
        if len(standing) == 1 and (len(found) == 1 or standing[0].revision):
            return standing[0]
        if len(standing) == len(found) and has_scanned:
            raise _ambiguous(name, standing) if standing else _not_found(context, name)
        if not has_scanned:
            service.await_indexed(_ignored_files(context, name), context.deadline)
            service.rescan()
            has_scanned = True


def find_part(context: Context, run: Run, part: Part) -> Run:
    with context.service.index.snapshot() as snapshot:
        whole = context.table(snapshot, in_snapshot(snapshot, run))
        if run.state == "indexing" or part_of(whole, part, context.service.memo).count:
            return run.only(part)
        known = [f"{run.file_name}#{part[0][0]}={system}" for system in systems_in(whole, part[0][0])]
    next_step = (
        f"Name one of: {listed(known, 10)}." if known else "Name the field that says which system an item is from."
    )
    raise Refusal(
        404,
        "run_not_found",
        f"{run.path} holds no {excerpt(run.only(part).name.partition('#')[2])}.",
        next_step,
        {"closest": known[:10]},
    )


def _ignored_files(context: Context, name: str) -> list[Run]:
    """The files of this name that proved not to be runs."""
    index = context.service.index
    near = [*filter(None, [index.get(name)]), *index.records.named(name.rpartition("/")[2])]
    return [run for run in near if run.ignored and name in (run.id, run.path, run.file_name, run.name)]


def matches(context: Context, name: str, loosely: bool = False) -> list[Run]:
    """What the name means among the runs already on record."""
    index = context.service.index
    if (by_id := index.get(name)) and not by_id.ignored:
        return [by_id]
    if name == NEWEST:
        return index.newest_first()[:1]
    if found := [run for each in _ids_at(context, name) if (run := index.get(each)) and not run.ignored]:
        return found
    namesakes = [run for run in index.records.named(name.rpartition("/")[2]) if not run.ignored]
    for matcher in _exact_matchers(name):
        if found := list(filter(matcher, namesakes)):
            return found
    for is_like in _loose_matchers(name) if loosely else ():
        if found := [run for run in index.newest_first() if is_like(run.name)]:
            return found
    return []


def _ids_at(context: Context, path: str) -> list[str]:
    """The runs at a path below a watched folder. A link such as latest.ndjson means the run it leads to."""
    if "\0" in path:
        return []
    roots = context.service.roots
    relative = path.encode(errors="replace")
    given = [relative] if os.path.isabs(relative) else [joined(root, relative) for root in roots]
    inside = [each for each in map(os.path.normpath, given) if any(is_below(each, root) for root in roots)]
    paths = dict.fromkeys([*inside, *map(os.path.realpath, inside)])
    paths |= dict.fromkeys([joined(each, os.fsencode(DIRECTORY_FILE)) for each in paths])
    return [run_id(root, below(each, root)) for each in paths for root in roots if is_below(each, root)]


def _exact_matchers(name: str) -> Iterator[Callable[[Run], bool]]:
    if "/" in name or "\\" in name:
        yield lambda run: run.path == name
        yield lambda run: run.path.removesuffix(run.file_name) + run.name == name
    yield lambda run: run.file_name == name
    yield lambda run: run.name == name


def _loose_matchers(name: str) -> Iterator[Callable[[str], object]]:
    spaced = re.sub(r"[\s_-]+", " ", name.lower())
    if number := re.fullmatch(r"(?:run ?)?#?0*([0-9]+)", spaced):
        digits = f"0*{number[1]}"
        # From surest to least sure: run-42 and run_042; run-42-final; eval-42; 42-eval. Never a part of a date.
        for pattern in (
            rf"(run[\W_]*)?{digits}",
            rf"(.*[\W_])?run[\W_]*{digits}((?![\W_]\d\d[\W_]\d)\D.*)?",
            rf"(.*[^\W\d_][_ #-]*){digits}",
            rf"{digits}[_ -]+[^\W\d_].*",
        ):
            yield re.compile(pattern, re.IGNORECASE | re.DOTALL).fullmatch
    else:
        yield lambda other: re.sub(r"[\s_-]+", " ", other.lower()) == spaced


def _ambiguous(name: str, runs: list[Run]) -> Refusal:
    candidates = [Candidate(run.id, run.name, run.path) for run in runs[:_CANDIDATES_LISTED]]
    detail = f'"{excerpt(name)}" could mean any of {len(runs):,} runs, such as {runs[0].path} and {runs[1].path}.'
    return Refusal(409, "ambiguous_run", detail, "Name one by its id or its path.", {"candidates": candidates})


def _not_found(context: Context, name: str) -> Refusal:
    index = context.service.index
    for run in _ignored_files(context, name):
        if run.problems:
            return Refusal(404, "run_not_found", run.problems[0].detail, run.problems[0].next_step)
    near = closest(name[:200], dict.fromkeys(run.name for run in index.newest_first()[:2000]))
    if not near:
        return Refusal(404, "run_not_found", "There are no runs yet.", "Write a run file into a watched folder.")
    detail = f'No run is called "{excerpt(name)}".'
    return Refusal(404, "run_not_found", detail, "See /runs for the runs there are.", {"closest": near})
