"""From paired values to what may be said of their difference. A pair and a matrix go by the same rules."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from rundelta.model.columns.column import Floats
from rundelta.model.metrics import Direction, Metric
from rundelta.replies.deltas import Signal, Test
from rundelta.stats.significance import (
    ALPHA,
    MIN_CHANGED,
    differences,
    holm,
    is_binary,
    paired_boolean,
    paired_log_ratio,
    paired_numeric,
)


def paired_change(metric: Metric, before: Floats, after: Floats) -> tuple[float, Test]:
    """The mean change and its test, for values that are all known."""
    changes = differences(before, after)
    delta = float(changes.mean())
    # Gains and losses that cancel leave rounding behind, which has a sign but no meaning.
    delta = 0.0 if abs(delta) <= 1e-14 * float(np.abs(changes).max()) / math.sqrt(len(changes)) else delta
    if metric.is_rate and is_binary(before) and is_binary(after):
        found = paired_boolean(len(changes), int((changes < 0).sum()), int((changes > 0).sum()))
    elif metric.kind in ("cost", "latency") and before.min() > 0 and after.min() > 0:
        found = paired_log_ratio(before, after)
        interval = found.interval and (_exp(found.interval[0]), _exp(found.interval[1]))
        detectable = found.detectable and _exp(found.detectable) - 1
        return delta, Test(
            found.method, "ratio", found.p, None, interval, detectable, found.changed, _exp(found.estimate)
        )
    else:
        found = paired_numeric(changes)
    return delta, Test(found.method, "difference", found.p, None, found.interval, found.detectable, found.changed)


def _exp(power: float) -> float:
    return math.exp(min(power, 700))


def corrected(tests: Sequence[tuple[Metric, Test]], alone: str | None, tests_a_metric: int | None = None) -> list[Test]:
    """The metric named `alone` is one family for Holm's correction, and the rest make one family a kind.

    With `tests_a_metric`, these tests were picked by looking at that many, and Bonferroni's factor counts them all.
    """
    families: dict[str | None, dict[int, float]] = defaultdict(dict)
    for place, (metric, test) in enumerate(tests):
        if test.p is not None:
            families[None if metric.name == alone else metric.kind][place] = test.p
    adjusted: dict[int, float] = {}
    for family in families.values():
        size = len({tests[place][0].name for place in family}) * (tests_a_metric or 0)
        p_values = [min(1.0, p * size) for p in family.values()] if size else holm(list(family.values()))
        adjusted |= zip(family, p_values, strict=True)
    return [replace(test, p_adjusted=adjusted.get(place)) for place, (_, test) in enumerate(tests)]


def signal(direction: Direction, delta: float, test: Test, noise: float = 0.0) -> Signal:
    """A delta no larger than `noise`, the gap between runs of one configuration, is no finding whatever its p."""
    if not test.changed:
        return "unchanged"
    is_real = (
        (test.method == "mcnemar_mid_p" or test.changed >= MIN_CHANGED)
        and (test.p_adjusted is not None and test.p_adjusted < ALPHA)
        and (test.ratio is None or (test.ratio > 1) == (delta > 0))  # Else most cases went against the total.
        and abs(delta) > noise * (1 + 1e-9)
    )
    if not is_real or direction == "unknown":
        return "changed" if is_real else "unclear"
    return "improved" if (delta > 0) == (direction == "higher") else "regressed"
