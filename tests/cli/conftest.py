import pytest

from support.git import git
from support.inline import threads_for_workers


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """An empty one, as the working directory. Its tests run many commands, so these start no workers."""
    git("init", "-b", "main", tmp_path / "repository")
    monkeypatch.chdir(tmp_path / "repository")
    with threads_for_workers():
        yield tmp_path / "repository"
