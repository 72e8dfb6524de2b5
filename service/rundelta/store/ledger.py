"""The versions that state.db lists, all in memory too."""

import sqlite3
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from rundelta.model.runs import Run, Stamp
from rundelta.model.versions import Version
from rundelta.store.state import State, damaged

History = tuple[Version, ...]  # Oldest first.


class Ledger:
    """Any thread may read. One at a time may write."""

    def __init__(self, state: State) -> None:
        self.uses: Counter[str] = Counter()  # Of each copy.
        self._state = state
        self._by_id: dict[str, Version] = {}
        self._by_path: dict[bytes, History] = {}
        self._by_trait: dict[Hashable, set[str]] = {}
        try:
            with state.transaction() as sql:
                self._aliases: dict[str, str] = dict(sql.execute("SELECT alias, version FROM version_aliases"))
                rows = sql.execute("SELECT path, record FROM versions").fetchall()
            self._remember([replace(msgspec.json.decode(record, type=Version), path=path) for path, record in rows], ())
        except (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError) as error:
            raise damaged(state.path, error) from None

    def get(self, name: str) -> Version | None:
        """By its id or an alias."""
        return self._by_id.get(self._aliases.get(name, name))

    def history(self, path: bytes) -> History:
        return self._by_path.get(path, ())

    def histories(self) -> list[History]:
        return list(self._by_path.values())

    def last(self, path: bytes) -> Version | None:
        return next(reversed(self.history(path)), None)

    def current(self, run: Run) -> Version | None:
        """The version that a file's served items belong to, as far as is known without looking at the file."""
        last, read = self.last(run.whole_path), run.revision.source if run.revision else run.stamp
        known = self.get(run.reading_id) if run.items else None  # An append can spoil the whole file.
        return last if last and (last.stamp == read or (known and known.id == last.id and not last.is_sealed)) else None

    def alike(self, stamp: Stamp) -> list[Version]:
        """Those that a file may be under another name: of its inode, or of its size and time."""
        ids = {each for trait in _traits(stamp) for each in list(self._by_trait.get(trait, ()))}
        return [version for each in sorted(ids) if (version := self._by_id.get(each))]

    def save(
        self,
        versions: Sequence[Version],
        removed: Sequence[Version] = (),
        aliases: Mapping[str, str] | None = None,
        bound: Mapping[str, str] | None = None,
    ) -> None:
        """In one step. Pins, notes and the show request that hold a key of `bound` get its value instead.

        A version that is removed passes its aliases on, if its id becomes an alias.
        """
        versions = [version for version in versions if version != self._by_id.get(version.id)]
        new = {name: to for name, to in (aliases or {}).items() if name != to and self._aliases.get(name) != to}
        gone = {version.id for version in removed}
        orphans = {name: to for name, to in self._aliases.items() if to in gone} if gone else {}
        new |= {name: new[to] for name, to in orphans.items() if to in new}
        with self._state.transaction() as sql:
            rows = [(each.id, each.path, msgspec.json.encode(replace(each, path=b""))) for each in versions]
            sql.executemany("INSERT OR REPLACE INTO versions VALUES (?, ?, ?)", rows)
            sql.executemany("DELETE FROM version_aliases WHERE version = ?", [(each,) for each in gone])
            sql.executemany("DELETE FROM versions WHERE id = ?", [(each,) for each in gone])
            sql.executemany("INSERT OR REPLACE INTO version_aliases VALUES (?, ?)", new.items())
            for old, to in (bound or {}).items():
                self._state.rebind(old, to)
        self._aliases |= new
        self._remember(versions, removed)
        for name in orphans.keys() - new.keys():
            del self._aliases[name]

    def _remember(self, versions: Sequence[Version], removed: Sequence[Version]) -> None:
        before = [old for each in (*versions, *removed) if (old := self._by_id.get(each.id))]
        paths = {each.path: {old.id: old for old in self.history(each.path)} for each in (*before, *versions)}
        for old in before:
            del paths[old.path][old.id]
            for name in old.copies:
                self.uses[name] -= 1
                if not self.uses[name]:
                    del self.uses[name]
            for trait in _traits(old.stamp):
                self._by_trait[trait].discard(old.id)
                if not self._by_trait[trait]:
                    del self._by_trait[trait]
        for version in versions:
            paths[version.path][version.id] = self._by_id[version.id] = version
            self.uses.update(version.copies)
            for trait in _traits(version.stamp):
                self._by_trait.setdefault(trait, set()).add(version.id)
        for path, held in paths.items():
            if held:
                self._by_path[path] = tuple(sorted(held.values(), key=lambda version: version.number))
            else:
                del self._by_path[path]
        for version in removed:
            del self._by_id[version.id]


def _traits(stamp: Stamp) -> tuple[Hashable, ...]:
    return stamp.inode, (stamp.size, stamp.modified_ns)
