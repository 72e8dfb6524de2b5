"""The outcome of a gate."""

from typing import Annotated, Literal

from msgspec import Struct

from rundelta.replies.deltas import MetricName
from rundelta.replies.describe import doc

Rule = Literal["test", "never_flipped", "steady_cases", "known_flaky", "single_case", "too_few_cases", "evidence"]


class GateReason(Struct, frozen=True):
    """One way in which the comparison fails a policy."""

    code: Annotated[
        str,
        doc(
            "The policy, `limit`, `undecided`, or what fails any policy: `blocked`, `no_baseline`, `not_ready`, "
            "`pending`, `unscored`, `no_pairs`, `removed`, `skipped`, `unread_lines`, `unchecked`.",
            "worse",
        ),
    ]
    detail: Annotated[str, doc("What was found.", "1 case regressed in a suite that has not flipped in 12 runs: c7.")]
    cases: Annotated[list[str], doc("The keys of the first 20 cases behind it.", ["c7"])] = []
    count: Annotated[int, doc("How many such cases there are.", 1)] = 0
    policy: Annotated[str | None, doc("The policy that it fails; null if it fails any.", "worse")] = None


class Miss(Struct, frozen=True):
    """A smaller drop than this would pass more often than 1 time in 5."""

    metric: MetricName
    size: Annotated[float | None, doc("Null if there are too few cases to show any.", 0.068)]
    scale: Annotated[Literal["difference", "ratio"], doc("In the metric's units, or as a share.", "difference")]


class Basis(Struct, frozen=True):
    """How `worse` decided."""

    decided_by: Annotated[Rule, doc("The rule that failed it, or that let it pass.", "never_flipped")]
    history: Annotated[int, doc("How many earlier runs it went by. It needs three.", 12)]
    flaky: Annotated[int, doc("How many known flaky cases got worse and were set aside.", 0)]
    steady: Annotated[int, doc("How many cases had not failed, or not moved, in those runs.", 180)]
    steady_enough: Annotated[int | None, doc("How many of those must regress to fail it.", 1)]
    could_miss: Annotated[list[Miss], doc("For each metric that it judged, by the test alone.")]
    detail: Annotated[str, doc("That, in words.", "By 12 earlier runs, any regression fails it.")]


class Gate(Struct, frozen=True):
    """The outcome of the policies that the user stated."""

    passed: Annotated[bool, doc("True only if there is no reason to fail.", False)]
    reasons: Annotated[list[GateReason], doc("Every reason.")]
    policies: Annotated[list[str], doc("The policies applied.", ["worse"])]
    worse: Annotated[Basis | None, doc("Set if `worse` is among them, and the runs could be compared.")] = None
