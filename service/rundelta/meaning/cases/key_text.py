"""A case's key as users see it, and the way back from that text to the case."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from rundelta.meaning.fields.table import Table, each_flat_item
from rundelta.model.columns.column import Indices, combined
from rundelta.model.columns.values import canonical_text, text_digest

_LONGEST = 200
_KEPT = 160
# For this many keys it is quicker to read their items than to load whole columns, unless the items are large.
_KEYS_FROM_ITEMS = 2000
_CELLS_PER_BATCH = 10_000  # So many take as long to load as one batch of items.
_SHORTENED = re.compile(rf".{{{_KEPT}}}~([0-9a-f]{{16}})", re.DOTALL)
_PART = re.compile(r"((?:[^\\|]|\\.)*)\|", re.DOTALL)


def key_texts(table: Table, key: Sequence[str], positions: Indices) -> list[str]:
    """An item with no value in the key gets an empty text."""
    if not key:
        return list(map(str, positions.tolist()))
    if _are_quicker_from_items(table, positions):
        items = each_flat_item(table, positions.tolist(), key)
        rows = [[_abridged(canonical_text(item.get(field))) for field in key] for item in items]
        parts = [[row[place] for row in rows] for place in range(len(key))]
    else:
        parts = [table.texts(field, positions, _abridged) for field in key]
    if len(parts) == 1 and max(map(len, parts[0]), default=0) <= _LONGEST:
        return parts[0]
    return [_joined(row) if any(row) else "" for row in zip(*parts, strict=True)]


def _are_quicker_from_items(table: Table, positions: Indices) -> bool:
    batches = 1 + table.count // _CELLS_PER_BATCH
    return len(positions) <= _KEYS_FROM_ITEMS and len(positions) <= batches * table.fitting(positions.tolist())


def _abridged(part: str) -> str:
    """A key shows no more of a long part than its start, and its digest."""
    return part if len(part) <= _LONGEST else f"{part[:_LONGEST]}{text_digest(part):016x}"


def _joined(parts: Sequence[str]) -> str:
    text = parts[0] if len(parts) == 1 else "|".join(part.replace("\\", "\\\\").replace("|", "\\|") for part in parts)
    if len(text) <= _LONGEST:
        return text
    digests = (text_digest(part) if len(part) <= _LONGEST else int(part[_LONGEST:], 16) for part in parts)
    return f"{text[:_KEPT]}~{_combined(digests):016x}"


def _combined(digests: Iterable[int]) -> int:
    return int(combined([np.array([digest], np.uint64) for digest in digests])[0])


def possible_digests(text: str, key: Sequence[str]) -> list[int]:
    if not key:
        return [int(text) + 1] if text.isascii() and text.isdigit() and len(text) < 19 else []
    parts = [text] if len(key) == 1 else [re.sub(r"\\(.)", r"\1", part) for part in _PART.findall(text + "|")]
    shortened = _SHORTENED.fullmatch(text)
    return [*([_combined(map(text_digest, parts))] if parts else []), *([int(shortened[1], 16)] if shortened else [])]
