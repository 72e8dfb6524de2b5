"""Where some series stepped or slid. If none did, the chance of any finding is at most `alpha` for them all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rundelta.model.columns.column import Floats, Indices
from rundelta.stats.series.fitting import Fit, Ramp, Search, shapes

FEWEST_VALUES = 4
# The autocorrelations that are tried for a series that may drift, and how likely each is before any is seen.
_MEMORIES = (0.0, 0.5, 0.8)
_MEMORY_SHARES = np.array([0.5, 0.35, 0.15])
_PRIOR_WEIGHT = 0.3  # In series.
# A few series say little of how much they drift, so the bar for each is set as if there were this many more.
_DOUBT_OF_DRIFT = 2
# In units of twice the log likelihood: what a slide, and each step beyond the first, must fit better by.
_SLIDE_DOUBT = 4
_STEP_DOUBT = 6
_SPIKE = 3.5  # In standard deviations.
_LONGEST_HOLD = 6


@dataclass(frozen=True)
class Series:
    values: Floats  # NaN where there is none.
    grain: float = 0.0  # The least by which two values can differ.
    drifts: bool = False  # Its noise may last from one value to the next, as a machine's load does.
    sizes: Floats | None = None  # How many measurements each value is the mean of.


class Change(NamedTuple):
    """Places in a series. The old level holds from `start`, and the new one from `last` until `end`."""

    start: int
    previous: int  # The last value at the old level.
    first: int  # The first value that has moved.
    last: int  # The first that has moved all the way: the same as `first`, unless it slid.
    end: int
    before: float
    after: float


def grain_of(values: Floats) -> float:
    """The last decimal place that the values use, or 0 if they are not rounded."""
    known = values[np.isfinite(values)][:500]
    scaled = known * 10.0 ** np.arange(7)[:, None]
    is_whole = (np.abs(scaled - scaled.round()) <= 1e-9 * np.minimum(1e3, np.abs(scaled))).all(axis=1)
    return 10.0 ** -int(is_whole.argmax()) if is_whole.any() else 0.0


def find_changes(every: Sequence[Series], alpha: float) -> list[list[Change]]:
    """For each series, its changes in order."""
    moving = {place: _Known(each) for place, each in enumerate(every) if _can_change(each.values)}
    found: list[list[Change]] = [[] for _ in every]
    if not moving:
        return found
    alphas = {place: alpha / (len(moving) + _DOUBT_OF_DRIFT * every[place].drifts) for place in moving}
    spikes = float(np.mean([each.spikes for each in moving.values()]))
    searches = {place: each.searches(max(spikes, each.spikes), alphas[place]) for place, each in moving.items()}
    fits = {place: [search.best() for search in each] for place, each in searches.items()}
    surprise = _memory_surprise([each for each in fits.values() if len(each) > 1])
    for place, each in fits.items():
        memory = int(np.argmin([fit.cost for fit in each] + surprise[: len(each)]))
        found[place] = moving[place].changes(_plainest(each[memory], searches[place][memory]))
    return found


def _can_change(values: Floats) -> bool:
    known = values[np.isfinite(values)]
    return len(known) >= FEWEST_VALUES and known.max() - known.min() > 1e-9 * np.abs(known).max()


def _memory_surprise(fits: list[list[Fit]]) -> Floats:
    """One series can hardly tell drift from a step, and many together can: their shares are estimated by EM."""
    shares = _MEMORY_SHARES
    if len(fits) > 1:
        costs = np.array([[fit.cost for fit in each] for each in fits])
        likelihoods = np.exp((costs.min(axis=1, keepdims=True) - costs) / 2)
        for _ in range(20):
            weights = likelihoods * shares
            shares = (weights / weights.sum(axis=1, keepdims=True)).sum(axis=0) + _PRIOR_WEIGHT * _MEMORY_SHARES
    surprise: Floats = -2 * np.log(shares / shares.sum())
    return surprise


def _plainest(fit: Fit, search: Search) -> list[Ramp]:
    """A few steps one way can pass for a slide, which is cheaper. Once a change is certain, the closer fit wins."""
    if all(ramp.first == ramp.last for ramp in fit.ramps):
        return fit.ramps
    steps = search.best(slides=False)
    is_closer = steps.misfit + _STEP_DOUBT * (len(steps.ramps) - len(fit.ramps)) < fit.misfit + _SLIDE_DOUBT
    return steps.ramps if steps.ramps and is_closer else fit.ramps


class _Known:
    """A series without its gaps, scaled so that no square overflows."""

    def __init__(self, series: Series) -> None:
        self._series = series
        self._places: Indices = np.flatnonzero(np.isfinite(series.values))
        known = series.values[self._places]
        self._middle, self._unit = float(known[0]), float(known.max() - known.min())
        self._values, self._grain = (known - self._middle) / self._unit, series.grain / self._unit
        sizes = np.ones(len(known)) if series.sizes is None else series.sizes[self._places]
        self._scale = np.sqrt(sizes / sizes.max())
        # Two thirds of the moves of normal noise are within 1.37 of its standard deviation.
        moves = np.sort(np.abs(np.diff(self._values)) * np.minimum(self._scale[1:], self._scale[:-1]))
        self._reach = _SPIKE * max(moves[(len(moves) - 1) * 2 // 3] / 1.37, self._grain / 2) / self._scale
        self.spikes = float((self._clipped(2) != self._values).mean())

    def _clipped(self, hold: int) -> Floats:
        """Hampel's filter: what stands out for fewer than `hold` values is drawn in."""
        middles = np.sort(sliding_window_view(self._values, 2 * hold - 1))[:, hold - 1]
        middles = middles[np.clip(np.arange(len(self._values)) - hold + 1, 0, len(middles) - 1)]
        away = self._values - middles
        return np.where(np.abs(away) > self._reach, middles + np.sign(away) * self._reach / 2, self._values)

    def searches(self, spikes: float, alpha: float) -> list[Search]:
        """Where spikes are common, some come in a row by chance, so a level must hold for longer."""
        count = len(self._values)
        hold = math.ceil(math.log(alpha / count) / math.log(min(spikes, 0.5))) if spikes else 2
        hold = max(2, min(hold, _LONGEST_HOLD, count // 2))
        self._values = self._clipped(hold)
        memories = _MEMORIES if self._series.drifts else _MEMORIES[:1]
        return [Search(self._values, self._scale, self._grain, memory, hold, alpha) for memory in memories]

    def changes(self, ramps: list[Ramp]) -> list[Change]:
        if not ramps:
            return []
        first, last = np.array([Ramp(0, 0), *ramps]).T
        rows = shapes(len(self._values), first, last) * self._scale
        levels = np.linalg.lstsq(rows.T, self._values * self._scale)[0].cumsum() * self._unit + self._middle
        places = [*self._places.tolist(), len(self._series.values)]
        ends = [*first[2:], len(self._values)]
        return [
            Change(places[start], places[ramp.first - 1], places[ramp.first], places[ramp.last], places[end], old, new)
            for ramp, start, end, old, new in zip(ramps, last, ends, levels.tolist(), levels[1:].tolist(), strict=False)
        ]
