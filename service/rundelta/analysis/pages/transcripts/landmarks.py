"""Finds where two aligned conversations part, and where they meet again."""

from collections.abc import Sequence

from msgspec.structs import replace

from rundelta.analysis.pages.transcripts.alignment import align
from rundelta.model.jsontext import Item
from rundelta.replies.text.transcripts import final_answer, reading
from rundelta.replies.transcripts import AlignedStep, Step, Transcript


def transcript_of(
    sides: Sequence[Sequence[Item]], fields: Sequence[str | None] = (), given: Sequence[str] = ("", "")
) -> Transcript:
    before, after = sides
    steps = [
        AlignedStep(row.match, list(row.differing), _step(before, row.baseline), _step(after, row.candidate))
        for row in align(before, after, given)
    ]
    # "Approved" for "denied" is only another word, and an answer is too important to pass over on that ground.
    if (answer := final_answer(steps)) is not None and steps[answer].match == "reworded":
        steps[answer] = replace(steps[answer], match="changed")
    divergence = next((at for at, step in enumerate(steps) if step.match == "diverged"), None)
    rejoin = None
    if divergence is not None:
        rejoin = next((at for at in range(divergence, len(steps)) if _is_shared_action(steps, at)), None)
    change = next((at for at, step in enumerate(steps[:divergence]) if step.match == "changed"), None)
    change = change if before and after else None
    return Transcript(list(fields), reading(steps, divergence, rejoin, change), divergence, rejoin, change, steps)


def _is_shared_action(steps: Sequence[AlignedStep], at: int) -> bool:
    """Any two replies can stand side by side, so only equal ones show that the runs have met. A remark is no action."""
    step, following = steps[at].baseline, steps[at + 1 : at + 2]
    if step is None or step.role != "assistant":
        return False
    if step.tool is not None:
        return steps[at].match != "diverged"
    goes_on = any(each and each.role == "assistant" for row in following for each in (row.baseline, row.candidate))
    return steps[at].match == "same" and not goes_on


def _step(steps: Sequence[Item], at: int | None) -> Step | None:
    if at is None:
        return None
    step = steps[at]
    return Step(at, step["role"], step.get("text"), step.get("tool"), step.get("arguments"))
