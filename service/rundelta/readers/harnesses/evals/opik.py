"""Opik: the CLI's export of an experiment, and the tables that the UI exports."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from rundelta.meaning.names import fields as names
from rundelta.model.jsontext import Item
from rundelta.model.settings import Reported, Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.harness import COMMON, Harness, tokens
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
from rundelta.readers.harnesses.scores import Scores, by_headline, score, with_verdict
from rundelta.readers.harnesses.spool import TRIAL, Spool
from rundelta.readers.reading import Reading

FORMAT = "opik"

_LOWER_IS_BETTER = ("hallucination_metric", "moderation_metric", "sycophancy_metric", "syceval_metric")
# The export writes an experiment's own averages as Python prints them.
_PRINTED_AVERAGE = re.compile(r"name=(['\"])(.*)\1,? value=([-+\d.e]+)")
_COLUMN = re.compile(r"(?:(.+?)\.)??(evaluation_task|feedback_scores)\.(.+)", re.DOTALL)
_NO_VALUE = ("-", "", "undefined", None)
_OTHER_EXPORTS = ("trace", "dataset", "current_version", "prompt")
_TASK_FIGURES = ("duration", "total_estimated_cost", "comments")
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


def _tidy(reading: Reading, records: Iterable[Item], export: Item) -> Iterator[Item]:
    spool, scores = Spool(), Scores()
    experiments = set()
    has_assertions = False
    for record in records:
        item = _item(record, scores)
        experiments.add(item.get("experiment"))
        has_assertions = has_assertions or "passed" in item
        spool.add(item, only(item, "dataset_item_id", "input", "expected", "experiment"))
    scores.directions = dict.fromkeys(_LOWER_IS_BETTER, "lower")
    experiment = object_at(export, "experiment")
    # Opik has no headline, but a score that stands alone is one.
    headline = scores.names[0] if len(scores.names) == 1 and not has_assertions else None
    own = Settings(
        pass_field="passed" if has_assertions else None,
        apart=("experiment",) if len(experiments) > 1 else (),
        suite=text_at(experiment, "dataset_name"),
        reported=Reported.of(dict(_averages(experiment.get("feedback_scores"))), errors="left_out"),
    )
    reading.hints = own.over(by_headline(scores, headline)).over(_FIELDS)
    stated = only(experiment, "dataset_name", "created_at", "tags")
    stated |= given({"experiment_name": experiment.get("name"), "experiment_id": experiment.get("id")})
    note_metadata(reading, without_secrets(object_at(experiment, "metadata")) | stated)
    if experiment.get("status") == "running":
        reading.unfinished("still_running", "The experiment was still running.", next_step="Export it again.")
    for item in spool:
        yield with_verdict(item, headline) if reading.hints.passes_by_score else item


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
    verdicts = [each["passed"] for each in assertions if isinstance(each.get("passed"), bool)]
    feedback = sorted(objects_at(record, "feedback_scores"), key=lambda each: str(each.get("name")))
    usage = object_at(record, "usage")
    return given(
        only(record, "dataset_item_id", "experiment")
        | {
            "input": without(data, *expected),
            "expected": only(data, *expected),
            "output": output,
            "passed": all(verdicts) if verdicts else None,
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


def _is_table_row(row: Item) -> bool:
    columns = [name.replace("\\.", ".") for name in row]
    kinds = [found[2] for found in map(_COLUMN.fullmatch, columns) if found]
    shared = [name for name in columns if name.startswith("dataset.") or name in ("id", "created_at")]
    is_all_known = len(kinds) + len(shared) == len(columns) and any("." in name for name in shared)
    return "evaluation_task" in kinds or (bool(kinds) and is_all_known)


def _tidy_table(reading: Reading, rows: Iterable[Item], _: Item) -> Iterator[Item]:
    return _tidy(reading, (record for row in rows for record in _records_in(row)), {})


def _records_in(row: Item) -> Iterator[Item]:
    """A row of the UI as the CLI would export it. A table of several experiments has each one's name on its columns."""
    data: Item = {}
    experiments: dict[str | None, dict[str, Item]] = {}
    for spelled, cell in row.items():
        name, value = spelled.replace("\\.", "."), None if cell in _NO_VALUE else cell
        if not name.startswith("dataset.") and (found := _COLUMN.fullmatch(name)):
            columns = experiments.setdefault(found[1], {"evaluation_task": {}, "feedback_scores": {}})
            columns[found[2]][found[3]] = value
        elif name not in ("id", "created_at"):
            data[name.removeprefix("dataset.").removeprefix("data.")] = value
    for experiment, columns in experiments.items():
        task, feedback = given(columns["evaluation_task"]), columns["feedback_scores"]
        if len(experiments) > 1 and not task and not given(feedback):
            continue  # This experiment did not run this item.
        usage = {name.removeprefix("usage."): value for name, value in task.items() if name.startswith("usage.")}
        yield only(task, *_TASK_FIGURES) | {
            "dataset_item_id": row.get("id") or None,
            "experiment": experiment,
            "dataset_item_data": data,
            "evaluation_task_output": without(task, *_TASK_FIGURES, *(f"usage.{name}" for name in usage)),
            "usage": usage,
            "feedback_scores": [
                {"name": name, "value": number(value), "reason": feedback.get(f"{name}_reason")}
                for name, value in feedback.items()
                if not (name.endswith("_reason") and name.removesuffix("_reason") in feedback)
            ],
        }


EXPERIMENT = Harness(FORMAT, _tidy, lists=(("items",),), wrote_document=_is_experiment, wrote_row=_is_item)
TABLE = Harness(FORMAT, _tidy_table, wrote_row=_is_table_row)
