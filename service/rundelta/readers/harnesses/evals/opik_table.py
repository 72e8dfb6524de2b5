"""The tables that Opik's UI exports. One of several experiments has each one's name before its columns."""

import re
from collections.abc import Iterable, Iterator

from rundelta.model.jsontext import Item
from rundelta.readers.harnesses.evals import opik
from rundelta.readers.harnesses.harness import Harness
from rundelta.readers.harnesses.records import given, number, only, without
from rundelta.readers.reading import Reading

_FIGURES = ("duration", "total_estimated_cost")
_COLUMN = re.compile(
    r"(?:(.+?)\.)??((?:feedback_scores|usage)\..+|(?:output|comments)(?:\..+)?|assertion_\d+\.(?:name|result|reason)"
    r"|duration|total_estimated_cost|status)",
    re.DOTALL,
)
# Earlier releases put all but the scores under this name, and may leave a dataset's columns bare.
_TASK = "evaluation_task."
_TASK_COLUMN = re.compile(r"(?:(.+?)\.)??((?:evaluation_task|feedback_scores)\..+)", re.DOTALL)
_OF_THE_ROW = ("id", "created_at")
_NO_VALUE = ("-", "", "undefined", None)
_RESULTS = {"passed": True, "failed": False}


def _split(row: Item) -> tuple[Item, dict[str | None, Item]]:
    """The cells of the dataset's item, and those of each experiment."""
    cells = {name.replace("\\.", "."): None if cell in _NO_VALUE else cell for name, cell in row.items()}
    pattern = _TASK_COLUMN if any(_TASK in name for name in cells) else _COLUMN
    data: Item = {}
    experiments: dict[str | None, Item] = {}
    for name, value in cells.items():
        if not name.startswith("dataset.") and (found := pattern.fullmatch(name)):
            experiments.setdefault(found[1], {})[found[2]] = value
        elif name not in _OF_THE_ROW:
            data[name] = value
    return data, experiments


def _is_row(row: Item) -> bool:
    """`output`, `status` and `duration` are anyone's names, so every column must be Opik's and one Opik's alone."""
    data, experiments = _split(row)
    cells = [cell for columns in experiments.values() for cell in columns.items()]
    if any(name.startswith(_TASK) for name, _ in cells):
        return True
    statuses = [value for name, value in cells if name == "status"]
    if not all(name.startswith("dataset.") for name in data) or any(
        status not in (*_RESULTS, "skipped", None) for status in statuses
    ):
        return False
    # A row of JSON has no columns for assertions that its item lacks.
    is_nested = bool(data) or any(name.startswith("output.") for name, _ in cells)
    is_unasserted = (
        is_nested and bool(statuses) and any(name.endswith("status") and row[name] in ("skipped", "-") for name in row)
    )
    return is_unasserted or any(name.startswith(("feedback_scores.", "assertion_")) for name, _ in cells)


def _tidy(reading: Reading, rows: Iterable[Item], _: Item) -> Iterator[Item]:
    return opik.tidy(reading, (record for row in rows for record in _records_in(row)), {})


def _under(columns: Item, prefix: str) -> Item:
    return {name.removeprefix(prefix): value for name, value in columns.items() if name.startswith(prefix)}


def _records_in(row: Item) -> Iterator[Item]:
    """A row of the UI as the CLI would export it."""
    cells, experiments = _split(row)
    data = {name.removeprefix("dataset.").removeprefix("data."): value for name, value in cells.items()}
    for experiment, columns in experiments.items():
        if len(experiments) > 1 and not given(columns):
            continue  # This experiment did not run this item.
        task = given(_under(columns, _TASK))
        own, feedback = task or given(columns), _under(columns, "feedback_scores.")
        usage, comments = _under(own, "usage."), own.get("comments") or _under(own, "comments.")
        output = without(task, *_FIGURES, "comments", *(f"usage.{name}" for name in usage))
        assertions = (_under(own, name.removesuffix("result")) for name in own if _is_result(name))
        yield only(own, *_FIGURES) | {
            "dataset_item_id": row.get("id") or None,
            "experiment": experiment,
            "dataset_item_data": data,
            "evaluation_task_output": output or _under(own, "output.") or only(own, "output"),
            "usage": usage,
            "comments": comments,
            "assertion_results": [each | {"passed": _RESULTS.get(str(each["result"]))} for each in assertions],
            "feedback_scores": [
                {"name": name, "value": number(value), "reason": feedback.get(f"{name}_reason")}
                for name, value in feedback.items()
                if not (name.endswith("_reason") and name.removesuffix("_reason") in feedback)
            ],
        }


def _is_result(name: str) -> bool:
    return name.startswith("assertion_") and name.endswith(".result")


TABLE = Harness(opik.FORMAT, _tidy, wrote_row=_is_row)
