"""Applies the policies that a user states. A run that crashed or is unfinished never passes."""

from typing import Annotated, Literal

from rundelta.analysis.gate.policies import Limit, breaches, parse_policy
from rundelta.model.field_paths import split_list
from rundelta.model.problems import bad_parameter
from rundelta.queries.compare.opening import OpenComparison, open_comparison
from rundelta.queries.compare.summary import summarise
from rundelta.queries.context import Context
from rundelta.queries.parameters import CompareQuery
from rundelta.replies.describe import doc
from rundelta.replies.gate import Gate, GateReason

_FAIL_ON = "`regression`, `flaky_worse`, `significant`, `incomparable`, or a limit: `pass_rate<0.9`, `cost_usd>+10%`."
_ALLOW = "Do not fail for lost scores, for lacking most cases, or for what could not be read."


class GateQuery(CompareQuery, frozen=True, kw_only=True):
    fail_on: Annotated[tuple[str, ...], doc(_FAIL_ON, ["regression"])]
    allow: Annotated[tuple[Literal["unscored", "removed", "unread_lines"], ...], doc(_ALLOW, ["unscored"])] = ()


def check_gate(context: Context, baseline: str, candidate: str, query: GateQuery) -> Gate:
    """Check the comparison against policies.

    Every policy also fails on a blocked comparison, a run that is unfinished or was not all read, a candidate that
    lacks most cases, and a case that lost its score other than by a skip.
    """
    with open_comparison(context, baseline, candidate, query) as opened:
        policies = _policies(opened, query)
        summary = summarise(opened)
        if summary.status != "compared":
            reasons = [GateReason("blocked" if summary.status == "blocked" else "no_baseline", summary.note)]
        else:
            unready = [run for run in opened.runs if run.state != "ready"]
            reasons = [GateReason("not_ready", f"{run.name} is {run.state}, not ready.") for run in unready]
            if summary.complete:
                reasons += breaches(policies, opened.compared(), opened.group, summary, query.allow)
        return Gate(not reasons, reasons, [rule.text if isinstance(rule, Limit) else rule for rule in policies])


def _policies(opened: OpenComparison, query: GateQuery) -> list[str | Limit]:
    metrics = opened.comparison.metrics if opened.comparison else {}
    texts = []
    for text in query.fail_on:
        names_a_comma = any("," in metric and text.startswith(metric) for metric in metrics)
        texts += [text] if names_a_comma else split_list([text], ())
    if not texts:
        raise bad_parameter("No policy was given.", "Add fail_on=regression, or another policy.")
    return list(map(parse_policy, texts))
