"""A run's own figures. The pair, the matrix, the trend and the run's page all take them from here."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from rundelta.meaning.cases.grouping import group_cases, narrow_case_values
from rundelta.meaning.cases.keys import choose_key
from rundelta.meaning.outcomes import Outcome
from rundelta.meaning.reading import RunReading, Soundness
from rundelta.meaning.together import JointReading
from rundelta.model.columns.column import mixed
from rundelta.model.columns.numbers import Numbers
from rundelta.model.metrics import PASS_RATE, PASSES, Metric
from rundelta.model.parallel import sum_of_pieces
from rundelta.model.problems import Problem
from rundelta.model.settings import NO_SETTINGS
from rundelta.stats.spread import Summarised, summarised

_ROUNDING = 1e-3


class Figures(Struct, frozen=True):
    """Small enough to keep in the index, so that a listing need not load a column."""

    cases_digest: int = 0  # Equal for runs of the same cases.
    terms_digest: str = ""  # Equal for runs that reading them together could not change.
    pass_rate: float | None = None
    constants: dict[str, Any] = {}
    soundness: Soundness = Soundness()
    problems: tuple[Problem, ...] = ()
    means: dict[str, float | None] | None = None  # Worked out only on request, since it loads every metric.


def figures(joint: JointReading, run: RunReading, with_means: bool = True) -> Figures:
    key = joint.key.fields
    if not run.profile.fields.keys() >= set(key) or (not key and len(joint.runs) > 2):
        key = choose_key([run]).fields
    wanted = [
        metric for metric in joint.numeric_metrics.values() if run.has(metric) and (with_means or metric == PASSES)
    ]
    means = {metric.name: whole_spread(run, key, metric).mean for metric in wanted}
    terms = (
        key,
        run.verdict_fields,
        run.declared.for_meaning(),
        sorted((m.name, m.unit or "") for m in joint.metrics.values()),
    )
    digests = group_cases(run, key).digests
    stirred = sum_of_pieces(lambda rows: int(mixed(digests[rows]).sum(dtype=np.uint64)), len(digests))
    return Figures(
        cases_digest=stirred % 2**64,
        terms_digest=xxh3_64_hexdigest(msgspec.json.encode(terms)),
        pass_rate=means.get(PASS_RATE),
        constants={field: value for field, value in run.configuration.constants.items() if field not in key},
        soundness=run.soundness,
        problems=tuple(_against_reported(joint, run, key)),
        means=means if with_means else None,
    )


def whole_spread(run: RunReading, key: tuple[str, ...], metric: Metric, known: Numbers | None = None) -> Summarised:
    """Of all a run's cases. `known` spares working out their values again."""
    return run.remember(
        ("spread", key, metric),
        lambda: summarised(narrow_case_values(run, group_cases(run, key), metric) if known is None else known),
    )


def _against_reported(joint: JointReading, run: RunReading, key: tuple[str, ...]) -> Iterator[Problem]:
    """The harness's own headline is a check on our reading, unless a setting made ours another one."""
    reported = run.hints.reported
    metric = joint.metrics.get(reported.restates or "") if reported else None
    if not reported or not metric or run.declared.for_meaning() != NO_SETTINGS:
        return
    name, theirs = next(iter(reported.figures.items()))
    ours, cases = whole_spread(run, key, metric), group_cases(run, key)
    if ours.mean is None or ours.total is None:
        return
    # A harness may average over items where we go by cases, and may count whatever has no result as failed.
    values, ran = run.values(metric), run.outcomes() != Outcome.SKIPPED
    explained = [ours.mean, float(np.nanmean(values))]
    if reported.errors == "failed":
        explained += [ours.total / np.count_nonzero(cases.count(ran)), float(np.nansum(values) / ran.sum())]
    if not any(math.isclose(each, theirs, rel_tol=_ROUNDING, abs_tol=_ROUNDING) for each in explained):
        detail = f"The harness reports {name} as {theirs:.4g}, and its items give {ours.mean:.4g} for {metric.name}."
        next_step = (
            "Look at the unscored cases, which it may count otherwise. If those do not explain it, report a misreading."
        )
        yield Problem("differs_from_reported", detail, next_step)
