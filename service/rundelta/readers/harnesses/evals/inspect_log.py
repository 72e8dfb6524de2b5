"""Inspect AI: a log as one JSON document, or as a zip with a member for each sample."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from xxhash import xxh3_64_hexdigest

from rundelta.model.jsontext import Item
from rundelta.model.problems import Problem, excerpt
from rundelta.model.settings import Reported, Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.harness import COMMON, Harness, tokens
from rundelta.readers.harnesses.records import (
    SECONDS,
    at,
    first_at,
    given,
    has,
    list_at,
    number,
    object_at,
    objects_at,
    only,
    text_at,
    total,
    without_secrets,
)
from rundelta.readers.harnesses.scores import Scores, by_headline, score, with_verdict
from rundelta.readers.harnesses.spool import Spool
from rundelta.readers.reading import Batch, NotARun, Reading
from rundelta.readers.sources.archive import Archive, open_archive

_START, _HEADER, _REDUCTIONS = "_journal/start.json", "header.json", "reductions.json"
# A large sample may be a folder of members, of which sample.json has all but the events and the metadata.
_SAMPLE = re.compile(r"(samples/.*_epoch_\d+)(/sample)?\.json", re.DOTALL)
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": True, "true": True, "no": False, "false": False}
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
    if not samples and _REDUCTIONS in archive:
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
    if not spool:
        for sample in _from_reductions(log):
            spool.add(_item(sample, scores))
    graded = scores.read_words_as(_GRADES)
    scores.directions |= dict.fromkeys(graded, "higher")
    headline, figures = _results(log, scores.names)
    run = Settings(suite=text_at(log, "eval", "task"), reported=Reported.of(figures, errors="left_out"))
    reading.hints = run.over(by_headline(scores, headline)).over(_FIELDS)
    note_metadata(reading, _metadata(log))
    _note_status(reading, log)
    for item in spool:
        for each in item.get("scores", ()):
            if each["name"] in graded and isinstance(each["value"], str):
                each |= {"value": _GRADES[each["value"]], "grade": each["value"]}
        yield with_verdict(item, headline) if reading.hints.pass_field else item


def _item(sample: Item, scores: Scores) -> Item:
    # Usage is keyed by the model's name, which is what differs between two runs.
    usages = list(object_at(sample, "model_usage").values()) or [at(sample, "output", "usage")]

    def used(name: str) -> float | None:
        return total(at(usage, name) for usage in usages)

    error = sample.get("error")
    return given(
        only(sample, "id", "epoch")
        | _input(sample)
        | {
            "choices": sample.get("choices"),
            "expected": sample.get("target") or None,
            "output": _output(sample) or None,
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
    attached = text.startswith("attachment://") and text_at(sample, "attachments", text.removeprefix("attachment://"))
    return attached or text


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
        value = at(result, "value")
        parts = {f"{scorer}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {scorer: value}
        for name, each in parts.items():
            if isinstance(each, str):
                each = _WORDS.get(each.lower(), each if number(each) is None else number(each))
            yield score(name, each, answer=text_at(result, "answer"), reason=text_at(result, "explanation"))


def _from_reductions(log: Item) -> Iterable[Item]:
    """A log written without samples still has each one's scores, reduced over its epochs."""
    samples: dict[str, Item] = {}
    for reduction in objects_at(log, "reductions"):
        for result in objects_at(reduction, "samples"):
            sample = samples.setdefault(str(result.get("sample_id")), {"id": result.get("sample_id"), "scores": {}})
            sample["scores"].setdefault(str(reduction.get("scorer")), result)
    is_whole = samples and log.get("status") == "success"
    for sample_id in list_at(log, "eval", "dataset", "sample_ids") if is_whole else ():
        samples.setdefault(str(sample_id), {"id": sample_id, "error": {"message": "The sample has no score."}})
    return samples.values()


def _results(log: Item, known: list[str]) -> tuple[str | None, dict[str, float | None]]:
    """The headline score's name, and the log's own figures with the headline's first."""
    wanted = object_at(log, "results", "headline") or object_at(log, "eval", "headline_metric")
    rows = []
    for result in objects_at(log, "results", "scores"):
        scorer, name = str(result.get("scorer") or result.get("name")), str(result.get("name"))
        path = f"{scorer}.{name}" if f"{scorer}.{name}" in known else scorer if scorer in known else name
        for metric, figure in object_at(result, "metrics").items():
            own = {"scorer": scorer, "score": name, "metric": metric, "reducer": result.get("reducer")}
            misses = sum(wanted.get(part) not in (None, value) for part, value in own.items())
            reducer = text_at(result, "reducer")
            label = f"{path}.{metric}" + (f" ({reducer})" if reducer not in (None, "mean") else "")
            rows.append((misses, path, label, number(at(figure, "value"))))
    rows.sort(key=lambda row: row[0])
    named = [row[1] for row in rows[:1]] + [f"{wanted.get('scorer')}.{wanted.get('score')}", wanted.get("scorer")]
    headline = next((name for name in (*named, *known) if name in known), None)
    return headline, {label: value for _, _, label, value in rows}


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
