"""Precision, recall and F1 of two classifiers on the same cases, with intervals for the change. See docs/labels.md."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from rundelta.model.columns.column import Floats, Indices
from rundelta.stats.significance import ALPHA

# Each measure is the hits over a mix of how often a class was predicted and how often it was right: its share of the
# first, for precision, recall and F1.
_PREDICTED_PART = np.array([1.0, 0.0, 0.5])[:, None, None]
PRECISION, RECALL, F1 = range(3)
# Imagined cases of each class: whether it is the gold label, and whether each run predicts it. Without them a rare
# class in which nothing flipped would look certain. For recall they give the Bonett-Price interval.
_IMAGINED_GOLD = np.array([1.0, 1.0, 0.0, 0.0])
_IMAGINED_SHARES = np.array([[1.0, 0.0, 1.0, 0.0], [0.0, 1.0, 0.0, 1.0]])


@dataclass(frozen=True)
class Tally:
    """Cases that went alike are one kind. A kind has an entry for its gold label, and one for each that it was given.

    Labels from `classes` up are predictions that name no class.
    """

    classes: int
    cases: Indices  # By kind, as is `gold`.
    gold: Indices
    kinds: Indices  # By entry, as is the rest.
    labels: Indices
    shares: Floats  # For each run, the share of a case's trials that predicted the label.
    clustered: tuple[Indices, Indices] | None = None  # Where cases belong together, each one's cluster and kind.


@dataclass(frozen=True)
class Changes:
    """The first axis is the measure, and the last the class."""

    values: Floats  # Its middle axis is the run. NaN where there is nothing to divide by.
    centres: Floats
    errors: Floats

    def intervals(self, among: int = 1) -> tuple[Floats, Floats]:
        """95% for each, or for `among` of them at once. They always hold the change that was seen."""
        reach = NormalDist().inv_cdf(1 - ALPHA / 2 / among) * self.errors
        seen = self.values[:, 1] - self.values[:, 0]
        low, high = np.minimum(self.centres - reach, seen), np.maximum(self.centres + reach, seen)
        return np.maximum(low, -1), np.minimum(high, 1)


class _Spread:
    """Sums of squares over cases, or over clusters where that gives more."""

    def __init__(self, tally: Tally) -> None:
        self._cases, self._by_cluster = tally.cases, None
        # For each class, how many of its cases a typical cluster holds. Its imagined flips are as large.
        self.bunches = np.ones(tally.classes)
        if tally.clustered is not None:
            self._by_cluster = _sparse(np.ones(len(tally.clustered[0])), *tally.clustered, len(tally.cases))
            every = np.arange(len(tally.cases))
            squares = self.squares(np.ones((1, len(every))), every, tally.gold, tally.classes)[0]
            self.bunches = np.maximum(squares / np.maximum(np.bincount(tally.gold, tally.cases, tally.classes), 1), 1)

    def squares(self, pulls: Floats, kinds: Indices, columns: Indices, width: int) -> Floats:
        """For each row of `pulls`, and each column. A kind has at most one pull in a column."""
        sums = np.array([np.bincount(columns, row**2 * self._cases[kinds], width) for row in pulls], np.float64)
        for row, own in zip(pulls, sums, strict=True) if self._by_cluster is not None else ():
            by_cluster = self._by_cluster @ _sparse(row, kinds, columns, width, len(self._cases))
            np.maximum(own, np.bincount(by_cluster.indices, by_cluster.data**2, width), out=own)
        return sums


def _sparse(values: Floats, rows: Indices, columns: Indices, width: int, height: int = 0) -> Any:
    from scipy.sparse import csr_array

    return csr_array((values, (rows, columns)), (height or int(rows.max()) + 1, width))


def class_changes(tally: Tally) -> tuple[Indices, Changes, Changes]:
    """Each class's cases, its changes, and those of the macro average over the classes that have cases."""
    count, is_class = tally.classes, tally.labels < tally.classes
    kinds, labels, shares = tally.kinds[is_class], tally.labels[is_class], tally.shares[:, is_class]
    weights = tally.cases[kinds]

    def by_class(values: Floats) -> Floats:
        rows = values.reshape(-1, len(labels)) * weights
        sums = np.array([np.bincount(labels, row, count) for row in rows], np.float64)
        return sums.reshape(*values.shape[:-1], count)

    spread = _Spread(tally)
    hit, size = _terms(tally.gold[kinds] == labels, shares)
    hits, sizes = by_class(hit), by_class(size)
    imagined_hit, imagined_size = (t[..., None] * spread.bunches for t in _terms(_IMAGINED_GOLD, _IMAGINED_SHARES))
    padded_sizes = sizes + imagined_size.sum(axis=2)
    padded = (hits + imagined_hit.sum(axis=1)) / padded_sizes
    # The delta method: a case's pull on a ratio is its own hit less its due, over the whole size.
    pulls = _change((hit - padded[..., labels] * size) / padded_sizes[..., labels])
    imagined = (_change((imagined_hit - padded[:, :, None] * imagined_size) / padded_sizes[:, :, None]) ** 2).sum(1)
    with np.errstate(invalid="ignore"):
        values = hits / sizes
    each = Changes(values, _change(padded), np.sqrt(spread.squares(pulls, kinds, labels, count) + imagined))

    # Imagined cases in every class would drag the average towards no change, so it takes the jackknife's variance.
    # To that it adds theirs for two classes as rare as the rarest, which stands for flips that were not seen.
    support = np.bincount(tally.gold, tally.cases, count).astype(np.int64)
    is_averaged, known = support > 0, np.nan_to_num(values)
    averaged, rest = int(is_averaged.sum()), sizes[..., labels] - size
    without = np.divide(hits[..., labels] - hit, rest, out=np.zeros_like(rest), where=rest > 1e-9)
    lost = _change(known[..., labels] - without) * is_averaged[labels]
    by_kind = np.array([np.bincount(kinds, row, len(tally.cases)) for row in lost], np.float64)
    every = np.arange(len(tally.cases))
    variance = spread.squares(by_kind, every, np.zeros_like(every), 1)[:, 0]
    variance += 2 * imagined[:, is_averaged].max(axis=1)
    macro = known[..., is_averaged].mean(axis=2, keepdims=True)
    return support, each, Changes(macro, _change(macro), np.sqrt(variance)[:, None] / averaged)


def _terms(is_gold: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """What a case adds above the line, by run, and below it, by measure and run."""
    return is_gold * shares, _PREDICTED_PART * shares + (1 - _PREDICTED_PART) * is_gold


def _change(by_run: Floats) -> Floats:
    moved: Floats = by_run[:, 1] - by_run[:, 0]
    return moved
