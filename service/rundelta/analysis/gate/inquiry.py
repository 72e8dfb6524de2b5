"""What every check of a gate looks at."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rundelta.analysis.pair.comparison import BASELINE, CANDIDATE, Comparison, Subset
from rundelta.analysis.pair.findings import LISTED, pairs_of
from rundelta.model.columns.column import Flags, Indices
from rundelta.model.problems import counted, excerpt
from rundelta.replies.deltas import Delta
from rundelta.replies.gate import GateReason
from rundelta.replies.summary import Summary

_NAMED = 3


@dataclass
class Inquiry:
    comparison: Comparison
    group: Subset
    summary: Summary
    allowed: Collection[str]
    listed: int | None = LISTED  # How many keys a reason gives, or None for all.
    is_chosen_by_outcome: bool = False  # Of `group`.
    allow_as: str = "allow="  # How the user writes an allowance: as a parameter, or as a flag.

    @cached_property
    def rows(self) -> dict[str, Delta]:
        return {row.metric: row for row in self.summary.deltas}

    def if_meant(self, reason: str) -> str:
        return f"If that is meant, add {self.allow_as}{reason}."

    def pairs(self, flags: Flags) -> Indices:
        return pairs_of(self.comparison, flags, self.group)

    def keys(self, pairs: Indices) -> list[str]:
        """In the order of the files."""
        before, after = (self.comparison.positions(side, pairs) for side in (BASELINE, CANDIDATE))
        return self.comparison.key_texts(pairs[np.lexsort((after, before))[: self.listed]]) if len(pairs) else []

    def about(self, code: str, flags: Flags, what: str, then: str = "") -> Iterator[GateReason]:
        """A reason that names these cases, if there are any."""
        if len(pairs := self.pairs(flags)):
            keys = self.keys(pairs)
            names = ", ".join(excerpt(key, 60) for key in keys[:_NAMED])
            more = f" and {len(pairs) - _NAMED:,} more" if len(pairs) > _NAMED else ""
            yield GateReason(
                code, f"{counted(len(pairs), 'case')} {what}: {names}{more}. {then}".strip(), keys, len(pairs)
            )
