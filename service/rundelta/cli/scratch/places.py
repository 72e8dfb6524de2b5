"""Where the index finds a run that was named by its path."""

import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rundelta.cli.output import CommandFailed
from rundelta.cli.scratch.git import lfs_object
from rundelta.ingest.folders.paths import is_skipped, is_skipped_name
from rundelta.ingest.folders.view_files import BARE_VIEW, FOLDER_SETTINGS, VIEW_SUFFIX
from rundelta.model.commits import Commit
from rundelta.model.limits import Limits
from rundelta.model.runs import printable, run_id, split_version
from rundelta.readers.registry import DIRECTORY_FILE, TEXT_FORMAT, run_file

SETTINGS_FILE = os.fsdecode(FOLDER_SETTINGS)
_VIEW_SUFFIX = os.fsdecode(VIEW_SUFFIX)


@dataclass(frozen=True)
class Place:
    label: str  # What the user calls it.
    root: Path
    path: Path
    origin: Path | None  # Where it lies in the working tree, or would lie. A pipe has no such place.
    name: str | None = None  # If the path does not give it.
    commit: Commit | None = None

    @property
    def key(self) -> tuple[bytes, bytes]:
        return os.fsencode(self.root), os.fsencode(self.path.relative_to(self.root))

    @property
    def id(self) -> str:
        return run_id(*self.key)


@dataclass(frozen=True)
class Spare:
    """Room for runs that the index cannot read where they are."""

    folder: Path
    limits: Limits

    def __post_init__(self) -> None:
        self.folder.mkdir()

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))


def locate(given: Path, spare: Spare, label: str | None = None) -> Place:
    label = label or str(given)
    try:
        given.stat()
    except OSError as error:
        if split_version(given.name)[1] is not None:
            raise CommandFailed(
                f"There is no file {label}. A name with @N is a version, which only a daemon keeps. Ask it with "
                "`rundelta show compare OLD and NEW`, or give a file in git as REV:path."
            ) from None
        raise CommandFailed(f"Cannot read {label}: {error.strerror}. Give the path of a run.") from None
    path = given.resolve()
    if path.is_dir() or path.name == DIRECTORY_FILE:
        directory = path if path.is_dir() else path.parent
        path = directory / DIRECTORY_FILE
        # The view file of a run directory may lie beside it, unless the index would pass over the directory's name.
        root = directory if is_skipped_name(os.fsencode(directory.name)) else settings_root(directory)
    else:
        if not (file := run_file(path.name)) or file.format == TEXT_FORMAT:
            # A link into a store of blobs: only the link's own name says what the format is.
            path = given.parent.resolve() / given.name
        root = settings_root(path)
    if not run_file(path.name) or not path.is_file():
        raise not_a_run(label, path)
    if lfs_object(path):
        raise CommandFailed(f"{label} is a Git LFS pointer, and not the run itself. Run `git lfs pull`.")
    if is_skipped_name(os.fsencode(path.name)):
        return _under_a_plain_name(label, path, spare.new_folder())
    return Place(label, root, path, path)


def _under_a_plain_name(label: str, path: Path, folder: Path) -> Place:
    """The index passes over hidden and temporary names, but this file was asked for."""
    file = run_file(path.name)
    assert file
    link = folder / ("run" + path.name.removeprefix(file.name))
    link.symlink_to(path)
    for view in (path.with_name(path.name + _VIEW_SUFFIX), path.with_name(file.name + _VIEW_SUFFIX)):
        if view.is_file():
            (folder / f"run{_VIEW_SUFFIX}").write_bytes(view.read_bytes())
    return Place(label, folder, link, path, printable(os.fsencode(file.name)))


def settings_root(path: Path, exists: Callable[[Path], bool] = os.path.isfile) -> Path:
    """The run's folder, or the highest one above it with a rundelta.toml, since that holds for everything below."""
    root = path.parent
    for folder in path.parent.parents:
        if is_skipped(os.fsencode(path.relative_to(folder))):
            break
        if exists(folder / SETTINGS_FILE):
            root = folder
    return root


def whole_run(path: Path) -> Path:
    """The run directory that a file stands for, or else the file."""
    return path.parent if path.name == DIRECTORY_FILE else path


def files_beside(path: Path) -> list[Path]:
    """The view files and companions that a run's file may have."""
    file = run_file(path.name)
    names = (os.fsdecode(BARE_VIEW), *((file.name + _VIEW_SUFFIX, *file.companions) if file else ()))
    return [Path(f"{whole_run(path)}{_VIEW_SUFFIX}"), *map(path.with_name, names)]


def without_numbers(name: str) -> str:
    return re.sub("[0-9]+", "0", name)


def not_a_run(label: str, path: Path) -> CommandFailed:
    if path.name == DIRECTORY_FILE and not path.is_file():
        return CommandFailed(
            f"{label} is a folder with no {DIRECTORY_FILE}, so it is not one run. "
            "Name a file in it, or see all its runs with `rundelta report` or `rundelta history`."
        )
    if not path.exists():
        return CommandFailed(f"{label} was deleted.")
    if (file := run_file(path.name)) and file.format == TEXT_FORMAT:
        return CommandFailed(
            f"{label} is not a run. If it holds a table or JSON, give it that extension, such as .csv."
        )
    if file:
        return CommandFailed(f"{label} is part of a run directory, or a harness's summary. Give the run itself.")
    return CommandFailed(
        f"{label} is not named like a run. Give a result file with its format's extension, such as .ndjson, .json "
        "or .csv. View files and a harness's summaries are not runs."
    )
