"""Two runs of few large items, as agent traces are, with planted changes."""

import csv
import io
import json
import random
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache

COMPARE = "/compare/baseline/candidate"
_MESSAGE_CHARS = 200
TOPICS = ("billing", "refunds", "shipping")


@cache
def _prose():
    rng = random.Random(5)
    words = ["".join(rng.choices("etaoinshrdlucmfwypvbg", k=rng.randint(2, 9))) for _ in range(4000)]
    return " ".join(rng.choices([*words, 'said "so".\n', "café"], k=30_000))


def _text(start, length):
    prose = _prose()
    start %= len(prose)
    while len(prose) < start + length:
        prose += prose
    return prose[start : start + length]


@dataclass(frozen=True)
class Traces:
    """Case 0, 10, 20… regresses, and case 5, 25, 45… is fixed. Those alone have another output."""

    rows: int
    size: int  # About how many bytes an item has.
    bulk: str  # "text" for a long output, "messages" for a long conversation.

    @property
    def regressed(self):
        return range(0, self.rows, 10)

    @property
    def fixed(self):
        return range(5, self.rows, 20)

    @staticmethod
    def key(number):
        return f"task-{number * 7919:08x}"

    def item(self, number, side):
        has_moved = side == 1 and (number in self.regressed or number in self.fixed)
        passed = (number not in self.fixed) != has_moved
        ending = f"Case {number} ends {'otherwise' if has_moved else 'as before'}."
        item = {
            "id": self.key(number),
            "category": TOPICS[number % len(TOPICS)],
            "input": f"Task {number}: {_text(number * 131, 200)}",
            "output": ending,
            "passed": passed,
            "accuracy": 0.75 if passed else 0.25,
            "reason": "It holds." if passed else f"The tool timed out after {number} s.",
            "latency_ms": 900 + (number * 37 + side) % 200,
        }
        if self.bulk == "text":
            return item | {"output": f"{_text(number * 977, self.size)} {ending}"}
        turns = range(self.size // (_MESSAGE_CHARS + 40) // 2 * 2 + 1)
        said = [_text((number + turn) * 977, _MESSAGE_CHARS) for turn in turns] + [ending]
        return item | {"messages": [{"role": ("user", "assistant")[n % 2], "content": s} for n, s in enumerate(said)]}

    def write(self, folder, extension):
        """As `baseline` and `candidate`. The candidate's items are in the opposite order."""
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"{name}.{extension}" for name in ("baseline", "candidate")]
        with ExitStack() as stack:
            for side, path in enumerate(paths):
                file = stack.enter_context(path.open("w", encoding="utf-8", newline=""))
                table = csv.writer(file)
                if extension == "csv":
                    table.writerow(self.item(0, side))
                for number in range(self.rows)[:: -1 if side else 1]:
                    item = self.item(number, side)
                    if extension == "csv":
                        table.writerow(each if isinstance(each, str) else json.dumps(each) for each in item.values())
                    else:
                        file.write(json.dumps(item) + "\n")
        return paths


def check_summary(summary, traces):
    counts, regressed = summary["counts"], set(map(traces.key, traces.regressed))
    assert summary["complete"] and sum(counts.values()) == traces.rows
    assert (counts["regressed"], counts["fixed"], counts["changed"]) == (len(regressed), len(traces.fixed), 0)
    assert len({each["dataset_item_id"] for each in summary["regressions"]} & regressed) == min(len(regressed), 20)


def check_routes(fetch, traces):
    """Asks each route that reads items. `fetch` takes a path and parameters, and gives the reply's bytes."""

    def get(path, **parameters):
        return json.loads(fetch(path, **parameters))

    def keys(rows):
        return [row["key"] for row in rows]

    every, regressed = [traces.key(n) for n in range(traces.rows)], list(map(traces.key, traces.regressed))
    moved = list(map(traces.key, sorted([*traces.regressed, *traces.fixed])))
    pairs = get(COMPARE + "/pairs")["pairs"]
    assert keys(pairs) == every[:100] and all(row["truncated"] for row in pairs)
    assert keys(get(COMPARE + "/diff")["diff"]) == moved[:100]
    assert keys(get(COMPARE + "/pairs", sort="-key", limit=5)["pairs"]) == sorted(every, reverse=True)[:5]
    assert keys(get(COMPARE + "/pairs", where="candidate.output~ends otherwise", limit=5)["pairs"]) == moved[:5]
    assert keys(get(COMPARE + "/pairs", q="Case 0 ends as before")["pairs"]) == every[:1]
    assert get(COMPARE + "/case", key=every[0])["candidate"]["output"] == traces.item(0, 1)["output"]
    assert sum(each["cases"] for each in get(COMPARE + "/deltas", by="category")["slices"]) == traces.rows
    assert set(keys(get(COMPARE + "/values", metric="accuracy")["values"])) <= set(every)
    assert set(keys(get(COMPARE + "/snapshot")["pairs"])) & set(regressed)
    assert [item["id"] for item in get("/runs/baseline/items")["items"]] == every[:100]
    assert keys(get("/matrix/cases")["cases"]) == every[:100]

    lines = fetch(COMPARE + "/export", format="ndjson", status="regressed").splitlines()
    assert keys(map(json.loads, lines)) == regressed
    csv.field_size_limit(sys.maxsize)
    table = csv.DictReader(io.StringIO(fetch(COMPARE + "/export", format="csv", status="regressed").decode()))
    assert [row["candidate.output"] for row in table] == [traces.item(n, 1)["output"] for n in traces.regressed]

    runs = get("/runs")["runs"]
    ids = json.dumps([run["id"] for run in sorted(runs, key=lambda run: run["name"])])
    page = get(
        f"/api/v1/private/datasets/{get('/suites')['suites'][0]['id']}/items/experiments/items",
        experiment_ids=ids,
        size=20,
    )
    outputs = [row["experiment_items"][1]["output"]["output"] for row in page["content"]]
    assert outputs == [traces.item(number, 1)["output"] for number in range(min(20, traces.rows))]
