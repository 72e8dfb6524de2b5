"""A case's conversation, trials and expected answer, over REST, in a snapshot and in a terminal."""

import json

import pytest

from support.command import answer, refusal, rundelta
from support.conversations import anthropic, refund_item

READING = "The runs diverge at step 52: both call refund, with amount 50 → 500. They rejoin at step 54."


def trials(spelled):
    results = {"P": {"passed": True}, "F": {"passed": False}, "E": {"error": "timeout"}}
    return [{"id": "a", "trial": n, "output": f"{letter}{n}"} | results[letter] for n, letter in enumerate(spelled)]


def shown(case):
    return case["shown"]["baseline"]["trial"], case["shown"]["candidate"]["trial"]


def test_a_conversation_in_a_cell_aligns_with_one_under_another_name(runs):
    after = refund_item(amount=500, polite=True, shape=anthropic)
    after["trajectory"] = " " + json.dumps(after.pop("messages"), indent=1)
    transcript = runs.compare([refund_item()], [after], ("ndjson", "csv")).get("/case", key="lamp")["transcript"]
    assert (transcript["reading"], transcript["first_divergence"], transcript["rejoins_at"]) == (READING, 51, 53)
    step = transcript["steps"][51]
    assert [step[side]["arguments"]["amount"] for side in ("baseline", "candidate")] == [50, 500]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [("PPP", "PFF", (1, 1)), ("FPP", "FP", (1, 0)), ("PFF", "PPP", (1, 1)), ("PP", "PE", (1, 1)), ("PP", "EF", (1, 1))],
)
def test_a_case_opens_on_trials_that_show_how_it_moved(runs, before, after, expected):
    assert shown(runs.compare(trials(before), trials(after)).get("/case", key="a")) == expected


def test_scores_choose_the_trials_where_there_is_no_verdict_and_a_reader_may_choose_others(runs):
    before, after = (
        [{"id": "a", "trial": n, "score": s} for n, s in enumerate(run)] for run in ([0.7, 0.9], [0.2, 0.8, 0.5])
    )
    compared = runs.compare(before, after)
    assert shown(compared.get("/case", key="a")) == (1, 0)
    assert shown(compared.get("/case", key="a", baseline_trial=0, candidate_trial=2)) == (0, 2)
    assert "from 0 to 1" in compared.refusal("/case", key="a", baseline_trial=2)["next_step"]


def test_outputs_stand_against_what_was_expected_of_each(runs):
    def run(city):
        return [
            {"id": 1, "expected": {"city": "Oslo", "year": 1999}, "output": {"year": 1999, "city": city}, "score": 1}
        ]

    case = runs.compare(run("Oslo"), run("Rome")).get("/case", key="1")
    assert case["transcript"] is None
    assert [list(each.values()) for each in case["answers"]] == [
        ["expected.city", "output.city", "Oslo", "Oslo", "Rome"],
        ["expected.year", "output.year", 1999, 1999, 1999],
    ]


def test_a_prompt_is_no_conversation_and_an_added_case_has_no_divergence(runs):
    prompt = {"id": "p", "messages": [{"role": "user", "content": "Hi"}], "passed": True}
    compared = runs.compare([prompt], [prompt, refund_item()])
    assert compared.get("/case", key="p")["transcript"] is None
    added = compared.get("/case", key="lamp")["transcript"]
    assert (added["reading"], added["first_divergence"]) == ("Only the candidate has a conversation.", None)


def test_a_snapshot_points_into_its_items_and_grows_little(runs):
    before, after = (
        [refund_item(trial=n, amount=each) for n, each in enumerate(run)] for run in ([50] * 3, [50, 500, 5])
    )
    compared = runs.compare(before, after)
    (pair,) = compared.get("/snapshot", flat=True)["pairs"]
    packed = pair["guide"]["transcripts"]
    assert [each["trials"] for each in packed] == [[1, 1], [0, 1], [2, 1], [1, 0], [1, 2]]
    assert (packed[0]["reading"], packed[0]["rows"][51]) == (READING, [1, 1, "diverged", ["amount"]])
    assert len(json.dumps(pair["guide"])) < len(json.dumps(pair)) / 10


def test_the_command_prints_the_divergence_in_a_few_lines(runs):
    files = runs.write("a.jsonl", [refund_item()]), runs.write("b.jsonl", [refund_item(amount=500, polite=True)])
    for form in ([], ["--markdown"]):
        printed = rundelta("compare", *files, "--case", "lamp", *form).out
        assert all(text in printed for text in (READING, "refund(amount=500, ", "It refunded the wrong amount."))
        assert "get_stock" not in printed
        assert len(printed.splitlines()) < 40
    assert answer("compare", *files, "--case", "lamp")["transcript"]["first_divergence"] == 51
    assert 'has a case "lampe"' in refusal("compare", *files, "--case", "lampe")


def test_the_command_prints_a_plain_case_whole_and_as_text(runs):
    said = "[red]Sydney[/red] | <b>\x1b[2J\n" + "word " * 500 + "end"

    def run(output):
        return [{"id": n, "city": city, "expected": "Canberra", "output": output} for n, city in enumerate("xy")]

    files = runs.write("a.csv", run("Canberra")), runs.write("b.jsonl", run(said))
    printed = rundelta("compare", *files, "--key", "city", "--case", "y").out
    assert "expected:  Canberra\n  baseline:  Canberra\n  candidate: [red]Sydney[/red] | <b>\\x1b[2J\n" in printed
    assert printed.count("word") == 500
    assert "`[red]Sydney[/red] \\| <b> [2J word" in rundelta("compare", *files, "--case", "1", "--markdown").out
