"""The policy `worse`: quality, or a benchmark's timing, fell beyond noise, or the runs cannot show that it did not."""

from collections.abc import Iterator, Sequence

from rundelta.analysis.gate.basis import basis_of, passing_rule
from rundelta.analysis.gate.evidence import lost_values
from rundelta.analysis.gate.falls import rulings_on
from rundelta.analysis.gate.grounds import Grounds
from rundelta.analysis.gate.inquiry import Inquiry
from rundelta.analysis.gate.record import Record
from rundelta.analysis.history.timeline import Timeline
from rundelta.analysis.pair.comparison import Comparison
from rundelta.analysis.pair.findings import scores
from rundelta.meaning.problems import clashes
from rundelta.model.metrics import PASSES, Metric
from rundelta.model.problems import bad_parameter
from rundelta.replies.deltas import Delta
from rundelta.replies.gate import Basis, GateReason, Rule
from rundelta.replies.summary import WarningCode

# New cases, new metrics and more trials take nothing from what the shared ones show.
_SPOILING: tuple[WarningCode, ...] = (
    "different_inputs", "different_dataset", "different_judge", "different_criteria", "position_pairing",
    "ambiguous_key",
)  # fmt: skip


def refuse_untested(rows: Sequence[Delta], policy: str) -> None:
    if any(row.signal is None and row.pairs for row in rows):
        raise bad_parameter(
            "Cases chosen by their outcome cannot be tested.", f"Leave out that `where`, or `{policy}`."
        )


def check_worse(inquiry: Inquiry, timeline: Timeline | None, lacks_evidence: bool) -> tuple[list[GateReason], Basis]:
    metrics = _judged_metrics(inquiry.comparison)
    refuse_untested([inquiry.rows[metric.name] for metric in metrics], "worse")
    grounds = Grounds(inquiry, Record.of(inquiry.comparison, timeline))
    tested = [metric for metric in metrics if inquiry.rows[metric.name].test]
    doubts = [*_incomparable(inquiry, metrics), *lost_values(inquiry, metrics)]
    if not tested and not (lacks_evidence or doubts):
        detail = "worse cannot be checked: the runs share no verdict, score or timing that says what is better."
        doubts.append(GateReason("unchecked", detail))
    rulings = [ruling for metric in tested for ruling in rulings_on(grounds, metric)]
    # That too few cases cannot rule out a fall is no news beside one that is shown.
    rulings = [ruling for ruling in rulings if ruling[0] != "too_few_cases"] or rulings
    rule: Rule = rulings[0][0] if rulings else "evidence" if doubts or lacks_evidence else passing_rule(grounds)
    return [*(reason for _, reason in rulings), *doubts], basis_of(grounds, rule, tested)


def _judged_metrics(comparison: Comparison) -> list[Metric]:
    """Beside a verdict or a score, a timing is judged only if the user made it the primary metric."""
    declared = comparison.primary if any(run.declared.primary for run in comparison.runs) else []
    verdict = [PASSES] if PASSES in comparison.metrics.values() else []
    every = dict.fromkeys([*comparison.deciding, *verdict, *declared, *scores(comparison)])
    return [metric for metric in every if metric.direction != "unknown" and not metric.categorical]


def _incomparable(inquiry: Inquiry, metrics: list[Metric]) -> Iterator[GateReason]:
    details = [warning.detail for warning in inquiry.summary.warnings if warning.code in _SPOILING]
    details += [text for m in metrics for what, text in clashes(m, inquiry.comparison.runs) if what == "unit"]
    if details and "incomparable" not in inquiry.allowed:
        advice = f"So the runs cannot show that nothing got worse. {inquiry.if_meant('incomparable')}"
        yield GateReason("incomparable", " ".join([*details, advice]))
