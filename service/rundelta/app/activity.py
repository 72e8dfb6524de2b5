"""Logs and counts what happens to runs. The log names files and problem codes, never what a file holds."""

import logging
import threading
from operator import attrgetter

from rundelta.api.routes.metrics import Metrics
from rundelta.model.daemon.events import Event
from rundelta.model.problems import counted
from rundelta.model.runs import Revision, Run
from rundelta.queries.service import Service

log = logging.getLogger(__name__)


_outcome = attrgetter("source", "recipe", "ending", "items", "problem_count")


class Activity:
    def __init__(self, service: Service, metrics: Metrics) -> None:
        self._service = service
        self._metrics = metrics
        self._lock = threading.Lock()
        self._last_event = service.feed.last_id
        files = service.index.files()
        self._last_reads = {run.id: run.revision for run in files if run.revision and run.revision.ending}

    def catch_up(self) -> None:
        with self._lock:
            for event in self._service.feed.since(self._last_event)[0]:
                self._last_event = event.id
                self._note(event)

    def _note(self, event: Event) -> None:
        if event.type == "show":
            log.info("Showing %s.", event.data["path"])
        elif event.type == "run.removed":
            self._last_reads.pop(event.data["id"], None)
            log.info("Removed %s.", event.data["path"])
        elif (run := self._service.index.get(event.data["id"])) and run.revision and run.revision.ending:
            self._note_read(run, run.revision)

    def _note_read(self, run: Run, now: Revision) -> None:
        before = self._last_reads.get(run.id)
        self._last_reads[run.id] = now
        # A new view file, a check of old bytes, or one more try at an unreadable file.
        if before and _outcome(before) == _outcome(now):
            return
        extended = before if before and before.lineage == now.lineage else None
        self._metrics.count_read(str(now.ending), _size(now) - _size(extended))
        problems = _problems(now)
        if now.ending == "failed":
            log.warning("Cannot read %s: %s. See /runs/%s.", run.path, problems, run.id)
            return
        # A run that is being written is read again every moment, and half a line at its end is no news.
        is_news = extended is None or (now.ending == "ready" and now.problem_count > extended.problem_count)
        details = ", ".join(filter(None, [counted(now.items, "item"), now.ending, problems]))
        log.log(logging.INFO if is_news else logging.DEBUG, "Read %s: %s.", run.path, details)


def _size(revision: Revision | None) -> int:
    return revision.source.size if revision and revision.source else 0


def _problems(revision: Revision) -> str:
    if not revision.problems:
        return ""
    first = revision.problems[0]
    others = revision.problem_count - 1
    where = f" at line {first.line:,}" if first.line else ""
    return first.code + where + (f" and {counted(others, 'more problem')}" if others > 0 else "")
