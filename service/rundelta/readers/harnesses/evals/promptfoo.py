"""promptfoo: one result for each test, prompt, provider and repeat, in JSON or JSONL."""

from msgspec import field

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
from rundelta.readers.harnesses.spool import TRIAL
from rundelta.readers.harnesses.tally import Tally, Terms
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


class _Terms(Terms, frozen=True):
    # One field must be a key for every test, even if only some have a description or they use different variables.
    needs_stand_ins: bool
    # One provider may be listed twice with other settings and no labels. It is numbered in its listed order.
    twins: dict[str, list[int]]

    def finish(self, item: Item) -> Item:
        variables = object_at(item, "vars") if self.needs_stand_ins else {}
        stand_in = " ".join(canonical_text(variables[name]) for name in sorted(variables))
        place, provider = item.pop("column"), item.get("provider", "")
        places = self.twins and self.twins.get(_column(provider, item.get("prompt_label", "")))
        if places and (twin := places.index(place)):
            item["provider"] = f"{provider} #{twin + 1}"
        return given({"description": stand_in or None}) | item


class _Eval(Tally):
    """Its columns are the providers and prompts that its table shows side by side."""

    scores: Scores = field(default_factory=Scores)
    models: dict[str, None] = field(default_factory=dict)
    providers: set[str] = field(default_factory=set)
    prompts: set[str] = field(default_factory=set)
    places: dict[str, set[int]] = field(default_factory=dict)  # By column.
    variable_names: set[frozenset[str]] = field(default_factory=set)  # Two are enough to show that they differ.
    has_descriptions: bool = False
    has_verdicts: bool = False
    has_unchecked: bool = False

    def take(self, record: Item) -> tuple[Item, Item]:
        item = self._take_column(record) | _item(record, self.scores)
        self.has_descriptions |= "description" in item
        self.has_unchecked |= item["passed"] is None and "error" not in item
        self.has_verdicts |= item["passed"] is not None
        if len(self.variable_names) < 2:
            self.variable_names.add(frozenset(object_at(item, "vars")))
        # Repeats have no number, and nothing in common but the test and its column.
        return item, only(item, "description", "vars", "criteria", "provider", "prompt_label", "column")

    def _take_column(self, result: Item) -> Item:
        model = text_at(result, "provider", "id") or text_at(result, "provider") or ""
        provider = text_at(result, "provider", "label") or model
        prompt = next(filter(None, (text_at(result, "prompt", name) for name in ("label", "display"))), "")
        place = int(result["promptIdx"]) if isinstance(result.get("promptIdx"), int) else 0
        self.models[model or provider] = None
        self.providers.add(provider)
        self.prompts.add(prompt)
        self.places.setdefault(_column(provider, prompt), set()).add(place)
        return given({"provider": provider or None, "prompt_label": prompt or None, "column": place})

    def conclude(self, reading: Reading, rest: Item) -> _Terms:
        twins = {column: sorted(places) for column, places in self.places.items() if len(places) > 1}
        apart = ("provider",) * (bool(twins) or len(self.providers) > 1) + ("prompt_label",) * (len(self.prompts) > 1)
        self.scores.directions = dict.fromkeys(self.scores.names, "higher")
        run = Settings(apart=apart, reported=_reported(object_at(rest, "results", "stats"), self.has_unchecked))
        fields = _UNCHECKED if self.has_unchecked and not self.has_verdicts else _CHECKED
        reading.hints = run.over(self.scores.settings()).over(fields)
        note_metadata(reading, _metadata(rest, self.models))
        return _Terms(self.has_descriptions or len(self.variable_names) > 1, twins)


tidy = _Eval.tidy


def _column(provider: str, prompt: str) -> str:
    return f"{len(provider)} {provider}{prompt}"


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


RESULTS = Harness(FORMAT, tidy, (("results", "results"),), _is_export, _is_result, _Eval)
