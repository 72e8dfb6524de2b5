"""Verdicts, numbers and field names as people write them."""

import pytest

from support.sheets import ITEMS, assert_same_as_clean, sheet

WORDS = ["yes no", "Y N", "PASS FAIL", "Passed Failed", "TRUE FALSE", "1 0", "WAHR FALSCH", "t f", "P F", "✅ ❌"]


def scored(*scores, field="score"):
    return [{"id": f"c{number}", field: score} for number, score in enumerate(scores)]


@pytest.mark.parametrize("words", WORDS)
def test_a_verdict_in_words(runs, words):
    yes, no = words.split()
    assert_same_as_clean(runs, "run.csv", sheet(respell={"passed": lambda passed: yes if passed else no}))


def test_a_verdict_typed_in_several_ways(runs):
    before, after = ("yes", "Yes ", "PASS", "no", "n/a"), ("No", "TRUE", "fail", " pass", "y")
    compared = runs.compare(scored(*before, field="Pass/Fail"), scored(*after, field="Pass/Fail"), ("csv", "csv"))
    assert list(compared.statuses().values()) == ["regressed", "unchanged", "regressed", "fixed", "unscored"]


def test_numbers_and_verdicts_stored_as_text(runs):
    assert_same_as_clean(runs, "run.json", [{name: str(value) for name, value in item.items()} for item in ITEMS])


@pytest.mark.parametrize("extension", ["csv", "json"])
def test_a_blank_is_no_score_and_no_zero(runs, extension):
    blanks = ("N/A", "-", "", "#DIV/0!", "NaN", "null", "\u2014")
    compared = runs.compare(scored(*[0.5] * 8), scored(0.75, *blanks), ("ndjson", extension))
    assert list(compared.statuses().values()) == ["fixed"] + ["unscored"] * 7
    assert (compared.deltas()["score"]["candidate"], compared.warnings()) == (0.75, {"lost_scores", "few_compared"})


def test_amounts(runs):
    runs.write("run.csv", scored("$0.02", "$1,200.50", "($0.25)", "-$3", field="cost"))
    assert [item["cost"] for item in runs.items("run.csv")] == [0.02, 1200.5, -0.25, -3]


@pytest.mark.parametrize(("before", "after"), [("$18", "18"), ("yes", "true"), ("1,000", "1000"), ("a", "a ")])
def test_spelling_counts_in_an_output(runs, before, after):
    compared = runs.compare(scored(before, field="output"), scored(after, field="output"), ("csv", "csv"))
    assert compared.statuses() == {"c0": "changed"}


@pytest.mark.parametrize(
    ("field", "values", "shown"),
    [
        ("score", (0.5, "about 0.7", 0.25), "about 0.7"),
        ("score", (0.5, "0,7", 0.25), "0,7"),
        ("latency", (120, "failed", 80), "failed"),
        ("latency", ("120 ticks", "80 ticks"), "120 ticks"),
        ("duration", ("0:01:02", "0:00:05"), "0:01:02"),
        ("score", (0.5, "tbd", "?"), "tbd"),
        ("passed", ("yes", "no", 0.5), 0.5),
        ("margin", (1.5, "1.74-", 2), "1.74-"),
        ("passed", ("yes", "maybe", "no"), "maybe"),
        ("passed", ("gut", "schlecht", "gut"), "gut"),
    ],
)
def test_a_value_that_cannot_be_read_is_named(runs, field, values, shown):
    items = scored(*values, field=field)
    compared = runs.compare(items, items)
    (problem,) = runs.run("run-42")["problems"]
    assert problem["code"] == "unreadable_value"
    assert f'"{shown}" in item {values.index(shown) + 1}' in problem["detail"]
    assert "unread_lines" in compared.warnings()


def test_an_error_in_place_of_a_score_is_not_unreadable(runs):
    runs.write("run.csv", scored(0.5, "error", "skipped", 1, 0))
    assert runs.run("run.csv")["problems"] == []


@pytest.mark.parametrize(("field", "one", "other"), [("score", "85%", "90"), ("cost", "$1", "€1")])
def test_mixed_units_are_named(runs, field, one, other):
    runs.write("mixed.csv", scored(one, other, field=field))
    assert [problem["code"] for problem in runs.run("mixed.csv")["problems"]] == ["mixed_units"]
    compared = runs.compare(scored(one, one, field=field), scored(other, other, field=field), ("csv", "csv"))
    assert compared.warnings() == {"different_metrics"}


def test_names_that_differ_in_case_or_spacing_are_one_field(runs):
    before = [{"caseId": "a", "Scores": {"Exact Match": 1}}, {"caseId": "b", "Scores": {"Exact Match": 0}}]
    after = [{"case_id": "b", "scores": {"exact_match": 0}}, {"case_id": "a", "scores": {"exact_match": 0}}]
    compared = runs.compare(before, after)
    runs.view("run-42", key="Case ID")
    assert compared.statuses() == {"a": "regressed", "b": "unchanged"}
    assert [change["field"] for change in compared.pairs()[0]["changes"]] == ["scores.exact_match"]
    assert compared.warnings() == set()


def test_a_run_that_has_both_spellings_keeps_them_apart(runs):
    compared = runs.compare([{"id": "a", "F1": 0.5, "f1": 0.25}], [{"id": "a", "f1": 0.25, "note": "x"}])
    assert compared.deltas()["f1"]["delta"] == 0


def test_a_name_that_changes_its_spelling_within_a_run_is_named(runs):
    runs.write("run.ndjson", [{"id": "a", "passed": True}, {"id": "b", "Passed": False}])
    assert [problem["code"] for problem in runs.run("run")["problems"]] == ["mixed_names"]


def test_names_inside_an_output_are_part_of_the_answer(runs):
    compared = runs.compare([{"id": "a", "output": {"Name": "x"}}], [{"id": "a", "output": {"name": "x"}}])
    assert compared.statuses() == {"a": "changed"}
