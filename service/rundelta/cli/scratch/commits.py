"""Runs as commits hold them, copied out with the files that bear on them."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from xxhash import xxh3_128

from rundelta.cli.output import CommandFailed
from rundelta.cli.scratch.git import FOLDER, LINK, Entry, Repository, lfs_object
from rundelta.cli.scratch.places import SETTINGS_FILE, Place, Spare, files_beside, locate, settings_root, whole_run
from rundelta.model.commits import Commit
from rundelta.model.limits import MB
from rundelta.model.runs import printable
from rundelta.readers.registry import DIRECTORY_FILE

DEEPEN = "Run `git fetch --unshallow`, or check out with `fetch-depth: 0`."
_MOST_LINKS = 8


def at_revision(revision: str, given: str, spare: Spare) -> Place:
    """`given` starts from the working directory, as any other path does."""
    label, typed = f"{revision}:{given}", Path(os.path.abspath(given))
    path = Path(os.path.realpath(typed.parent), typed.name)
    repository = Repository.around(path)
    if repository is None:
        raise CommandFailed(f"There is no file {label}, and {given} is in no git repository. Give the path of a run.")
    commit = repository.commit(revision)
    if commit is None:
        advice = f"This clone is shallow. {DEEPEN}" if repository.is_shallow else "Correct it, or fetch it."
        if repository.commit(f"origin/{revision}"):
            advice = f"Write origin/{label}."
        raise CommandFailed(f'There is no file {label}, and git knows no revision "{revision}". {advice}')
    return in_commit(repository, commit, path, spare, label)


def in_commit(repository: Repository, commit: Commit, path: Path, spare: Spare, label: str | None = None) -> Place:
    label = label or f"{commit.short}:{os.path.relpath(whole_run(path))}"
    path, entry = _followed(repository, commit, path)
    if path == repository.top or (entry and entry.mode == FOLDER):
        path, entry = _followed(repository, commit, path / DIRECTORY_FILE)
    if entry is None:
        raise CommandFailed(
            f"Commit {commit.short} holds no {os.path.relpath(path)}. "
            "Give a run that is committed there, by its path from the working directory."
        )
    settings = [folder / SETTINGS_FILE for folder in path.parents]
    held = repository.entries(commit, [*settings, *files_beside(path)])
    held |= {
        each: target
        for each, own in held.items()
        if own.mode == LINK and (target := _followed(repository, commit, each)[1])
    }
    # A rundelta.toml that git does not track could be in no commit, and is meant for them all.
    loose = {each for each in settings if each not in held and os.path.isfile(each)}
    loose -= repository.entries(repository.head or commit, loose).keys()
    root = settings_root(whole_run(path), {*held, *loose}.__contains__)

    # The index starts from the highest rundelta.toml, so this one puts the commit into the path that a problem names.
    folder = spare.new_folder()
    (folder / SETTINGS_FILE).touch()
    wanted = (each for each in (path, *held, *loose) if root in each.parents)
    copies = {each: folder / commit.short / each.relative_to(root) for each in wanted}
    files = {each: own for each, own in (held | {path: entry}).items() if own.mode.startswith("100")}
    repository.copy_out({copy: files[each] for each, copy in copies.items() if each in files})
    for each in loose & copies.keys():
        shutil.copyfile(each, copies[each])
    if any(map(lfs_object, copies.values())):
        raise CommandFailed(
            f"{label} is kept in Git LFS, and was not fetched. Run `git lfs fetch origin {commit.hash}`."
        )
    place = locate(copies[path], spare, label)
    os.utime(copies[path], (commit.seconds, commit.seconds))
    return replace(place, origin=path, name=printable(os.fsencode(label)), commit=commit)


def _followed(repository: Repository, commit: Commit, path: Path) -> tuple[Path, Entry | None]:
    """Where links lead within the commit."""
    for _ in range(_MOST_LINKS):
        entry = repository.entries(commit, [path]).get(path)
        if entry is None or entry.mode != LINK:
            return path, entry
        path = Path(os.path.normpath(path.parent / repository.link_target(entry)))
    return path, None


class FilePast:
    """The commits that wrote a run's file, up to the run itself."""

    def __init__(self, place: Place, spare: Spare) -> None:
        self._repository = repository = Repository.around(place.origin) if place.origin else None
        start = place.commit or (repository.head if repository else None)
        self._changes = list(repository.changes(start, place.origin)) if repository and start and place.origin else []
        self._spare = spare

    def __bool__(self) -> bool:
        return bool(self._changes)

    @property
    def is_cut_short(self) -> bool:
        """Whether a shallow clone may lack earlier ones."""
        return bool(self._repository and self and not self._changes[-1][0].parents and self._repository.is_shallow)

    def newest_first(self) -> Iterator[Place | CommandFailed]:
        """Each is copied out only when it is reached."""
        for commit, path in self._changes:
            assert self._repository
            try:
                yield in_commit(self._repository, commit, path, self._spare)
            except CommandFailed as failure:
                yield failure


def content(path: Path) -> bytes:
    """Equal for files that differ only in their line ends, which git may change in a checkout."""
    digest = xxh3_128()
    with path.open("rb") as file:
        while piece := file.read(MB):
            digest.update(piece.replace(b"\r", b""))
    return digest.digest()
