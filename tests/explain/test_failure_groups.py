import json
from collections import Counter

import pytest

from rundelta.analysis.explain import failures
from rundelta.analysis.explain.messages import causes, gist
from rundelta.cli.agent.digests import comparison_digest
from support.command import rundelta
from support.files import write_run

ANSWER = "Your parcel left our warehouse on Monday and will arrive by Friday."


@pytest.mark.parametrize(
    ("one", "other", "are_alike"),
    [
        ("Order 9725 was not found", "order #8,710.5 was not found.", True),
        ("No trace 0b5e7a1c-1111-4222-8333-abcdefabcdef", "No trace req_AbCdEfGhIj", True),
        ("Expected 'Paris' but got 'New York'", 'Expected "Oslo" but got "Rome"', True),
        ("Cannot open /tmp/a/b.txt", "Cannot open https://x.test/c?d", True),
        ("The reply is in English, not Spanish", "Reply is written in English, not Spanish.", True),
        ("Traceback (most recent call last):\n a\nKeyError: 'x'", "KeyError: 'y'", True),
        ("Timeout after 30.2s at 2024-05-01T10:00:01Z", "Timeout after 15ms at 2024-06-11 11:20:31+02:00", True),
        ('Lacks "our policy lasts thirty days"', 'Lacks "please contact the billing team"', True),
        ("expected: Paris, got: Lyon", "expected: rome, got: milan", True),
        ("The reply lacked the deadline", "Response lacks a deadline", True),
        ("Error: closed\n    at a (a.js:1:2)", "Error: closed\n    at retry (net.js:3:4)\n    at go (b.js)", True),
        (*(f"Failed:\nTraceback (most recent call last):\n  a\n{e}\nSee docs" for e in ("KeyError", "OSError")), False),
        (*(f"The final answer to the customer fails the rubric for {what}" for what in ("tone", "facts")), False),
        ("The reply is in English, not Spanish", "Reply is in Spanish, not English", False),
        ("Request failed with status_code=429", "Request failed with status_code=500", False),
        ("Process exited with code 137", "Process exited with code 1", False),
        ("HTTP 429 from the model", "HTTP 500 from the model", False),
        (
            "The long reply about our refund policy is polite",
            "The long reply about our refund policy is not polite",
            False,
        ),
        ("The final summary given to the user is too long", "The final summary given to the user is too short", False),
        ("Failed: {'message': 'Overloaded'}", "Failed: {'message': 'Bad key'}", False),
    ],
)
def test_which_messages_fold(one, other, are_alike):
    assert (len(set(causes([gist(one), gist(other)]).values())) == 1) == are_alike


def test_a_name_that_recurs_is_a_cause_and_one_that_varies_is_masked():
    checks = ["is-json"] * 6 + ["no-pii"] * 4
    said = [f"Ticket T-{n} of Customer{n}: assertion '{check}' failed" for n, check in enumerate(checks)]
    said += [f"Customer {name} was not found in Zendesk" for name in ("Maria Lopez", "Kim", "Ali Khan")]
    assert Counter(causes(said).values()) == {
        "Ticket <id> of <id>: assertion 'is-json' failed": 6,
        "Ticket <id> of <id>: assertion 'no-pii' failed": 4,
        "Customer <text> was not found in Zendesk": 3,
    }


@pytest.mark.parametrize("form", ["ndjson", "csv"])
def test_each_group_s_where_gives_exactly_its_cases(runs, form):
    fine = {"passed": True, "output": ANSWER, "reason": "Checked.", "tool_calls": [{"name": "track"}], "error": None}
    as_json = {"output": json.dumps({"ok": 1})}
    changes = {
        "empty": {"output": " "},
        "cut": {"output": ANSWER[:30]},
        "limit": {"output": "Soon", "finish_reason": "length"},
        "json": {"output": "Sure: {ok: 1}"},
        "tool": {"tool_calls": [{"name": "guess"}]},
        "short": {"output": "No idea."},
        "why1": {"reason": "Names order 12"},
        "why2": {"reason": "Names order 3456"},
        "alone": {"reason": "Rude."},
        "new": {"passed": None, "error": "Timed out after 30s"},
        "old": {"passed": None, "error": "Timed out after 31s"},
    }
    before = [{"id": key, **fine, **{"json": as_json, "old": changes["old"]}.get(key, {})} for key in changes]
    after = [{"id": key, **fine, "passed": False, **change} for key, change in changes.items()]
    compared = runs.compare(before, after, (form, form))
    summary = compared.get()
    groups = summary["failure_groups"]
    assert {group["label"]: compared.keys(where=group["where"]) for group in groups} == {
        "Names order <n>": ["why1", "why2"],
        "The output is cut short": ["cut", "limit"],
        "The output is now empty": ["empty"],
        "The output is no longer valid JSON": ["json"],
        "track is no longer called": ["tool"],
        "Timed out after 30s": ["new"],
    }
    assert [group["count"] for group in groups] == [2, 2, 1, 1, 1, 1]
    assert all(group["example"]["key"] in compared.keys(where=group["where"]) for group in groups)
    assert [row["where"] for row in comparison_digest(summary)["failure_groups"]] == [g["where"] for g in groups]
    (narrowed,) = compared.get(where="id=cut")["failure_groups"]
    assert (narrowed["count"], compared.keys(where=narrowed["where"])) == (1, ["cut"])
    assert compared.get(where=groups[0]["where"])["deltas"][0]["test"] is None


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        (ANSWER, "I am not able to help with that", []),
        (ANSWER, "Steps:\n- open the app\n- tap on orders", []),
        ("SELECT name, age FROM users WHERE age > 30", "SELECT name, age FROM users", []),
        (ANSWER, "We have sent your parcel to the", ["cut_short"]),
        (ANSWER, "Thanks. We have sent your parc", ["cut_short"]),
        ('```json\n{"a": 1}\n```', '```json\n{"a": 1,\n```', ["invalid_json"]),
        ('```json\n{"a": 1}\n```', '{"a": 2}', []),
        ('{"a": 1}', '```json\n{"a": 1}\n```', ["invalid_json"]),
    ],
)
def test_what_became_of_an_output(runs, before, after, kinds):
    items = ([{"id": 1, "output": text, "passed": text == before}] for text in (before, after))
    assert [group["kind"] for group in runs.compare(*items).get()["failure_groups"]] == kinds


def test_a_conversation_s_failing_trial_tells_whatever_its_place(runs):
    def trial(case, number, is_calling):
        calls = [{"role": "assistant", "tool_calls": [{"function": {"name": "refund", "arguments": "{}"}}]}]
        said = [{"role": "user", "content": f"Hi {case}"}, *calls * is_calling, {"role": "assistant", "content": "Ok."}]
        return {"id": f"c{case}", "trial": number, "passed": is_calling, "messages": said}

    before, after = ([trial(c, n, n < good) for c in range(3) for n in range(10)] for good in (10, 1))
    (group,) = runs.compare(before, after).get()["failure_groups"]
    assert (group["label"], group["count"]) == ("refund is no longer called", 3)


@pytest.mark.parametrize("step", [1, -1])
def test_a_finding_and_its_group_quote_one_trial_in_any_order(runs, step):
    def run(*trials):
        items = (
            {"id": f"c{n}", "score": score, "output": said, "reason": said} for n in range(3) for score, said in trials
        )
        return list(items)[::step]

    good, bad = run((0.7, "Fair"), (0.9, "Best"), (0.8, "Good")), run((0.4, "Weak"), (0.1, "Rude"), (0.3, "Poor"))
    summary = runs.compare(good, bad).get()
    assert {(each["baseline_output"], each["reason"]) for each in summary["regressions"]} == {("Best", "Rude")}
    assert [group["label"] for group in summary["failure_groups"]] == ["Rude"]
    assert {(each["baseline_output"], each["output"]) for each in runs.compare(bad, good).get()["fixes"]} == {
        ("Rude", "Best")
    }


def test_past_the_limit_a_count_says_that_there_may_be_more(tmp_path, monkeypatch):
    monkeypatch.setattr(failures, "MOST_READ", 20)
    runs = [[{"id": n, "passed": ok, "reason": "Fine" if ok else f"Off by {n}"} for n in range(30)] for ok in (1, 0)]
    files = [write_run(tmp_path / f"{name}.jsonl", items) for name, items in zip("ab", runs, strict=True)]
    assert "20+  Off by <n>" in rundelta("compare", *files).out
