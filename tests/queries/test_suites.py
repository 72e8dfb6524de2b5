from support.files import verdicts


def test_a_declared_suite_spans_folders(runs):
    suite = f"{runs.name}-declared"
    runs.write("rundelta.toml", f'suite = "{suite}"')
    for folder, letters in (("a", "PF"), ("b", "PP")):
        runs.write(f"{folder}/run.ndjson", verdicts(letters, cost_usd=2))
    (listed,) = [each for each in runs.daemon.rows("/suites", "suites") if each["name"] == suite]
    assert (listed["runs"], listed["newest"]) == (2, runs.run("b/run")["id"])
    trend = runs.daemon.rows(f"/suites/{listed['id']}/trend", "trend", limit=1)
    assert [row["metrics"] for row in trend] == [{"pass_rate": 0.5, "cost_usd": 2}, {"pass_rate": 1, "cost_usd": 2}]
    assert runs.between("b/run").get()["counts"]["fixed"] == 1
    assert runs.daemon.refusal("/suites/no-such/trend")["code"] == "suite_not_found"


def test_flaky_cases_flip_under_one_configuration(runs):
    for name, letters, config in (("a1", "PPP", "a"), ("a2", "PFP", "a"), ("b1", "FFP", "b")):
        runs.write(f"{name}.ndjson", verdicts(letters))
        runs.view(name, config=config)
    runs.write("trials.ndjson", verdicts("PPP") + verdicts("PPF") + verdicts("PPF"))
    flaky = runs.daemon.get(f"/suites/{runs.name}/flaky")["flaky"]
    assert [(row["key"], row["source"], row["config"], row["passed"], row["total"]) for row in flaky] == [
        ("c1", "runs", "a", 1, 2),
        ("c2", "trials", None, 1, 3),
    ]


def test_a_pin_outlives_a_restart_and_a_rebuild(start):
    daemon = start()
    for number in range(3):
        (daemon.folder / f"run-{number}.ndjson").write_text('{"id": "a", "passed": true}\n')
    assert daemon.http.put("/suites/runs/baseline?wait=60", json={"run": "run-0"}).status_code == 200
    assert daemon.http.put("/suites/runs/baseline", json={"name": "run-0"}).json()["code"] == "bad_body"
    daemon.stop()
    (daemon.state / "index.db").unlink()
    assert start().get("/compare/run-2")["baseline"]["name"] == "run-0"
