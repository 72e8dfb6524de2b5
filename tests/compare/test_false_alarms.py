import pytest

from support.simulation import drifting, false_alarms, identical


@pytest.mark.parametrize("cases", [30, 200])
def test_identical_systems_rarely_give_a_signal(cases):
    shares = false_alarms(identical, cases, rounds=500)
    # 5%, and two and a half standard errors of a share measured 500 times.
    assert max(shares.values()) <= 0.075, shares
    assert min(shares.values()) > 0.005, shares


def test_the_simulation_can_see_a_failure():
    assert false_alarms(drifting, 200, rounds=100)["latency"] > 0.15
