"""Whether the daemon can do its work."""

import shutil
from collections.abc import Iterator

from rundelta import __version__
from rundelta.ingest.folders.paths import is_below
from rundelta.model.limits import MB
from rundelta.model.runs import printable
from rundelta.queries.service import Service
from rundelta.replies.service import Folder, Health

Troubles = dict[str, str]  # What is wrong with a scheduled job or a thread, by its name.

_UNLISTED_NAMED = 10
_LONGEST_LAG_MINUTES = 10
_LOW_SPACE_BYTES = 100 * MB


def health(service: Service, troubles: Troubles) -> Health:
    """A run that cannot be read is its own problem, and no reason to call the daemon degraded."""
    folders = [_folder(service, root) for root in service.roots]
    lag = service.indexer.backlog.longest_wait()
    reasons = [problem for folder in folders for problem in folder.problems]
    reasons += filter(None, [service.indexer.last_error, *troubles.values(), *_space_problems(service)])
    if lag > 60 * _LONGEST_LAG_MINUTES:
        reasons.append(f"The index is more than {_LONGEST_LAG_MINUTES} minutes behind the files.")
    depth = len(service.indexer.backlog)
    return Health("degraded" if reasons else "ok", reasons, __version__, folders, depth, round(lag, 3))


def _folder(service: Service, root: bytes) -> Folder:
    unlisted = [(path, cause) for path, cause in service.reconciler.survey.unlisted.items() if is_below(path, root)]
    problems = [f"{printable(path)} cannot be listed: {cause}." for path, cause in sorted(unlisted)[:_UNLISTED_NAMED]]
    watcher = next((watcher for watcher in service.watchers if watcher.root == root), None)
    trouble = watcher.trouble if watcher else None
    if trouble:
        problems.append(f"{printable(root)} cannot be watched, and is scanned instead: {trouble}")
    return Folder(printable(root), service.index.records.count(root), bool(watcher and not trouble), problems)


def _space_problems(service: Service) -> Iterator[str]:
    """The reason holds no figure that moves, since each new reason is logged."""
    state = service.config.state
    try:
        disk = shutil.disk_usage(state)
    except OSError as error:
        yield f"The state folder {state} cannot be reached: {error.strerror}."
        return
    if disk.free < min(_LOW_SPACE_BYTES, disk.total / 20):
        yield f"The disk that holds {state} is nearly full."
