"""Opens a suite's runs as a timeline, and reads again only those that changed."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import partial

import msgspec

from rundelta.analysis.history.timeline import Member, Timeline, Traits
from rundelta.meaning.reading import RunReading
from rundelta.meaning.together import shared_settings
from rundelta.model.runs import Run
from rundelta.model.settings import NO_SETTINGS, Settings
from rundelta.queries.context import Context
from rundelta.queries.runs.descriptions import unchanged_in
from rundelta.store.snapshot import Snapshot

MOST_RUNS = 1000
MOST_ITEMS = 20_000_000


def examined(runs: Iterable[Run], most: int = MOST_RUNS, items: int = MOST_ITEMS) -> list[Run]:
    """Of runs given newest first, those that history goes by, oldest first. A copy in another format counts once."""
    kept: list[Run] = []
    by_name: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        if run.items and run.state != "indexing" and not any(map(run.is_copy_of, by_name[run.name])):
            if len(kept) == most or (items := items - run.items) < 0:
                break
            by_name[run.name].append(run)
            kept.append(run)
    return kept[::-1]


def open_timeline(
    context: Context, snapshot: Snapshot, runs: Sequence[Run], asked: Settings = NO_SETTINGS, beside: Sequence[Run] = ()
) -> Timeline:
    """Valid while the snapshot is open. The runs `beside` have a say in what the others mean.

    Reading hundreds of runs together is slow, so one of each shape stands for the rest. Only if that changes how one
    of them is read are all read together.
    """
    every = [contents(run) for run in runs]
    one_a_view = {view: run for (*_, view), run in zip(every[::-1], runs[::-1], strict=True)}
    settings = asked.over(shared_settings(list(one_a_view.values())[::-1]))
    terms = msgspec.json.encode(settings)
    readings: dict[str, RunReading] = {}

    def alone(run: Run) -> RunReading:
        if run.id not in readings:
            readings[run.id] = context.read(snapshot, [unchanged_in(snapshot, run)], settings).runs[0]
        return readings[run.id]

    def member(run: Run, identity: Hashable, reading: partial[RunReading]) -> Member:
        traits = context.service.memo.get((identity, "traits"), lambda: Traits.of(reading(), run.declared.config))
        return Member(run, identity, traits, reading)

    members = [member(run, (held, terms), partial(alone, run)) for run, held in zip(runs, every, strict=True)]
    sound = [each for each in members if not each.traits.crashed] or members
    # Ids that are made anew each run, or that shift as cases are added, only show between runs.
    chosen = {*{each.traits.shape: each.run.id for each in sound}.values()}
    chosen |= {each.run.id for each in (sound[0], sound[len(sound) // 2], *sound[-2:])}
    extra = [run for run in beside if all(run.id != other.id for other in runs)]
    chosen.update(run.id for run in beside)
    sample = [*(run for run in runs if run.id in chosen), *extra]
    joint = context.read(snapshot, [unchanged_in(snapshot, run) for run in sample], settings)
    if any(reading.identity != alone(run).identity for run, reading in zip(sample, joint.runs, strict=True)):
        joint = context.read(snapshot, [unchanged_in(snapshot, run) for run in (*runs, *extra)], settings)
        members = [
            member(run, (contents(run), reading.identity), partial(joint.runs.__getitem__, place))
            for place, (run, reading) in enumerate(zip(runs, joint.runs, strict=False))
        ]
    return Timeline(members, joint, runs[-1].state != "ready" or context.service.catalog.is_growing(runs[-1]))


def contents(run: Run) -> tuple[int, int, bytes]:
    """Changes whenever what the run means can."""
    assert run.revision
    return run.revision.id, run.revision.edition, msgspec.json.encode((run.name, run.view.own, run.view.folder))
