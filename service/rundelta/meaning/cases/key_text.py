"""A case's key as users see it, and the way back from that text to the case."""

import re
from collections.abc import Sequence

import numpy as np

from rundelta.meaning.fields.flatten import flat_items
from rundelta.meaning.fields.table import Table
from rundelta.model.columns.column import Indices, combined
from rundelta.model.columns.values import canonical_text, text_digest

_LONGEST = 200
_KEPT = 160
# For this many keys it is quicker to read their items than to load whole columns.
_KEYS_FROM_ITEMS = 2000
_SHORTENED = re.compile(rf".{{{_KEPT}}}~([0-9a-f]{{16}})", re.DOTALL)
_PART = re.compile(r"((?:[^\\|]|\\.)*)\|", re.DOTALL)


def key_texts(table: Table, key: Sequence[str], positions: Indices) -> list[str]:
    """An item with no value in the key gets an empty text."""
    if not key:
        return list(map(str, positions.tolist()))
    if len(positions) <= _KEYS_FROM_ITEMS:
        rows = flat_items(table.items(positions.tolist()), table.profile.folded, key)
        parts = [[canonical_text(row.get(field)) for row in rows] for field in key]
    else:
        parts = [table.texts(field, positions) for field in key]
    if len(parts) == 1 and max(map(len, parts[0]), default=0) <= _LONGEST:
        return parts[0]
    return [_joined(row) if any(row) else "" for row in zip(*parts, strict=True)]


def _joined(parts: Sequence[str]) -> str:
    text = parts[0] if len(parts) == 1 else "|".join(part.replace("\\", "\\\\").replace("|", "\\|") for part in parts)
    return text if len(text) <= _LONGEST else f"{text[:_KEPT]}~{_digest(parts):016x}"


def _digest(parts: Sequence[str]) -> int:
    return int(combined([np.array([text_digest(part)], np.uint64) for part in parts])[0])


def possible_digests(text: str, key: Sequence[str]) -> list[int]:
    if not key:
        return [int(text) + 1] if text.isascii() and text.isdigit() and len(text) < 19 else []
    parts = [text] if len(key) == 1 else [re.sub(r"\\(.)", r"\1", part) for part in _PART.findall(text + "|")]
    shortened = _SHORTENED.fullmatch(text)
    return [*([_digest(parts)] if parts else []), *([int(shortened[1], 16)] if shortened else [])]
