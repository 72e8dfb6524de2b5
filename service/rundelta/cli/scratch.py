"""Indexes the runs that a command names, and nothing around them, in a folder that is gone afterwards."""

import os
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from types import FrameType

from msgspec.structs import replace
from rich.progress import Progress

from rundelta.cli.config import load_config
from rundelta.cli.output import CommandFailed, harmless, remark
from rundelta.cli.terminal import progress_bars
from rundelta.ingest.folders.paths import is_skipped, is_skipped_name
from rundelta.ingest.folders.view_files import FOLDER_SETTINGS, VIEW_SUFFIX
from rundelta.model.runs import Run, printable, run_id, split_part
from rundelta.queries.context import Context
from rundelta.queries.runs.naming import find_part
from rundelta.queries.service import Service, open_service
from rundelta.readers.registry import DIRECTORY_FILE, TEXT_FORMAT, run_file
from rundelta.store.state import copy_state

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_AS_LONG_AS_IT_TAKES = 1e7
_QUIET_SECONDS = 1
_SECONDS_BETWEEN_LOG_LINES = 5


@dataclass(frozen=True)
class _Place:
    """Where the index finds the run at a path."""

    given: Path
    root: Path
    path: Path
    name: str | None = None  # If the path does not give it.

    @property
    def key(self) -> tuple[bytes, bytes]:
        return os.fsencode(self.root), os.fsencode(self.path.relative_to(self.root))

    @property
    def id(self) -> str:
        return run_id(*self.key)


@contextmanager
def scratch_index(baseline: Path, candidate: Path) -> Iterator[tuple[Context, tuple[str, str]]]:
    """Gives the ids of both runs, wholly indexed. Name them by these: any other name sets off a scan."""
    with _scratch() as (stack, scratch):
        files, parts = zip(
            *((str(p), ()) if p.exists() else split_part(str(p)) for p in (baseline, candidate)), strict=True
        )
        places = [_locate(Path(files[0]), scratch / "baseline"), _locate(Path(files[1]), scratch / "candidate")]
        folders = [folder for place in places for folder in (place.root, place.path.resolve().parent)]
        service, progress = _open(stack, scratch, folders)
        for place in places:
            root, relative = place.key
            service.reconciler.look_at(root, [relative])
            _current(service, place)
        _await_indexed(service, {str(place.given): [place.id] for place in places}, progress)
        _name(service, places)
        context = _comparing(service, progress)
        ids = [
            find_part(context, _current(service, place), part).id if part else place.id
            for place, part in zip(places, parts, strict=True)
        ]
        yield context, (ids[0], ids[1])


@contextmanager
def scratch_folder(folder: Path, state: Path | None = None) -> Iterator[Context]:
    """Every run below a folder, wholly indexed. `state` is a daemon's state.db, whose notes and pins are copied."""
    with _scratch() as (stack, scratch):
        if state:
            (scratch / "state").mkdir()
            copy_state(state, scratch / "state" / "state.db")
        service, progress = _open(stack, scratch, [folder])
        service.rescan()
        _await_indexed(service, {str(folder): [run.id for run in service.index.files()]}, progress)
        yield _comparing(service, progress)


@contextmanager
def _scratch() -> Iterator[tuple[ExitStack, Path]]:
    with ExitStack() as stack:
        stack.enter_context(_signals_as_interrupts())
        yield stack, Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rundelta-"))).resolve()


def _open(stack: ExitStack, scratch: Path, folders: list[Path]) -> tuple[Service, Progress]:
    config = load_config({"folders": folders, "state": scratch / "state", "workers": 2}, None, os.environ)
    service = stack.enter_context(open_service(config))
    stack.callback(_ignore_signals)
    return service, stack.enter_context(progress_bars())


def _comparing(service: Service, progress: Progress) -> Context:
    progress.add_task("Comparing", total=None, visible=any(task.visible for task in progress.tasks))
    return Context.begin(service, "", _AS_LONG_AS_IT_TAKES)


@contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """SIGTERM would otherwise end the process with no cleaning up."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        _ignore_signals()
        raise KeyboardInterrupt

    before = {number: signal.getsignal(number) for number in _STOPPING}
    for number, handler in before.items():
        if handler != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _ignore_signals() -> None:
    """Nothing may cut the cleaning up short."""
    for number in _STOPPING:
        signal.signal(number, signal.SIG_IGN)


def _locate(given: Path, spare_folder: Path) -> _Place:
    try:
        given.stat()
    except OSError as error:
        raise CommandFailed(f"Cannot read {given}: {error.strerror}. Give the path of a run.") from None
    if not given.is_file() and not given.is_dir():
        raise CommandFailed(f"{given} is a pipe or a device. Save the run to a file, and give that.")
    path = given.resolve()
    if path.is_dir() or path.name == DIRECTORY_FILE:
        directory = path if path.is_dir() else path.parent
        # The view file of a run directory may lie beside it, unless the index would pass over the directory's name.
        root = directory if is_skipped_name(os.fsencode(directory.name)) else _settings_root(directory)
        return _Place(given, root, directory / DIRECTORY_FILE)
    if not (file := run_file(path.name)) or file.format == TEXT_FORMAT:
        # A link into a store of blobs: only the link's own name says what the format is.
        path = given.parent.resolve() / given.name
    if is_skipped_name(os.fsencode(path.name)):
        return _under_a_plain_name(given, path, spare_folder)
    return _Place(given, _settings_root(path), path)


def _under_a_plain_name(given: Path, path: Path, folder: Path) -> _Place:
    """The index passes over hidden and temporary names, but this file was asked for."""
    file = run_file(path.name)
    if file is None:
        raise _not_a_run(given)
    folder.mkdir()
    link = folder / ("run" + path.name.removeprefix(file.name))
    link.symlink_to(path)
    view_suffix = os.fsdecode(VIEW_SUFFIX)
    for view in (path.with_name(path.name + view_suffix), path.with_name(file.name + view_suffix)):
        if view.is_file():
            (folder / f"run{view_suffix}").write_bytes(view.read_bytes())
    return _Place(given, folder, link, printable(os.fsencode(file.name)))


def _settings_root(path: Path) -> Path:
    """The run's folder, or the highest one above it with a rundelta.toml, since that holds for everything below."""
    root = path.parent
    for folder in path.parent.parents:
        if is_skipped(os.fsencode(path.relative_to(folder))):
            break
        if os.path.isfile(folder / os.fsdecode(FOLDER_SETTINGS)):
            root = folder
    return root


def _not_a_run(given: Path) -> CommandFailed:
    if given.is_dir():
        return CommandFailed(
            f"{given} is a folder with no {DIRECTORY_FILE}, so it is not one run. "
            "Name a file in it, or compare all its runs with `rundelta report`."
        )
    if (file := run_file(given.name)) and file.format == TEXT_FORMAT:
        return CommandFailed(
            f"{given} is not a run. If it holds a table or JSON, give it that extension, such as .csv."
        )
    if file:
        return CommandFailed(f"{given} is part of a run directory, or a harness's summary. Give the run itself.")
    return CommandFailed(
        f"{given} is not named like a run. Give a result file with its format's extension, such as .ndjson, .json "
        "or .csv. View files and a harness's summaries are not runs."
    )


def _current(service: Service, place: _Place) -> Run:
    run = service.index.get(place.id)
    if run is None:
        raise _not_a_run(place.given) if place.given.exists() else CommandFailed(f"{place.given} was deleted.")
    if run.ignored:
        cause = " ".join(f"{problem.detail} {problem.next_step}" for problem in run.problems[:1])
        raise CommandFailed(cause) if cause else _not_a_run(place.given)
    return run


def _await_indexed(service: Service, ids_by_label: dict[str, list[str]], progress: Progress) -> None:
    """A terminal gets bars, and a log a line now and then. Quick work shows neither."""
    backlog = service.indexer.backlog
    every = list(chain(*ids_by_label.values()))
    bars = {label: progress.add_task(harmless(f"Reading {label}"), total=1, visible=False) for label in ids_by_label}
    began = time.monotonic()
    next_line = began + _SECONDS_BETWEEN_LOG_LINES
    while any(waiting in backlog for waiting in every):
        backlog.wait_for(every, time.monotonic() + 0.1)
        shares = {label: _share_read(service, ids) for label, ids in ids_by_label.items()}
        for label, share in shares.items():
            progress.update(bars[label], completed=share, visible=time.monotonic() - began > _QUIET_SECONDS)
        if progress.disable and time.monotonic() > next_line:
            remark("Reading " + ", ".join(f"{label} ({share:.0%})" for label, share in shares.items()))
            next_line = time.monotonic() + _SECONDS_BETWEEN_LOG_LINES
    if any(run and not run.ignored and run.state == "indexing" for run in map(service.index.get, every)):
        cause = service.indexer.last_error or "The runs could not be indexed."
        raise CommandFailed(f"{cause} Set TMPDIR to a folder with more room.")


def _share_read(service: Service, ids: list[str]) -> float:
    runs = list(filter(None, map(service.index.get, ids)))
    return sum(run.progress * run.stamp.size for run in runs) / max(1, sum(run.stamp.size for run in runs))


def _name(service: Service, places: list[_Place]) -> None:
    """Two runs of one name go by their paths, so that every sentence about them says which it means."""
    with service.catalog.lock:
        runs = [_current(service, place) for place in places]
        names = [place.name or run.name for place, run in zip(places, runs, strict=True)]
        if names[0] == names[1] and runs[0].id != runs[1].id:
            names = [printable(os.fsencode(place.given)) for place in places]
        service.catalog.save([replace(run, name=name) for run, name in zip(runs, names, strict=True)])
