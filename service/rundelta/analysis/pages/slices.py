"""Splits a comparison's pairs by the value of one field."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rundelta.analysis.pair.comparison import Comparison, Subset
from rundelta.meaning.configuration import shortened
from rundelta.meaning.fields.flatten import field_values
from rundelta.model.columns.column import Indices


def slices(
    comparison: Comparison, group: Subset, sides: Sequence[int], field: str, page: slice
) -> tuple[Indices, list[tuple[Any, Indices]]]:
    """Every slice's size, and for those on the page their value and pairs, the largest first.

    A pair goes by its first trial's value in the last of `sides` that has one.
    """
    pairs = np.arange(len(comparison))[group]
    digests = np.zeros(len(pairs), np.uint64)
    source = np.zeros(len(pairs), np.int8)
    for side in sides:
        column = comparison.runs[side].table.column(field).take(comparison.cases[side].first)
        own = comparison.by_pair(side, column.digests(), 0)[pairs]
        digests[own != 0], source[own != 0] = own[own != 0], side
    order = np.argsort(digests, kind="stable")
    _, starts, sizes = np.unique(digests[order], return_index=True, return_counts=True)
    found = []
    for place in np.argsort(-sizes, kind="stable")[page].tolist():
        members = order[starts[place] : starts[place] + sizes[place]]
        value = _value(comparison, int(source[members[0]]), pairs[members[:1]], field) if digests[members[0]] else None
        found.append((value, pairs[members]))
    return sizes, found


def _value(comparison: Comparison, side: int, pair: Indices, field: str) -> Any:
    table = comparison.runs[side].table
    items = table.items(comparison.positions(side, pair).tolist())
    return shortened(field_values(items, table.profile.folded, [field])[field][0])
