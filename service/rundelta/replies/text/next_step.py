"""The one thing to do after a comparison."""

from urllib.parse import quote, urlencode

from rundelta.model.problems import counted, excerpt
from rundelta.replies.summary import Summary, WarningCode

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


def next_step(summary: Summary, can_judge: bool) -> str:
    codes = {warning.code for warning in summary.warnings}
    counts = summary.counts
    unscored = f"Find out why {counted(counts.unscored, 'case')} had no score on one side: see /pairs?status=unscored."
    if step := next((step for code, step in _STEPS.items() if code in codes), None):
        return step
    if counts.unscored > max(counts.regressed, (summary.pairing.paired if summary.pairing else 0) / 10):
        return unscored
    is_the_judge = summary.attribution and summary.attribution.counts.judge > summary.attribution.counts.app
    if summary.patterns and summary.patterns[0].moved == "worse" and not is_the_judge:
        pattern = summary.patterns[0]
        cases = counted(pattern.regressions, "regression") if pattern.regressions else counted(pattern.cases, "case")
        status = {"status": ["regressed"]} if pattern.regressions else {}
        query = urlencode({"where": pattern.where} | status, doseq=True, quote_via=quote)
        return f"Read the {cases} with {pattern.label}: see /pairs?{query}."
    if summary.regressions and summary.attribution:
        first = next((f for f in summary.regressions if f.dataset_item_id not in summary.attribution.judge), None)
        if first is None:
            key = excerpt(summary.regressions[0].dataset_item_id, 60)
            return f'Judge "{key}" several times: its output is the same and only its verdict changed.'
        return f'Read the regression "{excerpt(first.dataset_item_id, 60)}": {first.trace_url}'
    if fallen := next((row for row in summary.deltas if row.signal == "regressed"), None):
        order = "delta" if fallen.direction == "higher" else "-delta"
        return f"Read the cases that got worse by the most in {fallen.metric}: see /pairs?sort={order}:{fallen.metric}."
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
