"""What one request works with."""

import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from operator import attrgetter
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import orjson
from msgspec.structs import replace

from rundelta.meaning.fields.table import Table
from rundelta.meaning.systems import part_of
from rundelta.meaning.together import JointReading, read_together, shared_settings
from rundelta.model.field_paths import resolve, resolve_list, with_parents
from rundelta.model.memory import out_of_memory
from rundelta.model.problems import Refusal
from rundelta.model.runs import Run
from rundelta.model.settings import BY_POSITION, NO_SETTINGS, Settings
from rundelta.queries.service import Service
from rundelta.store.bodies import FileChanged, OutOfReach
from rundelta.store.database import is_circumstance
from rundelta.store.index import IndexDamaged
from rundelta.store.snapshot import Snapshot
from rundelta.store.table import StoredTable

T = TypeVar("T")


@dataclass(frozen=True)
class Links:
    """Our own URLs. They name runs by id, and those of a comparison stay with the contents that were compared."""

    base: str
    lasting_id: Callable[[Run], str] = attrgetter("id")

    def to(self, path: str, parameters: Mapping[str, Any] | None = None) -> str:
        return self.base + path + ("?" + urlencode(parameters, doseq=True, quote_via=quote) if parameters else "")

    def run(self, run: Run) -> str:
        return self.to(f"/runs/{run.id}")

    def case(self, baseline: Run, candidate: Run, key: str, settings: Mapping[str, Any]) -> str:
        renamed = {"pair_by" if name == "key" else name: value for name, value in settings.items()}
        return self.to(
            f"/compare/{self.lasting_id(baseline)}/{self.lasting_id(candidate)}/case", {"key": key} | renamed
        )

    def compare(self, baseline: Run, candidate: Run, settings: Mapping[str, Any]) -> str:
        experiments = orjson.dumps([baseline.id, candidate.id]).decode()
        lasting = {run.file_id: self.lasting_id(run).partition(".")[0] for run in (baseline, candidate)}
        versions = [f"{file}:{content}" for file, content in lasting.items() if file != content]
        parameters = {"experiments": experiments, **settings, "versions": versions}
        return self.to(f"/default/experiments/{candidate.suite_id}/compare", parameters)


@dataclass(frozen=True)
class Context:
    service: Service
    links: Links
    deadline: float  # On the monotonic clock: when to stop waiting for the index.

    @classmethod
    def begin(cls, service: Service, base_url: str, wait: float) -> "Context":
        return cls(service, Links(base_url, service.lasting_id), time.monotonic() + wait)

    def table(self, snapshot: Snapshot, run: Run, count: int | None = None) -> Table:
        whole = StoredTable(snapshot, replace(run, id=run.file_id), self.service.memo, count)
        return part_of(whole, run.part, self.service.memo) if run.part else whole

    def read(
        self, snapshot: Snapshot, runs: Sequence[Run], settings: Settings | None = None, counts: Sequence[int] = ()
    ) -> JointReading:
        """`settings` take the place of the runs' own. `counts` leave out what was appended since."""
        tables = [self.table(snapshot, run, count) for run, count in zip_longest(runs, counts)]
        return read_together(runs, tables, shared_settings(runs) if settings is None else settings, self.service.memo)

    def settings(
        self,
        snapshot: Snapshot,
        runs: Sequence[Run],
        key: tuple[str, ...],
        pass_field: str | None,
        ignore: tuple[str, ...] = (),
    ) -> Settings:
        """What a query asks for, under the names that the runs give those fields."""
        fields = (field for run in runs for field in self.table(snapshot, run).profile.fields)
        if not (key or pass_field or ignore) or not (known := with_parents(fields)):
            return NO_SETTINGS
        return Settings(
            key=BY_POSITION if key == BY_POSITION else tuple(resolve_list("field", key, known)) or None,
            pass_field=resolve("field", pass_field, known) if pass_field else None,
            ignore=tuple(resolve_list("field", ignore, known)),
        )

    def retrying(self, answer: Callable[[], T]) -> T:
        """The answer, even if the index first has to be mended. A fault of the disk is a refusal that names it."""
        try:
            try:
                return self._despite_rewrites(answer)
            except IndexDamaged:
                self.service.indexer.mend()
                return self._despite_rewrites(answer)
        except IndexDamaged as damage:
            detail = f"The index is damaged ({damage}), and is about to be rebuilt."
            raise Refusal(503, "storage_failed", detail, "Ask again in a minute.") from None
        except MemoryError:
            raise out_of_memory() from None
        except sqlite3.OperationalError as error:
            if not is_circumstance(error):
                raise
            detail = f"The state folder cannot be written: {error}."
            raise Refusal(503, "storage_failed", detail, "Make room on its disk, and ask again.") from None

    def _despite_rewrites(self, answer: Callable[[], T]) -> T:
        """A large file's items are read from the file itself. If it was rewritten, index it and try once more."""
        try:
            return answer()
        except FileChanged as changed:
            self.service.await_indexed([changed.run], 0)
            if run := self.service.index.get(changed.run.id):
                self.service.indexer.ask(run, verify=True)
                self.service.indexer.backlog.wait_for([run.id], self.deadline)
        try:
            return answer()
        except OutOfReach as lost:
            cause = getattr(lost.__cause__, "strerror", "")
            detail = f"{lost.run.path} holds the items, and cannot be opened: {cause}."
            raise Refusal(409, "run_out_of_reach", detail, "Put the file back, and ask again. See /health.") from None
        except FileChanged as changed:
            detail = f"{changed.run.path} was rewritten, and is still being read again."
            raise Refusal(409, "run_rewritten", detail, "Ask again with a longer wait=.") from None


def in_snapshot(snapshot: Snapshot, run: Run) -> Run:
    """The record that agrees with the snapshot's blocks."""
    current = snapshot.run(run.id)
    if current is None:
        raise Refusal(404, "run_not_found", f"{run.path} was deleted just now.", "See /runs for the runs there are.")
    return current
