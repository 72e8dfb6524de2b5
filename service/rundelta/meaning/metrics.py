"""The metrics of some runs taken together, and which of them stand for quality, cost and latency."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from rundelta.meaning.names.fields import leaf_name, names_a_label, words
from rundelta.meaning.names.metrics import cost_fields, metric_meaning, timing_rank
from rundelta.meaning.names.ratings import is_peoples_verdict
from rundelta.meaning.names.units import factor, named_unit, parse_unit
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.metrics import PASSES, TIMING_THRESHOLD, Direction, DirectionSource, Metric, MetricKind, Threshold
from rundelta.model.settings import MetricSetting

_USUAL_SCALES = ((0, 1), (1, 5), (0, 5), (0, 10), (0, 100))
_MOST_ROW_NAMES = 50


def find_metrics(runs: Sequence[RunReading], key: Collection[str]) -> dict[str, Metric]:
    """In the order that the runs give their fields, with the pass rate first."""
    places = [{name: place for place, name in enumerate(run.roles.metrics)} for run in runs]
    every = {field for place in places for field in place} - {*key, *(f for run in runs for f in run.verdict_fields)}
    found = [PASSES] if any(run.verdict_fields for run in runs) else []
    for field in sorted(every, key=lambda field: (sum(place.get(field, len(place)) for place in places), field)):
        if any(stats.filled for stats in _stats(field, runs)):
            described = [run.roles.metrics[field] for run in reversed(runs) if field in run.roles.metrics]
            whole = min(described, key=lambda each: (each.categorical, each.unit_field is None, each.cell_unit is None))
            found += [_scaled(each, runs) for named in _by_name(whole, runs) for each in _by_unit(named, runs)]
    metrics: dict[str, Metric] = {}
    for metric in _with_whole_cost(_in_one_unit(found, runs), runs):
        name = f"{metric.name} (field)" if metric.name in metrics else metric.name
        metrics[name] = replace(metric, name=name)
    return metrics


def _stats(field: str, runs: Sequence[RunReading]) -> list[FieldStats]:
    return [run.profile.fields[field] for run in runs if field in run.profile.fields]


def _by_name(metric: Metric, runs: Sequence[RunReading]) -> list[Metric]:
    """Rows that name metrics of different kinds or directions are never averaged together."""
    own = (metric.kind, metric.direction)
    words = (
        dict.fromkeys(word for run in runs for word in run.reader.words(metric.name_field)) if metric.name_field else {}
    )
    # A column of scores for cases speaks for each name in it. A list of a run's figures may hold anything.
    unknown: tuple[MetricKind, Direction] = ("other", "unknown") if len(words) >= runs[0].table.count else own
    meanings = {word: metric_meaning(word) or unknown for word in words}
    is_label = names_a_label(metric.name_field or "") and leaf_name(metric.name_field or "") != "metric_name"
    if is_label and sum(metric_meaning(word) is not None for word in words) * 2 <= len(words):
        meanings = {}  # These name cases.
    if len(set(meanings.values())) < 2:
        return [replace(_meaning(metric, runs, *next(iter(meanings.values()), own), "name"), name_field=None)]
    groups = defaultdict(list)
    for word, (kind, direction) in meanings.items():
        groups[word if len(words) <= _MOST_ROW_NAMES else f"{kind}, {direction}"].append(word)
    return [
        replace(
            _meaning(metric, runs, *meanings[some[0]], "name"), name=f"{metric.name} ({label})", row_names=tuple(some)
        )
        for label, some in groups.items()
    ]


def _by_unit(metric: Metric, runs: Sequence[RunReading]) -> list[Metric]:
    """One for each family of units that convert, in the unit that most runs use."""
    if metric.unit_field is None:
        return [metric]
    spellings: Counter[str] = Counter()
    for run in runs:
        rows = ~np.isnan(run.reader.numbers(metric.field))
        if metric.name_field:
            rows &= run.reader.among(metric.name_field, metric.row_names)
        units = ("", *run.reader.words(metric.unit_field))
        spellings.update(text for text in units if (rows & run.reader.among(metric.unit_field, [text])).any())
    families: dict[str, str] = {}
    for text in sorted(spellings, key=lambda text: (-spellings[text], parse_unit(text).size, text)):
        families.setdefault(parse_unit(text).family, text)
    found = []
    for _, text in sorted(families.items(), reverse=True):
        unit, name = parse_unit(text), f"{metric.name} ({text or 'no unit'})" if len(families) > 1 else metric.name
        each = _meaning(metric, runs, unit.kind, unit.direction, "unit") if unit.kind and unit.direction else metric
        found.append(replace(each, name=name, unit=text or None))
    return found


def _meaning(
    metric: Metric, runs: Sequence[RunReading], kind: MetricKind, direction: Direction, source: DirectionSource
) -> Metric:
    """The metric as its rows describe it, but for what the settings say."""
    setting = runs[-1].settings.metrics.get(metric.field, MetricSetting())
    if metric.direction_source != "declared" and (source == "unit" or direction != metric.direction):
        metric = replace(metric, direction=direction, direction_source="none" if direction == "unknown" else source)
    metric = replace(metric, kind=setting.kind or kind)
    usual = TIMING_THRESHOLD if metric.kind == "latency" else Threshold()
    return metric if setting.threshold is not None else replace(metric, threshold=usual)


def _scaled(metric: Metric, runs: Sequence[RunReading]) -> Metric:
    """No format records a score's scale. It is taken as the narrowest usual one that holds every value."""
    every = _stats(metric.field, runs)
    bounds = [bound for stats in every for bound in (stats.low, stats.high) if bound is not None]
    if metric.name_field:
        bounds = [value for run in runs for value in np.unique(run.values(metric)).tolist() if not math.isnan(value)]
    low, high = min(bounds, default=0), max(bounds, default=1)
    usual = _USUAL_SCALES if metric.direction == "higher" else _USUAL_SCALES[:1]
    scale = next(((start, end) for start, end in usual if start <= low and high <= end), (min(low, 0), max(high, 0)))
    is_binary = all(stats.whole for stats in every) and low >= 0 and high <= 1 and not metric.categorical
    is_rate = is_binary and metric.kind in ("quality", "other") and metric.unit is None
    return replace(metric, scale=scale if metric.kind == "quality" else None, is_rate=is_rate)


def _in_one_unit(metrics: list[Metric], runs: Sequence[RunReading]) -> list[Metric]:
    """`mean_us` in one run and `mean_ns` in another are one metric, under the later run's name."""
    alike = defaultdict(list)
    for metric in metrics:
        unit = None if metric.unit_field or metric.name_field else named_unit(metric.field)
        alike[(words(metric.field)[:-1], parse_unit(unit).family) if unit else metric.name].append(metric)
    found = []
    for same in alike.values():
        own = [[metric for metric in same if run.has(metric)] for run in reversed(runs)]
        if len(same) == 1 or any(len(each) > 1 for each in own):
            found += same
            continue
        last = next(each[0] for each in own if each)
        terms = tuple((m.field, factor(named_unit(m.field) or "", named_unit(last.field) or "")) for m in same)
        found.append(replace(last, terms=terms))
    return found


def _with_whole_cost(metrics: list[Metric], runs: Sequence[RunReading]) -> list[Metric]:
    """Runs that name their cost differently, or give only its parts, get one metric for it."""
    costs = {metric.field: metric for metric in metrics if metric.kind == "cost" and not metric.name_field}
    own = [cost_fields([field for field in costs if field in run.profile.fields]) for run in runs]
    fields = [field for field in costs if any(field in each for each in own)]
    counts_twice = any(set(each) != run.profile.fields.keys() & fields for run, each in zip(runs, own, strict=True))
    if len(fields) < 2 or counts_twice or any(costs[field].unit_field for field in fields):
        return metrics
    terms = tuple((field, dollars_in(costs[field]) or 1) for field in fields)
    merged = {each[0] for each in own if len(each) == 1}
    whole = Metric("total_cost", "cost", "lower", field=fields[0], terms=terms, unit="USD")
    return [*(metric for metric in metrics if metric.field not in merged), whole]


def dollars_in(cost: Metric) -> float | None:
    """What one of its units is worth. None in another currency."""
    if cost.unit:
        return unit.size if (unit := parse_unit(cost.unit)).family == parse_unit("usd").family else None
    used = set(words(cost.field))
    return None if used & {"eur", "gbp", "jpy", "inr", "cny", "credits"} else 0.01 if "cents" in used else 1


def headline_cost(metrics: Collection[Metric]) -> Metric | None:
    costs = {metric.name: metric for metric in metrics if metric.kind == "cost" and not metric.categorical}
    whole = cost_fields(list(costs))
    return costs[whole[0]] if len(whole) == 1 else None


def headline_timing(metrics: Collection[Metric]) -> Metric | None:
    timings = [metric for metric in metrics if metric.kind == "latency" and metric.direction != "unknown"]
    return min(timings, key=lambda metric: timing_rank(metric.name), default=None)


def primary_metrics(metrics: Collection[Metric], declared: str | None) -> list[Metric]:
    """The declared one, else the first score, else the headline timing: with all others of the same field."""
    numeric = [metric for metric in metrics if metric.field and not metric.categorical]
    if declared and (named := [metric for metric in numeric if declared in (metric.name, *metric.fields)]):
        return named
    directed = [metric for metric in numeric if metric.direction != "unknown"]
    quality = (metric for metric in directed if metric.kind == "quality")
    scores = iter(sorted(quality, key=lambda metric: (metric.is_alarm, is_peoples_verdict(metric.field))))
    stated = (metric for metric in directed if metric.direction_source in ("declared", "unit") or metric.name_field)
    first = next(scores, None) or headline_timing(directed) or next(stated, None)
    return [metric for metric in numeric if first and metric.field == first.field]
