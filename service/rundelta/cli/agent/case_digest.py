"""One case for an agent, and the way to any value that was cut."""

from typing import Any

import msgspec

from rundelta.cli.agent.digests import FOR_ADVICE, Reply
from rundelta.cli.agent.fitting import REPLY_CHARACTERS, as_text, fitted, picked, size
from rundelta.cli.output import CommandFailed
from rundelta.model.jsontext import leading_rows
from rundelta.model.problems import unknown_name
from rundelta.replies.text.transcripts import step_lines, telling_steps
from rundelta.replies.transcripts import Transcript

_STEP_CHARS = 300
_STEPS_AT_ONCE = 20


def case_digest(case: Reply) -> Reply:
    digest = picked(case, "key", "status", "input", "output", "trials", "complete")
    digest["changed_fields"] = fitted([change["field"] for change in case["changes"]], 1000)
    if notes := [picked(note, "path", "author", "text", "metric", "score") for note in reversed(case["notes"])]:
        digest["notes"] = fitted(notes, 2000)
    if case["answers"]:
        digest["answers"] = fitted(case["answers"], 1500)
    items, more = _shown_items(case), []
    if (count := max(map(len, case["items"].values()))) > 1:
        digest["shown"] = fitted(case["shown"], 600)
        digest.pop("output", None)  # It is the first trial's.
        more.append(f"The items are the trials in `shown`; the case has trials 0 to {count - 1}.")
    if case["transcript"]:
        transcript = msgspec.convert(case["transcript"], Transcript)
        lines = fitted(_lines(transcript, telling_steps(transcript), _STEP_CHARS), 4000)
        digest["conversation"] = {"reading": transcript.reading, "length": len(transcript.steps), "steps": lines}
        more.append("Read more of the conversation with `step`.")
        for side, field in zip(list(items), transcript.fields, strict=True):
            if field and (chat := field.rpartition(".")[0]) in items[side]:
                items[side] = items[side] | {chat: "…[the conversation]"}
    room = (REPLY_CHARACTERS - size(digest) - FOR_ADVICE) // 2
    digest |= {side: fitted(item, room) for side, item in items.items()}
    if any(digest[side] is not item for side, item in items.items()):
        more.insert(0, 'Values were cut at "…[". Read one whole with `field`, such as field="candidate.output".')
    return digest | ({"more": " ".join(more)} if more else {})


def steps_digest(case: Reply, first: int) -> Reply:
    """The aligned conversations from one step on, counted from 1 as `reading` does."""
    if not case["transcript"]:
        raise CommandFailed("This case has no conversation. Leave `step` out.")
    transcript = msgspec.convert(case["transcript"], Transcript)
    count = len(transcript.steps)
    if first > count:
        raise CommandFailed(f"This conversation has no step {first}. Give a step from 1 to {count}.")
    room = REPLY_CHARACTERS - 2 * FOR_ADVICE
    rows = (fitted(_lines(transcript, [at], 1500), room // 2) for at in range(first - 1, count)[:_STEPS_AT_ONCE])
    held = leading_rows(rows, room, size)
    more = {"more": f"Call again with step={first + len(held)}."} if first + len(held) <= count else {}
    return {"key": case["key"], "length": count, "steps": [line for lines in held for line in lines]} | more


def _lines(transcript: Transcript, places: list[int], length: int) -> list[str]:
    return [" ".join(line) for line in step_lines(transcript.steps, places, length)]


def value_digest(case: Reply, field: str, offset: int) -> Reply:
    """One value as text, a window at a time."""
    value = _member(_shown_items(case), field)
    text = value if isinstance(value, str) else as_text(value)
    window = text[offset : offset + REPLY_CHARACTERS]
    while size(window) > REPLY_CHARACTERS - 2 * FOR_ADVICE:  # JSON spells some characters with several.
        window = window[: len(window) * 9 // 10]
    end = offset + len(window)
    more = {"more": f"Call again with offset={end}."} if end < len(text) else {}
    return {"key": case["key"], "field": field, "length": len(text), "offset": offset, "text": window} | more


def _shown_items(case: Reply) -> Reply:
    trials = {side: shown["trial"] for side, shown in case["shown"].items()}
    return {side: None if trial is None else case["items"][side][trial] for side, trial in trials.items()}


def _member(value: Any, path: str, above: str = "") -> Any:
    """A name may itself hold a dot, so the longest that fits is taken."""
    members = dict(enumerate(value)) if isinstance(value, list) else value if isinstance(value, dict) else {}
    for name in sorted(members, key=lambda name: -len(str(name))):
        if path == str(name):
            return members[name]
        if path.startswith(f"{name}."):
            return _member(members[name], path.removeprefix(f"{name}."), f"{above}{name}.")
    raise CommandFailed(str(unknown_name("field", above + path, [f"{above}{name}" for name in members])))
