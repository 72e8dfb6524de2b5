"""Quality against cost and latency. It describes; it never says ship or hold."""

import math

import numpy as np

from rundelta.analysis.pair.comparison import Comparison, Subset
from rundelta.model.problems import counted, excerpt, listed
from rundelta.replies.deltas import Delta
from rundelta.replies.summary import Move, Tradeoff
from rundelta.stats import significance

_FLAT_QUALITY = 0.02
_FLAT_SPEND = 0.05
# Where "much" begins for cost, and where "a little" ends for quality.
_MUCH_SPEND = 0.25
_LITTLE_QUALITY = 0.05


def read_tradeoff(comparison: Comparison, group: Subset, rows: list[Delta]) -> Tradeoff:
    """Each move is its row's signal, where that has one."""
    tested = [row for row in rows if row.test and row.direction != "unknown"]
    by_name = {row.metric: row for row in tested}
    quality, cost, latency = (
        by_name.get(m.name) if m else None for m in (comparison.quality, comparison.cost, comparison.latency)
    )
    scale = (comparison.quality and comparison.quality.scale) or (0, 1)
    width = scale[1] - scale[0]
    found = (
        _quality_move(quality, width) if quality else None,
        _cost_move(comparison, group, cost) if cost else None,
        _latency_move(latency) if latency else None,
    )
    moves: list[Move | None] = [
        "unclear" if row and _is_thin(row) else move for row, move in zip((quality, cost, latency), found, strict=True)
    ]
    is_slight = quality is not None and abs(quality.delta or 0) <= _LITTLE_QUALITY * width * (1 + 1e-9)
    reading = _reading(moves[0], moves[1], moves[2], is_slight, _degree(cost))
    for row in filter(_is_thin, filter(None, (quality, cost, latency))):
        reading += f" Both runs have {excerpt(row.metric, 60)} for only {counted(row.pairs, 'case')}."
    if cost and moves[1] == "unclear" and not _is_thin(cost) and cost.percent and abs(cost.percent) > 100 * _FLAT_SPEND:
        reading += f" The total cost {'rose' if cost.percent > 0 else 'fell'} by {abs(cost.percent):,.1f}%"
        reading += ", against the typical case." if cost.caveat == "against_total" else ", which may be chance."
    # The reading goes by one metric of each kind, and must not pass over another that got worse.
    headlines = {row.kind: row for row, move in zip((quality, cost, latency), moves, strict=True) if row and move}
    for signal, opening, how in (("regressed", "But", "worse"), ("improved", "Also,", "better")):
        moved = [row for row in tested if row.signal == signal and row.kind in headlines]
        if others := [row.metric for row in moved if headlines[row.kind].signal != signal]:
            reading += f" {opening} {listed(others, len(others))} got {how} beyond noise."
    return Tradeoff(moves[0], moves[1], moves[2], reading)


def _is_thin(row: Delta) -> bool:
    """Where most of one run's values have no counterpart, the rest do not speak for it."""
    return row.lost + row.gained > row.pairs


def _degree(cost: Delta | None) -> str:
    size = abs(cost.percent) / 100 if cost and cost.percent is not None else math.inf
    return "much " if size >= _MUCH_SPEND else "a little " if size <= _FLAT_SPEND else ""


def _is_flat(changed: int, estimate: float, interval: tuple[float, float] | None, low: float, high: float) -> bool:
    """With no interval, every case moved by the same amount, which then stands for one."""
    if not changed or (interval is None and changed < significance.MIN_CHANGED):
        return not changed
    return all(low <= bound <= high for bound in interval or (estimate,))


def _quality_move(row: Delta, width: float) -> Move:
    assert row.test
    if row.signal in ("improved", "regressed"):
        return "up" if row.signal == "improved" else "down"
    reach = _FLAT_QUALITY * width
    return "flat" if _is_flat(row.test.changed, row.delta or 0, row.test.interval, -reach, reach) else "unclear"


def _latency_move(row: Delta) -> Move:
    assert row.test
    if row.signal in ("improved", "regressed"):
        return "down" if row.signal == "improved" else "up"
    middle, reach = (1, _FLAT_SPEND) if row.test.ratio else (0, _FLAT_SPEND * abs(row.baseline or 0))
    is_typical_flat = _is_flat(
        row.test.changed, row.test.ratio or row.delta or 0, row.test.interval, middle - reach, middle + reach
    )
    return "flat" if is_typical_flat and abs(row.percent or 0) <= 100 * _FLAT_SPEND else "unclear"


def _cost_move(comparison: Comparison, group: Subset, row: Delta) -> Move:
    """The bill is a total, so `flat` goes by differences, where the metric's own row tests the typical case's ratio."""
    if row.signal in ("improved", "regressed"):
        return "up" if (row.delta or 0) > 0 else "down"

    if row.test and not row.test.changed:
        return "flat"

    def test() -> significance.TestResult:
        changes = significance.differences(*comparison.values(comparison.metrics[row.metric], group))
        return significance.paired_numeric(changes[~np.isnan(changes)])

    found = comparison.remember(("total", row.metric), test) if isinstance(group, slice) else test()
    reach = _FLAT_SPEND * abs(row.baseline or 0)
    return "flat" if _is_flat(found.changed, found.estimate, found.interval, -reach, reach) else "unclear"


_QUALITY = {"up": "Better", "flat": "The same quality", "down": "Worse", "unclear": "No clear change in quality"}
_UNMOVED_COST = {"flat": " at the same cost", "unclear": "; no clear change in cost", None: "; cost is not recorded"}
_LATENCY = {"up": "slower", "flat": "about as fast", "down": "faster", "unclear": "with no clear change in speed"}


def _reading(quality: Move | None, cost: Move | None, latency: Move | None, is_slight: bool, degree: str) -> str:
    if quality is None and cost is None:
        speed = "" if latency is None else f"{_LATENCY[latency].removeprefix('with ').capitalize()}. "
        return f"{speed}The runs record no quality or cost to weigh."
    lead = "Quality is not recorded" if quality is None else _QUALITY[quality]
    lead = "A little worse" if quality == "down" and is_slight else lead
    if cost in ("up", "down"):
        agrees = quality in (None, "unclear") or (quality, cost) in (("up", "down"), ("down", "up"))
        spend = f" {'and' if agrees else 'but'} {degree}{'dearer' if cost == 'up' else 'cheaper'}"
        spend = spend if quality else f"; {spend.split(' ', 2)[2]}"
    else:
        spend = _UNMOVED_COST[cost]
    speed = f" It is {_LATENCY[latency]}." if latency in ("up", "down") else ""
    return f"{lead}{spend}.{speed}"
