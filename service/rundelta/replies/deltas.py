"""How each metric moved."""

from typing import Annotated, Any, Literal

from msgspec import Struct

from rundelta.model.metrics import Direction, DirectionSource, MetricKind
from rundelta.replies.describe import Complete, Next, doc
from rundelta.stats.significance import Method

Signal = Literal["improved", "regressed", "changed", "unclear", "unchanged"]
MOVED: tuple[Signal, ...] = ("regressed", "improved", "changed")
Caveat = Literal["few_changed", "against_total", "noise_floor", "drift", "few_cases"]
DriftSource = Literal["allowance", "history"]
MetricName = Annotated[str, doc("The metric.", "scores.accuracy")]


class Counts(Struct, frozen=True):
    """Cases by pair status. A case has the first status that fits it."""

    pending: Annotated[int, doc("Missing from a run that is unfinished or still growing.", 0)]
    added: Annotated[int, doc("Only in the candidate.", 0)]
    removed: Annotated[int, doc("Only in the baseline.", 0)]
    unscored: Annotated[int, doc("One side has a result; the other an error, a skip or no score.", 2)]
    flaky: Annotated[int, doc("Trials disagree, and do not separate the sides.", 0)]
    regressed: Annotated[int, doc("Pass to fail, or the primary metric got worse.", 31)]
    fixed: Annotated[int, doc("Fail to pass, or the primary metric got better.", 12)]
    changed: Annotated[int, doc("Some other field differs.", 40)]
    unchanged: Annotated[int, doc("Nothing differs but ignored fields.", 915)]


class Spread(Struct, frozen=True):
    """One run's scored cases, with trials averaged first. The figures are null if none is scored."""

    count: Annotated[int, doc("Cases with a value.", 998)]
    missing: Annotated[int, doc("Cases without one.", 2)]
    mean: Annotated[float | None, doc("The mean.", 0.79)] = None
    median: Annotated[float | None, doc("The median.", 0.84)] = None
    p95: Annotated[float | None, doc("The 95th percentile, interpolated linearly.", 0.99)] = None
    min: Annotated[float | None, doc("The lowest value.", 0.0)] = None
    max: Annotated[float | None, doc("The highest value.", 1.0)] = None
    sum: Annotated[float | None, doc("The total.", 788.42)] = None
    interval: Annotated[tuple[float, float] | None, doc("For a rate, its 95% Wilson interval.", None)] = None


class Overall(Struct, frozen=True):
    """Each run by itself."""

    baseline: Annotated[Spread, doc("The baseline's cases.")]
    candidate: Annotated[Spread, doc("The candidate's cases.")]


class Test(Struct, frozen=True):
    """Whether the paired difference could be chance. Two-sided, at 0.05."""

    method: Annotated[Method, doc("The test.", "paired_t")]
    scale: Annotated[Literal["difference", "ratio"], doc("What `interval` and `detectable` are in.", "difference")]
    p: Annotated[float | None, doc("The p-value; null below two pairs.", 0.004)]
    p_adjusted: Annotated[float | None, doc("After Holm's correction among all metrics but `pass_rate`.", 0.012)]
    interval: Annotated[
        tuple[float, float] | None,
        doc("95%, not adjusted. On the ratio scale it bounds candidate over baseline.", [-0.034, -0.006]),
    ]
    detectable: Annotated[
        float | None, doc("The smallest change these runs would show 4 times in 5; on the ratio scale, a share.", 0.02)
    ]
    changed: Annotated[int, doc("How many pairs differ at all. A numeric metric needs five for a signal.", 43)]
    ratio: Annotated[float | None, doc("On the ratio scale, the typical case's candidate over baseline.", None)] = None
    stderr: Annotated[float | None, doc("The standard error; on the ratio scale, of the logarithm.", 0.007)] = None
    clusters: Annotated[int | None, doc("How many groups of cases that belong together it rests on.", None)] = None
    clusters_changed: Annotated[int | None, doc("How many of those moved. A signal needs five.", None)] = None
    p_cautious: Annotated[
        float | None,
        doc("Allowing for skew, unequal clusters and unseen rare cases. A signal needs it under 0.05 too.", 0.004),
    ] = None
    drift: Annotated[
        float | None, doc("For a timing, how far a whole run may move by chance. On the ratio scale, a share.", None)
    ] = None
    drift_source: Annotated[DriftSource | None, doc("Where that comes from.", None)] = None


class Percentile(Struct, frozen=True):
    """Of the cases scored on both sides."""

    baseline: Annotated[float, doc("Before.", 412.0)]
    candidate: Annotated[float, doc("After.", 455.0)]


class Transition(Struct, frozen=True):
    """How many cases went from one category to another."""

    baseline: Annotated[str, doc("The category before.", "A")]
    candidate: Annotated[str, doc("The category after.", "D")]
    count: Annotated[int, doc("How many cases.", 1)]


class Delta(Struct, frozen=True):
    """One metric. The means are over the cases scored on both sides, with trials averaged first."""

    metric: MetricName
    kind: Annotated[MetricKind, doc("What it measures.", "quality")]
    direction: Annotated[Direction, doc("Which way is better.", "higher")]
    direction_source: Annotated[DirectionSource, doc("Where the direction came from.", "name")]
    unit: Annotated[str | None, doc("The unit that the rows' own units were converted to.", None)]
    pairs: Annotated[int, doc("Cases scored on both sides.", 998)]
    baseline: Annotated[float | None, doc("The baseline's mean.", 0.81)]
    candidate: Annotated[float | None, doc("The candidate's mean.", 0.79)]
    delta: Annotated[float | None, doc("Candidate minus baseline.", -0.02)]
    percent: Annotated[float | None, doc("The delta in percent of the baseline; null on a zero baseline.", -2.47)]
    improved: Annotated[int | None, doc("Pairs that got better by more than the threshold.", 12)]
    regressed: Annotated[int | None, doc("Pairs that got worse by more than the threshold.", 31)]
    unchanged: Annotated[int, doc("Pairs that stayed within the threshold.", 955)]
    lost: Annotated[int, doc("Shared cases scored in the baseline only.", 2)]
    gained: Annotated[int, doc("Shared cases scored in the candidate only.", 0)]
    overall: Annotated[Overall, doc("Each run's scored cases, paired or not.")]
    test: Annotated[Test | None, doc("Null without pairs, for categories, or when cases were chosen by outcome.")]
    signal: Annotated[Signal | None, doc("What the test and the noise floor allow us to say.", "regressed")]
    transitions: Annotated[list[Transition] | None, doc("For a categorical score, in place of means.", None)] = None
    caveat: Annotated[Caveat | None, doc("Why the signal is `unclear` though `p_adjusted` is under 0.05.", None)] = None
    currency: Annotated[Literal["USD"] | None, doc("For a cost in dollars.", None)] = None
    p50: Annotated[Percentile | None, doc("For a cost or a timing, the median.", None)] = None
    p95: Annotated[Percentile | None, doc("And the 95th percentile.", None)] = None


class Reliability(Struct, frozen=True):
    """What `k` trials of a case would give, on average over the shared cases that have so many in both runs."""

    k: Annotated[int, doc("The number of trials.", 3)]
    cases: Annotated[int, doc("How many cases.", 1000)]
    pass_at_k: Annotated[tuple[float, float], doc("The chance that any passes, before and after.", [0.93, 0.92])]
    pass_all_k: Annotated[tuple[float, float], doc("pass^k: the chance that all pass.", [0.71, 0.62])]


class Slice(Struct, frozen=True):
    """The cases that share one value of a field."""

    value: Annotated[Any, doc("The value; null for cases without one.", "billing")]
    cases: Annotated[int, doc("How many cases.", 1000)]
    counts: Annotated[Counts, doc("Those cases by status.")]
    deltas: Annotated[list[Delta], doc("Their metrics. `p_adjusted` allows for the number of slices.")]


class Deltas(Struct, frozen=True):
    """Every metric of a comparison."""

    deltas: Annotated[list[Delta], doc("One row a metric, `pass_rate` first.")]
    complete: Complete


class SlicePage(Deltas, frozen=True):
    """Every metric of a comparison, and again for each value of a field."""

    by: Annotated[str, doc("The field.", "category")]
    slices: Annotated[list[Slice], doc("The largest slices first.")]
    total: Annotated[int, doc("How many slices there are.", 1)]
    next: Next
