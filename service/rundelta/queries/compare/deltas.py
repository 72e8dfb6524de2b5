"""A comparison's metrics: their deltas, whole or in slices, and their values."""

import numpy as np

from rundelta.analysis.pages.conditions import is_outcome, sided_field
from rundelta.analysis.pages.rows import STATUS_NAMES
from rundelta.analysis.pages.selection import Selection, select
from rundelta.analysis.pages.slices import slices
from rundelta.analysis.pair.deltas import above_noise, count_statuses, delta_rows
from rundelta.model.field_paths import resolve
from rundelta.queries.compare.opening import open_comparison
from rundelta.queries.context import Context
from rundelta.queries.paging import next_page, open_cursor, within_budget
from rundelta.queries.parameters import DeltasQuery, ValuesQuery
from rundelta.queries.suites.history import noise_floor
from rundelta.replies.deltas import Deltas, Slice, SlicePage
from rundelta.replies.pairs import CaseValue, CaseValues


def list_deltas(context: Context, baseline: str, candidate: str, query: DeltasQuery) -> Deltas | SlicePage:
    """Give each metric's delta, or slice them by a field."""
    query, cursor = open_cursor("/deltas", query, runs=2)
    with open_comparison(context, baseline, candidate, query, cursor) as opened:
        comparison, cursor = opened.compared(), cursor.holding(opened.held, opened.settings, opened.complete)
        rows = above_noise(opened.deltas(), {floor.metric: floor.gap for floor in noise_floor(opened)})
        if not query.by:
            return Deltas(rows, cursor.complete)
        sides, field = sided_field(query.by, comparison.changes.fields)
        total, found = slices(comparison, opened.group, sides, field, slice(cursor.offset, cursor.offset + query.limit))
        tested = opened.may_test and not is_outcome(comparison, field)
        tables = delta_rows(comparison, [pairs for _, pairs in found], tested)
        statuses = comparison.statuses()
        sliced = zip(found, tables, strict=True)
        parts = (Slice(value, len(pairs), count_statuses(statuses[pairs]), table) for (value, pairs), table in sliced)
        page = within_budget(context, parts)
        following = next_page(context, opened.path("/deltas"), query, cursor, len(page), total)
        return SlicePage(rows, cursor.complete, field, page, total, following)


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
