"""Each case's value in one metric, for drawing."""

from typing import Annotated

from msgspec import Struct

from rundelta.replies.deltas import MetricName
from rundelta.replies.describe import doc
from rundelta.replies.pairs import PairStatus
from rundelta.replies.runs import CaseKey, Complete


class CaseValue(Struct, frozen=True):
    """One case, as its metric's delta counts it: trials averaged, and units converted."""

    key: CaseKey
    status: PairStatus
    baseline: Annotated[float, doc("Its value before.", 0.9)]
    candidate: Annotated[float, doc("Its value after.", 0.2)]


class CaseValues(Struct, frozen=True):
    """The cases scored on both sides, in the baseline's order."""

    metric: MetricName
    values: Annotated[list[CaseValue], doc("Every such case, or a random `sample` of them, the same each time.")]
    total: Annotated[int, doc("How many such cases there are.", 1)]
    complete: Complete
