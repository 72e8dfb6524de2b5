"""Packs a comparison and its items, to be read without the runs."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np
from msgspec.structs import asdict

from rundelta.analysis.pages.opened_case import CaseOpener
from rundelta.analysis.pages.rows import every_trial, flattened, pair_rows
from rundelta.analysis.pages.selection import Selection, select
from rundelta.analysis.pair.comparison import Comparison, PairStatus
from rundelta.analysis.pair.findings import move_counts
from rundelta.analysis.pair.movement import Move
from rundelta.model.columns.column import Indices
from rundelta.model.jsontext import encoded
from rundelta.model.limits import MB
from rundelta.queries.compare.explanation import held_groups
from rundelta.queries.compare.opening import OpenComparison, open_comparison
from rundelta.queries.compare.summary import summarise
from rundelta.queries.context import Context, Links
from rundelta.queries.parameters import SnapshotQuery
from rundelta.queries.runs.descriptions import describe_fields
from rundelta.replies.summary import SharedComparison, SharedPair, Summary

MOST_PAIRS = 10_000
# A few cases too large to fit are passed over. After this many, there is taken to be no room left.
_MOST_PASSED_OVER = 20
_BY_IMPORTANCE = ("REGRESSED", "FIXED", "UNSCORED", "FLAKY", "REMOVED", "ADDED", "CHANGED", "PENDING", "UNCHANGED")
_RANKS = np.array([_BY_IMPORTANCE.index(status.name) for status in PairStatus], np.int8)


def share_comparison(context: Context, baseline: str, candidate: str, query: SnapshotQuery) -> SharedComparison:
    """Give the comparison with its items, as a share link carries it.

    It holds at most 10,000 pairs, within the size limit of a page.
    """
    with open_comparison(context, baseline, candidate, query) as opened:
        return pack(opened, (), query.flat)


def pack(opened: OpenComparison, statuses: tuple[PairStatus, ...], flat: bool = True) -> SharedComparison:
    """At most MOST_PAIRS pairs, in no more than a page's size limit."""
    # Whoever reads it has no use for this service's address, and need not learn it.
    summary = summarise(replace(opened, context=replace(opened.context, links=Links(""))))
    if summary.status != "compared":
        return SharedComparison(1, summary, opened.kept, {}, [], [], [], [], flat, 0)
    comparison = opened.compared()
    pairs = select(comparison, Selection(statuses, conditions=opened.conditions))
    places = _most_important(comparison, pairs, summary)
    metrics = list(comparison.numeric_metrics)
    opener = CaseOpener(comparison)
    held: dict[int, SharedPair] = {}
    room, passed_over = opened.context.service.config.limits.max_page_mb * MB, 0
    for place, row in zip(places.tolist(), _rows(comparison, pairs[places], metrics, room), strict=True):
        row = flattened(comparison, row) if row and flat else row
        size = len(encoded(row))
        if row and flat and size <= room:  # Aligning long conversations is slow, so only if the case may fit.
            row = _guided(opener, int(pairs[place]), row)
            size = len(encoded(row)) if row.guide else size
        if row and size <= room:
            held[place], room = row, room - size
        elif (passed_over := passed_over + 1) == _MOST_PASSED_OVER:
            break
    total = len(select(comparison, Selection(conditions=opened.conditions)))
    rows = [held[place] for place in sorted(held)]
    fields = describe_fields(comparison)
    roles, brief = {field.name: field.role for field in fields}, [field.name for field in fields if field.brief]
    groups = held_groups(comparison, summary, pairs[sorted(held)])
    ignored = comparison.ignored
    return SharedComparison(1, summary, opened.kept, roles, ignored, metrics, rows, brief, flat, total, groups)


def _guided(opener: CaseOpener, pair: int, row: SharedPair) -> SharedPair:
    lone = ([] if item is None else [item] for item in (row.baseline, row.candidate))
    trials = (row.items.baseline, row.items.candidate) if row.items else tuple(lone)
    return msgspec.structs.replace(row, guide=opener.guide(pair, trials))


def _most_important(comparison: Comparison, pairs: Indices, summary: Summary) -> Indices:
    """Offsets in `pairs`: first the cases that the summary lists, so that each of them opens."""
    listed = [comparison.find(finding.dataset_item_id) for finding in summary.regressions + summary.fixes]
    ranks = _RANKS[comparison.statuses()[pairs]]
    ranks[np.isin(pairs, [pair for pair in listed if pair is not None])] = -1
    return np.argsort(ranks, kind="stable")[:MOST_PAIRS]


def _rows(comparison: Comparison, pairs: Indices, metrics: list[str], room: float) -> Iterator[SharedPair | None]:
    """None for a case whose trials are far more than there is `room` for."""
    values = np.empty((len(pairs), len(metrics), 2))
    for column, metric in enumerate(metrics):
        for side, by_pair in enumerate(comparison.values(comparison.metrics[metric])):
            values[:, column, side] = by_pair[pairs]
    severities = move_counts(comparison, Move.WORSE)[pairs].tolist()
    for place, row in enumerate(pair_rows(comparison, pairs, longest=room)):
        is_repeated = row.trials and max(row.trials.baseline.total, row.trials.candidate.total) > 1
        trials = every_trial(comparison, int(pairs[place]), 2 * room) if is_repeated else None
        shared = SharedPair(**asdict(row), items=trials, values=values[place].tolist(), severity=severities[place])
        yield None if is_repeated and trials is None else shared
