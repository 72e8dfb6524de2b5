"""The metrics of a matrix, and where each run's value of one comes from."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from rundelta.analysis.matrix.groups import Entry, Member
from rundelta.meaning.metrics import Measure, case_values, find_measures, item_values
from rundelta.meaning.names.fields import plain_name
from rundelta.meaning.names.setup import CostClass, cost_class
from rundelta.meaning.names.units import parse_unit
from rundelta.model.columns.column import Floats
from rundelta.model.metrics import Direction, MetricKind

COST = "cost_usd"
SHARE = "share"

_WHOLE_COST = re.compile(r"(?:^|_)(?:(?:total_)?(?:cost|spend)(?:_total)?(?:_usd|_dollars|_cents)?|usd)$")
_PART_OF_COST = re.compile(r"judg|grad|scor|eval|input|output|prompt|completion|cache|reasoning|per_|max_|budget")
_USUAL_SCALES = ((0, 1), (1, 5), (0, 5), (0, 10), (0, 100))
_ORDER: tuple[MetricKind, ...] = ("quality", "cost", "latency", "tokens", "other")


@dataclass(frozen=True)
class Gauge:
    name: str
    kind: MetricKind
    direction: Direction
    unit: str | None = None
    per: Literal["case", "run"] = "run"
    stated: tuple[str, ...] = ()  # Where a run may give its own figure.
    measures: tuple[Measure, ...] = ()  # A run's cases are read by the first that it has.
    scale: tuple[float, float] | None = None
    is_rate: bool = False


_TOTAL_COST = Gauge(COST, "cost", "lower", "usd", stated=(COST, "total_cost_usd"))
_STATED = (
    Gauge("cost_per_turn_usd", "cost", "lower", "usd", stated=("run_metrics.cost_per_turn_usd",)),
    Gauge("cost_per_mtok_usd", "cost", "lower", "usd", stated=("run_metrics.cost_per_mtok_usd",)),
    Gauge("wall_clock_s", "latency", "lower", "s", stated=("wall_clock_s", "duration_s")),
    Gauge("tokens.input", "tokens", "lower", stated=("token_usage.input",)),
    Gauge("tokens.output", "tokens", "lower", stated=("token_usage.output",)),
    Gauge("tokens.cache_read", "tokens", "unknown", stated=("token_usage.cache_read",)),
    Gauge("tokens.cache_create", "tokens", "lower", stated=("token_usage.cache_create",)),
    Gauge("output_tokens_per_turn", "tokens", "lower", stated=("run_metrics.output_tokens_per_turn",)),
    Gauge("num_turns", "other", "lower", stated=("num_turns",)),
    Gauge("cache_hit_rate", "other", "higher", SHARE, stated=("run_metrics.cache_hit_rate",)),
)
_SUMMED = re.compile(r"cost_usd|num_turns|tokens\..*")


@dataclass(frozen=True)
class Reading:
    """One member's part in one metric."""

    value: float | None
    by_case: Floats | None = None
    per_item: float | None = None  # Of a total.
    unread: int = 0  # Items that a total had to do without.


def find_gauges(entries: Sequence[Entry]) -> list[Gauge]:
    sides = [entry.side for entry in entries if entry.side.table.count]
    measures = [measure for measure in find_measures(sides).values() if not measure.categorical]
    gauges = {measure.name: _of_cases(measure, entries) for measure in measures}
    for entry in entries:
        for name in _reported(entry):
            gauges.setdefault(name, Gauge(name, "quality", "higher", per="case"))

    costs = sorted(filter(_is_whole_cost, measures), key=lambda m: (m.name != COST, "total" not in m.name, len(m.name)))
    totals = {}
    for gauge in (replace(_TOTAL_COST, measures=tuple(costs)), *_STATED):
        by_case = gauges.get(gauge.name)
        if by_case and (by_case.kind == "quality" or not _SUMMED.fullmatch(gauge.name)):
            continue  # The items' own metric keeps its name.
        if gauge.measures or any(_stated_value(entry, gauge) is not None for entry in entries):
            totals[gauge.name] = replace(gauge, measures=gauge.measures or (by_case.measures if by_case else ()))
    rest = [gauge for name, gauge in gauges.items() if name not in totals]
    return sorted([*totals.values(), *rest], key=lambda gauge: _ORDER.index(gauge.kind))


def _of_cases(measure: Measure, entries: Sequence[Entry]) -> Gauge:
    every = [stats for entry in entries if (stats := entry.side.profile.fields.get(measure.field))]
    low = min((stats.low for stats in every if stats.low is not None), default=0)
    high = max((stats.high for stats in every if stats.high is not None), default=1)
    is_rate = all(stats.whole for stats in every) and low >= 0 and high <= 1
    is_rate &= measure.kind in ("quality", "other") and measure.unit is None
    scale = _scale(low, high, measure.direction) if measure.kind == "quality" else None
    unit = SHARE if is_rate else measure.unit
    return Gauge(measure.name, measure.kind, measure.direction, unit, "case", (), (measure,), scale, is_rate)


def _scale(low: float, high: float, direction: Direction) -> tuple[float, float]:
    """No format records a score's scale. This is the narrowest usual one that holds every value."""
    usual = _USUAL_SCALES if direction == "higher" else _USUAL_SCALES[:1]
    fitting = next(((start, end) for start, end in usual if start <= low and high <= end), None)
    return fitting or (min(low, 0), max(high, 0))


def _is_whole_cost(measure: Measure) -> bool:
    name = plain_name(measure.field)
    is_dollars = measure.family in (None, "", parse_unit("usd").family)
    return measure.kind == "cost" and is_dollars and bool(_WHOLE_COST.search(name)) and not _PART_OF_COST.search(name)


def _reported(entry: Entry) -> dict[str, float]:
    """A summary that lists no cases may still give each score's mean."""
    reported = entry.run.hints.reported
    return reported.figures if reported and not entry.side.table.count else {}


def _number(value: Any) -> float | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300
    return float(value) if is_number else None


def _stated_value(entry: Entry, gauge: Gauge) -> float | None:
    fields = entry.stated_fields
    for path in gauge.stated:
        # Where the two are equal, duration_s is the sum of the cases' times and says nothing of the clock.
        if path == "duration_s" and fields.get(path) == fields.get("agent_duration_s"):
            continue
        # A total that says what went into it may hold the judges' bill, which is no part of a run's cost.
        if path == "total_cost_usd" and fields.get("total_cost_source", "agent-only") != "agent-only":
            continue
        if (value := _number(fields.get(path))) is not None or (path == COST and path in fields):
            return value
    return None


def class_of_cost(entry: Entry) -> CostClass:
    return cost_class(entry.setting("cost_source"))


def read(member: Member, gauge: Gauge) -> Reading:
    entry, side = member.entry, member.side
    if gauge.kind == "cost" and class_of_cost(entry) == "unavailable":
        return Reading(None)
    measure = next((each for each in gauge.measures if _has(member, each)), None)
    by_case = case_values(side, member.cases, measure) if measure else None
    if gauge.per == "case":
        return Reading(_reported(entry).get(gauge.name) if by_case is None else mean_of(by_case), by_case)

    size = _dollars(measure) if measure and gauge.name == COST else 1
    by_case = None if by_case is None else by_case * size
    items = len(member.cases.items)
    if member.is_whole and (total := _stated_value(entry, gauge)) is not None:
        return Reading(total, by_case, total / items if items else None)
    # A run that gives its cost as null knows that its cases' prices do not add up to it.
    if measure is None or (member.is_whole and gauge.name == COST and COST in entry.stated_fields):
        return Reading(None)
    values = item_values(side, measure)[member.cases.items] * size
    is_known = ~np.isnan(values)
    if (each := mean_of(values)) is None:
        return Reading(None)
    unread = int(np.count_nonzero(~is_known & (side.mishaps()[member.cases.items] == 0)))
    return Reading(float(values[is_known].sum()), by_case, each, unread)


def _has(member: Member, measure: Measure) -> bool:
    if not len(member.cases):
        return False
    stats = member.side.profile.fields.get(measure.field)
    return bool(stats and stats.filled) if measure.field else bool(member.side.verdict_fields)


def _dollars(measure: Measure) -> float:
    return parse_unit(measure.unit).size if measure.unit else 0.01 if "cents" in plain_name(measure.field) else 1


def mean_of(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    if not len(known):
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(known[0] if (known == known[0]).all() else known.mean())
    return mean if math.isfinite(mean) else None
