"""The cases in which patterns are looked for, and how far each of them moved."""

from dataclasses import dataclass

import numpy as np

from rundelta.analysis.pair.comparison import Comparison, PairStatus, Subset
from rundelta.analysis.pair.findings import pairs_of
from rundelta.analysis.signals import is_tested_by_ratio
from rundelta.model.columns.column import Floats, Indices
from rundelta.stats.significance import differences
from rundelta.stats.subgroups import signed_ranks

_MOST_STRATA = 6
_UNCUT_SHARE = 0.98
_QUARTILES = (0.25, 0.5, 0.75)


@dataclass(frozen=True)
class Sample:
    pairs: Indices
    weights: Floats  # How many cases each stands for.
    harm: Floats  # From -1 for the greatest gain to 1 for the greatest loss.
    amounts: Floats  # The same in proportion to the changes themselves, with the largest few cut down.
    strata: Indices  # Cases that began alike, and so had as far to fall.


def some_of(pairs: Indices, most: int) -> Indices:
    """The same ones each time. Pairs are numbered by their keys, so a file's order has no say."""
    return pairs if len(pairs) <= most else pairs[np.sort(np.random.default_rng(0).choice(len(pairs), most, False))]


def by_result(comparison: Comparison, group: Subset) -> list[Indices]:
    """The regressed pairs, the fixed ones, and the others that have a result in both runs."""
    statuses = comparison.statuses()
    others = (statuses >= PairStatus.CHANGED) | (statuses == PairStatus.FLAKY)
    kinds = (statuses == PairStatus.REGRESSED, statuses == PairStatus.FIXED, others)
    return [pairs_of(comparison, flags, group) for flags in kinds]


def draw(comparison: Comparison, kinds: list[Indices], most: tuple[int, int, int]) -> Sample:
    """Up to `most` of each kind. Taking more of the regressions leaves the odds between groups as they are."""
    chosen = list(map(some_of, kinds, most))
    pairs = np.concatenate(chosen)
    weights = np.concatenate([np.full(len(c), len(k) / max(len(c), 1)) for c, k in zip(chosen, kinds, strict=True)])
    harm, amounts, strata = np.zeros(len(pairs)), np.zeros(len(pairs)), np.full(len(pairs), -1)
    statuses = comparison.statuses()[pairs]
    for place, metric in enumerate(dict.fromkeys([*comparison.deciding, *comparison.primary])):
        if metric.direction == "unknown" or metric.categorical or (strata >= 0).all():
            continue
        before, after = comparison.values(metric, pairs)
        own = np.isfinite(before) & np.isfinite(after) & (strata < 0)
        before, after = before[own], after[own]
        is_ratio = is_tested_by_ratio(metric, before, after)
        change = np.log(after) - np.log(before) if is_ratio else differences(before, after)
        # Rounded, since 0.3 - 0.2 and 0.9 - 0.8 are one size.
        change = np.round(change / (np.abs(change).max(initial=0) or 1), 12) * (statuses[own] < PairStatus.CHANGED)
        change = change if metric.direction == "lower" else -change
        reach = np.quantile(np.abs(change[change != 0]), _UNCUT_SHARE) if change.any() else 1
        harm[own], amounts[own] = signed_ranks(change), np.clip(change / reach, -1, 1)
        strata[own] = place * _MOST_STRATA + (0 if is_ratio else _levels(before))
    # A flag may decide a case whose metric stood still.
    for each in (harm, amounts):
        each[(statuses == PairStatus.REGRESSED) & (each <= 0)] = 1
        each[(statuses == PairStatus.FIXED) & (each >= 0)] = -1
    return Sample(pairs, weights, harm, amounts, strata + 1)


def _levels(before: Floats) -> Indices:
    values, places = np.unique(before, return_inverse=True)
    if len(values) <= _MOST_STRATA:
        return places
    # A case at either end of the scale can move only one way.
    quarters = 1 + np.searchsorted(np.quantile(before, _QUARTILES), before)
    return np.select([places == 0, places == len(values) - 1], [0, _MOST_STRATA - 1], quarters)
