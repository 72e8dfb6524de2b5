"""promptfoo's CSV: a row for each test, with a group of columns for each provider and prompt."""

import re
from collections.abc import Iterable, Iterator

from rundelta.model.jsontext import Item
from rundelta.readers.harnesses.evals import promptfoo
from rundelta.readers.harnesses.harness import Harness
from rundelta.readers.harnesses.records import given, number, parsed_object
from rundelta.readers.reading import Reading

_OUTPUT_COLUMN = re.compile(r"\[(.*?)\] (.*)", re.DOTALL)
_REPEATED = re.compile(r"(.*)_\d+", re.DOTALL)  # The table's reader numbers a header that came before.
# Older versions put all of a result in one cell: [PASS] (1.00, brief: 1.00), the output, and the reason.
_WHOLE_CELL = re.compile(r"\[(PASS|FAIL|ERROR)\] ?(?:\(([-\d.]+|undefined)(?:, ([^\n]*))?\))?\s*(.*)", re.DOTALL)
_REASON = re.compile(r"\s*^\s*(?:Pass|Fail) Reason: ", re.MULTILINE)
_NAMED_SCORE = re.compile(r"(.+?): (-?[\d.]+)(?:, |$)")
_FORMULA_GUARD = re.compile(r"^'(?=\s*[-+=@])")
_CAUSES = {"PASS": 0, "FAIL": promptfoo.FAILED, "ERROR": promptfoo.ERRORED}


def _is_row(row: Item) -> bool:
    outputs = [cell for name, cell in row.items() if _OUTPUT_COLUMN.fullmatch(name) and isinstance(cell, str)]
    return bool(outputs) and (row.get("Status") in (*_CAUSES, "") or any(map(_WHOLE_CELL.fullmatch, outputs)))


def _tidy(reading: Reading, rows: Iterable[Item], _: Item) -> Iterator[Item]:
    return promptfoo.tidy(reading, (result for row in rows for result in _results(row)), {})


def _results(row: Item) -> Iterator[Item]:
    """Each group of columns as the result that the JSON export would have."""
    variables: Item = {}
    groups: list[Item] = []
    for name, cell in row.items():
        repeated = _REPEATED.fullmatch(name)
        header = repeated[1] if repeated and repeated[1] in row else name
        text = _FORMULA_GUARD.sub("", cell) if isinstance(cell, str) else cell
        if found := _OUTPUT_COLUMN.fullmatch(header):
            groups.append({"provider": found[1], "prompt": found[2], "output": text})
        elif groups:
            groups[-1][header] = text
        elif text != "":
            variables[name] = text
    test = {"description": variables.pop("Description", None), "vars": variables}
    for place, group in enumerate(groups):
        cells = group if "Status" in group else group | _split(str(group["output"]))
        if cells.get("Status") not in _CAUSES:
            continue  # This test did not run with this provider.
        named = {name.removeprefix("Metric: "): cell for name, cell in cells.items() if name.startswith("Metric: ")}
        is_error = cells["Status"] == "ERROR"
        yield {
            "testCase": test,
            "promptIdx": place,
            "provider": {"label": cells["provider"]},
            "prompt": {"label": cells["prompt"]},
            "success": cells["Status"] == "PASS",
            "failureReason": _CAUSES[cells["Status"]],
            "error": cells["output"] if is_error else None,
            "response": {} if is_error else {"output": cells["output"] or None},
            "score": cells.get("Score"),
            "namedScores": parsed_object(cells.get("Named Scores")) or given({n: number(c) for n, c in named.items()}),
            "gradingResult": {"reason": cells.get("Grader Reason")},
            "latencyMs": cells.get("Latency (ms)"),
        }


def _split(cell: str) -> Item:
    found = _WHOLE_CELL.fullmatch(cell)
    if found is None:
        return {}
    status, score, named, text = found.groups()
    output, *reason = _REASON.split(text, maxsplit=1)
    if status == "FAIL" and score and not reason:
        status = "ERROR"  # Before there was such a status, an error was a failure that no grader saw.
    elif status == "FAIL":
        output = re.split(r"\n\s*---\n\s*", output, maxsplit=1)[-1]  # The failure's message stands above it.
    cells = {"Status": status, "Score": score, "output": output} | given({"Grader Reason": "".join(reason) or None})
    return cells | {f"Metric: {name}": value for name, value in _NAMED_SCORE.findall(named or "")}


TABLE = Harness(promptfoo.FORMAT, _tidy, wrote_row=_is_row)
