"""What state each case of a suite is in, and since when."""

from collections.abc import Iterator
from operator import attrgetter
from typing import get_args

import numpy as np

from rundelta.analysis.history.steps import case_steps
from rundelta.analysis.history.timeline import Timeline
from rundelta.model.columns.column import Indices
from rundelta.replies.runs import FlakyCase
from rundelta.replies.summary import CaseState
from rundelta.stats.series.flips import RECENT, Judgement, State, judge

STATES: tuple[CaseState, ...] = get_args(CaseState)  # In the order of `State`.


def judged(timeline: Timeline) -> Judgement:
    return timeline.remember("judgement", lambda: _judge(timeline))


def _judge(timeline: Timeline) -> Judgement:
    results = timeline.results
    if timeline.joint.is_pass_or_fail:
        groups = timeline.groups(attrgetter("recorded"))
        labelled = {group for group, each in zip(groups, timeline.members, strict=True) if each.run.declared.config}
        return judge(results, groups, timeline.groups(attrgetter("setup")), labelled)
    found = Judgement.of_unchanged(~np.isnan(results), State.MEASURED)
    for step in case_steps(timeline):  # Each case's last step is what it is left with.
        if step.is_worse is not None:
            found.states[step.row] = State.BROKEN if step.is_worse else State.FIXED
            found.since[step.row] = step.change.first
    return found


def in_order(timeline: Timeline) -> Indices:
    """By state. Within one, the cases that are still run come first, then the latest to have come to it."""

    def find() -> Indices:
        found, rows = judged(timeline), np.arange(len(timeline.digests))
        sound = [column for column, member in enumerate(timeline.members) if not member.traits.crashed]
        positions = timeline.positions(sound[-1] if sound else -1, rows) if len(rows) else rows
        return np.lexsort((positions, -found.since, positions < 0, found.states))

    return timeline.remember("order", find)


def flaky_cases(timeline: Timeline) -> Iterator[FlakyCase]:
    """Each is counted over the repeats that disagree, or else over all its recent runs."""
    rows = np.flatnonzero(judged(timeline).states == State.FLAKY)
    if not len(rows):
        return
    metric, groups = timeline.joint.deciding[0], np.array(timeline.groups(attrgetter("recorded")))
    passed = timeline.grid(("passed", metric), lambda run, cases: cases.count(run.values(metric) == 1), np.float32)
    total = timeline.grid(("scored", metric), lambda run, cases: cases.count(run.values(metric) >= 0), np.float32)
    for row, key in zip(rows, timeline.keys(rows), strict=True):
        seen = np.flatnonzero(~np.isnan(timeline.results[row]))[-RECENT:]
        passes, trials = (np.bincount(groups[seen], counts[row, seen])[groups[seen]] for counts in (passed, total))
        disagree = (passes > 0) & (passes < trials)
        seen = seen[disagree] if disagree.any() else seen
        is_split = ((passed[row, seen] > 0) & (passed[row, seen] < total[row, seen])).any()
        runs = [timeline.members[column].run for column in seen]
        labels = {run.declared.config for run in runs}
        label, tally = (
            labels.pop() if len(labels) == 1 else None,
            (int(each[row, seen].sum()) for each in (passed, total)),
        )
        yield FlakyCase(key, "trials" if is_split else "runs", label, [run.id for run in runs], *tally)
