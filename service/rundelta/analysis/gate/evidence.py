"""What fails every policy: a case that the candidate did not answer cannot regress, and must not pass for that."""

from collections.abc import Iterable, Iterator

import numpy as np

from rundelta.analysis.gate.inquiry import Inquiry
from rundelta.analysis.pair.comparison import BASELINE, CANDIDATE, Comparison, PairStatus
from rundelta.analysis.pair.losses import lost_result, lost_value, result_counts, short_of_trials
from rundelta.meaning.outcomes import Outcome
from rundelta.model.columns.column import Flags
from rundelta.model.metrics import Metric
from rundelta.model.problems import counted, excerpt
from rundelta.replies.gate import GateReason


def missing_evidence(inquiry: Inquiry) -> Iterator[GateReason]:
    comparison, summary, allowed = inquiry.comparison, inquiry.summary, inquiry.allowed
    statuses, was_run = comparison.statuses(), _was_run(comparison)
    was_judged = comparison.any_item(BASELINE, comparison.runs[BASELINE].outcomes() < Outcome.UNJUDGED)
    if not comparison.deciding:
        was_judged = comparison.any_item(BASELINE, comparison.runs[BASELINE].outcomes() < Outcome.ERRORED)
    skipped = was_judged & comparison.pairing.has(CANDIDATE) & ~was_run
    yield from inquiry.about("pending", statuses == PairStatus.PENDING, "still to come")
    if "unscored" not in allowed:
        yield from inquiry.about("unscored", lost_result(comparison, CANDIDATE) & was_run, "lost a score")
    if "skipped" not in allowed:
        yield from inquiry.about("skipped", skipped, "that the baseline judged got skipped", _if_meant("skipped"))
    if not (summary.pairing and summary.pairing.paired):
        yield GateReason("no_pairs", "The runs share no case, so nothing was compared.")
    elif "removed" not in allowed:
        removed = was_judged & (statuses == PairStatus.REMOVED)
        yield from inquiry.about("removed", removed, "that the baseline judged went missing", _if_meant("removed"))
    for warning in summary.warnings:
        if warning.code == "unread_lines" and warning.code not in allowed:
            yield GateReason(warning.code, warning.detail)
        if warning.code == "few_compared" and "unscored" not in allowed and not _skips_explain(inquiry, skipped):
            yield GateReason("unscored", warning.detail)
    if comparison.has_trials and (behind := np.count_nonzero(short_of_trials(comparison, is_growing=True))):
        yield GateReason("pending", f"Trials of {counted(int(behind), 'case')} are still to come.")


def _if_meant(reason: str) -> str:
    return f"If that is meant, add allow={reason}."


def _was_run(comparison: Comparison) -> Flags:
    return comparison.any_item(CANDIDATE, comparison.runs[CANDIDATE].outcomes() != Outcome.SKIPPED)


def _skips_explain(inquiry: Inquiry, skipped: Flags) -> bool:
    """New skips are a reason of their own, unless they leave nothing to compare."""
    compared, one_sided, neither = result_counts(inquiry.comparison, inquiry.group)
    skips = len(inquiry.pairs(skipped))
    return compared > 0 and skips > 0 and one_sided - skips + neither <= compared + skips


def lost_values(inquiry: Inquiry, metrics: Iterable[Metric]) -> Iterator[GateReason]:
    """Of a policy's own metrics. A lost result is said already."""
    comparison = inquiry.comparison
    if "unscored" in inquiry.allowed:
        return
    has_result = _was_run(comparison) & ~lost_result(comparison, CANDIDATE)
    for metric in metrics:
        lost = lost_value(comparison, CANDIDATE, metric) & has_result
        if metric.kind == "quality" or len(inquiry.pairs(lost)) > inquiry.rows[metric.name].pairs > 0:
            yield from inquiry.about("unscored", lost, f"lost {excerpt(metric.name, 60)}")
