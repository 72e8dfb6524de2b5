"""Decides what a reading is to its file's history: the last version again, more of it, or a new one."""

import os
import secrets
import time
from contextlib import suppress
from functools import partial
from hashlib import sha256

from msgspec.structs import replace

from rundelta.ingest.versions.content import Capture, Changed, Content
from rundelta.ingest.versions.moves import find_origin, hand_on, is_gone
from rundelta.model.daemon.config import Config
from rundelta.model.limits import MB
from rundelta.model.runs import Run, View, folder_suite_ids, printable, suite_ids
from rundelta.model.versions import Version
from rundelta.store.copies import Copies
from rundelta.store.ledger import Ledger
from rundelta.store.state import State

# A view file or companion that changes later than this after a run's file is taken to be for the next run.
_BELONGS_SECONDS = 10


class Chronicle:
    """For one thread at a time."""

    def __init__(self, config: Config, state: State, ledger: Ledger, copies: Copies) -> None:
        self.write_error: str | None = None  # Why the last copy failed, until one succeeds.
        self._config = config
        self._state = state
        self._ledger = ledger
        self._copies = copies
        self._emptied: set[bytes] = set()  # Paths whose next bytes are no append, even if the inode is the same.

    def note_emptied(self, path: bytes) -> None:
        """The file was deleted or cut short. Any thread may call it."""
        if self._ledger.last(path):
            self._emptied.add(path)

    def fits(self, run: Run) -> bool:
        return run.stamp.size <= self._config.max_version_mb * MB

    def is_behind(self, run: Run) -> bool:
        """Whether there may be something to copy."""
        last = self._ledger.last(run.whole_path)
        return last is None or last.stamp != run.stamp or (self.fits(run) and self._lacks_copy(last))

    def _lacks_copy(self, version: Version) -> bool:
        if version.copy is None:
            return version.loss in ("max_version_mb", "write_failed", "keep_deleted_days")
        return version.is_short or any(name not in self._copies.sizes for name in version.copies)

    def enter(self, capture: Capture, insists: bool) -> list[bytes]:
        """Gives the other paths whose histories changed. With `insists`, even an unfinished or erased run is kept."""
        run, moved_from = capture.run, []
        last = self._ledger.last(run.whole_path)
        if last and run.stamp.size < last.stamp.size:
            self.note_emptied(run.whole_path)
        is_open = last and (last.companions or run.is_directory or time.time() - last.seen_at < _BELONGS_SECONDS)
        if run.items and (insists or is_open or capture.may_be_moved or self.is_behind(run)):
            try:
                with capture.open() as content:
                    moved_from = self._follow_move(content, capture.may_be_moved)
                    self._enter(content, insists or run.id in self._state.held_runs())
                    return moved_from
            except Changed:
                pass
        if known := self._ledger.current(run):
            is_short = bool(known.copy) and (known.is_short or run.stamp.size > known.stamp.size)
            self._save(run, replace(known, is_short=is_short))
        return moved_from

    def _follow_move(self, content: Content, looks_again: bool) -> list[bytes]:
        run = content.run
        last = self._ledger.last(run.whole_path)
        if last and last.stamp.inode == run.stamp.inode and not looks_again and self._continues(content, last):
            return []
        origin = find_origin(self._ledger, run, partial(self._continues, content))
        if origin is None:
            return []
        twin = last if last and last.stamp.size == run.stamp.size and self._continues(content, last) else None
        self._copies.doubt(twin.copies if twin else ())
        folder = os.path.dirname(os.path.dirname(origin.path) if run.is_directory else origin.path)
        if is_gone(folder):  # The suite's whole folder has a new name.
            ids = folder_suite_ids(folder)
            self._state.move_pin([origin.suite, *(ids if origin.suite in ids else ())], suite_ids(run))
        hand_on(self._ledger, origin, run, twin)
        return [origin.path]

    def _continues(self, content: Content, version: Version) -> bool:
        """Whether the content equals or extends the version's."""
        run, was = content.run, version.stamp
        if version.text is None or not self.fits(run):
            is_same_file = replace(was, changed_ns=run.stamp.changed_ns) == run.stamp
            return is_same_file or self._ledger.get(run.reading_id) == version
        if was == run.stamp or content.begins_with(version.text):
            return True
        has_more = run.state == "ready" and run.items > version.items
        return has_more and version.stem is not None and content.begins_with(version.stem)

    def _enter(self, content: Content, insists: bool) -> None:
        run = content.run
        *_, before, last = None, None, *self._ledger.history(run.whole_path)
        merged, is_sealed = None, last is not None and self._is_sealed(content, last)
        if last is None or not self._continues(content, last) or (is_sealed and self._outgrows(content, last)):
            if run.state != "ready" and not insists:
                return
            version = self._next(run, last)
        elif before and before.items > last.items and self._is_again(content, before):
            # What looked like a new run was the same one, half written again.
            version, merged = replace(before, is_sealed=self._is_held_whole(before)), last
        else:
            version = replace(last, is_sealed=is_sealed)
        is_written = version.stamp.modified_ns != run.stamp.modified_ns or version.stamp.size != run.stamp.size
        is_new = version.id not in (each.id for each in (before, last) if each)
        if is_written or is_new or insists:
            version = replace(version, view=run.view, seen_at=time.time())
        elif self._is_late_news(version, version.view == (before.view if before else View())):
            version = replace(version, view=run.view)
        if version.loss == "erased" and not insists and not merged:
            version = replace(version, view=View())
        else:
            version = self._copied(content, version, is_written or is_new or insists, before)
        text, stem = (content.text, content.stem) if self.fits(run) else (None, None)
        version = replace(version, stamp=run.stamp, items=run.items, is_unfinished=run.state != "ready")
        self._save(run, replace(version, text=text, stem=stem), merged)
        self._emptied.discard(run.whole_path)

    def _is_held_whole(self, version: Version) -> bool:
        return not version.is_unfinished and version.id in self._state.held_runs()

    def _is_sealed(self, content: Content, version: Version) -> bool:
        """A longer run that starts alike looks just like a checkpoint. A pin or a note must not pass to it."""
        run = content.run
        if version.text is None or not self.fits(run) or not self._is_held_whole(version):
            return False
        is_replaced = version.stamp.inode != run.stamp.inode or run.whole_path in self._emptied
        return version.is_sealed or is_replaced or not content.begins_with(version.text)

    def _outgrows(self, content: Content, version: Version) -> bool:
        run = content.run
        return run.items > version.items or (run.state != "ready" and content.text != version.text)

    def _is_again(self, content: Content, version: Version) -> bool:
        is_same = self._continues(content, version)
        return is_same and not (self._is_held_whole(version) and self._outgrows(content, version))

    def _next(self, run: Run, last: Version | None) -> Version:
        # Links already hold the reading's id. It is taken only if a power cut made the index give it out twice.
        is_taken = self._ledger.get(run.reading_id)
        return Version(
            id=f"{run.id}-{secrets.token_hex(6)}" if is_taken else run.reading_id,
            path=run.whole_path,
            number=last.number + 1 if last else 1,
            file=run.id,
            suite=run.suite_id,
            file_name=printable(os.path.basename(run.relative)),
            format=run.format,
            stamp=run.stamp,
            seen_at=time.time(),
        )

    @staticmethod
    def _is_late_news(version: Version, is_left_over: bool) -> bool:
        """Whether a file beside the run was written for it, just after it, and not for the next run."""
        return is_left_over and time.time() - version.seen_at < _BELONGS_SECONDS

    def _copied(self, content: Content, version: Version, is_written: bool, before: Version | None) -> Version:
        run = content.run
        if not self.fits(run):
            is_short = bool(version.copy) and (version.is_short or version.stamp.size < run.stamp.size)
            return replace(version, is_short=is_short, loss=None if version.copy else "max_version_mb")
        is_due = self._lacks_copy(version) or version.text != content.text or (is_written and not version.copy)
        if not (is_due or version.copy):
            return version
        try:
            if is_due:
                copy = self._copies.add(content.chunks(), run.stamp.size)
                version = replace(version, copy=copy, is_short=False, loss=None)
                self.write_error = None
            for name, data in content.companions.items():
                kept = version.companions.get(name)
                is_left_over = before is not None and kept == before.companions.get(name)
                belongs = is_written or kept not in self._copies.sizes or self._is_late_news(version, is_left_over)
                if belongs and not (kept in self._copies.sizes and kept == sha256(data).hexdigest()):
                    copy = self._copies.add([data], len(data))
                    version = replace(version, companions=version.companions | {name: copy})
        except OSError as error:
            self.write_error = error.strerror
            return replace(version, is_short=bool(version.copy), loss=None if version.copy else "write_failed")
        return version

    def _save(self, run: Run, version: Version, merged: Version | None = None) -> None:
        names = dict.fromkeys([run.reading_id, *([merged.id] if merged else [])], version.id)
        moved = {version.file: version.id} if version.file != run.id else {}  # Another folder above it is watched.
        for old in filter(None, (self._ledger.get(version.id), merged)):
            self._copies.doubt(set(old.copies) - set(version.copies))
        version = replace(version, file=run.id, suite=run.suite_id, deleted_at=None)
        # What names the file and no content, as all pins and notes once did, was meant for this one.
        self._ledger.save([version], [merged] if merged else [], names | moved, names | {run.id: version.id})

    def tidy(self) -> None:
        with suppress(OSError):  # What stays in doubt is tried again.
            self._copies.tidy(self._ledger.uses)
