"""Weighs settings, a harness's hints and guesses, in that order, for every field of one run."""

from dataclasses import replace

from msgspec.structs import replace as replace_fields

from rundelta.meaning.fields.conversations import STEPS
from rundelta.meaning.fields.profile import Profile
from rundelta.meaning.fields.table import Table
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import leaf_name
from rundelta.meaning.names.ratings import is_by_people
from rundelta.meaning.roles import Guess, Roles
from rundelta.meaning.roles.guesses import derived_role, guess_role
from rundelta.meaning.roles.labels import matched_labels
from rundelta.meaning.roles.measurements import describe_metric, find_name_field, find_unit_field
from rundelta.meaning.roles.verdicts import never_fails, verdict_fields, with_status_words
from rundelta.model.field_paths import ancestors, is_within
from rundelta.model.metrics import Metric
from rundelta.model.settings import NO_SETTINGS, Settings

_BY_HARNESS = "given by the harness's format"


def assign_roles(table: Table, declared: Settings, hints: Settings) -> Roles:
    """People's ratings of a few items check whatever else judges the run, and decide it only if nothing does."""
    fields = table.profile.fields.items()
    checks = [name for name, stats in fields if stats.filled * 2 < table.count and is_by_people(name)]
    roles = _assign(table, declared, hints, checks)
    return _assign(table, declared, hints, []) if checks and not (roles.verdicts or roles.scores) else roles


def _assign(table: Table, declared: Settings, hints: Settings, spot_checks: list[str]) -> Roles:
    profile = with_status_words(table)
    settings = declared.over(hints)
    guesses: dict[str, Guess] = {}
    metrics: dict[str, Metric] = {}
    chats = frozenset(name for name in profile.fields if profile.types.get(f"{name}.{STEPS}") == "composite")
    chats = frozenset(name for name in chats if profile.fields[name].present)
    for name in profile.fields:
        guess = (
            (None if name in declared.roles else derived_role(name, table, chats, settings))
            or _stated_role(name, profile, declared, "declared in `{}`")
            or _stated_role(name, profile, replace_fields(hints, key=None) if declared.key else hints, _BY_HARNESS)
            or guess_role(name, profile)
        )
        if guess.role in ("other", "volatile") and profile.is_constant(name):
            guess = Guess("metadata", "every item holds the same value")
        guesses[name] = guess
        if guess.role == "metric":
            metrics[name] = describe_metric(name, profile, declared, hints)
    for name in metrics.keys() & set(spot_checks) - {*settings.metrics, settings.primary}:
        if metrics[name].kind == "quality":
            metrics[name] = replace(metrics[name], kind="other")
    for name, metric in metrics.items():
        if unit_field := find_unit_field(metric, profile, is_alone=len(metrics) == 1):
            metrics[name] = replace(metric, unit_field=unit_field)
            guesses[unit_field] = Guess("unit", f"gives each row's unit for {name}")
        if leaf_name(name) in names.MEASUREMENTS and metric.direction_source in ("name", "none"):
            metrics[name] = replace(metrics[name], name_field=find_name_field(name, profile, bool(unit_field)))
    has_quality = any(metric.kind == "quality" and not metric.categorical for metric in metrics.values())
    open_roles = ("metric", "other", "metadata", "status", "output")
    open_fields = [name for name, guess in guesses.items() if guess.role in open_roles]
    open_fields = [name for name in open_fields if settings.roles.get(name) != "volatile" and name not in spot_checks]
    verdicts, why = verdict_fields(profile, settings.pass_field, open_fields, has_quality)
    if hints.pass_field and not declared.pass_field:
        why = _BY_HARNESS
    for name in verdicts:
        guesses[name] = Guess("verdict", why)
        metrics.pop(name, None)
    # `score` beside a class and its prediction is the classifier's confidence.
    scores = [name for name, metric in metrics.items() if metric.kind == "quality" and not metric.is_alarm]
    is_confidence = list(map(leaf_name, scores)) == ["score"] and not (
        profile.fields[scores[0]].whole or settings.metrics
    )
    is_open = not (settings.primary or settings.pass_field) and (is_confidence or not scores)
    matched = hints.labels
    if is_open and not matched and all(never_fails(name, profile.fields[name]) for name in verdicts):
        matched = matched_labels(table, {name: each.role for name, each in guesses.items()}, settings, is_confidence)
    if matched:
        why = f"a case passes if {matched[1]} equals {matched[0]}, since nothing else judges it"
        guesses |= dict.fromkeys(verdicts, Guess("status", "only says whether the call returned"))
        guesses |= {matched[0]: Guess("expected", why), matched[1]: Guess("output", why)}
        metrics |= {
            name: replace(metrics[name], kind="other", direction="unknown", direction_source="none") for name in scores
        }
        metrics = {name: metric for name, metric in metrics.items() if name not in matched}
    # Beside a verdict or a score, an exit code may be the tests' own. A crash in a benchmark only looks quick.
    for name in open_fields if not verdicts and not has_quality else ():
        if (
            leaf_name(name) in (*names.EXIT_CODES, *names.HTTP_STATUSES)
            and name not in settings.metrics
            and name not in settings.roles
        ):
            guesses[name] = Guess("error", "named like an exit code or an HTTP status")
            metrics.pop(name, None)
    return Roles(guesses, metrics, chats, matched)


def _stated_role(name: str, profile: Profile, settings: Settings, why: str) -> Guess | None:
    """`why` may have a place for the setting's name."""
    if settings == NO_SETTINGS:
        return None
    if name == settings.trial:
        return Guess("trial", why.format("trial"))
    if name in settings.metrics:
        return Guess("metric", why.format("metrics"))
    if name == settings.primary and profile.fields[name].low is not None:
        return Guess("metric", why.format("primary"))
    role = next((settings.roles[path] for path in (name, *reversed(ancestors(name))) if path in settings.roles), None)
    if (
        any(is_within(name, part) for part in settings.key or ())
        and (role or guess_role(name, profile).role) != "input"
    ):
        return Guess("key", why.format("key"))
    return Guess(role, why.format("roles")) if role else None
