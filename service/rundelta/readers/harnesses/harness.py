"""What a harness's reader is, and the fields that all of them give the same names."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from rundelta.model.jsontext import Item
from rundelta.model.metrics import PASS_RATE
from rundelta.model.problems import Problem
from rundelta.model.settings import MetricSetting, Reported, Settings
from rundelta.readers.harnesses.records import first_at, given, number
from rundelta.readers.harnesses.tally import Tally
from rundelta.readers.reading import Batch, Reading, in_batches

Path = tuple[str, ...]
Tidy = Callable[[Reading, Iterable[Item], Item], Iterable[Item]]

COMMON = Settings(
    metrics={
        "cost_usd": MetricSetting("lower", "cost", unit="USD"),
        "latency_s": MetricSetting("lower", "latency", unit="s"),
        "latency_ms": MetricSetting("lower", "latency", unit="ms"),
    },
    roles={
        "input": "input",
        "output": "output",
        "expected": "expected",
        "reason": "reason",
        "error": "error",
        "skipped": "skip",
        "metadata": "other",
    },
)


def _never(_: Item) -> bool:
    return False


@dataclass(frozen=True)
class Harness:
    """`tidy` takes the records and the rest of their document, which is whole once the records have been taken.

    It gives the run's items, and sets the reading's `hints` and `metadata` before the first of them.
    """

    format: str
    tidy: Tidy
    lists: tuple[Path, ...] = ()  # Where a JSON document has its records.
    wrote_document: Callable[[Item], bool] = _never  # Of a large or cut document, this sees only the start.
    wrote_row: Callable[[Item], bool] = _never  # For NDJSON, a table or a bare JSON list.
    tally: type[Tally] | None = None  # With one, its NDJSON file is read on from where it was.

    @classmethod
    def of_list(
        cls, format: str, tidy: Tidy, member: str, is_record: Callable[[Item], bool], tally: type[Tally] | None = None
    ) -> Self:
        """For records that are known by themselves, whether they come as rows or as a list in `member`."""
        return cls(format, tidy, ((member,),), lambda document: is_record(first_at(document, member)), is_record, tally)

    def read(self, reading: Reading, records: Iterable[Item | Problem], rest: Item) -> Iterator[Batch]:
        """The batches have no marks, so a file that grows is read again: a late record can alter an early item."""
        problems: list[Problem] = []

        def sound() -> Iterator[Item]:
            for record in records:
                if isinstance(record, Problem):
                    problems.append(record)
                else:
                    yield record

        reading.format, reading.from_table = self.format, False
        yield from in_batches(self.tidy(reading, sound(), rest))
        if problems:
            yield Batch([], problems)


def tokens(**counts: object) -> Item:
    return given({name: number(count) for name, count in counts.items()})


def reported_pass_rate(passed: float | None, every: float | None, restates: bool = True) -> Reported | None:
    """Of a harness that counts an error as a failure."""
    rate = passed / every if passed is not None and every else None
    return Reported.of({PASS_RATE: rate}, "failed", PASS_RATE if restates else None)
