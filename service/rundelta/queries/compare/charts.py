"""The numbers behind a chart of baseline against candidate."""

from typing import Annotated

import numpy as np

from rundelta.analysis.pages.rows import STATUS_NAMES
from rundelta.analysis.pages.selection import Selection, select
from rundelta.model.field_paths import resolve
from rundelta.queries.compare.opening import open_comparison
from rundelta.queries.context import Context
from rundelta.queries.parameters import CompareQuery
from rundelta.replies.charts import CaseValue, CaseValues
from rundelta.replies.describe import doc


class ValuesQuery(CompareQuery, frozen=True, kw_only=True):
    metric: Annotated[str, doc("The metric.", "score")]
    sample: Annotated[int, doc("The most cases to give.", 2000, ge=1, le=10_000)] = 2000


def list_values(context: Context, baseline: str, candidate: str, query: ValuesQuery) -> CaseValues:
    with open_comparison(context, baseline, candidate, query) as opened:
        comparison = opened.compared()
        metric = resolve("metric", query.metric, comparison.numeric_metrics)
        before, after = comparison.values(comparison.metrics[metric])
        pairs = select(comparison, Selection(conditions=opened.conditions))
        scored = pairs[(np.isfinite(before) & np.isfinite(after))[pairs]]
        # Not every nth: runs often cycle through their categories, and a stride would keep meeting the same few.
        places = np.random.default_rng(0).choice(len(scored), min(query.sample, len(scored)), replace=False)
        chosen = scored[np.sort(places)]
        statuses = [STATUS_NAMES[status] for status in comparison.statuses()[chosen]]
        values = map(CaseValue, comparison.key_texts(chosen), statuses, before[chosen].tolist(), after[chosen].tolist())
        return CaseValues(metric, list(values), len(scored), opened.complete)
