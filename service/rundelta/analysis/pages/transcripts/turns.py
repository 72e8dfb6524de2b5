"""Groups a conversation's steps into what is aligned: one action, the remarks before it, and its result."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rundelta.model.jsontext import Item


@dataclass(slots=True)
class Turn:
    """Each int but `batch` is a place among the steps."""

    action: int
    kind: tuple[str, str | None]  # Who acts, and with which tool.
    batch: int  # Shared by calls that were made together, and so have no order.
    remarks: list[int]
    result: int | None = None

    @property
    def is_call(self) -> bool:
        return self.kind[1] is not None


def turns_of(steps: Sequence[Item]) -> list[Turn]:
    turns: list[Turn] = []
    remarks: list[int] = []
    unanswered: deque[Turn] = deque()
    for place, step in enumerate(steps):
        goes_on = place + 1 < len(steps) and steps[place + 1]["role"] == "assistant"
        if step["role"] == "tool" and unanswered:
            unanswered.popleft().result = place
        elif step["role"] == "assistant" and "tool" not in step and goes_on:
            remarks.append(place)
        else:
            joins = bool(step.get("parallel") and unanswered)
            turns.append(Turn(place, (step["role"], step.get("tool")), turns[-1].batch if joins else place, remarks))
            remarks = []
            if "tool" in step:
                unanswered = unanswered if joins else deque()
                unanswered.append(turns[-1])
    return turns


def reordered(turns: Sequence[Turn], order: Sequence[int]) -> list[Turn]:
    """For parallel calls. What was said before them stays before them all."""
    return [replace(turns[place], remarks=was.remarks) for place, was in zip(order, turns, strict=True)]
