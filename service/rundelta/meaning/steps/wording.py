"""Whether two texts differ only in their wording. With no model to ask, numbers, names and shared words decide."""

import re

_WORD = re.compile(r"[^\W_]+(?:['\u2019][^\W_]+)?")
# With its sign and its currency, and whole if it is part of an id or an address.
_FACT = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?<!\w)-?[$€£¥]?[^\W\d]*\d\w*(?:[.,:/-]\d\w*)*")
_GROUPING = re.compile(r"(?<=\d),(?=\d{3}(?!\d))|\.0+$")
_NAME = re.compile(r"(?<=[^\s.!?:] )[A-Z][^\W_]+")
_DENIAL = re.compile(r"\b(?:no|not|never|cannot|unable|without)\b|n['\u2019]t\b", re.IGNORECASE)
_CODE = re.compile(
    r"[{}=|\\]|\w\(|\s--?[a-z]|\w/\w+[/.]\w|^\s*(?:select\b.*\bfrom|insert into|delete from|import|def)\b", re.I | re.S
)
_FILLERS = frozenset(
    """a an the of for to in on at by with about and is are was were be been do does did i me my we our you your it its
    this that what how which please can could would will has have had""".split()  # noqa: SIM905
)
_FREE_TEXTS = frozenset(
    """query queries q search keywords question prompt message msg text body content subject summary reason note notes
    comment description answer response reply instructions""".split()  # noqa: SIM905
)
_MUSINGS = frozenset(("thought", "thoughts", "thinking", "reasoning", "rationale", "explanation", "justification"))
_ACTION = re.compile(r"^Action(?: Input| \d+)?:.*|<tool_call>[^<]*|^```(?:bash|sh|shell)\n[^`]*", re.MULTILINE)
_LONG_WORDS = 12
_STEM = 5


def is_musing(name: str) -> bool:
    """An argument in which a model only explains itself."""
    return name in _MUSINGS


def is_free_text(name: str, text: str) -> bool:
    """In a command, a path or a name, every letter counts."""
    return name.rpartition("_")[2] in _FREE_TEXTS and " " in text and not _CODE.search(text)


def written_actions(text: str) -> list[list[str]]:
    """As ReAct, a shell agent or a chat template spells them."""
    return [action.split() for action in _ACTION.findall(text)]


def same_words(before: str, after: str) -> bool:
    return before.split() == after.split()


def same_facts(before: str, after: str) -> bool:
    """The same numbers, ids and addresses, and a denial in both or in neither."""
    return set(_facts(before)) == set(_facts(after)) and bool(_DENIAL.search(before)) == bool(_DENIAL.search(after))


def is_rewording(before: str, after: str) -> bool:
    """For an argument. Of a few words, one put in another's place asks for something else."""
    if not same_facts(before, after):
        return False
    old, new = _stems(before), _stems(after)
    names = {_stem(name) for text in (before, after) for name in _NAME.findall(text)} - _FILLERS
    shared = set(old) & set(new)
    if min(len(before.split()), len(after.split())) > _LONG_WORDS:
        return not (names - set(old) and names - set(new)) and 4 * len(shared) >= min(len(set(old)), len(set(new)))
    replaced = len(old) == len(new) and sum(one != other for one, other in zip(old, new, strict=True)) == 1
    in_order = [list(dict.fromkeys(stem for stem in each if stem in names)) for each in (old, new)]
    is_turned = in_order[0] != in_order[1] or _facts(before) != _facts(after)
    return not (replaced or is_turned) and 3 * len(shared) >= 2 * max(1, min(len(set(old)), len(set(new))))


def _facts(text: str) -> list[str]:
    return [_GROUPING.sub("", fact).lower() for fact in _FACT.findall(text)]


def _stems(text: str) -> list[str]:
    return [_stem(word) for word in _WORD.findall(text) if word.lower() not in _FILLERS]


def _stem(word: str) -> str:
    return word.lower().removesuffix("s")[:_STEM]
