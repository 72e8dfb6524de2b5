"""Short runs of what support.pattern_simulation measures at length."""

import numpy as np
import pytest
from scipy.stats import hypergeom

from rundelta.stats.subgroups import log_tail
from support.pattern_simulation import simulate


@pytest.mark.parametrize("scenario", ["one condition", "two conditions", "a score falls"])
def test_a_planted_group_comes_first(scenario):
    assert simulate(scenario, 5)["found"] == 5


@pytest.mark.parametrize(
    ("scenario", "spread"),
    [
        ("even", "even"),
        ("more passed before", "even"),
        ("a flaky group", "unclear"),
        ("clusters in the input", "clustered"),
    ],
)
def test_where_no_group_fell_none_is_found(scenario, spread):
    counts = simulate(scenario, 5)
    assert (counts["any"], counts[spread] >= 4) == (0, True)


def test_the_tail_is_exact_however_small():
    def tail(sizes, hits, totals, events):
        return log_tail(np.array(sizes, float), hits, np.array(totals, float), np.array(events, float))

    assert tail([3000], 2000, [15000], [2500]) == pytest.approx(hypergeom.logsf(1999, 15000, 2500, 3000))
    both = np.convolve(hypergeom.pmf(range(11), 100, 12, 10), hypergeom.pmf(range(8), 50, 20, 7))
    for hits in (6, 12, 17):
        assert tail([10, 7], hits, [100, 50], [12, 20]) == pytest.approx(np.log(both[hits:].sum()))
