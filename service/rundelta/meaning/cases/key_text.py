"""A case's key as users see it, and the way back from that text to the case."""

import re
from collections.abc import Sequence

import numpy as np

from rundelta.model.columns.column import combined
from rundelta.model.columns.values import text_digest

_LONGEST = 200
_KEPT = 160
_SHORTENED = re.compile(rf".{{{_KEPT}}}~([0-9a-f]{{16}})", re.DOTALL)
_PART = re.compile(r"((?:[^\\|]|\\.)*)\|", re.DOTALL)
UNKEYED = re.compile(r"\((baseline|candidate) item (\d{1,10}), no key\)")


def key_text(parts: Sequence[str], digest: int) -> str:
    text = parts[0] if len(parts) == 1 else "|".join(part.replace("\\", "\\\\").replace("|", "\\|") for part in parts)
    return text if len(text) <= _LONGEST else f"{text[:_KEPT]}~{digest:016x}"


def stand_as_keys(texts: Sequence[str]) -> bool:
    """Whether each is its own `key_text`, as the only part of a key."""
    return all(0 < length <= _LONGEST for length in set(map(len, texts)))


def unkeyed_text(side: int, position: int) -> str:
    return f"({'candidate' if side else 'baseline'} item {position}, no key)"


def possible_digests(text: str, key: Sequence[str]) -> list[int]:
    if not key:
        return [int(text) + 1] if text.isascii() and text.isdigit() and len(text) < 19 else []
    parts = [text] if len(key) == 1 else [re.sub(r"\\(.)", r"\1", part) for part in _PART.findall(text + "|")]
    digests = [int(combined([np.array([text_digest(part)], np.uint64) for part in parts])[0])] if parts else []
    if shortened := _SHORTENED.fullmatch(text):
        digests.append(int(shortened[1], 16))
    return digests
