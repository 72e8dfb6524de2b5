"""What an item that went wrong says, and what became of its output. Items are as `flat_items` gives them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

from rundelta.meaning.cases.descriptions import failed_checks, first_text, stated_reason
from rundelta.meaning.explain.facets import FILLERS, as_list
from rundelta.meaning.names.fields import leaf_name
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.values import canonical_text
from rundelta.model.field_paths import ancestors
from rundelta.model.jsontext import Item, loads

OutputChange = Literal["empty", "cut_short", "invalid_json", "tool_not_called"]

_STOPS = ("finish_reason", "stop_reason", "done_reason")
_AT_THE_LIMIT = ("length", "max_tokens", "max_output_tokens", "model_length")
_STEP_LISTS = ("steps", "trajectory")
_TOOL_LISTS = ("tool_calls", "tools_called", "tools_used", "called_tools", "function_calls", *_STEP_LISTS)
_ENDED = re.compile(r"[.!?\u3002\uff01\uff1f}\]`][\"'\u201d\u2019)*]*$")
_FEWEST_WORDS = 4
_FENCED = re.compile(r"```(?:json)?\s*(.*?)\s*```", re.DOTALL)
_NEVER_LAST = FILLERS - set("it this that is are was were be been has have had do does did".split())  # noqa: SIM905


def reason_text(run: RunReading, item: Item, scores: Sequence[str]) -> str | None:
    """Else the names of the checks that it failed."""
    checks, reason = failed_checks(run, item)
    failed = [field for field in run.verdict_fields if item.get(field) is False]
    return reason or stated_reason(run, item, [*scores, *failed]) or (checks and f"Fails {checks}")


def error_text(run: RunReading, item: Item) -> str:
    """A flag or a code has no text of its own, and is given under its field's name."""
    errors = run.roles.fields("error", "judge_error")
    by_detail = sorted(errors, key=lambda field: (-len(canonical_text(item.get(field))), field))
    flags = (f"{field}: {canonical_text(item[field])}" for field in by_detail if item.get(field))
    said = first_text(item, by_detail) or first_text(item, run.roles.fields("reason")) or next(flags, None)
    return said or first_text(item, run.roles.fields("status", "verdict")) or "An error with no text"


class OutputReader:
    def __init__(self, runs: Sequence[RunReading]) -> None:
        fields = sorted({field for run in runs for field in run.profile.fields})
        self._stops = [field for field in fields if leaf_name(field) in _STOPS]
        self._outputs = sorted({field for run in runs for field in run.roles.fields("output")} - {*self._stops})
        self._main = sorted({field for run in runs for field in run.roles.best("output")} - {*self._stops})
        expected = {field for run in runs for field in run.roles.fields("expected", "input")}
        self._calls = [field for field in fields if leaf_name(field) in _TOOL_LISTS and field not in expected]

    def changes(self, before: Item, after: Item) -> Iterator[tuple[OutputChange, str]]:
        """Each with the tool's name, where it is about one."""
        for tool in sorted(self._tools(before) - self._tools(after)):
            yield "tool_not_called", tool
        texts = {f: [canonical_text(item.get(f)).strip() for item in (before, after)] for f in self._outputs}
        was_there, is_there = (any(texts[field][side] for field in self._main) for side in (0, 1))
        is_stopped = self._is_stopped(after) and not self._is_stopped(before)
        if was_there and not is_there:
            yield "empty", ""
            return
        if is_stopped or any(_is_cut(*texts[field]) for field in self._main):
            yield "cut_short", ""
        # An object is split into fields, so its own name holds something only where it is no object.
        objects = {parent for field, (old, _) in texts.items() if old for parent in ancestors(field)}
        changed = ((field, old, new) for field, (old, new) in texts.items() if new not in ("", old))
        if any(not _is_json(new) if field in objects else _broke_json(old, new) for field, old, new in changed):
            yield "invalid_json", ""

    def _is_stopped(self, item: Item) -> bool:
        return any(canonical_text(item.get(field)).strip().lower() in _AT_THE_LIMIT for field in self._stops)

    def _tools(self, item: Item) -> set[str]:
        found = (
            _tool_name(each, is_a_call=leaf_name(field) not in _STEP_LISTS)
            for field in self._calls
            for each in as_list(item.get(field))
        )
        return {name for name in found if name and isinstance(name, str)}


def _tool_name(step: Any, is_a_call: bool) -> Any:
    """Among steps of all sorts, only one that says `tool` is a call."""
    own = step.get("function", step) if isinstance(step, dict) else step
    if isinstance(own, dict):
        return own.get("tool") or own.get("tool_name") or (is_a_call and own.get("name"))
    return is_a_call and own


def _is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return text.startswith(("{", "[")) and loads(text.encode()) is not None
    return False


def _broke_json(before: str, after: str) -> bool:
    """Whatever read JSON in a code fence before reads it with or without one now."""
    if _FENCED.fullmatch(before):
        before, after = (found[1] if (found := _FENCED.fullmatch(text)) else text for text in (before, after))
    return _is_json(before) and not _is_json(after)


def _is_cut(before: str, after: str) -> bool:
    """It stops in mid-sentence, and is either the beginning of what it was or far shorter than a finished text."""
    after = after.removesuffix("...").removesuffix("\u2026")
    if not after or len(before) < 20 or len(after) > 0.9 * len(before) or _ENDED.search(after[-10:]):
        return False
    # A refusal, a list or a query may well end without a full stop, so that alone shows nothing.
    line, was_ended = after[-1000:].rpartition("\n")[2], bool(_ENDED.search(before[-10:]))
    is_hanging = line.endswith(",") or line.rpartition(" ")[2] in _NEVER_LAST
    if before.startswith(after):
        is_in_a_word = before[len(after) - 1 : len(after) + 1].isalpha()
        return is_in_a_word or _is_json(before) or (len(after) >= 10 and (was_ended or is_hanging))
    is_prose = len(after.split(maxsplit=_FEWEST_WORDS)) > _FEWEST_WORDS
    has_stops = after[-1].isalpha() and bool(re.search(r"[^\W\d][.!?] ", line))
    return is_prose and (is_hanging or has_stops) and len(after) < 0.6 * len(before) and was_ended
