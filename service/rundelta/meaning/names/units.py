"""Units: in a row's own field, after a number, or at the end of a name."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from rundelta.meaning.names.fields import words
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
_AMOUNT = re.compile(
    r"\s*(-?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+|(?<=\d)(?:,\d+)?)(?:e[-+]?\d{1,2})?)\s*([^\d\s.,][^\d]*?)\s*"
)
_DURATION = re.compile(r"\s*(?:(\d+) ?h ?)?(\d+) ?m(?:in)? ?(\d+(?:\.\d+)?) ?s\s*")
_THOUSANDS = re.compile(r"(?<!^0),(?=\d{3}(?!\d))")
_RATES = {"hz": "ops/s", "qps": "queries/s", "rps": "req/s", "fps": "frames/s", "tps": "ops/s"}


@lru_cache(maxsize=1024)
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


def quantity(text: str, decimal: str | None = ".") -> tuple[float, str] | None:
    """The number and the unit of a text such as `120 ms`, `1,3 s` or `2m3s`. None unless the unit is a known one.

    `decimal` says how to take `1,250`, and with None that is not read.
    """
    if found := _DURATION.fullmatch(text):
        return 3600 * int(found[1] or 0) + 60 * int(found[2]) + float(found[3]), "s"
    if (found := _AMOUNT.fullmatch(text)) is None or parse_unit(found[2]).kind is None:
        return None
    is_ambiguous = "." not in found[1] and found[1].count(",") == 1 and _THOUSANDS.search(found[1])
    if is_ambiguous and decimal is None:
        return None
    digits = found[1] if is_ambiguous and decimal == "," else _THOUSANDS.sub("", found[1])
    return float(digits.replace(",", ".")), found[2]


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The one that these numbers show, if they show only one."""
    marks = {mark for text in texts for mark in re.findall(r"\d([.,])\d", _THOUSANDS.sub("", text))}
    return marks.pop() if len(marks) == 1 else None


def named_unit(path: str) -> str | None:
    """`ms` for `latency_ms` and `Latency (ms)`. `min` and `b` say something else as often."""
    *stem, last = words(path.rpartition(".")[2]) or ("",)
    is_rate = "per" in stem or "/" in path
    return last if stem and not is_rate and last in (_SECONDS | _BYTES) and last not in ("min", "b", "h") else None


def factor(unit: str, wanted: str) -> float:
    """What turns a number in one unit into the other. NaN if nothing does."""
    one, other = parse_unit(unit), parse_unit(wanted)
    return float(f"{one.size / other.size:.15g}") if one.family == other.family else math.nan
