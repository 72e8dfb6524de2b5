import os

import pytest

from rundelta.ingest.folders.confinement import Outside, open_inside, status_inside


@pytest.fixture
def root(tmp_path):
    for name, text in {"runs/inner/run": "inside", "runs-private/run": "outside" * 100}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "runs/near").symlink_to("inner/run")
    (tmp_path / "runs/far").symlink_to("../runs-private/run")
    return tmp_path / "runs"


def read(root, name):
    with open(open_inside(bytes(root / name), (bytes(root),))) as file:
        return file.read()


def test_links_are_followed_only_inside(root):
    assert [read(root, "inner/run"), read(root, "near")] == ["inside"] * 2
    for name in ("far", "../runs-private/run"):
        with pytest.raises(Outside):
            read(root, name)


def test_a_folder_that_becomes_a_link_after_the_check_is_not_entered(root, monkeypatch):
    def resolve_and_swap(path):
        monkeypatch.undo()
        (root / "inner").rename(root / "moved")
        (root / "inner").symlink_to("../runs-private")
        return path

    monkeypatch.setattr(os.path, "realpath", resolve_and_swap)
    with pytest.raises(OSError, match=r"Not a directory|symbolic links"):
        read(root, "inner/run")


def test_nothing_shows_of_an_outside_target(root):
    assert status_inside(bytes(root / "near"), (bytes(root),)).st_size == len("inside")
    assert status_inside(bytes(root / "far"), (bytes(root),)) == (root / "far").lstat()
