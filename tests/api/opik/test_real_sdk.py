"""The real SDK reads two runs that are each more than two of its pages long."""

import json
import random

import pytest

from support.daemon import Runs
from support.opik_sdk import needs_opik, run_with_sdk

pytestmark = needs_opik

ITEMS = 4500
LONG_NAME = "n" * 3000  # The SDK packs a body of this size.

READ = """
import json, sys
import opik
from opik.rest_api.core.api_error import ApiError

suite, ids, long_name = map(json.loads, sys.argv[1:])
client = opik.Opik()
find = client.get_experiments_client().find_experiment_items_for_dataset

def failure(call):
    try:
        call()
    except ApiError as error:
        return error.body["code"]
    except opik.exceptions.OpikException as error:
        return type(error).__name__

experiments = [client.get_experiment_by_id(each) for each in ids]
print(json.dumps({
    "names": [[each.name, each.dataset_name] for each in experiments],
    "items": [[vars(item) for item in each.get_items()] for each in experiments],
    "by_name": [each.id for each in client.get_experiments_by_name("sdk-after")],
    "by_long_name": failure(lambda: client.get_experiments_by_name(long_name)),
    "of_suite": [each.id for each in client.get_test_suite_experiments(name=suite, project_name="any")],
    "suite": client.get_test_suite(name=suite).id,
    "both": [item.id for item in find(suite, experiment_ids=ids, max_results=100_000)],
    "low": [item.dataset_item_id for item in find(suite, ids[1:], filter_string="feedback_scores.score < 0.5")],
    "missing": failure(lambda: client.get_experiment_by_id("no-such-run")),
    "other_filter": failure(lambda: find(suite, ids, filter_string='output contains "yes"')),
}))
"""


def make_run(seed):
    rng = random.Random(seed)
    items = []
    for number in range(ITEMS):
        passed = rng.random() < 0.9
        items.append(
            {
                "id": f"q{number}",
                "input": f"Question {number}?",
                "output": f"Answer {rng.random()}",
                "passed": passed,
                "score": 0.9 if passed else 0.1,
                "reason": "Right." if passed else "Wrong.",
            }
        )
    rng.shuffle(items)
    return items


@pytest.fixture(scope="module")
def written(shared_daemon):
    runs = Runs(shared_daemon, "read-by-opik")
    runs.write("sdk-before.ndjson", make_run(1))
    runs.write("sdk-after.csv.gz", make_run(2))
    return runs.between("sdk-before", "sdk-after")


@pytest.fixture(scope="module")
def summary(written):
    return written.get()


@pytest.fixture(scope="module")
def ids(summary):
    return [summary[side]["experiment_id"] for side in ("baseline", "candidate")]


@pytest.fixture(scope="module")
def read(shared_daemon, ids, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    return json.loads(run_with_sdk(READ, shared_daemon, home, "read-by-opik", ids, LONG_NAME))


def test_it_reads_every_item_and_finds_the_same_regressions(read, written):
    assert list(map(len, read["items"])) == [ITEMS, ITEMS]
    before, after = (
        {item["dataset_item_id"]: all(each["passed"] for each in item["assertion_results"]) for item in items}
        for items in read["items"]
    )
    assert len(before) == len(after) == ITEMS
    regressed = {key for key in before if before[key] and not after[key]}
    assert len(regressed) > 300
    assert regressed == set(written.keys(status="regressed", limit=1000))
    assert {key for key in before if after[key] and not before[key]} == set(written.keys(status="fixed", limit=1000))


def test_an_item_has_its_data_output_and_scores(read):
    source, item = make_run(2)[-1], read["items"][1][-1]
    assert item["dataset_item_data"] == {"id": source["id"], "input": source["input"]}
    assert item["evaluation_task_output"]["output"] == source["output"]
    assert {score["name"]: score["value"] for score in item["feedback_scores"]}["score"] == source["score"]


def test_it_finds_experiments(read, ids, summary):
    assert read["names"] == [["sdk-before", "read-by-opik"], ["sdk-after", "read-by-opik"]]
    assert (read["by_name"], read["of_suite"]) == (ids[1:], ids[::-1])
    assert read["suite"] == summary["suite"]["id"]
    assert read["missing"] == read["by_long_name"] == "ExperimentNotFound"


def test_it_reads_both_runs_at_once(read, ids):
    assert sorted(read["both"]) == sorted(f"{run}:{position}" for run in ids for position in range(ITEMS))


def test_a_filter_is_applied_or_refused(read):
    assert read["low"] == [item["id"] for item in make_run(2) if item["score"] < 0.5]
    assert read["other_filter"] == "unsupported_filter"
