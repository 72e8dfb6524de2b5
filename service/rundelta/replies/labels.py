"""Predicted labels against gold ones, and a judge against people."""

from typing import Annotated, Literal

from msgspec import Struct

from rundelta.replies.describe import doc


class ClassChange(Struct, frozen=True):
    """Precision, recall or F1. Each is null where there is nothing to divide by."""

    baseline: Annotated[float | None, doc("Before, from 0 to 1.", 0.92)]
    candidate: Annotated[float | None, doc("After.", 0.71)]
    delta: Annotated[float | None, doc("Candidate minus baseline.", -0.21)]
    interval: Annotated[
        tuple[float, float] | None,
        doc("Paired, 95%, for this figure alone. Null if `where` chose cases by their outcome.", [-0.3, -0.12]),
    ]


class ClassRow(Struct, frozen=True):
    """How one class did, or all of them on average."""

    label: Annotated[str, doc("The class.", "refund")]
    cases: Annotated[int, doc("How many cases have it as their gold label.", 120)]
    precision: Annotated[ClassChange, doc("Of its predictions, the share that were right.")]
    recall: Annotated[ClassChange, doc("Of its cases, the share that were found.")]
    f1: Annotated[ClassChange, doc("The harmonic mean of the two.")]
    where: Annotated[list[str] | None, doc("Conditions that give its cases, if any can.", ["label=refund"])] = None


class Confusion(Struct, frozen=True):
    """Both runs' confusion matrices, for at most 12 classes. A case's trials share its count of 1."""

    rows: Annotated[list[str], doc("The gold labels.", ["refund"])]
    columns: Annotated[
        list[str],
        doc("The predictions: classes, then any of `(other class)`, `(not a class)` and `(none)`.", ["refund", "bug"]),
    ]
    baseline: Annotated[list[list[float]], doc("The cases in each cell, row by row.", [[110, 10]])]
    candidate: Annotated[list[list[float]], doc("The same, after.", [[85, 35]])]
    where: Annotated[
        list[list[list[str] | None]],
        doc(
            "Conditions that give a cell's cases in the run that has more of them. Null if none can.",
            [[["label=refund", "baseline.prediction=refund"], ["label=refund", "candidate.prediction=bug"]]],
        ),
    ]


class LeftOut(Struct, frozen=True):
    """Cases in both runs that count in no class."""

    errored: Annotated[int, doc("Errored or skipped in a run.", 2)]
    unlabelled: Annotated[int, doc("Without a gold label in a run.", 0)]
    relabelled: Annotated[int, doc("With a gold label that differs between the runs, or between trials.", 0)]


class LabelReport(Struct, frozen=True, kw_only=True):
    """How each class did. These are estimates: they give no signal and decide no gate."""

    gold: Annotated[str, doc("The field of the gold label.", "label")]
    predicted: Annotated[str, doc("The field of the prediction.", "prediction")]
    cases: Annotated[int, doc("How many cases are counted, the same in both runs.", 998)]
    left_out: Annotated[LeftOut, doc("The rest.")]
    against_verdict: Annotated[int, doc("Counted cases whose own verdict says otherwise than their labels do.", 0)]
    total_classes: Annotated[int, doc("How many classes have cases. The macro average is over all of them.", 6)]
    macro: Annotated[ClassRow, doc("The mean over classes, with an undefined precision as 0.")]
    classes: Annotated[list[ClassRow], doc("At most 50, those whose F1 moved most clearly; the clearest fall first.")]
    beyond_chance: Annotated[
        list[str], doc("Those listed whose F1 moved, allowing for the number of classes.", ["refund"])
    ]
    confusion: Annotated[Confusion, doc("What was taken for what.")]
    reading: Annotated[str, doc("All this in a few sentences.", "Macro F1 went from 91.2% to 86.0%.")] = ""


class Dispute(Struct, frozen=True):
    """A case that the two rated differently."""

    key: Annotated[str, doc("The case's key.", "legal-advice")]
    rater: Annotated[str, doc("The rating in the field or the note.", "pass")]
    judge: Annotated[str, doc("The judge's.", "fail")]


class Agreement(Struct, frozen=True, kw_only=True):
    """One rater beside one judge, in one run. Without a `scale` nothing was compared, and `reading` says why."""

    run: Annotated[Literal["baseline", "candidate"], doc("Whose items were rated.", "candidate")]
    source: Annotated[Literal["field", "notes"], doc("Where the rater's scores are.", "field")]
    rater: Annotated[
        str | None, doc("The field, or the notes' author, who may be an agent. Null for unsigned notes.", "human_label")
    ]
    metric: Annotated[str | None, doc("What the notes say that they rate.", None)] = None
    judge: Annotated[str | None, doc("The judge's field, or `verdict`. Null if none rates the same.", "passed")] = None
    scale: Annotated[
        Literal["binary", "nominal", "ordinal"] | None, doc("An ordinal one has quadratic weights.", "binary")
    ] = None
    rated: Annotated[int, doc("How many items both rated; for notes, how many cases.", 80)] = 0
    left_out: Annotated[
        int, doc("The rater's other ratings: off the scale, or with no one rating by the judge.", 0)
    ] = 0
    tolerance: Annotated[float, doc("Scores this close agree: 0, or a tenth of a finely graded scale.", 0)] = 0
    share: Annotated[float | None, doc("The share of `rated` that agree.", 0.9)] = None
    kappa: Annotated[float | None, doc("Cohen's. Null for one rating, or if all of them are the same.", 0.74)] = None
    interval: Annotated[tuple[float, float] | None, doc("Kappa's, at 95%.", [0.56, 0.91])] = None
    disputed: Annotated[int, doc("How many of `rated` differ.", 8)] = 0
    disputes: Annotated[list[Dispute], doc("The first 20 cases, furthest apart first.")] = []
    reading: Annotated[str, doc("All this in words.", "human_label agrees with passed on 72 of 80 items.")] = ""


Labels = Annotated[LabelReport | None, doc("Where the runs have a gold label and a predicted one, how each class did.")]
Agreements = Annotated[
    list[Agreement], doc("Where a field or notes score what a judge scored, how well they agree. At most 20 of each.")
]
