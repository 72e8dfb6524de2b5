"""What one folder holds that bears on runs."""

import os
from dataclasses import dataclass, field
from functools import lru_cache

from rundelta.ingest.folders.confinement import Outside, open_inside, status_inside
from rundelta.ingest.folders.paths import is_skipped_name
from rundelta.ingest.folders.view_files import BARE_VIEW, FOLDER_SETTINGS, VIEW_SUFFIX
from rundelta.model.limits import Limits
from rundelta.model.runs import Stamp
from rundelta.readers.registry import DIRECTORY_MARKS, TEXT_FORMAT, RunFile, is_companion, run_file, text_is_a_run
from rundelta.readers.sources.source import Source, Unreadable

SHOW_FILES = (b"slicelytics.show.json", b"rundelta.show.json")


@dataclass(frozen=True, slots=True)
class Listing:
    files: dict[bytes, Stamp | None] = field(default_factory=dict)  # None for a link that leads nowhere.
    folders: list[bytes] = field(default_factory=list)
    links: dict[bytes, bytes] = field(default_factory=dict)  # Each with its target. None is followed to a folder.


def list_folder(path: bytes, roots: tuple[bytes, ...]) -> Listing:
    """Raises OSError."""
    listing = Listing()
    with os.scandir(path) as entries:
        for entry in entries:
            name = entry.name
            if entry.is_dir(follow_symlinks=False):
                listing.folders.extend(() if is_skipped_name(name) else (name,))
                continue
            try:
                if entry.is_symlink():
                    listing.links[name] = os.readlink(entry.path)
                if _matters(name):
                    status = status_inside(entry.path, roots) if name in listing.links else entry.stat()
                    if not is_other_text(entry.path, stamp := Stamp.of(status), roots):
                        listing.files[name] = stamp
            except OSError as error:
                if name in listing.links:
                    listing.files[name] = None
                elif not isinstance(error, FileNotFoundError):
                    raise
    return listing


def is_other_text(path: bytes, stamp: Stamp, roots: tuple[bytes, ...]) -> bool:
    """Notes and logs are left out of a listing, so that they cost no record in the index and no worker's time."""
    file = as_run_file(os.path.basename(path))
    try:
        # A FIFO has no size, and must not be opened.
        return bool(file and file.format == TEXT_FORMAT and not (stamp.size and _holds_a_run(path, stamp, roots)))
    except (OSError, Outside):
        return True


@lru_cache(maxsize=1 << 16)
def _holds_a_run(path: bytes, stamp: Stamp, roots: tuple[bytes, ...]) -> bool:
    descriptor = open_inside(path, roots)
    try:
        return text_is_a_run(Source(descriptor, stamp.size, os.fsdecode(path), Limits()))
    except Unreadable:
        return False
    finally:
        os.close(descriptor)


@lru_cache(maxsize=1 << 16)
def as_run_file(name: bytes) -> RunFile | None:
    return run_file(os.fsdecode(name))


def bears_on_folders_below(name: bytes) -> bool:
    return name == FOLDER_SETTINGS or os.fsdecode(name) in DIRECTORY_MARKS


def bears_on_its_folder(name: bytes) -> bool:
    return name == BARE_VIEW or is_companion(os.fsdecode(name))


@lru_cache(maxsize=1 << 16)
def _matters(name: bytes) -> bool:
    is_sidecar = name.endswith(VIEW_SUFFIX) or bears_on_its_folder(name) or bears_on_folders_below(name)
    return not is_skipped_name(name) and (is_sidecar or name in SHOW_FILES or as_run_file(name) is not None)
