"""SWE-bench: a run's report, which lists ids by outcome, and the report.json of an instance."""

from collections.abc import Iterable, Iterator

from rundelta.model.jsontext import Item
from rundelta.model.problems import excerpt
from rundelta.model.settings import Settings
from rundelta.readers.harnesses.harness import COMMON, Harness, reported_pass_rate
from rundelta.readers.harnesses.records import at, given, has, list_at, number, object_at, text_at
from rundelta.readers.reading import Reading, bad_line
from rundelta.readers.sources.source import Unreadable

FORMAT = "swe-bench"

_EMPTY_PATCH = {"passed": False, "reason": "The patch is empty."}
_OUTCOMES: dict[str, Item] = {
    "resolved": {"passed": True},
    "unresolved": {"passed": False},
    "empty_patch": _EMPTY_PATCH,
    "error": {"passed": None, "error": "The patch did not apply, or the tests did not run to their end."},
    "incomplete": {"passed": None, "skipped": True, "reason": "There is no prediction."},
}
_FIELDS = Settings(key=("instance_id",), pass_field="passed", roles={"failing_tests": "output"}).over(COMMON)


def _is_run(document: Item) -> bool:
    is_counted = has(document, "total_instances", "resolved_instances", "submitted_instances")
    return is_counted or has(document, "resolved_ids", "unresolved_ids", "total_instances")


def _tidy_run(reading: Reading, records: Iterable[Item], report: Item) -> Iterator[Item]:
    list(records)  # There are none, but taking them fills the report.
    reading.hints = _FIELDS
    if reading.partial:
        return  # A later list can take back what an earlier one says of an instance.
    cases: dict[str, Item] = {}
    for outcome, fields in _OUTCOMES.items():
        for name in _ids(report, outcome):
            if name in cases:
                raise _damaged(f'gives "{excerpt(name)}" two outcomes')
            cases[name] = fields | given({"reason": text_at(report, "failure_reasons", name)})
    every = number(report.get("total_instances"))
    if every is not None and len(cases) != every:
        cause = f"The report gives an outcome for {len(cases):,} instances, and counts {every:,} in all."
        reading.problems.append(bad_line(None, cause, "Write the report again."))
    for name in cases.keys() & _ids(report, "infra_failure"):
        cases[name] = _broken_environment(cases[name].get("reason"))
    # Its rate counts an instance with no prediction as a failure.
    reported = reported_pass_rate(len(_ids(report, "resolved")), every, restates=not _ids(report, "incomplete"))
    reading.hints = Settings(reported=reported).over(_FIELDS)
    yield from ({"instance_id": name} | cases[name] for name in sorted(cases))


def _ids(report: Item, outcome: str) -> list[str]:
    ids, count = report.get(f"{outcome}_ids", []), number(report.get(f"{outcome}_instances"))
    if not isinstance(ids, list) or not all(isinstance(each, str) for each in ids):
        raise _damaged(f"has something other than a list of ids in {outcome}_ids")
    if count not in (None, len(ids)):
        raise _damaged(f"lists {len(ids):,} {outcome}_ids, but counts {count:,}")
    return ids


def _damaged(cause: str) -> Unreadable:
    return Unreadable("bad_report", f"The SWE-bench report {cause}.", "Write the report again.")


def _broken_environment(cause: str | None) -> Item:
    return {"passed": None, "error": f"The environment failed: {cause or 'no cause is given'}."}


def _is_instance(result: object) -> bool:
    return has(object_at(result), "patch_exists", "patch_successfully_applied", "resolved")


def _tidy_instances(reading: Reading, records: Iterable[Item], report: Item) -> Iterator[Item]:
    list(records)
    reading.hints = _FIELDS
    for name, result in report.items():
        if isinstance(at(result, "resolved"), bool):
            yield {"instance_id": name} | _outcome(result)
        else:
            cause = f'"{excerpt(name)}" does not say whether it was resolved.'
            reading.problems.append(bad_line(None, cause, "Mend or remove that instance."))


def _outcome(result: Item) -> Item:
    if result.get("infra_failure") is True:
        return _broken_environment(text_at(result, "infra_failure_reason"))
    if result.get("patch_exists") is False:
        return _EMPTY_PATCH
    groups = ("FAIL_TO_PASS", "PASS_TO_PASS")
    failing = [test for group in groups for test in list_at(result, "tests_status", group, "failure")]
    reason = f"{len(failing):,} of its tests failed, such as {failing[0]}." if failing else None
    return {"passed": result["resolved"]} | given({"reason": reason, "failing_tests": sorted(map(str, failing))})


RUN = Harness(FORMAT, _tidy_run, wrote_document=_is_run)
INSTANCES = Harness(FORMAT, _tidy_instances, wrote_document=lambda report: _is_instance(next(iter(report.values()))))
