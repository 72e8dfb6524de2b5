"""A suite over time, through a real daemon."""

import uuid

import numpy as np
import pytest

from support.files import verdicts
from support.suites import write_benchmarks, write_history


def cases(runs, **parameters):
    rows = runs.daemon.rows(f"/suites/{runs.name}/cases", "cases", **parameters)
    return {row["key"]: (row["state"], row["since"]) for row in rows}


def changes(runs, **parameters):
    return runs.daemon.rows(f"/suites/{runs.name}/changes", "changes", **parameters)


def flaky(runs):
    return {row["key"]: (row["passed"], row["total"]) for row in runs.daemon.get(f"/suites/{runs.name}/flaky")["flaky"]}


def floors(summary):
    return {floor["metric"]: floor["gap"] for floor in summary["noise_floor"]}


def test_each_case_has_a_state_and_the_run_where_it_began(runs):
    write_history(
        runs,
        steady="PPPPPEPPPPPP",
        coin="PFFPFEPPFPFF",
        old="PPPFFEFFFFFF",
        gap="PPPPPE-FFFFF",
        mended="FFFFFEFFPPPP",
        once="PPPPPEPPPPPF",
        never="FFFFFEFFFFFF",
        late="-------PPPPP",
        erring="EEEEEEEEEEEE",
    )
    assert list(cases(runs, limit=4).items()) == [
        ("gap", ("broken", "run-7")),
        ("old", ("broken", "run-3")),
        ("once", ("failing", "run-11")),
        ("never", ("failing", "run-0")),
        ("coin", ("flaky", "run-1")),
        ("mended", ("fixed", "run-8")),
        ("late", ("passing", "run-7")),
        ("steady", ("passing", "run-0")),
        ("erring", ("unscored", None)),
    ]
    page = runs.daemon.get(f"/suites/{runs.name}/cases", key="gap")
    assert [row["outcomes"] for row in page["cases"]] == [[1, 1, 1, 1, 1, None, None, 0, 0, 0, 0, 0]]
    assert [(run["name"], run["crashed"]) for run in page["runs"]] == [(f"run-{n}", n == 5) for n in range(12)]
    assert list(cases(runs, state="flaky,fixed")) == ["coin", "mended"]
    assert list(cases(runs, q="E", state="failing", limit=1)) == ["once", "never"]
    assert flaky(runs) == {"coin": (5, 11)}

    runs.write("run-11.ndjson", [{"id": "once", "passed": True}])
    assert cases(runs)["once"] == ("passing", "run-11")  # Its failure stays, as run-11@1.


@pytest.mark.parametrize(
    ("recorded", "expected"),
    [
        (
            lambda run: {"model": "m", "timestamp": f"2026-01-0{run + 1}T10:00:00Z", "run_id": f"r{run}"},
            {"a", "b", "d"},
        ),
        (lambda run: {}, {"b", "d"}),
        (lambda run: {"model": f"m{run}"}, set()),
    ],
)
def test_repeats_are_runs_that_record_the_same_configuration(runs, recorded, expected):
    write_history(runs, recorded, a="PPFF", b="PFPF", c="PPPP", d="FPFP")
    assert set(flaky(runs)) == expected


def test_cases_that_fail_together_are_not_flaky_whatever_the_runs_record(runs):
    write_history(runs, lambda run: {"model": "m"}, **{f"c{n}": "PPF" for n in range(15)})
    assert set(cases(runs).values()) == {("broken", "run-2")}
    runs.write("run-3.ndjson", verdicts("P" * 15, model="m"))
    assert set(cases(runs).values()) == {("fixed", "run-3")}


def test_runs_are_read_together(runs):
    for run in range(8):
        verdict = "Passed" if run == 2 else "passed"
        items = [{"id": str(uuid.uuid4()), "input": f"What is {n}?", verdict: n > 0 or run < 4} for n in range(3)]
        runs.write(f"run-{run}.{'csv' if run == 1 else 'ndjson'}", items)
    first = runs.daemon.get(f"/suites/{runs.name}/cases")["cases"][0]
    assert (first["key"], first["since"], first["outcomes"]) == ("What is 0?", "run-4", [1] * 4 + [0] * 4)


def test_a_step_names_its_run_and_what_changed_there(runs):
    def recorded(run):
        return {"model": "new" if run >= 6 else "old", "timestamp": f"2026-01-{run + 10}T10:00:00Z"}

    broken = {f"b{n}": "PPPPPEFFFFFF" for n in range(5)}
    write_history(runs, recorded, **broken, **{f"s{n}": "PPPPPEPPPPPP" for n in range(15)})
    (change,) = changes(runs)
    assert [change[name] for name in ("metric", "run", "before", "after")] == ["pass_rate", "run-6", 1, 0.75]
    assert change["previous_id"] == runs.run("run-4")["id"]
    assert change["metadata"] == [{"field": "model", "baseline": "old", "candidate": "new"}]


def test_a_field_that_is_constant_by_chance_is_no_metadata(runs):
    for run in range(8):
        items = verdicts("P" * 8 + ("FFFF" if run >= 4 else "PPPP"))
        runs.write(f"run-{run}.ndjson", [item | {"tone": "calm" if item["passed"] else "rude"} for item in items])
    assert [(each["run"], each["metadata"]) for each in changes(runs)] == [("run-4", [])]


def test_a_changed_set_of_cases_is_not_a_step(runs):
    def some(name, letters):
        return {f"{name}{n}": letters for n in range(8)}

    kept, hard, dropped = "PPPPPPPPPPPPPPPP", "----FFFFFFFFFFFF", "PPPPPPPPFFFF----"
    write_history(runs, **some("kept", kept), **some("hard", hard), **some("dropped", dropped))
    assert [(each["run"], each["signal"]) for each in changes(runs)] == [("run-8", "regressed")]


def test_each_benchmark_has_its_own_steps_and_slides(runs):
    times, noise = np.arange(24), np.random.default_rng(1).lognormal(0, 0.01, (3, 24))
    write_benchmarks(
        runs, step=10 * noise[0] * (1 + 0.3 * (times >= 15)), slide=noise[1] * (1 + times / 100), flat=noise[2]
    )
    found = {each["key"]: each for each in changes(runs) if each["key"]}
    assert {key: each["kind"] for key, each in found.items()} == {"step": "step", "slide": "slide"}
    assert (found["step"]["run"], found["step"]["percent"]) == ("run-15", pytest.approx(30, abs=1.5))
    assert changes(runs, key="step") == [found["step"]]
    assert cases(runs)["step"] == ("broken", "run-15")
    assert cases(runs)["flat"] == ("measured", "run-0")
    (regression,) = runs.between("run-15").get()["regressions"]
    assert regression["past"]["text"] == "steady for 15 runs"


def test_regressions_with_a_steady_past_come_first(runs):
    write_history(runs, a="PFPPFPFPPPF", b="---------PF", c="PPPPPPPPPPF", d="PPPPPPPPPPP")
    compared = runs.between("run-10")
    summary = compared.get()
    pasts = [(each["dataset_item_id"], each["past"] and each["past"]["text"]) for each in summary["regressions"]]
    assert pasts == [("c", "steady for 10 runs"), ("b", None), ("a", "flips in 6 of 10 runs")]
    assert (
        "(steady for 10 runs)"
        in runs.daemon.request(f"{runs.between('run-9', 'run-10').path}/export", format="markdown").text
    )

    runs.write("run-11.ndjson", [{"id": key, "passed": True} for key in "abcd"])
    runs.run("run-11")
    assert compared.get() == summary


def write_timed(runs, factors):
    for run, factor in enumerate(factors):
        runs.write(
            f"run-{run}.ndjson",
            [{"id": n, "passed": True, "latency_ms": (100 + n) * factor + n % 3} for n in range(30)],
        )
    runs.daemon.get("/runs")


def test_the_noise_floor_is_learned_despite_real_steps(runs):
    write_timed(runs, [1, 1.04, 0.97, 1.03, 2, 1.92, 2.06, 1.96, 1, 1.03, 0.98, 1.03, 1.3])
    usual, real = runs.between("run-11").get(), runs.between("run-12").get()
    assert 0.05 < floors(usual)["latency_ms"] / usual["deltas"][1]["baseline"] < 0.15
    assert (usual["deltas"][1]["signal"], real["deltas"][1]["signal"]) == ("unclear", "regressed")
    assert "no more than a whole run may drift" in usual["assessment"]
    assert usual["deltas"][1]["test"]["drift_source"] == "history"
    assert runs.between("run-10", "run-11").get("/deltas")["deltas"][1]["signal"] == "unclear"
    early = runs.between("run-3").get()
    assert (early["noise_floor"], early["deltas"][1]["test"]["drift_source"]) == ([], "allowance")


def test_a_past_of_steady_gains_hides_no_regression(runs):
    write_timed(runs, [*(0.8**run for run in range(10)), 0.8**8])
    summary = runs.between("run-10").get()
    assert ("latency_ms" in floors(summary), summary["deltas"][1]["signal"]) == (False, "regressed")


@pytest.mark.parametrize(
    "content", ["", [{"id": "a", "output": "x"}], [{"id": "a", "error": "No."}], [{"score": 1e308}]]
)
def test_a_suite_with_little_to_go_by_still_answers(runs, content):
    for run in range(5):
        runs.write(f"run-{run}.ndjson", content)
    assert (changes(runs), flaky(runs)) == ([], {})
    assert {state for state, _ in cases(runs).values()} <= {"unscored", "measured"}
