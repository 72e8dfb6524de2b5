"""Quality against cost and latency. It describes; it never says ship or hold."""

import numpy as np

from rundelta.analysis.pair.comparison import Comparison, Subset
from rundelta.model.problems import listed
from rundelta.replies.deltas import Delta
from rundelta.replies.summary import Move, Tradeoff
from rundelta.stats import significance

_FLAT_QUALITY = 0.02
_FLAT_SPEND = 0.05
# Where "much" begins for cost, and where "a little" ends for quality.
_MUCH_SPEND = 0.25
_LITTLE_QUALITY = 0.05


def read_tradeoff(comparison: Comparison, group: Subset, rows: list[Delta], gaps: dict[str, float]) -> Tradeoff:
    tested = [row for row in rows if row.test and row.direction != "unknown"]
    by_name = {row.metric: row for row in tested}
    quality, cost, latency = (
        by_name.get(m.name) if m else None for m in (comparison.quality, comparison.cost, comparison.latency)
    )
    scale = (comparison.quality and comparison.quality.scale) or (0, 1)
    width = scale[1] - scale[0]
    found = (
        _quality_move(quality, width) if quality else None,
        _cost_move(comparison, group, cost, gaps.get(cost.metric, 0.0)) if cost else None,
        _latency_move(latency) if latency else None,
    )
    # Where most of one run's values have no counterpart, the rest do not speak for it.
    moves: list[Move | None] = [
        "unclear" if row and row.lost + row.gained > row.pairs else move
        for row, move in zip((quality, cost, latency), found, strict=True)
    ]
    is_slight = quality is not None and abs(quality.delta or 0) <= _LITTLE_QUALITY * width * (1 + 1e-9)
    is_steep = cost is not None and (cost.percent is None or abs(cost.percent) >= 100 * _MUCH_SPEND)
    reading = _reading(moves[0], moves[1], moves[2], is_slight, is_steep)
    if moves[0] == "flat" and quality and quality.signal in ("improved", "regressed"):
        reading += f" Quality {'rose' if quality.signal == 'improved' else 'fell'} beyond noise, but by under 2 points."
    # The reading goes by one metric of each kind, and must not pass over another that got worse.
    headlines = {row.kind: row for row, move in zip((quality, cost, latency), moves, strict=True) if row and move}
    fallen = [row.metric for row in tested if row.signal == "regressed" and row.kind in headlines]
    if others := [name for name in fallen if headlines[comparison.metrics[name].kind].signal != "regressed"]:
        reading += f" But {listed(others)} got worse beyond noise."
    return Tradeoff(moves[0], moves[1], moves[2], reading)


def _is_flat(changed: int, estimate: float, interval: tuple[float, float] | None, low: float, high: float) -> bool:
    """With no interval, every case moved by the same amount, which then stands for one."""
    if not changed or (interval is None and changed < significance.MIN_CHANGED):
        return not changed
    return all(low <= bound <= high for bound in interval or (estimate,))


def _quality_move(row: Delta, width: float) -> Move:
    assert row.test
    reach = _FLAT_QUALITY * width
    if _is_flat(row.test.changed, row.delta or 0, row.test.interval, -reach, reach):
        return "flat"
    return "up" if row.signal == "improved" else "down" if row.signal == "regressed" else "unclear"


def _latency_move(row: Delta) -> Move:
    assert row.test
    middle, reach = (1, _FLAT_SPEND) if row.test.ratio else (0, _FLAT_SPEND * abs(row.baseline or 0))
    is_typical_flat = _is_flat(
        row.test.changed, row.test.ratio or row.delta or 0, row.test.interval, middle - reach, middle + reach
    )
    if is_typical_flat and abs(row.percent or 0) <= 100 * _FLAT_SPEND:
        return "flat"
    return "down" if row.signal == "improved" else "up" if row.signal == "regressed" else "unclear"


def _cost_move(comparison: Comparison, group: Subset, row: Delta, noise: float) -> Move:
    """The bill is a total, so this tests differences, where the metric's own row tests the typical case's ratio."""

    def test() -> significance.TestResult:
        changes = significance.differences(*(side[group] for side in comparison.values(comparison.metrics[row.metric])))
        return significance.paired_numeric(changes[~np.isnan(changes)])

    found = comparison.remember(("total", row.metric), test) if isinstance(group, slice) else test()
    reach = _FLAT_SPEND * abs(row.baseline or 0)
    if _is_flat(found.changed, found.estimate, found.interval, -reach, reach):
        return "flat"
    is_real = found.p is not None and found.p < significance.ALPHA and found.changed >= significance.MIN_CHANGED
    return "unclear" if not is_real or abs(found.estimate) <= noise else "up" if found.estimate > 0 else "down"


_QUALITY = {"up": "Better", "flat": "The same quality", "down": "Worse", "unclear": "No clear change in quality"}
_LATENCY = {"up": "slower", "flat": "about as fast", "down": "faster", "unclear": "with no clear change in speed"}


def _reading(quality: Move | None, cost: Move | None, latency: Move | None, is_slight: bool, is_steep: bool) -> str:
    if quality is None and cost is None:
        speed = "" if latency is None else f"{_LATENCY[latency].removeprefix('with ').capitalize()}. "
        return f"{speed}The runs record no quality or cost to weigh."
    lead = "Quality is not recorded" if quality is None else _QUALITY[quality]
    lead = "A little worse" if quality == "down" and is_slight else lead
    if cost in ("up", "down"):
        agrees = quality in (None, "unclear") or (quality, cost) in (("up", "down"), ("down", "up"))
        spend = f" {'and' if agrees else 'but'} {'much ' if is_steep else ''}{'dearer' if cost == 'up' else 'cheaper'}"
        spend = spend if quality else f"; {spend.split(' ', 2)[2]}"
    else:
        spend = {"flat": " at the same cost", "unclear": "; no clear change in cost", None: "; cost is not recorded"}[
            cost
        ]
    speed = f" It is {_LATENCY[latency]}." if latency in ("up", "down") else ""
    return f"{lead}{spend}.{speed}"
