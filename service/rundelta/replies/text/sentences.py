"""A comparison in sentences."""

from collections.abc import Iterator

from rundelta.model.problems import counted, listed
from rundelta.replies.deltas import MOVED, Caveat
from rundelta.replies.summary import ONLY_WARN, Caution, PairingInfo, Summary
from rundelta.replies.text.amounts import movement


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
        f"{listed(rows, len(rows))} {signal}"
        for signal in MOVED
        if (rows := [movement(row) for row in summary.deltas if row.signal == signal])
    ]
    signals = {row.signal for row in summary.deltas if row.pairs}
    said = [*([f"beyond noise, {', and '.join(moved)}"] if moved else []), *_overruled(summary)]
    if said:
        return f"{'; '.join([cases, *said])}."
    if None in signals:
        return f"{cases}; cases chosen by their outcome are not tested."
    return f"{cases}; no metric moved{' beyond noise' if 'unclear' in signals else ''}." if signals else f"{cases}."


def _overruled(summary: Summary) -> Iterator[str]:
    """An interval that leaves out zero beside `unclear` needs its reason."""
    is_learned = any(floor.source == "history" for floor in summary.noise_floor)
    reasons: dict[Caveat, str] = {
        "noise_floor": f"but no more than {'is usual from run to run' if is_learned else 'between repeats'}",
        "drift": "but no more than a whole run may drift",
        "few_cases": "but on too few cases to be sure",
        "against_total": "but the typical case went the other way",
    }
    for caveat, reason in reasons.items():
        if rows := [movement(row) for row in summary.deltas if row.caveat == caveat]:
            yield f"{listed(rows, len(rows))} moved, {reason}"
