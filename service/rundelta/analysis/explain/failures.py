"""Folds regressions and new errors by what they say, and by what became of their output."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rundelta.analysis.explain.messages import causes, gist
from rundelta.analysis.explain.sample import some_of
from rundelta.analysis.pair.comparison import BASELINE, CANDIDATE, SIDES, Comparison, PairStatus
from rundelta.analysis.pair.trials import telling_rows
from rundelta.meaning.cases.descriptions import line_fields, one_line
from rundelta.meaning.explain.symptoms import OutputReader, error_text, reason_text
from rundelta.meaning.fields.table import each_flat_item
from rundelta.model.columns.column import Flags, Indices
from rundelta.model.columns.values import hash_text
from rundelta.model.jsontext import Item
from rundelta.model.problems import excerpt
from rundelta.replies.explanation import FailureKind

MOST_READ = 10_000
# Of more regressions than `_ALWAYS_READ`, a few are read first. If no two of them are alike, the rest are spared.
_ALWAYS_READ = 1000
_PROBED = 100
_LABEL_CHARS = 160
_LABELS = {
    "empty": "The output is now empty",
    "cut_short": "The output is cut short",
    "invalid_json": "The output is no longer valid JSON",
    "tool_not_called": "{} is no longer called",
}


@dataclass(frozen=True)
class Fold:
    id: str
    kind: FailureKind
    label: str
    pairs: Indices
    texts: list[str]  # What each of them says.
    is_whole: bool  # False if there were too many cases to read.


@dataclass(frozen=True)
class _Wording:
    """All that is needed of a message, which may be megabytes long."""

    gist: str
    start: str
    label: str | None  # Only for a message of one line.

    @classmethod
    def of(cls, text: str) -> "_Wording":
        return cls(gist(text), excerpt(text, 300), None if "\n" in text.strip() else excerpt(text, _LABEL_CHARS))


def failure_folds(comparison: Comparison) -> list[Fold]:
    """Of the whole comparison, whatever `where` leaves of it, so that an id always means the same cases."""

    def find() -> list[Fold]:
        errors = np.flatnonzero(_new_errors(comparison))
        regressed = np.flatnonzero(comparison.statuses() == PairStatus.REGRESSED)
        if len(regressed) > _ALWAYS_READ:
            probed = _folded(comparison, some_of(regressed, _PROBED), are_errors=False)
            regressed = regressed if any(len(fold.pairs) > 1 for fold in probed) else regressed[:0]
        return [*_folded(comparison, regressed, are_errors=False), *_folded(comparison, errors, are_errors=True)]

    return comparison.remember("failure groups", find)


def _new_errors(comparison: Comparison) -> Flags:
    if not (errored := comparison.runs[CANDIDATE].errored()).any():
        return errored[:0]
    was_sound = comparison.pairing.has(BASELINE) & ~comparison.any_item(BASELINE, comparison.runs[BASELINE].errored())
    return comparison.any_item(CANDIDATE, errored) & was_sound


def _folded(comparison: Comparison, every: Indices, are_errors: bool) -> list[Fold]:
    pairs = some_of(every, MOST_READ)
    said: dict[int, int] = {}
    wordings: dict[int, _Wording] = {}

    def note(pair: int, text: str) -> None:
        said[pair] = digest = hash_text(text)
        wordings[digest] = wordings.get(digest) or _Wording.of(text)

    members: dict[tuple[FailureKind, str], dict[int, str]] = defaultdict(dict)
    old, new = comparison.runs
    scores = [metric.field for metric in (*comparison.deciding, *comparison.primary) if metric.field]
    outputs, shown_fields = OutputReader(comparison.runs), line_fields(new, "output")
    for pair, before, after in _items(comparison, pairs, are_errors):
        if are_errors:
            note(pair, error_text(new, after))
            continue
        # What was also said of the case while it did well is not why it broke.
        if (reason := reason_text(new, after, scores)) and reason != reason_text(old, before, scores):
            note(pair, reason)
        for change, tool in outputs.changes(before, after):
            members[change, _LABELS[change].format(excerpt(tool))][pair] = one_line(after, shown_fields) or ""
    cause = causes(wordings[digest].gist for digest in said.values())
    for pair, digest in said.items():
        members["error" if are_errors else "reason", cause[wordings[digest].gist]][pair] = wordings[digest].start
    folds = []
    for (kind, label), texts in members.items():
        order, name = sorted(texts), f"{hash_text(f'{kind} {label}'):016x}"[:10]
        digests = {said[pair] for pair in order} if kind in ("error", "reason") else set()
        verbatim = wordings[min(digests)].label if len(digests) == 1 else None
        shown = excerpt(label, _LABEL_CHARS) if verbatim is None else verbatim
        folds.append(Fold(name, kind, shown, np.array(order), [texts[p] for p in order], len(pairs) == len(every)))
    return folds


def _items(comparison: Comparison, pairs: Indices, are_errors: bool) -> Iterator[tuple[int, Item, Item]]:
    """In the candidate's order, which reads its file from front to back."""
    if not len(pairs):
        return
    rows = (
        telling_rows(comparison, BASELINE, pairs, "best"),
        telling_rows(comparison, CANDIDATE, pairs, "errored" if are_errors else "worst"),
    )
    places = np.argsort(rows[CANDIDATE])
    before, after = (each_flat_item(comparison.runs[side].table, rows[side][places].tolist()) for side in SIDES)
    for pair, item in zip(pairs[places].tolist(), after, strict=True):
        yield pair, item if are_errors else next(before), item
