"""Runs as replies show them. A run's own figures are worked out once and kept in the index."""

import sqlite3
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

from rundelta import __version__
from rundelta.meaning.fields.flatten import field_values
from rundelta.meaning.figures import Outline, outline
from rundelta.meaning.names.fields import plain_name
from rundelta.model.columns.values import canonical_text
from rundelta.model.problems import Problem
from rundelta.model.runs import Run, run_id
from rundelta.queries.context import Context
from rundelta.replies.runs import ReportedFigure, RunSummary, Suite
from rundelta.store.bodies import FileChanged
from rundelta.store.snapshot import Snapshot

_VERSION_FIELDS = ("dataset_version", "suite_version", "task_version")


def run_outline(context: Context, snapshot: Snapshot, run: Run, with_means: bool = False) -> Outline:
    """While a run is being indexed this is the last outline of the same items, if any: a poll must stay cheap."""
    if run.revision is None or not run.items:
        return Outline()
    lineage = f"{run.revision.lineage}:"
    if run.state == "indexing":
        stored = snapshot.outline(run.id)
        return msgspec.json.decode(stored[1], type=Outline) if stored and stored[0].startswith(lineage) else Outline()
    settings = xxh3_64_hexdigest(msgspec.json.encode(run.declared))
    basis = f"{lineage}{run.revision.id}:{run.revision.edition}:{settings}:{__version__}"

    def load() -> Outline:
        stored = snapshot.outline(run.id)
        found = msgspec.json.decode(stored[1], type=Outline) if stored and stored[0] == basis else None
        if found is None or (with_means and found.means is None):
            current = snapshot.run(run.id)
            if current is None or current.revision != run.revision:
                raise FileChanged(run)
            found = outline(context.side(snapshot, run), with_means)
            with suppress(sqlite3.OperationalError):  # A full disk must not fail a read.
                context.service.index.save_outline(run.id, basis, msgspec.json.encode(found))
        return found

    try:
        return context.service.memo.get(("outline", basis, with_means), load)
    except FileChanged:
        return Outline()


def run_metadata(context: Context, snapshot: Snapshot, run: Run) -> dict[str, Any]:
    stated = run.revision.metadata if run.revision else {}
    return run_outline(context, snapshot, run).constants | stated | run.declared.metadata


def describe_suite(run: Run, metadata: dict[str, Any]) -> Suite:
    fields = field_values([metadata], ())
    version = next((values[0] for name, values in fields.items() if plain_name(name).endswith(_VERSION_FIELDS)), None)
    return Suite(run.suite_id, run.suite_name, canonical_text(version) or None)


def describe_run(context: Context, snapshot: Snapshot, run: Run) -> RunSummary:
    metadata = run_metadata(context, snapshot, run)
    read = run.revision.problems if run.revision else ()
    baseline = declared_baseline(context, run)
    problems = [*read, *run.view.problems]
    if run.view.compare_path is not None and baseline is None:
        problems.append(missing_baseline(run))
    return RunSummary(
        id=run.id,
        experiment_id=run.id,
        name=run.name,
        path=run.path,
        format=run.revision.format if run.revision else run.format,
        suite=describe_suite(run, metadata),
        modified=modified(run),
        bytes=run.stamp.size,
        state=run.state,
        progress=run.progress,
        items=run.items,
        pass_rate=run_outline(context, snapshot, run).pass_rate,
        reported=_reported(run),
        metadata=metadata,
        view=run.view.entries,
        compare_with=baseline.id if baseline else None,
        url=context.links.run(run),
        problems=problems,
        more_problems=run.revision.problem_count - len(read) if run.revision else 0,
    )


def _reported(run: Run) -> ReportedFigure | None:
    if (reported := run.hints.reported) is None:
        return None
    metric, value = next(iter(reported.figures.items()))
    return ReportedFigure(metric, value, reported.errors, reported.figures)


def declared_baseline(context: Context, run: Run) -> Run | None:
    path = run.view.compare_path
    baseline = None if path is None else context.service.index.get(run_id(run.root, path))
    return baseline if baseline and not baseline.ignored else None


def missing_baseline(run: Run) -> Problem:
    detail = f"The view file of {run.name} names {run.view.compare} as its baseline, and there is no such run."
    next_step = (
        "Write that run, or correct `compare`: it is a path relative to the view file, inside the watched folder."
    )
    return Problem("baseline_missing", detail, next_step, file=run.path)


def modified(run: Run) -> str:
    return timestamp(run.stamp.modified_ns / 1e9)


def timestamp(seconds: float) -> str:
    """Always to the millisecond, so that these sort as text."""
    moment = datetime.fromtimestamp(min(max(seconds, 0), 2**35), UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
