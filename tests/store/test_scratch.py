import shutil

from rundelta.store.scratch import Keeper, Scratch

PIECE = b"x" * 8192


def test_two_runs_in_use_that_overshoot_lose_only_an_end(tmp_path):
    scratch = Scratch(tmp_path / "scratch", 40 * len(PIECE))
    for run_id in "ab":
        scratch.write(run_id, 0, PIECE * 21)
    scratch.tidy(lambda run_id: True)
    assert sum(path.stat().st_blocks * 512 for path in scratch.folder.iterdir()) <= scratch.most_bytes
    assert [scratch.read(run_id, 15 * len(PIECE), len(PIECE)) for run_id in "ab"] == [PIECE, PIECE]
    Scratch(scratch.folder, 0).tidy(lambda run_id: True)
    assert list(scratch.folder.iterdir()) == []


def test_writing_goes_on_after_the_folder_was_deleted(tmp_path):
    scratch = Scratch(tmp_path / "scratch", 1000 * len(PIECE))
    keeper = Keeper(scratch, "a")
    keeper.keep(0, PIECE)
    shutil.rmtree(scratch.folder)
    keeper.keep(len(PIECE), PIECE)
    assert scratch.read("a", len(PIECE), len(PIECE)) == PIECE
    assert scratch.folder.stat().st_mode & 0o077 == 0


def test_a_disk_that_is_nearly_full_gets_nothing_and_is_given_room(tmp_path, monkeypatch):
    scratch = Scratch(tmp_path / "scratch", 1000 * len(PIECE))
    scratch.write("a", 0, PIECE * 3)
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage._replace(free=1000))
    Keeper(scratch, "b").keep(0, PIECE)
    assert [path.name for path in scratch.folder.iterdir()] == ["a"]
    scratch.tidy(lambda run_id: True)
    assert list(scratch.folder.iterdir()) == []
