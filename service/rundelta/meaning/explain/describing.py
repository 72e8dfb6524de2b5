"""Which fields may say what a case is, as opposed to how it came out."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from rundelta.meaning.cases.descriptions import line_fields
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import leaf_name
from rundelta.meaning.reading import RunReading
from rundelta.meaning.together import JointReading

Holds = Literal["values", "numbers", "dates", "tags"]

# A date that is the same in both runs was given. None is the role of a field that a run lacks.
_DESCRIBING_ROLES = ("key", "input", "expected", "other", "metadata", "volatile", None)
_TAGS = ("tags", "labels", "categories", "keywords", "topics", "skills", "markers")
# Cases that share one of these belong together, and its value says nothing about them.
_UNITS = {"conversation", "dialogue", "dialog", "session", "thread", "chat", "episode", "passage", "context", "doc"}
_UNITS |= {"document", "article", "paragraph", "story", "cluster", "id", "uuid"}
_RESULTS = frozenset(("predicted", "prediction", "pred", "finish", "stop", "error", "errors", "failure", "retries"))
_MOST_FIELDS = 60
_MORE_TEXTS = 2
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class Describer:
    field: str
    holds: Holds
    is_key: bool  # Its parts may say something.
    is_input: bool  # So may its words and its length.
    is_unit: bool


def is_given(joint: JointReading, field: str) -> bool:
    """Whether, by its role, a case may have had this before it ran. A number of no known meaning may be either."""
    if any(field in metric.fields for metric in (*joint.deciding, *joint.primary)):
        return False
    return all(
        run.roles.metrics[field].kind == "other"
        if field in run.roles.metrics
        else run.roles.of(field) in _DESCRIBING_ROLES
        for run in joint.runs
    )


def describers(joint: JointReading) -> list[Describer]:
    """By name, so that the order of a file's columns changes nothing. The caller leaves out those that differ."""
    run = joint.runs[0]
    fields = sorted(run.profile.fields, key=lambda name: (name.count("."), name))
    inputs = line_fields(run, "input")
    more = (f for f in fields if f not in inputs and f not in joint.key.fields and _is_given_prose(run, f))
    inputs = [*inputs, *islice(more, _MORE_TEXTS)]
    found = []
    for field in fields:
        leaf, kind, is_key = leaf_name(field), run.profile.types[field], field in joint.key.fields
        if not is_given(joint, field) or kind == "empty" or run.profile.is_constant(field):
            continue
        is_result = names.names_a_judgement(field) or leaf.partition("_")[0] in _RESULTS
        if leaf in names.ROW_COUNTERS or (is_result and run.roles.of(field) in ("other", "metric")):
            continue
        is_unit = leaf.rpartition("_")[2] in _UNITS or leaf.removesuffix("_idx").removesuffix("_index") in _UNITS
        is_list = kind == "composite" or leaf in _TAGS or (run.profile.fields[field].sample or "").startswith("[")
        is_number = kind == "number" and not is_unit and not names.names_a_label(field)
        is_input = field in inputs and kind in ("text", "composite")
        is_date = not (is_key or is_input) and _DATE.match(run.profile.fields[field].sample or "")
        holds: Holds = "numbers" if is_number else "tags" if is_list else "dates" if is_date else "values"
        found.append(Describer(field, holds, is_key and kind == "text" and not is_input, is_input, is_unit))
    return sorted(found, key=lambda each: not (each.is_key or each.is_input))[:_MOST_FIELDS]


def _is_given_prose(run: RunReading, field: str) -> bool:
    """Such as a context or a reference answer. Under a name that says nothing, a few words may be a category."""
    fewest = {"input": 4, "expected": 4, "other": 8}.get(run.roles.of(field) or "")
    if not fewest or run.profile.types[field] != "text" or run.profile.is_constant(field):
        return False
    short = run.profile.fields[field].sample
    return short is None or len(short.split()) >= fewest


def may_describe(joint: JointReading, run: RunReading, field: str) -> Describer | None:
    """For a field that `describers` or its caller left out, as one that may be a result. A verdict surely is."""
    kind = run.profile.types[field]
    is_deciding = any(field in metric.fields for metric in (*joint.deciding, *joint.primary))
    if is_deciding or field in run.verdict_fields or kind not in ("text", "number") or run.profile.is_constant(field):
        return None
    return Describer(field, "numbers" if kind == "number" else "values", False, False, False)
