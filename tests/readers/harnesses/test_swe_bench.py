import json

import pytest

from support.harness_logs import swe_bench_report
from support.inline import read_file


def test_the_lists_of_ids_are_the_cases(runs):
    before = swe_bench_report(resolved="abcdeg", unresolved="f")
    after = swe_bench_report(
        resolved="af", unresolved="bd", empty_patch="c", infra_failure="d", error="e", incomplete="g"
    )
    compared = runs.compare(json.dumps(before), json.dumps(after), ("json", "json"))
    assert compared.statuses() == dict.fromkeys("deg", "unscored") | {
        "a": "unchanged", "b": "regressed", "c": "regressed", "f": "fixed",
    }  # fmt: skip
    run = compared.get()["candidate"]
    assert (run["pass_rate"], run["reported"]["value"]) == (0.5, 2 / 7)


@pytest.mark.parametrize(
    ("damage", "ending", "cause"),
    [
        ({"resolved_ids": ["a"]}, "failed", "lists 1 resolved_ids, but counts 2"),
        ({"resolved_ids": "a"}, "failed", "other than a list of ids"),
        ({"unresolved_ids": ["a"]}, "failed", 'gives "a" two outcomes'),
        ({"total_instances": 4}, "ready", "3 instances, and counts 4"),
    ],
)
def test_a_report_that_disagrees_with_itself_says_how(tmp_path, damage, ending, cause):
    (tmp_path / "run.json").write_text(json.dumps(swe_bench_report(resolved="ab", unresolved="c") | damage))
    found, _, [problem] = read_file(tmp_path / "run.json")
    assert found == ending
    assert cause in problem.detail


def test_an_instances_report_names_its_failing_tests(runs):
    def instance(*failing, **more):
        tests = {"FAIL_TO_PASS": {"success": [], "failure": failing}}
        return {
            "patch_exists": True,
            "patch_successfully_applied": True,
            "resolved": not failing,
            "tests_status": tests,
        } | more

    before, after = (
        {"a": instance(), "b": instance()},
        {"a": instance("test_sum"), "b": instance("x", infra_failure=True)},
    )
    compared = runs.compare(json.dumps(before), json.dumps(after), ("json", "json"))
    assert compared.statuses() == {"a": "regressed", "b": "unscored"}
    assert compared.get()["regressions"][0]["reason"] == "1 of its tests failed, such as test_sum."
