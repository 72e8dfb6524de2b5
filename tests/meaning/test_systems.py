"""A file that holds several systems."""

import json

import pytest

from support.command import rundelta
from support.matrix import Matrix

PASSES = {"old": [True, True, False, True], "new/2 #1": [True, False, True, False]}


def long(field="model", passes=PASSES):
    return [
        {"input": f"Is {n} odd?", field: name, "output": f"{name} says {n}", "passed": each[n]}
        for n in range(4)
        for name, each in passes.items()
    ]


def wide(column):
    return [
        {"input": f"Is {n} odd?"} | {column(name): each[n] for name, each in zip("ab", PASSES.values(), strict=True)}
        for n in range(4)
    ]


def flips(summary):
    assert summary["comparable"], summary["note"]
    return sorted(each["input"][3] for each in summary["regressions"]), [each["input"][3] for each in summary["fixes"]]


@pytest.mark.parametrize("field", ["model", "variant", "provider"])
@pytest.mark.parametrize("extension", ["csv", "ndjson"])
def test_a_part_is_a_run_in_any_route(runs, field, extension):
    runs.write(f"all.{extension}", long(field))
    old, new = (f"all.{extension}#{field}={name}" for name in PASSES)
    compared = runs.between(old, new)
    summary = compared.get()
    assert flips(summary) == (["1", "3"], ["2"])
    assert flips(runs.daemon.get(summary["compare_url"])) == flips(summary)
    assert [row["pass_rate"] for row in summary["trend"]] == [0.75, 0.5]
    assert runs.daemon.get(summary["regressions"][0]["trace_url"])["output"].startswith("new/2")
    assert (len(compared.pairs(limit=1)), compared.keys(q="old says 3")) == (4, ["Is 3 odd?"])
    assert (runs.run(old)["items"], runs.run(old)["pass_rate"], runs.run(new)["pass_rate"]) == (4, 0.75, 0.5)
    assert {item[field] for item in runs.items(old)} == {"old"}


@pytest.mark.parametrize("column", ["{}_passed", "passed ({})", "{}.score", "score_{}", "{}"])
def test_each_system_may_have_a_column(runs, column):
    file = runs.write("wide.csv", wide(column.format))
    assert flips(runs.between("wide#model=a", "wide#model=b").get()) == (["1", "3"], ["2"])
    assert flips(json.loads(rundelta("compare", file, "--split", "model", "--json").out)) == (["1", "3"], ["2"])


def test_the_command_splits_two_systems_and_names_more(runs):
    file = runs.write("all.csv", long(passes=PASSES | {"third": [True] * 4}))
    refused = rundelta("compare", file, "--split", "model")
    assert (refused.status, "old, new/2 #1 and third" in refused.err) == (2, True)
    done = rundelta("compare", f"{file}#model=third", f"{file}#model=old", "--fail-on", "regression")
    assert (done.status, "1 case regressed" in done.out) == (1, True)
    assert "all.csv#model=third" in rundelta("compare", f"{file}#model=none", file).err


def test_a_parts_baseline_is_the_same_system_in_the_run_before(runs):
    runs.write("run-1.csv", long())
    runs.write("run-2.csv", long(passes=PASSES | {"old": [False] * 4}))
    summary = runs.between("run-2#model=old").get()
    assert (summary["baseline"]["name"], summary["counts"]["regressed"]) == ("run-1#model=old", 3)


def test_the_matrix_is_made_of_the_same_parts(runs):
    runs.write("all.csv", long())
    matrix = Matrix(runs)
    assert matrix.groups["old"]["runs"] == [runs.run("all#model=old")["id"]]
    assert matrix.means("pass_rate") == {"old": 0.75, "new/2 #1": 0.5}


def test_a_split_keeps_each_metrics_direction_and_guesses_at_no_misspelt_field(runs):
    items = [{"id": n, "new_error_rate": 0.3, "baseline_error_rate": 0.1} for n in range(3)]
    file = runs.write("wide.csv", items)
    assert json.loads(rundelta("compare", file, "--split", "model", "--json").out)["counts"]["regressed"] == 3
    assert rundelta("compare", file, "--split", "modle").status == 2


def test_a_column_of_predictions_for_each_is_judged_by_the_label(runs):
    runs.write("wide.csv", [{"id": n, "label": "ab"[n % 2], "big": "ab"[n % 2], "small": "a"} for n in range(6)])
    assert runs.between("wide#model=big", "wide#model=small").get()["counts"]["regressed"] == 3
