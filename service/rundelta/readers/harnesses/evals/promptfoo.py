"""promptfoo: one result for each test, prompt, provider and repeat, in JSON or JSONL."""

from collections.abc import Iterable, Iterator

from rundelta.model.columns.values import canonical_text
from rundelta.model.jsontext import Item
from rundelta.model.settings import MetricSetting, Reported, Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.harness import COMMON, Harness, reported_pass_rate, tokens
from rundelta.readers.harnesses.records import (
    SCORE,
    at,
    first_at,
    given,
    has,
    number,
    object_at,
    objects_at,
    only,
    text_at,
    total,
    without,
    without_secrets,
)
from rundelta.readers.harnesses.scores import Scores, score
from rundelta.readers.harnesses.spool import TRIAL, Spool
from rundelta.readers.reading import Reading

FORMAT = "promptfoo"
FAILED, ERRORED = 1, 2  # A result's `failureReason`.

# promptfoo adds these to a test's own variables while it runs.
_RUNTIME_VARS = ("_conversation", "sessionId", "__evalId", "__evalStepId", "__repeatIndex")
_FIELDS = Settings(
    trial=TRIAL,
    metrics={"score": SCORE},
    roles={
        "vars": "input",
        "prompt": "input",
        "provider": "other",
        "prompt_label": "other",
        "criteria": "other",
        "assertions": "other",
        "assertions.criteria": "volatile",
        "cached": "volatile",
    },
).over(COMMON)
_CHECKED = Settings(pass_field="passed", primary="score").over(_FIELDS)
# An eval with no assertions is read for its outputs. It is no benchmark, so its latency must not decide.
_UNCHECKED = Settings(
    metrics={"latency_ms": MetricSetting(kind="other")}, roles={"passed": "volatile"}, ignore=("latency_ms",)
).over(_FIELDS)


def _is_export(document: Item) -> bool:
    results = object_at(document, "results")
    is_versioned = isinstance(results.get("version"), int) and ("evalId" in document or "stats" in results)
    return is_versioned or has(first_at(results, "results"), "success", "prompt", "vars")


def _is_result(row: Item) -> bool:
    return has(row, "testIdx", "promptIdx", "success")


def tidy(reading: Reading, results: Iterable[Item], export: Item) -> Iterator[Item]:
    spool, scores, columns = Spool(), Scores(), _Columns()
    has_descriptions = has_verdicts = has_unchecked = False
    variable_names: set[frozenset[str]] = set()
    for result in results:
        item = columns.take(result) | _item(result, scores)
        has_descriptions = has_descriptions or "description" in item
        has_unchecked = has_unchecked or (item["passed"] is None and "error" not in item)
        has_verdicts = has_verdicts or item["passed"] is not None
        variable_names.add(frozenset(object_at(item, "vars")))
        # Repeats have no number, and nothing in common but the test and its column.
        spool.add(item, only(item, "description", "vars", "criteria", "provider", "prompt_label", "column"))
    scores.directions = dict.fromkeys(scores.names, "higher")
    run = Settings(apart=columns.varying(), reported=_reported(object_at(export, "results", "stats"), has_unchecked))
    reading.hints = run.over(scores.settings()).over(_UNCHECKED if has_unchecked and not has_verdicts else _CHECKED)
    note_metadata(reading, _metadata(export, columns.models))
    # One field must be a key for every test, even if only some have a description or they use different variables.
    needs_stand_ins = has_descriptions or len(variable_names) > 1
    for item in spool:
        variables = object_at(item, "vars") if needs_stand_ins else {}
        stand_in = " ".join(canonical_text(variables[name]) for name in sorted(variables))
        yield given({"description": stand_in or None}) | columns.name_twins(item)


class _Columns:
    """The providers and prompts of one eval, which its table shows side by side."""

    def __init__(self) -> None:
        self.models: dict[str, None] = {}
        self._places: dict[tuple[str, str], list[int]] = {}

    def take(self, result: Item) -> Item:
        model = text_at(result, "provider", "id") or text_at(result, "provider") or ""
        provider = text_at(result, "provider", "label") or model
        prompt = next(filter(None, (text_at(result, "prompt", name) for name in ("label", "display"))), "")
        self.models[model or provider] = None
        places = self._places.setdefault((provider, prompt), [])
        place = result["promptIdx"] if isinstance(result.get("promptIdx"), int) else 0
        if place not in places:
            places.append(place)
        return given({"provider": provider or None, "prompt_label": prompt or None, "column": place})

    def name_twins(self, item: Item) -> Item:
        """One provider may be listed twice with other settings and no labels. It is numbered in its listed order."""
        places = sorted(self._places[item.get("provider", ""), item.get("prompt_label", "")])
        twin = places.index(item.pop("column")) + 1
        return item | {"provider": f"{item.get('provider', '')} #{twin}"} if twin > 1 else item

    def varying(self) -> tuple[str, ...]:
        has_twins = any(len(places) > 1 for places in self._places.values())
        providers, prompts = ({column[part] for column in self._places} for part in (0, 1))
        return ("provider",) * (has_twins or len(providers) > 1) + ("prompt_label",) * (len(prompts) > 1)


def _item(result: Item, scores: Scores) -> Item:
    test, response = object_at(result, "testCase"), object_at(result, "response")
    graded = [each for each in objects_at(result, "gradingResult", "componentResults") if "pass" in each]
    error = _error(result, graded)
    crashed = [each for each in graded if _is_crash(each)]
    # promptfoo passes a test that has no assertions, with a score of 1.
    is_judged = not error and (bool(graded) or text_at(result, "gradingResult", "reason") != "No assertions")
    usage = object_at(response, "tokenUsage") or object_at(result, "tokenUsage")
    spent = {"cost_usd": number(result.get("cost")), "latency_ms": number(result.get("latencyMs"))}
    spent |= tokens(total=usage.get("total"), input=usage.get("prompt"), output=usage.get("completion"))
    if response.get("cached"):
        spent = {}  # What a look-up in the cache took says nothing about the model.
    elif error:
        spent = {name: value for name, value in spent.items() if value}
    # A grader that crashed is counted as 0 in the test's score and in its own.
    lost = (text_at(each, "assertion", "metric") or "" for each in crashed)
    named = {} if error else without(object_at(result, "namedScores"), *lost)
    described = {
        "description": text_at(test, "description") or text_at(result, "description"),
        "vars": without(object_at(test, "vars") or object_at(result, "vars"), *_RUNTIME_VARS),
        "prompt": at(result, "prompt", "raw"),
        "output": response.get("output"),
    }
    outcome = {
        "score": number(result.get("score")) if is_judged and not crashed else None,
        "scores": scores.take(score(name, number(value)) for name, value in named.items()),
        "reason": None if error else text_at(result, "gradingResult", "reason") or text_at(result, "error"),
        "error": error,
        "criteria": list(map(_criterion, objects_at(test, "assert"))),
        "assertions": [
            {"name": _criterion(object_at(each, "assertion"))}
            | (only(each, "reason") if _is_crash(each) else {"passed": each["pass"]} | only(each, "score", "reason"))
            for each in graded
        ],
        **only(spent, "cost_usd", "latency_ms"),
        "tokens": without(spent, "cost_usd", "latency_ms"),
        "cached": response.get("cached") or None,
        "metadata": object_at(test, "metadata"),
    }
    return given(described) | {"passed": result.get("success") is True if is_judged else None} | given(outcome)


def _is_crash(component: Item) -> bool:
    return not component["pass"] and bool(at(component, "metadata", "graderError"))


def _error(result: Item, graded: list[Item]) -> str | None:
    """`error` also holds a failed assertion's message. Older versions have no `failureReason`."""
    if result.get("success") is True:
        return None
    # A set of assertions only sums up its members, which are listed too.
    failed = [each for each in graded if not each["pass"] and not each.get("componentResults")]
    if failed and all(map(_is_crash, failed)):
        return text_at(failed[0], "reason") or "The grader failed."
    cause = result.get("failureReason")
    if cause == ERRORED or (cause != FAILED and not result.get("gradingResult")):
        return text_at(result, "error") or text_at(result, "response", "error") or "The test ended with an error."
    return None


def _criterion(assertion: Item) -> str:
    stated = [canonical_text(value) for value in only(assertion, "value", "threshold").values()]
    return ": ".join([text_at(assertion, "type") or "assert-set", *filter(None, stated)])


def _reported(stats: Item, has_unchecked: bool) -> Reported | None:
    passed, every = number(stats.get("successes")), total(stats.get(n) for n in ("successes", "failures", "errors"))
    return reported_pass_rate(passed, every, restates=not has_unchecked)


def _metadata(export: Item, models: dict[str, None]) -> Item:
    config = object_at(export, "config")
    providers = objects_at(config, "providers")
    own = {
        "model": next(iter(models)) or None if len(models) == 1 else None,
        "provider_config": object_at(providers[0], "config") if len(providers) == len(models) == 1 else None,
        "eval_description": text_at(config, "description"),
        "tags": config.get("tags"),
        "grader": at(config, "defaultTest", "options", "provider"),
        "eval_id": export.get("evalId"),
        "created": at(export, "results", "timestamp"),
        "promptfoo_version": at(export, "metadata", "promptfooVersion"),
    }
    return object_at(without_secrets(object_at(config, "metadata") | given(own)))


RESULTS = Harness(FORMAT, tidy, lists=(("results", "results"),), wrote_document=_is_export, wrote_row=_is_result)
