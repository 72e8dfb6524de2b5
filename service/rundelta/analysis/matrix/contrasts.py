"""Paired tests between groups, corrected for how many there are."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from msgspec.structs import replace

from rundelta.analysis.matrix.groups import Grouping
from rundelta.analysis.matrix.pooling import Pool
from rundelta.analysis.signals import DRIFT_ALLOWANCE, caveat, corrected, paired_change, signal, with_drift
from rundelta.meaning.cases.clusters import cluster_digests, numbered
from rundelta.meaning.together import JointReading
from rundelta.model.columns.column import Digests, Indices, locate
from rundelta.model.metrics import Metric
from rundelta.replies.matrix import Contrast

MOST_GROUPS_PAIRED = 12


@dataclass(frozen=True)
class Clusters:
    """A number for each of a matrix's cases, shared by those that belong together."""

    cases: Digests
    numbers: Indices

    @classmethod
    def found_in(cls, grouping: Grouping, joint: JointReading) -> Self | None:
        if joint.clustering is None:
            return None
        digests = grouping.digests.copy()
        for member in grouping.members:
            own = cluster_digests(member.reading, joint.key.fields, joint.clustering)
            is_shared = own != member.cases.digests
            digests[locate(member.cases.digests[is_shared], grouping.digests)] = own[is_shared]
        return cls(grouping.digests, numbered(digests))

    def of(self, cases: Digests) -> Indices:
        return self.numbers[locate(cases, self.cases)]


def contrasts_of(
    metric: Metric, pools: Sequence[Pool], leader: str | None, clusters: Clusters | None
) -> list[Contrast]:
    """Not yet corrected, and so with no signal. Where groups are many, only the leader meets each of the others."""
    pairs = combinations([pool for pool in pools if pool.repeats], 2)
    is_few = len(pools) <= MOST_GROUPS_PAIRED
    chosen = (pair for pair in pairs if is_few or leader in (pair[0].group.name, pair[1].group.name))
    return [found for pair in chosen for found in _contrast(metric, *pair, clusters)]


def _contrast(metric: Metric, baseline: Pool, candidate: Pool, clusters: Clusters | None) -> Iterator[Contrast]:
    before, after = baseline.by_case, candidate.at(baseline.group.digests)
    if not (scored := ~(np.isnan(before) | np.isnan(after))).any():
        return
    together = clusters.of(baseline.group.digests[scored]) if clusters else None
    delta, test = paired_change(metric, before[scored], after[scored], together)
    # With two runs a side this is their gap, as in a comparison. More runs widen the gap but steady the mean.
    noise = max(baseline.gap, candidate.gap) / math.sqrt(max(1, min(baseline.repeats, candidate.repeats) - 1))
    if math.isfinite(delta):
        if metric.kind == "latency":
            steadied = math.sqrt((1 / baseline.repeats + 1 / candidate.repeats) / 2)
            test = with_drift(test, float(before[scored].mean()), delta, DRIFT_ALLOWANCE * steadied, "allowance")
        names = baseline.group.name, candidate.group.name
        yield Contrast(metric.name, *names, int(scored.sum()), delta, test, noise, "unclear", None)


def with_signals(found: Sequence[tuple[Metric, Contrast]], alone: str | None, groups: int) -> Iterator[Contrast]:
    # Where only the leader met the others, it was picked by looking at every pair.
    looked_at = math.comb(groups, 2) if groups > MOST_GROUPS_PAIRED else None
    tests = corrected([(metric, contrast.test) for metric, contrast in found], alone, looked_at)
    for (metric, contrast), test in zip(found, tests, strict=True):
        said = signal(metric.direction, contrast.delta, test, caveat(contrast.delta, test, contrast.noise))
        better = {"improved": contrast.candidate, "regressed": contrast.baseline}.get(said)
        yield replace(contrast, test=test, signal=said, better=better)
