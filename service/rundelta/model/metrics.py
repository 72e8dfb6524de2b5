"""The kinds and directions of metrics, and how far one must move."""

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


TIMING_THRESHOLD = Threshold(0.05, relative=True)


@dataclass(frozen=True)
class Metric:
    name: str
    kind: MetricKind
    direction: Direction
    direction_source: DirectionSource
    threshold: Threshold = Threshold()
    categorical: bool = False
    unit_field: str | None = None  # Where each row gives its own unit.
    unit: str | None = None
