"""The figures of one run by itself."""

from typing import Any

import numpy as np
from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from rundelta.analysis.spreads import whole_spread
from rundelta.meaning.cases.grouping import group_cases
from rundelta.meaning.cases.keys import choose_key
from rundelta.meaning.fields.flatten import field_values
from rundelta.meaning.metrics import PASSES, Measure, case_values, find_measures
from rundelta.meaning.reading import Mishap, Side
from rundelta.model.columns.column import mixed
from rundelta.model.columns.values import canonical_text
from rundelta.model.jsontext import dumps

_LONGEST_CONSTANT = 1000


class Outline(Struct, frozen=True):
    key: tuple[str, ...] = ()
    cases: int = 0
    cases_digest: int = 0  # Equal for runs of the same cases.
    pass_rate: float | None = None
    constants: dict[str, Any] = {}  # Fields that hold one value in every item.
    scoring_failed: bool = False
    means: dict[str, float | None] | None = None  # Worked out only on request, since it loads every metric.


def outline(side: Side, with_means: bool) -> Outline:
    key = choose_key([side]).fields
    cases = group_cases(side, key)
    measures = [measure for measure in find_measures([side]).values() if not measure.categorical]
    wanted = [measure for measure in measures if with_means or measure == PASSES]
    means = {measure.name: _mean(side, key, measure) for measure in wanted}
    return Outline(
        key=key,
        cases=len(cases),
        cases_digest=int(mixed(cases.digests).sum(dtype=np.uint64)),
        pass_rate=means.get(PASSES.name),
        constants=_constants(side, key),
        scoring_failed=all_scoring_failed(side),
        means=means if with_means else None,
    )


def _mean(side: Side, key: tuple[str, ...], measure: Measure) -> float | None:
    return whole_spread(side, key, measure, False, lambda: case_values(side, group_cases(side, key), measure)).mean


def _constants(side: Side, key: tuple[str, ...]) -> dict[str, Any]:
    fields = [field for field in side.roles.fields("metadata") if field not in key]
    values = field_values(side.table.items([0]), side.profile.folded) if fields else {}
    return {field: shortened(values[field][0]) for field in fields if field in values}


def shortened(value: Any) -> Any:
    """A long value's start and a hash of it all, so that two long values still compare as they should."""
    if len(dumps(value)) <= _LONGEST_CONSTANT:
        return value
    text = canonical_text(value)
    return text if len(text) <= _LONGEST_CONSTANT else f"{text[:_LONGEST_CONSTANT]}…~{xxh3_64_hexdigest(text.encode())}"


def all_scoring_failed(side: Side) -> bool:
    """Whether the run has items and was meant to score them, and has no result for any."""

    def find() -> bool:
        if (side.mishaps() != Mishap.NONE).all():
            return True
        if side.verdict_fields and not np.isnan(side.verdicts()).all():
            return False
        scores = [name for name, metric in side.roles.metrics.items() if metric.kind == "quality"]
        if not scores and not side.verdict_fields:
            return False
        ran = side.mishaps() == Mishap.NONE
        for field in scores:
            is_graded = side.roles.metrics[field].categorical
            if (ran & (side.table.column(field).present() if is_graded else ~np.isnan(side.numbers(field)))).any():
                return False
        return True

    return side.table.count > 0 and side.remember("scoring failed", find)
