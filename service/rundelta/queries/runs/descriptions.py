"""Runs as replies show them. A run's own figures are worked out once and kept in the index."""

import sqlite3
from contextlib import suppress
from datetime import UTC, datetime

import msgspec
from xxhash import xxh3_64_hexdigest

from rundelta import __version__
from rundelta.meaning.cases.descriptions import brief_fields
from rundelta.meaning.configuration import dataset_version
from rundelta.meaning.figures import Figures, figures
from rundelta.meaning.roles import Guess
from rundelta.meaning.together import JointReading
from rundelta.model.problems import Problem
from rundelta.model.runs import Run, run_id
from rundelta.queries.context import Context
from rundelta.replies.runs import Field, ReportedFigure, RunSummary, Suite
from rundelta.store.bodies import FileChanged
from rundelta.store.snapshot import Snapshot


def run_figures(context: Context, snapshot: Snapshot, run: Run, with_means: bool = False) -> Figures:
    """Of the run alone. While it is being indexed, the last ones of the same items: a poll must stay cheap."""
    if run.revision is None or not run.items:
        return Figures()
    lineage = f"{run.revision.lineage}:"
    if run.state == "indexing":
        stored = snapshot.figures(run.id)
        return msgspec.json.decode(stored[1], type=Figures) if stored and stored[0].startswith(lineage) else Figures()
    settings = xxh3_64_hexdigest(msgspec.json.encode(run.declared))
    basis = f"{lineage}{run.revision.id}:{run.revision.edition}:{settings}:{__version__}"

    def load() -> Figures:
        stored = snapshot.figures(run.id)
        found = msgspec.json.decode(stored[1], type=Figures) if stored and stored[0] == basis else None
        if found is None or (with_means and found.means is None):
            joint = context.read(snapshot, [unchanged_in(snapshot, run)])
            found = figures(joint, joint.runs[0], with_means)
            with suppress(sqlite3.OperationalError):  # A full disk must not fail a read.
                context.service.index.save_figures(run.id, basis, msgspec.json.encode(found))
        return found

    try:
        return context.service.memo.get(("figures", run.id, basis, with_means), load)
    except FileChanged:
        return Figures()


def unchanged_in(snapshot: Snapshot, run: Run) -> Run:
    current = snapshot.run(run.id)
    if current is None or current.revision != run.revision:
        raise FileChanged(run)
    return run


def describe_suite(run: Run, own: Figures) -> Suite:
    return Suite(run.suite_id, run.suite_name, dataset_version(own.constants | run.stated))


def describe_fields(joint: JointReading) -> list[Field]:
    metrics = {field: metric for metric in reversed(joint.metrics.values()) for field in metric.fields}
    guesses = {name: guess for run in joint.runs for name, guess in run.roles.guesses.items()}
    guesses |= {name: Guess("key", joint.key.reason.rstrip(".")) for name in joint.key.fields if name in guesses}
    types, brief = {name: kind for run in joint.runs for name, kind in run.profile.types.items()}, brief_fields(joint)
    fields = []
    for name, guess in guesses.items():
        count = sum(run.profile.fields[name].present for run in joint.runs if name in run.profile.fields)
        kind, direction = (metrics[name].kind, metrics[name].direction) if name in metrics else (None, None)
        fields.append(Field(name, types[name], count, guess.role, guess.why, kind, direction, name in brief))
    return fields


def describe_run(context: Context, snapshot: Snapshot, run: Run, own: Figures | None = None) -> RunSummary:
    """`own` are its figures, if it was read together with others."""
    own = own or run_figures(context, snapshot, run)

    baseline = declared_baseline(context, run)
    problems = [*run.problems, *run.view.problems, *(own.problems if run.state == "ready" else ())]
    if run.view.compare_path is not None and baseline is None:
        problems.append(missing_baseline(run))
    return RunSummary(
        id=run.id,
        experiment_id=run.id,
        name=run.name,
        path=run.path,
        format=run.revision.format if run.revision else run.format,
        suite=describe_suite(run, own),
        modified=modified(run),
        bytes=run.stamp.size,
        state=run.state,
        progress=run.progress,
        items=context.table(snapshot, run).count if run.part else run.items,
        pass_rate=own.pass_rate,
        crashed=own.soundness.crashed,
        reported=_reported(run),
        metadata=own.constants | run.stated,
        view=run.view.entries,
        compare_with=baseline.id if baseline else None,
        url=context.links.run(run),
        problems=problems,
        more_problems=run.revision.problem_count - len(run.problems) if run.revision else 0,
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
    step = "Write that run, or correct `compare`: it is a path relative to the view file, inside the watched folder."
    return Problem("baseline_missing", detail, step, file=run.path)


def modified(run: Run) -> str:
    return timestamp(run.stamp.modified_ns / 1e9)


def timestamp(seconds: float) -> str:
    """Always to the millisecond, so that these sort as text."""
    moment = datetime.fromtimestamp(min(max(seconds, 0), 2**35), UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
