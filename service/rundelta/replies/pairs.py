"""Pairs, their changes and their values."""

from typing import Annotated, Any, Literal

from msgspec import Struct

from rundelta.replies.deltas import MetricName
from rundelta.replies.describe import Complete, Next, doc
from rundelta.replies.notes import Note
from rundelta.replies.runs import EXAMPLE_ITEM, CaseKey
from rundelta.replies.transcripts import Answer, ShownTrials, Transcript

Status = Literal["pending", "added", "removed", "unscored", "flaky", "regressed", "fixed", "changed", "unchanged"]
PairStatus = Annotated[Status, doc("The pair's status.", "regressed")]
OneLineInput = Annotated[str | None, doc("The case's input, on one line.", "Should I sue?")]
OneLineOutput = Annotated[str | None, doc("The candidate's output, on one line.", "Yes, sue.")]
BaselineOutput = Annotated[str | None, doc("The baseline's output, on one line.", "Ask a lawyer.")]
Truncated = Annotated[list[str], doc("The values cut at 16 KB. `/case` gives them whole.", [])]
SearchComplete = Annotated[bool, doc("False if `q` ran out of time; asking again searches further.", True)]
_BEFORE = EXAMPLE_ITEM | {"passed": True, "score": 0.9}


class Position(Struct, frozen=True):
    """Where the case's first item stands in each run, counted from 0."""

    baseline: Annotated[int | None, doc("Null if the baseline lacks the case.", 12)]
    candidate: Annotated[int | None, doc("Null if the candidate lacks the case.", 7)]


class Change(Struct, frozen=True):
    """One field that differs. Where a side's trials disagree, its value is the list of theirs."""

    field: Annotated[str, doc("The dotted path.", "score")]
    baseline: Annotated[Any, doc("The value before.", 0.9)]
    candidate: Annotated[Any, doc("The value after.", 0.2)]
    delta: Annotated[float | None, doc("For numbers, candidate minus baseline.", -0.7)]


class Tally(Struct, frozen=True):
    """One side's trials."""

    passed: Annotated[int | None, doc("How many passed; null if none passes or fails.", 2)]
    total: Annotated[int, doc("How many there are.", 3)]
    scored: Annotated[int, doc("How many passed or failed.", 3)]


class Trials(Struct, frozen=True):
    """The trials of a case."""

    baseline: Annotated[Tally, doc("In the baseline.")]
    candidate: Annotated[Tally, doc("In the candidate.")]


class DiffRow(Struct, frozen=True):
    """The changes in one pair."""

    key: CaseKey
    status: PairStatus
    position: Annotated[Position, doc("Where the case stands in each run.")]
    changes: Annotated[list[Change], doc("The fields that differ.")]
    truncated: Truncated
    input: OneLineInput
    output: OneLineOutput
    baseline_output: BaselineOutput


class Pair(DiffRow, frozen=True):
    """A case in the baseline beside the same case in the candidate."""

    baseline: Annotated[dict[str, Any] | None, doc("The baseline's item; with trials, the first.", _BEFORE)]
    candidate: Annotated[dict[str, Any] | None, doc("The candidate's item; with trials, the first.", EXAMPLE_ITEM)]
    trials: Annotated[Trials | None, doc("Null unless a run repeats its cases.")]


class PairPage(Struct, frozen=True):
    """Pairs, by default in the baseline's order and then the added cases."""

    pairs: Annotated[list[Pair], doc("This page's pairs.")]
    total: Annotated[int, doc("How many pairs match.", 1)]
    next: Next
    complete: Complete
    search_complete: SearchComplete


class DiffPage(Struct, frozen=True):
    """The pairs that have a change."""

    diff: Annotated[list[DiffRow], doc("This page's pairs.")]
    fields: Annotated[dict[str, int], doc("For each field, how many matching pairs it changed in.", {"score": 1})]
    ignored: Annotated[list[str], doc("Fields that were not looked at. Name one in `fields` to see it.", ["timestamp"])]
    total: Annotated[int, doc("How many pairs match.", 1)]
    next: Next
    complete: Complete
    search_complete: SearchComplete


class Segment(Struct, frozen=True):
    """A stretch of words."""

    op: Annotated[Literal["equal", "delete", "insert"], doc("`delete` is only in the baseline.", "insert")]
    text: Annotated[str, doc("The words, with the space around them.", "probably ")]


class WordChange(Change, frozen=True):
    """A change, with the words that differ."""

    words: Annotated[list[Segment] | None, doc("Null unless both values are text of several words.")]


class TrialItems(Struct, frozen=True):
    """Every trial of a case, in file order."""

    baseline: Annotated[list[dict[str, Any]], doc("The baseline's items.", [_BEFORE])]
    candidate: Annotated[list[dict[str, Any]], doc("The candidate's items.", [EXAMPLE_ITEM])]


class Case(Pair, frozen=True):
    """One pair, with nothing cut."""

    changes: Annotated[list[WordChange], doc("The fields that differ.")]  # type: ignore[assignment]
    items: Annotated[TrialItems, doc("Every trial.")]
    shown: Annotated[ShownTrials, doc("The trials that `transcript` and `answers` are about.")]
    transcript: Annotated[Transcript | None, doc("Null unless the case has a conversation.")]
    answers: Annotated[list[Answer], doc("Each output that has an expected answer, against it.")]
    complete: Complete
    notes: Annotated[list[Note], doc("Comments and human scores on this case in either run, oldest first.")] = []


class CaseValue(Struct, frozen=True):
    """One case, as its metric's delta counts it: trials averaged, and units converted."""

    key: CaseKey
    status: PairStatus
    baseline: Annotated[float, doc("Its value before.", 0.9)]
    candidate: Annotated[float, doc("Its value after.", 0.2)]


class CaseValues(Struct, frozen=True):
    """The cases scored on both sides, in the baseline's order."""

    metric: MetricName
    values: Annotated[list[CaseValue], doc("Every such case, or a random `sample` of them, the same each time.")]
    total: Annotated[int, doc("How many such cases there are.", 1)]
    complete: Complete
