import json

import pytest

from support.harness_logs import google_report, google_rows, hyperfine_result, pytest_benchmark_report

STEADY, SLOWER, NOISY = [1.0, 1.01, 0.99, 1.0, 1.0], [2.0, 2.01, 1.99, 2.0, 2.0], [0.5, 2.0, 0.6, 1.9, 0.7]
GOOGLE_CSV = """\
2026-01-02T03:04:05+00:00
Running ./bench
Load Average: 0.25, 0.50, 0.75
name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,error_occurred,error_message
"copy",100,2,2,us,,,,,
"copy",100,4,4,us,,,,,
"copy_mean",2,3,3,us,,,,,
"copy_stddev",2,1,1,us,,,,,
"copy_cv",2,0.3,0.3,,,,,,
"find_median",100,5,5,ms,,,,,
"gpu",,,,,,,,true,"No device"
"later",,,,,,,,false,"Not yet"
"""


def compare(runs, before, after):
    return runs.compare(json.dumps(before), json.dumps(after), ("json", "json"))


def test_google_units_are_made_equal_and_aggregates_left_out(runs):
    before = google_rows("same", [2000, 2010, 1990]) + google_rows("slow", [1000, 1010, 990])
    after = google_rows("same", [2, 2.01, 1.99], "us") + google_rows("slow", [0.003, 0.00301, 0.00299], "ms")
    compared = compare(runs, google_report(before), google_report(after))
    assert compared.statuses() == {"same": "unchanged", "slow": "regressed"}
    time = compared.deltas()["real_time"]
    assert (time["unit"], time["baseline"], time["candidate"]) == ("ns", 1500, pytest.approx(2500))
    assert compared.get()["candidate"]["items"] == 6


def test_google_aggregates_alone_give_their_mean(runs):
    runs.write("run.json", json.dumps(google_report(google_rows("copy", [1, 3])[2:])))
    assert runs.items("run.json") == [{"name": "copy", "real_time": 2, "cpu_time": 2, "iterations": 100}]


def test_google_csv_marks_aggregates_by_name_alone(runs):
    runs.write("run.csv", GOOGLE_CSV)
    found = [
        (each["name"], each.get("real_time", each.get("error", "skipped" in each))) for each in runs.items("run.csv")
    ]
    assert found == [("copy", 2000), ("copy", 4000), ("gpu", "No device"), ("later", True), ("find_median", 5e6)]


def test_pytest_benchmark_judges_a_case_by_its_raw_times(runs):
    before, after = ({"slow": STEADY, "noisy": STEADY}, {"slow": SLOWER, "noisy": NOISY})
    compared = compare(runs, pytest_benchmark_report(before), pytest_benchmark_report(after))
    assert compared.statuses() == {"test_speed.py::slow": "regressed", "test_speed.py::noisy": "unchanged"}
    assert {name: (row["direction"], row["unit"]) for name, row in compared.deltas().items()} == {
        **dict.fromkeys(("mean", "median", "min"), ("lower", "s")),
        "ops": ("higher", "ops/s"),
    }


def test_a_command_that_crashes_is_not_faster(runs):
    before = [hyperfine_result("sort", SLOWER), hyperfine_result("grep", SLOWER)]
    after = [hyperfine_result("sort", STEADY), hyperfine_result("grep", STEADY, exit_codes=[1] * 5)]
    compared = compare(runs, {"results": before}, {"results": after})
    assert compared.statuses() == {"sort": "fixed", "grep": "unscored"}
    runs.view("run-42", roles={"error": "other"})
    assert compared.statuses() == {"sort": "fixed", "grep": "fixed"}


def test_hyperfine_csv_pairs_with_its_json_and_a_scan_is_not_trials(runs):
    scan = [hyperfine_result("sort", STEADY, parameters={"n": n}) for n in "12"]
    table = "command,mean,stddev,median,user,system,min,max,parameter_n\nsort,1,0,1,0,0,1,1,1\nsort,2,0,2,0,0,2,2,2\n"
    compared = runs.compare(json.dumps({"results": scan}), table, ("json", "csv"))
    assert compared.statuses() == {"sort n=1": "unchanged", "sort n=2": "regressed"}


def test_a_run_says_when_its_harness_reports_another_figure(runs):
    def report(resolved):
        trials = [
            {"task_id": f"t{n}", "trial_name": f"t{n}.1-of-1", "is_resolved": n < 3, "failure_mode": "unset"}
            for n in range(4)
        ]
        return json.dumps(
            {
                "id": "a",
                "results": trials,
                "n_resolved": resolved,
                "n_unresolved": 4 - resolved,
                "accuracy": resolved / 4,
            }
        )

    runs.write("agrees.json", report(3))
    runs.write("differs.json", report(1))
    assert runs.run("agrees")["problems"] == []
    (problem,) = runs.run("differs")["problems"]
    assert (problem["code"], "0.25" in problem["detail"], "0.75" in problem["detail"]) == (
        "differs_from_reported",
        True,
        True,
    )
