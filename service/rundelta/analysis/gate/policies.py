"""The policies that a user may state for a gate, and whether a comparison breaks them."""

import math
import operator
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from rundelta.analysis.pair.comparison import CANDIDATE, Comparison, PairStatus, Subset
from rundelta.analysis.pair.findings import pairs_of, scores
from rundelta.analysis.pair.losses import lost_result, lost_value, short_of_trials
from rundelta.meaning.outcomes import Outcome
from rundelta.model.columns.column import Flags
from rundelta.model.field_paths import resolve
from rundelta.model.metrics import PASS_RATE, Metric
from rundelta.model.problems import bad_parameter, counted, excerpt, listed
from rundelta.replies.deltas import Delta
from rundelta.replies.gate import GateReason
from rundelta.replies.summary import Summary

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
        next_step = f"Use {', '.join(NAMED_POLICIES)}, or a limit such as pass_rate<0.9 or cost_usd>+10%."
        raise bad_parameter(f'"{excerpt(text)}" is not a policy.', next_step)
    metric, space_before, comparison, space_after, sign, number, percent = found.groups()
    if space_after and not space_before and not sign:
        sign = "+"  # A URL turns an unescaped + into a space.
    spelled = f"{metric}{comparison}{sign}{number}{percent}"
    return Limit(spelled, metric, comparison, float(sign + number), bool(sign), bool(percent))


def breaches(
    policies: list[str | Limit], comparison: Comparison, group: Subset, summary: Summary, allowed: Collection[str]
) -> Iterator[GateReason]:
    def cases(code: str, flags: Flags, what: str) -> Iterator[GateReason]:
        if len(pairs := pairs_of(comparison, flags, group)):
            more = f" and {len(pairs) - 3:,} more" if len(pairs) > 3 else ""
            names = ", ".join(excerpt(key, 60) for key in comparison.key_texts(pairs[:3]))
            yield GateReason(code, f"{counted(len(pairs), 'case')} {what}: {names}{more}.")

    def losses(measures: list[Metric]) -> Iterator[GateReason]:
        """Of a policy's own metrics. A lost result is said already."""
        for metric in measures if "unscored" not in allowed else ():
            lost = lost_value(comparison, CANDIDATE, metric) & was_run & ~without_result
            if metric.kind == "quality" or np.count_nonzero(lost[group]) > rows[metric.name].pairs > 0:
                yield from cases("unscored", lost, f"lost {excerpt(metric.name, 60)}")

    statuses, rows = comparison.statuses(), {row.metric: row for row in summary.deltas}
    was_run = comparison.any_item(CANDIDATE, comparison.runs[CANDIDATE].outcomes() != Outcome.SKIPPED)
    without_result = lost_result(comparison, CANDIDATE) & was_run
    yield from cases("pending", statuses == PairStatus.PENDING, "still to come")
    if "unscored" not in allowed:
        yield from cases("unscored", without_result, "lost a score")
    yield from _check_wholeness(comparison, summary, allowed)
    for policy in policies:
        if isinstance(policy, Limit):
            numeric = {name: row for name, row in rows.items() if row.transitions is None}
            row = numeric[resolve("metric", policy.metric, numeric)]
            yield from _check_limit(policy, row)
            if not policy.on_change and comparison.metrics[row.metric] in comparison.deciding:
                yield from _check_footing(row) if "unscored" not in allowed else ()
            yield from losses([comparison.metrics[row.metric]])
        elif policy == "regression" and not comparison.can_judge:
            yield GateReason("unchecked", f"{policy} cannot be checked: no verdict or score says what is better.")
        elif policy == "regression":
            yield from cases(policy, statuses == PairStatus.REGRESSED, "regressed")
        elif policy == "flaky_worse" and comparison.deciding:
            fell = np.less(*reversed(comparison.values(comparison.deciding[0])))
            yield from cases(policy, (statuses == PairStatus.FLAKY) & fell, "flaky and passing less often")
        elif policy == "incomparable" and not summary.comparable:
            yield GateReason(policy, summary.note)
        elif policy == "significant":
            yield from _check_signals(summary.deltas, comparison.can_judge)
            yield from losses(scores(comparison))


def _check_wholeness(comparison: Comparison, summary: Summary, allowed: Collection[str]) -> Iterator[GateReason]:
    """A run that crashed leaves a sound file, and the cases that it never reached cannot regress."""
    paired, removed = summary.pairing.paired if summary.pairing else 0, summary.counts.removed
    if not paired:
        yield GateReason("no_pairs", "The runs share no case, so nothing was compared.")
    elif removed > paired and "removed" not in allowed:
        yield GateReason("removed", f"The candidate lacks {removed:,} of the baseline's {removed + paired:,} cases.")
    for warning in summary.warnings:
        if warning.code == "unread_lines" and warning.code not in allowed:
            yield GateReason(warning.code, warning.detail)
        if warning.code == "few_compared" and "unscored" not in allowed:
            yield GateReason("unscored", warning.detail)
    if comparison.has_trials and (behind := np.count_nonzero(short_of_trials(comparison, is_growing=True))):
        yield GateReason("pending", f"Trials of {counted(int(behind), 'case')} are still to come.")


def _check_signals(rows: list[Delta], can_judge: bool) -> Iterator[GateReason]:
    judged = [row for row in rows if row.kind == "quality" and row.direction != "unknown"]
    # With timings alone it may pass, but not while one of them got worse.
    if not judged and (not can_judge or any(row.signal == "regressed" for row in rows)):
        yield GateReason("unchecked", "significant cannot be checked: the runs have no verdict or quality metric.")
    if any(row.signal is None and row.pairs for row in judged):
        next_step = "Leave out that `where`, or `significant`."
        raise bad_parameter("Cases chosen by their outcome cannot be tested.", next_step)
    if fallen := [row.metric for row in judged if row.signal == "regressed"]:
        yield GateReason("significant", f"{listed(fallen)} regressed beyond noise.")


def _check_footing(row: Delta) -> Iterator[GateReason]:
    scored, total = row.overall.candidate.count, row.overall.candidate.count + row.overall.candidate.missing
    if 0 < scored < total / 2:
        yield GateReason("unscored", f"{row.metric} rests on only {scored:,} of the candidate's {total:,} cases.")


def _check_limit(limit: Limit, row: Delta) -> Iterator[GateReason]:
    top = max(row.overall.baseline.max or 0, row.overall.candidate.max or 0)
    is_share = row.kind == "quality" and top <= 1
    if row.metric == PASS_RATE and limit.on_change and not limit.in_percent and abs(limit.bound) > 1:
        next_step = "Write a change in pass_rate as a fraction, such as -0.05."
        raise bad_parameter(f"{limit.text} can never hold.", next_step)
    if limit.in_percent and not limit.on_change and row.kind == "quality":
        if 1 < top <= 10:
            detail = f"{row.metric} reaches {top:g}, so it is no percentage."
            raise bad_parameter(detail, "Give the limit on its scale.")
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
        shown = f"{value:.4g}" if what == "is" else f"{value:+.4g}"
        yield GateReason("limit", f"{row.metric} {what} {shown}{unit}, so {limit.text} holds.")
