"""What repeated trials say of a case."""

import numpy as np

from rundelta.model.columns.column import Floats, Indices


def pass_at(tries: int, passed: Indices, scored: Indices) -> Floats:
    """The chance that any of so many trials passes, without bias. NaN where fewer were scored."""
    all_fail = np.ones(len(scored))
    for drawn in range(min(tries, int(scored.max(initial=0)))):
        all_fail *= np.maximum(scored - passed - drawn, 0) / np.maximum(scored - drawn, 1)
    return np.where(scored >= tries, 1 - all_fail, np.nan)


def pass_all(tries: int, passed: Indices, scored: Indices) -> Floats:
    """The chance that so many trials all pass: pass^k."""
    return 1 - pass_at(tries, scored - passed, scored)
