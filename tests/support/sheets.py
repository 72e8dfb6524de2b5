"""One small run, and the means to save it as different people and programs would."""

import csv
import io

NAMES = ["id", "input", "passed", "score", "latency_ms", "tokens"]
ROWS = [
    ["a1", "Où est le café?", True, 0.75, 1234.5, 1200],
    ["a2", 'Say "hi", twice', False, 0.25, 880.25, 350],
    ["a3", "Two\nlines; one cell", True, 0.851, 2010.0, 15000],
    ["a4", "It costs 5 € – or less", True, 1.0, 95.5, 40],  # noqa: RUF001
]
ITEMS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]


def sheet(names=NAMES, rows=ROWS, respell=None, **dialect):
    """`respell` gives, for some columns, a function that writes each cell."""
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n", **dialect})
    writer.writerow(names)
    for row in rows:
        writer.writerow([(respell or {}).get(name, str)(cell) for name, cell in zip(NAMES, row, strict=True)])
    return text.getvalue()


def problems(run):
    return [(problem["code"], problem.get("line")) for problem in run["problems"]]


def assert_same_as_clean(runs, name, content, expected_problems=()):
    runs.write("clean.ndjson", ITEMS)
    runs.write(name, content)
    run, summary = runs.run(name), runs.between("clean.ndjson", name).get()
    assert (run["state"], problems(run)) == ("ready", list(expected_problems))
    assert {status: count for status, count in summary["counts"].items() if count} == {"unchanged": len(ITEMS)}
    assert summary["pairing"]["key"] == ["id"]
    assert summary["warnings"] == []
    deltas = {row["metric"]: (row["pairs"], row["delta"]) for row in summary["deltas"]}
    assert deltas == dict.fromkeys(("pass_rate", "score", "latency_ms", "tokens"), (len(ITEMS), 0))
