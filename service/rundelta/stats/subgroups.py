"""Does a group of cases hold more than its share of some event? docs/explaining.md gives the reasons."""

import math

import numpy as np

from rundelta.model.columns.column import Flags, Floats, Indices
from rundelta.stats.distributions import log_gamma, t_cdf

_NEGLIGIBLE = 1e-18


def strengths(sizes: Floats, hits: Floats, totals: Floats, events: Floats) -> Floats:
    """Roughly -log p for many groups at once, and 0 for those with no excess. `sizes` has a column for each stratum."""
    size, total, event, expected = sizes.sum(axis=1), totals.sum(), events.sum(), sizes @ (events / totals)

    def cells(corner: Floats) -> Floats:
        return np.maximum([corner, size - corner, event - corner, total - event - size + corner], 0)

    seen = cells(hits)
    found = (seen * np.log(np.maximum(seen, _NEGLIGIBLE) / np.maximum(cells(expected), _NEGLIGIBLE))).sum(axis=0)
    return np.where(hits > expected + 1e-9, found, 0)


def log_tail(sizes: Floats, hits: float, totals: Floats, events: Floats) -> float:
    """Fisher's exact test within strata, one-sided: the log of the chance of `hits` events or more in the group."""
    expected = float(sizes @ (events / totals))
    if hits <= expected:
        return 0.0
    # Tilted towards what was seen, the terms that matter stay within a float's range however small the chance is.
    size, event, total = sizes.sum(), events.sum(), totals.sum()
    tilt = _log_odds(hits, size, event, total) - _log_odds(expected, size, event, total)
    chances, least, scale = np.ones(1), 0.0, 0.0
    for drawn, held, marked in zip(sizes.tolist(), totals.tolist(), events.tolist(), strict=True):
        counts = np.arange(max(0, drawn + marked - held), min(drawn, marked) + 1)
        logs = _log_choose(marked, counts) + _log_choose(held - marked, drawn - counts) + tilt * counts
        terms = np.exp(logs - logs.max())
        kept = np.flatnonzero(terms > _NEGLIGIBLE)
        chances = np.convolve(chances, terms[kept[0] : kept[-1] + 1])
        least, scale = least + counts[kept[0]], scale + logs.max() - float(_log_choose(held, drawn))
    beyond = least + np.arange(len(chances)) - hits
    tail = float(chances[beyond >= 0] @ np.exp(-tilt * beyond[beyond >= 0]))
    return min(0.0, math.log(max(tail, _NEGLIGIBLE)) + scale - tilt * hits)


def _log_odds(hits: float, size: float, event: float, total: float) -> float:
    return math.log((hits + 0.5) * (total - size - event + hits + 0.5) / (size - hits + 0.5) / (event - hits + 0.5))


def _log_choose(count: float, chosen: Floats | float) -> Floats:
    ways: Floats = log_gamma(count + 1) - log_gamma(chosen + 1) - log_gamma(count - chosen + 1)
    return ways


def signed_ranks(changes: Floats) -> Floats:
    """From -1 to 1, so that no single huge change speaks for a group. Equal sizes share the highest of their ranks."""
    sizes = np.sort(np.abs(changes[changes != 0]))
    ranks: Floats = np.sign(changes) * np.searchsorted(sizes, np.abs(changes), side="right") / max(len(sizes), 1)
    return ranks


def p_of_rise(values: Floats, weights: Floats, inside: Flags, outside: Flags) -> float:
    """Welch's test, one-sided, that the mean inside is above both zero and the mean outside.

    One more case at zero keeps a few equal values from looking certain.
    """
    mean, variance = _mean(np.append(values[inside], 0), np.append(weights[inside], 1))
    rest, rest_variance = _mean(values[outside], weights[outside])
    t = (mean - max(rest, 0)) / math.sqrt(max(variance + rest_variance * (rest > 0), _NEGLIGIBLE))
    return t_cdf(int(np.count_nonzero(inside)), -t)


def _mean(values: Floats, weights: Floats) -> tuple[float, float]:
    shares = weights / weights.sum()
    mean = float(shares @ values)
    return mean, float(np.square(shares * (values - mean)).sum()) * len(values) / max(len(values) - 1, 1)


def likeness(residuals: Floats, clusters: Indices) -> tuple[float, float]:
    """The correlation between two cases of one cluster, and how many standard errors it is from none."""
    sizes, squares = np.bincount(clusters), float(residuals @ residuals)
    couples = float(sizes @ (sizes - 1))
    if not couples or not squares:
        return 0.0, 0.0
    correlation = (np.square(np.bincount(clusters, residuals)).sum() - squares) / couples / (squares / len(residuals))
    return min(max(correlation, 0.0), 1.0), correlation * math.sqrt(couples / 2)


def design_effect(inside: Flags, correlation: float, clusters: Indices) -> float:
    """Moulton's factor: how many cases count as one. It is 1 for a group that cuts across the clusters."""
    centred = inside - inside.mean()
    together = float(np.square(np.bincount(clusters, centred)).sum() / (centred @ centred))
    return 1 + correlation * max(together - 1, 0)


def excess_within(inside: Flags, events: Flags, clusters: Indices) -> float:
    """Mantel and Haenszel's z: the group against the other cases of its own clusters."""
    totals = np.maximum(np.bincount(clusters), 1)
    sizes, marked = np.bincount(clusters, inside), np.bincount(clusters, events)
    variance = (sizes * marked * (totals - sizes) * (totals - marked) / totals**2 / np.maximum(totals - 1, 1)).sum()
    excess = np.count_nonzero(inside & events) - (sizes * marked / totals).sum() - 0.5
    return float(excess / math.sqrt(variance)) if variance else 0.0


def log_tail_by_cluster(inside: Flags, events: Flags, clusters: Indices) -> float:
    """Fisher's test with each cluster as one case. It broke if its rate is at least half the group's."""
    sizes = np.bincount(clusters)
    is_inside = (np.bincount(clusters, inside) > 0)[sizes > 0]
    broke = (np.bincount(clusters, events) >= sizes * events[inside].mean() / 2)[sizes > 0]
    size, total, event = (np.array([float(count)]) for count in (is_inside.sum(), len(broke), broke.sum()))
    return log_tail(size, float((is_inside & broke).sum()), total, event)
