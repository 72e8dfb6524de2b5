"""Which fields hold a case's conversation, and which output an expected answer is for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rundelta.meaning.cases.descriptions import line_fields
from rundelta.meaning.fields.conversations import OUTPUT, STEPS, SYSTEM
from rundelta.meaning.names.fields import leaf_name
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.values import canonical_text
from rundelta.model.field_paths import is_within
from rundelta.model.jsontext import Item


@dataclass(frozen=True)
class Conversations:
    """Each list has the baseline's, then the candidate's."""

    fields: list[str | None]
    steps: list[list[Item]]
    given: list[str]  # What the run was told outside its steps.


def conversations_of(runs: Sequence[RunReading], items: Sequence[Item]) -> Conversations | None:
    """Of flat items. Of several, the longest that differs. One that is only a prompt is no conversation."""
    held = [
        {field: item[field] for field in run.roles.fields("steps") if _is_acted_in(field, item)}
        for run, item in zip(runs, items, strict=True)
    ]

    def worth(field: str) -> tuple[bool, bool, int]:
        before, after = (each.get(field, []) for each in held)
        return before != after, bool(before and after), len(before) + len(after)

    fields = [max(sorted(each), key=worth, default=None) for each in held]
    steps: list[list[Item]] = [each[field] if field else [] for each, field in zip(held, fields, strict=True)]
    before, after = steps
    is_prompt = not before or (before[-1]["role"] == "user" and not any("tool" in step for step in before))
    if before == after and is_prompt:
        return None
    given = ["\n".join(_told(runs[side], items[side], items[1 - side])) for side in (0, 1)]
    return Conversations(fields, steps, given)


def _is_acted_in(field: str, item: Item) -> bool:
    """A run may mix conversations with objects that have a `steps` of their own."""
    steps = item.get(field)
    if not isinstance(steps, list) or not isinstance(item.get(field.removesuffix(f".{STEPS}")), list | str):
        return False
    return any(step["role"] == "assistant" for step in steps)


def _told(run: RunReading, item: Item, other: Item) -> Iterator[str]:
    """Its prompts, and what both runs say of the case. Any other field may only record what the agent did."""
    for field in run.roles.fields("key", "input", "expected", "other", "metadata"):
        is_prompt = run.roles.of(field) == "input" or leaf_name(field) in (SYSTEM, "system_prompt")
        if (text := canonical_text(item.get(field))) and (is_prompt or text == canonical_text(other.get(field))):
            yield text


def answer_fields(runs: Sequence[RunReading]) -> list[tuple[str, str]]:
    """Each expected field with its output: `expected.city` with `output.city`, or else the first with the main one."""
    for run in reversed(runs):
        if run.roles.matched:
            return [run.roles.matched]
        expected, main = run.roles.fields("expected"), line_fields(run, "output")
        # A reference conversation is answered by its last message.
        for chat in run.roles.chats.intersection(expected):
            expected = [field for field in expected if field == f"{chat}.{OUTPUT}" or not is_within(field, chat)]
        holder = f"{main[0].partition('.')[0]}." if main else None
        outputs = {
            field.removeprefix(holder): field for field in run.profile.fields if holder and field.startswith(holder)
        }
        if alike := [(field, outputs[inner]) for field in expected if (inner := field.partition(".")[2]) in outputs]:
            return alike
        if expected and main:
            return [(expected[0], main[0])]
    return []
