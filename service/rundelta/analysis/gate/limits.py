"""Limits that a user states: on a metric's mean or percentile, on pass@k, or on a count of cases."""

import math
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rundelta.analysis.gate.evidence import lost_values, unchecked
from rundelta.analysis.gate.inquiry import Inquiry
from rundelta.analysis.pair.comparison import PairStatus
from rundelta.analysis.pair.reliability import reliability_at
from rundelta.model.field_paths import resolve
from rundelta.model.metrics import PASS_RATE
from rundelta.model.problems import bad_parameter, excerpt
from rundelta.replies.deltas import Delta
from rundelta.replies.gate import GateReason
from rundelta.replies.text.amounts import amount, signed
from rundelta.stats.spread import percentile

_LIMIT = re.compile(
    r"(.*[^\s<>])(\s*)(<=|>=|<|>)(\s*)([-+]?)((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*(%?)", re.DOTALL
)
_PERCENTILE = re.compile(r"(.+)\.(?:p(100|\d\d?(?:\.\d+)?)|(min|median|max))", re.DOTALL | re.IGNORECASE)
_RANKS = {"min": 0, "median": 50, "max": 100}
_TRIES = re.compile(r"pass([@^])([1-9]\d{0,3})", re.IGNORECASE)
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_STATUSES = {status.name.lower(): status for status in PairStatus}


@dataclass(frozen=True)
class Limit:
    """`pass_rate<0.9` bounds the candidate's mean. With a sign, as in `cost_usd>+10%`, it bounds the paired change."""

    text: str
    subject: str
    operator: str
    bound: float
    on_change: bool
    in_percent: bool

    def holds(self, value: float) -> bool:
        return bool(_OPERATORS[self.operator](float(f"{value:.12g}"), self.bound))


@dataclass(frozen=True)
class _Figure:
    """What a limit bounds: the candidate's own, and both runs' on the cases that they share."""

    name: str
    row: Delta  # Of the metric that it is taken from.
    own: float | None
    before: float | None
    change: float | None


def parse_limit(text: str) -> Limit | None:
    if (found := _LIMIT.fullmatch(text)) is None:
        return None
    subject, space_before, comparison, space_after, sign, number, percent = found.groups()
    if space_after and not space_before and not sign:
        sign = "+"  # A URL turns an unescaped + into a space.
    spelled = f"{subject}{comparison}{sign}{number}{percent}"
    return Limit(spelled, subject, comparison, float(sign + number), bool(sign), bool(percent))


def check_limit(inquiry: Inquiry, limit: Limit) -> Iterator[GateReason]:
    """A metric's own name comes first, so a column named `latency.p95` or `regressed` is taken as it stands."""
    comparison = inquiry.comparison
    rows = {name: row for name, row in inquiry.rows.items() if row.transitions is None}
    is_metric = any(f".{name}".endswith(f".{limit.subject}") for name in rows)
    if not is_metric and (status := _STATUSES.get(limit.subject.lower())) is not None:
        yield from _check_count(inquiry, limit, status)
        return
    if not is_metric and (tries := _TRIES.fullmatch(limit.subject)):
        if not comparison.is_pass_or_fail:
            yield GateReason("limit", f"{limit.text} cannot be checked: the runs have no verdict.")
            return
        figure = _of_trials(inquiry, limit.subject, int(tries[2]), needs_all=tries[1] == "^")
    elif not is_metric and (part := _PERCENTILE.fullmatch(limit.subject)):
        rank = float(part[2] or _RANKS[part[3].lower()])
        figure = _percentile(inquiry, limit.subject, rows[resolve("metric", part[1], rows)], rank)
    else:
        row = rows[resolve("metric", limit.subject, rows)]
        figure = _Figure(row.metric, row, row.overall.candidate.mean, row.baseline, row.delta)
    yield from _check_figure(limit, figure)
    metric = comparison.metrics[figure.row.metric]
    if not limit.on_change and metric in comparison.deciding and "unscored" not in inquiry.allowed:
        yield from _check_footing(inquiry, figure.row)
    yield from lost_values(inquiry, [metric])


def _check_count(inquiry: Inquiry, limit: Limit, status: PairStatus) -> Iterator[GateReason]:
    """A percentage is of the cases that could have this status."""
    name, pairing = status.name.lower(), inquiry.summary.pairing
    if doubts := unchecked(inquiry, limit.text, status):
        yield from doubts
        return
    pairs = inquiry.pairs(inquiry.comparison.statuses() == status)
    total = (pairing.paired if pairing else 0) + (len(pairs) if status <= PairStatus.REMOVED else 0)
    share = 100 * len(pairs) / max(1, total)
    if limit.holds(share if limit.in_percent else len(pairs)):
        detail = f"{name} is {len(pairs):,} of {total:,} ({share:.3g}%), so {limit.text} holds."
        yield GateReason("limit", detail, inquiry.keys(pairs), len(pairs))


def _percentile(inquiry: Inquiry, name: str, row: Delta, rank: float) -> _Figure:
    before, after = (side[inquiry.group] for side in inquiry.comparison.values(inquiry.comparison.metrics[row.metric]))
    shared = ~(np.isnan(before) | np.isnan(after))
    old, new = percentile(before[shared], rank), percentile(after[shared], rank)
    return _Figure(name, row, percentile(after, rank), old, None if old is None or new is None else new - old)


def _of_trials(inquiry: Inquiry, name: str, tries: int, needs_all: bool) -> _Figure:
    row = inquiry.rows[inquiry.comparison.deciding[0].name]
    found = reliability_at(inquiry.comparison, inquiry.group, tries)
    if found is None or 2 * found.cases < row.pairs:
        return _Figure(f"{name}, which takes {tries:,} trials a case,", row, None, None, None)
    before, after = found.pass_all_k if needs_all else found.pass_at_k
    return _Figure(name, row, after, before, after - before)


def _check_footing(inquiry: Inquiry, row: Delta) -> Iterator[GateReason]:
    scored, total = row.overall.candidate.count, row.overall.candidate.count + row.overall.candidate.missing
    if 0 < scored < total / 2 and "skipped" not in inquiry.allowed:
        yield GateReason("unscored", f"{row.metric} rests on only {scored:,} of the candidate's {total:,} cases.")


def _check_figure(limit: Limit, figure: _Figure) -> Iterator[GateReason]:
    row, name = figure.row, excerpt(figure.name, 160)
    top = max(row.overall.baseline.max or 0, row.overall.candidate.max or 0)
    is_share = (
        row.kind == "quality" and top <= 1 and min(row.overall.baseline.min or 0, row.overall.candidate.min or 0) >= 0
    )
    is_past_the_end = not any(map(limit.holds, (-1 if limit.on_change else 0, 1)))
    if (
        is_share
        and is_past_the_end
        and abs(limit.bound) > 1
        and not limit.in_percent
        and (limit.on_change or row.metric == PASS_RATE)
    ):
        next_step = "Write it as a fraction, such as 0.9, or -0.05 for a change."
        raise bad_parameter(f"{limit.text} can never hold, since {name} lies between 0 and 1.", next_step)
    if limit.in_percent and not limit.on_change and row.kind == "quality":
        if 1 < top <= 10:
            raise bad_parameter(f"{name} reaches {top:g}, so it is no percentage.", "Give the limit on its scale.")
        value = None if figure.own is None else figure.own * (100 if top <= 1 else 1)
        said = f"is {value or 0:.4g}%"
    elif limit.in_percent:
        value = figure.change and (
            100 * figure.change / abs(figure.before) if figure.before else math.copysign(math.inf, figure.change)
        )
        said = f"changed by {value or 0:+,.4g}%" if abs(value or 0) < 1000 else f"changed by {value:+,.0f}%"
    elif limit.on_change:
        value, said = figure.change, f"changed by {signed(figure.change or 0, row.currency, 4)}"
    else:
        value, said = figure.own, f"is {amount(figure.own or 0, row.currency, 4)}"
    if value is None:
        yield GateReason("limit", f"{limit.text} cannot be checked: {name} has no value.")
    elif limit.holds(value):
        yield GateReason("limit", f"{name} {said}, so {limit.text} holds.")
