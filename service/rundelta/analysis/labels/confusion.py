"""Both runs' confusion matrices, cut to the classes in which most changed."""

import numpy as np

from rundelta.analysis.labels.conditions import Spelled
from rundelta.analysis.labels.counting import MISSING, OUTSIDE, Counted
from rundelta.analysis.pair.comparison import SIDE_NAMES, SIDES
from rundelta.meaning.labels.classes import Classes
from rundelta.model.columns.column import Indices
from rundelta.replies.labels import Confusion
from rundelta.replies.text.labels import NOT_CLASSES, class_name
from rundelta.stats.classification import Tally

MOST_DRAWN = 12


def confusion(counted: Counted, classes: Classes, golds: Spelled, has_trials: bool) -> Confusion:
    tally, labels = counted.tally, list(classes.names)
    drawn = _most_changed(tally)
    size = len(drawn)
    places = np.full(tally.classes + 2, size)
    places[drawn], places[tally.classes + OUTSIDE], places[tally.classes + MISSING] = (
        np.arange(size),
        size + 1,
        size + 2,
    )
    counts = np.zeros((2, size + 1, size + 3))
    for side in SIDES:
        cells = places[tally.gold[tally.kinds]], places[tally.labels]
        np.add.at(counts[side], cells, tally.shares[side] * tally.cases[tally.kinds])
    counts = counts[:, :size].round(6)
    rows = np.flatnonzero(counts.any(axis=(0, 2))).tolist()
    columns = [column for column in range(size + 3) if column < size or counts[:, :, column].any()]

    own = [labels[code] for code in drawn]
    of_row, of_column = [golds.being(label) for label in own], []
    for name, texts in zip(SIDE_NAMES, counted.predictions, strict=True):
        given = Spelled(f"{name}.{classes.predicted}", texts)
        # Each condition may be met by another trial, so several on one field say nothing of any one.
        outside = None if has_trials else given.being_none_of([*labels, ""])
        of_column.append([*map(given.being, own), None, outside, given.being("")])

    def where(row: int, column: int) -> list[str] | None:
        before, after = counts[:, row, column]
        gold, predicted = of_row[row], of_column[int(after >= before)][column]
        return gold + predicted if gold and predicted is not None and (before or after) else None

    names = [*(class_name(classes.names[label]) for label in own), *NOT_CLASSES]
    before, after = counts[:, rows][:, :, columns].tolist()
    links = [[where(row, column) for column in columns] for row in rows]
    return Confusion([names[row] for row in rows], [names[column] for column in columns], before, after, links)


def _most_changed(tally: Tally) -> Indices:
    """In their own order, the classes of the mistakes that changed most, and then of the commonest."""
    width = tally.classes + 2
    cells, places = np.unique(tally.gold[tally.kinds] * np.int64(width) + tally.labels, return_inverse=True)
    before, after = (np.bincount(places, shares * tally.cases[tally.kinds]) for shares in tally.shares)
    ends = np.array(np.divmod(cells, width))
    ranked = ends[:, np.lexsort((-after.round(6), -abs(after - before).round(6), ends[0] == ends[1]))].T.ravel()
    found, firsts = np.unique(ranked[ranked < tally.classes], return_index=True)
    return np.sort(found[np.argsort(firsts)[:MOST_DRAWN]])
