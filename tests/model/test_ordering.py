import random

import numpy as np
import pytest

from rundelta.model.columns.ordering import order_of, order_of_numbers, order_of_texts, tallied

NUMBERS = [0.0, -0.0, 0.3, 0.1 + 0.2, -0.3, -0.1 - 0.2, np.nan, -np.nan, np.inf, -np.inf, 5e-324, 7]


@pytest.mark.parametrize("seed", range(30))
def test_each_order_is_that_of_a_stable_sort(seed):
    rng = random.Random(seed)
    count = [0, 1, 2, 256, 700][seed % 5]
    keys = np.array([rng.getrandbits(rng.choice([3, 12, 64])) for _ in range(count)], np.uint64)
    assert order_of(keys).tolist() == np.argsort(keys, kind="stable").tolist()
    assert list(map(list, tallied(keys))) == list(map(list, np.unique(keys, True, True, True)))

    numbers = np.array(rng.choices(NUMBERS, k=count))
    assert order_of_numbers(numbers).tolist() == np.argsort(numbers, kind="stable").tolist()

    odd = ["a", "é", "\U0001f600", "x" * 70, "", "case-1\0"][seed % 6]
    texts = [f"case-{rng.randrange(10 ** rng.randint(1, 9))}" for _ in range(count)] + [odd]
    pieces = [texts[: count // 2], texts[count // 2 :]]
    assert order_of_texts(pieces).tolist() == sorted(range(len(texts)), key=texts.__getitem__)
