"""Which pairs a page of /pairs or /diff draws from, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rundelta.analysis.pages.conditions import Condition, matching
from rundelta.analysis.pages.search import search
from rundelta.analysis.pair.comparison import SIDES, Comparison, PairStatus
from rundelta.analysis.pair.findings import move_counts
from rundelta.analysis.pair.movement import Move
from rundelta.model.columns.column import Flags, Indices
from rundelta.model.columns.ordering import order_of_numbers, order_of_texts
from rundelta.model.field_paths import resolve
from rundelta.model.problems import bad_parameter, excerpt
from rundelta.stats.significance import differences


@dataclass(frozen=True)
class Selection:
    statuses: tuple[PairStatus, ...] = ()
    fields: tuple[str, ...] | None = None  # Look only at these.
    conditions: tuple[Condition, ...] = ()
    text: str = ""
    searched: tuple[int, ...] = ()  # How many of each run's items `text` was looked for in.
    sort: str = "position"
    only_changed: bool = False


def changed_fields(comparison: Comparison, fields: Sequence[str] | None) -> dict[str, Flags | None]:
    """The fields whose changes are shown. An ignored one that decided a pair's status is shown for that pair."""
    if fields is not None:
        return dict.fromkeys(fields)
    shown: dict[str, Flags | None] = dict.fromkeys(comparison.compared_fields)
    hidden = [name for m in comparison.deciding for name in (m.field, m.unit_field) if name and name not in shown]
    if hidden:
        decided = comparison.remember("decided", lambda: ~np.isin(comparison.result_moves(), _UNDECIDED))
        shown |= dict.fromkeys(hidden, decided)
    return shown


_KEYS_AT_ONCE = 50_000
_UNDECIDED = (Move.LEVEL, Move.NEITHER_SCORED)


def select(comparison: Comparison, selection: Selection) -> Indices:
    def find() -> Indices:
        order = _order(comparison, selection.sort)
        wanted = _wanted(comparison, selection)
        return order if wanted.all() else order[wanted[order]]

    if selection == Selection(fields=selection.fields):
        return comparison.file_order()
    return comparison.remember(("selection", comparison.awaiting, selection), find)


def field_counts(comparison: Comparison, selection: Selection) -> dict[str, int]:
    def count() -> dict[str, int]:
        wanted = _wanted(comparison, selection)
        counts = {
            field: int(np.count_nonzero(comparison.changes.of(field) & (wanted if only is None else wanted & only)))
            for field, only in changed_fields(comparison, selection.fields).items()
        }
        return {field: count for field, count in counts.items() if count}

    return comparison.remember(("field counts", comparison.awaiting, selection), count)


def _wanted(comparison: Comparison, selection: Selection) -> Flags:
    wanted = matching(comparison, selection.conditions)
    if selection.statuses:
        wanted &= np.isin(comparison.statuses(selection.fields), selection.statuses)
    if selection.text:
        hits = [search(comparison.runs[side], selection.text, 0, selection.searched[side])[0] for side in SIDES]
        wanted &= comparison.any_item(0, hits[0]) | comparison.any_item(1, hits[1])
    if selection.only_changed:
        # A case that one run lacks has no changes, and is listed only if its status was asked for.
        changed = ~comparison.pairing.shared() & bool(selection.statuses)
        for field, only in changed_fields(comparison, selection.fields).items():
            changed |= comparison.changes.of(field) if only is None else comparison.changes.of(field) & only
        wanted &= changed
    return wanted


def _order(comparison: Comparison, sort: str) -> Indices:
    """Ties stay in file order, and pairs with nothing to sort by come last either way."""
    order = comparison.file_order()
    name, sign = sort.removeprefix("-"), -1 if sort.startswith("-") else 1
    if name == "position" or (name == "key" and not comparison.key.fields):
        return order[::sign]
    if name == "key":

        def by_key() -> Indices:
            pieces = np.array_split(order, len(order) // _KEYS_AT_ONCE + 1)
            return order.take(order_of_texts(map(comparison.key_texts, pieces)))

        return comparison.remember("key order", by_key)[::sign]
    if name == "regressions":
        return order.take(order_of_numbers(-sign * move_counts(comparison, Move.WORSE).take(order).astype(np.float64)))
    if name.startswith("delta:"):
        metric = comparison.metrics[resolve("metric", name.removeprefix("delta:"), comparison.numeric_metrics)]
        return order.take(order_of_numbers(sign * differences(*comparison.values(metric)).take(order)))
    raise bad_parameter(
        f'"{excerpt(sort)}" is not a sort order.', "Use position, key, regressions or delta:METRIC, with - to reverse."
    )
