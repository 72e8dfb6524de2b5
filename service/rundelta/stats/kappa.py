"""Cohen's kappa of two raters, with a 95% interval. See docs/labels.md."""

import math
from statistics import NormalDist

import numpy as np

from rundelta.model.columns.column import Floats, Indices
from rundelta.stats.significance import ALPHA

# Less where they stand at the two ends of a scale, since one dispute that wide weighs as much as many.
_IMAGINED_WEIGHT, _AT_THE_ENDS = 0.75, 0.35


def cohens_kappa(ratings: Floats, cases: Indices, is_ordinal: bool) -> tuple[float, tuple[float, float]] | None:
    """None if both raters gave one and the same rating throughout.

    `ratings` has a row for each rater: numbers if they are ordinal, which gives quadratic weights, and else codes from
    0. Ratings with one number in `cases` are not taken as independent.
    """
    low, high = float(ratings.min()), float(ratings.max())
    if low == high:
        return None
    if is_ordinal:
        ratings = (ratings / 2 - low / 2) / (high / 2 - low / 2)  # So that no square overflows.
        one, other = 0, 1
    else:
        one, other = np.argsort(-np.bincount(ratings.astype(np.int64).ravel()), kind="stable")[:2]
    # So that a typical cluster of ratings weighs as much as one case, imagined or not.
    sizes = np.bincount(cases)
    weights = np.full(len(cases), len(cases) / float(sizes @ sizes))
    kappa, error = _estimate(ratings, weights, weights, cases, is_ordinal)
    # A small sample may show no dispute, or no agreement on a rare rating, and then has no spread to go by. So the
    # interval also covers what four imagined cases would make of it: two that agree and two that do not.
    imagined = np.full(4, _AT_THE_ENDS if is_ordinal else _IMAGINED_WEIGHT)
    padded, padded_error = _estimate(
        np.hstack([ratings, [[one, other, one, other], [one, other, other, one]]]),
        np.append(weights, imagined),
        np.append(weights, np.sqrt(imagined)),
        np.append(cases, cases.max() + 1 + np.arange(4)),
        is_ordinal,
    )
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    ends = kappa - z * error, kappa + z * error, padded - z * padded_error, padded + z * padded_error
    return kappa, (max(-1.0, min(ends)), min(1.0, max(ends)))


def _estimate(
    ratings: Floats, weights: Floats, spreads: Floats, cases: Indices, is_ordinal: bool
) -> tuple[float, float]:
    """Kappa, and its standard error by the delta method. `spreads` are the ratings' weights in that error."""
    shares = weights / weights.sum()
    # How far each rating is from its partner, and on average from all of the other rater's.
    if is_ordinal:
        apart = (ratings[0] - ratings[1]) ** 2
        means = (ratings @ shares)[:, None]
        by_chance = (ratings - means[::-1]) ** 2 + ((ratings - means) ** 2 @ shares)[::-1, None]
    else:
        codes = ratings.astype(np.int64)
        apart = codes[0] != codes[1]
        usage = [np.bincount(each, shares, int(codes.max()) + 1) for each in codes]
        by_chance = 1 - np.array([usage[1][codes[0]], usage[0][codes[1]]])
    seen, expected = float(apart @ shares), float(by_chance[0] @ shares)
    pulls = (apart - seen - seen / expected * (by_chance.sum(axis=0) - 2 * expected)) / expected
    variance = float((np.bincount(cases, pulls * spreads) ** 2).sum())
    return round(1 - seen / expected, 14) + 0.0, math.sqrt(variance) / float(weights.sum())
