"""What the name of a rating tells: whose it is, and what it rates."""

from functools import lru_cache
from string import digits

from rundelta.meaning.names.fields import words

_PEOPLE = frozenset(words("human humans annotator annotators expert manual sme"))
_JUDGES = frozenset(words("judge grader scorer evaluator llm gpt ai auto"))
_KINDS = frozenset(
    words(
        "label labels score scores rating ratings grade verdict judgement judgment annotation value pass passed correct"
    )
)
_FILLERS = frozenset(words("metrics metadata is"))


@lru_cache(maxsize=8192)
def _said(path: str) -> frozenset[str]:
    """`annotator2` is an annotator."""
    return frozenset(filter(None, (word.rstrip(digits) for word in words(path))))


def rating_kind(path: str) -> frozenset[str]:
    """The words that say it is a rating, such as `label` or `score`."""
    return _said(path) & _KINDS


def rating_subject(path: str) -> frozenset[str]:
    """`tone` for `human_tone` and `scores.tone.value`, and nothing for a rating of the whole answer."""
    return _said(path) - _PEOPLE - _JUDGES - _KINDS - _FILLERS


def is_by_people(path: str) -> bool:
    """Such as `human_label`, `scores.human` and `expert_tone`, but not `annotator` or `is_human`."""
    said = _said(path)
    return not said.isdisjoint(_PEOPLE) and (said == {"human"} or bool(rating_kind(path) or rating_subject(path)))


def is_peoples_verdict(path: str) -> bool:
    """Of the whole answer. `hands_over_to_human_passed` and `human_eval_pass` are checks like any other."""
    return is_by_people(path) and not rating_subject(path)


def is_by_a_judge(path: str) -> bool:
    return not _said(path).isdisjoint(_JUDGES)
