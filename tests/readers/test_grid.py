"""The quick ways through a table give what the general ones do."""

import csv
import io
import random

import pytest

from rundelta.model.lines.grid import split_grid
from rundelta.model.lines.number_formats import respelled
from rundelta.model.lines.records import split_records
from support.files import append
from support.sheets import problems

PIECES = ['"', '"', ",", "\n", "\r\n", "\r", "a", "b", "é", " ", "\0", "\x1f"]


def test_a_grid_is_what_the_csv_module_finds_or_nothing():
    chance = random.Random(4)
    grids = 0
    for _ in range(5000):
        written = io.StringIO()
        rows = [["".join(chance.choices(PIECES[:-1], k=chance.randrange(3))) for _ in range(3)] for _ in range(3)]
        csv.writer(written, lineterminator=chance.choice(["\n", "\r\n"])).writerows(rows)
        text = written.getvalue()
        for _ in range(chance.randrange(3)):
            place = chance.randrange(len(text))
            text = text[:place] + chance.choice(PIECES) + text[place + chance.randrange(2) :]
        if grid := split_grid(text.encode(), ",", 3):
            grids += 1
            records = split_records(text, ",")
            assert [list(row) for row in zip(*(cells.texts for cells in grid.columns), strict=True)] == records.rows, (
                repr(text)
            )
            assert grid.lines.tolist() == [*(line - 1 for line in records.lines), records.used]
            assert [text.encode()[:start].count(b"\n") for start in grid.starts] == grid.lines.tolist()
    assert 1500 < grids < 4500


@pytest.mark.parametrize("how", ["comma", "point", "either"])
def test_a_cell_is_respelled_alike_whatever_stands_beside_it(how):
    chance = random.Random(5)
    for _ in range(2000):
        cell = "".join(chance.choices(["1", "0", "250", ",", ".", "-", " ", "\n"], k=chance.randrange(6)))
        assert respelled([cell, "7"], how)[0] == respelled([cell, "x, y"], how)[0], repr(cell)


def test_a_large_table_is_read_back_from_its_file(runs):
    """Past 64 MB the index holds only where the rows are."""
    text = "x" * 9000
    odd_rows = ['open;"never closed;0,5\n', "\n", "broken\n", 'spaced ;"a;""b""\r\nc";1.000,5\r\n']
    rows = [f"c{number};{text};{number},5\n" for number in range(7600)]
    path = runs.write("run.csv", "".join(["Title\nid;input;score\n", *rows[:7000], *odd_rows, *rows[7000:]]))

    def items(offset, limit):
        return runs.daemon.get(f"/runs/{runs.ref('run.csv')}/items", offset=offset, limit=limit)["items"]

    assert problems(runs.run("run.csv")) == [("bad_line", 7005)]
    assert items(6999, 4) == [
        {"id": "c6999", "input": text, "score": 6999.5},
        {"id": "open", "input": '"never closed', "score": 0.5},
        {"id": "spaced", "input": 'a;"b"\r\nc', "score": 1000.5},
        {"id": "c7000", "input": text, "score": 7000.5},
    ]
    append(path, "last;y;2")
    assert [item["id"] for item in items(0, 1) + items(7601, 2)] == ["c0", "c7599", "last"]
    path.unlink()
