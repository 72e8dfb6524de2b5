"""Paired tests between groups, corrected for how many there are."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from msgspec.structs import replace

from rundelta.analysis.matrix.metrics import Gauge, mean_of
from rundelta.analysis.matrix.pooling import Pool
from rundelta.analysis.pair.deltas import paired_test
from rundelta.replies.deltas import Signal
from rundelta.replies.matrix import Contrast
from rundelta.stats import significance

MOST_GROUPS_PAIRED = 12


def contrasts_of(gauge: Gauge, pools: Sequence[Pool], leader: str | None) -> list[Contrast]:
    """Not yet corrected, and so with no signal. Where groups are many, only the leader meets each of the others."""
    pairs = combinations([pool for pool in pools if pool.repeats], 2)
    is_few = len(pools) <= MOST_GROUPS_PAIRED
    chosen = (pair for pair in pairs if is_few or leader in (pair[0].group.name, pair[1].group.name))
    return [found for pair in chosen for found in _contrast(gauge, *pair)]


def _contrast(gauge: Gauge, baseline: Pool, candidate: Pool) -> Iterator[Contrast]:
    before, after = baseline.by_case, candidate.at(baseline.group.digests)
    scored = ~(np.isnan(before) | np.isnan(after))
    if not scored.any():
        return
    before, after = before[scored], after[scored]
    changes = significance.differences(before, after)
    if (delta := mean_of(changes)) is None:
        return  # It overflowed.
    # With two runs a side this is their gap, as in a comparison. More runs widen the gap but steady the mean.
    noise = max(baseline.gap, candidate.gap) / math.sqrt(max(1, min(baseline.repeats, candidate.repeats) - 1))
    yield Contrast(
        metric=gauge.name,
        baseline=baseline.group.name,
        candidate=candidate.group.name,
        pairs=len(changes),
        delta=0.0 if abs(delta) <= 1e-14 * float(np.abs(changes).max()) else delta,
        test=paired_test(gauge.measures[0], before, after, changes, gauge.is_rate),
        noise=noise,
        signal="unclear",
        better=None,
    )


def corrected(found: Sequence[tuple[Gauge, list[Contrast]]], alone: str | None, groups: int) -> list[Contrast]:
    """The metric named `alone` is one family for Holm's correction, and the rest make one family a kind."""
    every = [(gauge, contrast) for gauge, contrasts in found for contrast in contrasts]
    families: dict[str | None, dict[int, float]] = defaultdict(dict)
    for place, (gauge, contrast) in enumerate(every):
        if contrast.test.p is not None:
            families[None if gauge.name == alone else gauge.kind][place] = contrast.test.p
    adjusted: dict[int, float] = {}
    for family in families.values():
        if groups <= MOST_GROUPS_PAIRED:
            adjusted |= zip(family, significance.holm(list(family.values())), strict=True)
        else:
            # The leader was picked by looking at every pair, so Bonferroni's factor counts them all.
            size = len({every[place][0].name for place in family}) * math.comb(groups, 2)
            adjusted |= {place: min(1.0, p * size) for place, p in family.items()}
    return [_judged(gauge, contrast, adjusted.get(place)) for place, (gauge, contrast) in enumerate(every)]


def _judged(gauge: Gauge, contrast: Contrast, p_adjusted: float | None) -> Contrast:
    contrast = replace(contrast, test=replace(contrast.test, p_adjusted=p_adjusted))
    signal = _signal(gauge, contrast)
    better = {"improved": contrast.candidate, "regressed": contrast.baseline}.get(signal)
    return replace(contrast, signal=signal, better=better)


def _signal(gauge: Gauge, contrast: Contrast) -> Signal:
    test, delta = contrast.test, contrast.delta
    if not test.changed:
        return "unchanged"
    is_real = (
        (test.method == "mcnemar_mid_p" or test.changed >= significance.MIN_CHANGED)
        and (test.p_adjusted is not None and test.p_adjusted < significance.ALPHA)
        and (test.ratio is None or (test.ratio > 1) == (delta > 0))
        and abs(delta) > contrast.noise * (1 + 1e-9)
    )
    if not is_real:
        return "unclear"
    if gauge.direction == "unknown":
        return "changed"
    return "improved" if (delta > 0) == (gauge.direction == "higher") else "regressed"
