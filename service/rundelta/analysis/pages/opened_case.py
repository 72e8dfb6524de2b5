"""What an opened case shows beyond its fields: the trials that tell, their conversations and the expected answer."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import get_args

import numpy as np
from msgspec.structs import asdict

from rundelta.analysis.pages.transcripts.landmarks import transcript_of
from rundelta.analysis.pair.comparison import SIDE_NAMES, SIDES, Comparison
from rundelta.meaning.cases.answers import answer_fields, conversations_of
from rundelta.model.columns.column import Flags, Floats, Indices
from rundelta.model.jsontext import Item
from rundelta.model.metrics import Metric
from rundelta.model.problems import bad_parameter
from rundelta.replies.transcripts import (
    Answer,
    AnswerFields,
    CaseGuide,
    PackedTranscript,
    ShownTrial,
    ShownTrials,
    Step,
    Transcript,
    TrialOutcome,
)

Chosen = Sequence[int | None]  # A trial for each side.
FlatTrials = Sequence[Sequence[Item]]  # Each side's items, as their fields' values.

_OUTCOMES: tuple[TrialOutcome, ...] = get_args(TrialOutcome)
# In a snapshot, each of this many trials of a run can be set beside the other run's shown one.
_TRIALS_PACKED = 10


class CaseOpener:
    """One serves many cases, and reads each metric only once."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._values = cache(lambda side, metric: comparison.runs[side].values(metric))
        self._answer_fields = answer_fields(comparison.runs)
        self._has_chats = any(run.roles.chats for run in comparison.runs)

    def shown(self, pair: int, asked: Chosen = (None, None)) -> ShownTrials:
        positions = [self._positions(side, pair) for side in SIDES]
        telling, sides = self._telling(positions), []
        for side, run in enumerate(self._comparison.runs):
            count, trial = len(positions[side]), asked[side]
            if trial is not None and trial >= count:
                # One number for both runs may name a trial that only one of them has.
                most = max(map(len, positions)) if asked[0] == asked[1] or not count else count
                if trial >= most:
                    detail = f"The {SIDE_NAMES[side]} has no trial {trial} of this case."
                    raise bad_parameter(detail, f"Give a trial from 0 to {most - 1}.")
                trial = None
            outcomes = [_OUTCOMES[outcome] for outcome in run.outcomes()[positions[side]].tolist()]
            sides.append(ShownTrial((telling[side] if trial is None else trial) if count else None, outcomes))
        return ShownTrials(*sides)

    def _positions(self, side: int, pair: int) -> Indices:
        case = int(self._comparison.pairing.case(side, np.array([pair]))[0])
        return self._comparison.cases[side].items_of(case) if case >= 0 else np.empty(0, np.int32)

    def _telling(self, positions: list[Indices]) -> tuple[int, int]:
        """The baseline's best trial beside the candidate's worst; the other way round if the case got better."""
        comparison = self._comparison
        if max(map(len, positions)) == 1 or not all(map(len, positions)):
            return 0, 0
        for metric in (*comparison.alarms, *comparison.deciding, *comparison.primary[:1]):
            before, after = (self._merits(side, metric, positions[side]) for side in SIDES)
            if np.isnan(before).all() or np.isnan(after).all():
                continue
            if np.nanmean(after) > np.nanmean(before):
                before, after = -before, -after
            if np.nanmax(before) > np.nanmin(after):
                return _first_of(before == np.nanmax(before), after == np.nanmin(after))
        # No score moved, so what is left to see is a trial that lost its result.
        old, new = (comparison.runs[side].outcomes()[positions[side]] for side in SIDES)
        return _first_of(old == old.min(), new == new.max())

    def _merits(self, side: int, metric: Metric, positions: Indices) -> Floats:
        merits: Floats = self._values(side, metric)[positions] * (-1 if metric.direction == "lower" else 1)
        return merits

    def transcript(self, trials: FlatTrials, chosen: Chosen) -> Transcript | None:
        found = conversations_of(self._comparison.runs, _picked(trials, chosen)) if self._has_chats else None
        return transcript_of(found.steps, found.fields, found.given) if found else None

    def answers(self, trials: FlatTrials, chosen: Chosen) -> list[Answer]:
        before, after = _picked(trials, chosen)
        return [
            Answer(expected, output, wanted, before.get(output), after.get(output))
            for expected, output in self._answer_fields
            if (wanted := after.get(expected, before.get(expected))) not in (None, "", [])
        ]

    def guide(self, pair: int, trials: FlatTrials) -> CaseGuide | None:
        """None for a case that is only its fields."""
        if not (self._has_chats or self._answer_fields or max(map(len, trials)) > 1):
            return None
        shown = self.shown(pair)
        old, new = chosen = shown.baseline.trial, shown.candidate.trial
        olds, news = (range(min(len(each), _TRIALS_PACKED)) for each in trials)
        pairs = dict.fromkeys([chosen, *((each, new) for each in olds), *((old, each) for each in news)])
        packed = [_packed(found, each) for each in pairs if (found := self.transcript(trials, each))]
        answers = [AnswerFields(each.expected_field, each.output_field) for each in self.answers(trials, chosen)]
        return CaseGuide(shown, answers, packed)


def _first_of(before: Flags, after: Flags) -> tuple[int, int]:
    """Trials of the same number may share a seed, so such a pair comes first."""
    shared = min(len(before), len(after))
    both = np.flatnonzero(before[:shared] & after[:shared])
    return (int(both[0]), int(both[0])) if len(both) else (int(before.argmax()), int(after.argmax()))


def _picked(trials: FlatTrials, chosen: Chosen) -> list[Item]:
    return [{} if trial is None else items[trial] for items, trial in zip(trials, chosen, strict=True)]


def _packed(transcript: Transcript, chosen: Chosen) -> PackedTranscript:
    landmarks, steps = asdict(transcript), transcript.steps
    del landmarks["steps"]
    old, new = _strides([step.baseline for step in steps]), _strides([step.candidate for step in steps])
    rows = [(one, other, step.match, step.differing) for one, other, step in zip(old, new, steps, strict=True)]
    return PackedTranscript(**landmarks, trials=list(chosen), rows=rows)


def _strides(steps: list[Step | None]) -> Iterator[int | None]:
    """They repeat, and so take little room in a link, as the indexes themselves would not."""
    last = 0
    for step in steps:
        yield None if step is None else step.index - last
        last = last if step is None else step.index
