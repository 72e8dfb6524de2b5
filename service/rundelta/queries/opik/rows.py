"""Splits an item into Opik's parts: the case's data, the output, the scores and the assertions."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from msgspec.structs import replace

from rundelta.meaning.cases.descriptions import assertions, first_text, reason_fields
from rundelta.meaning.fields.flatten import flat_items
from rundelta.meaning.fields.table import item_batches
from rundelta.meaning.reading import RunReading
from rundelta.meaning.roles import Role
from rundelta.meaning.together import JointReading
from rundelta.model.columns.values import canonical_text
from rundelta.model.field_paths import ancestors
from rundelta.model.jsontext import Item, canonical, encoded
from rundelta.model.metrics import PASSES, Metric
from rundelta.queries.paging import cut
from rundelta.replies.opik import OpikAssertion, OpikItem, OpikRow, OpikScore

_OF_THE_CASE: set[Role] = {"key", "input", "expected"}
_OF_THE_ATTEMPT: set[Role] = {"output", "error", "judge_error", "steps", "skip", "status", "trial", "reason"}
_SAID: tuple[Role, ...] = ("input", "output")
_IN_SCORES: set[Role] = {"metric", "verdict"}
_ITEMS_BEGIN = b'"experiment_items":['


@dataclass(frozen=True)
class Trial:
    """One item, before its row's key and `data` are known."""

    about_case: Item
    item: OpikItem


def find_scores(joint: JointReading) -> dict[str, Metric]:
    """The metrics of /compare, and each field that holds a verdict as a score of 1 or 0."""
    fields = (field for run in joint.runs for field in run.verdict_fields if field not in joint.metrics)
    return joint.metrics | {field: Metric(field, "quality", "higher", field=field) for field in fields}


def read_trials(run_id: str, run: RunReading, scores: Mapping[str, Metric], positions: list[int]) -> Iterator[Trial]:
    values = {name: run.values(score)[positions].tolist() for name, score in scores.items() if not score.categorical}
    reasons = {name: _reason_fields(run, metric) for name, metric in scores.items()}
    of_case, of_attempt = _members(run)
    # No member of an item holds a conversation's input or its output alone.
    asked, answered = ([f for f in run.roles.fields(role) if f.rpartition(".")[0] in run.roles.chats] for role in _SAID)
    read = chain.from_iterable(
        zip(items, flat_items(items, run.profile.folded), strict=True) for items in item_batches(run.table, positions)
    )
    for row, (position, (item, fields)) in enumerate(zip(positions, read, strict=True)):
        found = {}
        for name, metric in scores.items():
            reason = first_text(fields, reasons[name])
            if metric.categorical and (category := canonical_text(fields.get(metric.field))):
                found[name] = OpikScore(name, None, category, reason)
            elif not metric.categorical and math.isfinite(value := values[name][row]):
                found[name] = OpikScore(name, value, None, reason)
        item_id = f"{run_id}:{position}"
        trace_id, checks = first_text(fields, ["trace_id"]) or item_id, _assertions(run, fields, found.get(PASSES.name))
        about_case = {name: item[name] for name in item if name in of_case} | {f: fields.get(f) for f in asked}
        output = {name: item[name] for name in item if name in of_attempt} | {f: fields.get(f) for f in answered}
        yield Trial(about_case, OpikItem(item_id, run_id, "", trace_id, output, list(found.values()), checks))


def row_pieces(key: str, trials: Iterator[Trial], truncate: bool) -> Iterator[bytes]:
    """An OpikRow as JSON, with one trial in memory beside the first."""
    truncated: list[str] = []

    def shown(value: Item, path: str) -> Any:
        return cut(value, path, truncated) if truncate else value

    first = next(trials)
    data, cut_data = first.about_case, list[str]()
    row = OpikRow(key, cut(data, "data", cut_data) if truncate else data, [], [])
    yield encoded(row).rpartition(_ITEMS_BEGIN)[0] + _ITEMS_BEGIN
    for place, trial in enumerate(chain([first], trials)):
        own = {name: value for name, value in trial.about_case.items() if _differs(value, data.get(name))}
        yield b"," if place else b""
        yield encoded(replace(trial.item, dataset_item_id=key, output=shown(trial.item.output | own, "output")))
    yield encoded(OpikRow("", {}, [], list(dict.fromkeys(truncated + cut_data)))).rpartition(_ITEMS_BEGIN)[2]


def _differs(one: Any, other: Any) -> bool:
    return one is not other and canonical(one) != canonical(other)


def _members(run: RunReading) -> tuple[set[str], set[str]]:
    """Which of an item's own members describe the case, and which this attempt at it. Each is kept whole."""
    roles: dict[str, set[Role]] = {}
    for field, guess in run.roles.guesses.items():
        for member in (field, *ancestors(field)):
            roles.setdefault(member, set()).add(guess.role)
    of_case, of_attempt = set(), set()
    for member, held in roles.items():
        if "output" in held or (held & _OF_THE_ATTEMPT and not held & (_IN_SCORES | _OF_THE_CASE)):
            of_attempt.add(member)
        elif held & _OF_THE_CASE or held <= {"other", "metadata"}:
            of_case.add(member)
    return of_case, of_attempt


def _reason_fields(run: RunReading, metric: Metric) -> list[str]:
    """A score's own reason. The item's reason speaks for its verdict, or else for its quality."""
    is_verdict = metric == PASSES or metric.field in run.verdict_fields
    speaks = is_verdict or (metric.kind == "quality" and not run.verdict_fields)
    return reason_fields(run, [metric.field]) if speaks else run.roles.about(metric.field, "reason")


def _assertions(run: RunReading, fields: Item, verdict: OpikScore | None) -> list[OpikAssertion]:
    """The item's own assertions, unless they would give another verdict than /compare does."""
    if verdict is None:
        return []
    own = [OpikAssertion(name or field, passed, reason) for field, name, passed, reason in assertions(fields)]
    has_passed = verdict.value == 1
    if own and all(each.passed for each in own) == has_passed:
        return own
    return [OpikAssertion(", ".join(run.verdict_fields), has_passed, verdict.reason)]
