"""The runs that came before a comparison's candidate. Later ones never count, so an old comparison stays as it was."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial

from rundelta.analysis.history.past import Pasts, learned_drift, learned_floor
from rundelta.analysis.history.timeline import Timeline
from rundelta.model.columns.column import Indices
from rundelta.model.runs import Run
from rundelta.queries.compare.opening import OpenComparison
from rundelta.queries.suites.timelines import contents, examined, open_timeline
from rundelta.replies.summary import NoiseFloor
from rundelta.stats.series.flips import RECENT
from rundelta.stats.series.noise import FEWEST_DRIFTS, FEWEST_MOVES
from rundelta.store.bodies import FileChanged

# So that a summary of large runs does not wait for many more of them.
_MOST_ITEMS = 1_500_000
_MOST_VALUES = 6_000_000


class Earlier:
    def __init__(self, opened: OpenComparison, earlier: list[Run]) -> None:
        """`earlier` are of the candidate's suite, newest first."""
        self._opened, self.every, candidate = opened, earlier, opened.candidate
        before = (run for run in earlier if not run.is_copy_of(candidate))
        # As the snapshot has them, since the index may have moved on.
        self._runs = examined(filter(None, (opened.snapshot.run(run.id) for run in before)), RECENT, _MOST_ITEMS)
        self.identity = tuple(map(contents, self._runs))

    @cached_property
    def timeline(self) -> Timeline | None:
        """None if there is too little of it, or if it would not be read as the comparison is."""
        opened = self._opened
        if len(self._runs) > 1 and opened.complete:
            with suppress(FileChanged):
                found = open_timeline(opened.context, opened.snapshot, self._runs, opened.settings, opened.runs)
                pair = opened.compared()
                is_alike = [m.name for m in found.joint.deciding] == [m.name for m in pair.deciding]
                if is_alike and all(map(found.is_aligned_with, pair.runs, pair.awaiting)):
                    return found
        return None

    def up_to_baseline(self) -> "Earlier":
        """Later runs may be other tries at the same change, and what they broke must not pass for flakiness."""
        ids, baseline = [run.id for run in self.every], self._opened.runs[0]
        if baseline.id in ids[1:]:
            return Earlier(self._opened, self.every[ids.index(baseline.id) :])
        return self

    def pasts(self, pairs: Indices) -> Pasts | None:
        """Of pairs that the baseline has."""
        if not len(pairs) or not self.timeline:
            return None
        with suppress(FileChanged):
            return Pasts(self.timeline, self._opened.compared(), pairs)
        return None

    def noise_floors(self) -> Iterator[NoiseFloor]:
        if len(self._runs) <= FEWEST_MOVES or not (timeline := self.timeline):
            return
        is_whole = not self._opened.conditions
        rows = [row for row in self._opened.deltas() if row.pairs and row.transitions is None]
        with suppress(FileChanged):
            for row in rows[: _MOST_VALUES // sum(run.items for run in self._runs)]:
                name = ("floor", row.metric, row.pairs, row.baseline, is_whole)
                if floor := timeline.remember(name, partial(learned_floor, timeline, row, is_whole)):
                    yield floor

    def drifts(self) -> dict[str, float]:
        found: dict[str, float] = {}
        timings = [row for row in self._opened.deltas() if row.kind == "latency" and row.test]
        if not timings or len(self._runs) <= FEWEST_DRIFTS or not (timeline := self.timeline):
            return found
        with suppress(FileChanged):
            for row in timings[: _MOST_VALUES // sum(run.items for run in self._runs)]:
                drift = timeline.remember(("drift", row.metric, row.pairs), partial(learned_drift, timeline, row))
                found |= {} if drift is None else {row.metric: drift}
        return found
