"""What one field measures, in which unit, and which way is better."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from rundelta.meaning.fields.profile import Profile
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import leaf_name, plain_name, status_word
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.meaning.names.units import named_unit, parse_unit, quantity
from rundelta.meaning.roles.verdicts import holds_pass_words
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.columns.values import Kind, text_cell
from rundelta.model.metrics import TIMING_THRESHOLD, DirectionSource, Metric, Threshold
from rundelta.model.settings import Settings


def describe_metric(name: str, profile: Profile, declared: Settings, hints: Settings) -> Metric:
    if is_graded(name, profile) and not (holds_pass_words(profile.fields[name]) or written_unit(profile.fields[name])):
        return Metric(name, "quality", "unknown", "none", name, categorical=True)
    kind, direction = (None if _is_a_bound(name, profile) else metric_meaning(name)) or ("other", "unknown")
    metric = Metric(name, kind, direction, "none" if direction == "unknown" else "name", name)
    if is_alarm(name, profile):
        metric = replace(metric, kind="quality", direction="lower", direction_source="name", is_alarm=True)
    if (written := written_unit(profile.fields[name])) and not named_unit(name):
        unit = parse_unit(written)
        metric = replace(
            metric, kind=unit.kind or kind, direction=unit.direction or direction, direction_source="unit", unit=written
        )
    threshold = None
    sources: tuple[tuple[Settings, DirectionSource], ...] = ((hints, "harness"), (declared, "declared"))
    for settings, source in sources:
        if not (setting := settings.metrics.get(name)):
            continue
        if setting.kind:
            metric = replace(metric, kind=setting.kind)
            if setting.kind != "other" and metric.direction_source == "none":
                implied: Literal["higher", "lower"] = "higher" if setting.kind == "quality" else "lower"
                metric = replace(metric, direction=implied, direction_source=source)
        if setting.direction:
            metric = replace(metric, direction=setting.direction, direction_source=source)
        if setting.unit:
            metric = replace(metric, unit=setting.unit)
        if setting.threshold is not None:
            threshold = Threshold.parse(setting.threshold)
    threshold = threshold or (TIMING_THRESHOLD if metric.kind == "latency" else Threshold())
    return replace(metric, threshold=threshold, cell_unit=named_unit(name) or written)


def find_unit_field(metric: Metric, profile: Profile, is_alone: bool) -> str | None:
    leaf = leaf_name(metric.name)
    wanted = [f"{leaf}_unit"]
    if metric.kind == "latency" and metric.direction == "lower" and not named_unit(metric.name):
        wanted += ["time_unit", "unit", "units"]
    elif leaf in names.MEASUREMENTS or (is_alone and metric.kind == "other"):
        wanted += ["unit", "units"]
    return None if metric.unit else sibling(metric.name, wanted, profile)


def find_name_field(field: str, profile: Profile, has_units: bool) -> str | None:
    """Where a file with one row a metric names each. Beside a unit, `name` is a benchmark's."""
    wanted = ("metric", "metric_name", "scorer", *(() if has_units else ("name", "key")))
    return sibling(field, wanted, profile, is_brief=False)


def sibling(field: str, wanted: Iterable[str], profile: Profile, is_brief: bool = True) -> str | None:
    """A field of short texts in the same object. A brief one has few different ones."""
    parent = field.rpartition(".")[0]
    siblings = {leaf_name(name): name for name in profile.fields if name.rpartition(".")[0] == parent}
    found = (siblings[name] for name in wanted if name in siblings)
    return next(
        (name for name in found if (profile.fields[name].words if is_brief else profile.fields[name].sample)), None
    )


def is_graded(name: str, profile: Profile) -> bool:
    stats = profile.fields[name]
    is_words = profile.types[name] == "text" and (stats.numeric + stats.boolean) * 2 < stats.filled
    return is_words and bool(stats.words) and all(len(word) <= 32 for word in stats.words or ())


def is_alarm(name: str, profile: Profile) -> bool:
    """A number under such a name may be a score of freedom from it, so the values must be yes or no."""
    stats = profile.fields[name]
    is_flag = profile.types[name] == "boolean" or (
        not stats.numeric and holds_pass_words(stats) and "no" in map(status_word, stats.words or ())
    )
    return names.names_an_alarm(name) and (is_flag or (stats.is_binary and metric_meaning(name) is None))


def written_unit(stats: FieldStats) -> str | None:
    """The smallest of the units that most of a field's texts end in."""
    texts = [text for text in stats.words or [stats.sample or ""] if text_cell(text)[0] == Kind.TEXT]
    units = [found[1] for found in map(quantity, texts) if found]
    return min(units, key=lambda unit: (parse_unit(unit).size, unit)) if len(units) * 2 > len(texts) else None


def _is_a_bound(name: str, profile: Profile) -> bool:
    """`acc_hi` is one beside `acc_lo`. Alone, it may be the accuracy in Hindi."""
    stem, _, end = plain_name(name).rpartition("_")
    ends = next((pair for pair in (("lo", "hi"), ("low", "high"), ("lower", "upper")) if end in pair), None)
    return ends is not None and {f"{stem}_{each}" for each in ends} <= set(map(plain_name, profile.fields))
