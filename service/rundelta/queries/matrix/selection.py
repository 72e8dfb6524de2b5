"""The runs that a matrix is about: a list of them, a suite or a folder."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from xxhash import xxh3_64_hexdigest

from rundelta.ingest.folders.paths import is_below, joined
from rundelta.model.field_paths import split_list
from rundelta.model.problems import Refusal, bad_parameter, closest, excerpt
from rundelta.model.runs import Run, natural_order, printable
from rundelta.queries.context import Context
from rundelta.queries.runs.naming import find_run
from rundelta.queries.suites.listing import find_suite


@dataclass(frozen=True)
class RunSelection:
    runs: list[Run]
    scope: str  # Says how they were chosen, in a way that does not depend on which folder is the watched one.
    folders: tuple[bytes, ...] = ()  # Whole paths, if a folder chose the runs.
    unscored: tuple[str, ...] = ()  # Run directories among them that have no results yet.

    @property
    def members(self) -> str:
        return xxh3_64_hexdigest(b"\0".join(sorted(map(whole_path, self.runs))))


def whole_path(run: Run) -> bytes:
    return joined(run.root, run.relative)


def select_runs(context: Context, runs: Sequence[str], suite: str | None, folder: str | None) -> RunSelection:
    """Once the runs are indexed or the wait is over. With nothing named, it is everything watched."""
    if sum(map(bool, (runs, suite, folder))) > 1:
        raise bad_parameter("runs, suite and folder each choose the runs.", "Give only one of them.")
    if runs:
        return _named(context, runs)
    if suite:
        members = find_suite(context, suite)
        unscored = _unscored(context, {joined(run.root, run.folder) for run in members})
        return RunSelection(_in_order(members), f"suite {members[0].suite_id}", unscored=unscored)
    return _in_folder(context, folder or ".")


def _named(context: Context, names: Sequence[str]) -> RunSelection:
    known = {name for run in context.service.index.newest_first() for name in (run.path, run.file_name, run.name)}
    found = (find_run(context, name) for name in split_list(names, known))
    runs = list({run.id: run for run in found}.values())
    if not runs:
        raise bad_parameter("runs names no run.", "Give it as in runs=run-41,run-42,run-43.")
    return RunSelection(runs, "runs " + ",".join(sorted(run.id for run in runs)))


def _in_folder(context: Context, name: str) -> RunSelection:
    service = context.service
    service.await_all(context.deadline)
    folders = _folders_named(service.roots, name)
    every = service.index.newest_first()
    if not folders:
        near = closest(name[:200], dict.fromkeys(printable(run.folder) for run in every[:2000] if run.folder))
        detail = f'No watched folder has a folder "{excerpt(name)}".'
        next_step = "Give a path below the watched folder, or . for everything."
        raise Refusal(404, "folder_not_found", detail, next_step, {"closest": near})
    runs = [run for run in every if any(is_below(whole_path(run), folder) for folder in folders)]
    scope = "folder " + ", ".join(map(printable, folders))
    return RunSelection(_in_order(runs), scope, folders, _unscored(context, folders))


def _folders_named(roots: Sequence[bytes], name: str) -> tuple[bytes, ...]:
    """A path below a watched folder; failing that, a watched folder's own name."""
    if "\0" in name:
        return ()
    given = name.encode(errors="replace")
    paths = {os.path.realpath(os.path.join(root, given)) for root in roots}
    below = (path for path in paths if any(is_below(path, root) for root in roots))
    inside = [path for path in below if path in roots or os.path.isdir(path)]  # A root that is away keeps its runs.
    return tuple(sorted(inside or (root for root in roots if os.path.basename(root) == given)))


def _in_order(runs: list[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: (natural_order(run.path), run.id))


def _unscored(context: Context, folders: Collection[bytes]) -> tuple[str, ...]:
    found = context.service.reconciler.survey.unscored_directories()
    inside = (path or root for root, path in found if any(is_below(joined(root, path), folder) for folder in folders))
    return tuple(sorted(map(printable, inside)))
