"""What repeated trials say of both runs: pass@k and pass^k."""

import numpy as np

from rundelta.analysis.pair.comparison import SIDES, Comparison, Subset
from rundelta.replies.deltas import Reliability
from rundelta.stats.trials import pass_all, pass_at

_USUAL_TRIES = (1, 2, 3, 5, 10, 20, 50, 100)


def reliability(comparison: Comparison, group: Subset) -> list[Reliability]:
    """For the usual k, up to the number of trials that most cases have."""
    if not (comparison.has_trials and comparison.is_pass_or_fail):
        return []
    fewer = np.minimum(*(comparison.tallies(side, comparison.deciding[0])[1][group] for side in SIDES))
    most = int(np.sort(fewer[fewer > 0])[np.count_nonzero(fewer) // 2]) if fewer.any() else 0
    tries = sorted({*(k for k in _USUAL_TRIES if k < most), most}) if most > 1 else []
    return list(filter(None, (reliability_at(comparison, group, k) for k in tries)))


def reliability_at(comparison: Comparison, group: Subset, tries: int) -> Reliability | None:
    tallies = [[each[group] for each in comparison.tallies(side, comparison.deciding[0])] for side in SIDES]
    if not (enough := (tallies[0][1] >= tries) & (tallies[1][1] >= tries)).any():
        return None
    any_before, any_after, all_before, all_after = (
        float(chance(tries, passed[enough], scored[enough]).mean())
        for chance in (pass_at, pass_all)
        for passed, scored in tallies
    )
    return Reliability(tries, int(enough.sum()), (any_before, any_after), (all_before, all_after))
