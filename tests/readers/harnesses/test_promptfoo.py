import json

import pytest

from support.harness_logs import promptfoo_export, promptfoo_result

CSV = """\
Description,question,[{0}] Say {{{{question}}}},Status,Score,Named Scores,Grader Reason,Comment
first,a,yes,PASS,1.00,"{{""correct"":1}}",Fine,
second,b,{1},
"""
OLD_CSV = 'question,[{0}] Say {{{{question}}}}\na,"[PASS] (1.00) yes\n\nPass Reason: Fine"\nb,"{1}"\n'


def results(provider="bot", column=0, **cases):
    return [promptfoo_result(name, outcome, provider, column) for name, each in cases.items() for outcome in each]


def compare(runs, before, after):
    return runs.compare(*(json.dumps(promptfoo_export(each)) for each in (before, after)), ("json", "json"))


def test_a_lone_provider_is_what_changed(runs):
    before = json.dumps(promptfoo_export(results("old", a="P", b="P", c="F", d="P")))
    compared = runs.compare(before, results("new", d="E", c="P", b="F", a="P"), ("json", "jsonl"))
    assert compared.statuses() == {"a": "unchanged", "b": "regressed", "c": "fixed", "d": "unscored"}
    summary, deltas = compared.get(), compared.deltas()
    assert [(each["assertion"], each["reason"]) for each in summary["regressions"]] == [
        ("contains: yes", "It lacks yes")
    ]
    assert {"field": "provider", "baseline": "old", "candidate": "new"} in summary["metadata_diff"]
    assert (deltas["cost_usd"]["pairs"], deltas["cost_usd"]["delta"], deltas["latency_ms"]["unit"]) == (3, 0, "ms")


def test_its_own_pass_rate_counts_an_error_as_a_failure(runs):
    runs.write("run.json", json.dumps(promptfoo_export(results(a="P", b="P", c="F", d="E"))))
    run = runs.run("run.json")
    assert (run["pass_rate"], run["reported"]["value"]) == (pytest.approx(2 / 3), 0.5)


def test_repeats_are_trials_and_providers_are_not(runs):
    before = results("small", a="PPP", b="PPP") + results("large", 1, a="PPP", b="FFF")
    after = results("large", a="PPP", b="PPP") + results("small", 1, a="FFF", b="PFP")
    assert compare(runs, before, after).statuses() == {
        "a|small": "regressed", "b|small": "flaky", "a|large": "unchanged", "b|large": "fixed",
    }  # fmt: skip


def test_providers_stay_apart_when_the_runs_share_none(runs):
    before = results("one", a="P", b="P") + results("two", 1, a="F", b="F")
    after = results("three", a="P", b="P") + results("four", 1, a="P", b="P")
    summary = compare(runs, before, after).get()
    assert (summary["pairing"]["paired"], summary["counts"]["added"], summary["comparable"]) == (0, 4, False)


def test_a_second_provider_is_added(runs):
    compared = compare(runs, results("one", a="P", b="F"), results("one", a="P", b="F") + results("two", 1, a="F"))
    assert compared.statuses() == {"a|one": "unchanged", "b|one": "unchanged", "a|two": "added"}


def test_a_test_goes_by_its_variables_and_not_by_the_rendered_prompt(runs):
    def grid(failing):
        return [
            promptfoo_result(text, "F" if (text, lang, label) == failing else "P", column=column)
            | {
                "testCase": {"vars": {"text": text, "lang": lang}},
                "prompt": {"raw": label + text + lang, "label": label},
            }
            for column, label in enumerate(("long", "short"))
            for text in "ab"
            for lang in ("en", "fr")
        ]

    compared = compare(runs, grid(None), grid(("b", "en", "short")))
    assert compared.get()["pairing"]["key"] == ["vars.text", "vars.lang", "prompt_label"]
    assert compared.keys(status="regressed") == ["b|en|short"]


def test_a_declared_key_may_pool_providers(runs):
    both = results("one", a="P", b="P") + results("two", 1, a="P", b="P")
    assert sorted(compare(runs, both, both).keys(key="vars.question")) == ["a", "b"]


def test_one_provider_listed_twice_is_two(runs):
    before, after = (results(a="P", b="P") + results(column=1, a=outcome, b="P") for outcome in "PF")
    assert compare(runs, before, after).keys(status="regressed") == ["a|bot #2"]


def test_a_cached_answer_has_no_cost_or_latency(runs):
    runs.write("run.jsonl", [promptfoo_result("a", "P", response={"output": "P", "cached": True})])
    assert runs.items("run.jsonl")[0].keys().isdisjoint({"cost_usd", "latency_ms", "tokens"})


def test_older_versions_do_not_say_why_a_test_failed(runs):
    old = results(a="F", b="E")
    for each in old:
        del each["failureReason"]
    assert compare(runs, results(a="P", b="P"), old).statuses() == {"a": "regressed", "b": "unscored"}


@pytest.mark.parametrize(
    ("table", "passed", "cell", "status"),
    [
        (CSV, "yes,PASS,1.00,,Fine", "no,FAIL,0.50,,It lacks yes", "regressed"),
        (CSV, "yes,PASS,1.00,,Fine", "Rate limited,ERROR,0.00,,", "unscored"),
        (OLD_CSV, "[PASS] (1.00) yes", "[FAIL] (0.00) no\n\nFail Reason: It lacks yes", "regressed"),
    ],
)
def test_a_tables_output_column_is_one_field_under_any_provider(runs, table, passed, cell, status):
    compared = runs.compare(table.format("old", passed), table.format("new", cell), ("csv", "csv"))
    assert [(pair["status"], pair["baseline"]["output"]) for pair in compared.pairs()] == [
        ("unchanged", "yes"),
        (status, "yes"),
    ]


@pytest.mark.parametrize("first", [{}, {"description": "a"}])
def test_tests_with_different_variables_all_pair(runs, first):
    tests = [{"vars": {"question": "a"}} | first, {"vars": {"question": "b"}}, {"vars": {"topic": "c", "tone": "dry"}}]
    before = [promptfoo_result("any", "P", testCase=test) for test in tests]
    after = [promptfoo_result("any", outcome, testCase=test) for test, outcome in zip(tests[::-1], "FPP", strict=True)]
    assert compare(runs, before, after).statuses() == {"a": "unchanged", "b": "unchanged", "dry c": "regressed"}


def test_a_test_with_no_assertions_has_no_verdict(runs):
    unchecked = promptfoo_result("a", "P", namedScores={}, gradingResult={"pass": True, "reason": "No assertions"})
    other = promptfoo_result("b", "P")
    assert runs.compare([promptfoo_result("a", "F"), other], [unchecked, other]).statuses() == {
        "a": "unscored", "b": "unchanged",
    }  # fmt: skip
    reworded = unchecked | {"response": {"output": "Other words"}, "latencyMs": 400}
    assert runs.compare([unchecked], [reworded]).statuses() == {"a": "changed"}
    assert runs.compare([promptfoo_result("a", "F")], [unchecked]).statuses() == {"a": "unscored"}


def test_a_crashed_grader_costs_its_score_and_fails_nothing(runs):
    crash = {"pass": False, "score": 0, "assertion": {"metric": "tone"}, "metadata": {"graderError": True}}
    in_a_set = [{"pass": False, "componentResults": [crash]}, crash]
    results = [
        promptfoo_result(name, "F", namedScores={"tone": 0, "correct": 0}, gradingResult={"componentResults": parts})
        for name, parts in (("a", in_a_set), ("b", [crash, {"pass": False, "score": 0}]))
    ]
    runs.write("run.ndjson", results)
    unscored, failed = runs.items("run.ndjson")
    assert (unscored["passed"], failed["passed"], failed.get("score")) == (None, False, None)
    assert failed["scores"] == [{"name": "correct", "value": 0}]
