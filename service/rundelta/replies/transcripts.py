"""What a case shows beyond its fields: which trials, its conversations aligned, and its expected answer."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Struct

from rundelta.meaning.steps.sameness import Match
from rundelta.replies.describe import doc

TrialOutcome = Literal["failed", "passed", "measured", "unjudged", "errored", "skipped"]
_MATCH = (
    "`diverged`: another action. `changed`: another result, final answer or number in a message. `reworded`: other "
    "words, whose meaning is not judged. `same`: but for fresh ids and times."
)
_READING = "The runs diverge at step 2: both call refund, with amount 50 → 500. They do not rejoin."
_ROWS = "For each of `steps`: what it adds to each run's last `index`, starting at 0; its `match`; and its `differing`."


class Row(NamedTuple):
    """Two steps that stand side by side, by their places in each run's steps."""

    baseline: int | None
    candidate: int | None
    match: Match
    differing: Sequence[str] = ()


class Step(Struct, frozen=True):
    """A message, a tool call or a result. What does not apply is null."""

    index: Annotated[int, doc("Its place in its own run's steps, from 0.", 1)]
    role: Annotated[str, doc("`user`, `assistant`, `tool`, or a speaker that the run names.", "assistant")]
    text: Annotated[str | None, doc("The message or the result.", None)]
    tool: Annotated[str | None, doc("The tool that is called.", "refund")]
    arguments: Annotated[Any, doc("The call's arguments.", {"amount": 50})]


class AlignedStep(Struct, frozen=True):
    """A step of the baseline beside the candidate's."""

    match: Annotated[Match, doc(_MATCH, "diverged")]
    differing: Annotated[list[str], doc("The arguments, or the members of a result, that make it so.", ["amount"])]
    baseline: Annotated[Step | None, doc("Null if only the candidate takes this step.")]
    candidate: Annotated[Step | None, doc("Null if only the baseline does.")]


class Landmarks(Struct, frozen=True):
    """Where two conversations part. Each index is into `steps`, from 0; `reading` counts from 1."""

    fields: Annotated[list[str | None], doc("The field with each run's steps.", ["messages.steps", "messages.steps"])]
    reading: Annotated[str, doc("What differs, in a few sentences.", _READING)]
    first_divergence: Annotated[int | None, doc("The first step whose action differs. Null if none does.", 1)]
    rejoins_at: Annotated[int | None, doc("The next step that both runs take again. Null if there is none.", None)]
    first_change: Annotated[int | None, doc("The first `changed` step, if no divergence comes before it.", None)]


class Transcript(Landmarks, frozen=True):
    """The conversations of the trials in `shown`, aligned."""

    steps: Annotated[list[AlignedStep], doc("Every step. A result follows its call, and parallel calls are matched.")]


class PackedTranscript(Landmarks, frozen=True):
    """A transcript that points into its items' steps, and repeats none of their text."""

    trials: Annotated[list[int | None], doc("The baseline's trial and the candidate's, from 0.", [0, 0])]
    rows: Annotated[list[tuple[int | None, int | None, Match, list[str]]], doc(_ROWS, [[0, 0, "same", []]])]


class ShownTrial(Struct, frozen=True):
    """One run's side of an opened case."""

    trial: Annotated[int | None, doc("A place in `items`, from 0. Null if the run lacks the case.", 0)]
    outcomes: Annotated[list[TrialOutcome], doc("What became of each of its trials.", ["passed"])]


class ShownTrials(Struct, frozen=True):
    """Unless others are asked for, two trials that show how the case moved."""

    baseline: Annotated[ShownTrial, doc("In the baseline.")]
    candidate: Annotated[ShownTrial, doc("In the candidate.")]


class AnswerFields(Struct, frozen=True):
    """An output, and the field that says what it should be."""

    expected_field: Annotated[str, doc("The field with the expected answer.", "expected")]
    output_field: Annotated[str, doc("The field with the output.", "output")]


class Answer(AnswerFields, frozen=True):
    """The outputs of the trials in `shown`, against the expected answer."""

    expected: Annotated[Any, doc("The candidate's expected answer, or else the baseline's.", "Ask a lawyer.")]
    baseline: Annotated[Any, doc("The baseline's output.", "Ask a lawyer.")]
    candidate: Annotated[Any, doc("The candidate's output.", "Yes, sue.")]


class CaseGuide(Struct, frozen=True):
    """What it takes to open a case of a snapshot as `/case` would."""

    shown: Annotated[ShownTrials, doc("The trials to open on.")]
    answers: Annotated[list[AnswerFields], doc("The outputs that have an expected answer.")]
    transcripts: Annotated[list[PackedTranscript], doc("For those trials, and for either beside each other trial.")]
