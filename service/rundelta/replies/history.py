"""A suite's cases and metrics over its runs."""

from typing import Annotated, Literal

from msgspec import Struct

from rundelta.replies.deltas import MetricName
from rundelta.replies.describe import Complete, Next, doc
from rundelta.replies.runs import CaseKey, Crashed, Modified, RunId, RunName, Suite
from rundelta.replies.summary import CaseState, MetadataChange


class HistoryRun(Struct, frozen=True):
    """A run of a suite. One that crashed has no outcomes."""

    id: RunId
    name: RunName
    modified: Modified
    crashed: Crashed


class CaseHistory(Struct, frozen=True):
    """One case over a suite's runs."""

    key: CaseKey
    state: Annotated[
        CaseState, doc("`broken` passed steadily, then failed steadily. `fixed` is the reverse.", "broken")
    ]
    since: Annotated[str | None, doc("The name of the run where that state began.", "run-41")]
    since_id: Annotated[str | None, doc("That run's id.", "9c2e51d07a44")]
    flips: Annotated[int, doc("How often its last 30 results went from pass to fail, or back.", 1)]
    metric: Annotated[str | None, doc("What its outcomes are of.", "pass_rate")]
    outcomes: Annotated[
        list[float | None],
        doc("One a run: 1 for a pass, 0 for a failure, a share of trials, or the metric. Null for none.", [1, 0, 0]),
    ]


class CaseHistoryPage(Struct, frozen=True):
    """A suite's cases, the broken ones first."""

    suite: Annotated[Suite, doc("The suite.")]
    runs: Annotated[list[HistoryRun], doc("The runs that were examined, oldest first.")]
    cases: Annotated[list[CaseHistory], doc("This page's cases.")]
    counts: Annotated[dict[str, int], doc("All the suite's cases, by state.", {"broken": 1, "passing": 11})]
    pass_or_fail: Annotated[bool, doc("Whether outcomes are passes and failures, and not scores or timings.", True)]
    note: Annotated[str | None, doc("Why to doubt this, or what it leaves out.", None)]
    total: Annotated[int, doc("How many cases match.", 1)]
    next: Next
    complete: Complete


class ChangePoint(Struct, frozen=True):
    """A lasting change in a metric of the suite, or of one benchmark."""

    metric: MetricName
    key: Annotated[str | None, doc("The benchmark, or null for the suite as a whole.", None)]
    kind: Annotated[Literal["step", "slide"], doc("A `slide` took many runs, and its ends are rough.", "step")]
    run: Annotated[str, doc("The name of the first run after the step, or the first of the slide.", "run-41")]
    run_id: Annotated[str, doc("That run's id.", "9c2e51d07a44")]
    previous_id: Annotated[str, doc("The id of the last run at the old level.", "5be0c4d1a902")]
    until: Annotated[str, doc("The name of the first run at the new level: for a step, `run`.", "run-41")]
    until_id: Annotated[str, doc("That run's id.", "9c2e51d07a44")]
    before: Annotated[float, doc("The level before, over the cases that were scored on both sides.", 0.91)]
    after: Annotated[float, doc("The level after.", 0.78)]
    percent: Annotated[float | None, doc("The change, as a percentage of `before`.", -14.3)]
    unit: Annotated[str | None, doc("The metric's unit, if the runs give one.", None)]
    cases: Annotated[int, doc("How many cases those levels are of.", 200)]
    signal: Annotated[Literal["improved", "regressed", "changed"], doc("Which way it went.", "regressed")]
    metadata: Annotated[list[MetadataChange], doc("What changed there, other than times and per-run ids.")]


class ChangePage(Struct, frozen=True):
    """A suite's change points, the latest first."""

    suite: Annotated[Suite, doc("The suite.")]
    changes: Annotated[list[ChangePoint], doc("This page's changes.")]
    runs_examined: Annotated[int, doc("How many of the suite's newest runs were looked at.", 30)]
    note: Annotated[str | None, doc("Why to doubt this, or what it leaves out.", None)]
    total: Annotated[int, doc("How many changes match.", 1)]
    next: Next
    complete: Complete
