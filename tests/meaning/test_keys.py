"""Where names say nothing, the values choose the key."""

import random

import pytest


def shuffled(items):
    return random.Random(2).sample(items, len(items))


def quiz(broken=(), question="frage", answer="antwort"):
    return [
        {
            answer: f"Falsch {n}" if n in broken else f"Es ist {n}",
            question: f"Was ist {n} mal eins?",
            "passed": n not in broken,
        }
        for n in range(30)
    ]


def moved(summary):
    return {status: count for status, count in summary["counts"].items() if count and status != "unchanged"}


@pytest.mark.parametrize(("question", "answer"), [("frage", "antwort"), ("问题", "回答"), ("zz", "aa")])
def test_the_field_that_pairs_the_most_cases_is_the_key(runs, question, answer):
    summary = runs.compare(quiz((), question, answer), shuffled(quiz({1, 2}, question, answer)), ("csv", "csv")).get()
    assert (summary["pairing"]["key"], summary["comparable"], moved(summary)) == ([question], True, {"regressed": 2})


@pytest.mark.parametrize("number", [lambda n: n + 1, lambda n: 1000 + 37 * n])
def test_a_number_of_no_known_name_may_be_the_key_and_is_then_no_metric(runs, number):
    before, after = ([{"编号": number(n), "passed": n != broken} for n in range(30)] for broken in (None, 7))
    compared = runs.compare(before, shuffled(after))
    assert (compared.keys(status="regressed"), list(compared.deltas())) == ([str(number(7))], ["pass_rate"])


def test_a_row_number_of_no_known_name_yields_to_the_question(runs):
    before, after = ([{"zeile": n} | item for n, item in enumerate(run)] for run in (quiz(), shuffled(quiz({3}))))
    summary = runs.compare(before, after).get()
    assert (summary["pairing"]["key"], moved(summary)) == (["frage"], {"regressed": 1})


def test_a_question_that_repeats_has_trials(runs):
    def run(seed, broken):
        rng = random.Random(seed)
        return shuffled([item | {"antwort": f"So {rng.random()}"} for item in quiz(broken) * 4])

    summary = runs.compare(run(1, ()), run(2, {5})).get()
    assert (summary["pairing"]["key"], summary["counts"]["regressed"], summary["comparable"]) == (["frage"], 1, True)


@pytest.mark.parametrize(
    "renamed", [lambda key: {"case_id": key}, lambda key: {"kennung": key}, lambda key: {"meta": {"uid": key}}]
)
def test_a_renamed_id_pairs_with_its_old_name(runs, renamed):
    before = [{"id": f"c{n}", "passed": True} for n in range(30)]
    compared = runs.compare(before, shuffled([renamed(f"c{n}") | {"passed": n != 4} for n in range(30)]))
    summary = compared.get()
    assert (summary["comparable"], moved(summary), compared.keys(status="regressed")) == (
        True,
        {"regressed": 1},
        ["c4"],
    )
    assert "in its place" in summary["pairing"]["reason"]
    matrix = runs.daemon.get("/matrix", folder=runs.name, group_by="run")
    assert (matrix["comparable"], matrix["pairing"]["paired"]) == (True, 30)


def test_a_note_follows_its_case_whatever_the_key_is_called(runs):
    compared = runs.compare([{"case_id": "a", "passed": True}], [{"id": "a", "passed": False}])
    body = {"run": f"{runs.name}/run-42", "baseline": f"{runs.name}/run-41", "key": "a", "text": "Look."}
    assert runs.daemon.http.post("/notes", json=body).json()["key_fields"] == ["id"]
    for each in (compared, runs.between("run-42", "run-42")):
        assert [note["text"] for note in each.get("/case", key="a")["notes"]] == ["Look."]


def test_two_fields_that_pair_the_items_differently_are_both_named(runs):
    before, after = (
        [{"eins": f"x-{n}y", "zwei": f"z-{(n + shift) % 9}y", "passed": True} for n in range(9)] for shift in (0, 1)
    )
    summary = runs.compare(before, after).get()
    assert (summary["comparable"], summary["warnings"][0]["code"]) == (False, "ambiguous_key")
    assert "eins and zwei" in summary["note"]


@pytest.mark.parametrize(
    ("before", "after", "comparable"),
    [
        ({}, {}, True),
        ({"art": "aabbccaabbcc"}, {"art": "aabbccaabbcc"}, True),
        ({"art": "aabbccaabbcc"}, {"art": "bcacabcbabac"}, False),
        ({"text_a": "abcdefghijkl"}, {"text_a": "mnopqrstuvwx"}, False),
        ({"output": "abcdefghijkl"}, {"output": "mnopqrstuvwx"}, True),
        ({"output": "abcdefghijkl"}, {"output": "lkjihgfedcba"}, False),
        ({"art": "aabbaabbaabb", "frage": "abcdefghijkl"}, {"art": "aabbaabbaabb", "frage": "mnopqrstuvwx"}, False),
        ({"fall": "aabbccddeeff"}, {"fall": "aabbccddeeff"}, False),
    ],
)
def test_position_is_comparable_if_something_confirms_it_or_nothing_else_could(runs, before, after, comparable):
    def run(fields):
        return [
            {"passed": n % 3 > 0} | {name: f"{each[n]}-{each[n]}" for name, each in fields.items()} for n in range(12)
        ]

    summary = runs.compare(run(before), run(after)).get()
    assert (summary["pairing"]["by"], summary["comparable"]) == ("position", comparable)


def test_a_renamed_input_is_still_checked(runs):
    before, after = (
        [{"id": n, name: f"{name} number {n}?", "passed": True} for n in range(9)] for name in ("question", "prompt")
    )
    assert runs.compare(before, after).warnings() == {"different_inputs"}
