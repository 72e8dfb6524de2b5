"""DeepEval: a test run's cases, each with a list of metric results."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from rundelta.model.columns.values import canonical_text
from rundelta.model.jsontext import Item
from rundelta.model.metrics import Direction
from rundelta.model.settings import MetricSetting, Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.harness import COMMON, Harness, reported_pass_rate, tokens
from rundelta.readers.harnesses.judges import verdict
from rundelta.readers.harnesses.records import (
    first_at,
    given,
    number,
    object_at,
    objects_at,
    only,
    text_at,
    total,
    without_secrets,
)
from rundelta.readers.harnesses.scores import Scores, score
from rundelta.readers.harnesses.spool import TRIAL, Spool
from rundelta.readers.reading import Reading

# What DeepEval and pytest call a case that has no name: its position.
_NUMBERED_CASE = re.compile(r"(conversational_)?test_case_\d+")
_NUMBERED_PARAMETER = re.compile(r"(?<=[\[-])(?:\w*case|\w*golden|tc)\d+(?=[\]-])")
_METRIC_LISTS = ("metricsData", "metricsMetadata")
_SPAN_LISTS = ("baseSpans", "agentSpans", "llmSpans", "retrieverSpans", "toolSpans")
_EXPECTATIONS = "Expectations"
_LATEST = "testRunData"  # The wrapper of the copy that DeepEval keeps of its latest run.
_FIELDS = Settings(
    pass_field="passed",
    trial=TRIAL,
    metrics={"judge_cost_usd": MetricSetting("lower", "cost", unit="USD")},
    roles={
        "context": "input",
        "turns": "output",
        "tools_called": "output",
        "expected_tools": "expected",
        "retrieval_context": "output",
        "tags": "other",
        "comments": "other",
    },
).over(COMMON)


def _is_test_run(document: Item) -> bool:
    run = object_at(document, _LATEST) or document
    is_marked = "conversationalTestCases" in run or "metricsScores" in run
    return "testCases" in run and (is_marked or not first_at(run, "testCases").keys().isdisjoint(_METRIC_LISTS))


def _tidy(reading: Reading, cases: Iterable[Item], document: Item) -> Iterator[Item]:
    spool, scores = Spool(), Scores()
    panels: defaultdict[str, set[str]] = defaultdict(set)
    for case in cases:
        item, panel = _item(case, scores), _panel(case, "testFile" in document)
        panels[panel].update(item.pop("judges"))
        spool.add(item | {"panel": panel}, only(item, "name", "input", "expected", "context"))
    run = object_at(document, _LATEST) or document
    passed, every = number(run.get("testPassed")), total([run.get("testPassed"), run.get("testFailed")])
    own = Settings(suite=text_at(run, "datasetAlias"), reported=reported_pass_rate(passed, every))
    reading.hints = own.over(scores.settings()).over(_FIELDS)
    stated = {"dataset": run.get("datasetAlias"), "dataset_version": run.get("datasetVersion")}
    stated |= {"identifier": run.get("identifier"), "test_file": run.get("testFile")}
    note_metadata(reading, without_secrets(object_at(run, "hyperparameters") | given(stated)))
    for item in spool:
        votes, expected = item.pop("votes"), panels[item.pop("panel")]
        yield item | verdict(votes, expected)


def _panel(case: Item, is_from_pytest: bool) -> str:
    """`evaluate` gives all cases of a kind the same metrics, and so does one test function."""
    name = text_at(case, "name") or ""
    is_function = (is_from_pytest or name.startswith("test")) and not _NUMBERED_CASE.fullmatch(name)
    return f"{'input' in case} {name.partition('[')[0] if is_function else ''}"


def _results(case: Item) -> Iterator[tuple[Item, bool]]:
    """Each result, and whether the case's peers should have it too. Spans, labels and expectations are its own."""
    for name in _METRIC_LISTS:
        yield from ((metric, metric.get("name") != _EXPECTATIONS) for metric in objects_at(case, name))
    for classification in objects_at(case, "classifications"):
        yield classification, False
    for span in (span for name in _SPAN_LISTS for span in objects_at(case, "trace", name)):
        for metric in objects_at(span, "metricsData"):
            yield metric | {"name": f"{span.get('name')}.{metric.get('name')}"}, False


def _item(case: Item, scores: Scores) -> Item:
    """With the `votes` and `judges` that its verdict will need."""
    results = list(_results(case))
    taken = scores.take(_score(result) for result, _ in results)
    votes, judges = {}, []
    for each, (result, is_shared) in zip(taken, results, strict=True):
        if direction := _direction(each):
            scores.directions.setdefault(each["name"], direction)
        # Without a threshold or an expected label, a result only informs.
        if not result.get("flaky") and only(result, "success", "threshold", "expectedLabel"):
            # DeepEval fails a case whose metric crashed. Only a metric that ran can fail it here.
            votes[each["name"]] = each.get("passed")
            judges += [each["name"]] * is_shared
    if case.get("success") is False and all(votes.values()):
        votes["success"] = False  # Something that the file does not list failed it.
    errors = [each["error"] for each in taken if "error" in each]
    failed = [each for each in taken if votes.get(each["name"]) is False]
    turns = [_turn(each) for name in ("turns", "testCases") for each in objects_at(case, name)]
    said = next((turn.get("input") or turn.get("content") for turn in turns), None)
    text = case.get("input") or case.get("scenario") or said
    described = {
        "name": _name(text_at(case, "name") or "", canonical_text(text)),
        "input": text,
        "context": case.get("context"),
        "expected": case.get("expectedOutput") or case.get("expectedOutcome"),
        "expected_tools": case.get("expectedTools"),
        "output": case.get("actualOutput"),
        "turns": turns,
        "retrieval_context": case.get("retrievalContext"),
        "tools_called": case.get("toolsCalled"),
    }
    outcome = {
        "scores": taken,
        "reason": next((each["reason"] for each in failed if "reason" in each), None),
        "error": errors[0] if errors and all(each["value"] is None for each in taken) else None,
        "cost_usd": number(case.get("tokenCost")),
        "judge_cost_usd": number(case.get("evaluationCost")),
        "latency_s": number(case.get("completionTime")),  # `runDuration` is the time that scoring took.
        "tokens": tokens(input=case.get("inputTokenCount"), output=case.get("outputTokenCount")),
        "metadata": object_at(case, "metadata") or object_at(case, "additionalMetadata"),
    }
    pending = {"passed": None, "votes": votes, "judges": judges}
    return given(described) | pending | given(outcome) | only(case, "tags", "comments")


def _name(name: str, text: str) -> str | None:
    """The input takes the place of a position."""
    if not name or _NUMBERED_CASE.fullmatch(name):
        return text or name or None
    return _NUMBERED_PARAMETER.sub(lambda found: text or found[0], name)


def _turn(turn: Item) -> Item:
    return only(turn, "role", "content", "input", "actualOutput")


def _score(metric: Item) -> Item:
    value = number(metric.get("score")) if "label" not in metric else text_at(metric, "label")
    error = text_at(metric, "error") or ("It gave no score." if value is None and "threshold" in metric else None)
    return score(
        metric.get("name") or metric.get("metric"),
        None if error else value,
        passed=metric["success"] if isinstance(metric.get("success"), bool) and not error else None,
        threshold=number(metric.get("threshold")),
        reason=text_at(metric, "reason"),
        error=error,
        judge_model=metric.get("evaluationModel"),
    )


def _direction(result: Item) -> Direction | None:
    """Bias and toxicity are lower-is-better in some versions and higher in others. The threshold shows which."""
    value: Any = result["value"]
    if (
        not isinstance(value, int | float)
        or result.get("threshold", value) == value
        or not isinstance(result.get("passed"), bool)
    ):
        return None
    return "higher" if (value > result["threshold"]) == result["passed"] else "lower"


_LISTS = tuple((*above, name) for above in ((), (_LATEST,)) for name in ("testCases", "conversationalTestCases"))
TEST_RUN = Harness("deepeval", _tidy, lists=_LISTS, wrote_document=_is_test_run)
