"""Writes two large runs with planted changes, and says what a comparison must find in them."""

import csv
import gzip
import json
import random
from contextlib import ExitStack
from dataclasses import asdict, dataclass

import zstandard

from bench import parquet
from support.files import flat

NAMES = ("baseline", "candidate")
TOPICS = ("billing", "refunds", "shipping", "privacy", "returns", "account")
FINISHING_WINDOW = 5000  # Parallel workers finish cases out of order, but not far out.


@dataclass
class Truth:
    items: int = 0
    changed: int = 0  # Including the regressed and the fixed.
    regressed: int = 0
    fixed: int = 0
    accuracy: float = 0.0  # The candidate's mean.

    def check(self, other, who):
        close = abs(self.accuracy - other.accuracy) < 1e-9
        assert close and asdict(self) | {"accuracy": 0} == asdict(other) | {"accuracy": 0}, f"{who}: {other} != {self}"


class Cases:
    """About 1 KB an item, three quarters of it text that compresses as English does."""

    def __init__(self, untidy):
        self._untidy = untidy
        self._rng = rng = random.Random(5)
        words = ["".join(rng.choices("etaoinshrdlucmfwypvbg", k=rng.randint(2, 9))) for _ in range(8000)]
        self._prose = " ".join(rng.choices(words, [1 / rank for rank in range(1, 8001)], k=1_000_000))

    def _text(self, length):
        if self._untidy:
            length = int(length * 2 * self._rng.random()) + 8
        start = int(self._rng.random() * (len(self._prose) - length))
        text = self._prose[start : start + length]
        return text.replace(" t", '\n"t', 1).replace(" v", " é", 1) if self._untidy else text

    def _timing(self, day):
        second = int(self._rng.random() * 86400)
        stamp = f"2026-03-{day}T{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}Z"
        return {"latency_ms": round(self._rng.lognormvariate(6, 0.5), 1), "timestamp": stamp}

    def pair(self, number):
        draw = self._rng.random
        before = {
            "id": f"case-{number}",
            "category": TOPICS[number % len(TOPICS)],
            "input": self._text(262),
            "output": self._text(375),
            "passed": draw() < 0.8,
            "scores": {"accuracy": round(draw(), 3), "tone": round(draw(), 3)},
            "reason": self._text(112),
            "usage": {"input_tokens": int(50 + draw() * 850), "output_tokens": int(20 + draw() * 580)},
            "cost_usd": round(0.001 + draw() * 0.009, 5),
            **self._timing(11),
        }
        if self._untidy:
            self._roughen(before)
        after = before | self._timing(12)
        if draw() < 0.05:
            after["output"] = "Now: " + self._text(370)
            after["scores"] = before["scores"] | {"accuracy": round(draw(), 3)}
            after["passed"] ^= draw() < 0.4
        return before, after

    def _roughen(self, item):
        """Optional fields, nulls and nested lists."""
        draw = self._rng.random
        item["tags"] = list(TOPICS[: int(draw() * 4)])
        item["steps"] = [{"tool": TOPICS[n], "args": [n, [int(draw() * 99)]]} for n in range(int(draw() * 3))]
        if draw() < 0.3:
            del item["reason"]
        if draw() < 0.1:
            item["usage"] = item["scores"]["tone"] = None
        if draw() < 0.001:
            item["retry"] = {"count": 1, "after": "timeout"}


class Writer:
    def __init__(self, path, stack):
        opener = {".gz": lambda *a, **k: gzip.open(*a, compresslevel=4, **k), ".zst": zstandard.open}  # noqa: SIM115
        self._file = stack.enter_context(opener.get(path.suffix, open)(path, "wt", encoding="utf-8", newline=""))
        self._format = path.suffix
        self._started = False
        if self._format == ".json":
            stack.callback(self._file.write, "]")

    def write(self, items):
        if self._format == ".csv":
            table = csv.writer(self._file)
            table.writerows([] if self._started else [[name for name, _ in flat(items[0])]])
            table.writerows([value for _, value in flat(item)] for item in items)
        elif self._format == ".json":
            self._file.write((", " if self._started else "[") + json.dumps(items)[1:-1])
        else:
            self._file.write("".join(json.dumps(item) + "\n" for item in items))
        self._started = True


def planted_pair(folder, count, extension, untidy=False):
    """The two files and the truth about them. They are made once for each folder."""
    folder = folder / f"{'untidy' if untidy else 'tidy'}-{count}-{extension}"
    paths, record = [folder / f"{name}.{extension}" for name in NAMES], folder / "truth"
    if not record.exists():
        folder.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(asdict(_write(paths, count, Cases(untidy)))))
    return paths, Truth(**json.loads(record.read_text()))


def _write(paths, count, cases):
    truth, shuffler = Truth(count), random.Random(1)
    with ExitStack() as stack:
        writers = [Writer(path, stack) for path in paths]
        for start in range(0, count, FINISHING_WINDOW):
            pairs = [cases.pair(number) for number in range(start, min(count, start + FINISHING_WINDOW))]
            for before, after in pairs:
                truth.changed += before["output"] != after["output"]
                truth.regressed += before["passed"] > after["passed"]
                truth.fixed += before["passed"] < after["passed"]
                truth.accuracy += after["scores"]["accuracy"] / count
            writers[0].write([before for before, _ in pairs])
            writers[1].write(shuffler.sample([after for _, after in pairs], len(pairs)))
    for path in paths if paths[0].suffix == ".parquet" else ():
        parquet.convert(path)
    return truth
