"""Opik's test-suite report: each item has runs, and passes when enough of them do."""

from collections.abc import Iterable, Iterator

from rundelta.model.jsontext import Item
from rundelta.model.metrics import PASS_RATE
from rundelta.model.settings import Reported, Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.harness import COMMON, Harness
from rundelta.readers.harnesses.judges import unanimous
from rundelta.readers.harnesses.records import at, first_at, given, has, number, objects_at, only, text_at
from rundelta.readers.harnesses.spool import TRIAL, Spool
from rundelta.readers.reading import Reading

_FIELDS = Settings(
    pass_field="passed",
    trial=TRIAL,
    roles={"assertions": "other", "pass_threshold": "other", "run_passed": "other", "trace_id": "volatile"},
).over(COMMON)


def _is_report(document: Item) -> bool:
    is_item = has(first_at(document, "items"), "dataset_item_id", "execution_policy", "runs")
    return is_item or has(document, "suite_passed", "items_total", "items")


def _tidy(reading: Reading, records: Iterable[Item], report: Item) -> Iterator[Item]:
    spool = Spool()
    thresholds = set()
    for record in records:
        threshold = max(1, int(number(at(record, "execution_policy", "pass_threshold")) or 1))
        thresholds.add(threshold)
        case = only(record, "dataset_item_id")
        trials = list(map(_trial, objects_at(record, "runs"))) or [{"passed": None, "error": "The item has no runs."}]
        verdict = _verdict([trial["passed"] for trial in trials], threshold)
        for trial in trials:
            spool.add(case | trial | {"pass_threshold": threshold, "verdict": verdict}, case)
    reported = Reported.of({PASS_RATE: number(report.get("pass_rate"))}, "failed", PASS_RATE)
    own = Settings(
        pass_threshold=max(thresholds) if len(thresholds) == 1 else None,
        suite=text_at(report, "suite_name"),
        reported=reported,
    )
    reading.hints = own.over(_FIELDS)
    stated = only(report, "suite_name", "experiment_name", "experiment_id", "experiment_url", "generated_at")
    note_metadata(reading, stated | given({"wall_clock_s": report.get("total_time_seconds")}))
    for item in spool:
        verdict = item.pop("verdict")
        # One setting cannot state several thresholds, so each trial then carries its case's verdict.
        yield item | {"passed": verdict, "run_passed": item["passed"]} if len(thresholds) > 1 else item


def _trial(run: Item) -> Item:
    assertions = objects_at(run, "assertions")
    crashed = next((each for each in assertions if each.get("scoring_failed")), None)
    checked = [only(each, "name", "reason", *() if each.get("scoring_failed") else ("passed",)) for each in assertions]
    passed = unanimous(each["passed"] is True if "passed" in each else None for each in checked)
    is_error = crashed and passed is None
    outcome = {
        "assertions": checked,
        "error": (text_at(crashed, "reason") or "An assertion could not be scored.") if is_error else None,
        # Opik writes such a run as passed, and leaves it out of its pass rate.
        "skipped": None if assertions else True,
        "latency_s": number(run.get("task_execution_time_seconds")),
        "trace_id": run.get("trace_id"),
    }
    return only(run, "input", "output") | {"passed": passed} | given(outcome)


def _verdict(trials: list[bool | None], threshold: int) -> bool | None:
    """A case fails only if its unscored trials could not have saved it."""
    if trials.count(True) >= threshold:
        return True
    return False if False in trials and len(trials) - trials.count(False) < threshold else None


REPORT = Harness("opik-suite", _tidy, lists=(("items",),), wrote_document=_is_report)
