import json

from support.harness_logs import langfuse_item


def test_items_pair_by_dataset_item_and_pass_by_boolean_scores(runs):
    before = {"data": [langfuse_item("old", case, 1) for case in "abc"], "meta": {}}
    after = [langfuse_item("new", "c", 0, level="ERROR"), langfuse_item("new", "b", 0), langfuse_item("new", "a", 1)]
    compared = runs.compare(json.dumps(before), after, ("json", "ndjson"))
    assert compared.statuses() == {"a": "unchanged", "b": "regressed", "c": "unscored"}
    deltas = compared.deltas()
    assert deltas["latency_s"]["baseline"] == 1.5
    assert [each["baseline"] for each in deltas["scores.tone"]["transitions"]] == ["warm"]


def test_one_page_of_several_is_partial(runs):
    runs.write("page.json", json.dumps({"data": [langfuse_item("old", "a", 1)], "meta": {"cursor": "more"}}))
    run = runs.run("page.json")
    assert (run["state"], run["problems"][0]["code"]) == ("partial", "more_pages")
