"""From paired values to what may be said of their difference. A pair and a matrix go by the same rules."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from msgspec.structs import replace

from rundelta.model.columns.column import Floats, Indices
from rundelta.model.columns.numbers import Values
from rundelta.model.metrics import Direction, Metric
from rundelta.replies.deltas import Caveat, DriftSource, Signal, Test
from rundelta.stats.significance import (
    ALPHA,
    MIN_CHANGED,
    Z_95,
    Z_POWER,
    TestResult,
    chance_of_missing,
    clustered_boolean,
    differences,
    has_repeats,
    holm,
    is_binary,
    paired_boolean,
    paired_log_ratio,
    paired_numeric,
)

# How far apart two whole runs' timings may be by chance, as a logarithm. It covers a machine that varies by 5%.
DRIFT_ALLOWANCE = math.log(1.15)


def is_tested_by_ratio(metric: Metric, before: Values, after: Values) -> bool:
    """Costs and timings differ in size by orders of magnitude, and the largest cases must not decide."""
    return metric.kind in ("cost", "latency") and bool(len(before)) and before.min() > 0 and after.min() > 0


def paired_change(metric: Metric, before: Values, after: Values, clusters: Indices | None = None) -> tuple[float, Test]:
    """The mean change and its test, for values that are all known."""
    changes = differences(before, after)
    clusters = clusters if clusters is not None and has_repeats(clusters) else None
    delta = float(changes.mean())
    largest = float(max(changes.max(), -changes.min())) if delta else 0.0
    # Gains and losses that cancel leave rounding behind, which has a sign but no meaning.
    delta = 0.0 if abs(delta) <= 1e-14 * largest / math.sqrt(len(changes)) < math.inf else delta
    if is_tested_by_ratio(metric, before, after):
        found = paired_log_ratio(before, after, clusters, changes)
        return delta, replace(
            _as_test(found),
            scale="ratio",
            interval=found.interval and (_exp(found.interval[0]), _exp(found.interval[1])),
            detectable=found.detectable and _exp(found.detectable) - 1,
            ratio=_exp(found.estimate),
        )
    if not (metric.is_rate and is_binary(before) and is_binary(after)):
        return delta, _beside_unseen(metric, before, paired_numeric(changes, clusters), changes)
    if clusters is not None:
        return delta, _as_test(clustered_boolean(changes, clusters))
    return delta, _as_test(
        paired_boolean(len(changes), int(np.count_nonzero(changes < 0)), int(np.count_nonzero(changes > 0)))
    )


def _as_test(found: TestResult) -> Test:
    clusters, changed = found.clusters or (None, None)
    plain = Test(found.method, "difference", found.p, None, found.interval, found.detectable, found.changed)
    return replace(plain, stderr=found.error, clusters=clusters, clusters_changed=changed, p_cautious=found.p_cautious)


def _beside_unseen(metric: Metric, before: Values, found: TestResult, changes: Floats) -> Test:
    """Small gains in a few cases look the same whether or not a rare case, which they lack, falls far."""
    test = _as_test(found)
    if metric.scale is None or metric.is_rate or found.p is None or not found.estimate:
        return test
    baseline = float(before.mean())
    reach = baseline - metric.scale[0] if found.estimate > 0 else metric.scale[1] - baseline
    is_one_sided = not changes.min() < 0 < changes.max()
    unseen = chance_of_missing(found.estimate, reach, test.clusters or len(changes), is_one_sided)
    return replace(test, p_cautious=max(found.p_cautious or 0, unseen))


def _apart(ratio: float) -> float:
    """As a share of the smaller, so that swapping the runs changes nothing."""
    return _exp(abs(math.log(ratio))) - 1 if ratio else math.inf


def _exp(power: float) -> float:
    return math.exp(min(power, 700))


def with_drift(test: Test, baseline: float, delta: float, drift: float, source: DriftSource, slices: int = 1) -> Test:
    """For a timing. `drift` is a logarithm, and adds to the cases' own error as independent errors do."""
    unit = 1.0 if test.scale == "ratio" else min(abs(baseline), abs(baseline + delta))
    # The drift is the same in all slices, and the error is each one's own.
    errors = Z_95 if slices == 1 else NormalDist().inv_cdf(1 - ALPHA / 2 / slices)
    bound = math.hypot(drift, errors * (test.stderr or 0) / unit) if unit else 0.0
    detectable = max(test.detectable or 0, unit * (_exp(bound * (1 + Z_POWER / Z_95)) - 1))
    is_testable = test.p is not None
    return replace(
        test, detectable=detectable if is_testable else None, drift=unit * (_exp(bound) - 1), drift_source=source
    )


def clears_drift(delta: float, test: Test) -> bool:
    return (abs(delta) if test.ratio is None else _apart(test.ratio)) > (test.drift or 0)


def corrected(
    tests: Sequence[tuple[Metric, Test]], alone: str | None, tests_a_metric: int | None = None, times: int = 1
) -> list[Test]:
    """The metric named `alone` is one family for Holm's correction, and all the rest are another.

    With `tests_a_metric`, these tests were picked by looking at that many, and Bonferroni's factor counts them all.
    `times` is how many sets of tests like this one are looked at.
    """
    families: dict[bool, dict[int, float]] = defaultdict(dict)
    for place, (metric, test) in enumerate(tests):
        if test.p is not None:
            families[metric.name == alone][place] = test.p
    adjusted: dict[int, float] = {}
    for family in families.values():
        size = len({tests[place][0].name for place in family}) * (tests_a_metric or 0)
        p_values = [p * size for p in family.values()] if size else holm(list(family.values()))
        adjusted |= zip(family, (min(1.0, p * times) for p in p_values), strict=True)
    return [replace(test, p_adjusted=adjusted.get(place)) for place, (_, test) in enumerate(tests)]


def is_significant(test: Test) -> bool:
    return test.p_adjusted is not None and test.p_adjusted < ALPHA


def has_enough_changed(test: Test) -> bool:
    """Clusters, where there are any, and else cases."""
    return (test.changed if test.clusters_changed is None else test.clusters_changed) >= MIN_CHANGED


def caveat(delta: float, test: Test, noise: float = 0.0) -> Caveat | None:
    """Why a significant difference is still no finding. `noise` is the gap between runs of one configuration."""
    if not is_significant(test):
        return None
    if not has_enough_changed(test) and test.method != "mcnemar_mid_p":
        return "few_changed"
    if 0 < abs(delta) <= noise * (1 + 1e-9):
        return "noise_floor"
    if test.drift is not None and not clears_drift(delta, test):
        return "drift"
    if not delta or (test.ratio is not None and (test.ratio > 1) != (delta > 0)):
        return "against_total"
    return "few_cases" if (test.p_cautious or 0) >= ALPHA else None


def signal(direction: Direction, delta: float, test: Test, doubt: Caveat | None) -> Signal:
    if not test.changed:
        return "unchanged"
    if doubt or not is_significant(test):
        return "unclear"
    return (
        "changed" if direction == "unknown" else "improved" if (delta > 0) == (direction == "higher") else "regressed"
    )
