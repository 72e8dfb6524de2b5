"""A matrix's numbers in words."""

from rundelta.compare.matrix.gauges import SHARE, Gauge
from rundelta.compare.wording import figure


def amount(gauge: Gauge, value: float) -> str:
    if gauge.unit == SHARE:
        return percentage(value)
    return dollars(value) if gauge.unit == "usd" else f"{figure(value)} {gauge.unit or ''}".strip()


def distance(gauge: Gauge, gap: float) -> str:
    return f"{figure(100 * abs(gap))} points" if gauge.unit == SHARE else amount(gauge, abs(gap))


def percentage(share: float) -> str:
    """It reads 100% only if it is that."""
    return f"{100 * share:.{8 if 0.9995 <= share < 1 else 3}g}%"


def dollars(value: float) -> str:
    decimals = next((places for places in range(2, 12) if abs(value) >= 10 ** (1 - places)), 2)
    return f"${value:,.{decimals}f}"
