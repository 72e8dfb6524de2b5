"""agent-eval-harness: a directory whose summary.yaml holds each judge's result for each case."""

import re
from collections.abc import Iterator
from typing import Any

from rundelta.model.jsontext import Item
from rundelta.model.settings import DeclaredRole, MetricSetting, Reported, Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.records import SCORE, at, given, number, object_at, objects_at, only, text_at, without
from rundelta.readers.reading import Batch, NotARun, Reading, in_batches

FORMAT = "agent-eval-harness"
SUMMARY = "summary.yaml"
RESULT = "run_result.json"
CONDITION = "condition.json"

_SECTIONS = ("judges", "per_case", "run_metrics", "run_id")
_SECTION_START = re.compile(r"^\ufeff?(?:judges|per_case|run_metrics):", re.MULTILINE)
_RESULT_FIELD = re.compile(r'"(?:exit_code|token_usage|num_turns|wall_clock_s|execution_mode)"\s*:')
_SPENDING = ("cost_usd", "duration_s", "num_turns")
_OWN_FIELDS = ("id", "passed", "error", "skipped", "tokens", "exit_code", "run_error", "pairwise", *_SPENDING)


def marks_directory(file_name: str, head: bytes) -> bool:
    """Whether this file shows that its directory is the harness's. run_result.json is written first."""
    pattern = _SECTION_START if file_name == SUMMARY else _RESULT_FIELD
    return bool(pattern.search(head.decode("utf-8", "replace")))


def read_run_directory(reading: Reading) -> Iterator[Batch]:
    result, condition = reading.companion(RESULT), reading.companion(CONDITION)
    is_rollout = "harness_run_id" in condition and "candidate_id" in condition and "levels" not in condition
    if is_rollout and not reading.folder.is_watched:
        raise NotARun("it is one rollout of an optimisation, which is read only when its own directory is watched")
    summary = _load_summary(reading, is_expected=bool(result))
    cases = {case: object_at(summary, "per_case", case) for case in object_at(summary, "per_case")}
    judges = _Judges(object_at(summary, "judges"), cases)
    if not reading.partial and _is_incomplete(summary, cases):
        reading.unfinished("still_running", f"{SUMMARY} does not have every case's results yet.")

    note_metadata(reading, _metadata(summary, result, condition, reading.folder.name))
    reading.hints = judges.hints()
    preferences = {str(each.get("case_id")): each for each in objects_at(summary, "pairwise", "per_case")}
    return in_batches(
        judges.item(case, results, object_at(result, "per_case", case), preferences.get(case, {}))
        for case, results in cases.items()
    )


def _load_summary(reading: Reading, is_expected: bool) -> Item:
    """The harness empties the file and writes it again for each section, so a broken one may only be unfinished."""
    from rundelta.readers.formats.yaml_document import BadYaml, load_yaml  # Slow to import.

    try:
        summary = load_yaml(reading.source.whole(), reading.limits)
    except BadYaml as fault:
        next_step = "Nothing, if it is still being written. Otherwise mend the file, or score the run again."
        reading.unfinished("bad_yaml", f"{SUMMARY} cannot be read as YAML: {fault}.", fault.line, next_step)
        return {}
    if isinstance(summary, dict) and not summary.keys().isdisjoint(_SECTIONS):
        return summary
    if summary and not is_expected:
        raise NotARun(f"its {SUMMARY} has no judges and no cases")
    return {}


def _is_incomplete(summary: Item, cases: dict[str, Item]) -> bool:
    """Sections are written in the order of their names, so a file that is cut inside `per_case` has no `run_id`."""
    if "per_case" not in summary:
        return True
    stated = object_at(summary, "judges")
    return "run_id" not in summary and any(
        (number(at(figures, "scored_cases")) or 0) > sum(at(each, name, "value") is not None for each in cases.values())
        for name, figures in stated.items()
    )


def _metadata(summary: Item, result: Item, condition: Item, directory: str) -> Item:
    # What the matrix reads comes first, since metadata has a size limit. Message ids run to thousands.
    return (
        {"model": _model(result, text_at(summary, "run_id") or "", directory)}
        | only(condition, "levels", "condition_id")
        | only(summary, "run_metrics")
        | {name: value for name, value in result.items() if name not in ("model", "per_case", "message_ids")}
        | without(summary, "judges", "per_case", "pairwise")
        | given({"pairwise": without(object_at(summary, "pairwise"), "per_case")})
    )


def _model(result: Item, run_id: str, directory: str) -> str:
    if result:
        return text_at(result, "model") or "unknown"
    words = run_id.split("-")
    return "-".join(words[words.index("claude") :]) if "claude" in words else directory


class _Judges:
    def __init__(self, stated: Item, cases: dict[str, Item]) -> None:
        self._stated = stated
        self._results: dict[str, list[Any]] = {name: [] for name in stated}
        for results in cases.values():
            for name, result in results.items():
                self._results.setdefault(name, []).append(result)
        self._boolean = [name for name in self._results if self._is_boolean(name)]
        # A judge keeps its name, whatever it is. Our own fields give way.
        self._own = {name: f"case_{name}" if name in self._results else name for name in _OWN_FIELDS}

    def _is_boolean(self, name: str) -> bool:
        values = [value for result in self._results[name] if (value := _value(result)) is not None]
        if values:
            return all(isinstance(value, bool) for value in values)
        is_check = any(at(result, "judge_type") == "check" for result in self._results[name])
        return is_check or at(self._stated, name, "pass_rate") is not None

    def hints(self) -> Settings:
        own = self._own
        roles: dict[str, DeclaredRole] = {
            own["error"]: "judge_error",
            own["skipped"]: "skip",
            own["run_error"]: "error",
        }
        roles |= {own["exit_code"]: "other", own["pairwise"]: "volatile"}
        for name in self._results:
            roles |= {f"{name}_{ending}": "reason" for ending in ("rationale", "error")}
            roles |= {f"{name}_skipped": "other", f"{name}_stability": "volatile"}
        means = {name: _stated_mean(figures) for name, figures in self._stated.items()}
        return Settings(
            key=(own["id"],),
            pass_field=own["passed"] if self._boolean else None,
            metrics={own["num_turns"]: MetricSetting("lower", "other")} | dict.fromkeys(self._results, SCORE),
            roles={name: role for name, role in roles.items() if name not in self._results},
            reported=Reported.of(means, errors="left_out"),
        )

    def item(self, case: str, results: Item, execution: Item, preference: Item) -> Item:
        errors = [str(error) for result in results.values() if (error := at(result, "error"))]
        has_score = any(_value(result) is not None for result in results.values())
        own = only(execution, *_SPENDING, "exit_code") | {
            "tokens": object_at(execution, "token_usage"),
            "run_error": execution.get("error"),
            "pairwise": without(preference, "case_id"),
            "error": errors[0] if errors and not has_score else None,
            "skipped": True if results and not errors and not has_score else None,
        }
        item: Item = {self._own["id"]: case}
        if self._boolean:
            item[self._own["passed"]] = self._verdict(results)
        for name, result in results.items():
            value, error = _value(result), at(result, "error")
            notes = {
                "rationale": text_at(result, "rationale"),
                "error": error,
                "skipped": True if value is None and not error else None,
                "stability": at(result, "stability"),
            }
            item[name] = value
            item |= {f"{name}_{end}": note for end, note in given(notes).items() if f"{name}_{end}" not in results}
        return item | {self._own[name]: value for name, value in given(own).items()}

    def _verdict(self, results: Item) -> bool | None:
        """A skipped judge has no say. One that errored might have failed the case, so the others cannot pass it."""
        values = [_value(results.get(name)) for name in self._boolean]
        if False in values:
            return False
        errored = any(_value(results.get(name)) is None and at(results, name, "error") for name in self._boolean)
        return True if True in values and not errored else None


def _value(result: Any) -> Any:
    return result.get("value") if isinstance(result, dict) else result


def _stated_mean(figures: Any) -> float | None:
    mean = number(at(figures, "mean"))
    return number(at(figures, "pass_rate")) if mean is None else mean
