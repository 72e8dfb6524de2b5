"""The kinds and directions of metrics, and how far one must move."""

import dataclasses
import re
from dataclasses import dataclass
from typing import Literal, Self

MetricKind = Literal["quality", "cost", "latency", "tokens", "other"]
Direction = Literal["higher", "lower", "unknown"]
DirectionSource = Literal["declared", "harness", "unit", "name", "none"]

PASS_RATE = "pass_rate"


@dataclass(frozen=True)
class Threshold:
    """How far a value must move before it counts as better or worse."""

    amount: float = 0.0
    relative: bool = False

    @classmethod
    def parse(cls, text: str | float) -> Self:
        """`0.05` is absolute and `5%` relative. Raises ValueError."""
        spelled = str(text).strip()
        amount = float(spelled.removesuffix("%"))
        if not 0 <= amount < float("inf"):
            raise ValueError(spelled)
        return cls(amount / 100, True) if spelled.endswith("%") else cls(amount)


@dataclass(frozen=True)
class PassRule:
    """How many of a case's trials must pass: a number, or so many of every `of`."""

    needed: int
    of: int | None = None

    @classmethod
    def parse(cls, text: str | int) -> Self:
        """`8`, `8/10`, `8 of 10` or `80%`. Raises ValueError."""
        if found := re.fullmatch(r"\s*(\d{1,6})\s*(?:(%)|(?:/|of|out of)\s*(\d{1,6}))?\s*", str(text), re.I | re.A):
            rule = cls(int(found[1]), 100 if found[2] else int(found[3]) if found[3] else None)
            if rule.needed > 0 and (rule.of is None or rule.needed <= rule.of):
                return rule
        raise ValueError('Expected a number of trials such as 8, or a share such as "8/10"')


TIMING_THRESHOLD = Threshold(0.05, relative=True)


@dataclass(frozen=True)
class Metric:
    """A field whose rows hold different things, by their units or their names, gives one for each."""

    name: str
    kind: MetricKind
    direction: Direction
    direction_source: DirectionSource = "name"
    field: str = ""  # Empty for the pass rate, and for a figure that only a whole run has.
    threshold: Threshold = Threshold()
    categorical: bool = False
    unit: str | None = None
    unit_field: str | None = None  # Where each row gives its own unit.
    cell_unit: str | None = None  # What a value written with its unit is converted to.
    is_alarm: bool = False  # A flag that says something went wrong.
    name_field: str | None = None  # Where each row says which metric it holds.
    row_names: tuple[str, ...] = ()
    terms: tuple[tuple[str, float], ...] = ()  # In place of `field`: those of these that a run has, scaled and added.
    stated: tuple[str, ...] | None = None  # For a total over a whole run: where a run may give its own.
    scale: tuple[float, float] | None = dataclasses.field(default=None, compare=False)
    is_rate: bool = dataclasses.field(default=False, compare=False)  # Each item's value is 0 or 1.

    @property
    def fields(self) -> list[str]:
        return [field for field, _ in self.terms] or list(filter(None, [self.field]))


PASSES = Metric(PASS_RATE, "quality", "higher", scale=(0, 1), is_rate=True)
