"""Reads on in a harness's NDJSON file, though a late record can alter what an early one means."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from rundelta.model.jsontext import Item
from rundelta.model.runs import Carry
from rundelta.readers.harnesses.spool import Spool
from rundelta.readers.reading import Batch, ReadAgain, Reading

_LARGEST_TALLY = 64 * 1024  # As with a prompt label for each record. Such a file is read from its start.


class Terms(Struct, frozen=True):
    """All that the rest of a run decides about one item. While they stay the same, so do the earlier items."""

    def finish(self, item: Item) -> Item:
        raise NotImplementedError


class Tally(Struct):
    """What the records so far show about the run. The index keeps it with each block."""

    def take(self, record: Item) -> tuple[Item, Any]:
        """The record's unfinished item, and what its trials have in common."""
        raise NotImplementedError

    def conclude(self, reading: Reading, rest: Item) -> Terms:
        """Sets the reading's `hints` and `metadata`."""
        raise NotImplementedError

    @classmethod
    def tidy(cls, reading: Reading, records: Iterable[Item], rest: Item) -> Iterator[Item]:
        """For a file that is read from its start."""
        tally, spool = cls(), Spool()
        for record in records:
            spool.add(*tally.take(record))
        yield from map(tally.conclude(reading, rest).finish, spool)

    @classmethod
    def read_on(cls, reading: Reading, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Gives a batch for each one of records, with its marks. Raises ReadAgain before the first, or not at all."""
        carried = reading.carried
        if carried and not carried[-1].tally:
            raise ReadAgain
        tally = msgspec.convert(json.loads(carried[-1].tally), cls) if carried else cls()
        spool = Spool(b"".join(carry.cases for carry in carried))
        taken: list[_Taken] = []
        for batch in batches:
            cases = b"".join([spool.add(*tally.take(record)) for record in batch.items])
            text = "" if taken and not taken[-1].tally else _as_text(tally)
            taken.append(_Taken.of(batch, sys.intern(text) if len(text) <= _LARGEST_TALLY else "", cases))
        terms = tally.conclude(reading, {})
        stated = _as_text([terms, spool.has_trials])
        if carried and carried[-1].terms != stated:
            raise ReadAgain
        items = map(terms.finish, spool)
        for each in taken:
            yield each.batch(reading, items, stated)


@dataclass(frozen=True)
class _Taken:
    """A batch whose items are in the spool, and whose bytes are left in the file."""

    hollow: Batch
    count: int
    length: int
    checksum: int
    tally: str
    cases: bytes

    @classmethod
    def of(cls, batch: Batch, tally: str, cases: bytes) -> Self:
        hollow = Batch([], batch.problems, skipped=batch.skipped, end=batch.end, open_ended=batch.open_ended)
        return cls(hollow, len(batch.items), len(batch.raw), xxh3_64_intdigest(batch.raw), tally, cases)

    def batch(self, reading: Reading, items: Iterator[Item], terms: str) -> Batch:
        source, end = reading.source, self.hollow.end
        assert end
        raw = b"" if source.compression else os.pread(source.descriptor, self.length, end.offset - self.length)
        return Batch(
            list(islice(items, self.count)),
            self.hollow.problems,
            raw=raw if xxh3_64_intdigest(raw) == self.checksum else b"",  # Its block then matches no file.
            skipped=self.hollow.skipped,
            end=end,
            open_ended=self.hollow.open_ended,
            carry=Carry(self.tally, terms, self.cases),
        )


def _as_text(value: object) -> str:
    """The standard library spells any integer, and NaN."""
    return json.dumps(msgspec.to_builtins(value))
