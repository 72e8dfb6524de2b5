"""Classes and agreement in words."""

from collections.abc import Iterator

from rundelta.model.problems import counted, excerpt, listed
from rundelta.replies.labels import Agreement, ClassChange, ClassRow, Confusion, LabelReport
from rundelta.replies.summary import Summary
from rundelta.replies.text.sections import Section

NOT_CLASSES = "(other class)", "(not a class)", "(none)"
_CLASSES_LISTED = 8
_MISTAKES_LISTED = 5
_DISPUTES_LISTED = 5


def class_name(spelling: str) -> str:
    """Short, and never one of the columns that are no class."""
    name = spelling if len(spelling) <= 120 else f"{spelling[:80]}…{spelling[-39:]}"
    return f'"{name}"' if name in NOT_CLASSES else name


def classes_reading(report: LabelReport) -> str:
    macro, among = report.macro.f1, counted(report.total_classes, "class", "classes")
    interval = " (95% interval {:+.1f} to {:+.1f} points)".format(*_points(macro.interval)) if macro.interval else ""
    move = "went from {} to {}" if macro.delta else "stayed at {}"
    parts = [f"Macro F1 {move.format(_share(macro.baseline), _share(macro.candidate))}{interval}."]
    clear = [row for row in report.classes if row.label in report.beyond_chance]
    fell, rose = [row for row in clear if (row.f1.delta or 0) < 0], [row for row in clear if (row.f1.delta or 0) > 0]
    if macro.interval is None:
        parts.append("These cases were chosen by their outcome, so there are no intervals.")
    elif clear:
        moves = [f"{verb} for {_quoted(rows)}" for verb, rows in (("fell", fell), ("rose", rose[::-1])) if rows]
        parts.append(f"Allowing for {among}, F1 {', and '.join(moves)}.")
    elif any(row.f1.delta for row in report.classes):
        parts.append(f"Allowing for {among}, no one class's F1 moved by more than chance could explain.")
    out = report.left_out
    causes = {
        "errored or skipped in a run": out.errored,
        "without a gold label": out.unlabelled,
        "whose gold label differs between the runs or trials": out.relabelled,
    }
    if said := [f"{counted(count, 'case')} {cause}" for cause, count in causes.items() if count]:
        parts.append(f"Left out: {'; '.join(said)}.")
    if report.against_verdict:
        cases = counted(report.against_verdict, "case")
        parts.append(f"These figures go by the labels alone, and in {cases} a run's own verdict says otherwise.")
    return " ".join(parts)


def _quoted(rows: list[ClassRow]) -> str:
    return listed([f'"{excerpt(row.label, 50)}"' for row in rows])


def _share(value: float | None) -> str:
    return "none" if value is None else f"{value:.1%}"


def _points(interval: tuple[float, float]) -> tuple[float, float]:
    return 100 * interval[0], 100 * interval[1]


def _rater(found: Agreement) -> str:
    """Notes go by their author, who may be a person or an agent."""
    if found.source == "field":
        return excerpt(found.rater or "")
    about = f' on "{excerpt(found.metric)}"' if found.metric else ""
    return f'notes by "{excerpt(found.rater)}"{about}' if found.rater else f"unsigned notes{about}"


def _both(found: Agreement) -> str:
    judge = "the verdict" if found.judge == "verdict" else f"the judge ({excerpt(found.judge or '')})"
    return f"In the {found.run}, {_rater(found)} and {judge}"


def agreement_reading(found: Agreement, ranges: tuple[str, str] | None, is_one_sided: bool) -> str:
    """`ranges` are those of the two raters' scores. `is_one_sided` says that one of them gave a single rating."""
    rated = counted(found.rated, "item" if found.source == "field" else "case")
    within = f" to within {found.tolerance:g}" if found.tolerance else ""
    parts = [f"{_both(found)} agree{within} on {found.rated - found.disputed:,} of {rated} ({_share(found.share)})."]
    if found.kappa is None:
        cause = "it takes two ratings or more" if found.rated < 2 else "both gave one and the same rating throughout"
        parts.append(f"Kappa is undefined: {cause}.")
    else:
        interval = " (95% interval {:.2f} to {:.2f})".format(*found.interval) if found.interval else ""
        cause = ", as it must be when one side never varies" if is_one_sided else ""
        kind = "Weighted" if ranges else "Cohen's"
        parts.append(f"{kind} kappa is {found.kappa:.2f}{interval}{cause}.")
    if ranges and ranges[0] != ranges[1]:
        parts.append(f"Their scores ({ranges[0]}, and {ranges[1]}) are taken to be on one scale.")
    if found.left_out:
        ratings = counted(found.left_out, "rating")
        parts.append(f"Left out: {ratings} off the scale, or where the judge gave none or its trials differ.")
    return " ".join(parts)


def other_scales(found: Agreement, theirs: str, judges: str) -> str:
    return f"{_both(found)} are not compared, since they seem to be on different scales: {theirs} against {judges}."


def nothing_shared(found: Agreement) -> str:
    return f"{_both(found)} are not compared: the judge gave those cases no rating, or their trials differ."


def no_judge(found: Agreement) -> str:
    advice = " Name one of the run's scores as a note's metric, or none." if found.metric else ""
    return f"In the {found.run}, {_rater(found)} are not compared: no judge rates the same thing.{advice}"


def label_sections(summary: Summary) -> Iterator[Section]:
    if report := summary.labels:
        yield _classes(report)
        if changed := changed_mistakes(report.confusion)[:_MISTAKES_LISTED]:
            headings = ["Gold", "Predicted", "Baseline", "Candidate", "Change"]
            rows = [[*names, _cases(old), _cases(new), _cases(new - old, "+")] for *names, old, new in changed]
            yield Section("Mistakes that changed most", headings, rows, headings[2:], headings[:2])
    for found in summary.agreement:
        headings = ["In dispute", "Note" if found.source == "notes" else "Person", "Judge"]
        rows = [[each.key, each.rater, each.judge] for each in found.disputes[:_DISPUTES_LISTED]]
        more = f" {len(rows)} of {counted(found.disputed, 'dispute')} are listed." if found.disputed > len(rows) else ""
        title = f"Agreement with the judge: {_rater(found)}, {found.run}"
        yield Section(title, headings, rows, quoted=headings, remark=found.reading + more)


def _classes(report: LabelReport) -> Section:
    headings = ["Class", "Cases", "Measure", "Baseline", "Candidate", "Points", "95% interval"]
    by_weight = sorted(report.classes, key=lambda row: (row.label not in report.beyond_chance, -_clarity(row.f1)))
    shown = [row for row in report.classes if row in by_weight[:_CLASSES_LISTED]]
    rows = []
    for row in (*shown, report.macro):
        rows.append([row.label, f"{row.cases:,}", "F1", *_cells(row.f1)])
        rows += [["", "", "precision", *_cells(row.precision)], ["", "", "recall", *_cells(row.recall)]]
    remark = "Each interval is for its figure alone."
    if len(shown) < report.total_classes:
        remark += f" Of {report.total_classes:,} classes, the {len(shown)} whose F1 moved most clearly are listed."
    title = f"Classes: {excerpt(report.predicted)} against {excerpt(report.gold)}"
    return Section(title, headings, rows, ["Cases", *headings[3:]], ["Class"], f"{report.reading} {remark}")


def _clarity(change: ClassChange) -> float:
    return abs(change.delta or 0) / (change.interval[1] - change.interval[0] if change.interval else 1)


def _cells(change: ClassChange) -> list[str]:
    interval = "{:+.1f} to {:+.1f}".format(*_points(change.interval)) if change.interval else ""
    delta = "" if change.delta is None else f"{100 * change.delta:+.1f}"
    return [_share(change.baseline), _share(change.candidate), delta, interval]


def _cases(count: float, sign: str = "") -> str:
    return f"{count:{sign},.2f}".rstrip("0").removesuffix(".")


def changed_mistakes(confusion: Confusion) -> list[tuple[str, str, float, float]]:
    """Gold, predicted, and the cases before and after: the largest change first, and a rise before a fall."""
    cells = [
        (gold, predicted, old, new)
        for gold, olds, news in zip(confusion.rows, confusion.baseline, confusion.candidate, strict=True)
        for predicted, old, new in zip(confusion.columns, olds, news, strict=True)
        if gold != predicted and old != new
    ]
    return sorted(cells, key=lambda cell: (-abs(cell[3] - cell[2]), cell[3] < cell[2]))
