"""A comparison in sentences."""

from rundelta.model.problems import counted, excerpt, listed
from rundelta.replies.deltas import Delta, is_within_gap
from rundelta.replies.summary import ONLY_WARN, Caution, PairingInfo, Summary
from rundelta.stats.significance import ALPHA


def note(warnings: list[Caution], pairing: PairingInfo) -> str:
    paired, compared = pairing.paired, pairing.compared
    details = (warning.detail.rstrip(".") for warning in warnings if warning.code not in ONLY_WARN)
    doubts = [sentence for detail in details for sentence in detail.split(". ")]
    cases = f"{'' if compared == paired else f'{compared:,} of '}{counted(paired, 'shared case')}"
    if not doubts:
        return f"The runs are comparable, on {cases}."
    reasons = "; ".join(
        doubt[0].lower() + doubt[1:] if doubt.startswith(("The ", "A ", "Items ", "Only ", "In ")) else doubt
        for doubt in doubts
    )
    caveat = f"so the deltas on {cases} are only indicative" if compared else "so there are no deltas to go by"
    caveat = caveat if paired else "and they share no case"
    return f"The runs are not comparable ({reasons}), {caveat}."


def figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.3g}" if abs(value) < 100 else f"{value:.4g}"


def movement(row: Delta) -> str:
    if row.metric == "pass_rate":
        return f"pass_rate ({100 * (row.delta or 0):+.3g} points)"
    in_percent = row.percent is not None and row.kind != "quality"
    return f"{excerpt(row.metric, 40)} ({f'{row.percent:+,.1f}%' if in_percent else f'{row.delta or 0:+.3g}'})"


def assessment(summary: Summary, can_judge: bool, never_scored: int, is_filtered: bool) -> str:
    """`never_scored` counts the shared cases that have a result in neither run."""
    counts = summary.counts
    if not summary.pairing or not summary.pairing.paired:
        if is_filtered:
            return "No shared case meets the conditions."
        return "No case is in both runs yet." if counts.pending or not summary.complete else "The runs share no case."
    if counts.regressed or counts.fixed:
        fixed = f"{counts.fixed:,} {'was' if counts.fixed == 1 else 'were'} fixed"
        cases = f"{counted(counts.regressed, 'case')} regressed and {fixed}"
    elif not summary.pairing.compared:
        cases = "No case has a result in both runs"
    elif can_judge:
        cases = "No case regressed or was fixed"
    else:
        cases = f"No verdict or score says which run is better, and {counted(counts.changed, 'case')} changed"
    others = [f"{n:,} {name}" for name in ("flaky", "unscored", "pending") if (n := getattr(counts, name))]
    others += [f"{never_scored:,} with no result in either run"] if never_scored else []
    cases += f" ({', '.join(others)})" if others else ""
    moved = [
        f"{listed(rows)} {signal}"
        for signal in ("regressed", "improved", "changed")
        if (rows := [movement(row) for row in summary.deltas if row.signal == signal])
    ]
    signals = {row.signal for row in summary.deltas if row.pairs}
    gaps = {floor.metric: floor.gap for floor in summary.noise_floor}
    if overruled := [movement(row) for row in summary.deltas if _is_overruled(row, gaps)]:
        usual = "between repeats" if summary.noise_floor[0].source == "repeats" else "is usual from run to run"
        cases += f"; {listed(overruled)} moved, but no more than {usual}"
        if not moved:
            return f"{cases}."
    if moved:
        return f"{cases}; beyond noise, {', and '.join(moved)}."
    if None in signals:
        return f"{cases}; cases chosen by their outcome are not tested."
    return f"{cases}; no metric moved{' beyond noise' if 'unclear' in signals else ''}." if signals else f"{cases}."


def _is_overruled(row: Delta, gaps: dict[str, float]) -> bool:
    is_significant = row.test is not None and row.test.p_adjusted is not None and row.test.p_adjusted < ALPHA
    return is_significant and row.signal == "unclear" and row.metric in gaps and is_within_gap(row, gaps[row.metric])
