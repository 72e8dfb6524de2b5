"""Every run's record in memory, arranged so that no look-up has to go through all of them."""

import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from typing import Any

from rundelta.model.runs import Run


class _ByAge:
    def __init__(self) -> None:
        self._orders: list[tuple[int, str, str]] = []
        self._runs: list[Run] = []

    def __len__(self) -> int:
        return len(self._runs)

    def add(self, order: tuple[int, str, str], run: Run) -> None:
        place = bisect_left(self._orders, order)
        self._orders.insert(place, order)
        self._runs.insert(place, run)

    def remove(self, order: tuple[int, str, str]) -> None:
        place = bisect_left(self._orders, order)
        del self._orders[place], self._runs[place]

    def newest_first(self) -> list[Run]:
        return self._runs[::-1]


class Records:
    """Each answer is a copy, which later changes leave alone."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self._lock = threading.Lock()
        self._by_id: dict[str, Run] = {}
        self._by_folder: dict[tuple[bytes, bytes], dict[bytes, Run]] = {}
        self._by_name: dict[str, dict[str, Run]] = {}
        self._by_suite: dict[str, _ByAge] = {}
        self._by_age = _ByAge()
        self._versions: dict[str, dict[str, Run]] = {}  # By the id of their file.
        self._versions_by_suite: dict[str, dict[str, Run]] = {}
        self._by_root: Counter[bytes] = Counter()
        self.change(sorted(runs, key=lambda run: run.stamp.modified_ns), ())

    def change(self, runs: Iterable[Run], removed: Iterable[str]) -> None:
        with self._lock:
            for run in runs:
                if old := self._by_id.get(run.id):
                    self._unlist(old)
                self._by_id[run.id] = run
                self._list(run)
            for run_id in removed:
                if old := self._by_id.pop(run_id, None):
                    self._unlist(old)

    def get(self, run_id: str) -> Run | None:
        return self._by_id.get(run_id)

    def files(self) -> list[Run]:
        """Every file on record, with those that proved not to be runs."""
        return [run for run in self.everything() if not run.version]

    def everything(self) -> list[Run]:
        """The files and their earlier versions."""
        return list(self._by_id.values())

    def versions_of(self, file_id: str) -> list[Run]:
        """The earlier ones, newest first."""
        with self._lock:
            return _newest_first(self._versions.get(file_id, {}).values())

    def unread_versions(self) -> list[str]:
        with self._lock:
            return [run.id for file in self._versions.values() for run in file.values() if not run.up_to_date]

    def with_versions(self, suite_id: str | None = None) -> list[Run]:
        """As `newest_first`, with each file's earlier versions as runs of their own."""
        with self._lock:
            suites = self._versions_by_suite
            wanted = suites.values() if suite_id is None else [suites.get(suite_id, {})]
            versions = [run for suite in wanted for run in suite.values() if not run.ignored]
        files = self.newest_first(suite_id)
        return _newest_first([*files, *versions]) if versions else files

    def folders(self, root: bytes) -> list[bytes]:
        """Those with a file on record."""
        with self._lock:
            return [folder for its_root, folder in self._by_folder if its_root == root]

    def in_folder(self, root: bytes, folder: bytes) -> dict[bytes, Run]:
        """The files on record directly in a folder, by their names there."""
        with self._lock:
            return dict(self._by_folder.get((root, folder), ()))

    def named(self, name: str) -> list[Run]:
        """The files on record with this name or file name, newest first."""
        with self._lock:
            return _newest_first(self._by_name.get(name, {}).values())

    def newest_first(self, suite_id: str | None = None) -> list[Run]:
        with self._lock:
            runs = self._by_age if suite_id is None else self._by_suite.get(suite_id)
            return runs.newest_first() if runs else []

    def suites(self) -> dict[str, list[Run]]:
        """Each suite's runs, newest first. The suite with the newest run leads."""
        with self._lock:
            suites = [(suite_id, runs.newest_first()) for suite_id, runs in self._by_suite.items()]
        return dict(sorted(suites, key=lambda suite: suite[1][0].order, reverse=True))

    def count(self, root: bytes) -> int:
        """The runs below one watched folder."""
        return self._by_root[root]

    def _list(self, run: Run) -> None:
        if run.version:
            self._versions.setdefault(run.version.file, {})[run.id] = run
            self._versions_by_suite.setdefault(run.suite_id, {})[run.id] = run
            return
        folder, _, file = run.relative.rpartition(b"/")
        self._by_folder.setdefault((run.root, folder), {})[file] = run
        for name in {run.name, run.file_name}:
            self._by_name.setdefault(name, {})[run.id] = run
        if not run.ignored:
            order = run.order
            self._by_age.add(order, run)
            self._by_suite.setdefault(run.suite_id, _ByAge()).add(order, run)
            self._by_root[run.root] += 1

    def _unlist(self, run: Run) -> None:
        if run.version:
            _drop(self._versions, run.version.file, run.id)
            _drop(self._versions_by_suite, run.suite_id, run.id)
            return
        folder, _, file = run.relative.rpartition(b"/")
        _drop(self._by_folder, (run.root, folder), file)
        for name in {run.name, run.file_name}:
            _drop(self._by_name, name, run.id)
        if not run.ignored:
            order, suite_id = run.order, run.suite_id
            self._by_age.remove(order)
            self._by_suite[suite_id].remove(order)
            if not self._by_suite[suite_id]:
                del self._by_suite[suite_id]
            self._by_root[run.root] -= 1


def _newest_first(runs: Iterable[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: run.order, reverse=True)


def _drop(groups: dict[Any, dict[Any, Run]], group: Any, member: Any) -> None:
    del groups[group][member]
    if not groups[group]:
        del groups[group]
