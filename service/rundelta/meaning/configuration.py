"""What describes a run as a whole: its model, its dataset, its judge, and where its costs come from."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from xxhash import xxh3_64_hexdigest

from rundelta.meaning.fields.flatten import field_values
from rundelta.meaning.fields.table import Table
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.configuration import doubt_about, names_a_circumstance, names_a_result, names_the_setup
from rundelta.meaning.names.fields import leaf_name, plain_name, words
from rundelta.meaning.roles import Roles
from rundelta.model.columns.column import Flags
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.columns.values import canonical_text, text_digest
from rundelta.model.jsontext import dumps

CostClass = Literal["real", "estimate", "unavailable"]
# What must be the same for two runs to measure the same thing.
Aspect = Literal["dataset", "judge", "criteria"]
MODEL = "model"
PROVIDER = "provider"

_COST_SOURCE = "cost_source"
_LONGEST_CONSTANT = 1000
_AMOUNT = re.compile(r"\W*(?:\d[\d.,:/ ]*[a-z%µ]{0,7} ?){1,3}", re.IGNORECASE)  # 12.5, $0.40, 3m 12s
_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?(?:e-?\d+)?")
_DATASET_ENDINGS = ("dataset", "suite", "benchmark", "version", "name", "hash", "hashes", "sha", "revision", "split")
_JUDGE_ENDINGS = (*names.JUDGES, "model", "version", "prompt", "name", "provider", "temperature")
_SCALE_NAMES = ("max_score", "score_max", "max_points", "points_possible", "out_of")


class Likeness(NamedTuple):
    """Digests that tell how far two runs are the same experiment."""

    recorded: int | None  # Equal for repeats. None if the run records nothing of what it tested.
    setup: int  # Equal for runs of one model, prompt, judge and dataset, whatever their code.


@dataclass(frozen=True)
class Configuration:
    table: Table
    roles: Roles
    stated: dict[str, Any]

    @cached_property
    def stated_fields(self) -> dict[str, Any]:
        return {field: values[0] for field, values in field_values([self.stated], ()).items()}

    @cached_property
    def constants(self) -> dict[str, Any]:
        """The fields that hold one value in every item."""
        fields = self.roles.fields("metadata")
        values = field_values(self.table.items([0]), self.table.profile.folded, fields) if fields else {}
        return {field: shortened(values[field][0]) for field in fields if field in values}

    def likeness(self, label: str | None) -> Likeness:
        """A `config` label speaks for all that was tested, but not for the judge or the dataset."""
        every = self.table.profile.fields
        recorded: dict[str, Any] = {
            f: every[f].only_digest
            for f in self.roles.fields("metadata")
            if not is_per_run(f, bool(every[f].boolean) or every[f].sample or every[f].low)
        }
        recorded |= {f: canonical_text(v) for f, v in self.stated_fields.items() if not is_per_run(f, v)}
        measures = {field: value for field, value in recorded.items() if aspect_of(field)}
        if label:
            return Likeness(*[hash((label, *sorted(measures.items())))] * 2)
        setup = measures | {field: value for field, value in recorded.items() if names_the_setup(field)}
        is_told = any(field not in measures and not doubt_about(field) for field in recorded)
        return Likeness(hash(frozenset(recorded.items())) if is_told else None, hash(frozenset(setup.items())))

    def changes_to(self, later: "Configuration") -> list[tuple[str, Any, Any]]:
        """Leaves out what always differs, and what is the same in all of one run's items only by chance."""
        varying = {field for run in (self, later) for field in run.table.profile.fields if field not in run.constants}
        changes = metadata_changes(self.constants | self.stated, later.constants | later.stated)
        varying -= self.stated_fields.keys() | later.stated_fields.keys()
        return [change for change in changes if change[0] not in varying and not is_per_run(change[0], change[2])]

    def value(self, field: str) -> Any:
        """What is stated, or else the one value that the items give."""
        stats = self.table.profile.fields.get(field)
        if field in self.stated_fields or stats is None or stats.only_digest is None:
            return self.stated_fields.get(field)
        return next(iter(self.table.texts(field, np.flatnonzero(self.table.column(field).present())[:1])), None)

    @cached_property
    def cost_class(self) -> CostClass | None:
        """None if the run names no source."""
        return cost_class(source) if (source := self.value(_COST_SOURCE)) else None

    def unpriced(self) -> Flags | bool:
        """The items whose cost is only a placeholder."""
        if _COST_SOURCE in self.stated_fields or _COST_SOURCE not in self.table.profile.fields:
            return self.cost_class == "unavailable"
        flags: Flags = self.table.column(_COST_SOURCE).digests() == np.uint64(text_digest("unavailable"))
        return flags

    @property
    def exited_badly(self) -> bool:
        return any(self.stated.get(name) not in (None, 0, "0") for name in names.EXIT_CODES)


def cost_class(source: Any) -> CostClass:
    """A run that names no source gives its runner's own figure."""
    is_billed = isinstance(source, str) and (source.startswith("openrouter:") or source == "openrouter-reconciled")
    return "unavailable" if source == "unavailable" else "real" if is_billed else "estimate"


def is_per_run(field: str, value: Any) -> bool:
    """Whether repeats of one configuration may differ in it: it says which run this is, or how it went."""
    text = value if isinstance(value, str) else ""
    # A model's name may be a date, and is no time of day.
    if names_a_circumstance(field) or (":" in text and names.looks_like_timestamp(text)):
        return True
    is_number = not isinstance(value, bool) and (not text or bool(_AMOUNT.fullmatch(text)))
    return names_a_result(field, is_number) and not aspect_of(field) and not (is_number and looks_set(field, value))


def looks_set(field: str, value: Any) -> bool:
    """Whether a number whose name suits a result is more likely a setting."""
    doubt, number = doubt_about(field), _number_in(value)
    if doubt == "amount":
        return is_round(value) or (number.is_integer() and number < 100)
    return doubt == "score" and is_round(value) and not (number == 0 or 0.05 <= number <= 1)


def is_round(value: Any) -> bool:
    """As people choose them: 3, 0.25, 16, 1500, 8192 or 31999. Few totals are."""
    number = _number_in(value)
    if not number.is_integer():
        return f"{number:.9e}"[2:11] in ("000000000", "500000000")
    is_binary = any((int(number) // odd).bit_count() == 1 for odd in (1, 3) if number % odd == 0)
    return number <= 10 or is_binary or number % (5 if number < 200 else 50) == 0 or number % 1000 == 999


def _number_in(value: Any) -> float:
    """Without its sign and its unit. NaN unless there is just one."""
    found = _NUMBER.findall(canonical_text(value))
    return float(found[0].replace(",", "")) if len(found) == 1 else math.nan


def is_cost_source(field: str) -> bool:
    return leaf_name(field) == _COST_SOURCE


def aspect_of(field: str, stats: Sequence[FieldStats] = ()) -> Aspect | None:
    """`stats` are given for a field of the items, where a list or a long text called `judge` is what the judge said."""
    parts = words(field) or ("",)
    is_about_data = bool({"dataset", "suite", "benchmark"} & set(parts[-2:])) or parts[-2:-1] == ("task",)
    if parts == ("task",) or (is_about_data and parts[-1] in _DATASET_ENDINGS):
        return "dataset"
    if set(names.JUDGES) & set(parts) and parts[-1] in _JUDGE_ENDINGS:
        return "judge" if parts[-1] not in names.JUDGES or all(each.words for each in stats) else None
    if parts[-2:] in (("graded", "by"), ("judged", "by"), ("scored", "by"), ("evaluated", "by")):
        return "judge"
    is_criterion = leaf_name(field) in _SCALE_NAMES or parts[-1] in ("threshold", "criteria", "criterion", "rubric")
    return "criteria" if is_criterion else None


def metadata_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[tuple[str, Any, Any]]:
    """Each field that differs, with both values. Times and per-run ids come last, since they always do."""
    values = field_values([dict(before), dict(after)], ()).items()
    changes = [
        (f, shortened(old), shortened(new)) for f, (old, new) in values if canonical_text(old) != canonical_text(new)
    ]
    return sorted(changes, key=lambda change: names.names_a_moment(change[0]) or names.names_a_per_run_id(change[0]))


def dataset_version(metadata: Mapping[str, Any]) -> str | None:
    endings = ("dataset_version", "suite_version", "task_version")
    found = (each[0] for name, each in field_values([dict(metadata)], ()).items() if plain_name(name).endswith(endings))
    return canonical_text(next(found, None)) or None


def field_named(name: str, fields: Collection[str]) -> str | None:
    """`model` will do for `Model`, `model_name` and `config.model`, but never for `judge.model`."""
    if name in fields:
        return name
    spellings = [plain_name(name) + ending for ending in ("", "_name", "_id")]
    found, judges = [], set(names.JUDGES) - {"evaluation"}  # `evaluation.model` is the one under test.
    for field in fields:
        parts = field.split(".")
        for depth in range(len(parts)):
            ending = plain_name(".".join(parts[depth:]))
            if ending and ending in spellings and judges.isdisjoint(words(".".join(parts[:depth]))):
                found.append((depth, spellings.index(ending), field))
    return min(found)[2] if found else None


def shortened(value: Any) -> Any:
    """A long value's start and a hash of it all, so that two long values still compare as they should."""
    if len(dumps(value)) <= _LONGEST_CONSTANT:
        return value
    text = canonical_text(value)
    return text if len(text) <= _LONGEST_CONSTANT else f"{text[:_LONGEST_CONSTANT]}…~{xxh3_64_hexdigest(text.encode())}"
