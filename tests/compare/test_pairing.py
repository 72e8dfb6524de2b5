import pytest

from support.files import verdicts


def test_reordered_items_pair_by_id(runs):
    summary = runs.compare(verdicts("PFP"), verdicts("PFP")[::-1]).get()
    assert [summary["pairing"][name] for name in ("by", "key", "paired", "compared")] == ["key", ["id"], 3, 3]
    assert (summary["comparable"], summary["counts"]["unchanged"]) == (True, 3)


def questions(order, failing="", **counter):
    """Each keyword is a field whose value is made from the item's position."""
    return [
        {name: spell(place) for name, spell in counter.items()} | {"question": f"Why {q}?", "passed": q not in failing}
        for place, q in enumerate(order)
    ]


@pytest.mark.parametrize(
    "counter",
    [
        {},
        {"id": lambda place: place},
        {"doc_id": lambda place: place + 1},
        {"id": lambda place: f"q{place + 1}"},
        {"index": lambda place: place},
    ],
)
def test_a_row_counter_gives_way_to_the_inputs(runs, counter):
    compared = runs.compare(questions("abcde", **counter), questions("edbca", "b", **counter))
    assert compared.get()["pairing"]["key"] == ["question"]
    assert compared.statuses() == {f"Why {q}?": "regressed" if q == "b" else "unchanged" for q in "abcde"}


def test_a_counter_stays_the_key_when_an_input_was_only_edited(runs):
    counter = {"id": lambda place: place}
    compared = runs.compare(questions("abcde", **counter), questions("abXde", **counter))
    assert compared.get()["pairing"]["key"] == ["id"]
    assert compared.warnings() == {"different_inputs"}


def test_an_id_made_anew_for_each_run_is_neither_key_nor_change(runs):
    before, after = (
        questions(order, id=lambda place, run=run: f"{run}e1f00aa-7c1b-4d7e-9a55-{place:012}")
        for run, order in ((1, "abc"), (2, "cab"))
    )
    compared = runs.compare(before, after)
    assert set(compared.statuses().values()) == {"unchanged"}
    assert compared.get("/diff")["ignored"] == ["id"]


def test_outputs_and_scores_are_never_a_key(runs):
    items = [{"output": "x", "score": 1}, {"output": "y", "score": 2}, {"output": "z", "score": 3}]
    compared = runs.compare(items, items[::-1])
    assert compared.get()["pairing"]["by"] == "position"
    assert compared.warnings() == {"position_pairing"}


def test_flips_alone_do_not_look_like_reordering(runs):
    before, after = ([{"passed": letter == "P"} for letter in run] for run in ("PFPFP", "FPFPP"))
    compared = runs.compare(before, after)
    assert compared.warnings() == set()
    assert compared.keys(status="regressed") == ["0", "2"]


def test_runs_of_other_cases_are_not_paired_by_position(runs):
    compared = runs.compare([{"id": "a", "passed": True}], [{"id": "b", "passed": False}])
    assert compared.statuses() == {"a": "removed", "b": "added"}
    assert compared.get()["comparable"] is False


def test_a_field_that_separates_repeated_ids_joins_the_key(runs):
    items = [{"id": "a|b", "provider": name, "passed": name == "x"} for name in ("x", "y\\z")]
    items.append({"id": "c", "provider": "x", "passed": True})
    compared = runs.compare(items, items[::-1])
    assert compared.statuses() == dict.fromkeys([r"a\|b|x", r"a\|b|y\\z", "c|x"], "unchanged")
    assert compared.get("/case", key=r"a\|b|y\\z")["candidate"]["provider"] == "y\\z"


def test_a_trial_that_lacks_a_field_is_still_a_trial(runs):
    items = [*verdicts("PP", input="q"), {"id": "c0", "error": "timeout"}]
    assert runs.compare(items, items).keys() == ["c0", "c1"]


def test_a_long_key_is_shortened_and_still_finds_its_case(runs):
    items = [{"input": "x" * 300 + end, "passed": True} for end in "ab"]
    compared = runs.compare(items, items)
    keys = compared.keys()
    assert len(set(keys)) == 2
    assert all(key.startswith("x" * 160 + "~") and len(key) < 200 for key in keys)
    assert compared.get("/case", key=keys[1])["baseline"]["input"].endswith("b")


def test_items_without_the_key_pair_with_nothing(runs):
    items = [*verdicts("PPP"), {"passed": True}, {"passed": False}]
    compared = runs.compare(items, items)
    counts = compared.get()["counts"]
    assert (counts["unchanged"], counts["added"], counts["removed"], counts["flaky"]) == (3, 2, 2, 0)
    keys = compared.keys()
    assert all(compared.get("/case", key=key)["key"] == key for key in keys)


def test_the_same_value_in_two_formats_is_equal(runs):
    table = "id,passed,score,zip,note\n7,True,1.0,00501,\n8,false,0.50,99501,42\n9,TRUE,1e0,10001,ok\n"
    items = [
        {"id": "7", "passed": True, "score": 1, "zip": "00501", "note": None},
        {"id": "8", "passed": False, "score": 0.5, "zip": "99501", "note": 42},
        {"id": "9", "passed": True, "score": 1.0, "zip": "10001", "note": "ok"},
    ]
    compared = runs.compare(table, items, ("csv", "json"))
    assert compared.statuses() == dict.fromkeys("789", "unchanged")
    assert [item["zip"] for item in runs.items("run-41")] == ["00501", "99501", "10001"]


def test_section_numbers_in_a_table_stay_apart(runs):
    table = "id,passed\n1.1,true\n1.10,false\n"
    assert runs.compare(table, table, ("csv", "csv")).keys() == ["1.1", "1.10"]


def test_integers_keep_every_digit(runs):
    items = [{"id": 2**64 + n, "passed": True} for n in (0, 1)]
    compared = runs.compare(items, items[::-1], ("csv", "ndjson"))
    assert [(pair["key"], pair["baseline"]["id"], pair["status"]) for pair in compared.pairs()] == [
        (str(item["id"]), item["id"], "unchanged") for item in items
    ]


def test_the_key_can_be_asked_for(runs):
    before = [{"id": 1, "slug": "a", "passed": True}, {"id": 2, "slug": "b", "passed": False}]
    after = [{"id": 1, "slug": "b", "passed": False}, {"id": 2, "slug": "a", "passed": False}]
    compared = runs.compare(before, after)
    assert compared.keys(key="slug", status="regressed") == ["a"]
    assert compared.keys(key="position") == ["0", "1"]
    link = compared.get(key="slug")["regressions"][0]["trace_url"]
    assert runs.daemon.get(link)["position"] == {"baseline": 0, "candidate": 1}
    refusal = compared.refusal(key="slog")
    assert (refusal["code"], refusal["closest"][0]) == ("unknown_field", "slug")
