"""The ratings that people and judges gave a run's items, and which of them can be set side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rundelta.meaning.labels.classes import find_classes
from rundelta.meaning.names.fields import FAILING, PASSING, status_word
from rundelta.meaning.names.ratings import is_by_a_judge, is_by_people, rating_kind, rating_subject
from rundelta.meaning.outcomes import Outcome
from rundelta.meaning.reading import RunReading
from rundelta.meaning.roles import Role
from rundelta.meaning.roles.labels import MOST_WORDS, Spellings, plain_label
from rundelta.meaning.together import JointReading
from rundelta.model.columns.column import Flags, Floats, Indices, distinct
from rundelta.model.columns.values import Kind, number_text
from rundelta.model.metrics import PASS_RATE, PASSES

Scale = Literal["binary", "nominal", "ordinal"]

VERDICT = "verdict"
_OPEN_ROLES: tuple[Role, ...] = ("metric", "other", "metadata", "status")
_WHOLE_ANSWER = frozenset(("correctness", "accuracy", "overall", "quality"))
_MOST_LEVELS = 50
_USUAL_TOPS = (1, 5, 10, 100)
# On a scale with finer steps than marks out of ten, scores agree within this share of it.
_CLOSE = 0.1


@dataclass(frozen=True)
class Ratings:
    """Each is a number, with a pass as 1 and a fail as 0, or one of `words`, or absent."""

    name: str
    numbers: Floats
    codes: Indices  # Places in `words`, or -1.
    words: tuple[str, ...] = ()
    spelled: Mapping[float, str] | None = None  # The words that stand for 0 and 1.

    @classmethod
    def of_numbers(cls, name: str, numbers: Floats) -> "Ratings":
        return cls(name, numbers, np.full(len(numbers), -1, np.int8))

    @property
    def given(self) -> Flags:
        return ~np.isnan(self.numbers) | (self.codes >= 0)

    def take(self, rows: Indices) -> "Ratings":
        return replace(self, numbers=self.numbers[rows], codes=self.codes[rows])

    def text(self, row: int) -> str:
        if self.codes[row] >= 0:
            return self.words[int(self.codes[row])]
        number = float(self.numbers[row])
        return (self.spelled or {}).get(number) or number_text(float(f"{number:.6g}"))

    def describe(self) -> str:
        """What it holds, to say why it cannot be compared."""
        if _is_worded(self):
            return "words such as " + ", ".join(f'"{word[:30]}"' for word in self.words[:3])
        low, high = np.nanmin(self.numbers), np.nanmax(self.numbers)
        return "pass or fail" if _top(self.numbers) == "binary" else f"{low:g}" + (f" to {high:g}" * int(low < high))


@dataclass(frozen=True)
class OnOneScale:
    scale: Scale
    rows: Indices  # Those that both rated on it.
    values: Floats  # For each rater. On a nominal scale they are codes.
    tolerance: float = 0.0


def peoples_fields(run: RunReading) -> list[str]:
    return [field for field in run.roles.fields(*_OPEN_ROLES, "verdict") if is_by_people(field)]


def judges_for(joint: JointReading, run: RunReading, rated: str, is_note: bool = False) -> Iterator[Ratings]:
    """The judges that a field, or a note's metric, may be a second opinion on, the likeliest first."""
    theirs = peoples_fields(run)
    verdicts = [field for field in run.verdict_fields if field not in theirs]
    scores = [metric.field for metric in run.roles.scores if not (metric.name_field or metric.unit_field)]
    named = [field for field in run.roles.fields(*_OPEN_ROLES) if _is_judges(run, field)]
    checks = [] if run.roles.matched or len(verdicts) < 2 else verdicts
    fields = [field for field in dict.fromkeys([*named, *scores, *checks]) if field not in theirs]
    subject = frozenset() if rated == PASS_RATE else rating_subject(rated)
    found = [field for field in fields if field == rated] or [
        field for field in fields if rating_subject(field) == subject
    ]
    kind = rating_kind(rated)
    # Beside a classifier, a person's label is a class, and says nothing of whether the answer was good.
    if is_note or "label" not in kind or not find_classes(joint):
        if not subject:
            found += [m.field for m in joint.primary[:1] if m.field in fields and m.direction == "higher"]
        is_whole = not subject or (is_note and not found and subject <= _WHOLE_ANSWER)
        if verdicts and (is_whole or [subject] == list(map(rating_subject, verdicts))):
            found.insert(0, "")
    else:
        found = [field for field in found if "label" in rating_kind(field)]
    for field in sorted(dict.fromkeys(found), key=lambda f: f != rated and not kind & rating_kind(f or verdicts[0])):
        if ratings := field_ratings(run, field, by_judge=True) if field else _verdicts(run, verdicts):
            yield ratings


def _is_judges(run: RunReading, field: str) -> bool:
    """`judge_label`, or a `judge_tone` of numbers, but not `judge_model` or `judge_cost`."""
    metric = run.roles.metrics.get(field)
    return is_by_a_judge(field) and bool(rating_kind(field) or (metric and metric.kind == "other"))


def _verdicts(run: RunReading, fields: Sequence[str]) -> Ratings | None:
    values = run.values(PASSES)
    if fields != run.verdict_fields:  # The run's own verdict has people's in it.
        stated = run.reader.verdicts(fields)
        values = np.where((stated <= Outcome.PASSED) & ~np.isnan(values), stated, np.nan)
    name = fields[0] if len(fields) == 1 and not run.roles.matched else VERDICT
    found = replace(Ratings.of_numbers(name, values), spelled={0: "fail", 1: "pass"})
    return found if found.given.any() else None


def field_ratings(run: RunReading, field: str, by_judge: bool = False) -> Ratings | None:
    """None if it holds none, or holds prose. What a judge says of an item that errored, or after failing, is none."""
    stats, column = run.profile.fields[field], run.table.column(field)
    found = Ratings.of_numbers(field, column.numbers())
    if stats.kinds[Kind.COMPOSITE]:
        return None
    if stats.kinds[Kind.TEXT]:
        if len(distinct(column.digests()[column.holds(Kind.TEXT)])) > _MOST_LEVELS:
            return None
        spellings = Spellings.of(run.table, field)
        plain = sorted({plain_label(text) for text in spellings.texts} - {""})
        if any(len(word.split()) > MOST_WORDS for word in plain):
            return None
        found = _with_words(found, plain, np.where(column.holds(Kind.TEXT), spellings.coded(_codes(plain)), -1))
    elif stats.boolean:
        found = replace(found, spelled={0: "false", 1: "true"})
    if by_judge:
        void = (run.outcomes() >= Outcome.ERRORED) | run.reader.judge_failures(field)
        found = replace(found, numbers=np.where(void, np.nan, found.numbers), codes=np.where(void, -1, found.codes))
    return found if found.given.any() else None


def _codes(labels: Sequence[str]) -> dict[str, int]:
    return {label: code for code, label in enumerate(labels)}


def _with_words(found: Ratings, words: list[str], codes: Indices) -> Ratings:
    """Among marks out of ten, "fail" is no zero."""
    marks = found.numbers[~np.isnan(found.numbers)]
    is_open = not len(marks) or _top(marks) == "binary"
    said = [status_word(word) if is_open else "" for word in words]
    as_number = np.array([1.0 if word in PASSING else 0.0 if word in FAILING else np.nan for word in said] + [np.nan])
    spelled = {n: word for n, word in zip(as_number.tolist(), words, strict=False) if not np.isnan(n)}
    is_number = ~np.isnan(as_number[codes])
    numbers, codes = np.where(is_number, as_number[codes], found.numbers), np.where(is_number, -1, codes)
    used = np.flatnonzero(np.bincount(codes + 1)[1:])
    kept = np.where(codes >= 0, np.searchsorted(used, codes), -1)
    return Ratings(found.name, numbers, kept, tuple(words[code] for code in used), spelled)


def on_one_scale(theirs: Ratings, judge: Ratings, whole: Ratings) -> OnOneScale | None:
    """Row by row. `whole` is all that the judge rated, which shows its scale better than the rows that were checked."""
    shares_words = bool(set(theirs.words) & set(whole.words)) and _top(whole.numbers) == "binary"
    if _is_worded(theirs) or _is_worded(whole) or shares_words:
        return _by_words(theirs, judge, whole)
    rows = np.flatnonzero(~np.isnan(theirs.numbers) & ~np.isnan(judge.numbers))
    values = np.array([theirs.numbers[rows], judge.numbers[rows]])
    own, top, here = _top(theirs.numbers), _top(whole.numbers), _top(values[1])
    # Scores of 3 and 4 may be out of ten, but only the judge's doing the same on those cases makes that likely.
    if own != top and (own != here or (own == "binary" and top != (False, 1))):
        return None
    if top == "binary":
        return OnOneScale("binary", rows, values)
    is_stepped = top[1] <= 10 and (values * 2 == np.round(values * 2)).all()
    return OnOneScale("ordinal", rows, values, 0.0 if is_stepped else _CLOSE * top[1])


def _is_worded(ratings: Ratings) -> bool:
    """Whether its words are ratings, and not remarks such as "unsure" among marks, or among passes and fails."""
    known = ratings.numbers[~np.isnan(ratings.numbers)]
    worded = np.count_nonzero(ratings.codes >= 0)
    return bool(worded and _top(known) == "binary" and (worded > len(known) or known.min() == known.max()))


def _top(numbers: Floats) -> Literal["binary"] | tuple[bool, float]:
    """Whether a scale goes below zero, and the usual end that holds its values."""
    known = numbers[~np.isnan(numbers)]
    if ((known == 0) | (known == 1)).all():
        return "binary"
    size = float(np.abs(known).max())
    return bool(known.min() < 0), next(
        (top for top in _USUAL_TOPS if size <= top), 10 ** min(np.ceil(np.log10(size)), 308)
    )


def _by_words(theirs: Ratings, judge: Ratings, whole: Ratings) -> OnOneScale | None:
    if any(_top(each.numbers) != "binary" or not each.words for each in (theirs, whole)):
        return None
    codes = _codes(["0", "1", *sorted({*theirs.words, *whole.words} - {"0", "1"})])

    def coded(ratings: Ratings) -> Floats:
        places = np.array([*(codes[word] for word in ratings.words), np.nan])[ratings.codes]
        return np.where(ratings.codes >= 0, places, ratings.numbers)

    rows = np.flatnonzero(theirs.given & judge.given)
    values = np.array([coded(theirs)[rows], coded(judge)[rows]])
    # "good" and "bad" against "A" and "B" are two vocabularies, and not a dispute over every case.
    if np.isin(values[0], coded(whole)).sum() * 2 < len(rows):
        return None
    return OnOneScale("nominal", rows, values)
