import datetime as dt

import pytest

from support.binary_files import as_workbook, with_parts_changed
from support.sheets import ITEMS, NAMES, ROWS, assert_same_as_clean, problems

TABLE = [NAMES, *ROWS]


@pytest.mark.parametrize(
    ("rows", "expected_problems"),
    [
        (TABLE, []),
        ([["Nightly run,\nMarch"], [], *TABLE], []),
        ([[], *([None, None, *row] for row in TABLE)], []),
        ([*TABLE[:3], [], NAMES, *TABLE[3:]], []),
        # The row's number, although a cell above it has two lines.
        ([*TABLE, ["Total", None, None, None, 4220.25, 16590]], [("total_row", 6)]),
    ],
)
def test_a_sheet_compares_as_identical_to_ndjson(runs, rows, expected_problems):
    assert_same_as_clean(runs, "run.xlsx", as_workbook(Results=rows), expected_problems)


def test_rows_past_the_stated_dimensions_are_read(runs):
    assert_same_as_clean(runs, "run.xlsx", with_parts_changed(as_workbook(Results=TABLE), b'"A1:F5"', b'"A1:B2"'))


def test_several_sheets_are_named_and_the_setting_picks_one(runs):
    runs.write("run.xlsx", as_workbook(Notes=[["Ask Ana"]], Results=TABLE))
    for sheet, code in ((None, "several_sheets"), ("Resluts", "sheet_not_found")):
        runs.view("run", **{"sheet": sheet} if sheet else {})
        run = runs.run("run.xlsx")
        assert (run["state"], problems(run)) == ("failed", [(code, None)])
        assert '"Notes" and "Results"' in run["problems"][0]["detail"]
    runs.view("run", sheet="Results")
    assert runs.items("run.xlsx") == ITEMS


def test_empty_and_hidden_sheets_need_no_setting(runs):
    assert_same_as_clean(runs, "run.xlsx", as_workbook(["Lists"], Empty=[], Lists=[["x"]], Results=TABLE))


def test_cells_keep_their_values(runs):
    noon = dt.datetime(2026, 3, 1, 12, 30)
    rows = [
        ["id", "day", "started", "latency", "cost", "score", "output"],
        ["007", noon.date(), noon, dt.timedelta(seconds=90), 1.234, "0,5", "a_x000D_\nb"],
        ["008", None, None, None, 2.345, "#DIV/0!"],
    ]
    runs.write("run.xlsx", as_workbook(Results=rows))
    first, second = runs.items("run.xlsx")
    assert list(first.values()) == ["007", "2026-03-01", "2026-03-01T12:30:00", 90, 1.234, 0.5, "a\r\nb"]
    assert (second["cost"], second["score"]) == (2.345, None)


def test_a_formula_counts_only_once_a_spreadsheet_has_worked_it_out(runs):
    book = as_workbook(Results=[["id", "score"], ["a", "=1/2"], ["b", 1]])
    from_a_script = with_parts_changed(book, b"<v />", b"<v>0</v>")
    runs.write("script.xlsx", from_a_script)
    run = runs.run("script.xlsx")
    assert (run["state"], problems(run)) == ("partial", [("not_calculated", 2)])
    assert runs.items("script.xlsx")[0]["score"] is None
    saved = with_parts_changed(with_parts_changed(book, b"<v />", b"<v>0.5</v>"), b'fullCalcOnLoad="1"', b"")
    runs.write("saved.xlsx", saved)
    assert runs.items("saved.xlsx")[0]["score"] == 0.5


def test_a_lock_file_is_not_a_run(runs):
    runs.write("~$run.xlsx", b"\x03Ana")
    assert runs.daemon.refusal(f"/runs/{runs.ref('~$run.xlsx')}")["code"] == "run_not_found"
