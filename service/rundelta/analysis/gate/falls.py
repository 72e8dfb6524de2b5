"""Whether one metric fell by more than noise explains."""

from collections.abc import Iterator

import numpy as np

from rundelta.analysis.gate.grounds import Grounds, Ruling, rests_on_few, worsening
from rundelta.analysis.gate.timings import slower
from rundelta.analysis.pair.movement import Move
from rundelta.analysis.signals import has_enough_changed, paired_change
from rundelta.model.columns.column import Flags
from rundelta.model.metrics import PASSES, Metric
from rundelta.replies.deltas import Delta
from rundelta.replies.text import gate_sentences as words
from rundelta.stats.significance import ALPHA, MIN_CHANGED

# Known flaky cases count only if they fall together with this chance, as 14 do with none that rises.
_FLAKY_TOGETHER = 1e-4
MOST_FLAKY_SET_ASIDE = 14
# A fall too large to wave through, though the cases are too few to show it: as a share of the metric's scale, and, with
# under five cases, of its level.
_LARGE_FALL = 0.25
_LARGE_FOR_A_FEW = 0.2


def rulings_on(grounds: Grounds, metric: Metric) -> Iterator[Ruling]:
    row = grounds.inquiry.rows[metric.name]
    found = list(_broken(grounds, metric))
    if row.signal == "regressed" and not _flaky_explain(grounds, metric, row):
        found.append(("test", grounds.fall(metric, "worse", words.fell_beyond_noise(row))))
    elif metric.kind == "latency":
        found += slower(grounds, metric, row)
    elif not found and _is_undecided(grounds, metric, row):
        found.append(("too_few_cases", grounds.fall(metric, "undecided", words.fell_undecided(row))))
    yield from found


def _broken(grounds: Grounds, metric: Metric) -> Iterator[Ruling]:
    if (steady := grounds.steady.get(metric)) is None or grounds.record is None:
        return
    pairs, clusters = grounds.inquiry.pairs(steady.broken), grounds.comparison.clusters()
    if len(pairs if clusters is None else np.unique(clusters[pairs])) >= steady.enough:
        what = words.steady_regressed(steady.has_never_flipped, len(grounds.record.columns))
        for reason in grounds.inquiry.about("worse", steady.broken, what):
            yield "never_flipped" if steady.has_never_flipped else "steady_cases", reason


def _flaky_explain(grounds: Grounds, metric: Metric, row: Delta) -> bool:
    """The other cases did not fall, and the flaky ones fell no further than chance or their own past allows."""
    if not grounds.record or not grounds.flaky.any() or metric.kind != "quality":
        return False
    if _p_of_fall(grounds, metric, ~grounds.flaky) < ALPHA:
        return False
    if _p_of_fall(grounds, metric, grounds.flaky) >= _FLAKY_TOGETHER:
        return True
    flaky = grounds.inquiry.pairs(grounds.flaky)
    swings = np.nansum(np.diff(grounds.record.values(metric)[flaky], axis=1), axis=0)
    before, after = (side[flaky] for side in grounds.comparison.values(metric))
    return bool(abs(np.nansum(after - before)) <= np.abs(swings).max() * (1 + 1e-9))


def _p_of_fall(grounds: Grounds, metric: Metric, among: Flags, singly: bool = False) -> float:
    """1 if those cases did not fall. `singly` passes over their clusters."""
    (before, after), clusters = grounds.comparison.values(metric), None if singly else grounds.comparison.clusters()
    if not len(pairs := grounds.inquiry.pairs(among & ~np.isnan(before) & ~np.isnan(after))):
        return 1.0
    delta, test = paired_change(metric, before[pairs], after[pairs], None if clusters is None else clusters[pairs])
    return test.p if test.p is not None and has_enough_changed(test) and worsening(metric, delta) > 0 else 1.0


def _is_undecided(grounds: Grounds, metric: Metric, row: Delta) -> bool:
    assert row.test
    fall = worsening(metric, row.delta or 0)
    has_own = len(grounds.inquiry.pairs((grounds.comparison.moves(metric) == Move.WORSE) & ~grounds.flaky))
    if fall <= 0 or row.caveat == "noise_floor" or not has_own:
        return False
    if row.caveat == "few_cases":
        return not _flaky_explain(grounds, metric, row)
    level, is_few = abs(row.baseline or 0), rests_on_few(row)
    is_large = fall >= _LARGE_FALL * (metric.scale[1] - metric.scale[0] if metric.scale else level)
    if row.test.clusters and row.test.changed >= MIN_CHANGED:
        # Too few clusters moved to tell, so the cases must speak.
        tests = 1 if metric == PASSES else len(grounds.comparison.numeric_metrics)
        is_open = is_few or is_large or row.caveat == "few_changed"
        return is_open and _p_of_fall(grounds, metric, ~grounds.flaky, singly=True) * tests < ALPHA
    if row.pairs < MIN_CHANGED:
        return is_large or row.caveat == "few_changed" or fall >= _LARGE_FOR_A_FEW * level > 0
    return is_large
