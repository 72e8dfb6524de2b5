"""A run's own figures. The pair, the matrix, the trend and the run's page all take them from here."""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from rundelta.meaning.cases.grouping import case_values, group_cases
from rundelta.meaning.cases.keys import choose_key
from rundelta.meaning.reading import RunReading, Soundness
from rundelta.meaning.together import JointReading
from rundelta.model.columns.column import Floats, mixed
from rundelta.model.metrics import PASS_RATE, PASSES, Metric
from rundelta.stats.spread import Summarised, summarised


class Figures(Struct, frozen=True):
    """Small enough to keep in the index, so that a listing need not load a column."""

    cases_digest: int = 0  # Equal for runs of the same cases.
    terms_digest: str = ""  # Equal for runs that reading them together could not change.
    pass_rate: float | None = None
    constants: dict[str, Any] = {}
    soundness: Soundness = Soundness()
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
    return Figures(
        cases_digest=int(mixed(group_cases(run, key).digests).sum(dtype=np.uint64)),
        terms_digest=xxh3_64_hexdigest(msgspec.json.encode(terms)),
        pass_rate=means.get(PASS_RATE),
        constants={field: value for field, value in run.configuration.constants.items() if field not in key},
        soundness=run.soundness,
        means=means if with_means else None,
    )


def whole_spread(run: RunReading, key: tuple[str, ...], metric: Metric, known: Floats | None = None) -> Summarised:
    """Of all a run's cases. `known` spares working out their values again."""
    return run.remember(
        ("spread", key, metric),
        lambda: summarised(case_values(run, group_cases(run, key), metric) if known is None else known),
    )
