"""Judges a run that has no verdict by whether each prediction equals its gold label."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from rundelta.meaning.fields.table import Table, each_flat_item, spaced_rows
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import leaf_name, rank_in
from rundelta.model.columns.column import Digests, Floats, Indices, distinct
from rundelta.model.columns.values import Kind, canonical_text, hash_text, number_text, text_cell
from rundelta.model.settings import Settings

MOST_WORDS = 4
# So many must be right to show that the two fields are written in the same way.
_LEAST_EQUAL = 0.25
LONGEST_LABEL = 4096
_PREDICTED = re.compile(r"(?:pred|predicted)_(.+)|(.+)_(?:pred|predicted|prediction)")


@dataclass(frozen=True)
class Spellings:
    """A field's distinct texts, and each item's place among them. No value is an empty text."""

    texts: list[str]
    places: Indices

    @classmethod
    def of(cls, table: Table, field: str) -> Self:
        rows, places = representatives(table.column(field).digests())
        return cls(table.texts(field, rows, _abridged), places.astype(np.int32))

    def coded(self, codes: Mapping[str, int], unknown: int = -1) -> Indices:
        """Each item's code, given one for each plain label."""
        return np.array([codes.get(plain_label(text), unknown) for text in self.texts], np.int32).take(self.places)


def _abridged(text: str) -> str:
    """Of a long answer, its start and what tells it from others. Two that are one plain label stay so."""
    if len(text) <= LONGEST_LABEL or len(plain := plain_label(text)) <= LONGEST_LABEL:
        return text
    return f"{text[:LONGEST_LABEL]}~{hash_text(plain):016x}"


def representatives(digests: Digests) -> tuple[Indices, Indices]:
    """One row for each distinct digest, and each row's place among those. Quicker than np.unique where they are few."""
    ordered = distinct(digests) if digests.all() else np.append(np.uint64(0), distinct(digests))
    places, rows = np.searchsorted(ordered, digests), np.empty(len(ordered), np.int64)
    rows[places] = np.arange(len(digests))
    return rows, places


def label_pairs(roles: Mapping[str, str], settings: Settings, only_classes: bool = False) -> list[tuple[str, str]]:
    """The fields that may by their names be a gold label and a prediction, the likeliest first."""
    free = {
        leaf_name(f): f for f in reversed(list(roles)) if f not in settings.roles and roles[f] not in ("key", "input")
    }
    predictions = [free[name] for name in names.PREDICTIONS if name in free]
    golds = [field for field in roles if roles[field] == "expected"]
    golds += [free[name] for name in names.GOLD_LABELS[: None if predictions else 5] if name in free]
    outputs = (
        [] if only_classes else sorted((f for f in roles if roles[f] == "output"), key=partial(rank_in, names.OUTPUTS))
    )
    named = ((found[1] or found[2], field) for name, field in free.items() if (found := _PREDICTED.fullmatch(name)))
    pairs = [
        *product(golds, predictions),
        *((free[gold], field) for gold, field in named if gold in free),
        *product(golds, outputs),
    ]
    return [(gold, guess) for gold, guess in pairs if gold != guess]


class _Glance(NamedTuple):
    """At one item's gold label and prediction, either of which may be megabytes long."""

    wanted: int
    given: int
    is_short: bool
    is_wordy: bool


def matched_labels(
    table: Table, roles: Mapping[str, str], settings: Settings, only_classes: bool
) -> tuple[str, str] | None:
    """The gold field and the predicted one, if their values show that they can be told equal."""
    pairs = label_pairs(roles, settings, only_classes)
    sampled: dict[tuple[str, str], list[_Glance]] = {pair: [] for pair in pairs}
    fields = {field for pair in pairs for field in pair}
    for item in each_flat_item(table, spaced_rows(table).tolist() if pairs else [], fields):
        plain = cache(plain_label)
        for (gold, guess), rows in sampled.items():
            if text := canonical_text(item.get(gold)):
                wanted, given = plain(text), plain(canonical_text(item.get(guess)))
                # An answer inside a sentence may well be right.
                is_wordy = wanted != given and f" {wanted} " in f" {given} "
                is_short = len(text.split(maxsplit=MOST_WORDS)) <= MOST_WORDS
                rows.append(_Glance(hash_text(wanted), hash_text(given), is_short, is_wordy))

    def fits(gold: str, guess: str) -> bool:
        rows = sampled[gold, guess]
        classes = {row.wanted for row in rows}
        is_short = sum(row.is_short for row in rows) >= 0.95 * len(rows)
        equal, wordy = sum(row.wanted == row.given for row in rows), sum(row.is_wordy for row in rows)
        # A probability is never expected to be equal.
        is_fractional = table.profile.types[guess] == "number" and not table.profile.fields[guess].whole
        are_classes = len(classes) <= len(rows) / 2 and sum(row.given in classes for row in rows) * 2 > len(rows)
        is_alike = are_classes or (not only_classes and not is_fractional and equal >= _LEAST_EQUAL * len(rows))
        return is_short and is_alike and equal > 4 * wordy

    return next(((gold, guess) for gold, guess in pairs if fits(gold, guess)), None)


def label_matches(table: Table, gold: str, prediction: str) -> Floats:
    """1 or 0, and NaN without a gold label. No prediction is a wrong one."""
    wanted, given = Spellings.of(table, gold), Spellings.of(table, prediction)
    codes = {plain_label(text): code for code, text in enumerate(wanted.texts)}
    has_gold = np.array(list(map(bool, wanted.texts)), np.bool_).take(wanted.places)
    return np.where(has_gold, wanted.coded(codes) == given.coded(codes), np.nan)


def plain_label(text: str) -> str:
    """Letter case, spacing, brackets, a closing full stop and the spelling of a number make no other answer."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".").strip("()[]\"'*")
    kind, number, _ = text_cell(plain)
    return number_text(number) if kind in (Kind.NUMERAL, Kind.BOOLEAN_WORD) else plain
