"""Parts of a summary as plain text, worded alike for a terminal and for Markdown. The caller escapes them."""

from collections.abc import Iterator

from rundelta.model.columns.values import canonical_text
from rundelta.model.problems import counted, excerpt
from rundelta.replies.deltas import Caveat, Delta
from rundelta.replies.runs import RunSummary
from rundelta.replies.summary import Finding, MetadataChange, PairingInfo, Summary
from rundelta.replies.text.amounts import amount, figure, signed

DIFFERENCES_LISTED = 8
_PROBLEMS_LISTED = 3
_CAVEATS: dict[Caveat, str] = {
    "few_changed": "few changed",
    "against_total": "most cases disagree",
    "noise_floor": "within the noise floor",
    "drift": "within drift",
    "few_cases": "few cases",
}


def problem_lines(summary: Summary) -> list[str]:
    runs = {run.id: run for run in (summary.baseline, summary.candidate) if run}
    return [line for run in runs.values() for line in run_problem_lines(run, already_said=summary.note)]


def run_problem_lines(run: RunSummary, already_said: str = "") -> Iterator[str]:
    problems = [problem for problem in run.problems if problem.detail not in already_said]
    for problem in problems[:_PROBLEMS_LISTED]:
        place = (problem.file or run.path) + (f":{problem.line}" if problem.line else "")
        ends_in_a_quote = not problem.detail.endswith(".")
        yield f"{place}: {problem.detail} {f'({problem.next_step})' if ends_in_a_quote else problem.next_step}"
    if more := len(problems[_PROBLEMS_LISTED:]) + run.more_problems:
        yield f"{run.name} has {counted(more, 'more problem')}."


def case_remarks(summary: Summary, finding: Finding) -> Iterator[str]:
    """How far the case moved, whether only its judge did, and its past. They hold no text from a run."""
    before, after = finding.baseline, finding.candidate
    if summary.status == "compared" and before is not None and after is not None and {before, after} != {0, 1}:
        yield f"{'pass rate ' if finding.measure == 'pass_rate' else ''}{figure(before)} → {figure(after)}"
    if summary.attribution and finding.dataset_item_id in summary.attribution.judge:
        yield "(same output, so the judge moved)"
    if finding.past:
        yield f"({finding.past.text})"


def differences(summary: Summary) -> Iterator[tuple[str, str, str]]:
    """The first few fields that describe a whole run and differ, each with both values."""
    return changed_values(summary.metadata_diff)


def changed_values(changes: list[MetadataChange]) -> Iterator[tuple[str, str, str]]:
    for change in changes[:DIFFERENCES_LISTED]:
        before, after = (excerpt(canonical_text(value), 60) or "none" for value in (change.baseline, change.candidate))
        yield excerpt(change.field, 120), before, after


def metric_label(row: Delta) -> str:
    return excerpt(f"{row.metric} ({row.unit})" if row.unit and row.unit not in row.metric else row.metric, 160)


def metric_cells(row: Delta) -> list[str]:
    """Baseline, candidate, delta, interval and signal, as text that holds nothing from a run."""
    if row.baseline is None or row.candidate is None or row.delta is None:
        change = "not recorded on both sides" if row.transitions is None else f"{row.pairs - row.unchanged:,} moved"
        return ["", "", change, "", row.signal or ""]
    interval = row.test.interval if row.test else None
    said = f"{row.signal} ({_CAVEATS[row.caveat]})" if row.caveat else row.signal or ""
    said = said.replace("few ", "few clusters ").replace(" cases)", ")") if row.test and row.test.clusters else said
    if row.metric == "pass_rate":
        reach = "{:+.1f} to {:+.1f}".format(*(100 * bound for bound in interval)) if interval else ""
        change = (
            f"{100 * row.delta:+.1f} points"
            if not 0 < abs(row.delta) < 0.0005
            else f"{signed(100 * row.delta, digits=1)} points"
        )
        return [f"{row.baseline:.1%}", f"{row.candidate:.1%}", change, reach, said]
    if interval and row.test and row.test.scale == "ratio":
        reach = "{:+.1%} to {:+.1%} a case".format(*(bound - 1 for bound in interval))
    else:
        reach = " to ".join(signed(bound, row.currency) for bound in interval or ())
    return [*_before_and_after(row, row.baseline, row.candidate, row.delta), reach, said]


def percentile_rows(row: Delta) -> Iterator[list[str]]:
    """To go under a metric's own, each with its name first."""
    for name, found in (("p50", row.p50), ("p95", row.p95)):
        if found and row.pairs > 1:
            change = found.candidate - found.baseline
            yield [name, *_before_and_after(row, found.baseline, found.candidate, change), "", ""]


def _before_and_after(row: Delta, before: float, after: float, change: float) -> list[str]:
    share = f" ({100 * change / abs(before):+,.1f}%)" if before else ""
    return [amount(before, row.currency), amount(after, row.currency), signed(change, row.currency) + share]


def cluster_lines(pairing: PairingInfo | None) -> Iterator[str]:
    if pairing and pairing.cluster:
        yield f"Cases that share {excerpt(pairing.cluster, 120)} belong together, and the tests allow for that."


def outputs(finding: Finding) -> list[str]:
    """The output before, if it was another, and the output now."""
    now = finding.output or ("(none)" if finding.baseline_output else None)
    return list(dict.fromkeys(filter(None, (finding.baseline_output, now))))


def case_lines(finding: Finding) -> list[tuple[str, str]]:
    """Each with its label."""
    *before, output = outputs(finding) or [""]
    lines = {"input": finding.input, "before": "".join(before), "output": output, "reason": finding.reason}
    return [(label, said) for label, said in lines.items() if said and said != finding.dataset_item_id]
