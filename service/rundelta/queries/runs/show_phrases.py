"""Understands "show run 42" and "compare 41 and 42"."""

import re
from dataclasses import dataclass

from rundelta.queries.runs.naming import NEWEST

_COURTESY = re.compile(r"^(?:(?:please|can you|could you)[\s,]+)+|(?:[\s,]+please)?[\s.!?]*$", re.IGNORECASE)
_VERB = re.compile(r"(?:show|open|view|display|see)(?:\s+(?:me|us))?\s+", re.IGNORECASE)
_COMPARE = re.compile(r"(?:compare|diff)\s+(?:runs\s+)?", re.IGNORECASE)
_JOINER = re.compile(r"\s+(and|vs\.?|versus|with|to|against)\s+", re.IGNORECASE)
_LATEST = re.compile(r"(?:the\s+|my\s+)?(?:latest|newest|last|most recent)(?:\s+(?:run|one|results?))?", re.IGNORECASE)


@dataclass(frozen=True)
class Phrase:
    """Each run comes as the names it might have, the most literal first."""

    candidate: list[str]
    baseline: list[str] | None = None
    older_is_baseline: bool = False  # "compare 42 with 41" does not say which is which.


def readings(text: str) -> list[Phrase]:
    """The ways to take a request, the most literal first: a run may well be called "cats and dogs"."""
    whole = " ".join(text.split())
    plain = _COURTESY.sub("", whole)
    for verb in (_VERB, _COMPARE):
        plain = plain[found.end() :] if (found := verb.match(plain)) else plain
    phrases = [Phrase(list(dict.fromkeys([whole, *_names(plain)])))]
    if joiner := _JOINER.search(plain):
        first, second, word = _names(plain[: joiner.start()]), _names(plain[joiner.end() :]), joiner[1].lower()
        phrases.append(Phrase(first, second) if word == "against" else Phrase(second, first, word in ("with", "to")))
    return phrases


def _names(text: str) -> list[str]:
    bare = re.sub(r"^(?:the\s+)?(?:run|experiment)\s+(?:number\s+)?|^the\s+|\s+run$", "", text, flags=re.IGNORECASE)
    names = [text, bare.strip("\"'`"), *([NEWEST] if _LATEST.fullmatch(text) else [])]
    return list(dict.fromkeys(names))
