import gzip
import json

import pytest

from support.daemon import PATIENCE
from support.files import verdicts, write_run

API = "/api/v1/private"


def items_route(runs, *names, **more):
    found = [runs.run(name) for name in names]
    path = f"{API}/datasets/{found[0]['suite']['id']}/items/experiments/items"
    return path, {"experiment_ids": json.dumps([run["id"] for run in found]), "size": 100} | more


def rows(runs, *names, **more):
    path, parameters = items_route(runs, *names, **more)
    return {row["id"]: row for row in runs.daemon.get(path, **parameters)["content"]}


def refusal(runs, *names, **more):
    path, parameters = items_route(runs, *names, **more)
    return runs.daemon.refusal(path, **parameters)["code"]


def scores(row):
    return {score["name"]: score["value"] for score in row["experiment_items"][0]["feedback_scores"]}


def score_filter(operator, value="", key="score"):
    return json.dumps([{"field": "feedback_scores", "key": key, "operator": operator, "value": value}])


def test_an_experiment_is_a_run_with_its_means(runs):
    runs.write("a.ndjson", verdicts("PPPF", score=0.5, model="bot-1"))
    run = runs.run("a")
    experiment = runs.daemon.get(f"{API}/experiments/{run['id']}")
    expected = {"name": "a", "dataset_name": runs.name, "status": "completed", "trace_count": 4, "pass_rate": 0.75}
    assert experiment.items() >= expected.items()
    assert {"name": "score", "value": 0.5} in experiment["feedback_scores"]
    assert experiment["metadata"] == {"model": "bot-1"}


def test_experiments_come_in_pages_until_an_empty_one(runs):
    for name in "abc":
        runs.write(f"{runs.name}-{name}.ndjson", verdicts("P"))
    suite = runs.run(f"{runs.name}-a")["suite"]["id"]
    pages = [runs.daemon.get(f"{API}/experiments", datasetId=suite, size=2, page=page) for page in (1, 2, 3)]
    assert [[each["name"][-1] for each in page["content"]] for page in pages] == [["c", "b"], ["a"], []]

    def stream(**more):
        reply = runs.daemon.http.post(f"{API}/experiments/stream", json={"name": f"{runs.name}-", "limit": 2} | more)
        return list(map(json.loads, reply.text.splitlines()))

    assert stream() == pages[0]["content"]
    assert stream(last_retrieved_id=pages[0]["content"][-1]["id"]) == pages[1]["content"]


def test_two_suites_of_one_name_are_two_datasets(runs):
    for folder in ("x", "y"):
        runs.write(f"{folder}/twin-{runs.name}/a.ndjson", verdicts("P"))
    for run in [runs.run(f"{folder}/twin-{runs.name}/a") for folder in ("x", "y")]:
        name = runs.daemon.get(f"{API}/experiments/{run['id']}")["dataset_name"]
        dataset = runs.daemon.http.post(f"{API}/datasets/retrieve", json={"dataset_name": name}).json()
        assert dataset["id"] == run["suite"]["id"]


def test_rows_hold_each_runs_items_with_the_keys_of_pairs(runs):
    compared = runs.compare(verdicts("PFP") + verdicts("F"), verdicts("FF-P")[::-1])
    found = rows(runs, "run-41", "run-42")
    assert list(found) == compared.keys()
    passed = {
        key: [[each["passed"] for each in item["assertion_results"]] for item in row["experiment_items"]]
        for key, row in found.items()
    }
    assert passed == {"c0": [[True], [False], [False]], "c1": [[False], [False]], "c2": [[True], []], "c3": [[True]]}


def test_runs_read_one_by_one_join_as_they_pair(runs):
    """Alone, each run would be keyed by an id that is made anew every time."""

    def run(prefix, questions):
        return [{"id": f"{prefix}{n}", "input": f"What is {each}?", "passed": True} for n, each in enumerate(questions)]

    compared = runs.compare(run("x", "abcd"), run("y", "dcba"))
    assert sorted(rows(runs, "run-41")) == sorted(rows(runs, "run-42")) == sorted(compared.keys())


def test_every_score_is_a_number_or_null(runs):
    runs.write("a.ndjson", [{"id": "a", "passed": True, "score": float("nan")}, {"id": "b", "score": 2}])
    found = rows(runs, "a")
    assert (scores(found["a"]), scores(found["b"])) == ({"pass_rate": 1, "passed": 1}, {"score": 2})
    assert all(type(value) is float for value in scores(found["a"]).values())


def test_an_items_own_assertions_and_trace_are_kept(runs):
    checks = [{"value": "is polite", "passed": True}, {"value": "no legal advice", "passed": False, "reason": "Sue!"}]
    runs.write("a.ndjson", [{"id": "a", "trace_id": "t-1", "assertion_results": checks}])
    (item,) = rows(runs, "a")["a"]["experiment_items"]
    assert (item["trace_id"], item["assertion_results"]) == ("t-1", [checks[0] | {"reason": None}, checks[1]])


@pytest.mark.parametrize(
    ("operator", "expected"),
    [("<", "a"), ("<=", "ab"), ("=", "b"), ("!=", "ac"), (">", "c"), ("is_empty", "d"), ("is_not_empty", "abc")],
)
def test_filters_on_scores(runs, operator, expected):
    runs.write("a.ndjson", [{"id": key, "score": score} for key, score in zip("abcd", (0, 0.5, 1, None), strict=True)])
    assert "".join(rows(runs, "a", filters=score_filter(operator, "0.5"))) == expected


def test_what_is_not_supported_is_refused(runs):
    runs.write("a.ndjson", verdicts("PF", score=0.5))
    on_output = json.dumps([{"field": "output", "operator": "contains", "value": "x"}])
    assert refusal(runs, "a", filters=on_output) == "unsupported_filter"
    assert refusal(runs, "a", filters=score_filter("contains", "1")) == "unsupported_filter"
    assert refusal(runs, "a", filters=score_filter("<", "1", key="scroe")) == "unknown_metric"
    assert refusal(runs, "a", filters=score_filter("<", "low")) == "bad_parameter"
    assert refusal(runs, "a", filters="[") == "bad_parameter"
    assert refusal(runs, "a", experiment_ids="a,b") == "bad_parameter"
    assert refusal(runs, "a", size=2001) == "bad_parameter"
    assert refusal(runs, "a", search="x") == refusal(runs, "a", sorting="[]") == "unknown_parameter"
    assert runs.daemon.http.post(f"{API}/experiments", json={"name": "new"}).status_code == 405


def test_an_unreadable_run_is_never_an_empty_list(runs):
    runs.write("a.ndjson.gz", b"\x1f\x8bnot gzip at all")
    assert refusal(runs, "a") == "blocked"


def test_values_are_cut_only_on_request(runs):
    runs.write("a.ndjson", verdicts("P", output="x" * 20_000))
    assert len(rows(runs, "a")["c0"]["experiment_items"][0]["output"]["output"]) == 20_000
    assert rows(runs, "a", truncate=True)["c0"]["truncated"] == ["output.output"]


@pytest.mark.parametrize(
    ("body", "code"),
    [(b"junk", "bad_body"), (gzip.compress(b"{}"), "bad_body"), (gzip.compress(b" " * 2**21), "body_too_large")],
    ids=["junk", "no name", "too large"],
)
def test_a_bad_packed_body_is_refused(shared_daemon, body, code):
    reply = shared_daemon.http.post(f"{API}/datasets/retrieve", content=body, headers={"Content-Encoding": "gzip"})
    assert reply.json()["code"] == code


def test_a_page_is_never_shortened(start):
    daemon = start(max_page_mb=0.01)
    write_run(daemon.folder / "a.ndjson", verdicts("P" * 50, output="x" * 1000))
    run = daemon.get("/runs/a", wait=PATIENCE)
    assert len(daemon.get("/runs/a/items")["items"]) < 50
    path = f"{API}/datasets/{run['suite']['id']}/items/experiments/items"
    assert len(daemon.get(path, experiment_ids=json.dumps([run["id"]]), size=50)["content"]) == 50
