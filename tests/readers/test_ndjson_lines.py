import pytest

from support.files import append, as_ndjson
from support.sheets import ITEMS, problems


@pytest.mark.parametrize("line", [b'{"id": "x", "passed": tru}', b"[1, 2]", b"Traceback:", b"\0\0\0", b'{"a": 1} {'])
def test_a_broken_line_costs_only_itself(runs, line):
    runs.write("run.ndjson", as_ndjson(ITEMS[:2]).encode() + b"\n" + line + b"\n" + as_ndjson(ITEMS[2:]).encode())
    run = runs.run("run.ndjson")
    assert (run["state"], problems(run), runs.items("run.ndjson")) == ("ready", [("bad_line", 4)], ITEMS)
    assert runs.between("run.ndjson", "run.ndjson").warnings() == {"unread_lines"}


def test_many_problems_are_counted_and_not_all_kept(runs):
    runs.write("run.ndjson", as_ndjson(ITEMS) + "oops\n" * 250)
    run = runs.run("run.ndjson")
    assert (len(run["problems"]), run["more_problems"]) == (100, 150)


def test_a_file_of_broken_lines_fails(runs):
    runs.write("run.ndjson", "one\ntwo\n")
    assert runs.run("run.ndjson")["state"] == "failed"


def test_half_a_line_is_partial_until_the_rest_comes(runs):
    text = as_ndjson(ITEMS)
    path = runs.write("run.ndjson", text[:-20])
    run = runs.run("run.ndjson")
    assert (run["state"], run["items"], problems(run)) == ("partial", 3, [("half_line", 4)])
    append(path, text[-20:-1])
    run = runs.run("run.ndjson")
    assert (run["state"], run["problems"], runs.items("run.ndjson")) == ("ready", [], ITEMS)


def test_what_python_writes_is_read(runs):
    runs.write("run.ndjson", '{"id": 18446744073709551617, "a": NaN, "b": -Infinity, "c": "\\ud83d", "d": "\u2028"}\n')
    assert runs.items("run.ndjson") == [{"id": 2**64 + 1, "a": None, "b": None, "c": "\ufffd", "d": "\u2028"}]


def test_brackets_in_a_text_are_no_nesting(runs):
    deep = ["\\", '"' + "]" * 300]
    for _ in range(250):
        deep = ['\\"]]', deep]
    shallow = {"a": ["\\", '\\"' + "[{" * 300, "", "[" * 300]}
    runs.write("run.ndjson", as_ndjson([{"a": deep}, shallow]))
    assert (problems(runs.run("run.ndjson")), runs.items("run.ndjson")) == ([("too_deep", 1)], [shallow])


def test_an_item_nested_too_deeply_costs_only_itself(runs):
    runs.write("run.ndjson", '{"a": ' + "[" * 300 + "]" * 300 + "}\n" + as_ndjson(ITEMS))
    assert (problems(runs.run("run.ndjson")), runs.items("run.ndjson")) == ([("too_deep", 1)], ITEMS)
