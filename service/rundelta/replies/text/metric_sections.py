"""Trials and slices as tables."""

from collections.abc import Iterator, Sequence

from rundelta.model.columns.values import canonical_text
from rundelta.model.problems import counted, excerpt
from rundelta.replies.deltas import MOVED, Slice
from rundelta.replies.summary import Summary
from rundelta.replies.text.amounts import movement
from rundelta.replies.text.sections import Section
from rundelta.replies.text.summary_parts import metric_cells


def trial_sections(summary: Summary) -> Iterator[Section]:
    if not summary.reliability:
        return
    headings = ["k", "Cases", "pass@k", "pass^k"]
    rows = [
        [f"{row.k}", f"{row.cases:,}", *("{:.1%} → {:.1%}".format(*both) for both in (row.pass_at_k, row.pass_all_k))]
        for row in summary.reliability
    ]
    remark = "Of k trials of a case, any passes with the chance pass@k, and all with the chance pass^k."
    yield Section("Trials", headings, rows, figures=headings, remark=remark)


def slice_section(field: str, total: int, slices: Sequence[Slice], lead: str | None) -> Section:
    """The `lead` metric has the columns, and any other is named where it moved."""
    figures = ["Cases", "Regressed", "Fixed", "Baseline", "Candidate", "Delta", "95% interval"]
    rows = []
    for each in slices:
        cells = next((metric_cells(row) for row in each.deltas if row.metric == lead), [""] * 5)
        moved = (row for row in each.deltas if row.metric != lead and row.signal in MOVED)
        counts = (f"{count:,}" for count in (each.cases, each.counts.regressed, each.counts.fixed))
        others = ", ".join(f"{movement(row)} {row.signal}" for row in moved)
        rows.append([excerpt(canonical_text(each.value), 60) or "(none)", *counts, *cells, others])
    remark = f"The signals allow for there being {counted(total, 'slice')}."
    remark += f" These are the {len(slices):,} largest; --all lists the rest." if total > len(slices) else ""
    title = f"{excerpt(lead, 60)} by {excerpt(field, 60)}" if lead else f"By {excerpt(field, 60)}"
    width = None if any(row[-1] for row in rows) else -1
    headings = ["Value", *figures, "Signal", "Other metrics"][:width]
    return Section(title, headings, [row[:width] for row in rows], figures, ["Value"], remark)
