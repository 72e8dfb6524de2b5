"""Decides what each field of one run is for: verdict, metric, input, output, or noise."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from msgspec.structs import replace as replace_fields

from rundelta.meaning.fields.profile import Profile
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import containers, is_inside, leaf_name
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.meaning.verdicts import holds_pass_words, holds_statuses, verdict_fields
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.field_paths import ancestors, is_within
from rundelta.model.metrics import TIMING_THRESHOLD, DirectionSource, Metric, Threshold
from rundelta.model.settings import MetricSetting, Settings

Role = Literal[
    "key", "trial", "verdict", "metric", "input", "output", "expected", "reason", "error", "skip", "status",
    "unit", "volatile", "metadata", "other",
]  # fmt: skip


@dataclass(frozen=True)
class Guess:
    role: Role
    why: str


@dataclass(frozen=True)
class Roles:
    guesses: Mapping[str, Guess]
    metrics: Mapping[str, Metric]

    def of(self, field: str) -> Role | None:
        return self.guesses[field].role if field in self.guesses else None

    def fields(self, *roles: Role) -> list[str]:
        return [name for name, guess in self.guesses.items() if guess.role in roles]

    def best(self, role: Role) -> list[str]:
        """The fields under the likeliest name for a role: `input.question` and `input.locale`, but not `prompt`."""
        ranked = {name: rank_in(_NAMES_OF[role], name) for name in self.fields(role)}
        return [name for name, rank in ranked.items() if rank == min(ranked.values())]


_BY_HARNESS = "given by the harness's format"
MEASUREMENTS = ("value", "score", "result", "measurement", "mean", "avg", "median", "min", "max", "p50", "p95", "p99")
_NAMES_OF: dict[Role, tuple[str, ...]] = {"input": names.INPUTS, "output": names.OUTPUTS, "reason": names.REASONS}


def rank_in(known: tuple[str, ...], path: str) -> int:
    """How early in `known` the outermost known part of a path comes."""
    return next((known.index(part) for part in (*containers(path), leaf_name(path)) if part in known), len(known))


def assign_roles(profile: Profile, declared: Settings, hints: Settings) -> Roles:
    settings = declared.over(hints)
    guesses: dict[str, Guess] = {}
    metrics: dict[str, Metric] = {}
    for name in profile.fields:
        guess = (
            _stated_role(name, profile, declared, "declared in `{}`")
            or _stated_role(name, profile, replace_fields(hints, key=None) if declared.key else hints, _BY_HARNESS)
            or _guess(name, profile)
        )
        if guess.role in ("other", "volatile") and profile.is_constant(name):
            guess = Guess("metadata", "every item holds the same value")
        guesses[name] = guess
        if guess.role == "metric":
            metrics[name] = _describe_metric(name, profile, declared, hints)
    for name, metric in metrics.items():
        if unit_field := _unit_field(metric, profile, is_alone=len(metrics) == 1):
            metrics[name] = replace(metric, unit_field=unit_field)
            guesses[unit_field] = Guess("unit", f"gives each row's unit for {name}")
    has_quality = any(metric.kind == "quality" and not metric.categorical for metric in metrics.values())
    open_roles = ("metric", "other", "metadata", "status", "output")
    open_fields = [name for name, guess in guesses.items() if guess.role in open_roles]
    open_fields = [name for name in open_fields if settings.roles.get(name) != "volatile"]
    verdicts, why = verdict_fields(profile, settings.pass_field, open_fields, has_quality)
    if hints.pass_field and not declared.pass_field:
        why = _BY_HARNESS
    for name in verdicts:
        guesses[name] = Guess("verdict", why)
        metrics.pop(name, None)
    # Beside a verdict or a score, an exit code may be the tests' own. A crash in a benchmark only looks quick.
    for name in open_fields if not verdicts and not has_quality else ():
        if leaf_name(name) in names.EXIT_CODES and name not in settings.metrics and name not in settings.roles:
            guesses[name] = Guess("error", "named like an exit code")
            metrics.pop(name, None)
    return Roles(guesses, metrics)


def _unit_field(metric: Metric, profile: Profile, is_alone: bool) -> str | None:
    leaf = leaf_name(metric.name)
    names_own_unit = "_" in leaf and leaf.rpartition("_")[2] in ("ms", "us", "ns", "s", "second", "seconds", "usd")
    wanted = [f"{leaf}_unit"]
    if metric.kind == "latency" and metric.direction == "lower" and not names_own_unit:
        wanted += ["time_unit", "unit", "units"]
    elif leaf in MEASUREMENTS or (is_alone and metric.kind == "other"):
        wanted += ["unit", "units"]
    return None if metric.unit else _sibling(metric.name, wanted, profile)


def _sibling(field: str, wanted: Iterable[str], profile: Profile) -> str | None:
    """A field of a few words, in the same object."""
    parent = field.rpartition(".")[0]
    siblings = {leaf_name(name): name for name in profile.fields if name.rpartition(".")[0] == parent}
    return next((siblings[name] for name in wanted if name in siblings and profile.fields[siblings[name]].words), None)


def _describe_metric(name: str, profile: Profile, declared: Settings, hints: Settings) -> Metric:
    if _is_graded(name, profile) and not holds_pass_words(profile.fields[name]):
        return Metric(name, "quality", "unknown", "none", categorical=True)
    kind, direction = metric_meaning(name) or ("other", "unknown")
    # With a row for each metric, a score is only as directed as all the metrics that its rows name.
    if leaf_name(name) in MEASUREMENTS and (namer := _sibling(name, ("metric", "metric_name", "scorer"), profile)):
        directions = {(metric_meaning(word) or (kind, direction))[1] for word in profile.fields[namer].words or ()}
        direction = directions.pop() if len(directions) == 1 else "unknown"
    metric = Metric(name, kind, direction, "none" if direction == "unknown" else "name")
    threshold = None
    sources: tuple[tuple[Settings, DirectionSource], ...] = ((hints, "harness"), (declared, "declared"))
    for settings, source in sources:
        setting = settings.metrics.get(name, MetricSetting())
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
    return replace(metric, threshold=threshold or (TIMING_THRESHOLD if metric.kind == "latency" else Threshold()))


def _stated_role(name: str, profile: Profile, settings: Settings, why: str) -> Guess | None:
    """`why` may have a place for the setting's name."""
    if name == settings.trial:
        return Guess("trial", why.format("trial"))
    if name in settings.metrics:
        return Guess("metric", why.format("metrics"))
    if name == settings.primary and profile.fields[name].low is not None:
        return Guess("metric", why.format("primary"))
    role = next((settings.roles[path] for path in (name, *reversed(ancestors(name))) if path in settings.roles), None)
    if any(is_within(name, part) for part in settings.key or ()) and (role or _guess(name, profile).role) != "input":
        return Guess("key", why.format("key"))
    return Guess(role, why.format("roles")) if role else None


def _guess(name: str, profile: Profile) -> Guess:
    stats, kind = profile.fields[name], profile.types[name]
    leaf = leaf_name(name)
    measured = metric_meaning(name)
    spends = measured is not None and measured[0] in ("cost", "latency", "tokens")

    if names.names_a_per_run_id(name):
        return Guess("volatile", "named like an id that each run makes anew")
    if is_inside(name, names.INPUTS) and not spends:
        return Guess("input", "inside an input")
    if is_inside(name, names.EXPECTED) or leaf in names.EXPECTED:
        return Guess("expected", "named like a reference answer")
    if names.names_a_moment(name) or (leaf == "time" and _holds_moments(stats)):
        return Guess("volatile", "named like a timestamp")
    if leaf in names.TRIALS and not is_inside(name, names.SCORE_CONTAINERS):
        return Guess("other" if profile.is_constant(name) else "trial", "named like a trial number")
    if guess := _mishap(name, profile):
        return guess
    if leaf in names.SETUP or (is_inside(name, names.SETUP_CONTAINERS) and not spends):
        return Guess("other", "named like a setting")
    if is_inside(name, names.OUTPUTS[:-1]) and not spends and leaf not in (*names.VERDICTS, "score"):
        return Guess("output", "inside an output")
    if _is_measured(name, profile) and (measured or is_inside(name, ("metrics",))):
        return Guess("metric", "named like a metric")
    if spends:
        return Guess("volatile", "named like a timing or a cost")
    if leaf in names.STATUSES and holds_statuses(stats):
        return Guess("status", "holds words such as ok and error")
    if _is_graded(name, profile) and not _names_a_reason(leaf) and (leaf in names.GRADES or _is_a_score(name)):
        return Guess("metric", "named like a score, and holds a few short words")
    if leaf in names.INPUTS:
        return Guess("input", "named like an input")
    if leaf in names.OUTPUTS:
        return Guess("output", "named like an output")
    if _names_a_reason(leaf):
        return Guess("reason", "named like a judge's reason")
    if kind == "number" and _is_measured(name, profile):
        if not profile.is_constant(name):
            return Guess("metric", "holds numbers")
        if leaf in MEASUREMENTS and _sibling(name, ("unit", "units"), profile):
            return Guess("metric", "holds numbers, with a unit beside it")
    if kind == "boolean" and leaf.startswith(("hallucinat", "refus")):
        return Guess("metric", "named like a metric")
    return Guess("other", "no known meaning")


def _mishap(name: str, profile: Profile) -> Guess | None:
    """Fields that say an item has no result. A numeric `error` is a measurement, not a mishap."""
    stats, leaf, around = profile.fields[name], leaf_name(name), containers(name)
    if leaf in names.SKIPS and not around and (stats.high or 0) <= 1:  # More is a count of skipped parts.
        return Guess("skip", "named like a skip")
    is_number = stats.numeric * 2 > stats.filled and not (stats.whole and (stats.high or 0) >= 400)
    if around[:1] in (("error",), ("exception",)) and not stats.numeric:
        return Guess("error", "inside an error")
    # One judge's error, inside a score, costs only that score.
    of_item = not around or around[-1] in names.ASSERTION_LISTS or around in (("result",), ("response",))
    if leaf in names.ERRORS and of_item and (leaf not in ("error", "err") or not is_number):
        return Guess("error", "named like an error")
    return None


def _is_measured(name: str, profile: Profile) -> bool:
    stats, leaf = profile.fields[name], leaf_name(name)
    if leaf in names.ROW_COUNTERS or leaf in names.DIMENSIONS or names.names_a_label(name):
        return is_inside(name, names.SCORE_CONTAINERS) and stats.numeric > 0
    if is_inside(name, names.ASSERTION_LISTS):
        return stats.numeric > 0
    if not stats.filled:
        return not _names_a_reason(leaf) and leaf not in names.ERRORS and profile.types[name] != "composite"
    return (stats.numeric + stats.boolean) * 2 >= stats.filled


def _names_a_reason(leaf: str) -> bool:
    return leaf in names.REASONS or leaf.rpartition("_")[2] in ("reason", "explanation", "rationale")


def _is_graded(name: str, profile: Profile) -> bool:
    stats = profile.fields[name]
    is_words = profile.types[name] == "text" and (stats.numeric + stats.boolean) * 2 < stats.filled
    return is_words and bool(stats.words) and all(len(word) <= 32 for word in stats.words or ())


def _is_a_score(name: str) -> bool:
    """`scores.tone` or `scores.tone.value`, but not `scores.tone.judge`."""
    around, leaf = containers(name), leaf_name(name)
    is_direct = bool(around) and around[-1] in names.SCORE_CONTAINERS and leaf not in names.ERRORS
    return is_direct or (is_inside(name, names.SCORE_CONTAINERS) and leaf in ("value", "label"))


def _holds_moments(stats: FieldStats) -> bool:
    """Dates, or seconds or milliseconds since 1970."""
    low, high = stats.low or 0, stats.high or 0
    return any(1.2 * scale < low <= high < 2.5 * scale for scale in (1e9, 1e12)) or stats.low is None
