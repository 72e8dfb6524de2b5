"""What differs between some runs' configurations, and so which of them are repeats."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rundelta.meaning.configuration import MODEL, aspect_of, field_named, is_per_run, is_round
from rundelta.meaning.names import configuration as names
from rundelta.meaning.names.fields import leaf_name, looks_random, names_a_label, plain_name
from rundelta.meaning.reading import RunReading
from rundelta.meaning.systems import MOST_SYSTEMS, is_part
from rundelta.model.columns.column import distinct
from rundelta.model.columns.values import canonical_text, spelled_value

LABEL = "config"

Recorded = dict[str, str]  # Each field of a configuration that has a value, as text.


@dataclass(frozen=True)
class Variation:
    recorded: list[Recorded]  # For each run.
    doubtful: Sequence[Recorded] = ()  # For each run, the numbers that may be settings or results, recorded or not.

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

    def doubts_among(self, groups: Iterable[Sequence[int]]) -> list[str]:
        """The doubtful fields that differ within any of these groups of runs."""
        differing = (Variation([self.doubtful[run] for run in runs]).fields for runs in groups)
        return list(dict.fromkeys(field for fields in differing for field in fields))

    def splitting_doubts(self) -> list[str]:
        """Those without which some runs would be repeats."""
        alike: dict[frozenset[tuple[str, str]], list[int]] = {}
        for run in filter(self.says_what_it_tested, range(len(self.recorded))):
            sure = frozenset(each for each in self.recorded[run].items() if each[0] not in self.doubtful[run])
            alike.setdefault(sure, []).append(run)
        return [field for field in self.doubts_among(alike.values()) if field in self.fields]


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
    described = []
    for run, own, label in zip(runs, owns, labels, strict=True):
        own = {field: value for field, value in own.items() if field not in by_chance} | run.configuration.stated_fields
        own.pop(field_named(MODEL, own) or MODEL, None)
        described.append(
            {
                spellings.setdefault(plain_name(field) or field, field): value
                for field, value in own.items()
                if not label or aspect_of(field) or _splits_a_file(run, field)
            }
        )
    results, doubts = _results_and_doubts(runs, described)
    recorded, doubtful = [], []
    for own, model, label in zip(described, models, labels, strict=True):
        texts = {f: _text(f, value) for f, value in own.items() if f not in results and not is_per_run(f, value)}
        texts |= {MODEL: model.strip(), LABEL: label or texts.get(LABEL, "")}
        recorded.append({field: text for field, text in texts.items() if text})
        doubtful.append({field: _text(field, own.get(field)) for field in doubts})
    return Variation(recorded, doubtful)


def _results_and_doubts(runs: Sequence[RunReading], described: list[dict[str, Any]]) -> tuple[set[str], list[str]]:
    """Of the numbers whose names leave it open: those that are results in every run, and those that stay open."""
    results, doubts = set(), []
    for field in filter(names.doubt_about, dict.fromkeys(field for own in described for field in own)):
        held = [(run, own[field]) for run, own in zip(runs, described, strict=True) if canonical_text(own.get(field))]
        if any(isinstance(value, bool) or canonical_text(value).isalpha() for _, value in held):
            continue
        is_measured = any(is_per_run(field, value) and not is_round(value) for _, value in held)
        if is_measured or all(_sums_up(run, field, value) for run, value in held):
            results.add(field)
        else:
            doubts.append(field)
    return results, doubts


def _sums_up(run: RunReading, field: str, value: Any) -> bool:
    """Whether it is how many items there are, or the sum or the mean of their field of that name."""
    totals: list[float] = [run.table.count, run.soundness.with_result] if names.names_a_count(field) else []
    for own in (each for each in run.profile.fields if leaf_name(each) == leaf_name(field).removeprefix("total_")):
        numbers = run.table.column(own).numbers()
        if len(known := numbers[~np.isnan(numbers)]) and field in run.configuration.stated_fields:
            totals += [known.sum(), *([] if run.profile.is_constant(own) else [known.mean()])]
    number = spelled_value(canonical_text(value))
    return isinstance(number, int | float) and any(math.isclose(number, each, rel_tol=1e-3) for each in totals)


def _splits_a_file(run: RunReading, field: str) -> bool:
    return is_part(run.table) and names.names_a_rows_system(field)


def _own_values(run: RunReading) -> Iterator[tuple[str, Any]]:
    """The items' fields that hold one value. A setting need not be on every item, as on one that errored."""
    yield from run.configuration.constants.items()
    for field, stats in run.profile.fields.items():
        role = run.roles.of(field)
        is_setting = role in ("input", "other", "key") and names.names_the_setup(field)
        is_limit = role in ("metric", "other") and names.names_a_limit(field)
        is_limit |= role == "metric" and run.profile.is_constant(field) and bool(names.doubt_about(field))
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
