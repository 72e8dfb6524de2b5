"""The metrics of some runs taken together, and each case's value in them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rundelta.meaning.cases.grouping import Cases
from rundelta.meaning.names.units import parse_unit
from rundelta.meaning.reading import Mishap, Side
from rundelta.model.columns.column import Floats
from rundelta.model.columns.values import text_digest
from rundelta.model.metrics import PASS_RATE, TIMING_THRESHOLD, Metric, Threshold


@dataclass(frozen=True)
class Measure(Metric):
    """A metric as it is compared. A field whose rows have units that do not convert gives one for each family."""

    field: str = ""  # Empty for the pass rate.
    unit: str | None = None
    family: str | None = None


PASSES = Measure(PASS_RATE, "quality", "higher", "name")


def find_measures(sides: Sequence[Side]) -> dict[str, Measure]:
    """In the order that the runs give their fields, with the pass rate first."""
    places = [{name: place for place, name in enumerate(side.roles.metrics)} for side in sides]
    fields = sorted(
        {field for side in sides for field in side.roles.metrics},
        key=lambda field: (sum(place.get(field, len(place)) for place in places), field),
    )
    has_verdicts = any(side.verdict_fields for side in sides)
    measures = {PASS_RATE: PASSES} if has_verdicts else {}
    for field in fields:
        is_recorded = any(field in side.profile.fields and side.profile.fields[field].filled for side in sides)
        if is_recorded and not any(field in side.verdict_fields for side in sides):
            for measure in _measures_of(field, sides):
                name = f"{measure.name} (field)" if measure.name in measures else measure.name
                measures[name] = replace(measure, name=name)
    return measures


def _measures_of(field: str, sides: Sequence[Side]) -> list[Measure]:
    described = [side.roles.metrics[field] for side in reversed(sides) if field in side.roles.metrics]
    metric = min(described, key=lambda each: (each.categorical, each.unit_field is None))
    measure = Measure(**vars(metric), field=field)
    unit_field = metric.unit_field
    if unit_field is None:
        return [measure]
    spellings: Counter[str] = Counter()
    for side in sides:
        stats = side.profile.fields.get(unit_field)
        spellings.update(stats.words or () if stats else ())
        if field in side.profile.fields and (stats is None or stats.present < side.profile.fields[field].filled):
            spellings[""] += 1
    families: dict[str, str] = {}
    for text in sorted(spellings, key=lambda text: (-spellings[text], parse_unit(text).size, text)):
        families.setdefault(parse_unit(text).family, text)
    return [
        _in_unit(measure, text, f"{field} ({text or 'no unit'})" if len(families) > 1 else field, sides)
        for _, text in sorted(families.items(), reverse=True)
    ]


def _in_unit(measure: Measure, text: str, name: str, sides: Sequence[Side]) -> Measure:
    unit = parse_unit(text)
    setting = sides[-1].settings.metrics.get(measure.field)
    measure = replace(measure, name=name, unit=text or None, family=unit.family)
    if unit.direction and measure.direction_source != "declared":
        measure = replace(measure, direction=unit.direction, direction_source="unit")
    if unit.kind and not (setting and setting.kind):
        measure = replace(measure, kind=unit.kind)
    if not (setting and setting.threshold is not None):
        measure = replace(measure, threshold=TIMING_THRESHOLD if measure.kind == "latency" else Threshold())
    return measure


def primary_measures(measures: dict[str, Measure], declared: str | None) -> list[Measure]:
    """The declared metric, else the first quality metric, else the first timing: one measure for each unit."""
    numeric = [measure for measure in measures.values() if measure.field and not measure.categorical]
    directed = [measure for measure in numeric if measure.direction != "unknown"]
    if declared and (named := [measure for measure in numeric if declared in (measure.name, measure.field)]):
        return named
    for fits in (
        lambda m: m.kind == "quality",
        lambda m: m.kind == "latency",
        lambda m: m.direction_source in ("declared", "unit"),
    ):
        if first := next(filter(fits, directed), None):
            return [measure for measure in numeric if measure.field == first.field]
    return []


def item_values(side: Side, measure: Measure, is_result: bool = False) -> Floats:
    """An item with an error or a skip has no result, whatever its scores say. What it spent still counts."""
    if not measure.field:
        return side.verdicts()
    values = side.numbers(measure.field)
    if measure.family is not None:
        values = values * _unit_factors(side, measure)
    if (is_result or measure.kind == "quality") and (mishaps := side.mishaps()).any():
        values = np.where(mishaps == Mishap.NONE, values, np.nan)
    return values


def case_values(side: Side, cases: Cases, measure: Measure, is_result: bool = False) -> Floats:
    values = item_values(side, measure, is_result)
    needed = side.settings.pass_threshold
    if measure.field or needed is None:
        return cases.mean(values)
    passed, failed = cases.count(values == 1), cases.count(values == 0)
    # A case fails only if its errored trials could not have saved it.
    is_lost = (passed < needed) & (cases.sizes - failed < needed) & (failed > 0)
    return np.where(passed >= needed, 1.0, np.where(is_lost, 0.0, np.nan))


def _unit_factors(side: Side, measure: Measure) -> Floats:
    assert measure.unit_field
    digests = side.table.column(measure.unit_field).digests()
    stats = side.profile.fields.get(measure.unit_field)
    wanted = parse_unit(measure.unit or "")
    factors = np.full(len(digests), np.nan)
    for text in ("", *(stats.words or () if stats else ())):
        if (unit := parse_unit(text)).family == wanted.family:
            factors[digests == np.uint64(text_digest(text))] = float(f"{unit.size / wanted.size:.15g}")
    return factors
