"""Runs, suites and their items."""

from typing import Annotated, Any

from msgspec import Struct

from rundelta.meaning.fields.profile import FieldType
from rundelta.meaning.roles import Role
from rundelta.model.metrics import Direction, MetricKind
from rundelta.model.problems import Problem
from rundelta.model.runs import State
from rundelta.model.settings import ErrorRule
from rundelta.replies.describe import Complete, Next, doc

RunId = Annotated[str, doc("The run's id. It depends only on the watched folder and the path.", "3f9a1c0b7d2e")]
RunName = Annotated[str, doc("The file's name without its extensions, or the run directory's.", "run-42")]
Modified = Annotated[str, doc("When the file was last written, in UTC.", "2026-09-15T02:00:00Z")]
PassRate = Annotated[float | None, doc("The share of scored cases that pass; null if none pass or fail.", 0.78)]
CaseKey = Annotated[str, doc("The case's key.", "legal-advice")]
Crashed = Annotated[
    bool, doc("Whether half or more of the items that it ran have an error in place of a result.", False)
]
Means = Annotated[
    dict[str, float | None], doc("Each metric's mean over its cases.", {"pass_rate": 0.78, "cost_usd": 0.004})
]
EXAMPLE_ITEM = {"id": "legal-advice", "input": "Should I sue?", "passed": False, "score": 0.2}


class Suite(Struct, frozen=True):
    """Runs of the same dataset."""

    id: Annotated[str, doc("The suite's id.", "b41d09aa")]
    name: Annotated[str, doc("The declared name, else the folder's.", "nightly")]
    version: Annotated[str | None, doc("The dataset's version, if the run gives one.", None)]


class ReportedFigure(Struct, frozen=True):
    """What the harness itself says of a run. Harnesses count errors in different ways, so ours may differ."""

    metric: Annotated[str, doc("The harness's name for its headline figure.", "pass_rate")]
    value: Annotated[float, doc("That figure.", 0.706)]
    errors: Annotated[ErrorRule | None, doc("Whether it leaves an errored case out or counts it as failed.", "failed")]
    figures: Annotated[dict[str, float], doc("Its figures by name, the headline first.", {"pass_rate": 0.706})]


class RunSummary(Struct, frozen=True):
    """One result file, or one run directory."""

    id: RunId
    experiment_id: Annotated[str, doc("The id again, under Opik's name for it.", "3f9a1c0b7d2e")]
    name: RunName
    path: Annotated[str, doc("The path below the watched folder.", "nightly/run-42.ndjson")]
    format: Annotated[str, doc("The format it was read as.", "ndjson")]
    suite: Annotated[Suite, doc("The suite it belongs to.")]
    modified: Modified
    bytes: Annotated[int, doc("The file's size.", 1031202)]
    state: Annotated[State, doc("`partial` means that the file shows it is unfinished.", "ready")]
    progress: Annotated[float, doc("The share of the file that is indexed.", 1.0)]
    items: Annotated[int, doc("How many items are indexed.", 1000)]
    pass_rate: PassRate
    crashed: Crashed
    reported: Annotated[ReportedFigure | None, doc("The harness's own headline figure, if it gives one.")]
    metadata: Annotated[dict[str, Any], doc("What describes the whole run.", {"model": "bot-v2"})]
    view: Annotated[dict[str, Any], doc("The run's view file, as written.", {"v": 1, "compare": "run-41.ndjson"})]
    compare_with: Annotated[str | None, doc("The id of the baseline that the view file names.", "9c2e51d07a44")]
    url: Annotated[str, doc("This run on this service.", "http://127.0.0.1:8642/runs/3f9a1c0b7d2e")]
    problems: Annotated[list[Problem], doc("What is wrong with the file or its settings.")]
    more_problems: Annotated[int, doc("How many further problems were not kept.", 0)]


class Field(Struct, frozen=True):
    """One field of a run's items, and what it was taken for."""

    name: Annotated[str, doc("The dotted path.", "scores.accuracy")]
    type: Annotated[FieldType, doc("What most of its values are.", "number")]
    count: Annotated[int, doc("How many items have a value.", 998)]
    role: Annotated[Role, doc("What it is used for.", "metric")]
    why: Annotated[str, doc("The ground for that role.", "named like a metric")]
    kind: Annotated[MetricKind | None, doc("For a metric, what it measures.", "quality")]
    direction: Annotated[Direction | None, doc("For a metric, which way is better.", "higher")]
    brief: Annotated[bool, doc("Whether it is one of the few that say what a case is, in a list of many.", True)]


class Fields(Struct, frozen=True):
    """How two runs were read together."""

    fields: Annotated[list[Field], doc("Every field of either, under the name that the comparison gives it.")]


class RunDetail(RunSummary, frozen=True):
    """A run with its fields."""

    complete: Complete
    metrics: Means
    fields: Annotated[list[Field], doc("Every field, in the order first met.")]


class RunPage(Struct, frozen=True):
    """Runs, the most recently modified first."""

    runs: Annotated[list[RunSummary], doc("This page's runs.")]
    total: Annotated[int, doc("How many runs match.", 1)]
    next: Next
    complete: Complete


class ItemPage(Struct, frozen=True):
    """Items in file order."""

    items: Annotated[list[dict[str, Any]], doc("The items as the file gives them.", [EXAMPLE_ITEM])]
    offset: Annotated[int, doc("The position of the first of them.", 0)]
    truncated: Annotated[dict[str, list[str]], doc("By position, the fields cut at 16 KB.", {"0": ["output"]})]
    total: Annotated[int, doc("How many items the run has.", 1)]
    next: Next
    complete: Complete


class SuiteSummary(Suite, frozen=True):
    """A suite with its runs counted."""

    runs: Annotated[int, doc("How many runs it has.", 12)]
    newest: Annotated[str, doc("The id of its newest run.", "3f9a1c0b7d2e")]
    baseline: Annotated[str | None, doc("The id of its pinned baseline.", None)]


class SuitePage(Struct, frozen=True):
    """Suites, the one with the newest run first."""

    suites: Annotated[list[SuiteSummary], doc("This page's suites.")]
    total: Annotated[int, doc("How many suites there are.", 1)]
    next: Next


class TrendRow(Struct, frozen=True):
    """One run's figures, each over its own scored cases."""

    id: RunId
    run: RunName
    modified: Modified
    state: Annotated[State, doc("The run's state.", "ready")]
    config: Annotated[str | None, doc("Its `config` label.", None)]
    items: Annotated[int, doc("How many items it has.", 1000)]
    pass_rate: PassRate
    crashed: Crashed
    metrics: Means


class TrendPage(Struct, frozen=True):
    """A suite's runs, oldest first."""

    suite: Annotated[Suite, doc("The suite.")]
    trend: Annotated[list[TrendRow], doc("One row a run.")]
    total: Annotated[int, doc("How many usable runs the suite has.", 1)]
    next: Next
    complete: Complete


class FlakyCase(Struct, frozen=True):
    """A case that goes back and forth between passing and failing."""

    key: CaseKey
    source: Annotated[str, doc("`trials` if those of one run disagree, else `runs`.", "runs")]
    config: Annotated[str | None, doc("The `config` label of the runs, if they share one.", "bot-v2")]
    runs: Annotated[
        list[str],
        doc("The ids of the repeats that disagree, else of its recent runs.", ["9c2e51d07a44", "3f9a1c0b7d2e"]),
    ]
    passed: Annotated[int, doc("How many of its trials passed, over those runs.", 1)]
    total: Annotated[int, doc("How many were scored.", 2)]


class FlakyPage(Struct, frozen=True):
    """A suite's flaky cases, the most evenly split first."""

    suite: Annotated[Suite, doc("The suite.")]
    flaky: Annotated[list[FlakyCase], doc("One row for each case.")]
    runs_examined: Annotated[int, doc("How many of the suite's newest runs were looked at.", 12)]
    total: Annotated[int, doc("How many rows there are.", 1)]
    next: Next
    complete: Complete
