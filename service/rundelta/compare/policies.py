"""The policies that a user may state for a gate, and whether a comparison breaks them."""

import math
import operator
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from rundelta.compare.comparability import listed
from rundelta.compare.comparison import CANDIDATE, Comparison, PairStatus
from rundelta.compare.deltas import Group
from rundelta.compare.findings import pairs_of
from rundelta.compare.movement import Move
from rundelta.compare.names import resolve
from rundelta.compare.side import Mishap
from rundelta.model.columns import Flags
from rundelta.model.problems import bad_parameter, counted, excerpt
from rundelta.replies.deltas import Delta
from rundelta.replies.summary import GateReason, Summary

NAMED_POLICIES = ("regression", "flaky_worse", "significant", "incomparable")
_LIMIT = re.compile(
    r"(.*[^\s<>])(\s*)(<=|>=|<|>)(\s*)([-+]?)((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*(%?)", re.DOTALL
)
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Limit:
    """`pass_rate<0.9` bounds the candidate's mean. With a sign, as in `cost_usd>+10%`, it bounds the paired change."""

    text: str
    metric: str
    operator: str
    bound: float
    on_change: bool
    in_percent: bool


def parse_policy(text: str) -> str | Limit:
    if text in NAMED_POLICIES:
        return text
    found = _LIMIT.fullmatch(text)
    if found is None:
        raise bad_parameter(
            f'"{excerpt(text)}" is not a policy.',
            f"Use {', '.join(NAMED_POLICIES)}, or a limit such as pass_rate<0.9 or cost_usd>+10%.",
        )
    metric, space_before, comparison, space_after, sign, number, percent = found.groups()
    if space_after and not space_before and not sign:
        sign = "+"  # A URL turns an unescaped + into a space.
    spelled = f"{metric}{comparison}{sign}{number}{percent}"
    return Limit(spelled, metric, comparison, float(sign + number), bool(sign), bool(percent))


def breaches(
    policies: list[str | Limit], comparison: Comparison, group: Group, summary: Summary, allowed: Collection[str]
) -> Iterator[GateReason]:
    def cases(code: str, flags: Flags, what: str) -> Iterator[GateReason]:
        if len(pairs := pairs_of(comparison, flags, group)):
            keys = comparison.key_texts(pairs[:3])
            more = f" and {len(pairs) - 3:,} more" if len(pairs) > 3 else ""
            names = ", ".join(excerpt(key, 60) for key in keys)
            yield GateReason(code, f"{counted(len(pairs), 'case')} {what}: {names}{more}.")

    statuses = comparison.statuses()
    yield from cases("pending", statuses == PairStatus.PENDING, "still to come")
    if "unscored" not in allowed:
        was_run = comparison.any_item(CANDIDATE, comparison.sides[CANDIDATE].mishaps() != Mishap.SKIP)
        yield from cases("unscored", (comparison.result_moves() == Move.LOST_SCORE) & was_run, "lost a score")
    if not summary.pairing or not summary.pairing.paired:
        yield GateReason("no_pairs", "The runs share no case, so nothing was compared.")
    for policy in policies:
        if isinstance(policy, Limit):
            yield from _check_limit(policy, summary.deltas)
        elif policy == "regression":
            yield from cases(policy, statuses == PairStatus.REGRESSED, "regressed")
        elif policy == "flaky_worse" and comparison.deciding:
            fell = np.less(*reversed(comparison.values(comparison.deciding[0])))
            yield from cases(policy, (statuses == PairStatus.FLAKY) & fell, "flaky and passing less often")
        elif policy == "incomparable" and not summary.comparable:
            yield GateReason(policy, summary.note)
        elif policy == "significant":
            yield from _check_signals(summary.deltas)


def _check_signals(rows: list[Delta]) -> Iterator[GateReason]:
    scores = [row for row in rows if row.kind == "quality" and row.pairs]
    if any(row.signal is None for row in scores):
        raise bad_parameter(
            "Cases chosen by their outcome cannot be tested.", "Leave out that `where`, or `significant`."
        )
    if fallen := [row.metric for row in scores if row.signal == "regressed"]:
        yield GateReason("significant", f"{listed(fallen)} regressed beyond noise.")


def _check_limit(limit: Limit, rows: list[Delta]) -> Iterator[GateReason]:
    by_name = {row.metric: row for row in rows if row.transitions is None}
    row = by_name[resolve("metric", limit.metric, by_name)]
    is_share = row.kind == "quality" and (row.overall.candidate.max or 0) <= 1
    if limit.in_percent and not limit.on_change and row.kind == "quality":
        what, value, unit = "is", row.overall.candidate.mean, "%"
        value = None if value is None else value * (100 if is_share else 1)
    elif limit.in_percent:
        what, value, unit = "changed by", row.percent, "%"
        if value is None and row.delta is not None:
            value = math.copysign(math.inf, row.delta) if row.delta else 0.0
    else:
        what, value, unit = ("changed by", row.delta, "") if limit.on_change else ("is", row.overall.candidate.mean, "")
    if value is None:
        yield GateReason("limit", f"{limit.text} cannot be checked: {row.metric} has no value.")
    elif _OPERATORS[limit.operator](float(f"{value:.12g}"), limit.bound):
        yield GateReason(
            "limit", f"{row.metric} {what} {value:{'+' if what != 'is' else ''}.4g}{unit}, so {limit.text} holds."
        )
