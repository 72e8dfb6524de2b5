"""scipy is the reference."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import special

from rundelta.stats.distributions import binomial_at_least, binomials_at_least, log_gamma, t_cdf, t_quantile

DRAWS = 3000


@pytest.fixture
def rng():
    return np.random.default_rng(17)


def spread(rng, low, high):
    return np.exp(rng.uniform(math.log(low), math.log(high), DRAWS))


def freedoms(rng):
    return np.where(rng.random(DRAWS) < 0.5, spread(rng, 0.5, 1e7), spread(rng, 1, 1e4).round())


def assert_agree(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-280)


def test_the_t_distribution(rng):
    sizes = np.where(rng.random(DRAWS) < 0.5, spread(rng, 1e-4, 1e17), rng.uniform(0, 40, DRAWS))
    freedom, t = freedoms(rng), sizes * rng.choice([-1, 1], DRAWS)
    assert_agree(list(map(t_cdf, freedom.tolist(), t.tolist())), special.stdtr(freedom, t))


def test_its_quantiles(rng):
    tails = spread(rng, 1e-14, 0.49)
    freedom, share = freedoms(rng), np.where(rng.random(DRAWS) < 0.5, tails, 1 - tails)
    assert_agree(list(map(t_quantile, freedom.tolist(), share.tolist())), special.stdtrit(freedom, share))


def test_its_ends():
    assert [t_cdf(3, t) for t in (-math.inf, -1e200, 0, 1e-200, 1e200, math.inf)] == [0, 0, 0.5, 0.5, 1, 1]
    assert t_quantile(3, 0.5) == 0
    assert all(map(math.isnan, (t_cdf(0, 1), t_cdf(3, math.nan), t_quantile(0, 0.9), t_quantile(-1, 0.9))))


def test_the_binomial_and_the_negative_binomial(rng):
    trials, chance = spread(rng, 1, 1e7).round(), np.where(rng.random(DRAWS) < 0.5, 0.5, spread(rng, 1e-6, 0.99))
    usual = trials * chance + rng.normal(0, 8, DRAWS) * np.sqrt(trials * chance * (1 - chance))
    hits = np.clip(np.where(rng.random(DRAWS) < 0.8, usual, trials * rng.random(DRAWS)).round(), 1, trials)
    trials += np.where(rng.random(DRAWS) < 0.3, rng.uniform(-0.999, 1, DRAWS), 0)
    assert_agree(binomials_at_least(hits, trials, chance), special.betainc(hits, trials - hits + 1, chance))


def test_a_chance_that_has_few_digits_is_exact():
    for trials in range(13):
        for hits in range(trials + 2):
            ways = sum(math.comb(trials, count) for count in range(hits, trials + 1))
            assert binomial_at_least(hits, trials, 0.5) == Fraction(ways, 2**trials)
    assert [binomial_at_least(1, 1, 1 / 20), binomial_at_least(3, 3, 1 / 10)] == [0.05, 0.001]
    assert [binomial_at_least(2, 3, 0), binomial_at_least(2, 3, 1)] == [0, 1]


def test_log_gamma(rng):
    values = np.concatenate([np.arange(1, 200), spread(rng, 1e-3, 1e7)])
    np.testing.assert_allclose(log_gamma(values), special.gammaln(values), rtol=1e-14, atol=1e-14)
    assert log_gamma(5).tolist() == pytest.approx(math.log(24))
