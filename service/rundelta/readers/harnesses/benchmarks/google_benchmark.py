"""Google Benchmark, in JSON or CSV. Each row has its own time unit; all become nanoseconds."""

import re
from collections.abc import Iterable, Iterator

from rundelta.meaning.names.units import parse_unit
from rundelta.model.jsontext import Item
from rundelta.model.settings import MetricSetting, Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.harness import COMMON, Harness
from rundelta.readers.harnesses.records import first_at, given, has, number, object_at, text_at, without
from rundelta.readers.harnesses.spool import TRIAL, Spool
from rundelta.readers.reading import Reading

_TIMINGS = ("real_time", "cpu_time")
_RATES = {"items_per_second": "items/s", "bytes_per_second": "B/s"}
_NOT_COUNTERS = (
    "name", "run_name", "run_type", "family_index", "per_family_instance_index", "repetitions", "repetition_index",
    "threads", "iterations", "time_unit", "label", "aggregate_name", "aggregate_unit", "error_occurred",
    "error_message", "skipped", "skip_message", *_TIMINGS, *_RATES,
)  # fmt: skip
# Older versions and the CSV mark an aggregate by its name alone.
_AGGREGATE_NAME = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)", re.DOTALL)
_FIELDS = Settings(
    key=("name",),
    primary="real_time",
    trial=TRIAL,
    metrics=dict.fromkeys(_TIMINGS, MetricSetting("lower", "latency", unit="ns"))
    | {name: MetricSetting("higher", "latency", unit=unit) for name, unit in _RATES.items()},
    roles={"iterations": "volatile", "label": "other", "skip_message": "reason"},
    ignore=("counters",),  # Most are rates, which move with the timing.
).over(COMMON)


def _is_report(document: Item) -> bool:
    is_described = "num_cpus" in object_at(document, "context") and "benchmarks" in document
    return is_described or _is_row(first_at(document, "benchmarks"))


def _is_row(row: Item) -> bool:
    return has(row, "name", "iterations", *_TIMINGS, "time_unit")


def _tidy(reading: Reading, rows: Iterable[Item], report: Item) -> Iterator[Item]:
    spool = Spool()
    measured: set[str] = set()
    by_name: dict[str, dict[str, Item]] = {}  # For each benchmark, its rows that are or may be aggregates.
    for row in rows:
        name = str(row.get("name"))
        suffixed = _AGGREGATE_NAME.fullmatch(name)
        if row.get("run_type") == "aggregate":
            owner = text_at(row, "run_name") or (suffixed[1] if suffixed else name)
            by_name.setdefault(owner, {})[text_at(row, "aggregate_name") or name.rpartition("_")[2]] = row
        elif suffixed and "run_type" not in row and suffixed[2] not in by_name.get(suffixed[1], ()):
            by_name.setdefault(suffixed[1], {})[suffixed[2]] = row
        else:
            measured.add(name := text_at(row, "run_name") or name)
            spool.add(_item(name, row), name)
    for name, aggregates in by_name.items():
        is_aggregated = has(aggregates, "mean", "stddev") or has(aggregates, "BigO", "RMS")
        if is_aggregated and name not in measured and "mean" in aggregates:
            spool.add(_item(name, aggregates["mean"]), name)  # Only the aggregates were reported.
        for row in () if is_aggregated else aggregates.values():
            if "run_type" not in row:  # A benchmark whose own name ends like an aggregate's.
                spool.add(_item(row["name"], row), row["name"])
    reading.hints = _FIELDS
    note_metadata(reading, without(object_at(report, "context"), "caches", "load_avg", "json_schema_version"))
    yield from spool


def _item(name: str, row: Item) -> Item:
    if row.get("error_occurred") in (True, "true"):
        return {"name": name, "error": text_at(row, "error_message") or "The benchmark reported an error."}
    # The CSV has only the error's columns for a skip.
    message = text_at(row, "skip_message") or text_at(row, "error_message")
    if message or row.get("skipped") is True:
        return given({"name": name, "skipped": True, "skip_message": message})
    unit = parse_unit(text_at(row, "time_unit") or "ns")
    nanoseconds = round(unit.size * 1e9) if unit.family == parse_unit("ns").family else None
    timings = {timing: number(row.get(timing)) for timing in _TIMINGS}
    return given(
        {"name": name}
        | {timing: value * nanoseconds for timing, value in timings.items() if value is not None and nanoseconds}
        | {figure: number(row.get(figure)) for figure in (*_RATES, "iterations")}
        | {"label": text_at(row, "label")}
        | {"counters": given({counter: number(value) for counter, value in without(row, *_NOT_COUNTERS).items()})}
    )


REPORT = Harness("google-benchmark", _tidy, lists=(("benchmarks",),), wrote_document=_is_report, wrote_row=_is_row)
