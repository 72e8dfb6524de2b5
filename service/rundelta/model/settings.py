"""What a user declares about a run, in a view file, a rundelta.toml or a query."""

from collections.abc import Mapping
from itertools import islice
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta, Struct, field

from rundelta.model.metrics import Direction, MetricKind, PassRule, Threshold
from rundelta.model.problems import Problem, closest

Name = Annotated[str, Meta(min_length=1)]
DeclaredRole = Literal["input", "output", "expected", "reason", "error", "judge_error", "skip", "volatile", "other"]
ErrorRule = Literal["left_out", "failed"]

BY_POSITION = ("position",)
NO_CLUSTER = "none"
# Slicelytics' entries, which are passed on for a viewer to use.
VIEWER_ENTRIES = ("view", "props", "filters", "x", "chart", "series")
_MAX_FIGURES = 100
_READING_ENTRIES = ("items", "encoding", "delimiter", "decimal", "header_line", "sheet", "harness")
_FROM_READERS = ("reported", "apart", "passes_by_score", "reducer", "labels")


class MetricSetting(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    direction: Direction | None = None
    kind: MetricKind | None = None
    threshold: str | float | None = None
    unit: Name | None = None  # Of every value. Only a label: nothing is converted.

    def __post_init__(self) -> None:
        _check_threshold(self.threshold)


class Reported(Struct, frozen=True):
    """A harness's own figures for a run, the first being its headline."""

    figures: dict[str, float]
    errors: ErrorRule | None = None  # What an errored case does to the headline.
    restates: str | None = None  # The metric of ours whose mean the headline should equal.

    @classmethod
    def of(
        cls, figures: Mapping[str, float | None], errors: ErrorRule | None = None, restates: str | None = None
    ) -> Self | None:
        known = {name: value for name, value in figures.items() if value is not None}
        return cls(dict(islice(known.items(), _MAX_FIGURES)), errors, restates) if known else None


class Settings(Struct, frozen=True, omit_defaults=True):
    key: Annotated[tuple[Name, ...], Meta(min_length=1)] | None = None
    items: Name | None = None
    pass_field: Name | None = field(default=None, name="pass")
    pass_threshold: int | str | None = None
    cluster: Name | None = None
    trial: Name | None = None
    primary: Name | None = None
    samples: Name | None = None  # A list of the raw timings behind the primary metric.
    threshold: str | float | None = None
    ignore: tuple[Name, ...] = ()
    metrics: dict[str, MetricSetting] = {}
    roles: dict[str, DeclaredRole] = {}  # An object's role goes for the fields in it.
    suite: Name | None = None
    metadata: dict[str, Any] = {}
    config: Name | None = None
    # These settle what a hand-made file leaves open.
    encoding: Name | None = None
    delimiter: Annotated[str, Meta(min_length=1, max_length=1)] | None = None
    decimal: Literal[".", ","] | None = None
    header_line: Annotated[int, Meta(ge=1)] | None = None
    sheet: Name | None = None
    harness: bool | None = None  # False reads a harness's file as a plain one.
    # Only a reader gives these.
    reported: Reported | None = None
    apart: tuple[Name, ...] = ()  # Fields, such as a provider, that join any key that the user did not declare.
    passes_by_score: bool | None = None  # The verdict only restates the primary metric, which is 0 or 1 in this run.
    labels: tuple[Name, Name] | None = None  # The gold field and the predicted one, as another run showed them.
    reducer: Name | None = None  # How trials make a case's score: max, median, mode, at_least_K or pass_at_K.

    def __post_init__(self) -> None:
        _check_threshold(self.threshold)
        if self.pass_threshold is not None:
            PassRule.parse(self.pass_threshold)

    def for_reading(self) -> "Settings":
        """The part that decides which items a file gives. When it changes, the file is read again."""
        return Settings(**{name: getattr(self, name) for name in _READING_ENTRIES})

    def for_meaning(self) -> "Settings":
        """Without what only describes one run, or its file."""
        return msgspec.structs.replace(self, suite=None, config=None, metadata={}, **dict.fromkeys(_READING_ENTRIES))

    def over(self, weaker: "Settings") -> "Settings":
        """These settings, with whatever they leave open taken from `weaker`."""
        if NO_SETTINGS in (self, weaker):
            return weaker if self == NO_SETTINGS else self
        merged = _overlaid(self, weaker)
        merged["ignore"] = tuple(dict.fromkeys(weaker.ignore + self.ignore))
        merged["apart"] = self.apart or weaker.apart
        merged["metadata"] = weaker.metadata | self.metadata
        merged["roles"] = weaker.roles | self.roles
        merged["metrics"] = weaker.metrics | {
            name: MetricSetting(**_overlaid(setting, weaker.metrics.get(name, setting)))
            for name, setting in self.metrics.items()
        }
        return Settings(**merged)


def _overlaid(stronger: Struct, weaker: Struct) -> dict[str, Any]:
    given = {name: value for name, value in msgspec.structs.asdict(stronger).items() if value is not None}
    return msgspec.structs.asdict(weaker) | given


def _check_threshold(threshold: str | float | None) -> None:
    try:
        if threshold is not None:
            Threshold.parse(threshold)
    except ValueError:
        raise ValueError('Expected a threshold such as 0.05 or "5%"') from None


NO_SETTINGS = Settings()
ENTRIES = tuple(entry.encode_name for entry in msgspec.structs.fields(Settings) if entry.name not in _FROM_READERS)


def parse_settings(entries: Mapping[str, Any], file: str) -> tuple[Settings, list[Problem]]:
    """Each entry stands alone: an invalid one is skipped and reported, and the rest applies."""
    settings = NO_SETTINGS
    problems: list[Problem] = []
    for name, value in entries.items():
        if name not in ENTRIES:
            near = closest(name.lower(), (*ENTRIES, "compare"))
            is_baseline = near[0] == "compare" or name.lower().startswith(("base", "against", "compar"))
            next_step = MEANT_COMPARE if is_baseline else f"Use one of: {', '.join(near)}."
            problems.append(Problem("bad_setting", f'"{name}" is not a setting.', next_step, file=file))
            continue
        if name in ("key", "ignore") and isinstance(value, str):
            value = [value]
        is_map = name in ("metrics", "roles") and isinstance(value, dict)
        parts = [(f"{name}.{inner}", {inner: each}) for inner, each in value.items()] if is_map else [(name, value)]
        for label, part in parts:
            try:
                settings = msgspec.convert({name: part}, Settings).over(settings)
            except msgspec.ValidationError as error:
                detail = f'"{label}" was skipped: {str(error).partition(" - at ")[0]}.'
                problems.append(Problem("bad_setting", detail, _HOW_TO_WRITE.get(name, _AS_TEXT), file=file))
    return settings, problems


MEANT_COMPARE = "Name the baseline as `compare`, in a view file."
_AS_TEXT = "Write it as text in quotes."
_HOW_TO_WRITE = {
    "key": 'Write a field, a list of fields, or "position".',
    "ignore": "Write a list of fields.",
    "pass_threshold": 'Write the number of trials that must pass, or a share such as "8/10".',
    "threshold": 'Write a number such as 0.05, or a share such as "5%".',
    "delimiter": 'Write one character, such as ";".',
    "decimal": 'Write "." or ",".',
    "header_line": "Write the number of the line that holds the column names.",
    "sheet": "Write the name of the workbook's sheet, in quotes.",
    "harness": "Write false, without quotes, to read the file as a plain one.",
    "roles": "Give each field one of: input, output, expected, reason, error, judge_error, skip, volatile, other.",
    "metadata": "Write an object of names and values.",
    "metrics": 'Give each metric a "direction" (higher, lower, unknown), a "kind" (quality, cost, latency, tokens, '
    'other), a "threshold" or a "unit". In TOML, quote a name with dots: [metrics."scores.f1"].',
}
