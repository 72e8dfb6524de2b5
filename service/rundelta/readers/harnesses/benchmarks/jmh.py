"""JMH, in JSON or CSV. Every mode gives a time for one operation, so that one metric can decide a file of several."""

from collections.abc import Iterable, Iterator
from typing import Any

from rundelta.meaning.names.units import parse_unit
from rundelta.model.jsontext import Item
from rundelta.model.settings import MetricSetting, Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.harness import COMMON, Harness
from rundelta.readers.harnesses.records import at, given, has, list_at, number, object_at, only, text_at
from rundelta.readers.harnesses.spool import TRIAL, Spool
from rundelta.readers.reading import Reading

FORMAT = "jmh"

_THROUGHPUT = "thrpt"
_ALLOCATED = "gc.alloc.rate.norm"
_PARAMETER = "Param: "
_LEAST_IN_CSV = 1e-4  # It has six decimals, so below this the rounding is more than 1%.
_SETUP = ("jmhVersion", "jdkVersion", "vmName", "vmVersion")
_FIELDS = Settings(
    key=("name", "mode"),
    trial=TRIAL,
    samples="times",
    metrics={
        "ns_per_op": MetricSetting("lower", "latency", unit="ns/op"),
        "ops_per_s": MetricSetting("higher", "latency", unit="ops/s"),
        "bytes_per_op": MetricSetting("lower", "other", unit="B/op"),
    },
    roles={"params": "other", "threads": "other", "margin": "volatile", "secondary": "volatile"},
    ignore=("bytes_per_op",),  # It is an estimate, which is never the same twice.
).over(COMMON)


def _tidy(reading: Reading, results: Iterable[Item], _: Item) -> Iterator[Item]:
    spool = Spool()
    threads: dict[tuple[str, str], set[float | None]] = {}
    for result in results:
        if not spool:
            note_metadata(reading, only(result, *_SETUP))
        item = _item(result)
        threads.setdefault((item["name"], item["mode"]), set()).add(item.get("threads"))
        spool.add(item, only(item, "name", "mode", "threads"))
    own = Settings(
        primary="ops_per_s" if {mode for _, mode in threads} == {_THROUGHPUT} else "ns_per_op",
        apart=("threads",) if any(len(counts) > 1 for counts in threads.values()) else (),
    )
    reading.hints = own.over(_FIELDS)
    yield from spool


def _item(result: Item) -> Item:
    params = {name: str(value) for name, value in sorted(object_at(result, "params").items()) if value != ""}
    name = " ".join([str(result.get("benchmark")), *(f"{name}={value}" for name, value in params.items())])
    mode = str(result.get("mode"))
    # Older versions put a dot before the name of a profiler's figure.
    secondary = {
        label.lstrip("·"): number(at(figure, "score"))
        for label, figure in object_at(result, "secondaryMetrics").items()
    }
    return given(
        {"name": name, "mode": mode, "threads": number(result.get("threads")), "params": params}
        | _timings(object_at(result, "primaryMetric"), mode == _THROUGHPUT)
        | {"bytes_per_op": secondary.pop(_ALLOCATED, None), "secondary": given(secondary)}
    )


def _timings(figure: Item, is_rate: bool) -> Item:
    score, spelled = number(figure.get("score")), text_at(figure, "scoreUnit") or ""
    unit = parse_unit(spelled)
    if unit.family != parse_unit("ops/s" if is_rate else "s/op").family:
        return {"error": f'The unit "{spelled}" does not fit the mode.'}
    if score is None or score <= 0:
        return {"error": figure.get("unusable") or "The benchmark has no score."}

    def nanoseconds(value: float) -> float:
        return _exact(1e9 / (value * unit.size) if is_rate else value * unit.size * 1e9)

    margin = number(figure.get("scoreError"))
    return {
        "ops_per_s": _exact(score * unit.size) if is_rate else None,
        "ns_per_op": nanoseconds(score),
        "margin": margin and margin / score,
        "times": [nanoseconds(each) for each in _iterations(figure) if each and each > 0],
    }


def _exact(value: float) -> float:
    """Without the last digits, which only a change of unit put there."""
    return float(f"{value:.14g}")


def _iterations(figure: Item) -> Iterator[float | None]:
    """Each iteration's score, over all forks. The sampling mode gives a histogram in its place."""
    for fork in list_at(figure, "rawData") + list_at(figure, "rawDataHistogram"):
        for each in fork if isinstance(fork, list) else ():
            yield _mean(each) if isinstance(each, list) else number(each)


def _mean(histogram: list[Any]) -> float | None:
    bars = [[number(part) or 0 for part in bar] for bar in histogram if isinstance(bar, list) and len(bar) == 2]
    count = sum(height for _, height in bars)
    return sum(value * height for value, height in bars) / count if count else None


def _tidy_table(reading: Reading, rows: Iterable[Item], _: Item) -> Iterator[Item]:
    whole = list(rows)
    # A last parameter has no quotes, so 1000 cut to 10 would pass for another case.
    if whole and not reading.partial and _ends_in_a_row(reading):
        whole.pop()
        reading.unfinished("half_line", "The file ends in the middle of its last line.")
    return _tidy(reading, _results(whole), {})


def _ends_in_a_row(reading: Reading) -> bool:
    text = reading.source.whole()
    return text.startswith(b'"Benchmark"') and not text.endswith((b"\n", b"\r", b'"'))


def _results(rows: list[Item]) -> list[Item]:
    """Each benchmark as the JSON would have it. A secondary figure has a row of its own, below the benchmark's."""
    results: list[Item] = []
    for row in rows:
        benchmark, _, label = str(row["Benchmark"]).partition(":")
        margin = next((cell for name, cell in row.items() if name.startswith("Score Error")), None)
        figure: Item = {"score": _decimal(row["Score"]), "scoreError": _decimal(margin), "scoreUnit": row["Unit"]}
        if label:
            if results and results[-1]["benchmark"] == benchmark:
                results[-1]["secondaryMetrics"][label] = figure
            continue
        if figure["score"] is not None and figure["score"] < _LEAST_IN_CSV:
            figure |= {"score": None, "unusable": "The CSV rounds this score away. Use another time unit, or JSON."}
        params = {name.removeprefix(_PARAMETER): cell for name, cell in row.items() if name.startswith(_PARAMETER)}
        about = {"benchmark": benchmark, "mode": row["Mode"], "threads": row["Threads"], "params": given(params)}
        results.append(about | {"primaryMetric": figure, "secondaryMetrics": {}})
    return results


def _decimal(cell: Any) -> float | None:
    """JMH follows the machine's locale, but never groups digits."""
    return number(str(cell).replace(",", "."))


RESULTS = Harness(FORMAT, _tidy, wrote_row=lambda row: has(row, "benchmark", "mode", "primaryMetric"))
TABLE = Harness(
    FORMAT, _tidy_table, wrote_row=lambda row: has(row, "Benchmark", "Mode", "Threads", "Samples", "Score", "Unit")
)
