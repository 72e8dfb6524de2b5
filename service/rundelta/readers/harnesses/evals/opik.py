"""Opik: the CLI's export of an experiment."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from rundelta.meaning.names import fields as names
from rundelta.model.jsontext import Item
from rundelta.model.settings import Reported, Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.evals.opik_metrics import direction_of
from rundelta.readers.harnesses.harness import COMMON, Harness, tokens
from rundelta.readers.harnesses.judges import unanimous, verdict
from rundelta.readers.harnesses.records import (
    at,
    first_at,
    given,
    has,
    number,
    object_at,
    objects_at,
    only,
    text_at,
    without,
    without_secrets,
)
from rundelta.readers.harnesses.scores import Scores, by_headline, field_of, score, with_verdict
from rundelta.readers.harnesses.spool import TRIAL, Spool
from rundelta.readers.reading import Reading

FORMAT = "opik"

# The export writes an experiment's own averages as Python prints them.
_PRINTED_AVERAGE = re.compile(r"name=(['\"])(.*)\1,? value=([-+\d.e]+)")
_OTHER_EXPORTS = ("trace", "dataset", "current_version", "prompt")
_FIELDS = Settings(
    trial=TRIAL, roles={"trace_id": "volatile", "experiment": "other", "assertions": "other", "comments": "other"}
).over(COMMON)


def is_other_export(document: Item) -> bool:
    """The CLI writes an experiment's traces, dataset and prompts beside it."""
    is_other = any(map(document.get, _OTHER_EXPORTS)) or has(document, "name", "description", "items")
    return is_other and "downloaded_at" in document and "experiment" not in document


def _is_experiment(document: Item) -> bool:
    is_described = has(object_at(document, "experiment"), "id", "dataset_name") and "items" in document
    return is_described or _is_item(first_at(document, "items"))


def _is_item(row: Item) -> bool:
    return has(row, "dataset_item_id", "dataset_item_data", "evaluation_task_output")


def tidy(reading: Reading, records: Iterable[Item], export: Item) -> Iterator[Item]:
    spool, scores = Spool(), Scores()
    experiments = set()
    asserted: Counter[tuple[str | None, str | None]] = Counter()  # Under None, the items that have any assertion.
    for record in records:
        item = _item(record, scores)
        experiments.add(of := text_at(item, "experiment"))
        if votes := _votes(item):
            asserted.update((of, name) for name in (None, *votes))
        spool.add(item, only(item, "dataset_item_id", "input", "expected", "experiment"))
    scores.directions = {name: direction for name in scores.names if (direction := direction_of(name))}
    experiment = object_at(export, "experiment")
    averages = given(dict(_averages(experiment.get("feedback_scores"))))
    first = next(iter(averages), None)
    # Opik has no headline, but a score that stands alone is one.
    headline = scores.names[0] if len(scores.names) == 1 and not asserted else None
    own = Settings(
        pass_field="passed" if asserted else None,
        apart=("experiment",) if len(experiments) > 1 else (),
        suite=text_at(experiment, "dataset_name"),
        reported=Reported.of(averages, "left_out", field_of(first) if first in scores.names else None),
    )
    reading.hints = own.over(by_headline(scores, headline)).over(_FIELDS)
    stated = only(experiment, "dataset_name", "created_at", "tags")
    stated |= given({"experiment_name": experiment.get("name"), "experiment_id": experiment.get("id")})
    note_metadata(reading, without_secrets(object_at(experiment, "metadata")) | stated)
    if experiment.get("status") == "running":
        reading.unfinished("still_running", "The experiment was still running.", next_step="Export it again.")
    # An assertion that could not be scored is not stored. One that most items have is taken to be for them all.
    shared = [(of, name) for (of, name), count in asserted.items() if name and count * 2 > asserted[of, None]]
    for item in spool:
        if asserted:
            item |= verdict(_votes(item), (name for of, name in shared if of == text_at(item, "experiment")))
        yield with_verdict(item, headline) if reading.hints.passes_by_score else item


def _votes(item: Item) -> dict[str, bool | None]:
    votes: dict[str, bool | None] = {}
    for each in item.get("assertions", ()):
        name, passed = str(each.get("name")), each.get("passed")
        votes[name] = unanimous([votes.get(name, True), passed if isinstance(passed, bool) else None])
    return votes


def _item(record: Item, scores: Scores) -> Item:
    """The record's own `id` is made anew for each experiment."""
    data = without(object_at(record, "dataset_item_data"), "id")
    expected = [name for name in data if _names_the_reference(name)]
    output = record.get("evaluation_task_output")
    if isinstance(output, dict):  # A task often hands its input back, for the metrics to use.
        output = {name: value for name, value in output.items() if name not in data or data[name] != value}
    assertions = [
        given({"name": each.get("name") or each.get("value"), **only(each, "passed", "reason")})
        for each in objects_at(record, "assertion_results")
    ]
    feedback = sorted(objects_at(record, "feedback_scores"), key=lambda each: str(each.get("name")))
    usage = object_at(record, "usage")
    return given(
        only(record, "dataset_item_id", "experiment")
        | {
            "input": without(data, *expected),
            "expected": only(data, *expected),
            "output": output,
            "assertions": assertions,
            "scores": scores.take(
                score(each.get("name"), each.get("value"), reason=each.get("reason"), grade=each.get("category_name"))
                for each in feedback
            ),
            "cost_usd": number(record.get("total_estimated_cost")),
            "latency_ms": number(record.get("duration")),
            "tokens": tokens(
                total=usage.get("total_tokens"), input=usage.get("prompt_tokens"), output=usage.get("completion_tokens")
            ),
        }
        | only(record, "comments", "trace_id")
    )


def _names_the_reference(name: str) -> bool:
    plain = names.plain_name(name.partition(".")[0])
    return plain in names.EXPECTED or plain.startswith("expected_")


def _averages(stated: Any) -> Iterator[tuple[str, float | None]]:
    for each in stated if isinstance(stated, list) else ():
        if printed := isinstance(each, str) and _PRINTED_AVERAGE.search(each):
            yield printed[2], number(printed[3])
        elif name := text_at(each, "name"):
            yield name, number(at(each, "value"))


EXPERIMENT = Harness(FORMAT, tidy, lists=(("items",),), wrote_document=_is_experiment, wrote_row=_is_item)
