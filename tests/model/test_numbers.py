"""Narrow numbers, and work done in pieces, give to the last bit what whole arrays of floats give."""

import random

import numpy as np
import pytest

from rundelta.analysis.pair.movement import find_moves
from rundelta.analysis.signals import paired_change
from rundelta.model.columns.column import Column, differs
from rundelta.model.columns.encoding import encode
from rundelta.model.columns.numbers import Numbers
from rundelta.model.metrics import Metric, Threshold
from rundelta.model.parallel import PIECE_ROWS, gathered
from rundelta.stats.significance import differences
from rundelta.stats.spread import summarised
from rundelta.store.packing import pack_column, unpack_column

BLOCKS = [
    [None],
    [0, 1, None],
    [127, -127, -128],
    [0.5, -12.7, None],
    [0.001, 32.767, 0.007],
    [2**31 - 1, 3, None],
    [1e-9, 2e-9],
    [0.1 + 0.2, 0.3, 1e300],
    ["0.50", "7", "-0", "7.0", "$3", "n/a", "", "True", "word", str(2**70)],
]


def stored(values):
    return unpack_column(pack_column(encode(values)[0]), len(values))


@pytest.mark.parametrize("seed", range(60))
def test_stored_blocks_of_any_width_join_to_the_same_column(seed):
    rng = random.Random(seed)
    sides = [[rng.choices(rng.choice(BLOCKS), k=20) for _ in range(1 + seed % 3)] for _ in range(2)]
    joined = [Column.join(list(map(stored, blocks))) for blocks in sides]
    whole = [encode([value for block in blocks for value in block])[0] for blocks in sides]
    for ours, plain in zip(joined, whole, strict=True):
        assert ours.kinds.tolist() == plain.kinds.tolist()
        assert ours.digests().tolist() == plain.digests().tolist()
        assert np.array_equal(ours.numbers(), plain.numbers(), equal_nan=True)
        assert summarised(ours.narrow_numbers()) == summarised(plain.numbers())
    assert differs(*joined).tolist() == differs(*whole).tolist()
    for direction, threshold in (("higher", "0"), ("lower", "0"), ("unknown", "0"), ("lower", "5%")):
        metric = Metric("score", "quality", direction, threshold=Threshold.parse(threshold))
        moves = find_moves(*(each.narrow_numbers() for each in joined), metric)
        assert moves.tolist() == find_moves(*(each.numbers() for each in whole), metric).tolist()


def test_pieces_round_as_whole_arrays_do():
    rng, count = np.random.default_rng(1), 3 * PIECE_ROWS + 13
    before, after = (Numbers(rng.integers(1, 30_000, count, np.int16), 3) for _ in range(2))
    old, new = before.cells / 1000, after.cells / 1000
    assert (before.mean(), summarised(before).total) == (old.mean(), np.sort(old).sum())
    assert np.array_equal(differences(before, after), new - old)
    assert np.array_equal(differences(old.reshape(-1, 1), new.reshape(-1, 1)), (new - old).reshape(-1, 1))
    rows = rng.permutation(count).astype(np.int32)
    assert np.array_equal(gathered(old, rows), old[rows])

    delta, test = paired_change(Metric("time", "latency", "lower"), before, after)
    ratios = np.log(new) - np.log(old)
    assert (delta, test.ratio) == ((new - old).mean(), pytest.approx(np.exp(ratios.mean()), rel=1e-15))
    assert test.stderr == pytest.approx(ratios.std(ddof=1) / count**0.5, rel=1e-12)
