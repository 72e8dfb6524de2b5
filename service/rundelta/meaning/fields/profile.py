"""What a run's fields hold, summed over its blocks, and the type that each is taken to have."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

from rundelta.meaning.names.fields import names_a_label, names_a_text
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.columns.values import Kind
from rundelta.model.field_paths import ancestors

FieldType = Literal["number", "boolean", "text", "composite", "empty"]


@dataclass(frozen=True)
class Profile:
    items: int
    fields: Mapping[str, FieldStats]
    folded: frozenset[str]
    from_table: bool  # The format holds only text, so a column's values decide its type.

    @classmethod
    def of(
        cls, items: int, blocks: Iterable[Mapping[str, FieldStats]], folded: Iterable[str], from_table: bool
    ) -> Self:
        merged: dict[str, FieldStats] = {}
        for block in blocks:
            for name, stats in block.items():
                merged[name] = merged[name].merged(stats) if name in merged else stats
        whole = frozenset(folded)
        above = {name: ancestors(name) for name in merged}
        parents = {parent for chain in above.values() for parent in chain}
        kept = [
            name
            for name, stats in merged.items()
            if whole.isdisjoint(above[name]) and (stats.present or name in whole or name not in parents)
        ]
        return cls(items, {name: merged[name] for name in kept}, whole, from_table)

    @cached_property
    def types(self) -> dict[str, FieldType]:
        return {name: self._type_of(name, stats) for name, stats in self.fields.items()}

    @cached_property
    def spelled_fields(self) -> frozenset[str]:
        """The columns of a table whose texts stand for numbers or booleans."""
        return frozenset(name for name, kind in self.types.items() if self.from_table and kind != "text")

    def is_constant(self, name: str) -> bool:
        """Whether each of several items holds the same value."""
        stats = self.fields[name]
        if self.items < 2 or stats.present != self.items:
            return False
        if name in self.spelled_fields and not stats.kinds[Kind.WIDE_INTEGER]:
            return stats.filled == self.items and stats.low == stats.high
        return stats.only_digest is not None

    def _type_of(self, name: str, stats: FieldStats) -> FieldType:
        if name in self.folded or stats.kinds[Kind.COMPOSITE] * 2 > stats.filled:
            return "composite"
        if not stats.filled:
            return "text" if stats.present else "empty"
        if self.from_table:
            if stats.numeric == stats.filled and not _needs_its_spelling(name, stats):
                return "number"
            return "boolean" if stats.boolean == stats.filled else "text"
        if stats.count(Kind.NUMBER, Kind.WIDE_INTEGER) * 2 > stats.filled:
            return "number"
        if stats.numeric == stats.filled and not (names_a_label(name) or names_a_text(name)):
            return "number"
        return "boolean" if stats.kinds[Kind.BOOLEAN] * 2 > stats.filled else "text"


def _needs_its_spelling(name: str, stats: FieldStats) -> bool:
    """Version 1.10 is not 1.1, and the answer "$18" is not the answer "18"."""
    is_adorned = any(stats.marks)
    return (stats.padded or is_adorned) if names_a_label(name) else (is_adorned and names_a_text(name))
