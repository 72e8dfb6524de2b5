"""Show requests: from POST /show, and from show files."""

import logging
import os
import threading
import time

from rundelta.ingest.folders.paths import below, is_below
from rundelta.ingest.folders.view_files import read_small_document
from rundelta.model.jsontext import loads
from rundelta.model.problems import Refusal
from rundelta.model.runs import Run, split_version
from rundelta.queries.compare.opening import AUTO
from rundelta.queries.compare.summary import compare_runs
from rundelta.queries.context import Context
from rundelta.queries.parameters import CompareQuery
from rundelta.queries.runs.descriptions import timestamp
from rundelta.queries.runs.naming import find_run, kept_as, matches
from rundelta.queries.runs.show_phrases import Phrase, readings
from rundelta.queries.service import Service
from rundelta.queries.suites.order import made_before
from rundelta.replies.summary import Shown
from rundelta.store.state import ShowRequest

log = logging.getLogger(__name__)

_show_files_lock = threading.Lock()


def request_show(context: Context, text: str | None, run: str | int | None, other: str | int | None) -> ShowRequest:
    """`run`, with `other` as its baseline if that is given; or else what `text` asks for."""
    if run is None:
        phrases = readings(text or "")
    elif other in (None, ""):
        phrases = [Phrase([str(run)]), *readings(str(run))[:1]]
    else:
        phrases = [Phrase([str(run)], [str(other)])]
    context.service.rescan()
    phrase = next((each for each in phrases if _known(context, each.candidate) and not each.baseline), phrases[-1])
    candidate = _find(context, phrase.candidate)
    baseline = _find(context, phrase.baseline) if phrase.baseline else None
    if baseline and phrase.older_is_baseline and made_before(context, baseline, [candidate]):
        baseline, candidate = candidate, baseline
    # A show file still waiting for its run is an older request, and must not win later.
    act_on_show_files(context.service, overruled=True)
    return _record(context.service, candidate, baseline)


def _known(context: Context, names: list[str]) -> str | None:
    return next((name for loosely in (False, True) for name in names if matches(context, name, loosely)), None)


def _find(context: Context, names: list[str]) -> Run:
    return find_run(context, _known(context, names) or names[-1], loosely=True, has_scanned=True)


def _record(service: Service, run: Run, baseline: Run | None) -> ShowRequest:
    def lasting_id(shown: Run) -> str:
        """One that is not read yet goes by its file's id, until it is."""
        now = service.index.get(shown.id) or shown
        return shown.id if now.state == "indexing" else service.lasting_id(now)

    with service.catalog.lock:
        request = ShowRequest(lasting_id(run), lasting_id(baseline) if baseline else None, timestamp(time.time()))
        service.state.save_show_request(request)
    named = baseline.id if baseline else None
    service.feed.publish("show", {"id": run.id, "name": run.name, "path": run.path, "baseline": named})
    return request


def current_show(context: Context) -> Shown:
    """Give the current show request. A new run never changes it."""
    request = context.service.state.show_request()
    try:
        return describe_show(context, request) if request else Shown()
    except Refusal as refusal:
        if refusal.code != "run_not_found":
            raise
        return Shown()


def describe_show(context: Context, request: ShowRequest) -> Shown:
    summary = compare_runs(context, request.baseline or AUTO, request.run, CompareQuery())
    if summary.candidate is None:
        assert summary.baseline
        return Shown(summary.baseline, None, summary.baseline.url, None, request.requested_at)
    # A run that is blocked by itself has no comparison. One whose named baseline is missing has a blocked one.
    names_one = summary.blocker is not None and summary.blocker.code in ("baseline_missing", "bad_view_file")
    comparison = summary if summary.baseline or names_one else None
    url = summary.compare_url or summary.candidate.url
    return Shown(summary.candidate, summary.baseline, url, comparison, request.requested_at)


def act_on_show_files(service: Service, overruled: bool = False) -> None:
    """Act once on each write of a show file. One that names a run not yet written waits for it."""
    with _show_files_lock:
        for _, path, version in sorted(_unheeded(service)):
            try:
                entries = read_small_document(path, service.roots, loads)
            except ValueError as error:
                if version.startswith("0:"):  # Empty: its writer has only opened it.
                    continue
                log.warning("%r was skipped: %s.", os.fsdecode(path), error)
                entries = {}
            name = entries.get("run")
            run = _named_in(service, path, str(name)) if isinstance(name, str | int) and not overruled else None
            if run or name is None or overruled:
                service.state.save_show_file_version(path, version)
            if run:
                _record(service, run, None)


def _unheeded(service: Service) -> list[tuple[int, bytes, str]]:
    found = []
    for path in list(service.reconciler.show_files):
        try:
            status = os.stat(path)
        except OSError:
            service.reconciler.show_files.discard(path)
            continue
        version = f"{status.st_size}:{status.st_mtime_ns}"
        if version != service.state.show_file_version(path):
            found.append((status.st_mtime_ns, path, version))
    return found


def _named_in(service: Service, show_file: bytes, name: str) -> Run | None:
    """A path relative to the show file comes first, then any name that POST /show takes."""
    context = Context.begin(service, "", wait=0)
    beside = os.path.normpath(os.path.join(os.path.dirname(show_file), name.encode().replace(b"\0", b"")))
    for root in service.roots:
        if is_below(beside, root):
            service.reconciler.look_at(root, [below(beside, root)])
    found = matches(context, os.fsdecode(beside)) or matches(context, name, loosely=True)
    file, number = split_version(name)
    if not found and number is not None and (run := _named_in(service, show_file, file)):
        return kept_as(context, run, number)
    return found[0] if len(found) == 1 else None
