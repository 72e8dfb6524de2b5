"""Judges a run that has no verdict by whether each prediction equals its gold label."""

import re
import unicodedata
from collections.abc import Mapping
from functools import partial
from itertools import product

import numpy as np

from rundelta.meaning.fields.flatten import flat_items
from rundelta.meaning.fields.table import Table, spaced_rows
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import leaf_name, rank_in
from rundelta.model.columns.column import Floats
from rundelta.model.columns.values import Kind, canonical_text, number_text, text_cell
from rundelta.model.settings import Settings

_MOST_WORDS = 4
# So many must be right to show that the two fields are written in the same way.
_LEAST_EQUAL = 0.25
_PREDICTED = re.compile(r"(?:pred|predicted)_(.+)|(.+)_(?:pred|predicted|prediction)")


def matched_labels(
    table: Table, roles: Mapping[str, str], settings: Settings, only_classes: bool
) -> tuple[str, str] | None:
    """The gold field and the predicted one, if their values show that they can be told equal."""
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
    items = flat_items(table.items(spaced_rows(table).tolist()), table.profile.folded) if pairs else []

    def fits(gold: str, guess: str) -> bool:
        rows = [
            (canonical_text(item[gold]), canonical_text(item.get(guess)))
            for item in items
            if canonical_text(item.get(gold))
        ]
        classes = {_plain(wanted) for wanted, _ in rows}
        is_short = sum(len(wanted.split()) <= _MOST_WORDS for wanted, _ in rows) >= 0.95 * len(rows)
        equal = sum(_plain(wanted) == _plain(given) for wanted, given in rows)
        # An answer inside a sentence may well be right, and a probability is never expected to be equal.
        wordy = sum(_plain(w) != _plain(g) and f" {_plain(w)} " in f" {_plain(g)} " for w, g in rows)
        is_fractional = table.profile.types[guess] == "number" and not table.profile.fields[guess].whole
        are_classes = len(classes) <= len(rows) / 2 and sum(_plain(given) in classes for _, given in rows) * 2 > len(
            rows
        )
        is_alike = are_classes or (not only_classes and not is_fractional and equal >= _LEAST_EQUAL * len(rows))
        return is_short and is_alike and equal > 4 * wordy

    return next(((gold, guess) for gold, guess in pairs if gold != guess and fits(gold, guess)), None)


def label_matches(table: Table, gold: str, prediction: str) -> Floats:
    """1 or 0, and NaN without a gold label. No prediction is a wrong one."""
    rows = np.arange(table.count)
    wanted, given = (table.texts(field, rows) for field in (gold, prediction))
    plain = {text: _plain(text) for text in {*wanted, *given}}
    return np.array(
        [plain[one] == plain[other] if one else np.nan for one, other in zip(wanted, given, strict=True)], np.float64
    )


def _plain(text: str) -> str:
    """Letter case, spacing, brackets, a closing full stop and the spelling of a number make no other answer."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".").strip("()[]\"'*")
    kind, number, _ = text_cell(plain)
    return number_text(number) if kind in (Kind.NUMERAL, Kind.BOOLEAN_WORD) else plain
