import toon_format

from support.files import append
from support.sheets import ITEMS, assert_same_as_clean, problems

TABLE = toon_format.encode({"model": "bot", "results": ITEMS}) + "\n"


def test_a_table_in_a_wrapper(runs):
    runs.write("run.toon", TABLE)
    assert (runs.items("run.toon"), runs.run("run.toon")["metadata"]) == (ITEMS, {"model": "bot"})


def test_nested_items(runs):
    items = [{"id": "a", "scores": {"f1": 0.5}, "tags": ["x", "y"]}, {"id": "b", "passed": False}]
    runs.write("run.toon", items)
    assert runs.items("run.toon") == items


def test_saved_on_windows(runs):
    assert_same_as_clean(runs, "run.toon", TABLE.replace("\n", "\r\n").encode("utf-8-sig"))


def test_fewer_rows_than_declared_is_partial(runs):
    cut = TABLE.index("  a4")
    path = runs.write("run.toon", TABLE[:cut])
    run = runs.run("run.toon")
    assert (run["state"], run["items"], run["problems"][0]["code"]) == ("partial", 3, "cut_document")
    append(path, TABLE[cut : cut + 12])
    run = runs.run("run.toon")
    assert (run["state"], run["items"]) == ("partial", 3)
    append(path, TABLE[cut + 12 :])
    assert (runs.run("run.toon")["state"], runs.items("run.toon")) == ("ready", ITEMS)


def test_a_broken_row_costs_only_itself(runs):
    runs.write("run.toon", TABLE.replace(",false,0.25", ""))
    run = runs.run("run.toon")
    assert (run["state"], problems(run)) == ("ready", [("bad_line", 4)])
    assert runs.items("run.toon") == [ITEMS[0], *ITEMS[2:]]


def test_a_file_of_broken_rows_fails(runs):
    runs.write("run.toon", "results[30]{id,passed,score}:\n" + "  a,true\n" * 30)
    run = runs.run("run.toon")
    assert (run["state"], problems(run)) == ("failed", [("bad_toon", 2)])
