"""Which fields may say what a case is, as opposed to how it came out."""

from dataclasses import dataclass
from typing import Literal

from rundelta.meaning.cases.descriptions import line_fields
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import leaf_name
from rundelta.meaning.together import JointReading

_DESCRIBING_ROLES = ("key", "input", "expected", "other", "metadata")
_TAGS = ("tags", "labels", "categories", "keywords", "topics", "skills", "markers")
# Cases that share one of these belong together, and its value says nothing about them.
_UNITS = {"conversation", "dialogue", "dialog", "session", "thread", "chat", "episode", "passage", "context", "doc"}
_UNITS |= {"document", "article", "paragraph", "story", "cluster", "id", "uuid"}
_RESULTS = frozenset(("predicted", "prediction", "pred", "finish", "stop", "error", "errors", "failure", "retries"))
_MOST_FIELDS = 60


@dataclass(frozen=True)
class Describer:
    field: str
    holds: Literal["values", "numbers", "tags"]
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
    inputs = line_fields(run, "input")
    found = []
    for field in sorted(run.profile.fields, key=lambda name: (name.count("."), name)):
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
        holds: Literal["values", "numbers", "tags"] = "numbers" if is_number else "tags" if is_list else "values"
        found.append(Describer(field, holds, is_key and kind == "text" and not is_input, is_input, is_unit))
    return sorted(found, key=lambda each: not (each.is_key or each.is_input))[:_MOST_FIELDS]
