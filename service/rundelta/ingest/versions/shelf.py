"""Gives each earlier version a record in the index, so that it is read and served like any run."""

import msgspec
from msgspec.structs import replace

from rundelta.ingest.catalog import Catalog
from rundelta.ingest.indexer import Indexer
from rundelta.model.runs import Kept, Run
from rundelta.model.versions import Version
from rundelta.store.ledger import Ledger


class Shelf:
    def __init__(self, catalog: Catalog, indexer: Indexer, ledger: Ledger, recipe: str) -> None:
        self._catalog = catalog
        self._indexer = indexer
        self._ledger = ledger
        self._recipe = recipe

    def arrange(self, file: Run, is_judged: bool) -> None:
        """Call it under the catalog's lock. Until a reading `is_judged`, it may be the last version again."""
        index, history = self._catalog.index, list(self._ledger.history(file.whole_path))
        shelved = {run.id: run for run in index.records.versions_of(file.id)}
        if history and (self._ledger.current(file) or not (is_judged or history[-1].id in shelved)):
            history.pop()
        changed, unread, place = [], [], file.stamp.modified_ns
        for version in reversed(history):
            place = min(place - 1, version.stamp.modified_ns)  # A file may be replaced by one with an earlier time.
            if version.copy:
                shelved.pop(version.id, None)
                run = self._record(file, version, version.copy, place)
                changed += [run] if run != index.get(run.id) else []
                unread += [run] if not run.up_to_date and run.id not in self._indexer.backlog else []
        self._catalog.save(changed, shelved)
        for run in unread:
            self._indexer.ask(run)

    def _record(self, file: Run, version: Version, copy: str, place: int) -> Run:
        kept = Kept(file.id, version.number, place, version.file_name, copy, version.companions, version.is_short)
        read_by = [version.view.own.over(version.view.folder).for_reading(), version.copies, version.is_short]
        run = replace(
            file,
            id=version.id,
            name=f"{file.name}@{version.number}",
            format=version.format,
            stamp=version.stamp,
            view=version.view,
            recipe=self._recipe + msgspec.json.encode(read_by).decode(),
            version=kept,
        )
        known = self._catalog.index.get(version.id)
        if known and (known.stamp, known.recipe) == (run.stamp, run.recipe):
            return replace(run, revision=known.revision, up_to_date=known.up_to_date, progress=known.progress)
        return replace(run, revision=known.revision if known else None, up_to_date=False, progress=0.0)
