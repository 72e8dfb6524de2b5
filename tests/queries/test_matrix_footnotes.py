"""Cost classes, the five footnotes and anova.json."""

import json

import pytest

from support.matrix import NEW_ANOVA, OLD_ANOVA, Matrix, write_directory

JUDGES = {"right": [True, False]}


def write(runs, *results):
    for number, result in enumerate(results):
        write_directory(runs.folder / f"r{number}", JUDGES, **{"cost_usd": 1} | result)


def footnotes(runs):
    return [(each["code"], each["group"]) for each in Matrix(runs, group_by="model")["footnotes"]]


def test_cost_classes_and_their_old_spellings(runs):
    classes = {
        "openrouter:generation": "real", "openrouter:key-usage": "real", "openrouter-reconciled": "real",
        "runner-reported": "estimate", "harness-estimate": "estimate", "guess": "estimate", "": "estimate",
        "unavailable": "unavailable",
    }  # fmt: skip
    write(runs, *({"cost_source": source} for source in classes))
    matrix = Matrix(runs)
    assert [run["cost_class"] for run in matrix.groups["bot"]["members"]] == list(classes.values())
    assert matrix.groups["bot"]["metrics"]["cost_usd"] == {"mean": 1, "min": 1, "max": 1, "count": 7}
    assert footnotes(runs) == [("mixed_cost_sources", None)]
    assert matrix["comparable"]


@pytest.mark.parametrize(
    ("one", "other", "code"),
    [
        ({"sha": "a"}, {"sha": None, "policy": "x"}, "mixed_routing_declarations"),
        ({"sha": "a"}, {}, None),
        ({"enforcement": "audit"}, {}, "mixed_enforcement"),
        ({"enforcement": "none"}, {}, None),
        ({"violations": [{"served": "x"}]}, {}, "violations_or_incomplete_audit"),
        ({"audit_complete": False}, {}, "violations_or_incomplete_audit"),
        ({"audit_complete": None, "violations": []}, {}, None),
        ({"served": {"x": 3}}, {"served": {"x": 3, "y": 1}}, "served_providers_differ"),
        ({"served": {"x": 3}}, {"served": {"x": 90}}, None),
        ({"served": {"x": 3}}, {"served": {}}, None),
    ],
)
def test_routing_footnotes(runs, one, other, code):
    write(runs, {"routing": one}, {"routing": other}, {"model": "plain"})
    assert footnotes(runs) == ([(code, "bot")] if code else [])


def test_routing_may_differ_between_groups(runs):
    routes = [{"sha": name, "enforcement": name, "served": {name: 1}} for name in "ab"]
    write(runs, *({"model": each["sha"], "routing": each} for each in routes))
    assert footnotes(runs) == []


@pytest.mark.parametrize("anova", [OLD_ANOVA, NEW_ANOVA])
def test_anova_is_passed_on_as_it_is(runs, anova):
    write(runs, {}, {})
    assert Matrix(runs)["anova"] is None
    runs.write("anova.json", json.dumps(anova))
    assert Matrix(runs)["anova"] == runs.daemon.get("/matrix", suite=runs.name)["anova"] == anova


def test_anova_below_counts_only_if_it_is_the_only_one_and_the_folders_own_wins(runs):
    write(runs, {})
    runs.write("x/anova.json", json.dumps(OLD_ANOVA))
    assert Matrix(runs)["anova"] == OLD_ANOVA
    runs.write("y/anova.json", json.dumps(OLD_ANOVA))
    assert (Matrix(runs)["anova"], list(Matrix(runs).warnings)) == (None, ["bad_anova"])
    runs.write("anova.json", json.dumps(NEW_ANOVA))
    assert Matrix(runs)["anova"] == NEW_ANOVA


def test_a_broken_anova_is_reported_and_nothing_takes_its_place(runs):
    write(runs, {})
    runs.write("x/anova.json", json.dumps(OLD_ANOVA))
    runs.write("anova.json", '{"anova": ')
    matrix = Matrix(runs)
    assert matrix["anova"] is None
    assert f"{runs.name}/anova.json cannot be read" in matrix.warnings["bad_anova"]


def test_nan_in_an_anova_becomes_null(runs):
    write(runs, {})
    runs.write("anova.json", '{"anova": {"p_value": NaN}}')
    assert Matrix(runs)["anova"] == {"anova": {"p_value": None}}
