"""What an agent needs of a comparison's classes, and of agreement with its judges."""

from typing import Any

import msgspec

from rundelta.cli.agent.fitting import fitted, picked, rounded, size
from rundelta.model.jsontext import leading_rows
from rundelta.replies.labels import ClassRow, LabelReport
from rundelta.replies.text.labels import changed_mistakes

_LISTED = 3


def label_digest(summary: dict[str, Any]) -> dict[str, Any]:
    """Empty for runs without labels, and else at most about 3,000 characters."""
    digest: dict[str, Any] = {}
    if summary.get("labels"):
        report = msgspec.convert(summary["labels"], LabelReport)
        fell = [_class(row) for row in report.classes[:_LISTED] if (row.f1.delta or 0) < 0]
        mistakes = [
            dict(zip(("gold", "predicted", "baseline", "candidate"), cell, strict=True))
            for cell in changed_mistakes(report.confusion)[:_LISTED]
        ]
        parts = {
            "reading": fitted(report.reading, 800),
            "f1_fell_most": leading_rows(fell, 600, size),
            "mistakes_changed_most": leading_rows(rounded(mistakes), 400, size),
        }
        digest["labels"] = picked(parts, *parts)
    if rows := [_agreement(each) for each in summary.get("agreement", ())]:
        digest["agreement"] = leading_rows(rows, 1200, size)
        if unlisted := len(rows) - len(digest["agreement"]):
            digest["agreement"].append(f"{unlisted} more: see compare_url.")
    return digest


def _class(row: ClassRow) -> dict[str, Any]:
    changes = {"precision": row.precision, "recall": row.recall, "f1": row.f1}
    figures = rounded({name: [change.baseline, change.candidate] for name, change in changes.items()})
    return {"label": row.label, "cases": row.cases, **figures} | ({"where": row.where} if row.where else {})


def _agreement(found: dict[str, Any]) -> dict[str, Any]:
    disputes = leading_rows(found["disputes"][:_LISTED], 400, size)
    return {"reading": fitted(found["reading"], 600)} | ({"first_disputes": disputes} if disputes else {})
