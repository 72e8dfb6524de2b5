import csv
import io
import random

import pytest

from support.files import append
from support.sheets import problems


def test_a_column_is_typed_as_a_whole(runs):
    runs.write("run.csv", "id,zip,n,ok,version,mixed\na,007,1,TRUE,1.10,1\nb,12,2.50,false,1.2,x\nc,13,,,2,2\n")
    assert runs.items("run.csv") == [
        {"id": "a", "zip": "007", "n": 1, "ok": True, "version": "1.10", "mixed": "1"},
        {"id": "b", "zip": "12", "n": 2.5, "ok": False, "version": "1.2", "mixed": "x"},
        {"id": "c", "zip": "13", "n": None, "ok": None, "version": "2", "mixed": "2"},
    ]


def test_every_column_gets_a_name_of_its_own(runs):
    runs.write("run.csv", ",score,score,\n0,1,2,x\n")
    assert runs.items("run.csv") == [{"index": 0, "score": 1, "score_2": 2, "column_4": "x"}]


def test_a_row_of_the_wrong_width_is_a_problem_on_its_first_line(runs):
    runs.write("run.csv", 'id,input,score\na,"two\nlines",1\nb,short\nc,"x\ny",1,2\nd,fine,0\n')
    assert [item["id"] for item in runs.items("run.csv")] == ["a", "d"]
    assert problems(runs.run("run.csv")) == [("bad_line", 4), ("bad_line", 5)]


def test_a_writer_that_never_quotes(runs):
    runs.write("run.tsv", 'id\toutput\na\t"Yes" he said\nb\t5" disk\nc\t"never closed\nd\t"x" y\n')
    outputs = [item["output"] for item in runs.items("run.tsv")]
    assert outputs == ['"Yes" he said', '5" disk', '"never closed', '"x" y']


def test_a_cell_of_a_megabyte(runs):
    output = 'a "line", of text\n' * 60_000
    items = [{"id": "a", "output": output}, {"id": "b", "output": "short"}]
    compared = runs.compare(items, items, ("ndjson", "csv"))
    assert compared.statuses() == {"a": "unchanged", "b": "unchanged"}
    assert compared.get("/case", key="a")["candidate"]["output"] == output


@pytest.mark.parametrize(("start", "rest"), [("b,te", "xt,0\n"), ('b,"te', 'xt",0\n'), ("b", ",text,0\n")])
def test_half_a_row_is_partial_until_the_rest_comes(runs, start, rest):
    path = runs.write("run.csv", "id,input,score\na,first,1\n" + start)
    run = runs.run("run.csv")
    assert (run["state"], run["items"], problems(run)) == ("partial", 1, [("half_line", 3)])
    append(path, rest)
    assert runs.items("run.csv")[1] == {"id": "b", "input": "text", "score": 0}
    assert runs.run("run.csv")["state"] == "ready"


def test_a_last_cell_that_grows_is_read_again(runs):
    path = runs.write("run.csv", "id,tokens\na,1")
    assert runs.items("run.csv") == [{"id": "a", "tokens": 1}]
    append(path, "20\nb,5\n")
    assert runs.items("run.csv") == [{"id": "a", "tokens": 120}, {"id": "b", "tokens": 5}]


def test_an_append_far_down_keeps_the_dialect_and_the_line_numbers(runs):
    path = runs.write("run.csv", "Title\nid;input;score\n" + "".join(f"c{n};{'x' * 900};0,5\n" for n in range(2500)))
    assert runs.run("run.csv")["items"] == 2500
    append(path, "broken\nlast;y;1.000,25\n")
    assert problems(runs.run("run.csv")) == [("bad_line", 2503)]
    page = runs.daemon.get(f"/runs/{runs.ref('run.csv')}/items", offset=2500)
    assert page["items"] == [{"id": "last", "input": "y", "score": 1000.25}]


@pytest.mark.parametrize("text", ["", "id,score", "id,score\n"])
def test_a_table_without_rows_is_an_empty_run(runs, text):
    runs.write("run.csv", text)
    run = runs.run("run.csv")
    assert (run["items"], run["problems"]) == (0, [])


@pytest.mark.parametrize(("seed", "delimiter", "line_end"), [(1, ",", "\r\n"), (2, "\t", "\n"), (3, ";", "\n")])
@pytest.mark.parametrize("awkward_share", [0, 0.001, 0.5])
def test_whatever_the_csv_module_writes_is_read_back(runs, seed, delimiter, line_end, awkward_share):
    """Large enough that rows and cells straddle the pieces in which a file is read."""
    chance = random.Random(seed)
    awkward = ['"', '""', ",", ";", "\t", "\n", "\r\n", "\n\n", "\\", " ", "é", "\u2028", "\x0c", "\x01", "\x1f", "😀"]

    def text():
        parts = chance.choices(awkward, k=3) if chance.random() < awkward_share else []
        parts += ["w" * chance.randrange(500)] * chance.randrange(3)
        chance.shuffle(parts)
        return "".join(parts)

    items = [{"id": f"c{number}", "input": text(), "output": text()} for number in range(2500)]
    written = io.StringIO()
    writer = csv.DictWriter(written, list(items[0]), delimiter=delimiter, lineterminator=line_end)
    writer.writeheader()
    writer.writerows(items)
    compared = runs.compare(items, written.getvalue() + "broken\n", ("ndjson", "csv"))
    assert runs.items("run-42.csv") == items
    assert compared.get("/diff")["diff"] == []
    assert problems(runs.run("run-42.csv")) == [("bad_line", written.getvalue().count("\n") + 1)]
