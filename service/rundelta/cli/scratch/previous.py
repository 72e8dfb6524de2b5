"""Finds the run before one that was named alone."""

import os
from pathlib import Path

from rundelta.cli.output import CommandFailed
from rundelta.cli.scratch.commits import DEEPEN, FilePast, content, in_commit
from rundelta.cli.scratch.git import Repository
from rundelta.cli.scratch.index import Scratch
from rundelta.cli.scratch.places import Place, Spare, locate, whole_run, without_numbers
from rundelta.cli.scratch.series import arrange, folder_series, with_results
from rundelta.ingest.folders.view_files import Sidecars
from rundelta.model.runs import Run, View
from rundelta.queries.compare.baselines import find_baseline
from rundelta.readers.registry import DIRECTORY_FILE, run_file


def declared(place: Place, spare: Spare) -> Place | None:
    """The baseline that its view file names. For a run in a commit, both are that commit's."""
    file, sidecars = run_file(place.path.name), Sidecars((b"/",))
    assert file
    relative = os.fsencode(whole_run(place.path))[1:]
    if file.is_directory:
        view = sidecars.directory_view(b"/", relative, View())
    else:
        view = sidecars.run_view(b"/", relative, os.fsencode(file.name), View())
    if fault := view.baseline_fault:
        raise CommandFailed(
            f"A view file may name the baseline of {place.label}, so no other is used. {fault.detail} "
            f"{fault.next_step} Or name both runs."
        )
    if view.compare_path is None or place.origin is None:
        return None
    written = Path("/", os.fsdecode(view.compare_path))
    path = Path(os.path.normpath(place.origin.parent / os.path.relpath(written, place.path.parent)))
    about = f"The view file of {place.label} names {view.compare} as its baseline"
    if whole_run(path) == whole_run(place.origin):
        raise CommandFailed(f"{about}, which is the run itself. Set `compare` to the earlier run.")
    try:
        if place.commit and (repository := Repository.around(place.origin)):
            return in_commit(repository, place.commit, path, spare)
        return locate(path, spare, os.path.relpath(whole_run(path)))
    except CommandFailed as failure:
        raise CommandFailed(f"{about}. {failure}") from None


def last_that_differs(place: Place, past: FilePast) -> Place | None:
    """A commit that cannot be read is never passed over for an older one."""
    own = content(place.path)
    for found in past.newest_first():
        if isinstance(found, CommandFailed):
            raise found
        if content(found.path) != own:
            return found
    if place.commit:
        raise _first(place, past)
    return None


def in_its_folder(scratch: Scratch, place: Place, past: FilePast) -> tuple[Run, list[str]]:
    """The daemon's choice, once the folder's runs are in order, and any doubt about that order."""
    context, run = scratch.context, scratch.run_at(place)
    service, folder = context.service, whole_run(place.path).parent
    if place.root in (folder, *folder.parents):
        service.reconciler.scan(run.root, run.folder, recursive=False)
        beside = (each.relative_to(place.root) for each in folder.glob(f"*/{DIRECTORY_FILE}"))
        service.reconciler.look_at(run.root, map(os.fsencode, beside))
    ids = [each.id for each in service.index.files() if (each.root, each.folder) == (run.root, run.folder)]
    scratch.read({f"the runs beside {place.label}": ids})
    members = with_results(context, (each for each in service.index.newest_first(run.suite_id) if each.id in ids))
    series = folder_series(context, run.suite_name, [*(each for each in members if each.id != run.id), run], folder)
    arrange(context, series.name, series.line)
    found = find_baseline(context, scratch.run_at(place))
    # Where commits may be missing, only a file that is one of a numbered row can be trusted to have no earlier self.
    if not isinstance(found, Run) or (past.is_cut_short and without_numbers(found.name) != without_numbers(run.name)):
        raise _first(place, past)
    is_guess = any(each.basis == "guess" and each.run.id in (run.id, found.id) for each in series.line)
    return found, series.notes if is_guess else []


def _first(place: Place, past: FilePast) -> CommandFailed:
    if past.is_cut_short:
        return CommandFailed(f"This clone is shallow, and lacks any commit in which {place.label} differs. {DEEPEN}")
    commits = "no earlier commit of it differs" if past else "no commit holds it"
    folder = "" if place.commit else ", and its folder has no earlier run"
    return CommandFailed(f"There is no run before {place.label}: {commits}{folder}. Give two runs, the baseline first.")
