"""lm-evaluation-harness: a samples file with a row for each doc and filter, and a results file beside it."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from rundelta.model.columns.values import canonical_text
from rundelta.model.jsontext import Item
from rundelta.model.settings import Reported, Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.harness import COMMON, Harness
from rundelta.readers.harnesses.records import (
    at,
    given,
    has,
    number,
    object_at,
    objects_at,
    only,
    text_at,
    without_secrets,
)
from rundelta.readers.harnesses.scores import Scores, by_headline, field_of, score, with_verdict
from rundelta.readers.harnesses.spool import Spool
from rundelta.readers.reading import Reading

_TIME = r"\d{4}-\d\d-\d\dT[\d:.-]*\d"
_SAMPLES_NAME = re.compile(rf"samples_(.+)_({_TIME})\.jsonl?(?:\.\w+)?", re.IGNORECASE | re.DOTALL)
RESULTS_NAME = re.compile(rf"results_{_TIME}\.json")

_ROW_FIELDS = frozenset(
    ("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "doc_hash", "prompt_hash",
     "target_hash")
)  # fmt: skip
_NO_FILTER = "none"
_FIELDS = Settings(
    roles={"doc": "input", "prompt": "input", "doc_id": "volatile", "doc_hash": "other", "log_likelihoods": "output"}
).over(COMMON)


def companions(file_name: str) -> tuple[str, ...]:
    found = _SAMPLES_NAME.fullmatch(file_name)
    return (f"results_{found[2]}.json",) if found else ()


def is_summary(document: Item) -> bool:
    return isinstance(document.get("results"), dict) and has(document, "versions") and "config" in document


def _is_sample(row: Item) -> bool:
    return has(row, "doc_id", "doc", "resps", "filtered_resps")


def _tidy(reading: Reading, rows: Iterable[Item], _: Item) -> Iterator[Item]:
    named = _SAMPLES_NAME.fullmatch(reading.source.name)
    task = named[1] if named else ""
    results = reading.companion(companions(reading.source.name)[0]) if named else {}
    docs = _Docs(results, task)
    for row in rows:
        docs.take(row)

    headline = next(iter(docs.scores.names), None)
    figures = {
        _score_name(*name.split(",", 1)): number(value)
        for name, value in object_at(results, "results", task).items()
        if "," in name
    }
    figures = {name: figures[name] for name in sorted(figures, key=lambda name: name != headline)}
    restates = (
        field_of(headline)
        if headline and headline in given(figures) and _is_averaged(results, task, headline)
        else None
    )
    run = Settings(key=(docs.key,), suite=task or None, reported=Reported.of(figures, restates=restates))
    reading.hints = run.over(by_headline(docs.scores, headline)).over(_FIELDS)
    note_metadata(reading, _metadata(results, task))
    if missing := docs.missing_rows(set(figures)):
        reading.unfinished("still_running", missing)
    for item in docs:
        yield with_verdict(item, headline) if reading.hints.pass_field else item


def _is_averaged(results: Item, task: str, name: str) -> bool:
    """A task may pool its docs' figures in any way. Where it names none, the metric's own way holds."""
    metric = name.partition(",")[0]
    listed = (each for each in objects_at(results, "configs", task, "metric_list") if each.get("metric") == metric)
    aggregation = next(listed, {}).get("aggregation")
    return aggregation == "mean" if aggregation else metric in ("acc", "acc_norm", "exact_match")


class _Docs:
    """Joins a doc's rows, which lie a whole filter apart in the file."""

    def __init__(self, results: Item, task: str) -> None:
        self.scores = Scores()
        self._results, self._task = results, task
        self._filters = [str(each.get("name")) for each in objects_at(results, "configs", task, "filter_list")]
        self._spool = Spool()
        self._scored: dict[tuple[str, int], list[Item]] = {}
        self._rows: Counter[tuple[str, str | None]] = Counter()
        self._rows_of_filter: Counter[str] = Counter()
        self._hash_of_id: dict[str, str] = {}
        self._ids_identify = True

    @property
    def key(self) -> str:
        """`doc_id` is a position. A doc's own `id` may be that of a passage with several questions."""
        return "doc.id" if self._ids_identify else "doc_hash"

    def take(self, row: Item) -> None:
        place, name = canonical_text(row["doc_id"]), text_at(row, "filter")
        repeat = self._rows[place, name]
        self._rows[place, name] += 1
        if name is None:  # Older versions do not name the filter, so only the order of a doc's rows tells.
            name = self._filters[repeat] if self._filters[repeat:] else f"filter {repeat + 1}" if repeat else _NO_FILTER
            repeat = 0
        if (place, repeat) not in self._scored:
            item = _item(row)
            own_id = canonical_text(at(row, "doc", "id"))
            is_unique = self._hash_of_id.setdefault(own_id, item["doc_hash"]) == item["doc_hash"]
            self._ids_identify &= bool(own_id) and is_unique and not isinstance(at(row, "doc", "id"), dict)
            self._spool.add(item)
        self._rows_of_filter[name] += 1
        self._scored.setdefault((place, repeat), []).extend(self.scores.take(self._scores(row, name)))

    def __iter__(self) -> Iterator[Item]:
        for item, scores in zip(self._spool, self._scored.values(), strict=True):
            yield item | given({"scores": scores})

    def missing_rows(self, figures: set[str]) -> str | None:
        """The results file is written first, and then the samples a line at a time."""
        wanted = number(at(self._results, "results", self._task, "sample_len"))
        if wanted is None and all(place == str(row) for row, (place, _) in enumerate(self._scored)):
            wanted = number(at(self._results, "n-samples", self._task, "effective"))
        wanted = int(wanted or 0) or len(self._scored)
        filters = max(len(self._rows_of_filter), len({name.partition(",")[2] for name in figures}))
        found = self._rows_of_filter.total()
        return f"The file has {found:,} of its {wanted * filters:,} rows." if found < wanted * filters else None

    def _scores(self, row: Item, filter_name: str) -> Iterator[Item]:
        listed = row.get("metrics")
        answers = row["filtered_resps"] if isinstance(row["filtered_resps"], list) else []
        answer = answers[0] if len(answers) == 1 and isinstance(answers[0], str) and filter_name != _NO_FILTER else None
        for metric in map(str, listed if isinstance(listed, list) else (n for n in row if n not in _ROW_FIELDS)):
            own_name, value = _per_doc(metric, row.get(metric))
            if value is None:
                continue
            name = _score_name(own_name, filter_name)
            is_higher = at(self._results, "higher_is_better", self._task, metric) if own_name == metric else True
            if isinstance(is_higher, bool):
                self.scores.directions[name] = "higher" if is_higher else "lower"
            yield score(name, value, answer=answer)


def _score_name(metric: str, filter_name: str) -> str:
    return metric if filter_name == _NO_FILTER else f"{metric},{filter_name}"


def _per_doc(metric: str, value: Any) -> tuple[str, Any]:
    """Some metrics log only the ingredients of a figure for the whole task. BLEU's and F1's make none for one doc."""
    if metric == "perplexity":
        return "log_likelihood", number(value)
    if isinstance(value, list) and metric in ("word_perplexity", "byte_perplexity", "bits_per_byte"):
        likelihood, length = (*map(number, value), None, None)[:2]
        if likelihood is None or not length:
            return metric, None
        nats = -likelihood / length
        return metric, nats / math.log(2) if metric == "bits_per_byte" else math.exp(min(nats, 700))
    if isinstance(value, list) and value and all(isinstance(each, bool) for each in value):
        return metric, sum(value) / len(value)
    return metric, None if metric == "bypass" else float(value) if isinstance(value, bool) else number(value)


def _item(row: Item) -> Item:
    arguments = row.get("arguments")
    requests = list(arguments.values()) if isinstance(arguments, dict) else arguments
    requests = [_listed(each) for each in _listed(requests)]
    # The harness's own recipe, for versions that do not log the hash.
    spelled = "" if text_at(row, "doc_hash") else json.dumps(row["doc"], indent=2, ensure_ascii=False)
    return given(
        {
            "doc_id": row["doc_id"],
            "doc_hash": text_at(row, "doc_hash") or hashlib.sha256(spelled.encode()).hexdigest(),
            "doc": row["doc"],
            "prompt": next(iter(requests[0]), None) if requests else None,
            "expected": row.get("target"),
        }
        | _output(requests, [_listed(each) for each in _listed(row["resps"])])
    )


def _listed(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]


def _output(requests: list[list[Any]], responses: list[list[Any]]) -> Item:
    """Of several choices, the output is the likeliest. Log-likelihoods come as text, each with a flag."""
    firsts = [each[0] for each in responses if each]
    likelihoods = [number(each[0]) if isinstance(each, list) and each else None for each in firsts]
    known = [each for each in likelihoods if each is not None]
    if not known or len(known) < len(responses):
        every = [each for response in responses for each in response]
        return {"output": every[0] if len(every) == 1 else every}
    best = known.index(max(known))
    if len(known) < 2 or len(requests) != len(known):
        return {"log_likelihoods": known}
    # In some tasks the choices are contexts, which share one continuation.
    varies = int(any(request[1:2] != requests[0][1:2] for request in requests))
    choice = next(iter(requests[best][varies:]), None)
    return {"output": choice.strip() if isinstance(choice, str) else choice, "log_likelihoods": known}


def _metadata(results: Item, task: str) -> Item:
    config = object_at(results, "config")
    arguments = config.get("model_args")
    if isinstance(arguments, str):
        arguments = dict(part.strip().partition("=")[::2] for part in arguments.split(",") if "=" in part)
    own = {
        "model": text_at(results, "model_name") or at(arguments, "pretrained") or at(arguments, "model"),
        "task": task or None,
        "task_version": at(results, "versions", task),
        "task_hash": at(results, "task_hashes", task),
        "num_fewshot": at(results, "n-shot", task),
        "backend": config.get("model"),
        "model_args": arguments,
        "generation_kwargs": at(results, "configs", task, "generation_kwargs"),
        "wall_clock_s": number(results.get("total_evaluation_time_seconds")),
    }
    own |= only(config, "limit", "gen_kwargs", "random_seed", "fewshot_seed")
    own |= only(results, "system_instruction", "chat_template_sha", "git_hash", "date", "lm_eval_version")
    return object_at(without_secrets(given(own)))


SAMPLES = Harness("lm-eval", _tidy, wrote_row=_is_sample)
