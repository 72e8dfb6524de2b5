"""pytest-benchmark: --benchmark-json and --benchmark-save. Times are in seconds."""

from collections.abc import Iterable, Iterator

from rundelta.model.jsontext import Item
from rundelta.model.settings import MetricSetting, Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.harness import Harness
from rundelta.readers.harnesses.records import SECONDS, at, first_at, given, has, object_at, only
from rundelta.readers.reading import Reading

_TIMINGS = ("mean", "median", "min")
_SPREAD = ("max", "stddev", "iqr", "rounds", "iterations")
_FIELDS = Settings(
    key=("fullname",),
    primary="mean",
    samples="times",
    metrics=dict.fromkeys(_TIMINGS, SECONDS) | {"ops": MetricSetting("higher", "latency", unit="ops/s")},
    roles={"group": "other", "param": "other", **dict.fromkeys(_SPREAD, "volatile")},
)


def _is_report(document: Item) -> bool:
    return has(document, "machine_info", "benchmarks") or has(first_at(document, "benchmarks"), "fullname", "stats")


def _tidy(reading: Reading, benchmarks: Iterable[Item], report: Item) -> Iterator[Item]:
    reading.hints = _FIELDS
    for benchmark in benchmarks:
        stats = object_at(benchmark, "stats")
        yield (
            {"fullname": benchmark.get("fullname") or benchmark.get("name")}
            | only(stats, *_TIMINGS, "ops", *_SPREAD)
            | only(benchmark, "group", "extra_info")
            | given({"param": benchmark.get("param"), "times": stats.get("data")})
        )
    machine = object_at(report, "machine_info")
    cpu = at(machine, "cpu", "brand_raw") or at(machine, "cpu", "brand")
    stated = {
        "machine": only(machine, "node", "system", "release", "machine", "python_version") | given({"cpu": cpu}),
        "commit": only(object_at(report, "commit_info"), "id", "branch", "dirty"),
        "pytest_benchmark": report.get("version"),
    }
    note_metadata(reading, given(stated) | only(report, "datetime"))


REPORT = Harness("pytest-benchmark", _tidy, lists=(("benchmarks",),), wrote_document=_is_report)
