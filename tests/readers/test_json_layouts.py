import json

import pytest

from support.files import append, as_ndjson
from support.sheets import ITEMS, NAMES, ROWS, assert_same_as_clean, problems

KEYED = {item["id"]: {name: item[name] for name in NAMES[1:]} for item in ITEMS}
LAYOUTS = {
    "list": ITEMS,
    "wrapped": {"tags": ["x"], "results": ITEMS},
    "wrapped twice": {"run": {"tools": [{"name": "search"}], "outcomes": ITEMS}},
    "keyed": KEYED,
    "keyed and wrapped": {"version": 2, "cases": KEYED},
    "pandas columns": {name: {str(row): item[name] for row, item in enumerate(ITEMS)} for name in NAMES},
    "pandas columns by id": {name: {item["id"]: item[name] for item in ITEMS} for name in NAMES[1:]},
    "pandas split": {"columns": NAMES, "index": [0, 1, 2, 3], "data": ROWS},
    "lists by column": {name: [item[name] for item in ITEMS] for name in NAMES},
}
MANY = [{"id": f"c{number}", "output": "é" * 1000, "score": number / 8} for number in range(800)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_items(runs, layout):
    runs.write("run.json", json.dumps(LAYOUTS[layout]))
    assert runs.items("run.json") == ITEMS


def test_a_wrapper_gives_metadata(runs):
    runs.write("run.json", json.dumps({"model": "bot", "results": ITEMS, "config": {"temperature": 0}}))
    assert runs.run("run.json")["metadata"] == {"model": "bot", "config": {"temperature": 0}}


def test_a_wrapper_may_say_that_the_run_goes_on(runs):
    runs.write("run.json", json.dumps({"status": "running", "results": ITEMS}))
    assert runs.run("run.json")["state"] == "partial"


def test_the_list_can_be_declared(runs):
    runs.write("run.json", json.dumps({"results": ITEMS, "more": {"retries": ITEMS[:1]}}))
    runs.view("run", items="more.retries")
    assert runs.items("run.json") == ITEMS[:1]
    runs.view("run", items="nowhere")
    assert problems(runs.run("run.json")) == [("items_not_found", None)]


@pytest.mark.parametrize("wrap", [list, lambda items: {"model": "bot", "results": items, "seed": 1}])
def test_a_large_list_is_streamed(runs, wrap):
    runs.write("run.json", json.dumps(wrap(MANY)))
    assert runs.items("run.json") == MANY
    assert runs.run("run.json")["metadata"] == ({} if wrap is list else {"model": "bot", "seed": 1})


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("layout", ["list", "wrapped", "keyed"])
def test_a_half_written_document_serves_its_whole_items(runs, layout, indent):
    text = json.dumps(LAYOUTS[layout], indent=indent)
    cut = text.index("0.851") + 3
    path = runs.write("run.json", text[:cut])
    assert (runs.run("run.json")["state"], runs.items("run.json")[:2]) == ("partial", ITEMS[:2])
    assert runs.run("run.json")["items"] == 2
    append(path, text[cut:])
    assert (runs.run("run.json")["state"], runs.items("run.json")) == ("ready", ITEMS)


def test_a_broken_element_costs_only_itself(runs):
    lines = [json.dumps(item) for item in ITEMS]
    lines[1] = lines[1].replace("false", "Nope")
    runs.write("run.json", "[\n" + ",\n".join(lines) + "\n]\n")
    assert runs.items("run.json") == [ITEMS[0], *ITEMS[2:]]
    assert problems(runs.run("run.json")) == [("bad_line", 3)]


def test_an_element_that_is_no_object_is_a_problem(runs):
    runs.write("run.json", json.dumps([ITEMS[0], None, ITEMS[1]]))
    assert (runs.items("run.json"), problems(runs.run("run.json"))) == (ITEMS[:2], [("bad_line", None)])


@pytest.mark.parametrize("text", ["<html>Bad gateway</html>", "// saved today\n[]", "{'id': 'a', 'passed': True}"])
def test_what_is_not_json_fails_with_its_line(runs, text):
    runs.write("run.json", text)
    run = runs.run("run.json")
    assert (run["state"], problems(run)) == ("failed", [("bad_json", 1)])


def test_a_second_document_is_never_dropped_in_silence(runs):
    runs.write("run.json", json.dumps(ITEMS[:2]) + "\n" + json.dumps(ITEMS[2:]))
    assert problems(runs.run("run.json")) == [("bad_line", 2)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("run.json", as_ndjson(ITEMS)),
        ("run.json", json.dumps(ITEMS, indent=2)[:-2] + ",\n]"),
        ("run.jsonl", json.dumps(ITEMS)),
        ("run.jsonl", json.dumps(ITEMS, indent=2)),
        ("run.ndjson", json.dumps({"results": ITEMS})),
        ("run.ndjson", json.dumps({"results": ITEMS}, indent=2)),
        ("Run.JSON", json.dumps(ITEMS)),
    ],
    ids=["lines", "last comma", "list", "indented list", "wrapper", "indented wrapper", "capitals"],
)
def test_content_counts_for_more_than_the_name(runs, name, text):
    assert_same_as_clean(runs, name, text)


def test_one_line_that_holds_a_list_is_still_one_item(runs):
    item = {"id": "a", "passed": True, "results": [{"score": 1}]}
    runs.write("run.jsonl", [item])
    assert runs.items("run.jsonl") == [item]
