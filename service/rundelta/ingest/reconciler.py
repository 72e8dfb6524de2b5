"""Compares the disk with the index. Watch events, the periodic scan and requests all end up here."""

import logging
import os
import stat
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cache, partial

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from rundelta.ingest.catalog import Catalog
from rundelta.ingest.companions import RunDirectories, companion_stamps
from rundelta.ingest.indexer import Indexer
from rundelta.ingest.paths import below, is_below, is_skipped, is_skipped_name, joined
from rundelta.ingest.sidecars import BARE_VIEW, FOLDER_SETTINGS, VIEW_SUFFIX, Sidecars
from rundelta.model.limits import Limits
from rundelta.model.runs import Run, Stamp, View, printable, run_id
from rundelta.readers.registry import DIRECTORY_MARKS, READERS_VERSION, RunFile, is_companion, run_file

log = logging.getLogger(__name__)

SHOW_FILES = (b"slicelytics.show.json", b"rundelta.show.json")
_SAVED_AT_ONCE = 200


class Reconciler:
    def __init__(
        self, catalog: Catalog, indexer: Indexer, roots: tuple[bytes, ...], state: bytes, limits: Limits
    ) -> None:
        self.roots = roots
        self.sidecars = Sidecars(roots)
        self.show_files: set[bytes] = set()
        self.unlisted: dict[bytes, str] = {}  # Folders that could not be listed, and why.
        self._catalog = catalog
        self._indexer = indexer
        self._state = state
        self._run_directories = RunDirectories(roots)
        file_limits = replace(limits, max_request_mb=0, max_page_mb=0)
        self._recipe = f"{READERS_VERSION}:{xxh3_64_hexdigest(msgspec.json.encode(file_limits))}:"

    def forget_unwatched(self) -> None:
        with self._catalog.lock:
            self._catalog.save([], [run.id for run in self._catalog.index.files() if run.root not in self.roots])

    def scan_all(self) -> None:
        for root in self.roots:
            self.scan(root, b"")

    def scan(self, root: bytes, folder: bytes, recursive: bool = True) -> None:
        """Look at each file that seems to differ from its record, and at each recorded file that seems gone."""
        index = self._catalog.index
        top = joined(root, folder)
        self.unlisted = {path: cause for path, cause in self.unlisted.items() if not is_below(path, top)}
        unseen = {
            run.relative
            for run in index.files()
            if run.root == root
            and (is_below(run.relative, folder) if recursive else os.path.dirname(run.relative) == folder)
        }
        suspects = []
        for listed, entries in self._walk(root, folder, recursive):
            inherited = self.sidecars.folder_view(root, listed)
            is_only_run = cache(partial(self._has_one_run, root, listed))
            is_held = cache(partial(self._run_directories.hold, root, listed))
            for name, entry in entries.items():
                if name in SHOW_FILES:
                    self.show_files.add(entry.path)
                elif (file := run_file(os.fsdecode(name))) and (file.is_directory or not is_held()):
                    relative = joined(listed, name)
                    unseen.discard(relative)
                    known = index.get(run_id(root, relative))
                    view = self._view(root, relative, file, inherited, is_only_run, entries)
                    if known is None or _stamp(entry) != known.stamp or not self._is_settled(known, view, file):
                        suspects.append(relative)
        self.look_at(root, [*suspects, *unseen])

    def notice(self, root: bytes, paths: Iterable[bytes]) -> None:
        """Something happened at these paths. What it was, only the disk can say."""
        files: set[bytes] = set()
        folders: dict[bytes, bool] = {}
        for path in paths:
            relative = below(path, root)
            folder, _, name = relative.rpartition(b"/")
            if is_skipped(relative) or self._is_state(path):
                continue
            if name in SHOW_FILES:
                self.show_files.add(path)
            elif name == FOLDER_SETTINGS or os.fsdecode(name) in DIRECTORY_MARKS:
                folders[folder] = True
            elif name == BARE_VIEW or name.endswith(VIEW_SUFFIX) or is_companion(os.fsdecode(name)):
                folders.setdefault(folder, False)
                if os.path.isdir(path.removesuffix(VIEW_SUFFIX)):
                    folders.setdefault(relative.removesuffix(VIEW_SUFFIX), False)
            elif run_file(os.fsdecode(name)) and not os.path.isdir(path):
                files.add(relative)
                if os.path.lexists(joined(root, joined(folder, BARE_VIEW))):
                    folders.setdefault(folder, False)
            elif not os.path.isfile(path):
                folders[relative] = True
        self.look_at(root, files)
        # Each scan goes through every record, so one scan of everything is cheaper than very many.
        for folder, recursive in folders.items() if len(folders) < 20 else [(b"", True)]:
            self.scan(root, folder, recursive)

    def look_at(self, root: bytes, paths: Iterable[bytes]) -> None:
        """Bring these files' records up to date, and queue whatever needs reading."""
        relatives = list(paths)
        for start in range(0, len(relatives), _SAVED_AT_ONCE):
            some = relatives[start : start + _SAVED_AT_ONCE]
            # Most looks find nothing new, and those must not wait for the lock.
            if some := [relative for relative in some if self._needs_work(root, relative)]:
                with self._catalog.lock:
                    self._record(root, some)

    def _needs_work(self, root: bytes, relative: bytes) -> bool:
        known = self._catalog.index.get(run_id(root, relative))
        is_stalled = known is not None and not known.up_to_date and known.id not in self._indexer.backlog
        return is_stalled or self._on_disk(root, relative, known) != known

    def _record(self, root: bytes, relatives: list[bytes]) -> None:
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
        file = run_file(os.fsdecode(name))
        path = joined(root, relative)
        if file is None or is_skipped(relative) or self._is_state(path):
            return None
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None if os.path.isdir(root) else known
        except OSError:
            return known  # A failed look is never a deletion.
        if stat.S_ISDIR(status.st_mode) or self._is_alias(path):
            return None
        if not file.is_directory and self._run_directories.hold(root, folder):
            return None
        inherited = self.sidecars.folder_view(root, folder)
        view = self._view(root, relative, file, inherited, partial(self._has_one_run, root, folder))
        stamp, recipe = Stamp.of(status), self._recipe_for(view, path, file)
        if known is None:
            name = os.path.basename(os.path.dirname(path)) if file.is_directory else os.fsencode(file.name)
            run = Run(run_id(root, relative), root, relative, printable(name), file.format, stamp, view, recipe)
            return replace(run, is_directory=file.is_directory)
        if (known.stamp, known.recipe) == (stamp, recipe):
            return replace(known, view=view)
        progress = known.progress if not known.up_to_date else 0.0
        return replace(known, view=view, stamp=stamp, recipe=recipe, up_to_date=False, progress=progress)

    def _is_settled(self, known: Run, view: View, file: RunFile) -> bool:
        path = joined(known.root, known.relative)
        return known.up_to_date and known.view == view and known.recipe == self._recipe_for(view, path, file)

    def _recipe_for(self, view: View, path: bytes, file: RunFile) -> str:
        parts = [view.own.over(view.folder).for_reading(), *companion_stamps(os.path.dirname(path), file)]
        return self._recipe + msgspec.json.encode(parts).decode()

    def _view(
        self,
        root: bytes,
        relative: bytes,
        file: RunFile,
        inherited: View,
        is_only_run: Callable[[], bool],
        listing: Container[bytes] | None = None,
    ) -> View:
        if file.is_directory:
            return self.sidecars.directory_view(root, os.path.dirname(relative), inherited)
        return self.sidecars.run_view(root, relative, os.fsencode(file.name), inherited, is_only_run, listing)

    def _has_one_run(self, root: bytes, folder: bytes) -> bool:
        runs = 0
        for _, entries in self._walk(root, folder, recursive=False):
            for name in entries:
                known = self._catalog.index.get(run_id(root, joined(folder, name)))
                runs += bool(run_file(os.fsdecode(name))) and not (known and known.ignored)
        return runs == 1

    def _is_state(self, path: bytes) -> bool:
        return is_below(path, self._state) and self._state not in self.roots

    def _is_alias(self, path: bytes) -> bool:
        """Whether a link leads here, to a run that is listed under its own name or to a folder."""
        target = os.path.realpath(path)
        if target == path or os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
            return target != path
        inside = [below(target, root) for root in self.roots if is_below(target, root)]
        return any(not is_skipped(each) and run_file(os.fsdecode(os.path.basename(each))) for each in inside)

    def _walk(
        self, root: bytes, top: bytes, recursive: bool
    ) -> Iterator[tuple[bytes, dict[bytes, os.DirEntry[bytes]]]]:
        """Each folder with its files. Links to folders are not followed."""
        waiting = [top]
        while waiting:
            folder = waiting.pop()
            path = joined(root, folder)
            if self._is_state(path) or (folder and os.path.islink(path)):
                continue
            try:
                with os.scandir(path) as listing:
                    entries = {entry.name: entry for entry in listing if not is_skipped_name(entry.name)}
                inner = [name for name, entry in entries.items() if entry.is_dir(follow_symlinks=False)]
            except OSError as error:
                if not folder or not isinstance(error, FileNotFoundError | NotADirectoryError):
                    self.unlisted = self.unlisted | {path: error.strerror or str(error)}
                continue
            waiting += [joined(folder, name) for name in inner if recursive]
            for name in inner:
                del entries[name]
            yield folder, entries


def _stamp(entry: os.DirEntry[bytes]) -> Stamp | None:
    try:
        return Stamp.of(entry.stat())
    except OSError:
        return None
