"""Reads a run's items as JSON, in batches that are bounded in bytes."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby

from rundelta.model.limits import MB
from rundelta.model.memory import LARGE_ITEM, count_large_items, need_room
from rundelta.model.runs import BlockHeader, Run
from rundelta.store.bodies import fetch_bodies
from rundelta.store.snapshot import Snapshot

BATCH_BYTES = 2 * MB
BATCH_ITEMS = 2000


class BodyWindow:
    """The index does not hold items' sizes, so a batch's length goes by the items read before it.

    Where that misleads, the reading stops after one block, whose size is bounded too, and a shorter batch is tried.
    """

    def __init__(self, snapshot: Snapshot, run: Run, blocks: list[BlockHeader], firsts: list[int]) -> None:
        self._snapshot, self._run, self._blocks, self._firsts = snapshot, run, blocks, firsts
        self._usual_size = 0
        self._held: dict[int, bytes] = {}  # A page asks how many items fit, then for their keys, then for them.

    def fitting(self, rows: Sequence[int]) -> int:
        if len(rows) < 2:
            return len(rows)
        if not self._usual_size:
            self._hold(rows[:1])
        count = min(len(rows), self._at_once())
        while count > 1 and self._hold(rows[:count], 2 * BATCH_BYTES) is None:
            count = min(count // 2, self._at_once())
        return count

    def take(self, rows: Sequence[int]) -> list[bytes]:
        held = self._held  # Read once, since another thread of the query may replace it.
        if not held.keys() >= set(rows):
            held = self._hold(rows) or {}
        if self._usual_size >= LARGE_ITEM:  # A query may have hundreds of runs open.
            self._held = {row: held[row] for row in held.keys() - set(rows)}
        bodies = list(map(held.__getitem__, rows))
        need_room(sum(map(len, bodies)))
        return bodies

    def following(self, first: int, end: int) -> list[bytes]:
        """A batch of those from `first` on, within its block."""
        if not self._usual_size:
            self.take([first])
        block = self._blocks[bisect_right(self._firsts, first) - 1]
        bodies = self._fetch(block, range(first, min(first + self._at_once(), end, block.first + block.items)))
        size = sum(map(len, bodies))
        self._learn(size, len(bodies))
        need_room(size)
        return bodies

    def _at_once(self) -> int:
        return min(BATCH_ITEMS, BATCH_BYTES // (self._usual_size or BATCH_BYTES)) or 1

    def _hold(self, rows: Sequence[int], room: float = float("inf")) -> dict[int, bytes] | None:
        """None if they take more than `room`."""
        wanted, before = set(rows), self._held
        held = {row: before[row] for row in wanted & before.keys()}
        size = sum(map(len, held.values()))
        for block, group in groupby(sorted(wanted - held.keys()), lambda row: bisect_right(self._firsts, row) - 1):
            if size > room:
                break
            positions = list(group)
            bodies = self._fetch(self._blocks[block], positions)
            held.update(zip(positions, bodies, strict=True))
            size += sum(map(len, bodies))
        self._learn(size, len(held))
        self._held = held
        return held if size <= room else None

    def _learn(self, size: int, count: int) -> None:
        """Batches grow slowly, since one small item does not show that the large ones are over."""
        self._usual_size = max(size // count + 1, self._usual_size // 2)

    def _fetch(self, block: BlockHeader, positions: Sequence[int]) -> list[bytes]:
        span = block.span.end.offset - block.span.start.offset if block.span else 0
        expected = span // block.items * len(positions) if span >= LARGE_ITEM * block.items else 0
        count_large_items(expected)
        need_room(expected)
        bodies = fetch_bodies(self._snapshot, self._run, block, positions)
        if not expected and (size := sum(map(len, bodies))) >= LARGE_ITEM * len(bodies):
            count_large_items(size)
        return bodies
