"""One run's items under one set of settings."""

import re
from collections.abc import Callable, Hashable
from enum import IntEnum
from functools import cached_property
from typing import TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from rundelta.meaning.fields.shared_names import RenamedTable, as_spelled_in
from rundelta.meaning.fields.table import Table
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import leaf_name
from rundelta.meaning.roles import Roles, assign_roles
from rundelta.meaning.verdicts import FAILING, PASSING, status_word
from rundelta.model.columns.column import Column, Flags, Floats, Indices
from rundelta.model.columns.values import Kind, text_digest
from rundelta.model.memo import Memo
from rundelta.model.settings import Settings

T = TypeVar("T")

# Many runners put a failed assertion's message in `error`. That is a failure, not a mishap.
_FAILED_ASSERTION = re.compile(r"\W*(assert|expected\b|expect\(|(wrong|incorrect) (answer|output|result))", re.I)


_SCORE = ("quality", "higher")


class Mishap(IntEnum):
    NONE = 0
    SKIP = 1
    ERROR = 2


class Side:
    def __init__(self, table: Table, declared: Settings, hints: Settings, memo: Memo) -> None:
        self.table = table
        self.profile = table.profile
        declared = as_spelled_in(self.profile, declared)
        if isinstance(table, RenamedTable):
            hints = as_spelled_in(self.profile, hints)
        self.declared, self.hints = declared, hints
        self.settings = declared.over(hints)
        self.memo = memo
        self.identity = (table.identity, msgspec.json.encode((declared, hints)))
        self.roles: Roles = self.remember("roles", lambda: assign_roles(self.profile, declared, hints))

    def remember(self, name: Hashable, compute: Callable[[], T]) -> T:
        return self.memo.get((self.identity, name), compute)

    def beside(self, other: "Side") -> "Side":
        """This run, without a verdict that the two runs together show to be none."""
        if self._only_says_it_ran and other._only_says_it_ran:
            return self._without_verdict(self.verdict_fields)
        # A score may be 0 or 1 in this run only by chance.
        field = self.hints.pass_field
        is_chance = not other.verdict_fields and self.hints.primary in other.roles.metrics
        if not (field and self.hints.passes_by_score and is_chance):
            return self
        return self._without_verdict([field])

    def _without_verdict(self, fields: list[str]) -> "Side":
        roles = self.hints.roles | dict.fromkeys(fields, "volatile")
        return Side(
            self.table, self.declared, msgspec.structs.replace(self.hints, pass_field=None, roles=roles), self.memo
        )

    @property
    def _only_says_it_ran(self) -> bool:
        """`ok` is always true beside a score, `success` beside one of 0 or 1, or `failed` is 0 beside a timing."""
        fields, stats = self.verdict_fields, self.profile.fields
        if self.settings.pass_field or not fields:
            return False
        if leaf_name(fields[0]) == "failed" and stats[fields[0]].numeric and stats[fields[0]].high == 0:
            return any(metric.kind == "latency" for metric in self.roles.metrics.values())
        if not all(leaf_name(field) in names.WEAK_VERDICTS and stats[field].low == 1 for field in fields):
            return False
        scores = [name for name, each in self.roles.metrics.items() if (each.kind, each.direction) == _SCORE]
        return bool(scores) and (leaf_name(fields[0]) == "ok" or stats[scores[0]].is_binary)

    @cached_property
    def verdict_fields(self) -> list[str]:
        return self.roles.fields("verdict")

    def mishaps(self) -> NDArray[np.uint8]:
        """For each item, whether an error or a skip took the place of its result."""
        return self.remember("mishaps", self._find_mishaps)

    def verdicts(self) -> Floats:
        """1 for a pass, 0 for a failure, NaN for neither."""
        verdicts = self._stated_verdicts().astype(np.float64)
        verdicts[(verdicts < 0) | (self.mishaps() != Mishap.NONE)] = np.nan
        return verdicts

    def numbers(self, field: str) -> Floats:
        """A field's numeric reading, with words such as PASS and no as 1 and 0."""
        column = self.table.column(field)
        numbers = column.numbers()
        stats = self.profile.fields.get(field)
        # Among latencies or marks out of ten, "failed" is no measurement and certainly not a zero.
        if stats and stats.kinds[Kind.TEXT] and (field in self.verdict_fields or self._may_be_worded(field)):
            numbers = np.where(self.holds(field, column, PASSING), 1.0, numbers)
            numbers[self.holds(field, column, FAILING)] = 0.0
        return numbers

    def holds(self, field: str, column: Column, known: frozenset[str]) -> Flags:
        """The items in which the field is one of the known words, however it is spelled."""
        words = self.profile.fields[field].words
        if words is None and self.roles.of(field) in ("verdict", "metric"):
            words = self.remember(("words", field), lambda: tuple(self.table.texts(field, _one_row_a_word(column))))
        wanted = [text_digest(word) for word in words or () if status_word(word) in known and not _is_numeral(word)]
        return np.isin(column.digests(), np.array(wanted, np.uint64)) if wanted else np.zeros(len(column), np.bool_)

    def _may_be_worded(self, field: str) -> bool:
        stats = self.profile.fields[field]
        return stats.low is None or stats.is_binary

    def _stated_verdicts(self) -> NDArray[np.int8]:
        def find() -> NDArray[np.int8]:
            passed = np.zeros(self.table.count, np.bool_)
            failed = np.zeros(self.table.count, np.bool_)
            for field in self.verdict_fields:
                numbers = self.numbers(field)
                is_inverted = leaf_name(field) == "failed"
                passed |= numbers == (not is_inverted)
                failed |= numbers == is_inverted
            return np.where(failed, 0, np.where(passed, 1, -1)).astype(np.int8)

        return self.remember("verdicts", find)

    def _find_mishaps(self) -> NDArray[np.uint8]:
        mishaps = np.zeros(self.table.count, np.uint8)
        errored = np.zeros(self.table.count, np.bool_)
        explained = np.zeros(self.table.count, np.bool_)
        for field in self.roles.fields("error"):
            is_set = self._is_set(field)
            errored |= is_set
            if self.profile.types[field] == "text":
                rows = np.flatnonzero(is_set & (self._stated_verdicts() == 0))
                texts = self.table.texts(field, rows)
                explained[rows] |= np.array([bool(_FAILED_ASSERTION.match(text)) for text in texts], np.bool_)
        mishaps[errored & ~explained] = Mishap.ERROR
        for field in self.roles.fields("status", "verdict"):
            if self.profile.fields[field].kinds[Kind.TEXT]:
                column = self.table.column(field)
                # A status that tells FAIL from ERROR knows better than a message does.
                if field in self.verdict_fields:
                    mishaps[self.holds(field, column, names.FAIL_WORDS) & self._has_only_messages] = Mishap.NONE
                elif not self.verdict_fields:
                    mishaps[self.holds(field, column, frozenset(("failed", "failure"))) & self._ran_too(field)] = (
                        Mishap.ERROR
                    )
                mishaps[self.holds(field, column, names.ERROR_WORDS)] = Mishap.ERROR
                mishaps[self.holds(field, column, names.SKIP_WORDS)] = Mishap.SKIP
        for field in self.roles.fields("skip"):
            mishaps[self._is_set(field)] = Mishap.SKIP
        return mishaps

    @property
    def _has_only_messages(self) -> bool:
        return all(self.profile.types[field] != "boolean" for field in self.roles.fields("error"))

    def _ran_too(self, field: str) -> bool:
        """Beside "completed" or "success", "failed" is about the call and not about the answer."""
        return any(status_word(word) not in FAILING for word in self.profile.fields[field].words or ())

    def _is_set(self, field: str) -> Flags:
        column = self.table.column(field)
        is_off = self.holds(field, column, frozenset(("no", "n", "ok"))) | (column.numbers() == 0)
        is_set: Flags = column.present() & ~column.holds(Kind.BLANK_WORD) & ~is_off
        return is_set


def _is_numeral(word: str) -> bool:
    return any(map(str.isdigit, word))


def _one_row_a_word(column: Column) -> Indices:
    rows = np.flatnonzero(column.holds(Kind.TEXT, Kind.BOOLEAN_WORD))
    firsts: Indices = rows[np.unique(column.digests()[rows], return_index=True)[1]]
    return firsts
