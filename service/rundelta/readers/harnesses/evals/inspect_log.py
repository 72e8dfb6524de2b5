"""Inspect AI: a log as one JSON document, or as a zip with a member for each sample."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from xxhash import xxh3_64_hexdigest

from rundelta.model.jsontext import Item
from rundelta.model.problems import Problem, excerpt
from rundelta.model.settings import Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.evals.inspect_results import headline_and_figures, headline_reducer, reduced_samples
from rundelta.readers.harnesses.harness import COMMON, Harness, tokens
from rundelta.readers.harnesses.records import (
    SECONDS,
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
    without_secrets,
)
from rundelta.readers.harnesses.scores import Scores, by_headline, score, value_of, with_verdict
from rundelta.readers.harnesses.spool import Spool
from rundelta.readers.reading import Batch, NotARun, Reading
from rundelta.readers.sources.archive import Archive, open_archive

_START, _HEADER, _REDUCTIONS = "_journal/start.json", "header.json", "reductions.json"
# A large sample may be a folder of members, of which sample.json has all but the events and the metadata.
_SAMPLE = re.compile(r"(samples/.*_epoch_\d+)(/sample)?\.json", re.DOTALL)
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": True, "true": True, "no": False, "false": False}
_JUDGE_FAILED = ("grader_failed", "scoring_failed")
_NO_GRADE = "Grade not found in model output"  # Older versions score this as incorrect.
_COUNTING_REDUCER = re.compile(r"(at_least|pass_at)_[1-9]\d*")
_ENDINGS = {"cancelled": "was cancelled", "error": "stopped with an error"}
_FIELDS = Settings(
    trial="epoch",
    metrics={"working_s": SECONDS},
    roles={"choices": "input", "history": "input", "limit": "other"},
).over(COMMON)


def read_archive(reading: Reading) -> Iterator[Batch]:
    archive = open_archive(reading)
    if archive is None:
        return
    if _START not in archive and _HEADER not in archive:
        raise NotARun("it is a zip, but not a log of Inspect")
    found = archive.document(_HEADER if _HEADER in archive else _START)
    if isinstance(found, Problem):
        reading.unfinished(found.code, found.detail, next_step=found.next_step)
    log = {"status": "started"} | object_at(found) if not isinstance(found, Problem) else {}
    samples = [sample for name in archive if (sample := _SAMPLE.fullmatch(name))]
    if _REDUCTIONS in archive and (not samples or at(log, "eval", "config", "epochs_reducer") not in (None, ["mean"])):
        log["reductions"] = archive.document(_REDUCTIONS)
    yield from LOG.read(reading, (_sample_in(archive, sample) for sample in samples), log)


def _sample_in(archive: Archive, member: re.Match[str]) -> Item | Problem:
    sample = archive.object(member[0])
    if member[2] and isinstance(sample, dict) and (metadata := f"{member[1]}/metadata.json") in archive:
        return sample | {"metadata": object_at(archive.object(metadata))}
    return sample


def is_listing(document: Item) -> bool:
    """An eval set keeps each log's header, or a digest of it, under the log's file name."""
    name, entry = next(iter(document.items()))
    is_about_a_log = name.endswith((".eval", ".json")) and (at(entry, "eval", "task_id") or at(entry, "task_id"))
    return bool(is_about_a_log) or has(document, "eval_set_id", "tasks")


def _is_log(document: Item) -> bool:
    return has(object_at(document, "eval"), "task", "model") and ("plan" in document or "status" in document)


def _tidy(reading: Reading, samples: Iterable[Item], log: Item) -> Iterator[Item]:
    spool, scores = Spool(), Scores()
    for sample in samples:
        spool.add(_item(sample, scores))
    is_reduced = not spool
    for sample in reduced_samples(log) if is_reduced else ():
        spool.add(_item(sample, scores))
    graded = scores.read_words_as(_GRADES)
    headline, reported = headline_and_figures(log, scores.names)
    reducer, reduced = (None, {}) if is_reduced else _reduction(reading, log, scores, headline)
    graded |= scores.read_words_as(_GRADES)
    scores.directions |= dict.fromkeys(graded, "higher")
    run = Settings(suite=text_at(log, "eval", "task"), reported=reported, reducer=reducer)
    reading.hints = run.over(by_headline(scores, headline)).over(_FIELDS)
    note_metadata(reading, _metadata(log))
    _note_status(reading, log)
    for item in spool:
        if "error" in item and at(log, "eval", "config", "score_on_error") and value_of(item, headline) is not None:
            item["reason"] = item.pop("error")
        for each in item.get("scores", ()):
            if (of_case := reduced.get((str(item.get("id")), each["name"]))) and each["value"] is not None:
                each |= {"value": of_case["value"], "in_epoch": each["value"]}
            if each["name"] in graded and isinstance(each["value"], str):
                each |= {"value": _GRADES.get(each["value"]), "grade": each["value"]}
        yield with_verdict(item, headline) if reading.hints.pass_field else item


def _reduction(
    reading: Reading, log: Item, scores: Scores, headline: str | None
) -> tuple[str | None, dict[tuple[str, str], Item]]:
    """The reducer to apply. Or, where its name does not say enough, each sample's scores as Inspect reduced them."""
    name = headline_reducer(log)
    if name is None or name in ("mean", "collect"):
        return None, {}
    # The name leaves out the score that counts as correct, which matters only if there are more than two.
    counts = bool(_COUNTING_REDUCER.fullmatch(name))
    if name in ("max", "median", "mode") or (counts and scores.is_binary(headline)):
        return name, {}
    cases = (sample for sample in reduced_samples(log) if "error" not in sample)
    reduced = {(str(case["id"]), each["name"]): each for case in cases for each in scores.take(_scores(case))}
    if not reduced and not counts:
        detail = f'Epochs are averaged, since the log does not hold what its reducer "{excerpt(name)}" made of them.'
        reading.problems.append(Problem("unknown_reducer", detail, "Nothing, if the eval is still running."))
    return name if counts and not reduced else None, reduced


def _item(sample: Item, scores: Scores) -> Item:
    # Usage is keyed by the model's name, which is what differs between two runs.
    usages = list(object_at(sample, "model_usage").values()) or [at(sample, "output", "usage")]

    def used(name: str) -> float | None:
        return total(at(usage, name) for usage in usages)

    error = sample.get("error") or (sample.get("invalidation") and {"message": "The sample was invalidated."})
    return given(
        only(sample, "id", "epoch")
        | _input(sample)
        | {
            "choices": sample.get("choices"),
            "expected": sample.get("target") or None,
            "output": _output(sample) or None,
            "messages": _messages(sample),
            "scores": scores.take(_scores(sample)),
            "error": (text_at(error, "message") or "The sample ended with an error.") if error else None,
            "limit": at(sample, "limit", "type"),
            "cost_usd": used("total_cost"),
            "latency_s": number(sample.get("total_time")),
            "working_s": number(sample.get("working_time")),
            "tokens": tokens(
                total=used("total_tokens"),
                input=used("input_tokens"),
                output=used("output_tokens"),
                reasoning=used("reasoning_tokens"),
                cache_read=used("input_tokens_cache_read"),
                cache_write=used("input_tokens_cache_write"),
            ),
            "metadata": object_at(sample, "metadata"),
        }
    )


def _input(sample: Item) -> Item:
    """Of a chat, the last user message is the input. Each run gives messages new ids, so those are dropped."""
    if not isinstance(sample.get("input"), list):
        return {"input": sample.get("input")}
    chat = [{"role": each.get("role"), "content": _text(each.get("content"))} for each in objects_at(sample, "input")]
    last = max((place for place, each in enumerate(chat) if each["role"] == "user"), default=len(chat) - 1)
    return {"input": chat[last]["content"], "history": chat[:last] + chat[last + 1 :]} if chat else {}


def _output(sample: Item) -> str:
    output = object_at(sample, "output")
    text = text_at(output, "completion") or _text(at(first_at(output, "choices"), "message", "content"))
    return _attached(sample, text)


def _attached(sample: Item, text: str) -> str:
    attached = text.startswith("attachment://") and text_at(sample, "attachments", text.removeprefix("attachment://"))
    return attached or text


def _messages(sample: Item) -> list[Item] | None:
    """What an agent did. A single answer is already the output."""
    messages = objects_at(sample, "messages")
    opening = objects_at(sample, "input")
    answers = sum(each.get("role") == "assistant" for each in messages[len(opening) :])
    if answers < 2 and not any(each.get("tool_calls") for each in messages):
        return None
    return [
        given(
            only(each, "role", "tool_call_id", "error")
            | {
                "tool_calls": [only(call, "id", "function", "arguments") for call in objects_at(each, "tool_calls")]
                or None
            }
        )
        | {"content": _attached(sample, _text(each.get("content")))}
        for each in messages
    ]


def _text(content: Any) -> str:
    """An image or a sound shows as its reference, which tells two samples with the same words apart."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = (text_at(part, str(at(part, "type"))) or "" for part in content if at(part, "type") != "reasoning")
    return "\n".join(_shortened(part) for part in parts if part)


def _shortened(text: str) -> str:
    return f"{text[:32]}…~{xxh3_64_hexdigest(text.encode())}" if text.startswith("data:") and len(text) > 200 else text


def _scores(sample: Item) -> Iterator[Item]:
    """The earliest logs have one `score`. A scorer that gives an object gives a score for each member."""
    for scorer, result in (object_at(sample, "scores") or only(sample, "score")).items():
        value, reason = at(result, "value"), text_at(result, "explanation")
        is_lost = at(result, "reason") in _JUDGE_FAILED or (reason or "").startswith(_NO_GRADE)
        parts = {f"{scorer}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {scorer: value}
        for name, each in parts.items():
            if is_lost:
                yield score(name, None, error=reason or "The scorer failed.")
                continue
            if isinstance(each, str):
                each = _WORDS.get(each.lower(), each if number(each) is None else number(each))
            yield score(name, each, answer=text_at(result, "answer"), reason=reason)


def _metadata(log: Item) -> Item:
    spec = object_at(log, "eval")
    own = only(spec, "model", "task", "task_version", "created", "task_args", "model_args", "model_roles", "tags") | {
        "dataset": at(spec, "dataset", "name"),
        "generate_config": object_at(spec, "model_generate_config") | object_at(log, "plan", "config"),
        "solvers": [only(step, "solver", "params") for step in objects_at(log, "plan", "steps")],
        "scorers": [only(scorer, "name", "options") for scorer in objects_at(spec, "scorers")],
        "epochs": at(spec, "config", "epochs"),
        "commit": at(spec, "revision", "commit"),
        "inspect_version": at(spec, "packages", "inspect_ai"),
    }
    return object_at(without_secrets(object_at(spec, "metadata") | object_at(log, "metadata") | given(own)))


def _note_status(reading: Reading, log: Item) -> None:
    status = text_at(log, "status")
    if status == "started":
        reading.unfinished("still_running", 'The log gives its status as "started".')
    elif status in _ENDINGS:
        cause = text_at(log, "error", "message")
        detail = f"The eval {_ENDINGS[status]}" + (f": {excerpt(cause, 200)}" if cause else ".")
        reading.unfinished("stopped_early", detail, next_step="Finish it with `inspect eval-retry`.")


LOG = Harness("inspect", _tidy, lists=(("samples",),), wrote_document=_is_log)
