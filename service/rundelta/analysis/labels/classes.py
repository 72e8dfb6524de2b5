"""Precision, recall and F1 by class, before and after."""

import math

import numpy as np
from msgspec.structs import replace

from rundelta.analysis.labels.conditions import Spelled
from rundelta.analysis.labels.confusion import confusion
from rundelta.analysis.labels.counting import count_cases
from rundelta.analysis.pair.comparison import Comparison, Subset
from rundelta.meaning.labels.classes import Classes
from rundelta.replies.labels import ClassChange, ClassRow, LabelReport
from rundelta.replies.text.labels import class_name, classes_reading
from rundelta.stats.classification import F1, Changes, class_changes

MOST_LISTED = 50


def label_report(comparison: Comparison, classes: Classes, group: Subset, may_test: bool) -> LabelReport | None:
    counted = count_cases(comparison, classes, group)
    if counted is None:
        return None
    support, each, macro = class_changes(counted.tally)
    present, labels = np.flatnonzero(support), list(classes.names)
    # Rounded, so that classes that went alike keep their own order.
    clarity = ((each.values[F1, 1] - each.values[F1, 0]) / each.errors[F1]).round(9)
    kept = present[np.lexsort((-support[present], -abs(clarity[present])))[:MOST_LISTED]]
    listed = kept[np.lexsort((kept, clarity[kept]))].tolist()
    golds = Spelled(classes.gold, counted.golds)
    rows = [
        ClassRow(class_name(classes.names[labels[code]]), int(support[code]), *changes, golds.being(labels[code]))
        for code, changes in zip(listed, _changes(each, listed, may_test), strict=True)
    ]
    low, high = (ends[F1] for ends in each.intervals(among=len(present)))
    report = LabelReport(
        gold=classes.gold,
        predicted=classes.predicted,
        cases=int(support.sum()),
        left_out=counted.left_out,
        against_verdict=counted.against_verdict,
        total_classes=len(present),
        macro=ClassRow("macro average", int(support.sum()), *_changes(macro, [0], may_test)[0]),
        classes=rows,
        beyond_chance=[
            row.label for row, code in zip(rows, listed, strict=True) if may_test and not low[code] <= 0 <= high[code]
        ],
        confusion=confusion(counted, classes, golds, comparison.has_trials),
    )
    return replace(report, reading=classes_reading(report))


def _changes(found: Changes, codes: list[int], may_test: bool) -> list[tuple[ClassChange, ClassChange, ClassChange]]:
    low, high = found.intervals()

    def change(measure: int, code: int) -> ClassChange:
        before, after = (None if math.isnan(value) else value for value in found.values[measure, :, code].tolist())
        if before is None or after is None:
            return ClassChange(before, after, None, None)
        interval = float(low[measure, code]), float(high[measure, code])
        return ClassChange(before, after, round(after - before, 12) + 0.0, interval if may_test else None)

    return [(change(0, code), change(1, code), change(2, code)) for code in codes]
