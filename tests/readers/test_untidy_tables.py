"""Each table gives the clean file's result, or a problem that names the cause and the setting."""

import csv

import pytest

from support.sheets import ITEMS, NAMES, ROWS, assert_same_as_clean, problems, sheet

HEADER, BODY = sheet().split("\n", 1)


def with_comma(number):
    return str(number).replace(".", ",")


def grouped(separator, mark):
    return lambda number: f"{number:,}".translate({ord(","): separator, ord("."): mark})


def numbers_as(spell):
    return dict.fromkeys(("score", "latency_ms", "tokens"), spell)


TABLES = {
    "crlf": sheet(lineterminator="\r\n"),
    "cr cr lf, from a file opened in text mode": sheet(lineterminator="\r\r\n"),
    "cr alone": sheet().replace("\n", "\r"),
    "no last line end": sheet().rstrip("\n"),
    "all quoted": sheet(quoting=csv.QUOTE_ALL),
    "tabs": sheet(delimiter="\t"),
    "bars": sheet(delimiter="|"),
    "semicolons": sheet(delimiter=";"),
    "sep line": "sep=;\n" + sheet(delimiter=";"),
    "decimal commas": sheet(delimiter=";", respell=numbers_as(with_comma)),
    "quoted decimal commas": sheet(respell=numbers_as(with_comma)),
    "decimal commas between tabs": sheet(delimiter="\t", respell=numbers_as(with_comma)),
    "thousands": sheet(respell=numbers_as(grouped(",", "."))),
    "german thousands": sheet(delimiter=";", respell=numbers_as(grouped(".", ","))),
    "french thousands": sheet(delimiter=";", respell=numbers_as(grouped("\u202f", ","))),
    "swiss thousands": sheet(delimiter=";", respell=numbers_as(grouped("'", "."))),
    "percentages": sheet(respell={"score": "{:.1%}".format}),
    "padded numbers": sheet(respell=numbers_as("{:10.3f}".format)),
    "exponents": sheet(respell=numbers_as("{:.6E}".format)),
    "space after an id": sheet(respell={"id": "{} ".format}),
    "space after each separator": sheet(delimiter="\x01", quoting=csv.QUOTE_ALL).replace("\x01", ", "),
    "space after a closing quote": sheet().replace('twice",', 'twice" ,'),
    "title": "Nightly results\n" + sheet(),
    "title padded with separators": "Nightly results,,,,,\n,,,,,\n" + sheet(),
    "title with a comma, above semicolons": "Results, 3 March\n\n" + sheet(delimiter=";"),
    "title with an open quote": '"Nightly results\n' + sheet(),
    "notes above": "Model:,bot-2\nDate:,2026-03-01\n\n" + sheet(),
    "comments above": "# written by eval.py\n# seed=1, n=4\n" + sheet(),
    "empty rows": f"\n\n{HEADER}\n\n,,,,,\n{BODY} \n,,,,,\n\n",
    "empty columns at the end": sheet(lineterminator="\r\n").replace("\r\n", ",,\n"),
    "header written again": sheet(rows=ROWS[:2]) + "\ufeff" + sheet(rows=ROWS[2:]),
    "code fence": f"```csv\n{sheet()}```\n",
    "rule under the header": f"{HEADER}\n---,-----,---,---,---,---\n{BODY}",
    "end-of-file mark": sheet() + "\x1a",
    "names in capitals": sheet([name.upper() for name in NAMES]),
    "names as headings": sheet(["ID", " Input ", "Passed", "Score", "Latency (ms)", "Tokens"]),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_reads_as_the_clean_one(runs, form):
    assert_same_as_clean(runs, "run.csv", TABLES[form])


def test_a_total_is_not_a_case(runs):
    assert_same_as_clean(runs, "run.csv", sheet() + "Total,,3,2.851,4220.25,16590\n", [("total_row", 7)])


def test_an_unlabelled_sum_is_not_a_case(runs):
    assert_same_as_clean(runs, "run.csv", sheet() + ",,,0.71275,4220.25,16590\n", [("total_row", 7)])


def test_a_benchmark_named_like_a_total_is_a_case(runs):
    runs.write("run.csv", "name,time_ms\nsort,12\nparse,7\nsum,3\nmean,4\n")
    assert [item["name"] for item in runs.items("run.csv")] == ["sort", "parse", "sum", "mean"]
    assert problems(runs.run("run.csv")) == []


@pytest.mark.parametrize(("row", "last"), [("c{},0.5\n", "Total,15000\n"), ("c{},yes\n", "Total,30000\n")])
def test_a_total_far_down_is_left_out_and_listed(runs, row, last):
    runs.write("run.csv", "id,score\n" + "".join(map(row.format, range(30_000))) + last)
    run = runs.run("run.csv")
    assert (run["items"], problems(run)) == (30_000, [("total_row", 30_002)])


def test_a_row_of_units_is_not_a_case(runs):
    assert_same_as_clean(runs, "run.csv", f"{HEADER}\n,,,,ms,tokens\n{BODY}", [("units_row", 2)])


def test_a_header_written_again_in_another_order_is_a_problem(runs):
    runs.write("run.csv", "id,f1,recall\na,0.5,0.25\nid,recall,f1\nb,0.25,0.5\n")
    run = runs.run("run.csv")
    assert (run["state"], problems(run)) == ("partial", [("second_header", 3)])
    assert runs.items("run.csv") == [{"id": "a", "f1": 0.5, "recall": 0.25}]


@pytest.mark.parametrize(("decimal", "latencies"), [(",", [1.234, 2.5]), (".", [1234, 2500])])
def test_a_number_that_reads_two_ways_asks_for_decimal(runs, decimal, latencies):
    text = "id;latency\na;1,234\nb;2,500\n"
    compared = runs.compare(text, text, ("csv", "csv"))
    (problem,) = runs.run("run-42.csv")["problems"]
    assert problem["code"] == "decimal_guessed"
    assert '"1,234" in latency' in problem["detail"]
    assert "`decimal`" in problem["next_step"]
    assert not compared.get()["comparable"]

    runs.write("rundelta.toml", f'decimal = "{decimal}"\n'.encode())
    assert [item["latency"] for item in runs.items("run-42.csv")] == latencies
    assert compared.get()["comparable"]


def test_a_decimal_comma_far_down_is_read(runs):
    runs.write("run.csv", "id;score\n" + "".join(f"case-{n};1\n" for n in range(30_000)) + "last;0,5\n")
    page = runs.daemon.get(f"/runs/{runs.ref('run.csv')}/items", offset=30_000)
    assert page["items"] == [{"id": "last", "score": 0.5}]


def test_commas_in_ids_and_answers_are_not_decimal_marks(runs):
    runs.write("run.csv", "id;output;score\n1,2;3,4 or 5;0,5\n1,3;6,7;1\n")
    assert runs.items("run.csv") == [
        {"id": "1,2", "output": "3,4 or 5", "score": 0.5},
        {"id": "1,3", "output": "6,7", "score": 1},
    ]


def test_unquoted_decimal_commas_between_commas_are_refused(runs):
    runs.write("run.csv", "id,score\na,0,5\nb,1\n")
    assert problems(runs.run("run.csv")) == [("bad_line", 2)]


def test_an_unusual_separator_asks_for_delimiter(runs):
    runs.write("run.csv", sheet(delimiter="^"))
    run = runs.run("run.csv")
    assert run["state"] == "failed"
    assert "`delimiter`" in run["problems"][0]["next_step"]
    runs.view("run", delimiter="^")
    assert runs.items("run.csv") == ITEMS


@pytest.mark.parametrize("text", ["id passed\na true\nb  false\n", "id:score\na:1\n", '"id,score"\n"a,1"\n"b,0"\n'])
def test_lines_left_unsplit_are_not_taken_for_one_column(runs, text):
    runs.write("run.csv", text)
    (problem,) = runs.run("run.csv")["problems"]
    assert (problem["code"], "`delimiter`" in problem["next_step"]) == ("bad_header", True)


def test_a_table_may_have_one_column(runs):
    runs.write("run.csv", "accuracy score\n0.5\n1\n")
    assert runs.items("run.csv") == [{"accuracy score": 0.5}, {"accuracy score": 1}]


def test_a_column_of_row_numbers_is_no_metric(runs):
    compared = runs.compare("#,question,score\n1,x,1\n2,y,0\n", "#,question,score\n1,y,0\n2,x,1\n", ("csv", "csv"))
    assert (compared.statuses(), list(compared.deltas())) == ({"x": "unchanged", "y": "unchanged"}, ["score"])


def test_a_pass_rate_above_a_note_is_not_a_case(runs):
    runs.write("run.csv", "id,passed,score\na,yes,1\nb,no,0\n,,\nPass rate,50%,\nChecked on Monday,,\n")
    run = runs.run("run.csv")
    assert (run["pass_rate"], problems(run)) == (0.5, [("total_row", 5)])


def test_a_separator_that_cannot_be_one_is_refused(runs):
    runs.view("run", delimiter='"')
    runs.write("run.csv", sheet())
    assert problems(runs.run("run.csv")) == [("bad_header", None)]


def test_a_table_without_a_header_is_refused(runs):
    runs.write("run.csv", BODY)
    run = runs.run("run.csv")
    assert (run["state"], problems(run)) == ("failed", [("bad_header", 1)])
    assert "`header_line`" in run["problems"][0]["next_step"]


def test_a_second_table_above_asks_for_header_line(runs):
    runs.write("run.csv", "owner,team,machine,region\nbot,search,m4,north\n\n" + sheet())
    assert problems(runs.run("run.csv")) == [("header_guessed", 4)]
    runs.view("run", header_line=4)
    assert (runs.items("run.csv"), problems(runs.run("run.csv"))) == (ITEMS, [])


def test_header_line_overrides_the_guess(runs):
    runs.view("run", header_line=2)
    runs.write("run.csv", "north,south\nleft,right\n1,2\n")
    assert runs.items("run.csv") == [{"left": 1, "right": 2}]


def test_a_table_from_markdown(runs):
    runs.write("run.csv", "| id | passed | score |\n|:---|--------|---:|\n| a | true | 0.5 |\n| b | false | 1 |\n")
    assert [(item["id"], item["passed"], item["score"]) for item in runs.items("run.csv")] == [
        ("a", True, 0.5),
        ("b", False, 1),
    ]


def test_words_in_the_first_rows_are_not_taken_for_the_header(runs):
    runs.write("run.csv", "frage,antwort,urteil\nname,input,output\nwer,ich,gut\n")
    assert runs.items("run.csv")[0] == {"frage": "name", "antwort": "input", "urteil": "output"}
