import sqlite3
from contextlib import closing

import pytest

from rundelta.store import database
from rundelta.store.database import open_database


@pytest.mark.parametrize("is_temporary", [False, True])
def test_a_failure_undoes_its_own_step_and_no_other(tmp_path, is_temporary):
    with closing(open_database(tmp_path / "state.db", is_temporary)) as state:

        def pin(suite, then="SELECT 1"):
            with state.atomic():
                state.execute("INSERT INTO pins VALUES (?, '', '')", [suite])
                state.execute(then)

        with pytest.raises(sqlite3.Error):
            pin("lost", "nonsense")
        with state.atomic():
            pin("kept")
            with pytest.raises(sqlite3.Error):
                pin("lost inside", "nonsense")
    with closing(sqlite3.connect(tmp_path / "state.db")) as state:
        assert state.execute("SELECT suite FROM pins").fetchall() == [("kept",)]


def test_a_migration_that_fails_leaves_nothing_and_is_tried_again(tmp_path, monkeypatch):
    script = tmp_path / "0001_laps.sql"
    monkeypatch.setattr(database, "migration_files", lambda name: [script])
    script.write_text("CREATE TABLE laps (n); nonsense")
    with pytest.raises(sqlite3.Error):
        open_database(tmp_path / "state.db")
    script.write_text("CREATE TABLE laps (n); INSERT INTO laps VALUES (1);")
    for _ in range(2):
        with closing(open_database(tmp_path / "state.db")) as state:
            assert state.execute("SELECT n FROM laps").fetchall() == [(1,)]
