"""What differs between some runs' configurations, and so which of them are repeats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rundelta.meaning.configuration import MODEL, aspect_of, field_named, is_per_run
from rundelta.meaning.names import configuration as names
from rundelta.meaning.names.fields import looks_random, names_a_label, plain_name
from rundelta.meaning.reading import RunReading
from rundelta.meaning.systems import MOST_SYSTEMS, is_part
from rundelta.model.columns.column import distinct
from rundelta.model.columns.values import canonical_text, spelled_value

LABEL = "config"

Recorded = dict[str, str]  # Each field of a configuration that has a value, as text.


@dataclass(frozen=True)
class Variation:
    recorded: list[Recorded]  # For each run.

    @cached_property
    def fields(self) -> list[str]:
        """Those that differ, the most telling first."""
        every = dict.fromkeys(field for each in self.recorded for field in each)
        values = {field: {each.get(field, "") for each in self.recorded} for field in every}

        def rank(field: str) -> tuple[bool, ...]:
            is_long = any(len(value) > 40 or looks_random(value) for value in values[field])
            is_setup = names.names_the_setup(field) and not aspect_of(field)
            return field != MODEL, field != LABEL, not is_setup, is_long, "" in values[field]

        return sorted((field for field in every if len(values[field]) > 1), key=rank)

    def says_what_it_tested(self, run: int) -> bool:
        """Two files that record no more than one dataset or one temperature may well be of two models."""
        own = self.recorded[run]
        telling = (field for field in self.fields if field in own and not aspect_of(field))
        return MODEL in own or LABEL in own or any(map(_names_a_system, telling))


def _names_a_system(field: str) -> bool:
    return names.names_the_setup(field) or names.names_the_code(field)


def find_variation(runs: Sequence[RunReading], models: Sequence[str], labels: Sequence[str | None]) -> Variation:
    """A label speaks for all that a run records but its model, its dataset, its judge and its criteria."""
    owns = [dict(_own_values(run)) for run in runs]
    meant = {field for run in runs for field in run.configuration.stated_fields}
    known = meant.union(*owns)
    # What changes from item to item in one run is the same throughout another only by chance.
    by_chance = set()
    for run, own in zip(runs, owns, strict=True):
        for field in (field for field in run.profile.fields if field in known and field not in own):
            if run.profile.fields[field].only_digest is not None:  # Some items lack it, as those that errored may.
                own[field] = run.configuration.value(field)
            elif run.profile.fields[field].present and field not in meant and not names.names_the_setup(field):
                by_chance.add(field)
    spellings: dict[str, str] = {}
    recorded = []
    for run, own, model, label in zip(runs, owns, models, labels, strict=True):
        own = {field: value for field, value in own.items() if field not in by_chance} | run.configuration.stated_fields
        own.pop(field_named(MODEL, own) or MODEL, None)
        texts = {
            spellings.setdefault(plain_name(field) or field, field): _text(field, value)
            for field, value in own.items()
            if not is_per_run(field, value) and (not label or aspect_of(field) or _splits_a_file(run, field))
        }
        texts |= {MODEL: model.strip(), LABEL: label or texts.get(LABEL, "")}
        recorded.append({field: text for field, text in texts.items() if text})
    return Variation(recorded)


def _splits_a_file(run: RunReading, field: str) -> bool:
    return is_part(run.table) and names.names_a_rows_system(field)


def _own_values(run: RunReading) -> Iterator[tuple[str, Any]]:
    """The items' fields that hold one value. A setting need not be on every item, as on one that errored."""
    yield from run.configuration.constants.items()
    for field, stats in run.profile.fields.items():
        role = run.roles.of(field)
        is_setting = role in ("input", "other", "key") and names.names_the_setup(field)
        is_limit = role in ("metric", "other") and names.names_a_limit(field)
        if stats.only_digest is not None and (is_setting or is_limit):
            yield field, run.configuration.value(field)


def _text(field: str, value: Any) -> str:
    """`0.70` in a table is 0.7, but version 1.10 is not 1.1."""
    text = canonical_text(value).strip()
    spelled = None if names_a_label(field) else spelled_value(text)
    return text if spelled is None else canonical_text(spelled)


def system_fields(run: RunReading) -> list[str]:
    """Those besides the model in which a file's rows may say which system they are of."""
    return [
        field
        for field, stats in run.profile.fields.items()
        if names.names_a_rows_system(field) and stats.filled and stats.only_digest is None
        if len(distinct(run.table.column(field).digests())) <= MOST_SYSTEMS
    ]
