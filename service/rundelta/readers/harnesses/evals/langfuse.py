"""Langfuse: experiment items, as its public API gives them or its Python SDK dumps them."""

from collections.abc import Iterator

from msgspec import field

from rundelta.meaning.names.fields import plain_name
from rundelta.model.jsontext import Item
from rundelta.model.settings import Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.harness import COMMON, Harness
from rundelta.readers.harnesses.judges import verdict
from rundelta.readers.harnesses.records import (
    at,
    given,
    object_at,
    objects_at,
    only,
    seconds_between,
    text_at,
    without_secrets,
)
from rundelta.readers.harnesses.scores import Scores, by_headline, direction_by_name, score, value_of, with_verdict
from rundelta.readers.harnesses.spool import TRIAL
from rundelta.readers.harnesses.tally import Tally, Terms
from rundelta.readers.reading import Reading

_FIELDS = Settings(trial=TRIAL, roles={"trace_id": "volatile", "experiment": "other"}).over(COMMON)
_STATED = ("experiment_id", "experiment_description", "environment")


def _is_item(row: Item) -> bool:
    return ("experimentItemId" in row and "traceId" in row) or (
        "experiment_item_id" in row and "trace_id" in row and "level" in row
    )


class _Terms(Terms, frozen=True):
    judges: list[str]
    expected: dict[str, list[str]]  # The judges of each experiment.
    headline: str | None  # Only if it gives the verdict.

    def finish(self, item: Item) -> Item:
        if self.judges:
            values = {} if "error" in item else given({name: value_of(item, name) for name in self.judges})
            votes = {name: value == 1 for name, value in values.items()}
            item |= verdict(votes, self.expected.get(item.get("experiment", ""), ()))
        return item if self.headline is None else with_verdict(item, self.headline)


class _Experiments(Tally):
    scores: Scores = field(default_factory=Scores)
    booleans: set[str] = field(default_factory=set)
    evaluators: dict[str, set[str]] = field(default_factory=dict)  # By experiment.
    first: Item = field(default_factory=dict)  # What the first record says of its experiment.

    def take(self, record: Item) -> tuple[Item, Item]:
        record = _snake_case(record)
        results = list(map(_snake_case, objects_at(record, "scores")))
        self.booleans.update(str(each.get("name")) for each in results if each.get("data_type") == "BOOLEAN")
        item = _item(record, self.scores.take(_scores(results)))
        if not self.evaluators:
            self.first = only(record, *_STATED, "experiment_dataset_id")
            self.first["experiment_metadata"] = without_secrets(object_at(record, "experiment_metadata"))
        # An evaluator is given every item, and leaves nothing if it crashes. A person annotates only some.
        evaluated = (str(each.get("name")) for each in results if each.get("source") != "ANNOTATION")
        self.evaluators.setdefault(item.get("experiment", ""), set()).update(evaluated)
        return item, only(item, "dataset_item_id", "experiment")

    def conclude(self, reading: Reading, rest: Item) -> _Terms:
        scores, first = self.scores, self.first
        judges = [name for name in scores.names if name in self.booleans and scores.is_pass_or_fail(name)]
        headline = scores.names[0] if len(scores.names) == 1 and not judges else None
        own = Settings(
            pass_field="passed" if judges else None,
            apart=("experiment",) if len(self.evaluators) > 1 else (),
            suite=text_at(first, "experiment_dataset_id"),
        )
        reading.hints = own.over(by_headline(scores, headline)).over(_FIELDS)
        if len(self.evaluators) == 1:
            stated = given({"dataset": first.get("experiment_dataset_id"), "criteria": sorted(judges)})
            note_metadata(reading, first["experiment_metadata"] | only(first, *_STATED) | stated)
        if at(rest, "meta", "cursor"):
            next_step = "Fetch every page, and save their items as one list or as NDJSON."
            reading.unfinished("more_pages", "The file is one page of a longer list.", next_step=next_step)
        expected = {experiment: sorted(names.intersection(judges)) for experiment, names in self.evaluators.items()}
        return _Terms(judges, given(expected), headline if reading.hints.passes_by_score else None)


def _snake_case(record: Item) -> Item:
    return {plain_name(name): value for name, value in record.items()}


def _item(record: Item, scores: list[Item]) -> Item:
    is_error = record.get("level") == "ERROR"
    return given(
        {
            "dataset_item_id": record.get("experiment_item_id"),
            "experiment": text_at(record, "experiment_name") or text_at(record, "experiment_id"),
            "input": record.get("input"),
            "expected": record.get("expected_output"),
            "output": record.get("output"),
            "scores": scores,
            "error": (text_at(record, "status_message") or "The item's level is ERROR.") if is_error else None,
            "latency_s": seconds_between(record.get("start_time"), record.get("end_time")),
            "metadata": object_at(record, "experiment_item_metadata"),
            "trace_id": record.get("trace_id"),
        }
    )


def _scores(results: list[Item]) -> Iterator[Item]:
    """Several evaluators may give a score of one name. Of booleans the worst counts, and of numbers the mean."""
    by_name: dict[str, list[Item]] = {}
    for each in results:
        if each.get("data_type") not in ("TEXT", "CORRECTION"):
            by_name.setdefault(str(each.get("name")), []).append(each)
    for name, same in sorted(by_name.items()):
        value = same[-1].get("value")
        if same[-1].get("data_type") == "CATEGORICAL":
            value = same[-1].get("string_value") or value
        elif len(same) > 1:
            numbers = [each["value"] for each in same if isinstance(each.get("value"), int | float)]
            if numbers and all(each.get("data_type") == "BOOLEAN" for each in same):
                value = (min if direction_by_name(name) == "higher" else max)(numbers)
            elif numbers:
                value = sum(numbers) / len(numbers)
        deciding = next((each for each in reversed(same) if each.get("value") == value), same[-1])
        yield score(name, value, reason=text_at(deciding, "comment"))


ITEMS = Harness.of_list("langfuse", _Experiments.tidy, "data", _is_item, _Experiments)
