"""Whether the daemon can do its work."""

from collections import Counter

from rundelta import __version__
from rundelta.ingest.paths import is_below
from rundelta.model.runs import printable
from rundelta.queries.service import Service
from rundelta.replies.service import Folder, Health


def health(service: Service) -> Health:
    index = service.index
    runs = service.memo.get(
        ("runs by root", index.changes), lambda: Counter(r.root for r in index.files() if not r.ignored)
    )
    troubles = {watcher.root: watcher.trouble for watcher in service.watchers}
    folders = []
    for root in service.roots:
        unlisted = [(path, cause) for path, cause in service.reconciler.unlisted.items() if is_below(path, root)]
        problems = [f"{printable(path)} cannot be listed: {cause}." for path, cause in unlisted[:10]]
        if trouble := troubles.get(root):
            problems.append(f"{printable(root)} cannot be watched, and is scanned instead: {trouble}")
        folders.append(Folder(printable(root), runs[root], root in troubles and not trouble, problems))
    reasons = [problem for folder in folders for problem in folder.problems]
    reasons += [service.indexer.last_error] if service.indexer.last_error else []
    return Health("degraded" if reasons else "ok", reasons, __version__, folders, len(service.indexer.backlog))
