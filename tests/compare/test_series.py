"""Short runs of the simulations that docs/history.md reports, and series whose answer is plain."""

import numpy as np
import pytest

from rundelta.stats.series.changes import Series, find_changes, grain_of
from rundelta.stats.series.flips import State, judge
from support.history_simulation import EVALS, Evals, Timings, case_states, change_points, noise_floors


@pytest.mark.parametrize("world", [world for world in EVALS.values() if not world.stray], ids=str)
def test_broken_cases_are_told_from_flaky_ones(world):
    found = case_states(world, 30)
    assert found["found"] >= 0.95 and found["flaky as broken"] <= 0.05


@pytest.mark.parametrize(("world", "placed"), [(Evals(), 0.9), (Timings(), 0.85)], ids=["evals", "timings"])
def test_steps_are_placed_and_seldom_made_up(world, placed):
    found = change_points(world, 100)
    assert found["false"] <= 0.05 and min(found["step"], found["slide"]) >= placed


def test_a_learned_floor_holds_noise_and_lets_steps_through():
    assert noise_floors(20, 0, 200)["noise within"] >= 0.7
    assert noise_floors(8, 2, 200)["step hidden"] <= 0.02


@pytest.mark.parametrize(
    ("values", "places"),
    [
        ([90, 90, 90, 60, 60, 60], [3]),
        ([12, 12, 13, 13, 13], []),
        ([50] * 10 + [80] * 4 + [50] * 10, [10, 14]),
        ([50] * 10 + [70] * 10 + [90] * 10, [10, 20]),
        ([50, 51, 49, 50, 52, 50, 49, 51, 50, 500], []),
        ([50, 51, 49, np.nan, np.nan, 80, 79, 81], [5]),
        ([1e300, 1e300, 1e300, 3e300, 3e300, 3e300], [3]),
    ],
)
def test_plain_series(values, places):
    values = np.array(values, float)
    (found,) = find_changes([Series(values, grain_of(values), drifts=True)], 0.04)
    assert [(each.first, each.last) for each in found] == [(place, place) for place in places]


@pytest.mark.parametrize(
    ("letters", "state", "since"),
    [
        ("PPPPPPPFPPPPPPPFFFFFFF", State.BROKEN, 15),
        ("PPPPPPPPPPFFFFFFFPFFFFFF", State.BROKEN, 10),
        ("PPPPPPFFFFFPPPPPP", State.FIXED, 11),
        ("PPPPPPPPPPPPPFPPFPF", State.FLAKY, 13),
        ("PFPFFPFPPFPFPPPPPPPPPPPPPP", State.PASSING, 12),
        ("PPPPPPPPFPPPPPPP", State.PASSING, 9),
        ("PPF", State.FAILING, 2),
    ],
)
def test_plain_timelines(letters, state, since):
    found = judge(np.array([[each == "P" for each in letters]], np.float32), range(len(letters)), [0] * len(letters))
    assert (found.states[0], found.since[0]) == (state, since)


def test_configurations_that_take_turns_are_not_flakiness():
    turns = [0, 1] * 8
    assert judge(np.array([turns], np.float32), turns, turns).states[0] == State.PASSING


@pytest.mark.parametrize(
    ("cases", "flaky"),
    [
        (["PPPFF"] * 6, []),
        (["PPPPF"], []),
        (["PF", "FP"], []),
        (["PPPFF", "PPPPF", "PFFFF"], []),
        (["PPPFF", "FFPPP"], []),
        (["PPPPF", "PFPFP"], ["PFPFP"]),
        (["PPPFF"] * 6 + ["PFPFP", "FPPFP", "FFPPP"], ["PFPFP", "FPPFP", "FFPPP"]),
        (["PPF", "FPP", "PFF"], ["PPF", "FPP", "PFF"]),
    ],
)
def test_among_few_repeats_one_flip_is_flaky_only_beside_other_noise(cases, flaky):
    same = [0] * len(cases[0])
    states = judge(np.array([[each == "P" for each in case] for case in cases], np.float32), same, same).states
    assert [case for case, state in zip(cases, states, strict=True) if state == State.FLAKY] == flaky


def test_four_repeats_show_a_dozen_coins_to_be_flaky():
    tosses = np.random.default_rng(1).integers(0, 2, (100, 12, 4)).astype(np.float32)
    states = np.array([judge(each, [0] * 4, [0] * 4).states for each in tosses])
    assert ((states == State.FLAKY) == (tosses.std(axis=2) > 0)).all()
