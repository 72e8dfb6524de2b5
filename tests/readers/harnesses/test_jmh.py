import json

import pytest

from support.harness_logs import jmh_result, jmh_table
from support.inline import read_file

SPELLINGS = {
    "json": ("json", json.dumps),
    "csv": ("csv", jmh_table),
    "decimal commas": ("csv", lambda results: jmh_table(results, ",", ",")),
    "semicolons": ("csv", lambda results: jmh_table(results, ";", ",")),
}


def compare(runs, before, after, spelling="json"):
    extension, spell = SPELLINGS[spelling]
    return runs.compare(json.dumps(before), spell(after), ("json", extension))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_parameters_join_the_key_and_the_mode_sets_the_direction(runs, spelling):
    def results(factor):
        return [
            jmh_result("sum", [12.5], size="10"),
            jmh_result("sum", [900.0 * factor], size="1000"),
            jmh_result("sum", [5.0 * factor], "thrpt", "ops/ms", size="1000"),
            jmh_result("sort", [400.0 / factor], "ss", "us/op"),
        ]

    compared = compare(runs, results(1), results(2), spelling)
    assert compared.statuses() == {
        "sum size=10|avgt": "unchanged",
        "sum size=1000|avgt": "regressed",
        "sum size=1000|thrpt": "fixed",
        "sort|ss": "fixed",
    }
    deltas = compared.deltas()
    assert set(deltas) == {"ns_per_op", "ops_per_s", "bytes_per_op"}
    assert (deltas["ops_per_s"]["candidate"], deltas["bytes_per_op"]["candidate"]) == (10_000, 24)


def test_neither_the_error_nor_the_unit_decides(runs):
    after = jmh_result("sum", [2.0], "thrpt", "ops/us")
    after["primaryMetric"]["scoreError"] = 50
    compared = compare(runs, [jmh_result("sum", [2e6], "thrpt", "ops/s")], [after])
    assert compared.statuses() == {"sum|thrpt": "unchanged"}


@pytest.mark.parametrize("mode", ["avgt", "sample"])
def test_a_move_within_the_noise_of_the_iterations_is_none(runs, mode):
    def result(name, scores):
        found = jmh_result(name, scores, mode)
        if mode == "sample":
            forks = found["primaryMetric"].pop("rawData")
            found["primaryMetric"]["rawDataHistogram"] = [[[[n - 3, 1], [n + 1, 3]] for n in fork] for fork in forks]
        return found

    wide, narrow = [50, 80, 100, 120, 150], [98, 99, 100, 101, 102]
    before, after = (
        [result("wide", [n + d for n in wide]), result("narrow", [n + d for n in narrow])] for d in (0, 11)
    )
    assert compare(runs, before, after).statuses() == {f"wide|{mode}": "unchanged", f"narrow|{mode}": "regressed"}
    assert runs.items("run-41.json")[0]["times"] == wide


def test_a_score_that_the_csv_rounds_away_is_none(runs):
    results = [jmh_result("sum", [1.4e-6], unit="s/op"), jmh_result("sort", [1.5], unit="s/op")]
    assert compare(runs, results, results, "csv").statuses() == {"sum|avgt": "unscored", "sort|avgt": "unchanged"}


def test_a_csv_cut_at_any_byte_has_no_wrong_case(tmp_path):
    text = jmh_table([jmh_result("sum", [n + 0.5], size=str(n)) | {"secondaryMetrics": {}} for n in (25, 1000)])
    whole = [("sum size=25", 25.5), ("sum size=1000", 1000.5)]
    for length in range(text.index("\n") + 1, len(text) + 1):
        (tmp_path / "run.csv").write_bytes(text[:length].encode())
        ending, items, problems = read_file(tmp_path / "run.csv")
        assert [(item["name"], item["ns_per_op"]) for item in items] == whole[: len(items)], text[:length]
        assert text[length - 1] in "\r\n" or (ending == "partial" and problems), text[:length]
    assert len(items) == 2
