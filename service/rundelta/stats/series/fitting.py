"""Fits one series with levels joined by steps and slides: forward selection by least squares, under AR(1) noise."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rundelta.model.columns.column import Floats, Indices
from rundelta.stats.distributions import t_quantile

_SHORTEST_SLIDE = 8
# In units of twice the log likelihood. Without it, noise would often make a step look like a short slide.
_SLIDE_HANDICAP = 4.0
# A rise that is later undone explains little until both ends are in the fit.
_LOOK_AHEAD = 2
_MOST_CHANGES = 40


class Ramp(NamedTuple):
    """The first place that has moved, and the first that has moved all the way. They are one for a step."""

    first: int
    last: int


class Fit(NamedTuple):
    cost: float  # Less is better: minus twice the log likelihood, plus what each change had to gain.
    misfit: float  # The same without the changes' price.
    ramps: list[Ramp]


@lru_cache(256)
def _ramps(count: int) -> tuple[Indices, Indices]:
    """Every step, and slides on a grid that is as fine as their length calls for."""
    found, width = {(place, place) for place in range(1, count)}, float(_SHORTEST_SLIDE)
    while width < 1.3 * (count - 1) and count > _SHORTEST_SLIDE:
        length = min(round(width), count - 1)
        found |= {(at, at + length - 1) for at in (*range(1, count - length, length // 6), count - length)}
        width *= 1.3
    first, last = np.array(sorted(found)).T
    return first, last


def shapes(count: int, first: Indices, last: Indices) -> Floats:
    """A row for each ramp, going from 0 to 1."""
    rows: Floats = np.clip((np.arange(1, count + 1) - first[:, None]) / (last - first + 1)[:, None], 0, 1)
    return rows


def _whitened(values: Floats, scale: Floats, memory: float) -> Floats:
    """Prais and Winsten's transform, after which the noise is independent and of one size."""
    scaled = values * scale
    return np.concatenate([scaled[..., :1] * math.sqrt(1 - memory**2), scaled[..., 1:] - memory * scaled[..., :-1]], -1)


@lru_cache(256)
def _squared_lengths(scale: bytes, memory: float) -> Floats:
    scales = np.frombuffer(scale)
    lengths: Floats = (_whitened(shapes(len(scales), *_ramps(len(scales))), scales, memory) ** 2).sum(axis=1)
    return lengths


@lru_cache(4096)
def _price(count: int, changes: int, alpha: float) -> float:
    """What one more change must gain: the t-test's bar, with Bonferroni's factor for the places that it could be."""
    freedom = count - changes - 1
    bar = t_quantile(freedom, alpha / (2 * max(1, count - 3)))
    return (count - 1) * math.log1p(bar**2 / freedom)


class Search:
    def __init__(self, values: Floats, scale: Floats, grain: float, memory: float, hold: int, alpha: float) -> None:
        """`scale` is one over each value's noise, `memory` the noise's autocorrelation, `hold` the shortest level.

        A series with no change gets one with a chance of at most `alpha`.
        """
        self._alpha = alpha
        self._count, self._scale, self._memory, self._hold = len(values), scale, memory, hold
        self._first, self._last = _ramps(len(values))
        self._widths = self._last - self._first + 1
        self._values = _whitened(values, scale, memory)
        self._lengths = _squared_lengths(scale.tobytes(), memory)
        # Rounded values may agree by luck, so one flip of their last digit is always reckoned with.
        self._least = grain**2 + 1e-18 * len(values)
        self._determinant = -math.log(1 - memory**2)

    def best(self, slides: bool = True) -> Fit:
        chosen: list[int] = []
        misfit, misfits = self._options(chosen, slides)
        best, in_vain = Fit(misfit, misfit, []), 0
        while len(chosen) < _MOST_CHANGES and np.isfinite(misfits.min()):
            chosen = [*chosen, int(misfits.argmin())]
            misfit, in_vain = float(misfits.min()), in_vain + 1
            if len(chosen) > 1 and misfit + self._prices(len(chosen) - 1) < best.cost:
                chosen, misfit = self._revised(chosen, slides)
            if (cost := misfit + self._prices(len(chosen))) < best.cost - 1e-6:
                ramps = sorted(Ramp(int(self._first[each]), int(self._last[each])) for each in chosen)
                best, in_vain = Fit(cost, misfit, ramps), 0
            if in_vain == _LOOK_AHEAD:
                break
            misfits = self._options(chosen, slides)[1]
        return best

    def _prices(self, changes: int) -> float:
        return sum(_price(self._count, each + 1, self._alpha) for each in range(changes))

    def _revised(self, chosen: list[int], slides: bool) -> tuple[list[int], float]:
        """Each pick was made without the later ones. It may now belong elsewhere, or explain nothing."""
        for _ in range(len(chosen)):
            without, misfits = self._options(chosen[1:], slides)
            if without - misfits.min() < _price(self._count, len(chosen), self._alpha) / 2:
                chosen, misfit = chosen[1:], without
            else:
                chosen, misfit = [*chosen[1:], int(misfits.argmin())], float(misfits.min())
        return chosen, misfit

    def _options(self, chosen: Sequence[int], slides: bool) -> tuple[float, Floats]:
        """The misfit with these ramps, and with each possible one added to them."""
        first, last, count = self._first, self._last, self._count
        rows = shapes(count, np.array([0, *first[chosen]]), np.array([0, *last[chosen]]))
        white = _whitened(rows, self._scale, self._memory)
        basis = np.linalg.qr(white.T)[0].T if chosen else white / np.linalg.norm(white)
        residuals = self._values - (basis @ self._values) @ basis
        products = self._products(np.vstack([residuals, basis]))
        unexplained = np.maximum(self._lengths - (products[1:] ** 2).sum(axis=0), 1e-9)
        total = float(residuals @ residuals)
        left = np.maximum(total - products[0] ** 2 / unexplained, 0)
        is_slide = self._widths > 1
        is_open = np.where(is_slide, slides, (first >= self._hold) & (first <= count - self._hold))
        for each in chosen:
            gap = np.where(is_slide | is_slide[each], 1, self._hold)
            is_open &= (first >= last[each] + gap) | (last <= first[each] - gap)
        extra = self._determinant + _SLIDE_HANDICAP * int(is_slide[chosen].sum())
        misfits = (count - 1) * np.log(left + self._least) + extra + _SLIDE_HANDICAP * is_slide
        return (count - 1) * math.log(total + self._least) + extra, np.where(is_open, misfits, np.inf)

    def _products(self, white: Floats) -> Floats:
        """Each row's product with every whitened ramp. A ramp is a mean of steps, so two running sums give all."""
        back = white.copy()
        back[:, 0] *= math.sqrt(1 - self._memory**2)
        back[:, :-1] -= self._memory * white[:, 1:]
        steps = (back * self._scale)[:, ::-1].cumsum(axis=1)[:, ::-1].cumsum(axis=1)
        products: Floats = (steps[:, self._last] - steps[:, self._first - 1]) / self._widths
        return products
