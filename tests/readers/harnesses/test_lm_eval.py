import json

import pytest

from support.harness_logs import LM_EVAL_TIME, lm_eval_results, lm_eval_rows

BEFORE = {"a": (1, 1), "b": (1, 1), "c": (0, 1), "d": (0, 0)}
SHUFFLED = {"d": (0, 0), "c": (1, 1), "a": (1, 1), "b": (0, 1)}


def write(runs, model, rows, count=4):
    runs.write(f"{model}/results_{LM_EVAL_TIME}.json", json.dumps(lm_eval_results(count, model)))
    runs.write(name := f"{model}/samples_sums_{LM_EVAL_TIME}.jsonl", rows)
    return name


def by_question(compared):
    return {pair["baseline"]["doc"]["question"]: pair["status"] for pair in compared.pairs()}


@pytest.mark.parametrize(("has_ids", "key"), [(True, "doc.id"), (False, "doc_hash")])
def test_a_shuffled_run_pairs_the_same_questions(runs, has_ids, key):
    compared = runs.between(
        write(runs, "old", lm_eval_rows(BEFORE, has_ids)), write(runs, "new", lm_eval_rows(SHUFFLED, has_ids))
    )
    assert by_question(compared) == {"a": "unchanged", "b": "regressed", "c": "fixed", "d": "unchanged"}
    assert compared.get()["pairing"]["key"] == [key]
    assert {name: (row["pairs"], row["baseline"]) for name, row in compared.deltas().items()} == {
        "pass_rate": (4, 0.5), "scores.exact_match,strict": (4, 0.5), "scores.exact_match,loose": (4, 0.75),
    }  # fmt: skip


def test_the_results_file_is_metadata_and_no_run(runs):
    run = runs.run(name := write(runs, "old", lm_eval_rows(BEFORE)))
    assert (run["suite"]["name"], run["metadata"]["model_args"]) == ("sums", {"pretrained": "old"})
    assert (run["reported"]["metric"], run["reported"]["value"]) == ("exact_match,strict", 0.5)
    listed = runs.daemon.rows("/runs", "runs", q=runs.name + "/")
    assert [each["path"] for each in listed] == [f"{runs.name}/{name}"]


def test_older_versions_name_no_filter_metrics_or_hash(runs):
    new = lm_eval_rows(BEFORE, has_ids=False)
    old = [{name: row[name] for name in row.keys() - {"filter", "metrics", "doc_hash"}} for row in new]
    compared = runs.between(write(runs, "old", old), write(runs, "new", new))
    assert by_question(compared) == dict.fromkeys(BEFORE, "unchanged")


def test_an_id_that_one_run_repeats_is_not_the_key(runs):
    rows = lm_eval_rows(BEFORE)
    for row in rows:
        row["doc"]["id"] = row["doc"]["id"].replace("id-d", "id-c")
    fewer = [row for row in rows if row["doc_id"] < 3]
    compared = runs.between(write(runs, "old", rows), write(runs, "new", fewer, count=3))
    assert by_question(compared) == {"a": "unchanged", "b": "unchanged", "c": "unchanged", "d": "removed"}


@pytest.mark.parametrize("kept", [2, 4, 7])
def test_a_file_that_lacks_rows_is_partial(runs, kept):
    run = runs.run(write(runs, "old", lm_eval_rows(BEFORE)[:kept]))
    assert (run["state"], run["problems"][0]["detail"]) == ("partial", f"The file has {kept} of its 8 rows.")


def test_the_output_of_a_multiple_choice_is_the_likeliest_choice(runs):
    arguments = {f"gen_args_{place}": {"arg_0": "Q", "arg_1": text} for place, text in enumerate((" red", " blue"))}
    responses = [[["-10.5", "False"]], [["-2.5", "True"]]]
    runs.write("samples.jsonl", [lm_eval_rows(BEFORE)[0] | {"arguments": arguments, "resps": responses}])
    assert runs.items("samples.jsonl")[0].items() >= {"output": "blue", "log_likelihoods": [-10.5, -2.5]}.items()
