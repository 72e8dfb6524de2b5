"""Many runs side by side, in groups."""

from typing import Annotated, Any, Literal

from msgspec import Struct

from rundelta.meaning.configuration import CostClass
from rundelta.model.metrics import Direction, MetricKind
from rundelta.model.runs import State
from rundelta.replies.deltas import MetricName, Signal, Test
from rundelta.replies.describe import Complete, Next, doc
from rundelta.replies.notes import SectionName
from rundelta.replies.pairs import OneLineInput, SearchComplete
from rundelta.replies.runs import CaseKey, Crashed, RunId, RunName
from rundelta.replies.summary import WarningCode

Badge = Literal["Best Value", "Highly Variable", "Not Viable"]
FootnoteCode = Literal[
    "mixed_cost_sources", "mixed_routing_declarations", "mixed_enforcement", "violations_or_incomplete_audit",
    "served_providers_differ",
]  # fmt: skip
MatrixWarningCode = Literal[
    WarningCode, "crashed", "lost_costs", "left_out", "mixed_configurations", "setting_or_result", "ungrouped",
    "bad_anova",
]  # fmt: skip
ONLY_WARN_IN_MATRIX = (
    "lost_scores", "crashed", "lost_costs", "left_out", "mixed_configurations", "setting_or_result", "ungrouped",
    "bad_anova",
)  # fmt: skip
GroupName = Annotated[str, doc("The group.", "bot-v2")]
CostPerCase = Annotated[float | None, doc("Dollars for one trial of one case.", 0.004)]
_FIGURE = {"mean": 0.79, "min": 0.78, "max": 0.8, "count": 2}


class Figure(Struct, frozen=True):
    """One value from each of a group's runs. Crashed runs, and those without one, are left out."""

    mean: Annotated[float | None, doc("The mean, in which each run weighs the same.", 0.79)] = None
    min: Annotated[float | None, doc("The lowest.", 0.78)] = None
    max: Annotated[float | None, doc("The highest.", 0.8)] = None
    count: Annotated[int, doc("How many runs have a value.", 2)] = 0


class MatrixRun(Struct, frozen=True):
    """A run as one member of a group."""

    id: RunId
    name: RunName
    path: Annotated[str, doc("The path below the watched folder.", "nightly/run-42.ndjson")]
    state: Annotated[State, doc("The run's state.", "ready")]
    cases: Annotated[int, doc("How many cases it has in this group.", 1000)]
    crashed: Crashed
    cost_class: Annotated[CostClass | None, doc("What its cost is; null with no cost and no source.", "estimate")]
    metrics: Annotated[dict[str, float | None], doc("Its own value of each metric.", {"pass_rate": 0.78})]


class MatrixGroup(Struct, frozen=True):
    """Repeats of one configuration, or the runs that share a value of the fields asked for."""

    name: GroupName
    configuration: Annotated[
        dict[str, str], doc("Its value of each field in `varies` on which its runs agree.", {"model": "bot-v2"})
    ]
    runs: Annotated[list[str], doc("The ids of its runs.", ["3f9a1c0b7d2e"])]
    members: Annotated[list[MatrixRun], doc("Those runs' own figures.")]
    cases: Annotated[int, doc("How many different cases its runs have.", 1000)]
    failed_to_run: Annotated[float, doc("The share of its items with an error in place of a result.", 0.002)]
    ranked: Annotated[
        bool, doc("False if all its runs crashed: it is then never best, worst or on the frontier.", True)
    ]
    metrics: Annotated[dict[str, Figure], doc("Each metric over its runs.", {"pass_rate": _FIGURE})]
    scored: Annotated[dict[str, int], doc("How many of its cases have a value of each metric.", {"pass_rate": 998})]
    cost_per_case: CostPerCase
    badges: Annotated[list[Badge], doc("The badges it has earned.", ["Highly Variable"])]
    badge_reasons: Annotated[
        dict[str, str], doc("Why it has each.", {"Highly Variable": "Its runs are 20 points apart on pass_rate."})
    ]


class MatrixMetric(Struct, frozen=True):
    """One row of the matrix. `best` and `worst` hold every tied group, and are empty if all are tied."""

    name: MetricName
    kind: Annotated[MetricKind, doc("What it measures.", "quality")]
    direction: Annotated[Direction, doc("Which way is better.", "higher")]
    unit: Annotated[str | None, doc("`share` for a rate, `usd`, `s`, or the unit that the rows give.", "share")]
    per: Annotated[Literal["case", "run"], doc("A run's value is its cases' mean, or is for the whole run.", "case")]
    scale: Annotated[tuple[float, float] | None, doc("For a score, the range that it is taken to have.", [0, 1])]
    spread: Annotated[float | None, doc("For a score, the highest mean minus the lowest, over its scale.", 0.2)]
    best: Annotated[list[str], doc("The groups with the best mean.", ["bot-v2"])]
    worst: Annotated[list[str], doc("The groups with the worst mean.", ["bot-v1"])]
    clearly_best: Annotated[list[str], doc("Those of `best` that beat all the rest beyond noise.", ["bot-v2"])]
    clearly_worst: Annotated[list[str], doc("Those of `worst` that all the rest beat beyond noise.", ["bot-v1"])]
    differing_cases: Annotated[int, doc("Cases on which the groups differ. /matrix/cases lists them.", 43)]


class Contrast(Struct, frozen=True):
    """Two groups on the cases that both scored, with each case averaged over a group's runs first."""

    metric: MetricName
    baseline: Annotated[str, doc("The group whose first run comes first.", "bot-v1")]
    candidate: Annotated[str, doc("The other group.", "bot-v2")]
    pairs: Annotated[int, doc("Cases scored in both.", 998)]
    delta: Annotated[float, doc("Candidate minus baseline, for one case.", 0.2)]
    test: Annotated[Test, doc("`p_adjusted` allows for every pair of groups and every metric of this kind.")]
    noise: Annotated[float, doc("What the gaps between each group's own runs could explain.", 0.02)]
    signal: Annotated[Signal, doc("What the test and `noise` allow us to say of the candidate.", "improved")]
    better: Annotated[str | None, doc("The group that is better beyond noise, if one is.", "bot-v2")]


class Footnote(Struct, frozen=True):
    """What was pooled though it differs."""

    code: Annotated[FootnoteCode, doc("Stable: branch on this.", "mixed_enforcement")]
    group: Annotated[str | None, doc("The group; null for the whole matrix.", "bot-v2")]
    detail: Annotated[str, doc("What was found.", "Routing was enforced in different ways: audit and none.")]


class MatrixWarning(Struct, frozen=True):
    """A reason to doubt the matrix."""

    code: Annotated[
        MatrixWarningCode, doc("From `lost_scores` on they only warn; the rest make `comparable` false.", "left_out")
    ]
    detail: Annotated[str, doc("What was found.", "run-40.ndjson is left out: it has no items.")]


class Section(Struct, frozen=True):
    """One section of the analysis."""

    title: Annotated[str, doc("Its heading.", "Bottom Line")]
    text: Annotated[str, doc('Plain text. A line that starts with "- " is a list item.', "bot-v2 leads.")]
    author: Annotated[str | None, doc("Who wrote it through /notes; null if it comes from the numbers.", None)] = None
    note: Annotated[int | None, doc("The id of that note.", None)] = None
    written: Annotated[str | None, doc("When it was written, in UTC.", None)] = None
    stale: Annotated[bool, doc("Whether runs were added, removed or written since.", False)] = False


class MatrixPairing(Struct, frozen=True):
    """How cases were matched."""

    by: Annotated[Literal["key", "position"], doc("By a key, or by place in the file.", "key")]
    key: Annotated[list[str], doc("The fields of the key.", ["id"])]
    cases: Annotated[int, doc("Cases in any run.", 1000)]
    paired: Annotated[int, doc("Cases in every run.", 1000)]


class Matrix(Struct, frozen=True):
    """Groups of runs, metric by metric."""

    complete: Complete
    comparable: Annotated[bool, doc("Whether the runs measure the same thing.", True)]
    warnings: Annotated[list[MatrixWarning], doc("Why they may not.")]
    analysis: Annotated[
        dict[SectionName, Section],
        doc("The four sections.", {"bottom_line": {
            "title": "Bottom Line", "text": "bot-v2 leads.", "author": None, "note": None, "written": None,
            "stale": False,
        }}),
    ]  # fmt: skip
    group_by: Annotated[str, doc("The fields that name the groups, separated by commas.", "model")]
    varies: Annotated[
        list[str], doc("What differs in the runs' configurations: the 20 most telling fields.", ["model"])
    ]
    pairing: Annotated[MatrixPairing, doc("How cases were matched.")]
    primary: Annotated[str | None, doc("The metric behind the order, the frontier and the badges.", "pass_rate")]
    groups: Annotated[list[MatrixGroup], doc("The best on `primary` first.")]
    metrics: Annotated[list[MatrixMetric], doc("Scores first, then what was spent, then the rest.")]
    discriminating: Annotated[list[str], doc("The scores that differ, the largest `spread` first.", ["pass_rate"])]
    pareto: Annotated[
        list[str], doc("Groups that no other beats on both `primary` and `cost_per_case`, cheapest first.", ["bot-v2"])
    ]
    contrasts: Annotated[list[Contrast], doc("Each pair of groups; past 12 groups, each with a metric's best.")]
    footnotes: Annotated[list[Footnote], doc("On costs and providers.")]
    anova: Annotated[dict[str, Any] | None, doc("The folder's anova.json, as it is.", None)]
    cases_url: Annotated[str, doc("The table of cases.", "http://127.0.0.1:8642/matrix/cases?folder=nightly")]
    report_url: Annotated[str, doc("The report.", "http://127.0.0.1:8642/matrix/report?folder=nightly")]


class MatrixCase(Struct, frozen=True):
    """One case in each group."""

    key: CaseKey
    input: OneLineInput
    groups: Annotated[
        dict[str, Figure | None], doc("Its value in each group; null if the group did not run it.", {"bot-v2": _FIGURE})
    ]
    spread: Annotated[float | None, doc("The highest mean minus the lowest; null below two.", 0.5)]


class MatrixCasePage(Struct, frozen=True):
    """Case by group, for one metric."""

    metric: Annotated[str | None, doc("The metric; null if the runs have none.", "pass_rate")]
    cases: Annotated[list[MatrixCase], doc("This page's cases.")]
    total: Annotated[int, doc("How many cases match.", 1)]
    next: Next
    complete: Complete
    search_complete: SearchComplete
