"""Applies the policies that a user states. A run that crashed or is unfinished never passes."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Annotated, Literal

import msgspec

from rundelta.analysis.gate.inquiry import Inquiry
from rundelta.analysis.gate.policies import Policy, breaches, parse_policy, policy_text
from rundelta.analysis.pages.conditions import is_outcome
from rundelta.analysis.pair.comparison import BASELINE, CANDIDATE, SIDES
from rundelta.analysis.pair.findings import LISTED
from rundelta.model.field_paths import split_list
from rundelta.model.problems import bad_parameter
from rundelta.queries.compare.opening import OpenComparison, open_comparison
from rundelta.queries.compare.summary import summarise
from rundelta.queries.context import Context
from rundelta.queries.parameters import CompareQuery
from rundelta.queries.suites.earlier import Earlier
from rundelta.queries.suites.history import earlier_runs
from rundelta.replies.describe import doc
from rundelta.replies.gate import Gate, GateReason
from rundelta.replies.summary import Summary

Allowance = Literal["removed", "skipped", "unscored", "unread_lines", "incomparable"]
_FAIL_ON = (
    "`worse`, `regression`, `flaky_worse`, `significant`, `incomparable`, or a limit: `regressed>5`, `pass_rate<0.9`, "
    "`latency_ms.p95>+20%`."
)
_ALLOW = "Do not fail for these reasons. `incomparable` loosens only `worse`."
_WIDENED = "A gate also counts the cases that met `where` in the baseline."


class GateQuery(CompareQuery, frozen=True, kw_only=True):
    fail_on: Annotated[tuple[str, ...], doc(_FAIL_ON, ["worse"])]
    allow: Annotated[tuple[Allowance, ...], doc(_ALLOW, ["removed"])] = ()


def check_gate(context: Context, baseline: str, candidate: str, query: GateQuery) -> Gate:
    """Check the comparison against policies.

    Every policy also fails on a blocked comparison, a run that is unfinished or was not all read, and a case that
    the baseline judged and the candidate lacks, skips or has no score for.
    """
    with open_comparison(context, baseline, candidate, query) as opened:
        earlier = earlier_runs(opened)
        return judge(opened, earlier, summarise(opened, earlier), query.fail_on, query.allow)


def judge(
    opened: OpenComparison,
    earlier: Earlier,
    summary: Summary,
    fail_on: Sequence[str],
    allowed: Collection[str],
    listed: int | None = LISTED,
    allow_as: str = Inquiry.allow_as,
) -> Gate:
    policies, basis = _policies(opened, fail_on), None
    if summary.status != "compared":
        reasons = [GateReason("blocked" if summary.status == "blocked" else "no_baseline", summary.note)]
    else:
        unready = [run for run in opened.runs if run.state != "ready"]
        reasons = [GateReason("not_ready", f"{run.name} is {run.state}, not ready.") for run in unready]
        if summary.complete:
            judged = _by_either_run(opened)
            if judged is not opened:
                summary = summarise(judged, earlier := earlier_runs(judged))
            inquiry = Inquiry(judged.compared(), judged.group, summary, allowed, listed, not judged.may_test, allow_as)
            found, basis = breaches(policies, inquiry, lambda: earlier.up_to_baseline().timeline)
            reasons += found if judged is opened else map(_as_widened, found)
    return Gate(not reasons, reasons, list(map(policy_text, policies)), basis)


def _by_either_run(opened: OpenComparison) -> OpenComparison:
    """A case must not leave the gate by getting worse, or by going missing, so the baseline has its say in `where`."""
    comparison = opened.compared()
    for each in opened.conditions:
        if is_outcome(comparison, each.field) and each.field not in comparison.runs[BASELINE].profile.fields:
            detail = (
                f"The baseline has no {each.field or 'failure groups'}, so the candidate would choose its own cases."
            )
            raise bad_parameter(detail, "Leave that `where` out of a gate, or choose by a field that both runs have.")
    conditions = tuple(replace(each, sides=SIDES) if CANDIDATE in each.sides else each for each in opened.conditions)
    if conditions == opened.conditions:
        return opened
    wider, pairs = replace(opened, conditions=conditions), comparison.statuses()
    return wider if len(pairs[wider.group]) > len(pairs[opened.group]) else opened


def _as_widened(reason: GateReason) -> GateReason:
    """Or it would contradict the summary beside it."""
    return msgspec.structs.replace(reason, detail=f"{reason.detail} {_WIDENED}")


def _policies(opened: OpenComparison, fail_on: Sequence[str]) -> list[Policy]:
    metrics = opened.comparison.metrics if opened.comparison else {}
    texts = []
    for text in fail_on:
        names_a_comma = any("," in metric and text.startswith(metric) for metric in metrics)
        texts += [text] if names_a_comma else split_list([text], ())
    if not texts:
        raise bad_parameter("No policy was given.", "Add fail_on=worse, or another policy.")
    return list(map(parse_policy, dict.fromkeys(texts)))
