"""What fails every policy: a case that the candidate did not answer cannot regress, and must not pass for that."""

from collections.abc import Iterable, Iterator

import numpy as np

from rundelta.analysis.gate.inquiry import Inquiry
from rundelta.analysis.pair.comparison import BASELINE, CANDIDATE, SIDES, Comparison, PairStatus
from rundelta.analysis.pair.losses import lost_result, lost_value, result_counts, short_of_trials
from rundelta.meaning.outcomes import Outcome
from rundelta.model.columns.column import Flags, Indices
from rundelta.model.metrics import Metric
from rundelta.model.problems import counted, excerpt
from rundelta.replies.gate import GateReason


def missing_evidence(inquiry: Inquiry) -> Iterator[GateReason]:
    comparison, summary, allowed = inquiry.comparison, inquiry.summary, inquiry.allowed
    statuses, was_run, if_meant = comparison.statuses(), _was_run(comparison), inquiry.if_meant
    # With nothing to decide a case by, an item that ran is a result.
    no_result = Outcome.UNJUDGED if comparison.deciding else Outcome.ERRORED
    was_judged = comparison.any_item(BASELINE, comparison.runs[BASELINE].outcomes() < no_result)
    skipped = was_judged & comparison.pairing.has(CANDIDATE) & ~was_run
    (ran_before, skips_before), (ran, skips) = (_trials(comparison, side) for side in SIDES)
    yield from inquiry.about("pending", statuses == PairStatus.PENDING, "still to come")
    if "unscored" not in allowed:
        yield from inquiry.about("unscored", lost_result(comparison, CANDIDATE) & was_run, "lost a score")
    if "skipped" not in allowed:
        yield from inquiry.about("skipped", skipped, "that the baseline judged got skipped", if_meant("skipped"))
        in_part = was_judged & was_run & (ran < ran_before) & (skips > skips_before)
        yield from inquiry.about("skipped", in_part, "had trials skipped", if_meant("skipped"))
    if not (summary.pairing and summary.pairing.paired):
        cause = "No shared case meets the conditions" if comparison.pairing.shared().any() else "The runs share no case"
        yield GateReason("no_pairs", f"{cause}, so nothing was compared.")
    elif "removed" not in allowed:
        removed = was_judged & (statuses == PairStatus.REMOVED)
        yield from inquiry.about("removed", removed, "that the baseline judged went missing", if_meant("removed"))
        # A harness that tries a case again until it passes has fewer trials of some, and that is no loss.
        short = was_judged & short_of_trials(comparison, is_growing=False) & (ran + skips < ran_before + skips_before)
        if 2 * len(inquiry.pairs(short)) > summary.pairing.paired:
            yield from inquiry.about("removed", short, "had fewer trials than in the baseline", if_meant("removed"))
    for warning in summary.warnings:
        if warning.code == "unread_lines" and warning.code not in allowed:
            yield GateReason(warning.code, warning.detail)
        if warning.code == "few_compared" and "unscored" not in allowed and not _skips_explain(inquiry, skipped):
            yield GateReason("unscored", warning.detail)
    if comparison.has_trials and (behind := np.count_nonzero(short_of_trials(comparison, is_growing=True))):
        yield GateReason("pending", f"Trials of {counted(int(behind), 'case')} are still to come.")


def _trials(comparison: Comparison, side: int) -> tuple[Indices, Indices]:
    """How many trials of each pair were run on one side, and how many were skipped."""
    cases = comparison.cases[side]
    skips = cases.count(comparison.runs[side].outcomes() == Outcome.SKIPPED)
    return comparison.by_pair(side, cases.sizes - skips, 0), comparison.by_pair(side, skips, 0)


def _was_run(comparison: Comparison) -> Flags:
    return comparison.any_item(CANDIDATE, comparison.runs[CANDIDATE].outcomes() != Outcome.SKIPPED)


def _skips_explain(inquiry: Inquiry, skipped: Flags) -> bool:
    """New skips are a reason of their own, unless they leave nothing to compare."""
    compared, one_sided, neither = result_counts(inquiry.comparison, inquiry.group)
    skips = len(inquiry.pairs(skipped))
    return compared > 0 and skips > 0 and one_sided - skips + neither <= compared + skips


def unchecked(inquiry: Inquiry, policy: str, status: PairStatus) -> list[GateReason]:
    """That no case has a status says nothing, if none could have had it."""
    cause = _why_never(inquiry, status)
    return [GateReason("unchecked", f"{policy} cannot be checked: {cause}.")] if cause else []


def _why_never(inquiry: Inquiry, status: PairStatus) -> str | None:
    comparison = inquiry.comparison
    if status in (PairStatus.REGRESSED, PairStatus.FIXED) and not comparison.can_judge:
        return "no verdict or score says what is better"
    if status == PairStatus.REGRESSED and inquiry.is_chosen_by_outcome and comparison.is_pass_or_fail:
        had_passed, hidden = comparison.values(comparison.deciding[0])[BASELINE] > 0, comparison.statuses() == status
        if hidden.any() and not len(inquiry.pairs(had_passed | hidden)):
            return "`where` leaves out every case that passed in the baseline, and some of those regressed"
    if status != PairStatus.FLAKY:
        return None
    if not comparison.is_pass_or_fail:
        return "a flaky case has trials that pass and fail, and the runs have no verdict"
    before, after = (comparison.tallies(side, comparison.deciding[0])[1] for side in SIDES)
    if not len(inquiry.pairs((np.maximum(before, after) > 1) & comparison.pairing.shared())):
        return "no shared case has several trials. Run each case more than once, or use worse"
    if comparison.is_reduced:
        return "a pass threshold or the harness's reducer decides each case, so none is flaky"
    return None


def lost_values(inquiry: Inquiry, metrics: Iterable[Metric]) -> Iterator[GateReason]:
    """Of a policy's own metrics. A lost result is said already, and a few calls may well have no price or time."""
    comparison = inquiry.comparison
    if "unscored" in inquiry.allowed:
        return
    has_result = _was_run(comparison) & ~lost_result(comparison, CANDIDATE)
    for metric in metrics:
        lost = lost_value(comparison, CANDIDATE, metric) & has_result
        if metric.kind == "quality" or 10 * len(inquiry.pairs(lost)) > inquiry.rows[metric.name].pairs > 0:
            yield from inquiry.about("unscored", lost, f"lost {excerpt(metric.name, 60)}")
