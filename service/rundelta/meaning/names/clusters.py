"""Names that say which cases belong together."""

import re

from rundelta.meaning.names.fields import CASE_IDS, leaf_name

_TURN = r"(?:turn|step|round|hop|message|msg|utterance|subquestion|sub_question)"
_TURN_FIELD = re.compile(rf"{_TURN}(?:_(?:id|index|idx|number|num|no|nr))?")
_CLUSTER = re.compile(r"(?:conversation|conv|convo|dialog|dialogue|passage|paragraph)_(?:id|idx|index|key|uuid)")
_MAYBE_CLUSTER = re.compile(
    r"(?:cluster|session|thread|chat|episode|conversation|dialog|dialogue|passage|paragraph|context|document|article"
    r"|story)(?:_(?:id|idx|index|key))?|(?:doc|parent|group)_id"
)
# A key that ends by counting within something: `refund/turn-2`, `p4-q2`, `doc12-3`.
_COUNTED_BY_WORD = re.compile(
    rf"(.*?[^\W_])(?:[\W_]+|(?<=\d))({_TURN}|t|q|question)[\W_]?\d{{1,4}}\W?", re.DOTALL | re.I
)
_COUNTED_IN_A_CLUSTER = re.compile(
    r"((?:.*[\W_])?(?:conv(?:o|ersation)?|chat|dialog(?:ue)?|dlg|session|thread|episode|passage|paragraph|context|ctx"
    r"|doc(?:ument)?|article|story|[cdp])[\W_]?\d+)[\W_]+[^\W\d_]*[\W_]?\d{1,4}\W?",
    re.DOTALL | re.I,
)


def names_a_turn(path: str) -> bool:
    return bool(_TURN_FIELD.fullmatch(leaf_name(path)))


def names_a_cluster(path: str) -> bool:
    return bool(_CLUSTER.fullmatch(leaf_name(path)))


def may_name_a_cluster(path: str) -> bool:
    """Such a field may as well hold a topic, or the worker that ran the case."""
    return bool(_MAYBE_CLUSTER.fullmatch(leaf_name(path)))


def names_an_id(path: str) -> bool:
    return leaf_name(path) in CASE_IDS or leaf_name(path).endswith("_id")


def counted_within(key: str) -> tuple[str, bool] | None:
    """What a key counts within, and whether it counts turns. `billing/12` and `REQ-4.1` name categories."""
    found = _COUNTED_BY_WORD.fullmatch(key)
    if found and (names_a_turn(found[2]) or any(map(str.isdigit, found[1]))):
        return found[1], names_a_turn(found[2])
    return (found[1], False) if (found := _COUNTED_IN_A_CLUSTER.fullmatch(key)) else None
