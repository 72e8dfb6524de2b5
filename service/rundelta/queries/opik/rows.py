"""Splits an item into Opik's parts: the case's data, the output, the scores and the assertions."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rundelta.analysis.pair.findings import Fields, as_fields
from rundelta.meaning.fields.flatten import assertion_name, assertion_verdict
from rundelta.meaning.metrics import PASSES, Measure, find_measures, item_values
from rundelta.meaning.names import fields as names
from rundelta.meaning.reading import Side
from rundelta.meaning.roles import Role
from rundelta.model.columns.values import canonical_text
from rundelta.model.field_paths import ancestors, is_within
from rundelta.model.jsontext import Item, canonical
from rundelta.queries.paging import cut
from rundelta.replies.opik import OpikAssertion, OpikItem, OpikRow, OpikScore

_OF_THE_CASE: set[Role] = {"key", "input", "expected"}
_OF_THE_ATTEMPT: set[Role] = {"output", "error", "skip", "status", "trial", "reason"}
_IN_SCORES: set[Role] = {"metric", "verdict"}


@dataclass(frozen=True)
class Trial:
    """One item, before it is known what its row's `data` holds."""

    id: str
    run: str
    trace_id: str
    about_case: Item
    output: Item
    scores: list[OpikScore]
    assertions: list[OpikAssertion]


def find_scores(sides: Sequence[Side]) -> dict[str, Measure]:
    """The metrics of /compare, and each field that holds a verdict as a score of 1 or 0."""
    measures = find_measures(sides)
    fields = (field for side in sides for field in side.verdict_fields if field not in measures)
    return measures | {field: Measure(field, "quality", "higher", "name", field=field) for field in fields}


def read_trials(run_id: str, side: Side, scores: Mapping[str, Measure], positions: list[int]) -> Iterator[Trial]:
    items = side.table.items(positions)
    values = {
        name: item_values(side, each)[positions].tolist() for name, each in scores.items() if not each.categorical
    }
    reasons = {name: _reason_fields(side, measure) for name, measure in scores.items()}
    of_case, of_attempt = _members(side)
    for row, (position, item, fields) in enumerate(zip(positions, items, as_fields(side, items), strict=True)):
        found = {}
        for name, measure in scores.items():
            reason = _first_text(fields, reasons[name])
            if measure.categorical and (category := canonical_text(fields.get(measure.field))):
                found[name] = OpikScore(name, None, category, reason)
            elif not measure.categorical and math.isfinite(value := values[name][row]):
                found[name] = OpikScore(name, value, None, reason)
        item_id = f"{run_id}:{position}"
        yield Trial(
            id=item_id,
            run=run_id,
            trace_id=_first_text(fields, ["trace_id"]) or item_id,
            about_case={name: value for name, value in item.items() if name in of_case},
            output={name: value for name, value in item.items() if name in of_attempt},
            scores=list(found.values()),
            assertions=_assertions(side, fields, found.get(PASSES.name)),
        )


def as_row(key: str, trials: list[Trial], truncate: bool) -> OpikRow:
    truncated: list[str] = []

    def shown(value: Item, path: str) -> Any:
        return cut(value, path, truncated) if truncate else value

    data = trials[0].about_case
    items = []
    for trial in trials:
        own = {name: value for name, value in trial.about_case.items() if _differs(value, data.get(name))}
        output = shown(trial.output | own, "output")
        items.append(OpikItem(trial.id, trial.run, key, trial.trace_id, output, trial.scores, trial.assertions))
    return OpikRow(key, shown(data, "data"), items, list(dict.fromkeys(truncated)))


def _differs(one: Any, other: Any) -> bool:
    return one is not other and canonical(one) != canonical(other)


def _members(side: Side) -> tuple[set[str], set[str]]:
    """Which of an item's own members describe the case, and which this attempt at it. Each is kept whole."""
    roles: dict[str, set[Role]] = {}
    for field, guess in side.roles.guesses.items():
        for member in (field, *ancestors(field)):
            roles.setdefault(member, set()).add(guess.role)
    of_case, of_attempt = set(), set()
    for member, held in roles.items():
        if "output" in held or (held & _OF_THE_ATTEMPT and not held & (_IN_SCORES | _OF_THE_CASE)):
            of_attempt.add(member)
        elif held & _OF_THE_CASE or held <= {"other", "metadata"}:
            of_case.add(member)
    return of_case, of_attempt


def _reason_fields(side: Side, measure: Measure) -> list[str]:
    """A score's own reason. The item's reason speaks for its verdict, or else for its quality."""
    every = side.roles.fields("reason")
    is_wrapped = "." in measure.field and names.leaf_name(measure.field) in ("value", "score", "passed")
    owner = measure.field.rpartition(".")[0] if is_wrapped else measure.field
    own = [field for field in every if owner and (is_within(field, owner) or field.startswith(owner + "_"))]
    is_verdict = not measure.field or measure.field in side.verdict_fields
    if own or not (is_verdict or (measure.kind == "quality" and not side.verdict_fields)):
        return own
    general = (field for field in side.roles.best("reason") if not names.is_inside(field, names.SCORE_CONTAINERS))
    return [field for field in general if names.leaf_name(field) not in ("finish_reason", "stop_reason")]


def _first_text(values: Mapping[str, Any], fields: Sequence[str]) -> str | None:
    return next((text for field in fields if isinstance(text := values.get(field), str) and text), None)


def _assertions(side: Side, fields: Fields, verdict: OpikScore | None) -> list[OpikAssertion]:
    """The item's own assertions, unless they would give another verdict than /compare does."""
    if verdict is None:
        return []
    own = [
        OpikAssertion(assertion_name(each) or field, passed, _first_text(each, names.REASONS))
        for field, value in fields.items()
        if isinstance(value, list) and names.leaf_name(field) in names.ASSERTION_LISTS
        for each in value
        if (passed := assertion_verdict(each)) is not None
    ]
    has_passed = verdict.value == 1
    if own and all(each.passed for each in own) == has_passed:
        return own
    return [OpikAssertion(", ".join(side.verdict_fields), has_passed, verdict.reason)]
