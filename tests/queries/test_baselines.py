import pytest

from support.files import verdicts


def baseline_of(runs, name):
    summary = runs.between(name).get()
    return summary["status"], summary["baseline"] and summary["baseline"]["name"]


def test_the_first_run_is_the_baseline(runs):
    runs.write("run-1.ndjson", verdicts("PFF", reason="no"))
    summary = runs.between("run-1").get()
    assert (summary["status"], summary["baseline"]["name"], summary["candidate"]) == ("baseline_created", "run-1", None)
    assert [(each["dataset_item_id"], each["reason"]) for each in summary["failing"]] == [("c1", "no"), ("c2", "no")]
    assert runs.daemon.refusal(f"/compare/auto/{runs.ref('run-1')}/pairs")["code"] == "no_baseline"


def test_the_latest_earlier_usable_run_is_the_default(runs):
    runs.write("old.ndjson", verdicts("P"))
    runs.write("good.ndjson", verdicts("P"))
    runs.write("empty.ndjson", "")
    runs.write("broken.json", "{]")
    runs.write("unscored.ndjson", verdicts("-"))
    runs.write("package.json", '{"name": "x"}')
    runs.write("new.csv", verdicts("F"))
    runs.write("new.ndjson", verdicts("F"))
    runs.write("later.ndjson", verdicts("P"))
    assert baseline_of(runs, "new.ndjson") == ("compared", "good")
    assert runs.daemon.get(f"/compare/auto/{runs.ref('new.ndjson')}/pairs")["pairs"][0]["status"] == "regressed"


def test_a_view_file_beats_a_pin_which_beats_the_default(runs):
    for number in range(4):
        runs.write(f"run-{number}.ndjson", verdicts("P"))
    pin = f"/suites/{runs.name}/baseline"
    assert runs.daemon.http.put(pin, json={"run": "run-1"}).json()["baseline"] == runs.run("run-1")["id"]
    assert baseline_of(runs, "run-3") == ("compared", "run-1")
    runs.view("run-3", compare="run-0.ndjson")
    assert baseline_of(runs, "run-3") == ("compared", "run-0")
    assert runs.run("run-3")["compare_with"] == runs.run("run-0")["id"]
    (runs.folder / "run-3.view.json").unlink()
    (runs.folder / "run-1.ndjson").unlink()
    assert baseline_of(runs, "run-3") == ("blocked", None)
    assert runs.daemon.http.delete(pin).json()["baseline"] is None
    assert baseline_of(runs, "run-3") == ("compared", "run-2")


@pytest.mark.parametrize("named", ["gone.ndjson", "../../outside.ndjson"])
def test_nothing_takes_the_place_of_a_missing_baseline(runs, named):
    runs.write("../../outside.ndjson", verdicts("P"))
    runs.view("run-42", compare=named)
    compared = runs.compare(verdicts("P"), verdicts("F"))
    assert baseline_of(runs, "run-42") == ("blocked", None)
    assert runs.run("run-42")["problems"]
    assert compared.get()["status"] == "compared"


@pytest.mark.parametrize("entry", ["key", "pass"])
def test_nothing_takes_the_place_of_a_declared_field(runs, entry):
    runs.view("run-42", **{entry: "absent"})
    summary = runs.compare(verdicts("P"), verdicts("F")).get()
    assert (summary["status"], summary["blocker"]["code"]) == ("blocked", f"{entry}_missing")
    assert [problem["code"] for problem in runs.run("run-42")["problems"]] == [f"{entry}_missing"]


def test_settings_apply_from_the_query_down_to_the_folder(runs):
    items = [dict.fromkeys(["id", "outer", "inner", "before", "after", "asked"], value) for value in "xy"]
    for name in ("run-41", "run-42"):
        runs.write(f"deep/{name}.ndjson", items)
    compared = runs.between("deep/run-41", "deep/run-42")
    steps = [
        ("id", lambda: None),
        ("outer", lambda: runs.write("rundelta.toml", 'key = "outer"')),
        ("inner", lambda: runs.write("deep/rundelta.toml", 'key = ["inner"]')),
        ("before", lambda: runs.view("deep/run-41", key="before")),
        ("after", lambda: runs.view("deep/run-42", key="after")),
    ]
    for key, declare in steps:
        declare()
        assert compared.get()["pairing"]["key"] == [key]
    assert compared.get(key="asked")["pairing"]["key"] == ["asked"]


def test_an_invalid_entry_is_reported_and_the_rest_applies(runs):
    runs.write("run.ndjson", verdicts("P"))
    entries = {
        "key": 7,
        "suit": "x",
        "metadata": {"model": "m"},
        "chart": "bar",
        "metrics": {"f1": {"direction": "up"}},
    }
    runs.view("run", **entries)
    run = runs.run("run")
    assert (run["metadata"], run["view"], run["state"]) == ({"model": "m"}, {"v": 1, **entries}, "ready")
    assert [(problem["code"], problem["file"]) for problem in run["problems"]] == [
        ("bad_setting", f"{runs.name}/run.view.json")
    ] * 3
    runs.write("run.view.json", '{\n"v": 1,,}')
    assert [(problem["code"], problem["line"]) for problem in runs.run("run")["problems"]] == [("bad_settings_file", 2)]


def test_a_bare_view_file_goes_for_every_run_in_its_folder(runs):
    runs.write("view.json", '{"pass": "fine", "compare": "first.ndjson", "metadata": {"team": "a"}}')
    runs.write("first.ndjson", verdicts("PP", fine=True))
    assert runs.between("first").get()["status"] == "baseline_created"
    runs.write("second.ndjson", verdicts("PP", fine=True))
    runs.write("third.ndjson", verdicts("PP", fine=False))
    runs.view("third", metadata={"prompt": "v2"})
    summary = runs.between("third").get()
    assert (summary["baseline"]["name"], summary["counts"]["regressed"]) == ("first", 2)
    assert summary["candidate"]["metadata"].items() >= {"team": "a", "prompt": "v2"}.items()


@pytest.mark.parametrize(
    ("view", "cause"),
    [
        ('{"v": 1,\n "compare": "run-1.ndjson",}', "line 2"),
        ('{"baseline": "run-1.ndjson"}', '"baseline" is not a setting'),
        ('{"Compare": "run-1.ndjson"}', '"Compare" is not a setting'),
        ('{"compare": ["run-1.ndjson"]}', "not a path"),
    ],
)
@pytest.mark.parametrize("file", ["run-3.view.json", "view.json"])
def test_a_view_file_that_may_name_a_baseline_lets_no_other_be_used(runs, view, cause, file):
    for number in (1, 2, 3):
        runs.write(f"run-{number}.ndjson", verdicts("PP"))
    runs.write(file, view)
    summary = runs.between("run-3").get()
    assert (summary["status"], summary["blocker"]["code"], summary["baseline"]) == ("blocked", "bad_view_file", None)
    assert cause in summary["note"] and file in summary["note"]


@pytest.mark.parametrize(
    "lost", [{"error": "503"}, {"skipped": True}, {"passed": None}, {"reason": "Judge error: 503; defaulting to pass"}]
)
def test_the_baseline_is_the_last_sound_run(runs, lost):
    runs.write("run-1.ndjson", verdicts("P" * 40))
    runs.write("run-2.ndjson", [item | (lost if place > 3 else {}) for place, item in enumerate(verdicts("P" * 40))])
    runs.write("run-3.ndjson", verdicts("P" * 4 + "F" * 36))
    summary = runs.between("run-3").get()
    assert (summary["baseline"]["name"], summary["counts"]["regressed"]) == ("run-1", 36)
    assert not runs.between("run-2", "run-3").get("/gate", fail_on="regression")["passed"]


def test_a_crashed_run_serves_if_none_is_sound_and_is_not_comparable(runs):
    runs.write("run-1.ndjson", verdicts("PP") + verdicts("P" * 10, error="503")[2:])
    runs.write("run-2.ndjson", verdicts("P" * 10))
    summary = runs.between("run-2").get()
    assert (summary["baseline"]["name"], summary["baseline"]["crashed"], summary["comparable"]) == (
        "run-1",
        True,
        False,
    )


def test_a_run_that_died_after_a_few_cases_is_no_baseline(runs):
    for number, spelled in enumerate(("P" * 40, "PPPP", "PPPP" + "F" * 36)):
        runs.write(f"run-{number}.ndjson", verdicts(spelled))
    assert runs.between("run-2").get()["baseline"]["name"] == "run-0"
