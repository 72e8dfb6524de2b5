"""Folds messages that differ only in their ids, their numbers or a few added words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from rundelta.meaning.explain.facets import FILLERS
from rundelta.model.columns.values import hash_text

_READ = 600
_MOST_LEADERS = 200
_ALIKE = 0.7
# A name or a quotation that this many messages of one form have, and this share of them, is a part of their cause.
_RECURS, _RECURRING_SHARE = 3, 0.25
_TRACEBACK = "Traceback (most recent call last)"
_FRAME = re.compile(r"\n[ \t]+at .*")
_QUOTED = r"""(?<!\w)(?:"[^"]+"|`[^`]+`|'(?:[^']|(?<=\w)'(?=\w))+')(?!\w)"""
# Each group is named for its mask, but `code`, which has none: 429 and 500 are two causes.
_VARYING = r"""
    (?P<code>(?i:\b(?:http(?:/[\d.]+)?|status(?:_code)?|code|error|returned|failed\ with)\W{1,3}[45]\d\d\b
        |\b(?:errno|signal|exit(?:ed\ with)?\ (?:code|status))\W{1,3}\d+))
  | (?P<id>https?://\S+|(?<!\S)\S+@\S+\.\w+|(?<![\w/])(?:/[\w.-]+){2,}|\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-\w+
        |\b(?:req|call|msg|run|chatcmpl|toolu)[_-][A-Za-z0-9]{8,}|\b[a-f]{8,}\b|(?i:(?<=[\ _]id[:=]\ ))[\w-]+
        |(?<![\w-])(?=[A-Za-z_-]*\d)[A-Za-z_][\w-]*|\b\d+[A-Za-z]+\d[\w-]*|\b\d+[a-f]{3,}\b)
  | (?P<n>\d{4}-\d\d-\d\d(?:[T\ ][\d:.+-]+Z?)?|(?:(?<!\w)[-+])?\d+(?:[.,:]\d+)*(?:m?s\b)?)
  | (?P<text>(?<=[a-z,]\ )[A-Z][a-z]+(?:\ [A-Z][a-z]+)*\b(?![\w-])|(?i:(?<=expected:\ )|(?<=got:\ ))[^\W\d]\w*"""
_IN_JSON, _IN_PROSE = (re.compile(f"{_VARYING}{more})", re.VERBOSE) for more in ("", f"|{_QUOTED}"))
_MASK = re.compile("<(?:n|id|text)>")
_WORD = re.compile(r"<>|\w+")
_SYNONYMS = dict.fromkeys(("reply", "response", "output"), "answer") | dict.fromkeys(("assistant", "agent"), "model")
_ENDING = re.compile(r"(?<=\w{3})(?:ed|es|ing|[es])$")
# Two messages that differ in one of these say different things, however alike the rest is.
_TELLING = re.compile(r"(?i)\b(?:not|no|never|cannot|without|too \w+|\w+(?:error|exception)|\d+)\b|n't\b")


def causes(messages: Iterable[str]) -> dict[str, str]:
    """For each message, as `gist` gives it, the masked one that stands for it."""
    counts = Counter(messages)
    forms = _masked(counts)
    leaders = _leaders(Counter(forms[message] for message in counts.elements()))
    return {message: leaders[form] for message, form in forms.items()}


def gist(message: str) -> str:
    """On one line, and without a stack's frames."""
    if _TRACEBACK in message:
        lines = message.rpartition(_TRACEBACK)[2].splitlines()[1:]
        message = next((line for line in lines if line[:1].strip()), message)
    return " ".join(_FRAME.sub("", message).strip()[:_READ].split())


def _masked(counts: Counter[str]) -> dict[str, str]:
    """Messages of one form show which of its parts vary: an order's id does, and a failed check's name recurs."""
    by_form: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(dict)
    for line in counts:
        form, parts, end = [], [], 0
        # In a server's JSON reply, the message itself is what stands in quotes.
        for found in (_IN_JSON if "{" in line else _IN_PROSE).finditer(line):
            mask = found[0] if found.lastgroup == "code" else f"<{found.lastgroup}>"
            form += [line[end : found.start()], mask]
            parts += [line[end : found.start()], mask if found.lastgroup == "n" else found[0]]
            end = found.end()
        by_form[(*form, line[end:])][line] = [*parts, line[end:]]
    masked = {}
    for shape, members in by_form.items():
        seen = Counter(each for message, own in members.items() for each in list(enumerate(own)) * counts[message])
        total = sum(counts[message] for message in members)
        enough = max(_RECURS, _RECURRING_SHARE * total)
        for message, own in members.items():
            kept = (
                part if seen[at, part] >= enough or (seen[at, part] == total and _is_a_name(part, mask)) else mask
                for at, (part, mask) in enumerate(zip(own, shape, strict=True))
            )
            masked[message] = "".join(kept)
    return masked


def _is_a_name(part: str, mask: str) -> bool:
    return mask == "<text>" and part[0].isalpha()


def _leaders(counts: Counter[str]) -> dict[str, str]:
    """For each masked message, the commonest that it is like. None joins by way of a third."""
    found: dict[str, str] = {}
    exact: dict[tuple[str, ...], str] = {}
    leading: dict[frozenset[str], list[tuple[str, list[str]]]] = defaultdict(list)
    for form in sorted(counts, key=lambda each: (-counts[each], hash_text(each))):
        said = _WORD.findall(_MASK.sub("<>", form).casefold().replace("n't", " not"))
        own = [_ENDING.sub("", _SYNONYMS.get(word, word)) for word in said if word not in FILLERS]
        others = leading[frozenset(word.lower().replace("n't", "not") for word in _TELLING.findall(form))]
        alike = (leader for leader, theirs in others if _only_adds(own, theirs) or _only_adds(theirs, own))
        spelling = tuple(own or [form])
        found[form] = exact[spelling] = exact.get(spelling) or next(alike, form)
        if found[form] == form and len(others) < _MOST_LEADERS:
            others.append((form, own))
    return found


def _only_adds(shorter: list[str], longer: list[str]) -> bool:
    """A word in another's place, as "higher" for "lower", may be the whole cause."""
    rest = iter(longer)
    return 0 < _ALIKE * len(longer) <= len(shorter) <= len(longer) and all(word in rest for word in shorter)
