"""How far a field of people's ratings, or one author's notes, agree with a judge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from rundelta.analysis.pair.comparison import Comparison, Subset
from rundelta.meaning.labels.ratings import OnOneScale, Ratings, field_ratings, judges_for, on_one_scale, peoples_fields
from rundelta.model.columns.column import Indices
from rundelta.replies.labels import Agreement, Dispute
from rundelta.replies.text import labels as wording
from rundelta.stats.kappa import cohens_kappa

DISPUTES_LISTED = 20


@dataclass(frozen=True)
class NotedScore:
    items: Indices  # Those of the case that the note is on.
    score: float


@dataclass(frozen=True)
class Scope:
    """One run of a comparison, and the pairs that count."""

    comparison: Comparison
    side: int
    group: Subset
    may_test: bool

    def pairs(self, items: Indices) -> Indices:
        """Each item's pair, or -1 if that does not count."""
        comparison, cases = self.comparison, self.comparison.cases[self.side]
        chosen = np.arange(len(comparison))[self.group]
        # The last place takes the pairs that this run lacks.
        of_case = np.full(len(cases) + 1, -1)
        of_case[comparison.pairing.case(self.side, chosen)] = chosen
        of_item = np.empty(len(cases.items), np.int64)
        of_item[cases.items] = np.repeat(of_case[:-1], cases.sizes)
        return of_item[items]


def field_agreements(scope: Scope) -> Iterator[Agreement]:
    run = scope.comparison.runs[scope.side]
    for field in peoples_fields(run):
        judges = list(judges_for(scope.comparison, run, field))
        if not judges or not (theirs := field_ratings(run, field)):
            continue
        items = np.flatnonzero(theirs.given)
        pairs = scope.pairs(items)
        items, pairs = items[pairs >= 0], pairs[pairs >= 0]
        if len(items):
            about = Agreement(run="candidate" if scope.side else "baseline", source="field", rater=field)
            yield _agreement(scope, about, theirs.take(items), pairs, [(each.take(items), each) for each in judges])


def note_agreement(
    scope: Scope, author: str | None, metric: str | None, notes: Sequence[NotedScore]
) -> Agreement | None:
    pairs = scope.pairs(np.array([note.items[0] for note in notes]))
    notes = [note for note, pair in zip(notes, pairs, strict=True) if pair >= 0]
    if not notes:
        return None
    theirs = Ratings.of_numbers("", np.array([note.score for note in notes]))
    judges = judges_for(scope.comparison, scope.comparison.runs[scope.side], metric or "", is_note=True)
    about = Agreement(run="candidate" if scope.side else "baseline", source="notes", rater=author, metric=metric)
    return _agreement(scope, about, theirs, pairs[pairs >= 0], [(_by_case(each, notes), each) for each in judges])


def _by_case(judge: Ratings, notes: Sequence[NotedScore]) -> Ratings:
    """A note does not say which trial it is about, so a case whose trials were rated differently has no rating."""
    trials = judge.take(np.concatenate([note.items for note in notes]))
    starts = np.cumsum([0, *(len(note.items) for note in notes[:-1])])
    low, high = (end.reduceat(trials.numbers, starts) for end in (np.fmin, np.fmax))
    return replace(judge, numbers=np.where(low == high, low, np.nan), codes=trials.codes[starts])


def _agreement(
    scope: Scope, about: Agreement, theirs: Ratings, pairs: Indices, judges: list[tuple[Ratings, Ratings]]
) -> Agreement:
    """With the first judge on the same scale. Each comes as its ratings beside `theirs`, and as all of its ratings."""
    about = structs.replace(about, left_out=len(pairs))
    for judge, whole in judges:
        if found := on_one_scale(theirs, judge, whole):
            about = structs.replace(about, judge=judge.name)
            if not len(found.rows):
                return structs.replace(about, reading=wording.nothing_shared(about))
            return _measured(scope, about, found, theirs.take(found.rows), judge.take(found.rows), pairs[found.rows])
    if not judges:
        return structs.replace(about, reading=wording.no_judge(about))
    about = structs.replace(about, judge=judges[0][1].name)
    return structs.replace(about, reading=wording.other_scales(about, theirs.describe(), judges[0][1].describe()))


def _measured(
    scope: Scope, about: Agreement, found: OnOneScale, theirs: Ratings, judge: Ratings, pairs: Indices
) -> Agreement:
    is_ordinal, (one, other) = found.scale == "ordinal", found.values
    gaps = abs(one / 2 - other / 2) if is_ordinal else (one != other) * 1.0  # Halved, so that none overflows.
    disputed = np.flatnonzero(gaps > found.tolerance / 2 * (1 + 1e-9))
    ranked = disputed[np.argsort(-gaps[disputed].round(9), kind="stable")]
    # Of a case's trials, the one furthest apart.
    listed = ranked[np.sort(np.unique(pairs[ranked], return_index=True)[1])[:DISPUTES_LISTED]]
    keys = scope.comparison.key_texts(pairs[listed]) if len(listed) else []
    if found.scale == "binary" and not theirs.spelled:
        theirs = replace(theirs, spelled=judge.spelled)
    units = pairs if (clusters := scope.comparison.clusters()) is None else clusters[pairs]
    kappa, interval = (len(pairs) > 1 and cohens_kappa(found.values, units, is_ordinal)) or (None, None)
    about = structs.replace(
        about,
        scale=found.scale,
        rated=len(pairs),
        left_out=about.left_out - len(pairs),
        tolerance=found.tolerance,
        share=1 - len(disputed) / len(pairs),
        kappa=kappa,
        interval=interval if scope.may_test else None,
        disputed=len(disputed),
        disputes=[Dispute(key, theirs.text(row), judge.text(row)) for key, row in zip(keys, listed, strict=True)],
    )
    ranges = (theirs.describe(), judge.describe()) if is_ordinal else None
    is_one_sided = bool(one.min() == one.max() or other.min() == other.max())
    return structs.replace(about, reading=wording.agreement_reading(about, ranges, is_one_sided))
