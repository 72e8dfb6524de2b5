"""What `go test -bench` prints, as text or under -json. A benchmark's repeats become one item of medians."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import median

from rundelta.meaning.names.units import parse_unit
from rundelta.model.jsontext import Item
from rundelta.model.metrics import Direction
from rundelta.model.problems import Problem, excerpt
from rundelta.model.settings import MetricSetting, Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.harness import COMMON
from rundelta.readers.harnesses.records import given, number, parsed_object, text_at
from rundelta.readers.reading import Batch, NotARun, Reading, bad_line, in_batches
from rundelta.readers.sources.lines import half_line
from rundelta.readers.sources.source import Source

FORMAT = "go-bench"

_LOOKED_AT_BYTES = 64 * 1024
_NAME = r"Benchmark(?![a-z])\S*"
_NUMBER = r"(?:[-+]?(?:[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?|Inf)|NaN)"
_RESULT = re.compile(rf"({_NAME})\s+([0-9]+)((?:\s+{_NUMBER}\s+\S+)+)")
# Whatever a benchmark prints lands between its name and its figures.
_LATE_FIGURES = re.compile(rf"(?<![0-9])([0-9]+)((?:\t *{_NUMBER} \S+)+)$")
_BEGUN = re.compile(rf"({_NAME})(?: *\t|\s+[0-9])")
_ENDED = re.compile(rf"--- (FAIL|SKIP): ({_NAME})")
_CONFIGURATION = re.compile(r"(goos|goarch|cpu|pkg):\s+(.+)")
_UNIT = re.compile(r"Unit\s+(\S+)\s.*\bbetter=(higher|lower)\b.*")
_FINISHED = re.compile(r"PASS$|(?:ok|\?) +\t?\S+\s")
_BROKEN = re.compile(r"FAIL(?:$|\s+\S+\s+[0-9\[])|panic: |fatal error: |signal: |exit status [0-9]")
_CORES = re.compile(r"-[1-9][0-9]*$")
_ALONE = re.compile(rf"^{_NAME}[ \t]+[0-9]+[ \t]+{_NUMBER} \S+/op\b", re.MULTILINE)
_BELOW_HEADING = re.compile(rf"^(?:{_BEGUN.pattern}|{_ENDED.pattern})", re.MULTILINE)
_IN_EVENTS = re.compile(rb'\A(?:\xef\xbb\xbf)?\{"(?:Time|ImportPath|Action)":.*"Output":"Benchmark(?![a-z])', re.DOTALL)
_MACHINE = ("goos", "goarch", "cpu")
_OWN_FIELDS = ("package", "name", "iterations", "times", "error", "skipped", *_MACHINE)
_TIME = "ns/op"
# More of these each second is better. Of errors/s or GCs/s it is not, so other rates have no direction.
_WORK = ("b", "kb", "mb", "gb", "kib", "mib", "gib", "bytes", "ops", "req", "items", "rows", "msgs", "qps", "rps")
_UNFINISHED = {"error": "The benchmark did not finish."}
_RUN_AGAIN = "Run the benchmarks again, once the cause is mended."

Line = tuple[int, str]


def wrote_text(source: Source) -> bool:
    """benchstat's tables begin as these files do, so it takes a benchmark's own line to tell."""
    head = source.head(_LOOKED_AT_BYTES)[:_LOOKED_AT_BYTES]
    if b"Benchmark" not in head:
        return False
    text = head.decode("utf-8-sig", "replace")
    return wrote_events(source) or bool((_BELOW_HEADING if "goarch: " in text else _ALONE).search(text))


def wrote_events(source: Source) -> bool:
    return bool(_IN_EVENTS.match(source.head(_LOOKED_AT_BYTES)[:_LOOKED_AT_BYTES]))


def read_go(reading: Reading) -> Iterator[Batch]:
    if not wrote_text(reading.source):
        raise NotARun("its start has no line of Go's benchmark results, the only plain text that is read")
    reading.format = FORMAT
    *texts, rest = reading.source.whole().decode("utf-8-sig", "replace").split("\n")
    output = _Output(reading)
    lines: Iterable[Line] = enumerate(texts, 1)
    for line, text in _printed(lines, output.problems) if wrote_events(reading.source) else lines:
        output.take(line, text.rstrip("\r "))
    # Even a line that parses may have lost the end of its last unit.
    if _FINISHED.match(rest):
        output.take(len(texts) + 1, rest)
    elif rest.strip():
        half_line(reading, len(texts) + 1)
    if output.is_open and not reading.partial:
        next_step = "Nothing, if it is still running. If the file is whole, end it with a line that says PASS."
        reading.unfinished("cut_document", "The output stops before Go's closing PASS or ok.", None, next_step)
    yield from in_batches([*output.items(), *output.problems])


def _printed(lines: Iterable[Line], problems: list[Problem]) -> Iterator[Line]:
    """The text inside the events of -json, package by package. An event may hold only part of a line."""
    packages: defaultdict[str, list[Line]] = defaultdict(list)
    for line, text in lines:
        event = parsed_object(text)
        if text.strip() and "Action" not in event:
            problems.append(bad_line(line, f"is not one of go test's events: {excerpt(text)}"))
        elif package := text_at(event, "Package"):
            opening = f"pkg: {package}\n" if event["Action"] == "start" else ""
            packages[package].append((line, text_at(event, "Output") or opening))
    for pieces in packages.values():
        held = ""
        for line, piece in pieces:
            *whole, held = (held + piece).split("\n")
            yield from ((line, text) for text in whole)


@dataclass
class _Benchmark:
    samples: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    iterations: int = 0
    mishap: Item = field(default_factory=dict)


class _Output:
    """Takes the lines one by one."""

    def __init__(self, reading: Reading) -> None:
        self.problems: list[Problem] = []
        self.is_open = False  # A package has begun and not ended.
        self._is_measuring = False  # It has also given figures.
        self._reading = reading
        self._configuration: dict[str, str] = {}
        self._benchmarks: defaultdict[tuple[str, ...], _Benchmark] = defaultdict(_Benchmark)
        self._better: dict[str, Direction] = {}
        self._announced: set[str] = set()  # Under -v, each name is first printed without its number of cores.
        self._awaited: Line | None = None  # A benchmark whose figures are yet to come.

    def take(self, line: int, text: str) -> None:
        if found := _RESULT.fullmatch(text):
            self._give_up_waiting()
            self._measure(*found.groups())
        elif found := _ENDED.search(text):
            self._awaited = None
            failed = found[1] == "FAIL"
            self._named(found[2]).mishap = {"error": "The benchmark failed."} if failed else {"skipped": True}
            if failed:
                self._note_failure(line, text)
        elif found := _BEGUN.match(text):
            self._give_up_waiting()
            self._awaited = line, found[1]
            self._take_late_figures(text[found.end(1) :])
        elif re.fullmatch(_NAME, text):
            self._announced.add(text)
        elif found := _CONFIGURATION.fullmatch(text):
            if found[1] == "goos" and self._is_measuring:
                self._reading.unfinished("cut_document", f"The output above line {line} stops short.", line, _RUN_AGAIN)
            self._configuration[found[1]] = found[2]
            self.is_open, self._is_measuring = True, self._is_measuring and found[1] != "goos"
        elif found := _UNIT.fullmatch(text):
            self._better[found[1]] = "higher" if found[2] == "higher" else "lower"
        elif _FINISHED.match(text):
            self._give_up_waiting()
            self.is_open = self._is_measuring = False
        elif _BROKEN.match(text):
            self._note_failure(line, text)
        else:
            self._take_late_figures(text)

    def items(self) -> Iterator[Item]:
        """Also sets the reading's hints and metadata."""
        measured = [name for (*_, name), benchmark in self._benchmarks.items() if benchmark.iterations]
        endings = {"" if name in self._announced else "".join(_CORES.findall(name)) for name in measured}
        cores = endings.pop() if len(endings) == 1 else ""
        # A failure is printed with the number of cores or without, and again for each benchmark above it.
        parents = {(*where, name.rpartition("/")[0]) for *where, name in self._benchmarks}
        cases: dict[tuple[str, ...], Item] = {}
        for (*where, name), benchmark in self._benchmarks.items():
            if (*where, name) not in parents or benchmark.iterations:
                cases.setdefault((*where, name.removesuffix(cores)), {}).update(_figures(benchmark))
        names = ("package", *_MACHINE, "name")
        values = {name: {case[place] for case in cases} for place, name in enumerate(names)}
        machine = {name: values[name].pop() or None for name in _MACHINE if len(values[name]) == 1}
        key = tuple(name for name in names if name not in machine and any(values[name]))
        units = dict.fromkeys(unit for benchmark in self._benchmarks.values() for unit in benchmark.samples)
        self._reading.hints = Settings(
            key=key or None,
            primary=_TIME if _TIME in units else None,
            samples="times",
            metrics={_field(unit): _metric(unit, self._better.get(unit)) for unit in units},
            roles={"iterations": "volatile"},
        ).over(COMMON)
        note_metadata(self._reading, given(machine | {"cores": int(cores[1:]) if cores else None}))
        for case, figures in cases.items():
            yield {name: value for name, value in zip(names, case, strict=True) if name in key} | figures

    def _named(self, name: str) -> _Benchmark:
        return self._benchmarks[(*(self._configuration.get(each, "") for each in ("pkg", *_MACHINE)), name)]

    def _measure(self, name: str, iterations: str, figures: str) -> None:
        benchmark, words = self._named(name), figures.split()
        self._is_measuring = self.is_open
        if not (count := int(iterations[:30])):  # A panic leaves 0 iterations, at 0 B/op.
            benchmark.mishap = _UNFINISHED
            return
        benchmark.iterations += count
        for value, unit in zip(map(number, words[::2]), words[1::2], strict=True):
            if value is not None:
                benchmark.samples[unit].append(value)

    def _take_late_figures(self, text: str) -> None:
        if self._awaited and (found := _LATE_FIGURES.search(text)):
            self._measure(self._awaited[1], *found.groups())
            self._awaited = None

    def _give_up_waiting(self) -> None:
        if self._awaited:
            line, name = self._awaited
            self.problems.append(bad_line(line, f"has no whole result for {excerpt(name)}."))
        self._awaited = None

    def _note_failure(self, line: int, text: str) -> None:
        if self._awaited:
            self._named(self._awaited[1]).mishap = _UNFINISHED
        self._awaited, self._is_measuring = None, False
        if not self._reading.partial:
            detail = f"go test failed, so benchmarks may be missing. Line {line} says: {excerpt(text)}"
            self._reading.unfinished("stopped_early", detail, line, _RUN_AGAIN)


def _figures(benchmark: _Benchmark) -> Item:
    # The rounding drops only what halving a sum adds.
    medians = {_field(unit): float(f"{median(values):.15g}") for unit, values in benchmark.samples.items()}
    rest = {"iterations": benchmark.iterations or None, "times": benchmark.samples.get(_TIME)}
    return medians | given(rest) | benchmark.mishap


def _field(unit: str) -> str:
    return f"{unit} (metric)" if unit in _OWN_FIELDS else unit


def _metric(unit: str, better: Direction | None) -> MetricSetting:
    known = parse_unit(unit)
    is_good_rate = unit.lower().partition("/")[0] in _WORK
    direction = known.direction if known.direction != "higher" or is_good_rate else "unknown"
    return MetricSetting(better or direction, known.kind, unit=unit)
