"""Walks folders, and remembers what agreed with the index, so that an unchanged file costs one `stat`."""

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from rundelta.ingest.folders.companions import RunDirectories, stamp_of
from rundelta.ingest.folders.listing import (
    Listing,
    as_run_file,
    bears_on_folders_below,
    bears_on_its_folder,
    list_folder,
)
from rundelta.ingest.folders.paths import is_below, joined
from rundelta.ingest.folders.view_files import FOLDER_SETTINGS, VIEW_SUFFIX, Sidecars
from rundelta.model.runs import Run, Stamp, View
from rundelta.readers.registry import DIRECTORY_MARKS
from rundelta.store.records import Records

T = TypeVar("T")

_MARKS = tuple(map(os.fsencode, DIRECTORY_MARKS))


@dataclass(frozen=True, slots=True)
class Sighting:
    """Everything that decides the records of one folder's files, and those records, at one moment."""

    folder: bytes
    listing: Listing
    records: dict[bytes, Run]
    inherited: View
    is_held: bool  # The folder is a run directory, or lies in one.
    view_beside: Stamp | None  # Of the view file that is named after the folder.
    doubted: set[bytes] = field(default_factory=set)  # The files whose records did not agree.

    def names_to_examine(self, before: "Sighting | None") -> set[bytes]:
        files = self.listing.files
        if before is None or self._surroundings() != before._surroundings():
            return {*files, *self.records}
        changed = _differing(files, before.listing.files) | _differing(self.records, before.records) | before.doubted
        changed |= _differing(self.listing.links, before.listing.links)
        if any(bears_on_its_folder(name) or bears_on_folders_below(name) for name in changed):
            return {*files, *self.records}
        if viewed := {os.fsdecode(name.removesuffix(VIEW_SUFFIX)) for name in changed if name.endswith(VIEW_SUFFIX)}:
            changed.update(map(os.fsencode, viewed))
            changed.update(name for name in files if (file := as_run_file(name)) and file.name in viewed)
        return changed

    def _surroundings(self) -> tuple[View, bool, Stamp | None]:
        return self.inherited, self.is_held, self.view_beside


def _differing(now: dict[bytes, T], before: dict[bytes, T]) -> set[bytes]:
    if now == before:
        return set()
    both = {name for name, value in now.items() if (old := before.get(name)) is not value and old != value}
    return both | (now.keys() ^ before.keys())


class Survey:
    def __init__(self, roots: tuple[bytes, ...], records: Records, sidecars: Sidecars, skipped: bytes | None) -> None:
        self.unlisted: dict[bytes, str] = {}  # Folders that could not be listed, and why.
        self.directories = RunDirectories(roots)
        self._roots = roots
        self._records = records
        self._sidecars = sidecars

        self._skipped = skipped
        self._sightings: dict[bytes, dict[bytes, Sighting]] = {}  # By root, then by folder.
        self._has_layout_changed = False
        self._lock = threading.Lock()

    def folders(self, root: bytes) -> set[bytes]:
        """Those that could be listed when last tried."""
        return {joined(root, folder) for folder in list(self._sightings.get(root, ()))}

    def unscored_directories(self) -> Iterator[tuple[bytes, bytes]]:
        """The root and the path of each run directory that has no results."""
        for root, sightings in list(self._sightings.items()):
            held = {folder: sighting for folder, sighting in list(sightings.items()) if sighting.is_held}
            tops = (folder for folder in held if not folder or folder.rpartition(b"/")[0] not in held)
            yield from ((root, folder) for folder in tops if _MARKS[0] not in held[folder].listing.files)

    def doubt_links(self) -> None:
        """Where a view file's `compare` or a link leads depends on folders and links elsewhere."""
        if self._has_layout_changed:
            self._has_layout_changed = False
            for sightings in list(self._sightings.values()):
                for sighting in list(sightings.values()):
                    sighting.doubted.update(sighting.listing.links)
                    sighting.doubted.update(name for name, run in sighting.records.items() if run.view.compare)

    def walk(self, root: bytes, top: bytes, recursive: bool) -> Iterator[tuple[Sighting, set[bytes]]]:
        """Each folder, with the names in it that need a closer look. The caller adds to `doubted` those that fail it.

        A folder that is gone comes as an empty one. One that cannot be listed does not come: that is no deletion.
        """
        sightings = self._sightings.setdefault(root, {})
        known = {*self._records.folders(root), *list(sightings)} if recursive else {top}
        unvisited = {folder for folder in known if is_below(folder, top)}
        unlisted: dict[bytes, str] = {}
        waiting: list[tuple[bytes, Sighting | None]] = [(top, None)]
        while waiting:
            folder, parent = waiting.pop()
            path = joined(root, folder)
            if (self._skipped and is_below(path, self._skipped)) or (not parent and _is_through_link(root, folder)):
                continue
            try:
                sighting = self._sight(root, folder, list_folder(path, self._roots), parent)
            except OSError as error:
                if not folder or not isinstance(error, FileNotFoundError | NotADirectoryError):
                    unlisted[path] = error.strerror or str(error)
                continue
            before = sightings.get(folder)
            if before and _layout(before.listing) != _layout(sighting.listing):
                self._has_layout_changed = True
            yield sighting, sighting.names_to_examine(before)
            sightings[folder] = sighting
            unvisited.discard(folder)
            waiting += [(joined(folder, name), sighting) for name in sighting.listing.folders if recursive]
        self._note_unlisted(joined(root, top), recursive, unlisted)
        for folder in unvisited:
            sightings.pop(folder, None)
            if not any(is_below(joined(root, folder), path) for path in unlisted):
                records = self._records.in_folder(root, folder)
                yield Sighting(folder, Listing(), records, View(), False, None), set(records)

    def _sight(self, root: bytes, folder: bytes, listing: Listing, parent: Sighting | None) -> Sighting:
        files = listing.files
        if parent:
            inherited = self._sidecars.folder_view(root, folder) if FOLDER_SETTINGS in files else parent.inherited
            is_held = parent.is_held or (any(map(files.__contains__, _MARKS)) and self.directories.hold(root, folder))
            beside = parent.listing.files.get(folder.rpartition(b"/")[2] + VIEW_SUFFIX)
        else:
            inherited, is_held = self._sidecars.folder_view(root, folder), self.directories.hold(root, folder)
            beside = stamp_of(joined(root, folder + VIEW_SUFFIX)) if folder else None
        return Sighting(folder, listing, self._records.in_folder(root, folder), inherited, is_held, beside)

    def _note_unlisted(self, top: bytes, recursive: bool, found: dict[bytes, str]) -> None:
        with self._lock:
            tried = {path for path in self.unlisted if (is_below(path, top) if recursive else path == top)}
            self.unlisted = {path: cause for path, cause in self.unlisted.items() if path not in tried} | found


def _layout(listing: Listing) -> tuple[list[bytes], dict[bytes, bytes]]:
    return listing.folders, listing.links


def _is_through_link(root: bytes, folder: bytes) -> bool:
    return bool(folder) and os.path.realpath(joined(root, folder)) != joined(root, folder)
