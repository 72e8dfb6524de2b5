"""Tells what broke from what only flips. Rows are cases and columns are times; a value is the share that passed."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rundelta.model.columns.column import Flags, Indices
from rundelta.stats.distributions import binomials_at_least

Shares = NDArray[np.float32]

RECENT = 30  # How many of a case's results are weighed: its latest, and those on each side of a step.
_ORDERLY = 0.01  # The chance, at most, that a flaky case flips as seldom as one that is said to have stepped.
_ORDERS = 15  # One flip is a step if its passes and failures could have come in this many orders.
_STRAY = 0.15  # The share of a steady stretch that may go the other way.
_FEW_REPEATS = 5
_TOGETHER = 0.05  # Cases that flip at one repeat are no noise if it would send so many there less often than this.
_SETTLED = 10
_LOPSIDED = 0.001
_CELLS_AT_ONCE = 1 << 20


class State(IntEnum):
    BROKEN = 0
    FAILING = 1
    FLAKY = 2
    FIXED = 3
    PASSING = 4
    MEASURED = 5  # It has a number in place of a verdict, and that has not stepped.
    UNSCORED = 6


@dataclass(frozen=True)
class Judgement:
    """A value for each case."""

    states: NDArray[np.uint8]
    since: Indices  # The column where its state began.
    flips: Indices  # Among its recent results.
    recent: Indices  # How many results those are.
    streak: Indices  # How many of its latest results are the same.

    @classmethod
    def of_unchanged(cls, known: Flags, state: State) -> "Judgement":
        counts = known.sum(axis=1)
        states = np.where(counts > 0, state, State.UNSCORED).astype(np.uint8)
        return cls(states, known.argmax(axis=1), np.zeros_like(counts), np.minimum(counts, RECENT), counts)


def judge(shares: Shares, groups: Sequence[int], setups: Sequence[int], labelled: Collection[int] = ()) -> Judgement:
    """Columns with one number in `groups` are repeats. Those that differ in `setups` are meant to give other results.

    The `labelled` groups are declared repeats, and the others only look so. NaN is no result, and is passed over.
    """
    found = Judgement.of_unchanged(~np.isnan(shares), State.PASSING)
    low, high = np.fmin.reduce(shares, axis=1, initial=1), np.fmax.reduce(shares, axis=1, initial=0)
    found.states[low < 1] = State.FAILING
    mixed = np.flatnonzero((low < 1) & (high > 0))
    if len(mixed):
        columns = _Columns(shares[mixed], groups, setups)
        noise = _noise_of_repeats(shares[mixed], np.array(groups), columns.repeated, labelled)
        pieces = 1 + len(mixed) * shares.shape[1] // _CELLS_AT_ONCE
        for rows, own in zip(np.array_split(mixed, pieces), np.array_split(noise, pieces), strict=True):
            for whole, part in zip(vars(found).values(), _judge_mixed(shares[rows], own, columns), strict=True):
                whole[rows] = part
    return found


class _Columns:
    """What all the cases together say of each time."""

    def __init__(self, shares: Shares, groups: Sequence[int], setups: Sequence[int]) -> None:
        places, self.setups = np.arange(len(groups)), np.array(setups)
        latest: dict[int, int] = {}
        self.repeated = places.copy()  # The last column that each one repeats, or itself.
        for place, group in enumerate(groups):
            self.repeated[place], latest[group] = latest.get(group, place), place
        filled = np.maximum.accumulate(np.where(np.isnan(shares).all(axis=0), 0, places))
        self.shifts = _lopsided(shares - shares[:, np.append(0, filled[:-1])])
        # Whatever they record, runs are no repeats if their cases went one way together.
        self.repeated = np.where(_lopsided(shares - shares[:, self.repeated]) == 0, self.repeated, places)


def _lopsided(moves: Shares) -> Indices:
    """For each column, 1 or -1 if more of its cases went that way than a sign test puts down to chance."""
    up, down = (moves > 0.5).sum(axis=0), (moves < -0.5).sum(axis=0)
    return np.where(2 * binomials_at_least(np.maximum(up, down), up + down, 0.5) < _LOPSIDED, np.sign(up - down), 0)


def _noise_of_repeats(shares: Shares, groups: Indices, repeated: Indices, labelled: Collection[int]) -> Flags:
    """The results that differ from the repeat before by chance, where repeats are too few for a case to show it alone.

    People edit code and prompts and record only the model, so one flip that holds is noise only among other noise.
    """
    noise, sizes = np.zeros(shares.shape, np.bool_), np.bincount(groups)
    for group in np.flatnonzero((sizes > 1) & (sizes <= _FEW_REPEATS)).tolist():
        own = np.flatnonzero(groups == group)
        moves = np.nan_to_num(np.floor(shares[:, own] + 0.5) - np.floor(shares[:, repeated[own]] + 0.5))
        flips = np.count_nonzero(moves, axis=1)
        is_noise = (flips > 1)[:, None] | (group in labelled)
        ways = np.array([moves == 1, moves == -1])
        once = ways[:, flips == 1].sum(axis=1)  # By way and by repeat, the cases whose only flip that is.
        is_scattered = once.any(axis=1).all() and np.count_nonzero(once) > 2
        if is_scattered or np.count_nonzero(flips > 1) > 1:
            # Noise gives a case's results in any order, and just one of those orders is this flip.
            chances = [1 / math.comb(len(own), max(1, place)) for place in range(len(own))]
            is_usual = binomials_at_least(once, np.count_nonzero(flips), chances) >= _TOGETHER
            is_noise = is_noise | (ways & is_usual[:, None]).any(axis=0)
        noise[:, own] = is_noise & (moves != 0)
    return noise


def _judge_mixed(shares: Shares, noise: Flags, columns: _Columns) -> tuple[Indices, ...]:
    # From here on each row holds its results newest first, without gaps.
    width, rows = shares.shape[1], np.arange(len(shares))
    order = width - 1 - np.argsort(np.isnan(shares[:, ::-1]), axis=1, kind="stable")
    values, repeated = shares[rows[:, None], order], shares[rows[:, None], columns.repeated[order]]
    known, age = ~np.isnan(values), np.arange(width)
    counts, passes = known.sum(axis=1), values >= 0.5
    strays = np.abs(values - passes[:, :1])  # From the newest result.
    streak = np.maximum(1, (np.append(strays, np.ones((len(rows), 1)), axis=1) != 0).argmax(axis=1))

    # A flip is marked at the newer of its two results.
    flips = known & (age < counts[:, None] - 1) & (passes != np.roll(passes, -1, axis=1))
    is_repeat = (columns.repeated[order] != order) & ~np.isnan(repeated) & known
    differs = is_repeat & ((repeated >= 0.5) != passes)
    with_others = flips & (columns.shifts[order] == np.where(passes, 1, -1))
    # Neither a flip along with many others, nor one back to what this configuration gave before, is the case's own.
    own = flips & ~with_others & ~(is_repeat & ~differs)
    split = (values > 0) & (values < 1)

    after, is_steady = _stretch(strays, np.zeros_like(counts))
    before, was_steady = _stretch(1 - strays, after)
    near = known & (np.abs(age - after[:, None] + 0.5) < RECENT)
    is_step = is_steady & was_steady & (before > 0)
    is_shared = with_others[rows, after - 1] & ~((own | split) & near).any(axis=1)
    weighed = np.flatnonzero(is_step & ~is_shared)
    tallies = ((flags & near)[weighed].sum(axis=1).tolist() for flags in (passes, ~passes, flips))
    is_step[weighed] = (after[weighed] > 1) & np.array(list(map(_is_orderly, *tallies)), np.bool_)

    # What came before a step says nothing of the case as it is now.
    recent = known & (age < RECENT)
    present = recent & (age < np.where(is_step, after - 1, width)[:, None])
    is_meant = columns.setups[order] != columns.setups[np.roll(order, -1, axis=1)]
    flipped = (own & present).sum(axis=1) - (own & present & is_meant).sum(axis=1) / 2
    is_flaky = (
        (flipped > 2)
        | ((flipped == 2) & ~(own & is_meant).any(axis=1) & (counts < _SETTLED) & ~is_step)
        | (split & present).any(axis=1)
        | (differs & present & ((flipped > 1)[:, None] | noise[rows[:, None], order])).any(axis=1)
    )
    earlier = known & (age >= streak[:, None]) & (age < streak[:, None] + RECENT)
    usual = 1 - np.where(earlier, strays, 0).sum(axis=1) / np.maximum(1, earlier.sum(axis=1))
    is_flaky &= (streak < _SETTLED) | (usual**streak > _ORDERLY / 2)

    is_passing = passes[:, 0]
    states = np.select(
        [is_step & ~is_passing, is_flaky, is_step, is_passing],
        [State.BROKEN, State.FLAKY, State.FIXED, State.PASSING],
        State.FAILING,
    )
    unrest = (flips | split) & (age < np.where(is_step, after - 1, width)[:, None])
    began = np.select(
        [states == State.FLAKY, is_step], [width - 1 - unrest[:, ::-1].argmax(axis=1), after - 1], streak - 1
    )
    counted = flips & (age < RECENT - 1)
    return states, order[rows, began], counted.sum(axis=1), recent.sum(axis=1), streak


def _stretch(strays: Shares, start: Indices) -> tuple[Indices, Flags]:
    """How far from `start` the results agree, where a stray undoes three that do, and whether that is steady."""
    age, rows = np.arange(strays.shape[1]), np.arange(len(strays))
    gains = np.where(age < start[:, None], 0, np.nan_to_num(1 - 4 * strays, nan=-1)).cumsum(axis=1)
    end = gains.argmax(axis=1)
    lengths = np.where(gains[rows, end] > 0, end + 1 - start, 0)
    return lengths, gains[rows, end] >= lengths * (1 - 4 * _STRAY)


@lru_cache(1 << 14)
def _is_orderly(passes: int, failures: int, flips: int) -> bool:
    """Wald and Wolfowitz's exact runs test: would these results, shuffled, seldom flip so little?"""
    orders = math.comb(passes + failures, passes)
    if flips <= 1 or not passes or not failures:
        return orders >= _ORDERS
    as_few = sum(
        math.comb(one - 1, count // 2) * math.comb(other - 1, (count - 1) // 2)
        for count in range(1, flips + 1)
        for one, other in ((passes, failures), (failures, passes))
    )
    return as_few <= _ORDERLY * orders
