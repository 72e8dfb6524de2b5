"""The runs of a folder, or of a file's commits, indexed as one suite."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from rundelta.cli.output import CommandFailed
from rundelta.cli.scratch.commits import DEEPEN, FilePast, content
from rundelta.cli.scratch.index import Scratch
from rundelta.cli.scratch.order import in_order_of_commits, in_order_of_files
from rundelta.cli.scratch.places import Place, locate, settings_root, without_numbers
from rundelta.meaning.path_order import DATE, HASH
from rundelta.model.problems import counted, listed
from rundelta.model.runs import Run, printable
from rundelta.queries.context import Context
from rundelta.queries.runs.descriptions import run_figures
from rundelta.queries.suites.order import Dated, doubts
from rundelta.readers.registry import DIRECTORY_FILE

_NUMBERED = re.compile(r"((run|build|nightly)[\W_]?)?\d[\d\W_]*", re.IGNORECASE)


@dataclass
class Series:
    name: str
    line: list[Dated]  # Oldest first.
    notes: list[str] = field(default_factory=list)  # What it lacks, or why to doubt it.


class FileHistory:
    """A tracked file's commits, then the working copy if it differs."""

    def __init__(self, scratch: Scratch, given: Path) -> None:
        self._scratch, self._given = scratch, given
        working = locate(given, scratch.spare)
        past = FilePast(working, scratch.spare)
        if not past:
            raise CommandFailed(f"No commit holds {given}. Commit it after each run, or give a folder of runs.")
        self.folders: list[Path] = []
        self.places: list[Place] = []
        self._notes = [f"This clone is shallow, and may lack earlier runs. {DEEPEN}"] if past.is_cut_short else []
        failures, last = [], None
        for found in [*reversed(list(past.newest_first())), working]:
            if isinstance(found, CommandFailed):
                failures.append(str(found))
            elif last != (last := content(found.path)):  # A rename is no new run.
                self.places.append(found)
        self._notes += _left_out(failures)

    def read(self, suite: str | None, like: Run | None = None) -> Series:
        scratch, context = self._scratch, self._scratch.context
        scratch.read({str(self._given): list(map(scratch.look_at, self.places))})
        found = [(context.service.index.get(place.id), place) for place in self.places]
        named = [(replace(run, name=place.name or run.file_name), place.commit) for run, place in found if run]
        line = in_order_of_commits(context, [(run, commit) for run, commit in named if _is_readable(run)])
        notes = self._notes + _left_out(_why(run) for run, _ in named if not _is_readable(run))
        return _checked(Series(self._given.name, line, notes), self._given)


class FolderHistory:
    """The runs below a folder, at any depth."""

    def __init__(self, scratch: Scratch, given: Path) -> None:
        self._scratch, self._given, self._folder = scratch, given, given.resolve()
        self._root = settings_root(self._folder / "run")
        self.folders = [self._root]
        self.places: list[Place] = []

    def read(self, suite: str | None, like: Run | None = None) -> Series:
        """Of several suites, the one that is named, or that the run `like` belongs with."""
        context, root = self._scratch.context, os.fsencode(self._root)
        below = os.fsencode("/".join(self._folder.relative_to(self._root).parts))
        context.service.reconciler.scan(root, below)
        if unlisted := context.service.reconciler.survey.unlisted:
            path, cause = next(iter(unlisted.items()))
            raise CommandFailed(f"Cannot list {printable(path)}: {cause}. Mend that, or give another folder.")
        files = context.service.index.files()
        ids = [run.id for run in files if run.root == root and self._folder in run.location.parents]
        self._scratch.read({str(self._given): ids})
        runs = [run for run in map(context.service.index.get, ids) if run and not run.ignored]
        readable = with_results(context, runs)
        name, chosen = self._choose(_suites(readable, self._folder), suite, like)
        series = folder_series(context, name, chosen, self._folder)
        kept = {run.id for run in readable}
        series.notes += _left_out(_why(run) for run in runs if run.id not in kept)
        return _checked(series, self._given)

    def _choose(self, suites: dict[str, list[Run]], name: str | None, like: Run | None) -> tuple[str, list[Run]]:
        fitting = [name] if name in suites else [] if name else list(suites)
        if like:
            holding = [each for each, runs in suites.items() if any(run.location == like.location for run in runs)]
            alike = [each for each, runs in suites.items() if _kinship(like) in map(_kinship, runs)]
            fitting = (
                holding
                or alike
                or [each for each in fitting if not (named_suite(like) and named_suite(suites[each][0]))]
            )
        if len(fitting) == 1 or not suites:
            return (fitting[0], suites[fitting[0]]) if suites else ("", [])
        held = listed([f"{each} ({counted(len(runs), 'run')})" for each, runs in sorted(suites.items())], 10)
        advice = f"Give --history the runs that {like.name} follows." if like else "Choose one with --suite."
        raise CommandFailed(f"{self._given} holds {counted(len(suites), 'suite')}: {held}. {advice}")


def open_history(scratch: Scratch, given: Path) -> FileHistory | FolderHistory:
    if not os.path.exists(given):
        raise CommandFailed(f"There is no {given}. Give a folder of runs, or a file that git tracks.")
    is_folder = given.is_dir() and not (given / DIRECTORY_FILE).is_file()
    return FolderHistory(scratch, given) if is_folder else FileHistory(scratch, given)


def folder_series(context: Context, name: str, runs: Sequence[Run], folder: Path) -> Series:
    """Runs of one name go by their paths."""
    places = Counter(its_name for its_name, _ in {(run.name, run.folder) for run in runs})
    named = [
        replace(run, name=str(_folder_of(run, folder) / run.name)) if places[run.name] > 1 else run for run in runs
    ]
    line = in_order_of_files(context, named, folder)
    return Series(name, line, doubts(line))


def arrange(context: Context, suite: str, line: Sequence[Dated]) -> str:
    """Makes the index hold these runs as one suite, in this order, whatever the disk says. Gives the suite's id."""
    service, runs, latest = context.service, [], 2**63
    service.reconciler.is_frozen = True
    suite = next(filter(None, (named_suite(each.run) for each in reversed(line))), suite)
    for each in reversed(line):
        run, latest = each.run, min(int(each.seconds * 1e9), latest - 1)
        view = replace(run.view, own=replace(run.view.own, suite=suite))
        runs.append(replace(run, view=view, stamp=replace(run.stamp, modified_ns=latest)))
    others = {run.id for run in service.index.newest_first(runs[0].suite_id)} - {run.id for run in runs}
    with service.catalog.lock:
        service.catalog.save(runs, others)
    return runs[0].suite_id


def _suites(runs: Sequence[Run], top: Path) -> dict[str, list[Run]]:
    """A folder is a suite, as for the daemon, but not one that is made for each run, such as `2026-03-01/`."""
    sizes = Counter(folder for folder, _ in {(_folder_of(run, top), run.name) for run in runs})
    rows = Counter(without_numbers(str(folder)) for folder, size in sizes.items() if size == 1)

    def shared_folder(run: Run) -> tuple[PurePosixPath, bool]:
        own = _folder_of(run, top)
        is_in_a_row = sizes[own] == 1 and (rows[without_numbers(str(own))] > 1 or HASH.search(own.name))
        parts = own.parts[:-1] if is_in_a_row else own.parts
        shared = PurePosixPath(*(part for part in parts if not DATE.search(part) and not _NUMBERED.fullmatch(part)))
        return shared, shared != own

    # Where each of those holds math.json and code.json, these are the suites.
    folders = {run.id: shared_folder(run) for run in runs}
    spread = Counter((folders[run.id], run.name) for run in runs)
    several = {folders[run.id] for run in runs if sizes[_folder_of(run, top)] > 1}
    suites = defaultdict(list)
    for run in runs:
        folder, is_own = folders[run.id]
        recurs = (folder, True) in several and is_own and spread[folders[run.id], run.name] > 1
        name = str(folder / run.name if recurs else folder)
        suites[named_suite(run) or (printable(os.fsencode(top.name)) or "/" if name == "." else name)].append(run)
    return suites


def _folder_of(run: Run, top: Path) -> PurePosixPath:
    folder = run.location.parents[run.is_directory]
    return PurePosixPath(printable(os.fsencode(folder.relative_to(top))) if folder.is_relative_to(top) else "")


def named_suite(run: Run) -> str | None:
    return run.declared.suite or run.hints.suite


def _kinship(run: Run) -> str:
    return named_suite(run) or run.file_name


def _is_readable(run: Run) -> bool:
    return run.state != "failed" and run.items > 0


def with_results(context: Context, runs: Iterable[Run]) -> list[Run]:
    """A data set beside the runs has no metric. Neither may a run that crashed, but that is still a run."""
    readable = list(filter(_is_readable, runs))
    with context.service.index.snapshot() as snapshot:
        found = [run_figures(context, snapshot, run, with_means=True) for run in readable]
    if not any(own.means for own in found):
        return readable
    return [run for run, own in zip(readable, found, strict=True) if own.means or own.soundness.crashed]


def _why(run: Run) -> str:
    return f"{run.path}: {run.problems[0].detail}" if run.problems else f"{run.path} has no results."


def _left_out(reasons: Iterable[str]) -> list[str]:
    found = list(reasons)
    return [f"Left out: {each}" for each in found[:3]] + ([f"Left out: {len(found) - 3:,} more."] if found[3:] else [])


def _checked(series: Series, given: Path) -> Series:
    if not series.line:
        advice = "Give a folder of runs, or a run that git tracks."
        raise CommandFailed(" ".join([f"There is no usable run in {given}.", *series.notes, advice]))
    return series
