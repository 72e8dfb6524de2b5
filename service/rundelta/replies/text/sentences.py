"""A comparison in sentences."""

from rundelta.model.problems import counted, excerpt, listed
from rundelta.replies.deltas import Delta, is_within_gap
from rundelta.replies.summary import ONLY_WARN, Caution, PairingInfo, Summary, WarningCode
from rundelta.stats.significance import ALPHA

_STEPS: dict[WarningCode, str] = {
    "unfinished": "Ask again when both runs are finished and indexed.",
    "position_pairing": "Name the field that identifies a case, with key= or in the view file.",
    "ambiguous_key": "Name the field that identifies a case, with key= or in the view file.",
    "unread_lines": "Mend what the run's problems list, or give the setting that they name.",
    "different_dataset": "Run the baseline's configuration again on the candidate's dataset.",
    "different_inputs": "Run the baseline's configuration again on the candidate's inputs.",
    "different_judge": "Score both runs with the same judge.",
    "different_criteria": "Score both runs by the same criteria.",
}
_LESSER_STEPS: dict[WarningCode, str] = {
    "different_cases": "Run both configurations on the same cases.",
    "different_metrics": "Score both runs with the same metrics.",
    "different_trials": "Give both runs the same number of trials.",
}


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


def next_step(summary: Summary, can_judge: bool) -> str:
    codes = {warning.code for warning in summary.warnings}
    counts = summary.counts
    unscored = f"Find out why {counted(counts.unscored, 'case')} had no score on one side: see /pairs?status=unscored."
    if step := next((step for code, step in _STEPS.items() if code in codes), None):
        return step
    if counts.unscored > max(counts.regressed, (summary.pairing.paired if summary.pairing else 0) / 10):
        return unscored
    if summary.regressions and summary.attribution:
        first = next((f for f in summary.regressions if f.dataset_item_id not in summary.attribution.judge), None)
        if first is None:
            key = excerpt(summary.regressions[0].dataset_item_id, 60)
            return f'Judge "{key}" several times: its output is the same and only its verdict changed.'
        return f'Read the regression "{excerpt(first.dataset_item_id, 60)}": {first.trace_url}'
    if fallen := next((row for row in summary.deltas if row.signal == "regressed"), None):
        order = "delta" if fallen.direction == "higher" else "-delta"
        return f"Read the cases where {fallen.metric} got worst: see /pairs?sort={order}:{fallen.metric}."
    if counts.unscored:
        return unscored
    if step := next((step for code, step in _LESSER_STEPS.items() if code in codes), None):
        return step
    if counts.flaky:
        return f"Give the {counted(counts.flaky, 'flaky case')} more trials: see /pairs?status=flaky."
    if any(row.signal == "improved" for row in summary.deltas) and not summary.noise_floor:
        return "Run the baseline again under the same `config` label, to see how much of the gain is drift."
    if counts.fixed:
        return f'Confirm the fix "{excerpt(summary.fixes[0].dataset_item_id, 60)}": {summary.fixes[0].trace_url}'
    if not can_judge and any(row.direction == "unknown" and row.transitions is None for row in summary.deltas):
        return "Say what counts as better: set `pass`, or a metric's `direction`, in the view file."
    if counts.changed:
        return f"Read what differs in the {counted(counts.changed, 'changed case')}: see /diff."
    return "Compare again after your next change."
