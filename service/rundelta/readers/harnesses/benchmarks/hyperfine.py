"""hyperfine: --export-json and --export-csv. Times are in seconds."""

from collections import Counter
from collections.abc import Iterable, Iterator

from rundelta.model.jsontext import Item
from rundelta.model.settings import MetricSetting, Settings
from rundelta.readers.harnesses.harness import COMMON, Harness
from rundelta.readers.harnesses.records import SECONDS, given, has, list_at, number, object_at, total
from rundelta.readers.reading import Reading

_TIMINGS = ("mean", "median", "min", "user", "system")
_SPREAD = ("max", "stddev")
_PARAMETER = "parameter_"
_FIELDS = Settings(
    key=("command",),
    primary="mean",
    samples="times",
    metrics=dict.fromkeys(_TIMINGS, SECONDS) | {"memory_bytes": MetricSetting("lower", "other", unit="B")},
    roles={"max": "volatile", "stddev": "volatile", "parameters": "other"},
    ignore=("memory_bytes",),
).over(COMMON)


def _is_result(row: Item) -> bool:
    return has(row, "command", "mean", "stddev", "user", "system")


def _tidy(reading: Reading, results: Iterable[Item], _: Item) -> Iterator[Item]:
    reading.hints = _FIELDS
    items = list(map(_item, results))
    uses = Counter(item["command"] for item in items)
    for item in items:
        # One name may be given to every step of a parameter scan.
        if uses[item["command"]] > 1 and "parameters" in item:
            item["command"] += "".join(f" {name}={value}" for name, value in item["parameters"].items())
        yield item


def _item(result: Item) -> Item:
    columns = {name.removeprefix(_PARAMETER): value for name, value in result.items() if name.startswith(_PARAMETER)}
    memory, codes = list_at(result, "memory_usage_byte"), list_at(result, "exit_codes")
    failures = [code for code in codes if code != 0]
    return given(
        {"command": str(result.get("command"))}
        | {name: number(result.get(name)) for name in (*_TIMINGS, *_SPREAD)}
        | {
            "memory_bytes": (total(memory) or 0) / len(memory) or None if memory else None,
            # A command that crashes is quick, and would pass for a faster one.
            "error": f"The command failed in {len(failures)} of {len(codes)} runs." if failures else None,
            "parameters": object_at(result, "parameters") or columns,
            "times": result.get("times"),
        }
    )


EXPORT = Harness.of_list("hyperfine", _tidy, "results", _is_result)
