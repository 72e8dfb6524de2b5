"""Folds messages that differ only in their ids, their numbers or a few words."""

import re
from collections import Counter
from collections.abc import Iterable

from rundelta.meaning.explain.facets import FILLERS, words
from rundelta.model.columns.values import hash_text

_READ = 600
_MOST_LEADERS = 200
_ALIKE = 0.7
_ID = re.compile(
    r"https?://\S+|(?<!\S)\S+@\S+\.\w+|(?<![\w/])(?:/[\w.-]+){2,}|\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-\w+"
    r"|\b(?:req|call|msg|run|chatcmpl|toolu)[_-][A-Za-z0-9]{8,}|\b[a-f]{8,}\b"
    r"|(?<![\w-])(?=[A-Za-z_-]*\d)[A-Za-z_][\w-]*|\b\d+[A-Za-z]+\d[\w-]*|\b\d+[a-f]{3,}\b"
)
# 429 and 500 are two causes.
_NUMBER = re.compile(r"(?i)\b((?:http|status|code|error)\W{1,3}[45]\d\d\b)|(?:(?<!\w)[-+])?\d+(?:[.,:]\d+)*")
_QUOTED = re.compile(r"""(?<!\w)(["'`])[^\s"'`]+(?: [^\s"'`]+){0,2}\1(?!\w)""")
# Two messages that differ in one of these say different things, however alike the rest is.
_TELLING = re.compile(r"(?i)\b(?:not|no|never|cannot|without|too \w+|\w+(?:error|exception)|\d+)\b|n't\b")


def masked(text: str) -> str:
    """A traceback is its last line."""
    text = text.strip()
    if text.startswith("Traceback (most recent call last)"):
        text = text.rpartition("\n")[2]
    line = " ".join(text[:_READ].split())
    # In a server's JSON reply, the message itself is what stands in quotes.
    line = line if "{" in line else _QUOTED.sub("<text>", line)
    return _NUMBER.sub(lambda found: found[1] or "<n>", _ID.sub("<id>", line))


def leaders(forms: Iterable[str]) -> dict[str, str]:
    """For each masked message, the commonest that it is like. None joins by way of a third."""
    counts = Counter(forms)
    found: dict[str, str] = {}
    exact: dict[str, str] = {}
    leading: list[tuple[str, set[str], set[str]]] = []
    for form in sorted(counts, key=lambda each: (-counts[each], hash_text(each))):
        own = words(re.sub("<(?:n|id|text)>", " ", form)) - FILLERS
        telling = {word.lower().replace("n't", "not") for word in _TELLING.findall(form)}
        alike = (
            leader
            for leader, theirs, told in leading
            if told == telling
            and (shared := len(own & theirs))
            and shared >= _ALIKE * (len(own) + len(theirs) - shared)
        )
        spelling = re.sub("<(?:n|id|text)>", "<>", form.casefold()).rstrip(".!")
        found[form] = exact[spelling] = exact.get(spelling) or next(alike, form)
        if found[form] == form and len(leading) < _MOST_LEADERS:
            leading.append((form, own, telling))
    return found
