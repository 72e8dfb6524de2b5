"""Decides what each field of one run is for: verdict, metric, input, output, or noise."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from msgspec.structs import replace as replace_fields

from rundelta.meaning.fields.conversations import INPUT, LATER_TURNS, OUTPUT, PARTS, STEPS, SYSTEM
from rundelta.meaning.fields.profile import Profile
from rundelta.meaning.fields.table import Table
from rundelta.meaning.labels import matched_labels
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import containers, is_inside, leaf_name, rank_in, status_word
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.meaning.names.reasons import JUDGE_FAILED
from rundelta.meaning.names.units import named_unit, parse_unit, quantity
from rundelta.meaning.verdicts import holds_pass_words, holds_statuses, verdict_fields, with_status_words
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.columns.values import Kind, text_cell
from rundelta.model.field_paths import ancestors, is_within
from rundelta.model.metrics import TIMING_THRESHOLD, DirectionSource, Metric, Threshold
from rundelta.model.settings import MetricSetting, Settings

# In the order in which a person reads a case.
Role = Literal[
    "key", "trial", "input", "expected", "output", "verdict", "status", "metric", "unit", "reason", "error",
    "judge_error", "skip", "steps", "other", "metadata", "volatile",
]  # fmt: skip


@dataclass(frozen=True)
class Guess:
    role: Role
    why: str


@dataclass(frozen=True)
class Roles:
    guesses: Mapping[str, Guess]
    metrics: Mapping[str, Metric]  # By field.
    chats: frozenset[str]  # The fields that hold conversations.
    matched: tuple[str, str] | None = None  # The gold label and the prediction, if their being equal is the verdict.

    def of(self, field: str) -> Role | None:
        return self.guesses[field].role if field in self.guesses else None

    def fields(self, *roles: Role) -> list[str]:
        return [name for name, guess in self.guesses.items() if guess.role in roles]

    def rank(self, role: Role, field: str) -> float:
        """A conversation may hold the question inside a template, so a field of its own comes first."""
        known, chat = _NAMES_OF[role], field.rpartition(".")[0]
        return (
            min(rank_in(known, chat), known.index(_CHAT_RANKS[role]) - 0.5)
            if chat in self.chats
            else rank_in(known, field)
        )

    def best(self, role: Role) -> list[str]:
        """The fields under the likeliest name for a role: `input.question` and `input.locale`, but not `prompt`."""
        ranked = {name: self.rank(role, name) for name in self.fields(role)}
        return [name for name, rank in ranked.items() if rank == min(ranked.values())]

    def about(self, score: str, role: Role) -> list[str]:
        """The fields that belong to one score, as `tone.reason` and `tone_reason` do to `tone` and `tone.value`."""
        is_wrapped = "." in score and leaf_name(score) in ("value", "score", "passed")
        owner = score.rpartition(".")[0] if is_wrapped else score
        return [field for field in self.fields(role) if is_within(field, owner) or field.startswith(owner + "_")]

    @property
    def verdicts(self) -> list[str]:
        """The fields that must all pass."""
        return [self.matched[1]] if self.matched else self.fields("verdict")

    @property
    def scores(self) -> list[Metric]:
        return [metric for metric in self.metrics.values() if metric.kind == "quality"]


_BY_HARNESS = "given by the harness's format"
_TEXTS = (*names.INPUTS, *names.OUTPUTS[:-1])
_CHAT_ROLES: dict[str, tuple[Role, str]] = {
    INPUT: ("input", "what the user asked in a conversation"),
    OUTPUT: ("output", "a conversation's final answer"),
    STEPS: ("steps", "a conversation's messages and tool calls"),
    SYSTEM: ("other", "a conversation's system prompt"),
    LATER_TURNS: ("other", "what else the user said in a conversation"),
}
_CHAT_RANKS = {"input": "prompt", "output": "result", "reason": "message"}
_NAMES_OF: dict[Role, tuple[str, ...]] = {"input": names.INPUTS, "output": names.OUTPUTS, "reason": names.REASONS}


def assign_roles(table: Table, declared: Settings, hints: Settings) -> Roles:
    profile = with_status_words(table)
    settings = declared.over(hints)
    guesses: dict[str, Guess] = {}
    metrics: dict[str, Metric] = {}
    chats = frozenset(name for name in profile.fields if profile.types.get(f"{name}.{STEPS}") == "composite")
    chats = frozenset(name for name in chats if profile.fields[name].present)
    for name in profile.fields:
        guess = (
            (None if name in declared.roles else _derived_role(name, profile, chats, settings))
            or _stated_role(name, profile, declared, "declared in `{}`")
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
        if leaf_name(name) in names.MEASUREMENTS and metric.direction_source in ("name", "none"):
            metrics[name] = replace(metrics[name], name_field=_name_field(name, profile, bool(unit_field)))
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
    is_scored = verdicts or settings.primary or any(m.kind == "quality" and not m.is_alarm for m in metrics.values())
    matched = (
        None if is_scored else matched_labels(table, {name: each.role for name, each in guesses.items()}, settings)
    )
    if matched:
        why = f"a case passes if {matched[1]} equals {matched[0]}, since nothing else judges it"
        guesses |= {matched[0]: Guess("expected", why), matched[1]: Guess("output", why)}
        metrics = {name: metric for name, metric in metrics.items() if name not in matched}
    # Beside a verdict or a score, an exit code may be the tests' own. A crash in a benchmark only looks quick.
    for name in open_fields if not verdicts and not has_quality else ():
        if leaf_name(name) in names.EXIT_CODES and name not in settings.metrics and name not in settings.roles:
            guesses[name] = Guess("error", "named like an exit code")
            metrics.pop(name, None)
    return Roles(guesses, metrics, chats, matched)


def _derived_role(name: str, profile: Profile, chats: frozenset[str], settings: Settings) -> Guess | None:
    """For a conversation, its parts, and the flag below a reason."""
    parent, _, part = name.rpartition(".")
    if part == JUDGE_FAILED and parent in profile.fields and names.names_a_reason(parent):
        is_reason = settings.roles.get(parent, "reason") == "reason" and not is_inside(name, _TEXTS)
        return Guess("judge_error" if is_reason else "volatile", "the reason says that its judge failed")
    chat = name if name in chats else parent if parent in chats and part in PARTS else None
    if chat is None or settings.roles.get(chat) in ("volatile", "expected") or is_inside(f"{chat}.", names.EXPECTED):
        return None
    if name == chat:
        return Guess("volatile", "a conversation, which is compared by its steps")
    # Where every case opens alike, as with a greeting or worked examples, the case is what follows.
    opens_alike = f"{chat}.{INPUT}" in profile.fields and profile.is_constant(f"{chat}.{INPUT}")
    if f"{chat}.{LATER_TURNS}" in profile.fields and opens_alike:
        return Guess(*_CHAT_ROLES[{INPUT: LATER_TURNS, LATER_TURNS: INPUT}.get(part, part)])
    return Guess(*_CHAT_ROLES[part])


def _name_field(field: str, profile: Profile, has_units: bool) -> str | None:
    """Where a file with one row a metric names each. Beside a unit, `name` is a benchmark's."""
    wanted = ("metric", "metric_name", "scorer", *(() if has_units else ("name", "key")))
    return _sibling(field, wanted, profile, is_brief=False)


def _unit_field(metric: Metric, profile: Profile, is_alone: bool) -> str | None:
    leaf = leaf_name(metric.name)
    wanted = [f"{leaf}_unit"]
    if metric.kind == "latency" and metric.direction == "lower" and not named_unit(metric.name):
        wanted += ["time_unit", "unit", "units"]
    elif leaf in names.MEASUREMENTS or (is_alone and metric.kind == "other"):
        wanted += ["unit", "units"]
    return None if metric.unit else _sibling(metric.name, wanted, profile)


def _sibling(field: str, wanted: Iterable[str], profile: Profile, is_brief: bool = True) -> str | None:
    """A field of short texts in the same object. A brief one has few different ones."""
    parent = field.rpartition(".")[0]
    siblings = {leaf_name(name): name for name in profile.fields if name.rpartition(".")[0] == parent}
    found = (siblings[name] for name in wanted if name in siblings)
    return next(
        (name for name in found if (profile.fields[name].words if is_brief else profile.fields[name].sample)), None
    )


def _describe_metric(name: str, profile: Profile, declared: Settings, hints: Settings) -> Metric:
    if _is_graded(name, profile) and not (
        holds_pass_words(profile.fields[name]) or _written_unit(profile.fields[name])
    ):
        return Metric(name, "quality", "unknown", "none", name, categorical=True)
    kind, direction = metric_meaning(name) or ("other", "unknown")
    metric = Metric(name, kind, direction, "none" if direction == "unknown" else "name", name)
    if _is_alarm(name, profile):
        metric = replace(metric, kind="quality", direction="lower", direction_source="name", is_alarm=True)
    if (written := _written_unit(profile.fields[name])) and not named_unit(name):
        unit = parse_unit(written)
        metric = replace(
            metric, kind=unit.kind or kind, direction=unit.direction or direction, direction_source="unit", unit=written
        )
    metric = replace(metric, cell_unit=named_unit(name) or written)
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
    if names.names_a_moment(name) or (leaf == "time" and _holds_moments(stats) and not _written_unit(stats)):
        return Guess("volatile", "named like a timestamp")
    if leaf in names.TRIALS and not is_inside(name, names.SCORE_CONTAINERS):
        return Guess("other" if profile.is_constant(name) else "trial", "named like a trial number")
    if guess := _interruption(name, profile):
        return guess
    if leaf in names.SETUP or names.names_a_parameter(name) or (is_inside(name, names.SETUP_CONTAINERS) and not spends):
        return Guess("other", "named like a setting")
    if is_inside(name, names.OUTPUTS[:-1]) and not spends and leaf not in (*names.VERDICTS, "score"):
        return Guess("output", "inside an output")
    if _is_measured(name, profile) and (measured or is_inside(name, ("metrics",))):
        return Guess("metric", "named like a metric")
    is_text = leaf in (*names.INPUTS, *names.OUTPUTS[:-1], *names.DIMENSIONS) or names.names_a_label(name)
    if _written_unit(stats) and not is_text:
        return Guess("metric", "holds numbers with their units")
    if _is_alarm(name, profile):
        return Guess("metric", "named like something that went wrong")
    if spends:
        return Guess("volatile", "named like a timing or a cost")
    if leaf in names.STATUSES and holds_statuses(stats):
        return Guess("status", "holds words such as ok and error")
    if _is_graded(name, profile) and not names.names_a_reason(name) and (leaf in names.GRADES or _is_a_score(name)):
        return Guess("metric", "named like a score, and holds a few short words")
    if leaf in names.INPUTS:
        return Guess("input", "named like an input")
    if leaf in names.OUTPUTS:
        return Guess("output", "named like an output")
    if names.names_a_reason(name):
        return Guess("reason", "named like a judge's reason")
    if kind == "number" and _is_measured(name, profile):
        if not profile.is_constant(name):
            return Guess("metric", "holds numbers")
        if leaf in names.MEASUREMENTS and _sibling(name, ("unit", "units"), profile):
            return Guess("metric", "holds numbers, with a unit beside it")
    if kind == "boolean" and leaf.startswith("refus"):
        return Guess("metric", "named like a metric")
    return Guess("other", "no known meaning")


def _interruption(name: str, profile: Profile) -> Guess | None:
    """Fields that say an item has no result. A numeric `error` is a measurement, not an error."""
    stats, leaf, around = profile.fields[name], leaf_name(name), containers(name)
    if leaf in names.SKIPS and not around and (stats.high or 0) <= 1:  # More is a count of skipped parts.
        return Guess("skip", "named like a skip")
    is_number = stats.numeric * 2 > stats.filled and not (stats.whole and (stats.high or 0) >= 400)
    if around[:1] in (("error",), ("exception",)) and not stats.numeric:
        return Guess("error", "inside an error")
    if leaf in names.JUDGE_ERRORS and (stats.high or 0) <= 1:
        return Guess("judge_error", "named like a judge's error")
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
        return not names.names_a_reason(name) and leaf not in names.ERRORS and profile.types[name] != "composite"
    return (stats.numeric + stats.boolean) * 2 >= stats.filled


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


def _is_alarm(name: str, profile: Profile) -> bool:
    """A number under such a name may be a score of freedom from it, so the values must be yes or no."""
    stats = profile.fields[name]
    is_flag = profile.types[name] == "boolean" or (
        not stats.numeric and holds_pass_words(stats) and "no" in map(status_word, stats.words or ())
    )
    return names.names_an_alarm(name) and (is_flag or (stats.is_binary and metric_meaning(name) is None))


def _written_unit(stats: FieldStats) -> str | None:
    """The smallest of the units that most of a field's texts end in."""
    texts = [text for text in stats.words or [stats.sample or ""] if text_cell(text)[0] == Kind.TEXT]
    units = [found[1] for found in map(quantity, texts) if found]
    return min(units, key=lambda unit: (parse_unit(unit).size, unit)) if len(units) * 2 > len(texts) else None
