"""When a run was made, by its own account."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

from rundelta.meaning.fields.flatten import field_values
from rundelta.meaning.fields.table import Table, having
from rundelta.meaning.names.fields import words

_EVENTS = {"timestamp", "ts", "date", "datetime", "created", "creation", "generated", "recorded", "executed"}
_EVENTS |= {"start", "started", "end", "ended", "finish", "finished", "completed"}
# Any other word makes it the time of something else, as in `dataset.created_at` and `due_date`.
_OF_THE_RUN = {"run", "ran", "eval", "evaluated", "evaluation", "experiment", "test", "result", "results", "report"}
_OF_THE_RUN |= {"meta", "metadata", "context", "info", "stats", "summary"}
_OF_THE_RUN |= {"time", "at", "on", "utc", "iso", "unix", "epoch", "s", "ms", "ns"}
_ITEMS_SAMPLED = 5
_LONGEST_RUN_SECONDS = 3 * 86400  # Items that lie further apart carry the dates of their cases.


def own_times(found: Sequence[Mapping[str, float]]) -> list[float | None]:
    """Seconds since 1970 for each run, given its `moments`.

    The field that best tells the runs apart is taken. One that is the same in all of them dates something else.
    """
    seen = defaultdict(list)
    for own in found:
        for field, seconds in own.items():
            seen[field].append(seconds)
    distinct = {field: len(set(all_)) for field, all_ in seen.items() if len(all_) == 1 or len(set(all_)) > 1}
    best = (max(filter(distinct.get, own), key=distinct.__getitem__, default="") for own in found)
    return [own.get(field) for own, field in zip(found, best, strict=True)]


def moments(table: Table, stated: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    texts = {field: [str(each[0])] for field, each in field_values([dict(stated)], ()).items() if _may_date(field)}
    for field in filter(_may_date, table.profile.fields):
        if field not in texts and table.profile.fields[field].present:
            texts[field] = _sampled(table, field)
    for field, values in texts.items():
        # A number under a name such as `time_ns` is a duration.
        times = [_seconds(text, not _EVENTS.isdisjoint(words(field))) for text in values]
        if all(times) and max(times) - min(times) <= _LONGEST_RUN_SECONDS:
            yield field, min(times)


def _sampled(table: Table, field: str) -> list[str]:
    rows = np.flatnonzero(having(table, field))
    chosen = rows[np.linspace(0, len(rows) - 1, min(len(rows), _ITEMS_SAMPLED), dtype=int)]
    return table.texts(field, np.unique(chosen)) or [""]


def _may_date(field: str) -> bool:
    parts = set(words(field))
    return parts <= _EVENTS | _OF_THE_RUN and not parts.isdisjoint((*_EVENTS, "time", "at"))


def _seconds(text: str, may_be_a_number: bool) -> float:
    """0 if it is no moment. One without a zone is local."""
    with suppress(ValueError):
        number = float(text)
        scales = (1, 1e3, 1e6, 1e9) if may_be_a_number else ()
        if seconds := next((number / scale for scale in scales if 1.2e9 < number / scale < 2.5e9), 0):
            return seconds
        if len(text) != len("20260301") or not may_be_a_number:
            return 0
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(text.replace("/", "-").removesuffix(" UTC")).timestamp()
    return 0
