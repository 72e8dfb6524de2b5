"""Judges a run that has no verdict by whether each prediction equals its gold label."""

import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np

from rundelta.meaning.fields.flatten import flat_items
from rundelta.meaning.fields.table import Table, spaced_rows
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import leaf_name, rank_in
from rundelta.model.columns.column import Floats
from rundelta.model.columns.values import SHORT_TEXT, Kind, canonical_text, text_cell
from rundelta.model.settings import Settings

_MOST_WORDS = 4


def matched_labels(table: Table, roles: Mapping[str, str], settings: Settings) -> tuple[str, str] | None:
    """The gold field and the predicted one, if both hold labels or short answers."""

    def named(known: Sequence[str]) -> list[str]:
        free = (
            f for f in roles if f not in settings.roles and roles[f] not in ("key", "input") and leaf_name(f) in known
        )
        return sorted(free, key=lambda field: known.index(leaf_name(field)))

    outputs = sorted(
        (f for f in roles if roles[f] == "output"),
        key=lambda f: (not leaf_name(f).startswith(("extracted", "final")), rank_in(names.OUTPUTS, f)),
    )
    predictions = named(names.PREDICTIONS)
    golds = [field for field in roles if roles[field] == "expected"] + named(
        names.GOLD_LABELS[: None if predictions else 5]
    )
    if not golds:
        return None
    items = flat_items(table.items(spaced_rows(table).tolist()), table.profile.folded)

    def is_short(field: str, share: float) -> bool:
        values = [item[field] for item in items if canonical_text(item.get(field))]
        short = [
            v
            for v in values
            if type(v) not in (list, dict)
            and len(text := canonical_text(v)) <= SHORT_TEXT
            and len(text.split()) <= _MOST_WORDS
        ]
        # A probability or a measurement is never expected to be equal.
        is_fractional = table.profile.types[field] == "number" and not table.profile.fields[field].whole
        return len(short) >= share * len(values) > 0 and not (is_fractional and field in predictions)

    gold = next((field for field in golds if is_short(field, 0.95)), None)
    guess = next((field for field in (*predictions, *outputs) if field != gold and is_short(field, 0.8)), None)
    return (gold, guess) if gold and guess else None


def label_matches(table: Table, gold: str, prediction: str) -> Floats:
    """1 or 0, and NaN without a gold label. No prediction is a wrong one."""
    rows = np.arange(table.count)
    wanted, given = (table.texts(field, rows) for field in (gold, prediction))
    plain = {text: _plain(text) for text in {*wanted, *given}}
    return np.array(
        [plain[one] == plain[other] if one else np.nan for one, other in zip(wanted, given, strict=True)], np.float64
    )


def _plain(text: str) -> str | float:
    """Letter case, spacing, a closing full stop and the spelling of a number make no other answer."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    kind, number, _ = text_cell(plain)
    return number if kind in (Kind.NUMERAL, Kind.BOOLEAN_WORD) else plain
