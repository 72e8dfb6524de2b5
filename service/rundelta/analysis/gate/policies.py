"""The policies that a user may state for a gate, and whether a comparison breaks them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from rundelta.analysis.gate.evidence import lost_values, missing_evidence, unchecked
from rundelta.analysis.gate.inquiry import Inquiry
from rundelta.analysis.gate.limits import Limit, check_limit, parse_limit
from rundelta.analysis.gate.worse import check_worse, refuse_untested
from rundelta.analysis.history.timeline import Timeline
from rundelta.analysis.pair.comparison import PairStatus
from rundelta.analysis.pair.findings import scores
from rundelta.model.problems import bad_parameter, excerpt, listed
from rundelta.replies.gate import Basis, GateReason

NAMED_POLICIES = ("worse", "regression", "flaky_worse", "significant", "incomparable")
Policy = str | Limit
_STATUS_CHECKED = {"regression": PairStatus.REGRESSED, "flaky_worse": PairStatus.FLAKY}


def parse_policy(text: str) -> Policy:
    if policy := text if text in NAMED_POLICIES else parse_limit(text):
        return policy
    next_step = f"Use {', '.join(NAMED_POLICIES)}, or a limit such as regressed>5, pass_rate<0.9 or cost_usd>+10%."
    raise bad_parameter(f'"{excerpt(text)}" is not a policy.', next_step)


def policy_text(policy: Policy) -> str:
    return policy.text if isinstance(policy, Limit) else policy


def breaches(
    policies: Sequence[Policy], inquiry: Inquiry, history: Callable[[], Timeline | None]
) -> tuple[list[GateReason], Basis | None]:
    """Every reason to fail, and how `worse` decided. Only that asks for the history."""
    reasons, basis = list(missing_evidence(inquiry)), None
    lacks_evidence = bool(reasons)
    for policy in policies:
        if policy == "worse":
            found, basis = check_worse(inquiry, history(), lacks_evidence)
        else:
            found = list(check_limit(inquiry, policy) if isinstance(policy, Limit) else _check_named(inquiry, policy))
        said = {reason.detail for reason in reasons}
        reasons += [replace(reason, policy=policy_text(policy)) for reason in found if reason.detail not in said]
    return reasons, basis


def _check_named(inquiry: Inquiry, policy: str) -> Iterator[GateReason]:
    comparison, summary, statuses = inquiry.comparison, inquiry.summary, inquiry.comparison.statuses()
    if policy in _STATUS_CHECKED and (doubts := unchecked(inquiry, policy, _STATUS_CHECKED[policy])):
        yield from doubts
    elif policy == "regression":
        yield from inquiry.about(policy, statuses == PairStatus.REGRESSED, "regressed")
    elif policy == "flaky_worse":
        fell = np.less(*reversed(comparison.values(comparison.deciding[0])))
        yield from inquiry.about(policy, (statuses == PairStatus.FLAKY) & fell, "flaky and passing less often")
    elif policy == "incomparable" and not summary.comparable:
        yield GateReason(policy, summary.note)
    elif policy == "significant":
        yield from _check_signals(inquiry)
        yield from lost_values(inquiry, scores(comparison))


def _check_signals(inquiry: Inquiry) -> Iterator[GateReason]:
    rows = inquiry.summary.deltas
    judged = [row for row in rows if row.kind == "quality" and row.direction != "unknown"]
    # With timings alone it may pass, but not while one of them got worse.
    if not judged and (not inquiry.comparison.can_judge or any(row.signal == "regressed" for row in rows)):
        yield GateReason("unchecked", "significant cannot be checked: the runs have no verdict or quality metric.")
    refuse_untested(judged, "significant")
    if fallen := [row.metric for row in judged if row.signal == "regressed"]:
        yield GateReason("significant", f"{listed(fallen, len(fallen))} regressed beyond noise.")
