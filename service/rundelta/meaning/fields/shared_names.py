"""Takes `Latency MS` in one run and `latency_ms` in another for the same field."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from rundelta.meaning.fields.profile import Profile
from rundelta.meaning.fields.table import Shorten, Table
from rundelta.meaning.names.fields import names_a_text
from rundelta.model.columns.column import Column, Indices
from rundelta.model.field_paths import ancestors
from rundelta.model.jsontext import Item
from rundelta.model.settings import BY_POSITION, NO_SETTINGS, Settings

# A gap between two digits counts: top_1_5 is not top_15.
_SPACING = re.compile(r"(?<![0-9])[\s_()\[\]-]+|[\s_()\[\]-]+(?![0-9])")


def loose_name(path: str) -> str:
    return _SPACING.sub("", unicodedata.normalize("NFKC", path).casefold())


def with_shared_names(tables: Sequence[Table]) -> list[Table]:
    """The tables, with one spelling for each field: one in lower case if there is any, else the last table's."""
    if all(table.profile.fields.keys() == tables[0].profile.fields.keys() for table in tables):
        return list(tables)
    spellings = [_spellings(table.profile.fields) for table in tables]
    renames: list[dict[str, str]] = [{} for _ in tables]
    for loose in {loose for each in spellings for loose in each}:
        found = [each[loose] for each in reversed(spellings) if loose in each]
        # The keys inside an output are part of the answer, and a run that has both spellings tells them apart.
        if any(len(paths) > 1 or names_a_text(paths[0].rpartition(".")[0]) for paths in found):
            continue
        chosen = min((_last_part(paths[0]) for paths in found), key=lambda part: (part != part.lower(), " " in part))
        for own, rename in zip(spellings, renames, strict=True):
            rename.update({path: chosen for path in own.get(loose, ()) if _last_part(path) != chosen})
    return [RenamedTable(table, rename) if rename else table for table, rename in zip(tables, renames, strict=True)]


def as_spelled_in(table: Table, settings: Settings) -> Settings:
    """The settings, with each field that they name spelled as the table spells it."""
    if settings == NO_SETTINGS:
        return settings
    spellings = _spellings(table.profile.fields)
    renamed = {stored_name(table, field): field for field in table.profile.fields}

    def own(name: str) -> str:
        paths = spellings.get(loose_name(name), ())
        return paths[0] if len(paths) == 1 else renamed.get(name, name)

    named = {name: getattr(settings, name) for name in ("pass_field", "trial", "primary", "samples", "cluster")}
    return replace(
        settings,
        key=settings.key if settings.key in (None, BY_POSITION) else tuple(map(own, settings.key or ())),
        ignore=tuple(map(own, settings.ignore)),
        metrics={own(name): setting for name, setting in settings.metrics.items()},
        roles={own(name): role for name, role in settings.roles.items()},
        **{name: own(field) for name, field in named.items() if field},
    )


def stored_name(table: Table, field: str) -> str:
    """What the run's own file calls a field."""
    return stored_name(table.inner, table.stored.get(field, field)) if isinstance(table, RenamedTable) else field


def _spellings(fields: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for path in dict.fromkeys(path for field in fields for path in (*ancestors(field), field)):
        found[loose_name(path)].append(path)
    return found


def _last_part(path: str) -> str:
    return path.rpartition(".")[2]


class RenamedTable:
    """A Table. `renames` gives, for a field or an object above one, the new last part."""

    def __init__(self, table: Table, renames: Mapping[str, str]) -> None:
        self.inner = table
        self._renames = renames
        self._holders = {parent for path in renames for parent in ancestors(path)}
        self.stored = {
            self._renamed(path): path for field in table.profile.fields for path in (*ancestors(field), field)
        }
        self.count = table.count

    @cached_property
    def identity(self) -> Hashable:
        return self.inner.identity, tuple(sorted(self._renames.items()))

    @cached_property
    def profile(self) -> Profile:
        stored = self.inner.profile
        fields = {self._renamed(name): stats for name, stats in stored.fields.items()}
        return Profile(stored.items, fields, frozenset(map(self._renamed, stored.folded)), stored.from_table)

    def column(self, field: str, folded: frozenset[str] = frozenset()) -> Column:
        stored_folded = frozenset(self.stored.get(name, name) for name in folded)
        return self.inner.column(self.stored.get(field, field), stored_folded)

    def column_at(self, field: str, rows: Indices) -> Column:
        return self.inner.column_at(self.stored.get(field, field), rows)

    def texts(self, field: str, rows: Indices, shorten: Shorten = str) -> list[str]:
        return self.inner.texts(self.stored.get(field, field), rows, shorten)

    def fitting(self, rows: Sequence[int]) -> int:
        return self.inner.fitting(rows)

    def items(self, rows: Sequence[int]) -> list[Item]:
        return [self._with_new_names(item, "") for item in self.inner.items(rows)]

    def bodies(self, start: int = 0) -> Iterator[list[bytes]]:
        """Under the stored names: only their values are searched."""
        return self.inner.bodies(start)

    def _renamed(self, name: str, prefix: str = "") -> str:
        parts = name.split(".")
        paths = (prefix + ".".join(parts[: end + 1]) for end in range(len(parts)))
        return ".".join(self._renames.get(path, part) for path, part in zip(paths, parts, strict=True))

    def _with_new_names(self, members: Item, prefix: str) -> Item:
        return {self._renamed(name, prefix): self._inner(value, prefix + name) for name, value in members.items()}

    def _inner(self, value: Any, path: str) -> Any:
        if path not in self._holders or not isinstance(value, dict | list):
            return value
        if isinstance(value, dict):
            return self._with_new_names(value, path + ".")
        # In a list of scores, each `name` is a field's name.
        return [
            each | {"name": self._renamed(each["name"], path + ".")}
            if isinstance(each, dict) and isinstance(each.get("name"), str)
            else each
            for each in value
        ]
