"""The words that differ between two texts."""

import re
from difflib import SequenceMatcher

from rundelta.replies.pairs import Segment

_WORD = re.compile(r"\S+\s*|\s+")
# difflib's time grows with the product of the lengths. Past this, the changed middle is given as one piece.
_MAX_PRODUCT = 25_000_000
_EXACT_PRODUCT = 250_000


def word_diff(before: str, after: str) -> list[Segment]:
    """The equal and deleted segments spell `before`; the equal and inserted ones spell `after`."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    segments = [Segment("equal", "".join(old[:head]))]
    size = len(old_middle) * len(new_middle)
    if size > _MAX_PRODUCT:
        segments += [Segment("delete", "".join(old_middle)), Segment("insert", "".join(new_middle))]
    else:
        matcher = SequenceMatcher(None, old_middle, new_middle, autojunk=size > _EXACT_PRODUCT)
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            segments.append(Segment("equal" if tag == "equal" else "delete", "".join(old_middle[old_start:old_end])))
            if tag != "equal":
                segments.append(Segment("insert", "".join(new_middle[new_start:new_end])))
    segments.append(Segment("equal", "".join(old[len(old) - tail :])))
    return [segment for segment in segments if segment.text]


def _shared_start(old: list[str], new: list[str]) -> int:
    differing = (place for place, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))
