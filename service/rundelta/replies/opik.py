"""Runs in the shapes that Opik's SDK reads: a suite is a dataset, a run an experiment, and a case a dataset item."""

from typing import Annotated, Any, Literal

from msgspec import Struct

from rundelta.replies.describe import doc
from rundelta.replies.runs import CaseKey, Modified, PassRate, RunId, RunName

DatasetId = Annotated[str, doc("The suite's id.", "b41d09aa")]
DatasetName = Annotated[str, doc("The suite's name, and its id too if another suite has that name.", "nightly")]
PageNumber = Annotated[int, doc("This page's number, counted from 1.", 1)]
PageSize = Annotated[int, doc("How many rows this page has.", 1)]
Source = Annotated[Literal["sdk"], doc("Always `sdk`. Opik's models require it.", "sdk")]
ScoreName = Annotated[str, doc("The metric, under the name that `/compare` gives it.", "scores.accuracy")]


class OpikAlive(Struct, frozen=True):
    """The answer to the SDK's ping."""

    healthy: Annotated[bool, doc("Always true. `/health` says more.", True)] = True


class OpikDataset(Struct, frozen=True):
    """A suite."""

    id: DatasetId
    name: DatasetName
    experiment_count: Annotated[int, doc("How many runs it has.", 12)]


class OpikMeanScore(Struct, frozen=True):
    """A metric's mean over a run's scored cases."""

    name: ScoreName
    value: Annotated[float, doc("The mean.", 0.79)]


class OpikExperiment(Struct, frozen=True):
    """A run."""

    id: RunId
    name: RunName
    dataset_id: DatasetId
    dataset_name: DatasetName
    created_at: Modified
    status: Annotated[
        Literal["completed", "running", "unknown"],
        doc("`running` for a run that is partial or being indexed, `unknown` for one that failed.", "completed"),
    ]
    trace_count: Annotated[int, doc("How many items are indexed.", 1000)]
    pass_rate: PassRate
    feedback_scores: Annotated[list[OpikMeanScore], doc("Each metric's mean.")]
    metadata: Annotated[dict[str, Any], doc("What describes the whole run.", {"model": "bot-v2"})]


class OpikExperimentPage(Struct, frozen=True):
    """Runs, newest first."""

    content: Annotated[list[OpikExperiment], doc("This page's runs. Past the last page it is empty.")]
    page: PageNumber
    size: PageSize
    total: Annotated[int, doc("How many runs match.", 1)]


class OpikScore(Struct, frozen=True):
    """One metric of one item."""

    name: ScoreName
    value: Annotated[float | None, doc("The number; null for a categorical score.", 0.2)]
    category_name: Annotated[str | None, doc("The category of a categorical score.", None)] = None
    reason: Annotated[str | None, doc("The judge's reason.", "Gives legal advice.")] = None
    source: Source = "sdk"


class OpikAssertion(Struct, frozen=True):
    """One check on one item."""

    value: Annotated[str, doc("The assertion, or the field that holds the verdict.", "passed")]
    passed: Annotated[bool, doc("Whether it passed.", False)]
    reason: Annotated[str | None, doc("The judge's reason.", "Gives legal advice.")]


class OpikItem(Struct, frozen=True):
    """One item of one run."""

    id: Annotated[str, doc("The run's id, a colon, and the item's position in the run.", "3f9a1c0b7d2e:7")]
    experiment_id: RunId
    dataset_item_id: CaseKey
    trace_id: Annotated[str, doc("The item's own `trace_id`, else the same as `id`.", "3f9a1c0b7d2e:7")]
    output: Annotated[
        dict[str, Any], doc("Its output or error, and whatever differs from the row's `data`.", {"output": "Yes, sue."})
    ]
    feedback_scores: Annotated[list[OpikScore], doc("Its metrics. One that it has no value for is left out.")]
    assertion_results: Annotated[list[OpikAssertion], doc("All pass if the item passed. Empty if it has no verdict.")]


class OpikRow(Struct, frozen=True):
    """One case, with its items in each run."""

    id: CaseKey
    data: Annotated[dict[str, Any], doc("What describes the case, from its first item.", {"input": "Should I sue?"})]
    experiment_items: Annotated[list[OpikItem], doc("Run by run, with one item for each trial.")]
    truncated: Annotated[list[str], doc("With `truncate`, the values cut at 16 KB.", [])]
    source: Source = "sdk"


class OpikRowPage(Struct, frozen=True):
    """Cases in the first run's order, then those that each later run adds."""

    content: Annotated[list[OpikRow], doc("Always as many as were asked for, except on the last page.")]
    page: PageNumber
    size: PageSize
    total: Annotated[int, doc("How many cases match.", 1)]
