"""Compares the disk with the index. Watch events, the periodic scan and requests all end up here."""

import errno
import os
import stat
from collections.abc import Collection, Container, Iterable
from functools import cache

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from rundelta.ingest.catalog import Catalog
from rundelta.ingest.folders.companions import stamp_of
from rundelta.ingest.folders.confinement import status_inside
from rundelta.ingest.folders.listing import (
    SHOW_FILES,
    as_run_file,
    bears_on_folders_below,
    bears_on_its_folder,
    is_other_text,
)
from rundelta.ingest.folders.paths import below, is_below, is_skipped, joined
from rundelta.ingest.folders.survey import Sighting, Survey
from rundelta.ingest.folders.view_files import VIEW_SUFFIX, Sidecars
from rundelta.ingest.indexer import Indexer
from rundelta.model.limits import Limits
from rundelta.model.runs import Run, Stamp, View, printable, run_id
from rundelta.readers.registry import READERS_VERSION, TEXT_FORMAT, RunFile

_SAVED_AT_ONCE = 200
# Past these, one scan of everything is cheaper. A flood of events is also when the kernel drops some.
_MOST_PATHS_FOLLOWED = 500
_MOST_FOLDERS_FOLLOWED = 20


class Reconciler:
    def __init__(
        self, catalog: Catalog, indexer: Indexer, roots: tuple[bytes, ...], state: bytes, limits: Limits
    ) -> None:
        self.roots = roots
        self.sidecars = Sidecars(roots)
        self.show_files: set[bytes] = set()
        self.is_frozen = False  # Set by a command that has arranged the records itself.
        self._catalog = catalog
        self._indexer = indexer
        self._state = state if any(root != state and is_below(state, root) for root in roots) else None

        self.survey = Survey(roots, catalog.index.records, self.sidecars, self._state)
        file_limits = replace(limits, max_request_mb=0, max_page_mb=0)
        self.recipe = f"{READERS_VERSION}:{xxh3_64_hexdigest(msgspec.json.encode(file_limits))}:"

    def forget_unwatched(self) -> None:
        with self._catalog.lock:
            self._catalog.save([], [run.id for run in self._catalog.index.files() if run.root not in self.roots])

    def scan(self, root: bytes, folder: bytes, recursive: bool = True) -> None:
        """Look at each file that seems to differ from its record, and at each recorded file that seems gone."""
        suspects = []
        for sighting, names in () if self.is_frozen else self.survey.walk(root, folder, recursive):
            listed = sighting.folder
            shown = sighting.listing.files.keys() & SHOW_FILES
            self.show_files.update(joined(root, joined(listed, name)) for name in shown)
            doubted = [name for name in names if not self._agrees(root, sighting, name)]
            sighting.doubted.update(doubted)
            suspects += [joined(listed, name) for name in doubted]
        self._record(root, suspects)

    def _agrees(self, root: bytes, sighting: Sighting, name: bytes) -> bool:
        """Whether a file's record, or its lack of one, is as the listing would have it."""
        known, stamp, file = sighting.records.get(name), sighting.listing.files.get(name), as_run_file(name)
        relative = joined(sighting.folder, name)
        path = joined(root, relative)
        if file is None or stamp is None or (sighting.is_held and not file.is_directory):
            return known is None
        if name in sighting.listing.links and (os.path.isdir(path) or self._is_alias(path)):
            return known is None
        if known is None or known.stamp != stamp:
            return False
        view = self._view(root, relative, file, sighting.inherited, sighting.listing.files)
        is_in_hand = known.up_to_date or known.id in self._indexer.backlog
        return is_in_hand and known.view == view and known.recipe == self._recipe_for(view, path, file)

    def notice(self, root: bytes, paths: Collection[bytes]) -> None:
        """Something happened at these paths. What it was, only the disk can say."""
        if root in paths or len(paths) > _MOST_PATHS_FOLLOWED:
            self.scan(root, b"")
            return
        files: set[bytes] = set()
        folders: dict[bytes, bool] = {}
        real_folder = cache(os.path.realpath)
        for reported in paths:
            # A folder that a link also leads to reports its events under one name only, which may be the link's.
            path = joined(real_folder(os.path.dirname(reported)), os.path.basename(reported))
            relative = below(path, root)
            folder, _, name = relative.rpartition(b"/")
            if not is_below(path, root) or is_skipped(relative) or self._is_state(path):
                continue
            if name in SHOW_FILES:
                self.show_files.add(path)
            elif bears_on_folders_below(name):
                folders[folder] = True
            elif name.endswith(VIEW_SUFFIX) or bears_on_its_folder(name):
                folders.setdefault(folder, False)
                if os.path.isdir(path.removesuffix(VIEW_SUFFIX)):
                    folders.setdefault(relative.removesuffix(VIEW_SUFFIX), False)
            elif as_run_file(name):
                files.add(relative)
            if not os.path.isfile(path):
                folders[relative] = True
        self.look_at(root, files)
        for folder, recursive in folders.items() if len(folders) < _MOST_FOLDERS_FOLLOWED else [(b"", True)]:
            self.scan(root, folder, recursive)

    def look_at(self, root: bytes, paths: Iterable[bytes]) -> None:
        """Bring these files' records up to date, and queue whatever needs reading."""
        # Most looks find nothing new, and those must not wait for the lock.
        self._record(root, [relative for relative in paths if self._needs_work(root, relative)])

    def _needs_work(self, root: bytes, relative: bytes) -> bool:
        known = self._catalog.index.get(run_id(root, relative))
        is_stalled = known is not None and not known.up_to_date and known.id not in self._indexer.backlog
        return not self.is_frozen and (is_stalled or self._on_disk(root, relative, known) != known)

    def _record(self, root: bytes, relatives: list[bytes]) -> None:
        for start in range(0, len(relatives), _SAVED_AT_ONCE):
            with self._catalog.lock:
                self._record_together(root, relatives[start : start + _SAVED_AT_ONCE])

    def _record_together(self, root: bytes, relatives: list[bytes]) -> None:
        changed, removed, unread = [], [], []
        for relative in relatives:
            known = self._catalog.index.get(run_id(root, relative))
            found = self._on_disk(root, relative, known)
            if found is None:
                removed += [known.id] if known else []
                continue
            changed += [found] if found != known else []
            if not found.up_to_date:
                unread.append(found)
        self._catalog.save(changed, removed)
        for run in unread:
            self._indexer.ask(run)

    def _on_disk(self, root: bytes, relative: bytes, known: Run | None) -> Run | None:
        """What the file's record should be."""
        folder, _, name = relative.rpartition(b"/")
        file = as_run_file(name)
        path = joined(root, relative)
        if file is None or is_skipped(relative) or self._is_state(path):
            return None
        try:
            status = status_inside(path, self.roots)
        except OSError as error:
            is_gone = error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP) and os.path.isdir(root)
            return None if is_gone else known  # A failed look is never a deletion.
        if stat.S_ISDIR(status.st_mode) or self._is_alias(path) or is_other_text(path, Stamp.of(status), self.roots):
            return None
        if not file.is_directory and self.survey.directories.hold(root, folder):
            return None
        inherited = self.sidecars.folder_view(root, folder)
        view = self._view(root, relative, file, inherited)
        stamp, recipe = Stamp.of(status), self._recipe_for(view, path, file)
        if known is None:
            name = os.path.basename(os.path.dirname(path)) if file.is_directory else os.fsencode(file.name)
            run = Run(run_id(root, relative), root, relative, printable(name), file.format, stamp, view, recipe)
            return replace(run, is_directory=file.is_directory)
        if (known.stamp, known.recipe) == (stamp, recipe):
            return replace(known, view=view)
        progress = known.progress if not known.up_to_date else 0.0
        return replace(known, view=view, stamp=stamp, recipe=recipe, up_to_date=False, progress=progress)

    def _recipe_for(self, view: View, path: bytes, file: RunFile) -> str:
        companions = (joined(os.path.dirname(path), os.fsencode(name)) for name in file.companions)
        parts = [view.own.over(view.folder).for_reading(), *map(stamp_of, companions)]
        return self.recipe + msgspec.json.encode(parts).decode()

    def _view(
        self, root: bytes, relative: bytes, file: RunFile, inherited: View, listing: Container[bytes] | None = None
    ) -> View:
        if file.is_directory:
            return self.sidecars.directory_view(root, os.path.dirname(relative), inherited)
        return self.sidecars.run_view(root, relative, os.fsencode(file.name), inherited, listing)

    def _is_state(self, path: bytes) -> bool:
        return self._state is not None and is_below(path, self._state)

    def _is_alias(self, path: bytes) -> bool:
        """Whether a link leads here, to a run that is listed under its own name or to a folder."""
        target = os.path.realpath(path)
        if target == path or os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
            return target != path
        inside = [below(target, root) for root in self.roots if is_below(target, root)]
        files = (as_run_file(os.path.basename(each)) for each in inside if not is_skipped(each))
        # A link such as run.ndjson to x.log says what the file is.
        is_typed = (own := as_run_file(os.path.basename(path))) and own.format != TEXT_FORMAT
        return any(file and not (is_typed and file.format == TEXT_FORMAT) for file in files)
