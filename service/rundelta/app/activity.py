"""Logs and counts what happens to runs. The log names files and problem codes, never what a file holds."""

import logging
import threading
from typing import NamedTuple

from rundelta.api.routes.metrics import Metrics
from rundelta.model.daemon.events import Event
from rundelta.model.problems import counted
from rundelta.model.runs import Revision, Run, Stamp
from rundelta.queries.service import Service

log = logging.getLogger(__name__)


class _Outcome(NamedTuple):
    source: Stamp | None
    recipe: str
    ending: str | None
    items: int
    problems: int


class Activity:
    def __init__(self, service: Service, metrics: Metrics) -> None:
        self._service = service
        self._metrics = metrics
        self._lock = threading.Lock()
        self._last_event = service.feed.last_id
        self._last_reads = {
            run.id: (run.revision.lineage, _outcome(run.revision))
            for run in service.index.files()
            if run.revision and run.revision.ending
        }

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

    def _note_read(self, run: Run, revision: Revision) -> None:
        now = _outcome(revision)
        lineage, before = self._last_reads.get(run.id, (None, None))
        self._last_reads[run.id] = (revision.lineage, now)
        if now == before:  # A new view file, a check of old bytes, or one more try at an unreadable file.
            return
        extended = before if lineage == revision.lineage else None
        self._metrics.count_read(str(now.ending), _size(now) - _size(extended))
        problems = _problems(revision)
        if now.ending == "failed":
            log.warning("Cannot read %s: %s. See /runs/%s.", run.path, problems, run.id)
            return
        # A run that is being written is read again every moment, and half a line at its end is no news.
        is_news = extended is None or (now.ending == "ready" and now.problems > extended.problems)
        details = ", ".join(filter(None, [counted(now.items, "item"), now.ending, problems]))
        log.log(logging.INFO if is_news else logging.DEBUG, "Read %s: %s.", run.path, details)


def _outcome(revision: Revision) -> _Outcome:
    return _Outcome(revision.source, revision.recipe, revision.ending, revision.items, revision.problem_count)


def _size(outcome: _Outcome | None) -> int:
    return outcome.source.size if outcome and outcome.source else 0


def _problems(revision: Revision) -> str:
    if not revision.problems:
        return ""
    first = revision.problems[0]
    others = revision.problem_count - 1
    where = f" at line {first.line:,}" if first.line else ""
    return first.code + where + (f" and {counted(others, 'more problem')}" if others > 0 else "")
