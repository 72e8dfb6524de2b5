"""A comparison's metrics: their deltas, whole or in slices, and their values."""

import numpy as np

from rundelta.analysis.pages.conditions import is_outcome, sided_field
from rundelta.analysis.pages.rows import STATUS_NAMES
from rundelta.analysis.pages.selection import Selection, select
from rundelta.analysis.pages.slices import slices
from rundelta.analysis.pair.deltas import Noise, above_noise, count_statuses, delta_rows
from rundelta.model.field_paths import resolve
from rundelta.queries.compare.opening import OpenComparison, open_comparison
from rundelta.queries.context import Context
from rundelta.queries.paging import next_page, open_cursor, within_budget
from rundelta.queries.parameters import DeltasQuery, ValuesQuery
from rundelta.queries.suites.history import earlier_runs, usual_noise
from rundelta.replies.deltas import Deltas, Slice, SlicePage
from rundelta.replies.pairs import CaseValue, CaseValues
from rundelta.stats.significance import MIN_CHANGED


def list_deltas(context: Context, baseline: str, candidate: str, query: DeltasQuery) -> Deltas | SlicePage:
    """Give each metric's delta, or slice them by a field."""
    query, cursor = open_cursor("/deltas", query, runs=2)
    with open_comparison(context, baseline, candidate, query, cursor) as opened:
        opened.compared()
        cursor = cursor.holding(opened.held, opened.settings, opened.complete)
        _, noise = usual_noise(opened, earlier_runs(opened))
        rows = above_noise(opened.deltas(), noise)
        if not query.by:
            return Deltas(rows, cursor.complete)
        field, total, parts = sliced(opened, query.by, noise, slice(cursor.offset, cursor.offset + query.limit))
        page = within_budget(context, parts)
        following = next_page(context, opened.path("/deltas"), query, cursor, len(page), total)
        return SlicePage(rows, cursor.complete, field, page, total, following)


def sliced(opened: OpenComparison, by: str, noise: Noise, page: slice) -> tuple[str, int, list[Slice]]:
    """The field, how many slices it gives, and those on the page."""
    comparison = opened.compared()
    sides, field = sided_field(by, comparison.changes.fields)
    sizes, found = slices(comparison, opened.group, sides, field, page)
    tested = opened.may_test and not is_outcome(comparison, field)
    # A smaller slice can give no signal, so it costs the others nothing.
    count = max(1, int((sizes >= MIN_CHANGED).sum()))
    tables = delta_rows(comparison, [pairs for _, pairs in found], tested, count)
    statuses, drift = comparison.statuses(), Noise(drifts=noise.drifts)  # A gap between whole runs is no slice's.
    parts = [
        Slice(value, len(pairs), count_statuses(statuses[pairs]), above_noise(table, drift, count))
        for (value, pairs), table in zip(found, tables, strict=True)
    ]
    return field, len(sizes), parts


def list_values(context: Context, baseline: str, candidate: str, query: ValuesQuery) -> CaseValues:
    """Give each case's value in one metric on both sides, for a chart."""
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
