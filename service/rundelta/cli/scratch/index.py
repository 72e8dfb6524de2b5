"""Indexes the runs that a command names, and nothing around them, in a folder that is gone afterwards."""

import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rundelta.cli.config import load_config
from rundelta.cli.output import CommandFailed, harmless, remark
from rundelta.cli.scratch.places import Place, Spare, not_a_run
from rundelta.model.runs import Run
from rundelta.queries.context import Context
from rundelta.queries.service import Service, open_service
from rundelta.store.state import copy_state

if TYPE_CHECKING:
    from rich.progress import Progress

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_AS_LONG_AS_IT_TAKES = 1e7
_QUIET_SECONDS = 1
_SECONDS_BETWEEN_LOG_LINES = 5


class Scratch:
    """Find every place first, then `open` once, then `read`."""

    context: Context

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self.config = load_config({"state": folder / "state", "workers": 2}, None, os.environ)
        # Hidden, so that a scan of a folder that holds TMPDIR passes over it.
        self.spare = Spare(folder / ".copies", self.config.limits)
        self._stack = stack
        self._progress: Progress | None = None

    def open(self, places: Sequence[Place], folders: Sequence[Path] = ()) -> None:
        around = (folder for place in places for folder in (place.root, place.path.resolve().parent))
        on_disk = [folder for folder in around if not folder.is_relative_to(self.spare.folder)]
        config = replace(self.config, folders=(*on_disk, *folders, self.spare.folder))
        service = self._stack.enter_context(open_service(config, is_scratch=True))
        self._stack.callback(_ignore_signals)
        if sys.stderr.isatty():
            from rundelta.cli.progress import progress_bars

            self._progress = self._stack.enter_context(progress_bars())
        self.context = Context.begin(service, "", _AS_LONG_AS_IT_TAKES)

    def look_at(self, place: Place) -> str:
        """Sets off the reading, and gives the run's id."""
        root, relative = place.key
        self.context.service.reconciler.look_at(root, [relative])
        return place.id

    def read(self, ids_by_label: dict[str, list[str]]) -> None:
        _await_indexed(self.context.service, ids_by_label, self._progress)

    def run_at(self, place: Place) -> Run:
        run = self.context.service.index.get(place.id)
        if run is None:
            raise not_a_run(place.label, place.path)
        if run.ignored:
            cause = " ".join(f"{problem.detail} {problem.next_step}" for problem in run.problems[:1])
            raise CommandFailed(cause) if cause else not_a_run(place.label, place.path)
        return run

    def comparing(self) -> Context:
        if progress := self._progress:
            progress.add_task("Comparing", total=None, visible=any(task.visible for task in progress.tasks))
        return self.context


@contextmanager
def open_scratch() -> Iterator[Scratch]:
    with ExitStack() as stack:
        stack.enter_context(_signals_as_interrupts())
        yield Scratch(stack, Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rundelta-"))).resolve())


@contextmanager
def scratch_folder(folder: Path, state: Path | None = None) -> Iterator[Context]:
    """Every run below a folder, wholly indexed. `state` is a daemon's state.db, whose notes and pins are copied."""
    with open_scratch() as scratch:
        if state:
            scratch.config.state.mkdir()
            copy_state(state, scratch.config.state / "state.db")
        scratch.open([], [folder])
        service = scratch.context.service
        service.rescan()
        scratch.read({str(folder): [run.id for run in service.index.files()]})
        yield scratch.comparing()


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


def _await_indexed(service: Service, ids_by_label: dict[str, list[str]], progress: "Progress | None") -> None:
    """A terminal gets bars, and a log a line now and then. Quick work shows neither."""
    backlog = service.indexer.backlog
    every = list(chain(*ids_by_label.values()))
    titles = [harmless(f"Reading {label}") for label in ids_by_label]
    bars = [progress.add_task(title, total=1, visible=False) for title in titles] if progress else []
    began = time.monotonic()
    next_line = began + _SECONDS_BETWEEN_LOG_LINES
    while any(waiting in backlog for waiting in every):
        backlog.wait_for(every, time.monotonic() + 0.1)
        shares = {label: _share_read(service, ids) for label, ids in ids_by_label.items()}
        if progress:
            for bar, share in zip(bars, shares.values(), strict=True):
                progress.update(bar, completed=share, visible=time.monotonic() - began > _QUIET_SECONDS)
        elif time.monotonic() > next_line:
            remark("Reading " + ", ".join(f"{label} ({share:.0%})" for label, share in shares.items()))
            next_line = time.monotonic() + _SECONDS_BETWEEN_LOG_LINES
    if any(run and not run.ignored and run.state == "indexing" for run in map(service.index.get, every)):
        cause = service.indexer.last_error or "The runs could not be indexed."
        raise CommandFailed(f"{cause} Set TMPDIR to a folder with more room.")


def _share_read(service: Service, ids: list[str]) -> float:
    runs = list(filter(None, map(service.index.get, ids)))
    return sum(run.progress * run.stamp.size for run in runs) / max(1, sum(run.stamp.size for run in runs))
