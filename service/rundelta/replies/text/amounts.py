"""Numbers as people read them."""

import numpy as np

from rundelta.model.metrics import PASS_RATE
from rundelta.model.problems import excerpt
from rundelta.replies.deltas import Delta

_SMALLEST_SPELLED = 1e-12
_LARGEST_SPELLED = 1e15


def figure(value: float, digits: int = 3) -> str:
    size = abs(value)
    if 1000 <= size < _LARGEST_SPELLED:
        return f"{value:,.0f}"
    if _SMALLEST_SPELLED <= size < 1:
        return np.format_float_positional(value, digits, unique=False, fractional=False, trim="-")
    return f"{value + 0.0:.{max(digits, 4) if size >= 100 else digits}g}"


def amount(value: float, currency: str | None = None, digits: int = 3) -> str:
    if not currency:
        return figure(value, digits)
    text = figure(abs(value), digits)
    is_in_cents = 0 < abs(value) < 1000 and len(text.partition(".")[2]) < 2
    return f"{'-' if value < 0 else ''}${f'{abs(value):.2f}' if is_in_cents else text}"


def signed(value: float, currency: str | None = None, digits: int = 3) -> str:
    return f"{'+' if value > 0 else ''}{amount(value, currency, digits)}"


def size_of(row: Delta, change: float) -> str:
    """Of a change in a metric, without its sign."""
    if row.metric == PASS_RATE:
        return f"{figure(100 * abs(change))} {'point' if figure(100 * abs(change)) == '1' else 'points'}"
    return amount(abs(change), row.currency)


def movement(row: Delta) -> str:
    if row.metric == PASS_RATE:
        return f"pass_rate ({signed(100 * (row.delta or 0))} points)"
    in_percent = row.percent is not None and row.kind != "quality"
    change = f"{row.percent:+,.1f}%" if in_percent else signed(row.delta or 0, row.currency)
    return f"{excerpt(row.metric, 40)} ({change})"
