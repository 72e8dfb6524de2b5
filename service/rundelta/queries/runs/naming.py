"""Finds the run that a name means."""

import os
import re
from collections.abc import Callable, Iterator

from rundelta.ingest.folders.paths import below, is_below, joined
from rundelta.ingest.versions.moves import is_gone
from rundelta.ingest.versions.retention import why_lost
from rundelta.meaning.systems import part_of, systems_in
from rundelta.model.problems import Refusal, closest, counted, excerpt, listed
from rundelta.model.runs import Part, Run, printable, run_id, split_part, split_version
from rundelta.queries.context import Context, in_snapshot
from rundelta.readers.registry import DIRECTORY_FILE, run_file
from rundelta.replies.service import Candidate
from rundelta.store.ledger import History

NEWEST = "newest"
_CANDIDATES_LISTED = 20
_LASTING_ID = re.compile(r"[0-9a-f]{12}-[0-9a-f]{12,16}(\.[\w-]+)?")


def find_run(context: Context, name: str, loosely: bool = False, has_scanned: bool = False) -> Run:
    """The run, once it is indexed or the wait is over. `loosely` also takes 42 for run-42."""
    file, part = split_part(name)
    if part and not matches(context, name):
        return find_part(context, find_run(context, file, loosely, has_scanned), part)
    if _LASTING_ID.fullmatch(name) and not context.service.index.records.named(name):
        return _find_content(context, name)
    file, number = split_version(name)
    if number is None or matches(context, name):
        return _find_file(context, name, loosely, has_scanned)
    try:
        return _find_version(context, _find_file(context, file, loosely, has_scanned), number)
    except Refusal:
        context.service.rescan()
        if not matches(context, name):  # A file's own name may end like that too.
            raise
    return _find_file(context, name, loosely, has_scanned=True)


def _find_version(context: Context, file: Run, number: int) -> Run:
    context.service.await_versions([file.whole_path])
    history = context.service.ledger.history(file.whole_path)
    for version in history:
        if version.number == number:
            return _find_content(context, version.id)
    raise _still_read(file) if file.state == "indexing" else no_such_version(file.path, number, history)


def no_such_version(path: str, number: int, history: History) -> Refusal:
    kept = [f"{path}@{version.number}" for version in reversed(history) if version.copy]
    next_step = f"Name one of: {listed(kept, 5)}." if kept else "None is kept. Leave out the number."
    return Refusal(404, "run_not_found", f"{excerpt(path)} has no version {number}.", next_step, {"closest": kept[:5]})


def _find_content(context: Context, lasting_id: str) -> Run:
    """Never what took its place."""
    service, whole_id = context.service, lasting_id.partition(".")[0]
    version = service.ledger.get(whole_id)
    file = service.index.get(version.file if version else whole_id.partition("-")[0])
    service.await_indexed([file] if file else [], context.deadline)
    service.await_versions()
    if service.holder(lasting_id) is None:
        service.await_all(context.deadline)  # It may have been moved.
    if found := service.holder(lasting_id):
        service.indexer.backlog.wait_for([found.file_id] if found.version else [], context.deadline)
        return service.index.get(found.id) or found if found.version else found
    version = service.ledger.get(whole_id)
    if version is None:
        detail = "That run's file was replaced or deleted, and what it held was not kept."
        raise Refusal(404, "run_not_found", detail, "See /runs for the runs there are.")
    file = service.index.get(version.file)
    name = f"{file.path if file else version.file_name}@{version.number}"
    if version.loss:
        cause, next_step = why_lost(version.loss)
        raise Refusal(404, "run_not_found", f"{name} was {cause}.", next_step)
    if file:
        raise _still_read(file)
    detail = f"The file of {name} was deleted, or its folder is not watched."
    raise Refusal(404, "run_not_found", detail, "Its versions are served again once there is a file at its path.")


def _still_read(file: Run) -> Refusal:
    return Refusal(409, "run_rewritten", f"{file.path} is still being read.", "Ask again with a longer wait=.")


def _find_file(context: Context, name: str, loosely: bool, has_scanned: bool) -> Run:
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
            if not standing and (moved := _moved(context, name)):
                return moved
            raise _ambiguous(name, standing) if standing else _not_found(context, name)
        if not has_scanned:
            service.await_indexed(_ignored_files(context, name), context.deadline)
            service.rescan()
            has_scanned = True


def _moved(context: Context, name: str) -> Run | None:
    """The run that had this id under another path."""
    if re.fullmatch(r"[0-9a-f]{12}(\.[\w-]+)?", name):
        context.service.await_all(context.deadline)
    run = context.service.holder(name)
    return run if run and not run.ignored else None


def kept_as(context: Context, file: Run, number: int) -> Run | None:
    """A file's version, if it is on record by now."""
    history = context.service.ledger.history(file.whole_path)
    return next((context.service.holder(each.id) for each in history if each.number == number), None)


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
    fileless = (each for each in context.service.ledger.histories() if not index.get(each[-1].file))
    if unserved := [each for each in fileless if _was_called(each, name)]:
        return _not_served(context, unserved)
    near = closest(name[:200], dict.fromkeys(run.name for run in index.newest_first()[:2000]))
    if not near:
        return Refusal(404, "run_not_found", "There are no runs yet.", "Write a run file into a watched folder.")
    detail = f'No run is called "{excerpt(name)}".'
    return Refusal(404, "run_not_found", detail, "See /runs for the runs there are.", {"closest": near})


def _was_called(history: History, name: str) -> bool:
    path = printable(history[-1].path)
    folder, _, file_name = path.rpartition("/")
    file = run_file(file_name)
    spellings = (path, folder if file.is_directory else f"{folder}/{file.name}") if file else (path,)
    return name in (history[-1].file, *spellings) or any(each.endswith(f"/{name}") for each in spellings)


def _not_served(context: Context, histories: list[History]) -> Refusal:
    """Nobody should take versions for gone while they are kept."""
    histories = sorted(histories, key=lambda history: -sum(bool(each.copy) for each in history))
    last, kept = histories[0][-1], sum(bool(each.copy) for each in histories[0])
    if is_gone(last.path):
        cause, remedy = "was deleted", "Write a run at that path"
    elif any(is_below(last.path, root) for root in context.service.roots):
        cause, remedy = "is no longer a run", "Write a run at that path"
    else:
        cause, remedy = "is not in a watched folder", "Serve its folder"
    detail = f"{printable(last.path)} {cause}. The daemon keeps {counted(kept, 'version')} of it."
    next_step = f"{remedy} to have them served again, or erase them with `rundelta forget` and that path."
    lasts = (history[-1] for history in histories[:_CANDIDATES_LISTED])
    extra = {"candidates": [Candidate(each.file, each.file_name, printable(each.path)) for each in lasts]}
    return Refusal(404, "run_not_found", detail, next_step if kept else "See /runs for the runs there are.", extra)
