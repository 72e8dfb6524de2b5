"""What an item asked and answered, and why it failed. Each function takes an item as `flat_items` gives it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal

from rundelta.meaning.fields.conversations import PARTS
from rundelta.meaning.fields.flatten import assertion_name, assertion_verdict
from rundelta.meaning.fields.table import each_flat_item
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import is_inside, is_qualified, leaf_name
from rundelta.meaning.names.ratings import is_by_people
from rundelta.meaning.reading import RunReading
from rundelta.meaning.roles import Role
from rundelta.meaning.together import JointReading
from rundelta.model.columns.values import canonical_text
from rundelta.model.jsontext import Item
from rundelta.model.problems import excerpt

_LINE_CHARS = 160
# How many fields of each role say what a case is, in a list of many.
_BRIEF: dict[Role, int] = {"input": 1, "output": 1, "verdict": 1, "metric": 2, "unit": 1, "reason": 1, "error": 1}
_FEWEST_BRIEF = 3


def read_items(run: RunReading, positions: Sequence[int]) -> Iterator[Item]:
    """Perhaps without a conversation that holds no input, output or reason to show, since it is slow to read."""
    spared = {field for chat in run.roles.chats for field in (chat, *(f"{chat}.{part}" for part in PARTS))}
    spared -= {*line_fields(run, "input"), *line_fields(run, "output"), *run.roles.fields("reason", "error", "verdict")}
    return each_flat_item(run.table, positions, run.profile.fields.keys() - spared if spared else None)


def line_fields(run: RunReading, role: Literal["input", "output"]) -> list[str]:
    """A harness may count a whole record as the input. Of that, the part that a person asked will do."""
    best, known = run.roles.best(role), names.INPUTS if role == "input" else names.OUTPUTS
    best = [field for field in best if not run.profile.is_constant(field)] or best
    return [field for field in best if leaf_name(field) in known][:1] or best


def one_line(item: Item, fields: Sequence[str]) -> str | None:
    given = {field: text for field in fields if (text := canonical_text(item.get(field)))}
    parts = [text if len(given) == 1 else f"{field.rpartition('.')[2]}: {text}" for field, text in given.items()]
    return excerpt("; ".join(parts), _LINE_CHARS) or None


def brief_fields(joint: JointReading) -> list[str]:
    """The few fields to show of every case. Beside a score, what was spent differs everywhere and decides nothing."""
    spent = [m.field for m in joint.metrics.values() if joint.quality and m.kind in ("cost", "latency", "tokens")]
    brief: list[str] = []
    for run in joint.runs:
        for role, count in _BRIEF.items():
            fields = line_fields(run, role) if role == "input" or role == "output" else run.roles.fields(role)
            brief += [f for f in fields if f not in spent and (role == "input" or f not in joint.key.fields)][:count]
    brief = list(dict.fromkeys(brief))
    rest = (field for field in joint.runs[-1].roles.fields("other") if field not in joint.key.fields)
    return [*brief, *islice(rest, max(0, _FEWEST_BRIEF - len(brief)))]


def assertions(item: Item) -> Iterator[tuple[str, str | None, bool, str | None]]:
    """For each of its own: the field that lists it, its name, whether it passed, and why."""
    for field, value in item.items():
        for each in value if isinstance(value, list) and leaf_name(field) in names.ASSERTION_LISTS else ():
            if (passed := assertion_verdict(each)) is not None:
                yield field, assertion_name(each), passed, first_text(each, names.REASONS)


def failed_checks(run: RunReading, item: Item) -> tuple[str | None, str | None]:
    """Their names, and the first reason among them."""
    failed = [(name, reason) for _, name, passed, reason in assertions(item) if not passed]
    labels = [name for name, _ in failed if name]
    if not labels and len(run.verdict_fields) > 1:
        labels = [field for field in run.verdict_fields if item.get(field) is False]
    return excerpt("; ".join(labels), _LINE_CHARS) or None, next((reason for _, reason in failed if reason), None)


def is_an_opinion(score: str) -> bool:
    """A person's rating of a result did not bring it about, so it is no failed check."""
    return is_by_people(score)


def reason_fields(run: RunReading, scores: Sequence[str]) -> list[str]:
    """Those that may say why: these scores' own, then the item's."""
    every, best = run.roles.fields("reason"), run.roles.best("reason")
    general = [field for field in every if not (scores and is_inside(field, names.SCORE_CONTAINERS))]
    own = (field for score in scores for field in run.roles.about(score, "reason"))
    return [*own, *sorted(general, key=lambda field: (field.count("."), field not in best))]


def stated_reason(run: RunReading, item: Item, scores: Sequence[str]) -> str | None:
    """Else its error, or a status that carries its cause."""
    qualified = [field for field in run.roles.fields("verdict") if is_qualified(canonical_text(item.get(field)))]
    return first_text(item, [*reason_fields(run, scores), *run.roles.fields("error"), *qualified])


def first_text(item: Mapping[str, Any], fields: Iterable[str]) -> str | None:
    return next((text for field in fields if isinstance(text := item.get(field), str) and text.strip()), None)


def possible_outputs(run: RunReading, outputs: Sequence[str]) -> list[str]:
    """`answer` may be the reference, and then any text of no known meaning may be the real output."""
    if not all(leaf_name(field) in ("answer", "solution") for field in outputs):
        return []
    unknown = (field for field in run.roles.fields("other") if not names.names_a_judgement(field))
    return [field for field in unknown if run.profile.types[field] in ("text", "composite")]


def trace_link(fields: Item) -> str:
    for field, value in fields.items():
        is_link = isinstance(value, str) and value.lower().startswith(("http://", "https://")) and len(value) < 2000
        if is_link and "_".join(names.words(field)[-2:]) in names.TRACE_LINKS and value.isprintable():
            return str(value)
    return ""
