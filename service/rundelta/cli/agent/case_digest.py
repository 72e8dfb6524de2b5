"""One case for an agent, and the way to any value that was cut."""

from typing import Any

from rundelta.cli.agent.digests import FOR_ADVICE, Reply
from rundelta.cli.agent.fitting import REPLY_CHARACTERS, as_text, fitted, picked, size
from rundelta.cli.output import CommandFailed
from rundelta.model.problems import unknown_name


def case_digest(case: Reply, trial: int) -> Reply:
    digest = picked(case, "key", "status", "input", "output", "trials", "complete")
    digest["changed_fields"] = fitted([change["field"] for change in case["changes"]], 1000)
    if notes := [picked(note, "path", "author", "text", "metric", "score") for note in reversed(case["notes"])]:
        digest["notes"] = fitted(notes, 2000)
    items = _trial(case, trial)
    room = (REPLY_CHARACTERS - size(digest) - FOR_ADVICE) // 2
    digest |= {side: fitted(item, room) for side, item in items.items()}
    more = []
    if any(digest[side] is not item for side, item in items.items()):
        more.append('Values were cut at "…[". Read one whole with `field`, such as field="candidate.output".')
    if (count := max(map(len, case["items"].values()))) > 1:
        more.append(f"These items are trial={trial}; the case has trials 0 to {count - 1}.")
    return digest | ({"more": " ".join(more)} if more else {})


def value_digest(case: Reply, trial: int, field: str, offset: int) -> Reply:
    """One value as text, a window at a time."""
    value = _member(_trial(case, trial), field)
    text = value if isinstance(value, str) else as_text(value)
    window = text[offset : offset + REPLY_CHARACTERS]
    while size(window) > REPLY_CHARACTERS - 2 * FOR_ADVICE:  # JSON spells some characters with several.
        window = window[: len(window) * 9 // 10]
    end = offset + len(window)
    more = {"more": f"Call again with offset={end}."} if end < len(text) else {}
    return {"key": case["key"], "field": field, "length": len(text), "offset": offset, "text": window} | more


def _trial(case: Reply, trial: int) -> Reply:
    count = max(map(len, case["items"].values()))
    if trial >= count:
        raise CommandFailed(f"This case has no trial {trial}. Give a trial from 0 to {count - 1}.")
    return {side: items[trial] if trial < len(items) else None for side, items in case["items"].items()}


def _member(value: Any, path: str, above: str = "") -> Any:
    """A name may itself hold a dot, so the longest that fits is taken."""
    members = dict(enumerate(value)) if isinstance(value, list) else value if isinstance(value, dict) else {}
    for name in sorted(members, key=lambda name: -len(str(name))):
        if path == str(name):
            return members[name]
        if path.startswith(f"{name}."):
            return _member(members[name], path.removeprefix(f"{name}."), f"{above}{name}.")
    raise CommandFailed(str(unknown_name("field", above + path, [f"{above}{name}" for name in members])))
