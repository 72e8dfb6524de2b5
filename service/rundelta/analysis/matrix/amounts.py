"""A matrix's numbers in words, rounded as the report's tables round them."""

from decimal import ROUND_HALF_UP, Context, Decimal

from rundelta.meaning.totals import SHARE
from rundelta.model.metrics import Metric

# Room for every digit of the largest float.
_HALF_UP = Context(prec=400, rounding=ROUND_HALF_UP)


def unit_of(metric: Metric) -> str | None:
    return SHARE if metric.is_rate else metric.unit


def amount(metric: Metric, value: float) -> str:
    return in_unit(unit_of(metric), value)


def in_unit(unit: str | None, value: float) -> str:
    if unit == SHARE:
        return percentage(value)
    return dollars(value) if unit == "usd" else f"{_significant(value, 3)} {unit or ''}".strip()


def distance(metric: Metric, gap: float) -> str:
    return f"{_significant(100 * abs(gap), 3)} points" if unit_of(metric) == SHARE else amount(metric, abs(gap))


def percentage(share: float) -> str:
    """It reads 0% or 100% only if it is that."""
    if 0 < share < 0.001:
        return f"{_significant(100 * share, 1)}%"
    if 0.999 < share < 1:
        return f"{100 - float(f'{100 - 100 * share:.1g}'):.12g}%"
    return f"{_significant(float(_rounded(1000 * share, 0)) / 10, 6)}%"


def dollars(value: float) -> str:
    return f"${_rounded(value, 2):,f}" if abs(value) >= 0.1 or not value else f"${_significant(value, 2)}"


def _significant(value: float, digits: int) -> str:
    """The whole part is never rounded away."""
    if value and not 1e-6 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    places = max(0, digits - 1 - Decimal(repr(float(value))).adjusted())
    return f"{_rounded(value, places).normalize():,f}"


def _rounded(value: float, places: int) -> Decimal:
    return _HALF_UP.quantize(Decimal(repr(float(value))), Decimal(1).scaleb(-places))
