"""The keys of one run's items, as users see them."""

from rundelta.meaning.cases.grouping import key_digests
from rundelta.meaning.cases.key_text import key_text
from rundelta.meaning.fields.flatten import field_values
from rundelta.meaning.reading import Side
from rundelta.model.columns.column import Indices
from rundelta.model.columns.values import canonical_text


def item_keys(side: Side, key: tuple[str, ...], positions: Indices) -> list[str]:
    """Reads the items themselves, so it is for a page of them. An item with no value in the key gets an empty text."""
    if not key:
        return list(map(str, positions.tolist()))
    values = field_values(side.table.items(positions.tolist()), side.profile.folded)
    parts = [list(map(canonical_text, values.get(field, [None] * len(positions)))) for field in key]
    digests = key_digests(side, key)[positions].tolist()
    rows = zip(zip(*parts, strict=True), digests, strict=True)
    return [key_text(row, digest) if any(row) else "" for row, digest in rows]
