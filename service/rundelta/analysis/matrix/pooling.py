"""One metric in one group: its runs' values, and each case's mean over those runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rundelta.analysis.matrix.groups import Group
from rundelta.meaning.totals import RunValue
from rundelta.model.columns.column import Digests, Floats, Indices, locate
from rundelta.model.metrics import Metric
from rundelta.replies.matrix import Figure
from rundelta.stats import significance
from rundelta.stats.spread import summarised


@dataclass(frozen=True)
class Tally:
    """For each of some cases, the known values among several."""

    mean: Floats
    low: Floats
    high: Floats
    count: Indices

    @classmethod
    def of(cls, cases: int, every: Iterable[Floats]) -> "Tally":
        total, count = np.zeros(cases), np.zeros(cases, np.int32)
        low, high = np.full((2, cases), np.nan)
        with np.errstate(invalid="ignore", over="ignore"):
            for values in every:
                is_known = ~np.isnan(values)
                np.add(total, values, out=total, where=is_known)
                count += is_known
                np.fmin(low, values, out=low)
                np.fmax(high, values, out=high)
            # Equal values must give exactly themselves, which their sum over their count may not.
            return cls(np.where(low == high, low, total / count), low, high, count)

    def spreads(self) -> Floats:
        """NaN below two values."""
        return np.where(self.count > 1, significance.differences(self.low, self.high), np.nan)

    def figure(self, case: int) -> Figure:
        if not self.count[case]:
            return Figure()
        return Figure(float(self.mean[case]), float(self.low[case]), float(self.high[case]), int(self.count[case]))


def figure_of(values: Sequence[float | None]) -> Figure:
    known = [value for value in values if value is not None]
    return Figure(summarised(np.array(known)).mean, min(known), max(known), len(known)) if known else Figure()


def aligned(values: Floats, digests: Digests, wanted: Digests) -> Floats:
    """The values of the wanted cases, and NaN for those that `digests` lacks."""
    if digests is wanted or np.array_equal(digests, wanted):
        return values
    return np.append(values, np.nan)[locate(wanted, digests)]


@dataclass(frozen=True)
class Pool:
    group: Group
    run_values: list[RunValue]
    by_case: Floats  # In the order of the group's digests.
    repeats: int  # How many runs have values for cases.
    gap: float  # The highest of those runs' means minus the lowest, on the cases that they all scored.

    def at(self, wanted: Digests) -> Floats:
        return aligned(self.by_case, self.group.digests, wanted)


def pool(group: Group, metric: Metric) -> Pool:
    run_values = [member.value(metric) for member in group.members]
    runs = values_by_run(group, run_values, group.digests)
    if len(runs) == 1:
        return Pool(group, run_values, runs[0], 1, 0.0)
    tally = Tally.of(len(group.digests), runs)
    shared = tally.count == len(runs)
    means = [mean for by_case in runs if (mean := summarised(by_case[shared]).mean) is not None]
    return Pool(group, run_values, tally.mean, len(runs), max(means, default=0.0) - min(means, default=0.0))


def values_by_run(group: Group, run_values: Sequence[RunValue], wanted: Digests) -> list[Floats]:
    return [
        aligned(measured.by_case, member.cases.digests, wanted)
        for member, measured in zip(group.members, run_values, strict=True)
        if measured.by_case is not None and measured.value is not None
    ]
