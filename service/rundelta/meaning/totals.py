"""What whole runs spent: as each states it, or else summed over its items."""

import re
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from rundelta.meaning.cases.grouping import Cases, case_values
from rundelta.meaning.metrics import dollars_in
from rundelta.meaning.outcomes import Outcome
from rundelta.meaning.reading import RunReading
from rundelta.meaning.systems import is_part
from rundelta.meaning.together import JointReading
from rundelta.model.columns.column import Floats
from rundelta.model.metrics import Direction, Metric, MetricKind
from rundelta.stats.spread import summarised

COST = "cost_usd"
SHARE = "share"


def _total(name: str, kind: MetricKind, direction: Direction, unit: str | None, *stated: str) -> Metric:
    return Metric(name, kind, direction, unit=unit, stated=stated)


_TOTALS = (
    _total(COST, "cost", "lower", "usd", COST, "total_cost_usd"),
    _total("cost_per_turn_usd", "cost", "lower", "usd", "run_metrics.cost_per_turn_usd"),
    _total("cost_per_mtok_usd", "cost", "lower", "usd", "run_metrics.cost_per_mtok_usd"),
    _total("wall_clock_s", "latency", "lower", "s", "wall_clock_s", "duration_s"),
    _total("tokens.input", "tokens", "lower", None, "token_usage.input"),
    _total("tokens.output", "tokens", "lower", None, "token_usage.output"),
    _total("tokens.cache_read", "tokens", "unknown", None, "token_usage.cache_read"),
    _total("tokens.cache_create", "tokens", "lower", None, "token_usage.cache_create"),
    _total("output_tokens_per_turn", "tokens", "lower", None, "run_metrics.output_tokens_per_turn"),
    _total("num_turns", "other", "lower", None, "num_turns"),
    _total("cache_hit_rate", "other", "higher", SHARE, "run_metrics.cache_hit_rate"),
)
_SUMMED = re.compile(r"cost_usd|num_turns|tokens\..*")


def with_totals(joint: JointReading) -> dict[str, Metric]:
    """The numeric metrics by kind, with totals in place of those that add up."""
    metrics, totals = dict(joint.numeric_metrics), {}
    for name in (name for run in joint.runs for name in _reported(run)):
        metrics.setdefault(name, Metric(name, "quality", "higher"))
    for total in _TOTALS:
        own = metrics.get(total.name)
        if own and (own.kind == "quality" or not _SUMMED.fullmatch(total.name)):
            continue  # The items' own metric keeps its name.
        if total.name == COST and (cost := joint.cost) and (size := dollars_in(cost)):
            totals[COST] = replace(
                cost,
                name=COST,
                unit="usd",
                terms=cost.terms or ((cost.field, 1 if cost.unit_field else size),),
                stated=total.stated,
            )
        elif any(_stated(run, total) is not None for run in joint.runs):
            totals[total.name] = replace(total, field=own.field if own else "")
    every = [*totals.values(), *(metric for name, metric in metrics.items() if name not in totals)]
    return {metric.name: metric for metric in sorted(every, key=lambda metric: get_args(MetricKind).index(metric.kind))}


def _reported(run: RunReading) -> dict[str, float]:
    """A summary that lists no cases may still give each score's mean."""
    return run.hints.reported.figures if run.hints.reported and not run.table.count else {}


def _stated(run: RunReading, total: Metric) -> float | None:
    fields = run.configuration.stated_fields
    for path in total.stated or ():
        value = fields.get(path)
        # Where the two are equal, duration_s is the sum of the cases' times and says nothing of the clock.
        is_summed = path == "duration_s" and value == fields.get("agent_duration_s")
        # A total that says what went into it may hold the judges' bill, which is no part of a run's cost.
        has_judges = path == "total_cost_usd" and fields.get("total_cost_source", "agent-only") != "agent-only"
        if type(value) in (int, float) and abs(fields[path]) < 1e300 and not (is_summed or has_judges):
            return float(fields[path])
        if path == COST and path in fields:
            break
    return None


@dataclass(frozen=True)
class RunValue:
    value: float | None = None
    by_case: Floats | None = None
    per_item: float | None = None  # Of a total.
    unread: int = 0  # Items that a total had to do without.


def run_value(run: RunReading, cases: Cases, metric: Metric) -> RunValue:
    """What a file states of its whole does not count for a part of it."""
    if metric.kind == "cost" and run.configuration.cost_class == "unavailable":
        return RunValue()
    by_case = case_values(run, cases, metric) if len(cases) and run.has(metric) else None
    mean = _reported(run).get(metric.name) if by_case is None else summarised(by_case).mean
    if metric.stated is None:
        return RunValue(mean, by_case)
    is_whole = not is_part(run.table)
    if is_whole and (total := _stated(run, metric)) is not None:
        return RunValue(total, by_case, total / run.table.count if run.table.count else None)
    # A run that gives its cost as null knows that its cases' prices do not add up to it.
    if (
        by_case is None
        or mean is None
        or (is_whole and metric.name == COST and COST in run.configuration.stated_fields)
    ):
        return RunValue()
    values = run.values(metric)
    unread = np.count_nonzero(np.isnan(values) & (run.outcomes() < Outcome.ERRORED))
    return RunValue(float(np.nansum(values)), by_case, mean, int(unread))
