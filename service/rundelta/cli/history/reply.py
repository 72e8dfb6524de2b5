"""The history of a folder or a file: the daemon's replies about a suite, whole."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from rundelta.cli.output import CommandFailed
from rundelta.cli.scratch.commits import FilePast
from rundelta.cli.scratch.index import open_scratch
from rundelta.cli.scratch.places import Spare, locate
from rundelta.cli.scratch.previous import last_that_differs
from rundelta.cli.scratch.series import FolderHistory, arrange, open_history
from rundelta.model.commits import Commit
from rundelta.model.problems import closest, excerpt, listed
from rundelta.model.runs import Run, printable
from rundelta.queries.context import Context
from rundelta.queries.runs.descriptions import timestamp
from rundelta.queries.suites.order import Basis, Dated
from rundelta.queries.suites.over_time import CasesQuery, ChangesQuery, suite_cases, suite_changes
from rundelta.replies.history import CaseHistory, ChangePoint, HistoryRun
from rundelta.replies.runs import Suite

_KEYS_SEARCHED = 5000


class OrderedRun(HistoryRun, frozen=True):
    ordered_by: Basis
    commit: Commit | None


class History(Struct, frozen=True):
    suite: Suite
    runs: list[OrderedRun]
    cases: list[CaseHistory]
    changes: list[ChangePoint]
    counts: dict[str, int]
    pass_or_fail: bool
    notes: list[str]


def read_history(path: Path, suite: str | None, key: str | None) -> History:
    """With a key, it has that case alone, and the changes of the suite and of that case."""
    with open_scratch() as scratch:
        source = open_history(scratch, path)
        scratch.open(source.places, source.folders)
        series = source.read(suite)
        if isinstance(source, FolderHistory) and len(series.line) == 1:
            series.notes += _only_in_git(series.line[0].run, scratch.spare)
        context = scratch.comparing()
        suite_id = arrange(context, series.name, series.line)
        page = context.retrying(lambda: suite_cases(context, suite_id, CasesQuery(limit=sys.maxsize, key=key)))
        if key is not None and not page.cases:
            raise _unknown_case(context, suite_id, key)
        steps = context.retrying(lambda: suite_changes(context, suite_id, ChangesQuery(limit=sys.maxsize)))
    dated = {each.run.id: each for each in series.line}
    runs = [_ordered(run, dated[run.id]) for run in page.runs]
    unfinished = [each.run.name for each in series.line if _is_cut(each.run)]
    notes = [*series.notes, *([f"Not all of {listed(unfinished)} could be read."] if unfinished else []), steps.note]
    changes = [each for each in steps.changes if key is None or each.key in (None, key)]
    return History(page.suite, runs, page.cases, changes, page.counts, page.pass_or_fail, list(filter(None, notes)))


def _only_in_git(run: Run, spare: Spare) -> list[str]:
    """A folder's one run may be a file that each run overwrites."""
    with suppress(CommandFailed):
        place = locate(run.location, spare)
        if last_that_differs(place, FilePast(place, spare)):
            path = printable(os.fsencode(os.path.relpath(run.location.parent if run.is_directory else run.location)))
            return [f"Git holds earlier runs of {path}. To see them, run `rundelta history {shlex.quote(path)}`."]
    return []


def _ordered(run: HistoryRun, dated: Dated) -> OrderedRun:
    fields = asdict(replace(run, modified=timestamp(dated.seconds)))
    return OrderedRun(**fields, ordered_by=dated.basis, commit=dated.commit)


def _unknown_case(context: Context, suite_id: str, key: str) -> CommandFailed:
    pages = (suite_cases(context, suite_id, CasesQuery(limit=_KEYS_SEARCHED, q=text)) for text in (key, None))
    known = next(([case.key for case in page.cases] for page in pages if page.cases), [])
    advice = f"The closest: {listed(closest(key, known), 5)}." if known else "Leave --case out."
    return CommandFailed(f'No run has a case "{excerpt(key)}". {advice}')


def _is_cut(run: Run) -> bool:
    return run.state == "partial" or bool(run.revision and run.revision.unread)
