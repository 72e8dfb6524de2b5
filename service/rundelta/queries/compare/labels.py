"""Adds to a summary how each class did, and how far people agree with the judge."""

from collections import defaultdict
from functools import partial
from itertools import islice

import msgspec
import numpy as np
from msgspec.structs import replace

from rundelta.analysis.labels.agreement import NotedScore, Scope, field_agreements, note_agreement
from rundelta.analysis.labels.classes import label_report
from rundelta.analysis.pair.comparison import BASELINE, CANDIDATE
from rundelta.meaning.cases.grouping import group_cases
from rundelta.meaning.cases.key_text import possible_digests
from rundelta.meaning.fields.shared_names import as_spelled_in
from rundelta.meaning.labels.classes import find_classes
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.column import Indices, locate
from rundelta.model.settings import Settings
from rundelta.queries.compare.opening import OpenComparison
from rundelta.replies.labels import Agreement, LabelReport
from rundelta.replies.summary import Summary
from rundelta.store.state import NoteFilter, StoredNote

_MOST_RATERS = 20


def with_labels(opened: OpenComparison, summary: Summary) -> Summary:
    """What the runs' own fields tell."""
    labels, agreement = opened.compared().remember(("labels", opened.conditions), lambda: _from_fields(opened))
    return replace(summary, labels=labels, agreement=agreement)


def _from_fields(opened: OpenComparison) -> tuple[LabelReport | None, list[Agreement]]:
    comparison, labels = opened.compared(), None
    if classes := find_classes(comparison):
        may_test = opened.may_test and all(each.field != classes.predicted for each in opened.conditions)
        labels = label_report(comparison, classes, opened.group, may_test)
    return labels, _cut(
        [each for scope in _scopes(opened) for each in islice(field_agreements(scope), _MOST_RATERS + 1)]
    )


def with_noted_scores(opened: OpenComparison, summary: Summary) -> Summary:
    """Not a part of `summarise`, so that no note reaches what is shared or exported."""
    service = opened.context.service
    if summary.status != "compared" or not service.state.note_key_fields(NoteFilter()):
        return summary
    service.await_versions()
    found: list[Agreement] = []
    for scope in _scopes(opened):
        run = opened.runs[scope.side]
        notes = service.state.notes(NoteFilter(runs=(run.id, service.lasting_id(run))))
        if scores := [note for note in notes if note.score is not None]:
            # A note never changes, and its id is never used again.
            name = ("noted", scope.side, opened.conditions, hash(tuple(note.id for note in scores)))
            found += scope.comparison.remember(name, partial(_from_notes, scope, scores))
    both = [*summary.agreement, *_cut(found)]
    return replace(summary, agreement=sorted(both, key=lambda each: each.run == "baseline"))


def _from_notes(scope: Scope, notes: list[StoredNote]) -> list[Agreement]:
    """They come oldest first, so an author's last score of a case stands."""
    raters: dict[tuple[str | None, str | None], dict[int, NotedScore]] = defaultdict(dict)
    for note in notes:
        if note.score is not None and len(items := _items_of(scope.comparison.runs[scope.side], note)):
            raters[note.author, note.metric][int(items[0])] = NotedScore(items, note.score)
    busiest = sorted(raters.items(), key=lambda each: -len(each[1]))[: _MOST_RATERS + 1]
    found = (note_agreement(scope, *rater, [scores[item] for item in sorted(scores)]) for rater, scores in busiest)
    return list(filter(None, found))


def _scopes(opened: OpenComparison) -> list[Scope]:
    sides = (CANDIDATE,) if opened.runs[0].id == opened.runs[1].id else (CANDIDATE, BASELINE)
    return [Scope(opened.compared(), side, opened.group, opened.may_test) for side in sides]


def _items_of(run: RunReading, note: StoredNote) -> Indices:
    """By the key that the note was written under, which need not be this comparison's."""
    stored = msgspec.json.decode(note.key_fields or "[]", type=tuple[str, ...])
    fields = as_spelled_in(run.table, Settings(key=stored or None)).key or ()
    cases = group_cases(run, fields)
    found = locate(np.array(possible_digests(note.key or "", fields), np.uint64), cases.digests)
    return cases.items_of(int(found.max())) if (found >= 0).any() else cases.items[:0]


def _cut(found: list[Agreement]) -> list[Agreement]:
    if len(found) <= _MOST_RATERS:
        return found
    *kept, last = sorted(found, key=lambda each: -each.rated)[:_MOST_RATERS]
    return [*kept, replace(last, reading=f"{last.reading} There are more raters: only {_MOST_RATERS} are listed.")]
