"""Units that a row gives for its own value."""

import re
from dataclasses import dataclass

from rundelta.model.metrics import Direction, MetricKind


@dataclass(frozen=True)
class Unit:
    """Two units of one `family` convert by their `size`."""

    family: str
    size: float = 1.0
    kind: MetricKind | None = None
    direction: Direction | None = None


def _sizes(table: dict[float, str]) -> dict[str, float]:
    return {name: size for size, names in table.items() for name in names.split()}


_SECONDS = _sizes(
    {
        1e-12: "ps",
        1e-9: "ns nsec nanosecond nanoseconds",
        1e-6: "us \u00b5s \u03bcs usec microsecond microseconds",
        1e-3: "ms msec millis millisecond milliseconds",
        1: "s sec secs second seconds",
        60: "min mins minute minutes",
        3600: "h hr hour hours",
    }
)
_BYTES = _sizes({1: "b byte bytes", 1e3: "kb", 1e6: "mb", 1e9: "gb", 2**10: "kib", 2**20: "mib", 2**30: "gib"})
_DOLLARS = _sizes({1: "usd $ dollar dollars", 0.01: "cent cents"})
_COUNTS = _sizes({1: "op ops operations iter iters it iterations", 1e3: "kops", 1e6: "mops"})
_BIT_RATE = re.compile("([kKMG])(?:b/s|bps|bit/s)")
_RATES = {"hz": "ops/s", "qps": "queries/s", "rps": "req/s", "fps": "frames/s", "tps": "ops/s"}


def parse_unit(text: str) -> Unit:
    if bits := _BIT_RATE.fullmatch(text.strip()):
        return Unit("bytes per time", _BYTES[f"{bits[1].lower()}b"] / 8, "latency", "higher")
    spelled = text.strip().lower()
    amount, per = (*re.split(r"\s*/\s*|[ _]per[ _]", _RATES.get(spelled, spelled), maxsplit=1), "")[:2]
    each = "" if per in _COUNTS and _COUNTS[per] == 1 else per
    if per in _SECONDS and amount not in _SECONDS and amount not in _DOLLARS:
        counted = "bytes" if amount in _BYTES else "ops" if amount in _COUNTS else amount
        size = _BYTES.get(amount) or _COUNTS.get(amount, 1)
        return Unit(f"{counted} per time", size / _SECONDS[per], "latency", "higher")
    if amount in _SECONDS:
        return Unit(f"time/{each}", _SECONDS[amount], "latency", "lower")
    if amount in _BYTES:
        return Unit(f"bytes/{each}", _BYTES[amount], "other", "lower")
    if amount in _DOLLARS:
        return Unit(f"dollars/{each}", _DOLLARS[amount], "cost", "lower")
    if amount in ("token", "tokens"):
        return Unit(f"tokens/{each}", 1, "tokens", "lower")
    if amount in ("allocs", "allocations", "cycles", "instructions"):
        return Unit(f"{amount}/{each}", 1, "other", "lower")
    return Unit(spelled)
