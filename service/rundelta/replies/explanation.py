"""Why a comparison went as it did: what its broken cases share."""

from typing import Annotated, Literal

from msgspec import Struct

from rundelta.replies.deltas import MetricName
from rundelta.replies.describe import doc
from rundelta.replies.runs import CaseKey

FailureKind = Literal["reason", "error", "empty", "cut_short", "invalid_json", "tool_not_called"]
Where = Annotated[list[str], doc("Conditions that give its cases in `/pairs`, after any that you gave.", ["lang=es"])]
PairsUrl = Annotated[
    str | None,
    doc("Its cases.", "http://127.0.0.1:8642/compare/9c2e51d07a44/3f9a1c0b7d2e/pairs?where=lang%3Des"),
]


class Pattern(Struct, frozen=True):
    """A group of cases that moved further one way than the rest."""

    label: Annotated[str, doc("What its cases share, in words.", "lang=es")]
    where: Where
    moved: Annotated[Literal["worse", "better"], doc("Which way.", "worse")]
    cases: Annotated[int, doc("How many pairs meet `where`.", 120)]
    regressions: Annotated[int, doc("How many of them regressed.", 38)]
    fixes: Annotated[int, doc("How many were fixed.", 1)]
    metric: MetricName
    delta: Annotated[float | None, doc("The metric's mean change in these cases.", -0.31)]
    rest_delta: Annotated[float | None, doc("The same in all other cases.", 0.004)]
    ratio: Annotated[float | None, doc("For a timing or a cost, a typical case's value over what it was.", None)]
    rest_ratio: Annotated[float | None, doc("The same in all other cases.", None)]
    p_adjusted: Annotated[float, doc("Corrected for every group that was searched.", 2e-9)]
    url: PairsUrl


class RegressionSpread(Struct, frozen=True):
    """How regressions lie where no pattern holds them."""

    kind: Annotated[
        Literal["even", "sampled", "clustered", "unclear", "too_few", "undescribed"],
        doc("`unclear`: a group has more than its share, but may only be less steady than the rest.", "even"),
    ]
    by: Annotated[
        str | None, doc("For `clustered`, what those cases share. For `unclear`, any field at issue.", None)
    ] = None


class FailureExample(Struct, frozen=True):
    """One case of a failure group."""

    key: CaseKey
    text: Annotated[str | None, doc("Its reason or error, or else its output.", "Order 9725 was not found")]


class FailureGroup(Struct, frozen=True):
    """Regressions or new errors with one cause. A case can be in one group for its text, and more for its output."""

    label: Annotated[str, doc("The cause, with what varies masked.", "Order <n> was not found")]
    kind: Annotated[FailureKind, doc("What it goes by: a reason, an error, or a change in the output.", "reason")]
    count: Annotated[int, doc("How many pairs meet `where`.", 12)]
    complete: Annotated[bool, doc("False if only 10,000 of the cases were read, so that there may be more.", True)]
    example: Annotated[FailureExample, doc("One of them.")]
    where: Where
    url: PairsUrl


class HeldGroup(Struct, frozen=True):
    """The cases of a pattern or a failure group that a snapshot holds."""

    where: Where
    pairs: Annotated[list[int], doc("Their places in the snapshot's `pairs`.", [0])]


Patterns = Annotated[list[Pattern], doc("Groups of cases that moved differently from the rest: losses, best first.")]
Spread = Annotated[RegressionSpread | None, doc("Set if there are regressions, and no pattern moved for the worse.")]
FailureGroups = Annotated[list[FailureGroup], doc("Regressions and new errors by their cause: the ten largest.")]
HeldGroups = Annotated[list[HeldGroup], doc("What it takes to filter by a pattern or a failure group.")]
