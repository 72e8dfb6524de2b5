"""What a suite's other runs say: its trend and its noise floor."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, islice

from msgspec.structs import replace

from rundelta.analysis.pair.warnings import metadata_cautions, metadata_changes
from rundelta.meaning.figures import Outline
from rundelta.model.runs import Run
from rundelta.queries.context import Context
from rundelta.queries.runs.descriptions import modified, run_metadata, run_outline
from rundelta.replies.runs import TrendRow
from rundelta.replies.summary import ONLY_WARN, NoiseFloor
from rundelta.store.snapshot import Snapshot

TREND_RUNS = 8
_REPEATS_EXAMINED = 20


def suite_runs(context: Context, suite_id: str) -> list[Run]:
    """The runs that have items to show, newest first."""
    index = context.service.index

    def by_suite() -> dict[str, list[str]]:
        suites = defaultdict(list)
        for run in index.newest_first():
            if run.items and run.state != "failed":
                suites[run.suite_id].append(run.id)
        return suites

    members = context.service.memo.get(("suites", index.changes), by_suite).get(suite_id, [])
    return [run for run_id in members if (run := index.get(run_id))]


def trend_row(context: Context, snapshot: Snapshot, run: Run) -> TrendRow:
    outline = run_outline(context, snapshot, run, with_means=True)
    means = outline.means or {}
    return TrendRow(
        run.id, run.name, modified(run), run.state, run.declared.config, run.items, outline.pass_rate, means
    )


def recent_trend(context: Context, snapshot: Snapshot, candidate: Run, metrics: list[str]) -> list[TrendRow]:
    """The suite's last few runs up to the candidate, so that a later run does not change an old comparison."""
    order = candidate.order
    earlier = (run for run in suite_runs(context, candidate.suite_id) if run.id != candidate.id and run.order < order)
    runs = [candidate, *islice(earlier, TREND_RUNS - 1)]
    rows = [trend_row(context, snapshot, run) for run in reversed(runs)]
    return [replace(row, metrics={name: row.metrics[name] for name in metrics if name in row.metrics}) for row in rows]


def noise_floor(context: Context, snapshot: Snapshot, baseline: Run, candidate: Run) -> list[NoiseFloor]:
    """For each metric, the widest gap between two finished runs of the same cases under one `config` label.

    Repeats of the compared runs' own configurations speak first. The compared pair itself never counts.
    """
    labelled = [run for run in suite_runs(context, candidate.suite_id) if run.declared.config and run.state == "ready"]
    repeats: dict[str, list[Run]] = defaultdict(list)
    for run in labelled:
        repeats[str(run.declared.config)].append(run)
    own = [label for label in repeats if label in (baseline.declared.config, candidate.declared.config)]
    for labels in (own, [label for label in repeats if len(repeats[label]) > 1][:5]):
        floors: dict[str, NoiseFloor] = {}
        for label in labels:
            for older, newer in combinations(reversed(repeats[label][:_REPEATS_EXAMINED]), 2):
                if {older.id, newer.id} == {baseline.id, candidate.id} or older.is_copy_of(newer):
                    continue
                one, other = (run_outline(context, snapshot, run, with_means=True) for run in (older, newer))
                wider = {name: gap for name, gap in _gaps(one, other) if name not in floors or gap > floors[name].gap}
                if wider and _measure_alike(context, snapshot, older, newer):
                    floors |= {name: NoiseFloor(name, gap, label, [older.id, newer.id]) for name, gap in wider.items()}
        if floors:
            return list(floors.values())
    return []


def _gaps(one: Outline, other: Outline) -> Iterator[tuple[str, float]]:
    for metric, mean in (one.means or {}).items() if one.cases_digest == other.cases_digest else ():
        if mean is not None and (other_mean := (other.means or {}).get(metric)) is not None:
            yield metric, abs(other_mean - mean)


def _measure_alike(context: Context, snapshot: Snapshot, one: Run, other: Run) -> bool:
    """Under another judge or dataset, a run is no repeat."""
    changes = metadata_changes(*(run_metadata(context, snapshot, run) for run in (one, other)))
    return all(caution.code in ONLY_WARN for caution in metadata_cautions(changes))
