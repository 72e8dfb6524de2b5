"""Lists a file's versions, and erases them."""

import os

from msgspec.structs import asdict

from rundelta.model.problems import Refusal, bad_parameter, excerpt, listed
from rundelta.model.runs import Run, printable, split_version
from rundelta.queries.context import Context
from rundelta.queries.paging import page_of
from rundelta.queries.parameters import PageQuery
from rundelta.queries.runs.descriptions import describe_run
from rundelta.queries.runs.naming import find_run, matches, no_such_version
from rundelta.readers.registry import DIRECTORY_FILE
from rundelta.replies.versions import Erased, RunVersion, VersionPage
from rundelta.store.snapshot import Snapshot


def list_versions(context: Context, name: str, query: PageQuery) -> VersionPage:
    """List what a run's file holds and has held, newest first.

    Each is a run: name it by its `id`, or as `results.jsonl@2`.
    """
    service, named = context.service, find_run(context, name)
    file = find_run(context, named.version.file if named.version else named.file_id)
    service.await_versions([file.whole_path])
    runs = [file, *service.index.records.versions_of(file.id)]
    page, following = page_of(context, f"/runs/{named.id}/versions", query, runs)
    service.indexer.backlog.wait_for([run.id for run in page], context.deadline)
    held = service.state.held_runs()
    with service.index.snapshot() as snapshot:
        found = filter(None, (snapshot.run(run.only(named.part).id) for run in page))
        rows = [_describe(context, snapshot, run, held) for run in found]
    return VersionPage(rows, len(runs), following, all(row.state != "indexing" for row in rows))


def _describe(context: Context, snapshot: Snapshot, run: Run, held: set[str]) -> RunVersion:
    ledger = context.service.ledger
    version = ledger.get(run.file_id) if run.version else ledger.current(run)
    return RunVersion(
        **asdict(describe_run(context, snapshot, run)),
        version=version.number if version else None,
        lasting_id=context.service.lasting_id(run),
        current=run.version is None,
        kept=bool(version and version.copy),
        held=bool(version and version.id in held),
    )


def erase_versions(context: Context, name: str) -> Erased:
    """Erase a file's kept versions for good, pinned or not.

    With a version's name, only that one. The file may have been deleted. It is not touched, and what it holds now is
    not kept again.
    """
    service = context.service
    assert service.keeper
    service.await_all(context.deadline)
    only = service.ledger.get(name) if "-" in name else None
    file, number = (name, None) if _paths_named(context, name) else split_version(name)
    path = only.path if only else _path_named(context, file)
    if number is not None:
        service.await_versions([path])
        only = next((each for each in service.ledger.history(path) if each.number == number), None)
        if only is None:
            raise no_such_version(file, number, service.ledger.history(path))
    erased = service.keeper.erase(path, only.id if only else None)
    return Erased(printable(path), [version.number for version in erased])


def _path_named(context: Context, name: str) -> bytes:
    paths = _paths_named(context, name)
    if len(paths) > 1:
        detail = f'"{excerpt(name)}" could mean {listed(sorted(map(printable, paths)))}.'
        raise Refusal(409, "ambiguous_run", detail, "Name one by its whole path.")
    if paths:
        return paths.pop()
    run = find_run(context, name)
    if run.version or run.part or "-" in name:
        raise bad_parameter(f"{run.name} is not a file or a kept version.", "Name the file, or one version of it.")
    return run.whole_path


def _paths_named(context: Context, name: str) -> set[bytes]:
    """A deleted file counts as much as one that is there: a name must never erase the wrong one of two."""
    service, given = context.service, name.replace("\0", "?").encode(errors="replace")
    exact = {os.path.normpath(os.path.join(root, given)) for root in service.roots}
    lasts = [history[-1] for history in service.ledger.histories()]
    places = {last.path: last.path.removesuffix(b"/" + os.fsencode(DIRECTORY_FILE)) for last in lasts}
    live = {run.whole_path for run in matches(context, name) if not (run.version or run.part)}
    found = {last.path for last in lasts if last.file == name or exact & {last.path, places[last.path]}}
    return live | (found or {path for path, place in places.items() if os.path.basename(place) == given})
