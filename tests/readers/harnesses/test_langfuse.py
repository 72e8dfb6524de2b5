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


def judged(case, *votes, source="EVAL"):
    scores = [
        {"name": name, "dataType": "BOOLEAN", "value": value, "comment": f"Said {value}"} for name, value in votes
    ]
    scores[-1]["source"] = source
    return langfuse_item("run", case, 1, scores=scores)


def test_of_two_boolean_scores_with_one_name_the_worse_counts(runs):
    before = [judged(case, ("correct", True), ("polite", True)) for case in "abc"]
    after = [
        judged("a", ("correct", False), ("correct", True), ("polite", True)),
        judged("b", ("correct", False), ("polite", True)),
        judged("c", ("correct", True), ("correct", True), ("polite", True)),
    ]
    compared = runs.compare(before, after)
    assert compared.statuses() == {"a": "regressed", "b": "regressed", "c": "unchanged"}
    assert runs.items("run-42.ndjson")[0]["scores"][0]["reason"] == "Said False"


def test_a_case_whose_evaluator_crashed_does_not_pass_on_the_rest(runs):
    before = [judged(case, ("correct", case != "a"), ("polite", True)) for case in "abc"]
    after = [judged("a", ("polite", True)), judged("b", ("polite", False)), before[2]]
    assert runs.compare(before, after).statuses() == {"a": "unscored", "b": "regressed", "c": "unchanged"}


def test_an_evaluator_that_crashed_on_every_case_changes_the_criteria(runs):
    compared = runs.compare([judged("a", ("correct", False), ("polite", True))], [judged("a", ("polite", True))])
    assert "different_criteria" in compared.warnings()
    assert not compared.get()["comparable"]


def test_a_person_need_not_annotate_every_case(runs):
    runs.write(
        "run.ndjson",
        [judged("a", ("correct", True), ("liked", False), source="ANNOTATION"), judged("b", ("correct", True))],
    )
    assert [item["passed"] for item in runs.items("run.ndjson")] == [False, True]
