"""The summary of a comparison, and the replies that carry or judge one."""

from typing import Annotated, Any, Literal

from msgspec import Struct

from rundelta.meaning.roles import Role
from rundelta.replies.deltas import Counts, Delta, MetricName, Reliability
from rundelta.replies.describe import Complete, doc
from rundelta.replies.explanation import FailureGroups, HeldGroups, Patterns, Spread
from rundelta.replies.labels import Agreements, Labels
from rundelta.replies.pairs import BaselineOutput, OneLineInput, OneLineOutput, Pair, TrialItems
from rundelta.replies.runs import CaseKey, RunSummary, Suite, TrendRow
from rundelta.replies.transcripts import CaseGuide

WarningCode = Literal[
    "different_cases", "different_inputs", "different_dataset", "different_metrics", "different_judge",
    "different_criteria", "different_trials", "unfinished", "unread_lines", "position_pairing", "ambiguous_key",
    "few_compared", "lost_scores", "mixed_cost_sources",
]  # fmt: skip
ONLY_WARN: tuple[WarningCode, ...] = ("lost_scores", "mixed_cost_sources")
CaseState = Literal["broken", "failing", "flaky", "fixed", "passing", "measured", "unscored"]
Move = Literal["up", "flat", "down", "unclear"]
_CASE_URL = "http://127.0.0.1:8642/compare/9c2e51d07a44/3f9a1c0b7d2e/case?key=legal-advice"


class PairingInfo(Struct, frozen=True):
    """How cases were matched."""

    by: Annotated[Literal["key", "position"], doc("By a key, or by place in the file.", "key")]
    key: Annotated[list[str], doc("The fields of the key.", ["id"])]
    reason: Annotated[str, doc("Why.", "id identifies a case in both runs.")]
    paired: Annotated[int, doc("Cases in both runs.", 1000)]
    compared: Annotated[int, doc("Those of them that have a result in both.", 998)]
    cluster: Annotated[str | None, doc("What says which cases belong together, if some do.", None)] = None


class Caution(Struct, frozen=True):
    """A reason to doubt the comparison."""

    code: Annotated[WarningCode, doc("The last two only warn; the rest make `comparable` false.", "lost_scores")]
    detail: Annotated[str, doc("What was found.", "2 cases that were scored in the baseline have no score now.")]


class Past(Struct, frozen=True):
    """What a case did in the suite's runs before the candidate, of which the last 30 are looked at."""

    state: Annotated[CaseState, doc("Its state then.", "passing")]
    steady: Annotated[bool, doc("Whether it had been passing, or holding its value, run after run.", True)]
    runs: Annotated[int, doc("How many of those runs gave it a result.", 12)]
    flips: Annotated[int, doc("How often its verdict flipped, or its metric moved by more than the threshold.", 0)]
    streak: Annotated[int, doc("How many of its last results were the same.", 12)]
    text: Annotated[str, doc("That, in a few words.", "steady for 12 runs")]


class Finding(Struct, frozen=True):
    """A case that fails, broke or was mended."""

    dataset_item_id: CaseKey
    input: OneLineInput
    output: OneLineOutput
    baseline_output: BaselineOutput
    assertion: Annotated[
        str | None, doc("The assertion or metric that fails, or for a fix, failed.", "scores.accuracy")
    ]
    reason: Annotated[str | None, doc("The judge's reason in the candidate.", "Gives legal advice.")]
    trace_url: Annotated[str, doc("The item's own trace link, else the case on this service.", _CASE_URL)]
    metrics: Annotated[list[str], doc("The quality metrics that moved the same way.", ["scores.accuracy"])]
    baseline: Annotated[float | None, doc("The pass rate or primary metric before.", 1.0)]
    candidate: Annotated[float | None, doc("The same, after.", 0.0)]
    measure: Annotated[str | None, doc("Which metric those two are of.", "pass_rate")] = None
    past: Annotated[Past | None, doc("For a regression with two or more runs before it, what it did in them.")] = None


class AttributionCounts(Struct, frozen=True):
    """All regressed and fixed cases, by what moved."""

    app: Annotated[int, doc("The output changed.", 41)]
    judge: Annotated[int, doc("The same output got another verdict.", 2)]
    unknown: Annotated[int, doc("A side has no output to go by.", 0)]


class Attribution(Struct, frozen=True):
    """Whether the app or its judge moved, for the listed regressions and fixes."""

    app: Annotated[list[str], doc("Keys whose output changed.", ["legal-advice"])]
    judge: Annotated[list[str], doc("Keys whose output did not.", [])]
    unknown: Annotated[list[str], doc("Keys with no output on a side.", [])]
    counts: Annotated[AttributionCounts, doc("The same for every case, listed or not.")]


class WorstCase(Struct, frozen=True):
    """One of the candidate's lowest cases."""

    dataset_item_id: CaseKey
    input: OneLineInput
    output: OneLineOutput
    metric: MetricName
    baseline: Annotated[float | None, doc("Its value before.", 0.9)]
    candidate: Annotated[float, doc("Its value now.", 0.2)]
    also_worst_in_baseline: Annotated[bool, doc("Whether it was among the baseline's lowest too.", False)]


class MetadataChange(Struct, frozen=True):
    """Something that describes the whole run, and differs."""

    field: Annotated[str, doc("The dotted path.", "model")]
    baseline: Annotated[Any, doc("The value before.", "bot-v1")]
    candidate: Annotated[Any, doc("The value after.", "bot-v2")]


class Tradeoff(Struct, frozen=True):
    """Quality against what it took. Each is null if the runs do not record it."""

    quality: Annotated[Move | None, doc("`up` is better. `flat`: no signal, and within 2 points.", "down")]
    cost: Annotated[Move | None, doc("`up` is dearer. `flat`: no signal, and the total within 5%.", "down")]
    latency: Annotated[Move | None, doc("`up` is slower. `flat`: no signal, and within 5%.", "flat")]
    reading: Annotated[str, doc("The three in a sentence.", "A little worse but much cheaper.")]


class NoiseFloor(Struct, frozen=True):
    """How far a metric moves when nothing has changed."""

    metric: MetricName
    gap: Annotated[float, doc("A delta no larger than this is `unclear`.", 0.008)]
    config: Annotated[str | None, doc("The label of the repeats.", "bot-v1")]
    runs: Annotated[list[str], doc("The ids of the runs that it comes from.", ["5be0c4d1a902", "9c2e51d07a44"])]
    source: Annotated[
        Literal["repeats", "history"], doc("The widest gap under one label, or the suite's usual movement.", "repeats")
    ] = "repeats"


class Blocker(Struct, frozen=True):
    """Why there is no comparison."""

    code: Annotated[str, doc("Stable: branch on this, never on wording.", "scoring_failed")]
    detail: Annotated[str, doc("The cause.", "None of the 20 items in run-42 has a score.")]


class Summary(Struct, frozen=True, kw_only=True):
    """What broke, whether it is real, and what it cost. There is never a verdict: only a stated policy can decide."""

    status: Annotated[
        Literal["compared", "baseline_created", "blocked"], doc("Whether there is a comparison.", "compared")
    ]
    complete: Complete
    comparable: Annotated[bool, doc("Whether the runs measure the same thing.", True)] = False
    note: Annotated[str, doc("That, in one sentence.", "The runs are comparable: the same 1,000 cases.")]
    warnings: Annotated[list[Caution], doc("Every reason for doubt.")] = []
    blocker: Annotated[Blocker | None, doc("Set when `status` is `blocked`.", None)] = None
    assessment: Annotated[str, doc("What improved and what regressed.", "31 cases regressed and 12 were fixed.")]
    next_step: Annotated[str, doc("The one thing to do next.", 'Read the regression "legal-advice".')]
    counts: Annotated[Counts, doc("Cases by pair status.")] = Counts(0, 0, 0, 0, 0, 0, 0, 0, 0)
    regressions: Annotated[list[Finding], doc("The first 20: those with a steady past, then the worst.")] = []
    fixes: Annotated[list[Finding], doc("The first 20, largest first.")] = []
    failing: Annotated[list[Finding], doc("With `baseline_created`, the run's first 20 failures.", [])] = []
    patterns: Patterns = []
    spread: Spread = None
    failure_groups: FailureGroups = []
    deltas: Annotated[list[Delta], doc("One row a metric, `pass_rate` first.")] = []
    reliability: Annotated[list[Reliability], doc("With trials, pass@k and pass^k for a few k.")] = []
    labels: Labels = None
    agreement: Agreements = []
    tradeoff: Annotated[Tradeoff | None, doc("Quality against cost and latency.")] = None
    attribution: Annotated[Attribution | None, doc("App or judge.")] = None
    worst: Annotated[list[WorstCase], doc("The candidate's lowest cases.")] = []
    metadata_diff: Annotated[list[MetadataChange], doc("What differs in the runs' metadata.")] = []
    noise_floor: Annotated[list[NoiseFloor], doc("From runs that share a `config` label, else from earlier runs.")] = []
    trend: Annotated[list[TrendRow], doc("The suite's last few runs, oldest first.")] = []
    pairing: Annotated[PairingInfo | None, doc("How cases were matched.")] = None
    suite: Annotated[Suite, doc("The candidate's suite.")]
    baseline: Annotated[RunSummary | None, doc("Null if the baseline that was named is missing.")]
    candidate: Annotated[RunSummary | None, doc("Null with `baseline_created`.")]
    compare_url: Annotated[
        str | None,
        doc(
            "This comparison at an address of the form that Opik uses.",
            "http://127.0.0.1:8642/default/experiments/b41d09aa/compare"
            "?experiments=%5B%229c2e51d07a44%22%2C%223f9a1c0b7d2e%22%5D",
        ),
    ] = None


class Shown(Struct, frozen=True):
    """The run that someone asked to see. Every field is null before the first request."""

    run: Annotated[RunSummary | None, doc("The run.")] = None
    baseline: Annotated[RunSummary | None, doc("Its baseline, if it has one.")] = None
    url: Annotated[
        str | None, doc("The comparison's link, else the run's.", "http://127.0.0.1:8642/runs/3f9a1c0b7d2e")
    ] = None
    comparison: Annotated[Summary | None, doc("Null without a baseline.")] = None
    requested_at: Annotated[str | None, doc("When it was asked for, in UTC.", "2026-09-15T02:00:05Z")] = None


class SharedPair(Pair, frozen=True):
    """A pair with nothing cut, and what it takes to sort and draw it."""

    items: Annotated[TrialItems | None, doc("Every trial. Null if neither side has more than one.", None)]
    values: Annotated[
        list[tuple[float | None, float | None]], doc("Its value before and after in each of `metrics`.", [[1, 0]])
    ]
    severity: Annotated[int, doc("`sort=regressions` puts the highest first.", 1000)]
    guide: Annotated[CaseGuide | None, doc("With `flat`, for a case with trials, steps or an expected answer.")] = None


class SharedComparison(Struct, frozen=True):
    """What a share link and the HTML export carry. It holds no address of this service."""

    v: Annotated[Literal[1], doc("The version of this shape.", 1)]
    summary: Annotated[Summary, doc("The comparison. It covers every case, held or not.")]
    settings: Annotated[dict[str, Any], doc("The parameters that it was made with.", {"where": ["category=billing"]})]
    roles: Annotated[dict[str, Role], doc("What each field is used for.", {"id": "key", "score": "metric"})]
    ignored: Annotated[list[str], doc("Fields that `changes` leaves out.", ["timestamp"])]
    metrics: Annotated[list[str], doc("The metrics that are numbers.", ["pass_rate"])]
    pairs: Annotated[list[SharedPair], doc("In file order. If not all fit, those that matter most.")]
    brief: Annotated[list[str], doc("The few fields that say what a case is.", ["input", "score"])]
    flat: Annotated[bool, doc("Whether each item is given as its fields' values.", False)]
    total: Annotated[int, doc("How many pairs the comparison has.", 1)]
    groups: HeldGroups = []
