"""Badges, and the sections that are worked out from the numbers or written through /notes."""

import os

import pytest

from support.matrix import Matrix, passing, priced, scored, write_models


def run(count, cost, of=40, **more):
    return priced(passing(count, of, **more), cost)


@pytest.fixture
def four_models(runs):
    write_models(
        runs,
        big=[run(36, 1), run(35, 1)],
        mid=[run(35, 0.25), run(34, 0.25)],
        moody=[run(36, 0.1), run(24, 0.1)],
        tiny=[run(4, 0.01)],
    )
    return runs


def test_each_badge(four_models):
    matrix = Matrix(four_models)
    assert matrix.badges == {"mid": ["Best Value"], "moody": ["Highly Variable"], "tiny": ["Not Viable"]}
    assert matrix.groups["moody"]["badge_reasons"] == {"Highly Variable": "Its runs are 30 points apart on pass_rate."}


def test_the_sections_come_from_the_numbers(four_models):
    text = Matrix(four_models).text
    assert text["bottom_line"] == (
        "big has the best pass_rate (88.8%), ahead of tiny (10%) beyond noise; these cases do not show a lead over "
        "mid (86.3%) and moody (75%). mid is the best value, at $0.25 a case, 25% of what big costs. "
        "tiny is not viable. moody is highly variable."
    )
    assert "- big: Ahead, perhaps by chance, on pass_rate (88.8%)." in text["where_each_model_shined"]
    assert "- tiny: Ahead beyond noise on cost_usd ($0.40)." in text["where_each_model_shined"]
    assert text["shared_weaknesses"].startswith("- pass_rate: every group mostly fails 4 cases, such as")
    assert "If cost matters, start from mid." in text["recommendations"]
    assert "To tell big from mid, add runs" in text["recommendations"]


@pytest.mark.parametrize(
    ("dear", "cheap", "winners"),
    [
        pytest.param(run(30, 2), run(30, 1), ["cheap"], id="a tie"),
        pytest.param(run(30, 2), run(26, 1), ["cheap"], id="ten points behind, within noise"),
        pytest.param(run(9, 2, of=10), run(6, 1, of=10), ["dear"], id="far behind on too few cases to tell"),
        pytest.param(run(190, 2, of=200), run(180, 1, of=200), ["dear"], id="close, but behind beyond noise"),
        pytest.param(run(30, 2, score=0.9), run(30, 1, score=0.4), ["dear"], id="behind on another score"),
        pytest.param(run(4, 2), run(1, 1), ["dear"], id="close only because both are low"),
        pytest.param(run(0, 2), run(0, 1), [], id="neither passes anything"),
        pytest.param(run(30, 2), run(10, 1, of=10), [], id="other cases"),
        pytest.param(run(30, 2, judge="j1"), run(30, 1, judge="j2"), [], id="other judges"),
        pytest.param(run(30, 2), passing(30, 40), [], id="one price"),
        pytest.param(run(30, 1.01), run(29, 1), [], id="much the same price"),
    ],
)
def test_best_value(runs, dear, cheap, winners):
    write_models(runs, dear=[dear], cheap=[cheap])
    assert [name for name, badges in Matrix(runs).badges.items() if "Best Value" in badges] == winners


def test_a_hair_of_cost_does_not_outweigh_a_better_score(runs):
    write_models(runs, dear=[run(30, 5)], better=[run(30, 1.01)], cheapest=[run(29, 1)])
    assert Matrix(runs).badges == {"better": ["Best Value"]}


def test_highly_variable_goes_by_the_scale(runs):
    write_models(runs, steady=[scored([4, 4]), scored([4, 5])], moody=[scored([2, 3]), scored([3, 4])])
    assert Matrix(runs).badges == {"moody": ["Highly Variable"]}


def test_a_run_that_is_only_shorter_is_not_variable(runs):
    write_models(runs, a=[passing(10, 20), passing(10, 10)])
    assert Matrix(runs).badges == {}


def test_a_hard_suite_makes_no_model_unviable(runs):
    write_models(runs, a=[passing(20, 100)], b=[passing(12, 100)])
    matrix = Matrix(runs)
    assert matrix.badges == {}
    assert "no group does better than 20%" in matrix.text["shared_weaknesses"]


def test_a_model_that_mostly_crashed_wins_nothing(runs):
    crashes = [{"id": f"c{number}", "error": "Timed out"} for number in range(2, 40)]
    write_models(runs, big=[run(30, 2)], mid=[run(30, 1)], broken=[run(2, 0.1, of=2) + crashes])
    matrix = Matrix(runs)
    assert matrix.means("pass_rate") == {"big": 0.75, "mid": 0.75, "broken": None}
    assert matrix.groups["broken"]["members"][0]["metrics"]["pass_rate"] == 1
    assert [(group["name"], group["ranked"]) for group in matrix["groups"]][-1] == ("broken", False)
    assert matrix.badges == {"mid": ["Best Value"], "broken": ["Not Viable"]}
    assert (matrix["pareto"], matrix.metrics["cost_usd"]["best"]) == (["mid"], ["mid"])
    assert matrix.text["bottom_line"].startswith(
        "These runs crashed, and move no figure: broken-1. big and mid tie on pass_rate, at 75%."
    )


def write_section(runs, text, **more):
    body = {"section": "bottom_line", "text": text, "author": "qa", "folder": runs.name} | more
    return runs.daemon.http.post("/notes", params={"wait": 60}, json=body).raise_for_status().json()


def test_a_section_is_replaced_through_notes_until_the_note_is_deleted(four_models):
    computed = Matrix(four_models)["analysis"]
    notes = [write_section(four_models, text) for text in ("Take big.", "Take mid.")]
    written = {"text": "Take mid.", "author": "qa", "note": notes[1]["id"], "written": notes[1]["created"]}
    assert Matrix(four_models)["analysis"] == computed | {"bottom_line": computed["bottom_line"] | written}
    assert Matrix(four_models, group_by="run")["analysis"]["bottom_line"]["author"] is None
    assert four_models.daemon.get("/matrix", suite=four_models.name)["analysis"]["bottom_line"]["author"] == "qa"

    four_models.daemon.http.delete("/notes", params={"id": notes[1]["id"]})
    assert Matrix(four_models).text["bottom_line"] == "Take big."
    four_models.daemon.http.delete("/notes", params={"id": notes[0]["id"]})
    assert Matrix(four_models)["analysis"] == computed


@pytest.mark.parametrize("change", ["added", "rewritten"])
def test_a_written_section_is_stale_once_the_runs_change(runs, change):
    write_models(runs, a=[passing(1, 2)], b=[passing(2, 2)])
    write_section(runs, "Take b.")
    write_models(runs, **{"c" if change == "added" else "b": [passing(0, 2)]})
    if change == "rewritten":
        os.utime(runs.folder / "b-1.ndjson", (4e9, 4e9))
    section = Matrix(runs)["analysis"]["bottom_line"]
    assert (section["text"], section["stale"]) == ("Take b.", True)
