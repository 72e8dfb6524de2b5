"""Chooses the baseline for a run that was named alone."""

from rundelta.meaning.reading import Soundness
from rundelta.model.limits import MB
from rundelta.model.problems import Problem, Refusal
from rundelta.model.runs import Run, suite_ids
from rundelta.queries.context import Context
from rundelta.queries.runs.descriptions import declared_baseline, missing_baseline, run_figures
from rundelta.queries.runs.naming import find_part, find_run
from rundelta.queries.suites.order import made_before, own_moments
from rundelta.stats.series.flips import RECENT

_MOST_BYTES_AWAITED = 50 * MB
_MOST_AWAITED = 1000


def await_earlier(context: Context, candidate: Run) -> None:
    """For the suite's small earlier runs. An answer should not depend on which of them was indexed first."""
    suite = context.service.index.newest_first(candidate.suite_id)
    if all(run.up_to_date for run in suite):
        return
    # Where runs record their own times, one that is unread may be earlier whatever its file says.
    has_own_time = bool(own_moments(context, candidate))
    earlier = suite if has_own_time else made_before(context, candidate, suite)
    unread = [run for run in earlier if not run.up_to_date][: _MOST_AWAITED if has_own_time else RECENT]
    if unread and sum(run.stamp.size for run in unread) <= _MOST_BYTES_AWAITED:
        context.service.await_indexed(unread, context.deadline)


def find_baseline(context: Context, candidate: Run) -> Run | Problem | None:
    """For one system of a file, it is the same system in the file's baseline."""
    found = _find_file(context, context.service.index.get(candidate.file_id) or candidate)
    return (
        find_part(context, found, candidate.part)
        if isinstance(found, Run) and candidate.part and not found.part
        else found
    )


def _find_file(context: Context, candidate: Run) -> Run | Problem | None:
    """The view file's, else the suite's pinned one, else its last sound run.

    A baseline that was named and is missing is a problem. Another is never put in its place.
    """
    service = context.service
    service.await_versions()
    if fault := candidate.view.baseline_fault:
        place = f"{fault.file}{f', line {fault.line},' if fault.line else ''}"
        detail = f"{place} may name the baseline of {candidate.name}, so no other is used. {fault.detail}"
        return Problem("bad_view_file", detail, fault.next_step, fault.line, fault.file)
    if candidate.view.compare is not None:
        if candidate.view.compare_path == candidate.relative:
            detail = f"The view file of {candidate.name} names the run itself as its baseline."
            return Problem("baseline_missing", detail, "Set `compare` to the earlier run.", file=candidate.path)
        if candidate.view.compare_path is not None:
            service.reconciler.look_at(candidate.root, [candidate.view.compare_path])
        return _once_indexed(context, declared_baseline(context, candidate)) or missing_baseline(candidate)
    if pin := service.state.pin_of(suite_ids(candidate)):
        try:
            if (pinned := find_run(context, pin.run)).id != candidate.id:
                return pinned
        except Refusal as refusal:
            if refusal.code != "run_not_found":
                raise
            cause = f" {refusal.detail}" if (version := service.ledger.get(pin.run)) and version.loss else ""
            detail = f"The suite's pinned baseline, {service.path_now(pin.run) or pin.path}, is gone.{cause}"
            next_step = f"Restore it, or unpin it with DELETE /suites/{candidate.suite_id}/baseline."
            return Problem("baseline_missing", detail, next_step)
    service.rescan_folder(candidate.root, candidate.folder, recursive=candidate.is_directory)
    return _latest_earlier(context, candidate)


def _once_indexed(context: Context, run: Run | None) -> Run | None:
    if run is None:
        return None
    context.service.await_indexed([run], context.deadline)
    current = context.service.index.get(run.id)
    return current if current and not current.ignored else None


def _latest_earlier(context: Context, candidate: Run) -> Run | None:
    """One that is unfinished, crashed, or has under half the candidate's results serves only if none is sound."""
    suite = candidate.suite_id
    unsound, needed = None, soundness(context, candidate).with_result / 2
    # A harness's run names its suite inside the file, so an unread one may yet turn out to belong.
    scope, service = suite if candidate.hints.suite is None else None, context.service
    # What another file held until just now may be the run before, and is on record once the file has been read.
    rewritten = [
        run
        for run in service.index.newest_first(scope)
        if not run.up_to_date and _held_one_before(context, run, candidate)
    ]
    service.await_indexed(rewritten, context.deadline)
    service.await_versions()
    await_earlier(context, candidate)
    members = service.index.records.with_versions(scope)
    members = members if scope else [run for run in members if not run.revision or run.suite_id == suite]
    for listed in made_before(context, candidate, members):
        if listed.is_copy_of(candidate):
            continue
        run = _once_indexed(context, listed)
        if run is None or run.suite_id != suite:
            continue
        if run.state == "indexing":
            return run
        if is_usable(context, run):
            found = soundness(context, run)
            if run.state == "ready" and not found.crashed and found.with_result >= needed:
                return run
            unsound = unsound or run
    return unsound


def _held_one_before(context: Context, run: Run, candidate: Run) -> bool:
    history = context.service.ledger.history(run.whole_path)
    return bool(history) and history[0].stamp.modified_ns <= candidate.order[0]


def soundness(context: Context, run: Run) -> Soundness:
    with context.service.index.snapshot() as snapshot:
        return run_figures(context, snapshot, run).soundness


def is_usable(context: Context, run: Run) -> bool:
    return run.state != "failed" and soundness(context, run).with_result > 0
