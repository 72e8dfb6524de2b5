"""The changes in the mean of many series, whose members come and go. Rows are members, and columns are times."""

import numpy as np

from rundelta.model.columns.column import Floats
from rundelta.stats.series.changes import Change, Series

_ROUNDS = 30


def mean_of_known(values: Floats, axis: int) -> Floats:
    """NaN where none is known."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore", over="ignore"):
        means: Floats = np.where(known, values, 0).sum(axis=axis) / known.sum(axis=axis)
    return means


def common_level(panel: Floats, grain: float, drifts: bool = False) -> Series:
    """The mean at each time, had every member been there: the time effects of a two-way additive fit."""
    panel = panel[(~np.isnan(panel)).sum(axis=1) > 1]
    known = (~np.isnan(panel)).astype(np.float64)
    sizes, filled = known.sum(axis=0), np.nan_to_num(panel)
    seen, by_member, by_time = known.sum(axis=1), filled.sum(axis=1), filled.sum(axis=0)
    effects, own = np.zeros(panel.shape[1]), np.zeros(len(panel))
    for _ in range(_ROUNDS if 0 < known.sum() < len(panel) * np.count_nonzero(sizes) else 1):
        own = (by_member - known @ effects) / seen
        effects = (by_time - own @ known) / np.maximum(sizes, 1)
    levels = np.where(sizes > 0, effects + own.sum() / max(1, len(own)), np.nan)
    return Series(levels, grain / max(1, sizes.max(initial=0)), drifts, sizes)


def sides(panel: Floats, change: Change) -> tuple[Floats, Floats]:
    """Each member's mean before and after, for those that were there at both times."""
    before = mean_of_known(panel[:, change.start : change.first], 1)
    after = mean_of_known(panel[:, change.last : change.end], 1)
    is_shared = ~np.isnan(before + after)
    return before[is_shared], after[is_shared]
