import os
from pathlib import Path

import pytest

from support.command import answer, refusal, rundelta
from support.files import verdicts, write_run
from support.git import clone, commit

pytestmark = pytest.mark.usefixtures("repository")

LONG_AGO = 1_700_000_000
FLAKY = "PFPPFPFFPFPP"


def night(number, **more):
    """c0 breaks in the seventh run, when the model and its latency change. c1 is flaky."""
    is_late = number >= 7
    items = verdicts("PF"[is_late] + FLAKY[number - 1] + "P" * 10, model=("big", "small")[is_late], **more)
    return [item | {"latency_ms": 500 - 200 * is_late + number * place % 7} for place, item in enumerate(items)]


def write_nights():
    for number in range(1, 13):
        write_run(Path(f"runs/run-{number}.jsonl"), night(number), LONG_AGO + 60 * number)


def order(*arguments):
    return [run["name"] for run in answer("history", *arguments)["runs"]]


def test_json_is_what_the_routes_give(runs):
    for number in range(1, 13):
        write_run(runs.folder / f"run-{number}.jsonl", night(number), LONG_AGO + 60 * number)
    found = answer("history", runs.folder)
    cases, changes = (runs.daemon.get(f"/suites/{runs.folder.name}/{route}") for route in ("cases", "changes"))

    def without_ids(rows):
        return [{name: value for name, value in row.items() if not name.endswith("id")} for row in rows]

    assert without_ids(found["runs"]) == [
        run | {"ordered_by": "file_time", "commit": None} for run in without_ids(cases["runs"])
    ]
    assert without_ids(found["cases"]) == without_ids(cases["cases"])
    assert without_ids(found["changes"]) == without_ids(changes["changes"])
    assert [(case["key"], case["state"]) for case in found["cases"][:2]] == [("c0", "broken"), ("c1", "flaky")]
    assert found["cases"][0]["since"] == "run-7"


def test_json_is_not_paged():
    write_run(Path("runs/a.csv"), verdicts("P" * 1200))
    assert len(answer("history", "runs")["cases"]) == 1200


def test_a_files_commits_say_what_broke_and_when():
    # Each is dated before its parent, as a wrong clock would have it.
    made = [commit({"r.jsonl": night(n)}, f"Try [red]{n}\x1b", LONG_AGO - n) for n in range(1, 12)]
    write_run(Path("r.jsonl"), night(12))
    at = rf"{made[6][:7]}:r.jsonl (Try [red]7\x1b)"
    lines = rundelta("history", "r.jsonl").out.splitlines()
    assert "12 cases: 1 broken, 1 flaky and 10 passing." in lines
    assert lines[lines.index("Broken (1)") + 1] == f"- c0  ......xxxxxx  since {at}"
    assert lines[lines.index("Flaky (1)") + 1].startswith("- c1  .x..x.xx.x..  8 flips")
    assert lines[-2].startswith("- latency_ms: 50")
    assert (lines[-2].endswith(f"improved at {at}"), lines[-1]) == (True, "    model: big → small")
    heading, *rest = rundelta("history", "r.jsonl", "--case", "c0").out.splitlines()
    assert heading == f"c0: broken, since {at}"
    assert [line.split()[3] for line in rest[3:15]] == ["pass"] * 6 + ["FAIL"] * 6
    assert "The closest: c0" in refusal("history", "r.jsonl", "--case", "C0")


@pytest.mark.parametrize(
    "paths",
    [
        ["b-run-9.csv", "a-gpt-4-run-10.csv", "a-gpt-3-run-11.csv"],
        ["v9_2025-12-31.csv", "v2_20260101.csv", "v1_2026-1-2.csv"],
        ["31.12.2025.csv", "02.01.2026.csv", "01.02.2026.csv"],
        ["2025/12/31/r.csv", "2026/01/02/r.csv", "2026/02/01/r.csv"],
        ["try-9/r.csv", "try-10/r.csv"],
    ],
)
def test_where_file_times_tie_the_path_decides(paths):
    for place, path in enumerate(reversed(paths)):
        write_run(Path("runs", path), verdicts("P"), LONG_AGO + place / 200)
    assert order("runs") == [path.removesuffix(".csv") for path in paths]


def test_file_times_beat_paths_and_a_runs_own_time_beats_both():
    def write(name, age, **more):
        items = verdicts("P", created_at="2020-01-01", dataset={"timestamp": f"202{age}-01-01"}, time_ns=2e9 - age)
        write_run(Path(f"runs/{name}.json"), {"results": items, **more}, LONG_AGO - 60 * age)

    for age in (1, 2, 3):
        write(f"run-{age}", age)
    assert order("runs") == ["run-3", "run-2", "run-1"]
    write("run-1", 1, timestamp="2023-03-01T12:00:00+02:00")
    write("run-2", 2, meta={"startedAt": 1677672000_000})  # Noon in UTC.
    write("run-3", 3, timestamp="2023-03-01T11:00:00Z")
    assert order("runs") == ["run-1", "run-3", "run-2"]


def test_a_clone_goes_by_commits_and_keeps_undated_runs_by_their_neighbours(monkeypatch):
    for place, name in enumerate(("zebra", "yak", "ant")):
        commit({f"named/{name}.csv": verdicts("P")}, seconds=LONG_AGO + place // 2)
    dated = {f"mixed/run-{day}.csv": verdicts("P", timestamp=f"2023-03-0{day}T00:00") for day in (2, 4)}
    commit({f"mixed/run-{day}.csv": verdicts("P") for day in (1, 3)} | dated)
    monkeypatch.chdir(clone())
    assert order("named") == ["zebra", "yak", "ant"]
    assert order("mixed") == ["run-1", "run-2", "run-3", "run-4"]
    write_run(Path("named/zebra.csv"), verdicts("F"))
    assert order("named") == ["yak", "ant", "zebra"]


def test_it_says_what_it_left_out_and_when_the_order_is_a_guess():
    files = {"ant.csv": verdicts("P"), "yak.csv": verdicts("F"), "empty.csv": "", "data.csv": [{"input": "Why?"}]}
    for name, content in files.items():
        write_run(Path("runs", name), content, LONG_AGO)
    found = answer("history", "runs")
    assert [run["name"] for run in found["runs"]] == ["ant", "yak"]
    assert found["notes"][0].startswith("The order of ant and yak is a guess")
    assert sorted(found["notes"][1:3]) == [f"Left out: {name}.csv has no results." for name in ("data", "empty")]
    assert "No commit holds runs/ant.csv" in refusal("history", "runs/ant.csv")
    assert "There is no gone" in refusal("history", "gone")
    os.mkdir("none")
    assert "There is no usable run in none" in refusal("history", "none")


def test_suites_are_never_mixed():
    days = [f"2026-01-0{day}/{name}" for day in (1, 2) for name in ("math", "code")]
    for path in (*days, "chat/a", "chat/b", "gsm8k/results", "math500/results"):
        write_run(Path(f"runs/{path}.csv"), verdicts("P"))
    held = "5 suites: chat (2 runs), code (2 runs), gsm8k (1 run), math (2 runs) and math500 (1 run)"
    assert held in refusal("history", "runs")
    assert order("runs", "--suite", "math") == ["2026-01-01/math", "2026-01-02/math"]


def pasts(*arguments):
    summary = answer("compare", *arguments)
    return [(each["dataset_item_id"], each["past"] and each["past"]["text"]) for each in summary["regressions"]]


def test_compare_learns_from_a_folder_and_counts_no_run_twice_and_none_that_came_later():
    write_nights()
    new = night(11)
    new[1]["passed"] = new[5]["passed"] = False
    write_run(Path("new.jsonl"), new, LONG_AGO)
    write_run(Path("main.jsonl"), night(12))
    assert pasts("main.jsonl", "new.jsonl") == [("c1", None), ("c5", None)]
    expected = [("c5", "steady for 12 runs"), ("c1", "flips in 8 of 12 runs")]
    assert pasts("main.jsonl", "new.jsonl", "--history", "runs") == expected
    assert pasts("runs/run-7.jsonl", "--history", "runs")[0] == ("c0", "steady for 6 runs")
    floors = answer("compare", "runs/run-12.jsonl", "new.jsonl", "--history", "runs")["noise_floor"]
    assert {floor["metric"]: floor["source"] for floor in floors}["latency_ms"] == "history"


def test_compare_learns_from_a_files_commits():
    for number in range(1, 9):
        commit({"r.jsonl": night(number)})
    write_run(Path("r.jsonl"), [*night(8)[:-1], night(8)[-1] | {"passed": False}])
    assert pasts("r.jsonl", "--history", "r.jsonl") == [("c11", "steady for 8 runs")]
    assert pasts("HEAD~1:r.jsonl", "--history", "r.jsonl")[0] == ("c0", "steady for 6 runs")


def test_history_stops_where_positions_mean_other_cases():
    for number in range(1, 11):
        # A row is put in at the top from the seventh run on, and the last run breaks one case.
        items = [{"passed": n % 3 > 0 and (number, n) != (10, 1)} for n in range(-(number > 6), 12)]
        write_run(Path(f"runs/run-{number}.jsonl"), items, LONG_AGO + 60 * number)
    found = answer("history", "runs")
    assert (found["counts"], len(found["runs"])) == ({"failing": 5, "passing": 8}, 4)
    assert "run-6 and run-7 are not comparable" in found["notes"][0]
    assert {past for _, past in pasts("runs/run-7.jsonl", "--history", "runs")} == {None}
    assert {past for _, past in pasts("runs/run-2.jsonl", "runs/run-10.jsonl", "--history", "runs")} == {None}
    assert pasts("runs/run-10.jsonl", "--history", "runs") == [("2", "steady for 3 runs")]


def test_a_score_is_steady_if_its_fall_dwarfs_its_jitter():
    jitter = [0.8, 0.81, 0.79, 0.8, 0.78, 0.81, 0.8, 0.82, 0.79, 0.81]
    scores = {
        "jitters": [*jitter, 0.78],
        "swings": [0.9, 0.2] * 4 + [0.3, 0.9, 0.1],
        "falls": [*jitter, 0.5],
        "rose": [0.4, 0.41, 0.39, *jitter[3:], 0.6],
    }
    for run in range(11):
        write_run(Path(f"runs/{run}.csv"), [{"id": k, "score": v[run]} for k, v in scores.items()], LONG_AGO + 60 * run)
    assert pasts("runs/10.csv", "--history", "runs") == [
        ("falls", "steady for 10 runs"),
        ("rose", "steady for 7 runs"),
        ("swings", "moves in 9 of 10 runs"),
        ("jitters", "moves in 9 of 10 runs"),
    ]


def test_compare_says_when_a_history_gives_no_past():
    for number in range(3):
        write_run(Path(f"other/{number}.csv"), [{"id": "x", "passed": True}], LONG_AGO + 60 * number)
    write_run(Path("old.csv"), verdicts("PP"))
    write_run(Path("new.csv"), verdicts("PF"))
    (note,) = answer("compare", "old.csv", "new.csv", "--history", "other")["notes"]
    assert note.startswith("other gives no regression a past.")


def test_a_folder_of_one_tracked_run_points_to_its_commits():
    commit({"my runs/r.csv": verdicts("P")})
    assert "Git holds" not in rundelta("history", ".").out
    commit({"my runs/r.csv": verdicts("F")})
    assert answer("history", ".")["notes"][0].endswith("run `rundelta history 'my runs/r.csv'`.")
