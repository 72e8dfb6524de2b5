"""Dates runs by the commits that hold them."""

from collections.abc import Sequence
from pathlib import Path

from rundelta.cli.scratch.git import Repository
from rundelta.model.commits import Commit
from rundelta.model.runs import Run
from rundelta.queries.context import Context
from rundelta.queries.suites.order import Dated, by_own_time, in_order


def in_order_of_commits(context: Context, runs: Sequence[tuple[Run, Commit | None]]) -> list[Dated]:
    """`runs` are a file's, oldest first. A rebase or a wrong clock moves the dates of commits, but not their order."""
    line = [Dated(run, _written(run), "commit" if commit else "file_time", commit) for run, commit in runs]
    return by_own_time(context, [line])


def in_order_of_files(context: Context, runs: Sequence[Run], folder: Path) -> list[Dated]:
    repository = Repository.around(folder)
    commits = repository.last_changes(folder) if repository else {}
    places = {commit: place for place, commit in enumerate(dict.fromkeys(commits.values()))}

    def dated(run: Run) -> Dated:
        """The content was there at both times, so the earlier is nearer the truth. After a clone it is the commit."""
        commit = commits.get(run.location)
        if commit and commit.seconds < _written(run):
            return Dated(run, commit.seconds, "commit", commit)
        return Dated(run, _written(run), "file_time", commit)

    line = sorted(map(dated, runs), key=lambda d: (d.seconds, -places[d.commit] if d.commit else 0, d.run.order))
    return in_order(context, line, lambda run: str(run.location.relative_to(folder)))


def _written(run: Run) -> float:
    return run.stamp.modified_ns / 1e9
