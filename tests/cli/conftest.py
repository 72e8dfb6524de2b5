import pytest

from support.git import git


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """An empty one, as the working directory."""
    git("init", "-b", "main", tmp_path / "repository")
    monkeypatch.chdir(tmp_path / "repository")
    return tmp_path / "repository"
