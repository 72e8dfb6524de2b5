"""What every rule of `worse` goes by: the comparison, and which of its cases are steady or flaky."""

import numpy as np

from rundelta.analysis.gate.inquiry import Inquiry
from rundelta.analysis.gate.record import Record, Steady
from rundelta.analysis.pair.movement import Move
from rundelta.model.metrics import Metric
from rundelta.replies.deltas import Delta
from rundelta.replies.gate import GateReason, Rule
from rundelta.stats.significance import MIN_CHANGED

Ruling = tuple[Rule, GateReason]


class Grounds:
    def __init__(self, inquiry: Inquiry, record: Record | None) -> None:
        self.inquiry, self.record, self.comparison = inquiry, record, inquiry.comparison
        self.steady: dict[Metric, Steady] = {}
        self.flaky = np.zeros(len(inquiry.comparison), np.bool_)
        if record:
            self.steady = {m: record.steady(m) for m in self.comparison.deciding if m.kind == "quality"}
            flaky = record.flaky() & self.comparison.pairing.shared()
            # Where most cases are flaky, setting them aside would leave nothing to judge by.
            if 2 * len(inquiry.pairs(flaky)) <= len(inquiry.pairs(self.comparison.pairing.shared())):
                self.flaky = flaky

    def fall(self, metric: Metric, code: str, detail: str) -> GateReason:
        """It names known flaky cases only if no others fell."""
        fell = self.comparison.moves(metric) == Move.WORSE
        pairs = self.inquiry.pairs(fell & ~self.flaky)
        pairs = pairs if len(pairs) else self.inquiry.pairs(fell)
        return GateReason(code, detail, self.inquiry.keys(pairs), len(pairs))


def rests_on_few(row: Delta) -> bool:
    """Too few clusters, or cases, for any signal."""
    assert row.test
    return (row.test.clusters or row.pairs) < MIN_CHANGED


def worsening(metric: Metric, change: float) -> float:
    return -change if metric.direction == "higher" else change
