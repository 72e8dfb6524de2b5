"""What each field of one run is for: verdict, metric, input, output, or noise."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import leaf_name, rank_in
from rundelta.model.field_paths import is_within
from rundelta.model.metrics import Metric

# In the order in which a person reads a case.
Role = Literal[
    "key", "trial", "input", "expected", "output", "verdict", "status", "metric", "unit", "reason", "error",
    "judge_error", "skip", "steps", "other", "metadata", "volatile",
]  # fmt: skip


@dataclass(frozen=True)
class Guess:
    role: Role
    why: str


@dataclass(frozen=True)
class Roles:
    guesses: Mapping[str, Guess]
    metrics: Mapping[str, Metric]  # By field.
    chats: frozenset[str]  # The fields that hold conversations.
    matched: tuple[str, str] | None = None  # The gold label and the prediction, if their being equal is the verdict.

    def of(self, field: str) -> Role | None:
        return self.guesses[field].role if field in self.guesses else None

    def fields(self, *roles: Role) -> list[str]:
        return [name for name, guess in self.guesses.items() if guess.role in roles]

    def rank(self, role: Role, field: str) -> float:
        """A conversation may hold the question inside a template, so a field of its own comes first."""
        known, chat = _NAMES_OF[role], field.rpartition(".")[0]
        return (
            min(rank_in(known, chat), known.index(_CHAT_RANKS[role]) - 0.5)
            if chat in self.chats
            else rank_in(known, field)
        )

    def best(self, role: Role) -> list[str]:
        """The fields under the likeliest name for a role: `input.question` and `input.locale`, but not `prompt`."""
        ranked = {name: self.rank(role, name) for name in self.fields(role)}
        return [name for name, rank in ranked.items() if rank == min(ranked.values())]

    def about(self, score: str, role: Role) -> list[str]:
        """The fields that belong to one score, as `tone.reason` and `tone_reason` do to `tone` and `tone.value`."""
        is_wrapped = "." in score and leaf_name(score) in ("value", "score", "passed")
        owner = score.rpartition(".")[0] if is_wrapped else score
        return [field for field in self.fields(role) if is_within(field, owner) or field.startswith(owner + "_")]

    @property
    def verdicts(self) -> list[str]:
        """The fields that must all pass."""
        return [self.matched[1]] if self.matched else self.fields("verdict")

    @property
    def scores(self) -> list[Metric]:
        return [metric for metric in self.metrics.values() if metric.kind == "quality"]


_CHAT_RANKS = {"input": "prompt", "output": "result", "reason": "message"}
_NAMES_OF: dict[Role, tuple[str, ...]] = {"input": names.INPUTS, "output": names.OUTPUTS, "reason": names.REASONS}
