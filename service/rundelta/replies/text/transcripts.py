"""Words for two aligned conversations."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from rundelta.model.columns.values import canonical_text
from rundelta.model.jsontext import dumps, loads
from rundelta.model.problems import counted, excerpt
from rundelta.replies.transcripts import AlignedStep, Step, Transcript

_VALUE_CHARS = 60
_ARGUMENTS_NAMED = 3
_DIVERGING_STEPS = 4
_SIGNS = {"same": "=", "reworded": "≈", "changed": "≠", "diverged": "✕"}


def step_text(step: Step, differing: Sequence[str] = ()) -> str:
    """The members that differ come first, so that a cut spares them."""
    held = step.text if step.tool is None else step.arguments
    if step.tool is None and differing:
        with suppress(ValueError, RecursionError):
            held = loads((step.text or "").encode())
    if isinstance(held, dict):
        names = sorted(held, key=lambda name: (name not in differing, name))
        held = ", ".join(f"{name}={_spelled(held[name])}" for name in names)
    return canonical_text(held) if step.tool is None else f"{step.tool}({canonical_text(held)})"


def step_kind(step: Step) -> str:
    return "call" if step.tool is not None else "result" if step.role == "tool" else step.role


def apart(texts: Sequence[str], length: int) -> list[str]:
    """Each cut to `length`. Long ones start near their first difference."""
    same = 0
    if len(set(texts)) == 2 and max(map(len, texts)) > length:
        same = sum(takewhile(bool, map(str.__eq__, *texts)))
    start = same - length // 3 if same > length // 2 else 0
    return [excerpt(("…" if start else "") + text[start:], length) for text in texts]


def reading(steps: Sequence[AlignedStep], divergence: int | None, rejoin: int | None, change: int | None) -> str:
    for side, other in (("baseline", "candidate"), ("candidate", "baseline")):
        if not any(getattr(step, other) for step in steps):
            return f"Only the {side} has a conversation."
    if divergence is None:
        return " ".join(_without_divergence(steps, change))
    sentences = [f"The runs diverge at step {divergence + 1}: {_parting(steps, divergence)}."]
    if rejoin is None:
        sentences.append("They do not rejoin.")
    else:
        again = next((at for at in range(rejoin, len(steps)) if steps[at].match == "diverged"), None)
        sentences.append(
            f"They rejoin at step {rejoin + 1}" + (f", and part again at step {again + 1}." if again else ".")
        )
    if change is not None:
        sentences.append(f"Before they diverge, {_subject(steps, change)} differs at step {change + 1}.")
    return " ".join(sentences)


def _without_divergence(steps: Sequence[AlignedStep], change: int | None) -> Iterator[str]:
    changed = [at for at, step in enumerate(steps) if step.match == "changed"]
    reworded = [at for at, step in enumerate(steps) if step.match == "reworded"]
    if not changed and not reworded:
        yield "The conversations are the same, apart from any ids, times and order of parallel calls."
        return
    has_calls = any(step.baseline and step.baseline.tool for step in steps)
    # Only a reader can tell whether other words ask for the same, so they are shown, and not vouched for.
    if (call := next((at for at in reworded if steps[at].differing), None)) is not None:
        yield f"Both runs call the same tools, with other words at step {call + 1}: {_parting(steps, call)}."
        reworded.remove(call)
    else:
        yield "Both runs take the same actions." if has_calls else "Neither run calls a tool."
    answer = final_answer(steps)
    if change is not None and change != answer:
        more = len(changed) - 1 - (answer in changed)
        subject = _subject(steps, change)
        others = f", as {'does' if more == 1 else 'do'} {counted(more, 'later step')}" if more else ""
        yield f"{subject[0].upper()}{subject[1:]} differs at step {change + 1}{others}."
    if answer in changed:
        is_alone = len(changed) == 1 and not reworded and call is None
        yield "Only the final answer differs." if is_alone else "The final answer differs."
    if reworded:
        first = "at" if len(reworded) == 1 else "the first at"
        also = "" if call is None else " also"
        yield f"The wording{also} differs in {counted(len(reworded), 'step')}, {first} step {reworded[0] + 1}."


def final_answer(steps: Sequence[AlignedStep]) -> int | None:
    """The last thing that the assistant does, if it is a message in both runs."""
    for at in reversed(range(len(steps))):
        kinds = [step_kind(step) for step in (steps[at].baseline, steps[at].candidate) if step]
        if {"assistant", "call"} & set(kinds):
            return at if kinds == ["assistant", "assistant"] else None
    return None


def _subject(steps: Sequence[AlignedStep], at: int) -> str:
    step = steps[at].baseline or steps[at].candidate
    assert step is not None
    if step.role != "tool":
        return f"the {excerpt(step.role, _VALUE_CHARS)}'s message"
    call = (steps[at - 1].baseline or steps[at - 1].candidate) if at else None
    return f"the result of {excerpt(call.tool, _VALUE_CHARS)}" if call and call.tool else "a tool's result"


def _parting(steps: Sequence[AlignedStep], at: int) -> str:
    old, new, differing = steps[at].baseline, steps[at].candidate, steps[at].differing
    if old and new and old.tool and old.tool == new.tool:
        both = old.arguments, new.arguments
        if differing and all(isinstance(each, dict) for each in both):
            named = [_moved(name, [each.get(name) for each in both]) for name in differing[:_ARGUMENTS_NAMED]]
            more = len(differing) - len(named)
            moved = ", ".join(named) + (f" and {more} more" if more else "")
        else:
            moved = _moved("arguments", both)
        return f"both call {excerpt(old.tool, _VALUE_CHARS)}, with {moved}"
    if old and new and old.text and new.text and old.role == new.role:
        return f"they write other actions, {_moved('in', [old.text, new.text])}"
    if old and new:
        return f"the baseline {_deed(old)}, and the candidate {_deed(new)}"
    side, other, step = ("baseline", "candidate", old) if old else ("candidate", "baseline", new)
    assert step is not None
    has_ended = not any(getattr(later, other) for later in steps[at:])
    return f"only the {side} {_deed(step)}" + (f", and the {other} has ended" if has_ended else "")


def _deed(step: Step) -> str:
    if step.tool is not None:
        return f"calls {excerpt(step.tool, _VALUE_CHARS)}"
    return "replies" if step.role == "assistant" else f"hears from the {excerpt(step.role, _VALUE_CHARS)}"


def _moved(name: str, values: Sequence[Any]) -> str:
    texts = ["(none)" if value is None else _spelled(value) for value in values]
    return f"{excerpt(name, _VALUE_CHARS)} {' → '.join(apart(texts, _VALUE_CHARS))}"


def _spelled(value: Any) -> str:
    return dumps(value).decode()


def step_lines(steps: Sequence[AlignedStep], places: Iterable[int], length: int) -> Iterator[tuple[str, str, str]]:
    """The step's number, whose it is, and what it says: one line if both runs have it alike, and else one for each."""
    for at in places:
        row = steps[at]
        held = {name: step for name, step in (("baseline", row.baseline), ("candidate", row.candidate)) if step}
        if row.match == "same" and row.baseline:
            held = {"both": row.baseline}
        texts = apart([step_text(step, row.differing) for step in held.values()], length)
        for (name, step), text in zip(held.items(), texts, strict=True):
            yield f"{_SIGNS[row.match]} {at + 1}", name, f"{step_kind(step)}: {text}"


def telling_steps(transcript: Transcript) -> list[int]:
    """The few that show how the runs part: what led there, the first that differ, where they rejoin, how they end."""
    steps, start, rejoin = transcript.steps, transcript.first_divergence, transcript.rejoins_at
    ending = next((at for at in reversed(range(len(steps))) if steps[at].match != "same"), None)
    places = [transcript.first_change, rejoin, ending if ending == len(steps) - 1 else None]
    if start is not None:
        places += range(max(start - 1, 0), min(start + _DIVERGING_STEPS, rejoin or len(steps)))
    elif transcript.first_change is None:
        places += [at for at, step in enumerate(steps) if step.match != "same"][:_DIVERGING_STEPS]
    return sorted({place for place in places if place is not None})
