"""What a suite's other runs say: its trend and its noise floor."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import combinations

from rundelta.analysis.pair.deltas import Noise
from rundelta.analysis.pair.warnings import metadata_cautions
from rundelta.meaning.configuration import metadata_changes
from rundelta.meaning.fields.shared_names import loose_name
from rundelta.meaning.figures import Figures, figures
from rundelta.meaning.together import shared_settings
from rundelta.model.runs import Run
from rundelta.model.settings import NO_SETTINGS, Settings
from rundelta.queries.compare.opening import OpenComparison
from rundelta.queries.context import Context
from rundelta.queries.runs.descriptions import modified, run_figures, unchanged_in
from rundelta.queries.suites.earlier import Earlier
from rundelta.queries.suites.order import Dated, made_before, suite_line
from rundelta.replies.runs import TrendRow
from rundelta.replies.summary import ONLY_WARN, NoiseFloor
from rundelta.store.bodies import FileChanged
from rundelta.store.snapshot import Snapshot

TREND_RUNS = 8
_TREND_METRICS = 12
_REPEATS_EXAMINED = 20


def suite_runs(context: Context, suite_id: str) -> list[Run]:
    """The runs that have items to show, newest first."""
    return [each.run for each in reversed(dated_runs(context, suite_id))]


def dated_runs(context: Context, suite_id: str) -> list[Dated]:
    """The same, oldest first."""
    return suite_line(context, _with_items(context, suite_id))


def _with_items(context: Context, suite_id: str) -> list[Run]:
    return [run for run in context.service.index.records.with_versions(suite_id) if run.items and run.state != "failed"]


def _fellows(opened: OpenComparison) -> list[Run]:
    """The past of whole files is not that of one system in them."""
    return [] if opened.candidate.part else _with_items(opened.context, opened.candidate.suite_id)


def suite_figures(
    context: Context, snapshot: Snapshot, runs: list[Run], asked: Settings = NO_SETTINGS
) -> dict[str, Figures]:
    """By id, with the runs read together. Where that can change nothing, the figures in the index will do."""
    found = {run.id: run_figures(context, snapshot, run, with_means=True) for run in runs}
    indexed = [run for run in runs if run.state != "indexing"]
    if asked != NO_SETTINGS or len({found[run.id].terms_digest for run in indexed}) > 1:
        with suppress(FileChanged):
            unchanged = [unchanged_in(snapshot, run) for run in indexed]
            joint = context.read(snapshot, unchanged, asked.over(shared_settings(indexed)))
            found |= {run.id: figures(joint, reading) for run, reading in zip(indexed, joint.runs, strict=True)}
    return found


def trend_row(run: Run, own: Figures, means: dict[str, float | None]) -> TrendRow:
    facts = (run.id, run.name, modified(run), run.state, run.declared.config, run.items)
    return TrendRow(*facts, own.pass_rate, own.soundness.crashed, means)


def _under(names: Iterable[str], own: Figures) -> dict[str, float | None]:
    """Its means, as another reading spells their names."""
    means = own.means or {}
    loosely = {loose_name(name): mean for name, mean in means.items()}
    return {name: means.get(name, loosely[loose_name(name)]) for name in names if loose_name(name) in loosely}


def recent_trend(opened: OpenComparison, earlier: Earlier, known: dict[str, Figures]) -> list[TrendRow]:
    """The suite's last few runs up to the candidate, so that a later run does not change an old comparison."""
    context, candidate, metrics = opened.context, opened.candidate, list(opened.compared().metrics)[:_TREND_METRICS]
    runs = list(opened.runs) if candidate.part else [candidate, *earlier.every[: TREND_RUNS - 1]][::-1]
    if any(run.id not in known for run in runs):
        asked = NO_SETTINGS if all(shared_settings([run]) == opened.settings for run in runs) else opened.settings
        known = suite_figures(context, opened.snapshot, runs, asked) | known
    return [trend_row(run, known[run.id], _under(metrics, known[run.id])) for run in runs]


def earlier_runs(opened: OpenComparison) -> Earlier:
    return Earlier(opened, made_before(opened.context, opened.candidate, _fellows(opened)))


def usual_noise(opened: OpenComparison, earlier: Earlier) -> tuple[list[NoiseFloor], Noise]:
    """What labelled repeats show comes before what the suite's past does."""
    floors, drifts = _between_repeats(opened) or list(earlier.noise_floors()), earlier.drifts()
    # A timing's drift is the same past, applied to the typical case.
    gaps = {each.metric: each.gap for each in floors if each.source == "repeats" or each.metric not in drifts}
    return floors, Noise(gaps, drifts)


def _between_repeats(opened: OpenComparison) -> list[NoiseFloor]:
    """For each metric, the widest gap between two sound runs of the same cases under one `config` label.

    Repeats of the compared runs' own configurations speak first. The compared pair itself never counts.
    """
    repeats: dict[str, list[Run]] = defaultdict(list)
    for run in _fellows(opened):
        if run.declared.config and run.state == "ready":
            repeats[run.declared.config].append(run)
    own = [label for label in repeats if any(label == run.declared.config for run in opened.runs)]
    for labels in (own, [label for label in repeats if len(repeats[label]) > 1][:5]):
        floors: dict[str, NoiseFloor] = {}
        for floor in (each for label in labels for each in _gaps(opened, repeats[label][:_REPEATS_EXAMINED][::-1])):
            floors[floor.metric] = max(floors.get(floor.metric, floor), floor, key=lambda each: each.gap)
        if floors:
            return list(floors.values())
    return []


def _gaps(opened: OpenComparison, runs: list[Run]) -> Iterator[NoiseFloor]:
    """Under another judge or dataset, a run is no repeat."""
    found = suite_figures(opened.context, opened.snapshot, runs) if len(runs) > 1 else {}
    for older, newer in combinations(runs, 2):
        one, other = found[older.id], found[newer.id]
        is_own = {older.id, newer.id} == {run.id for run in opened.runs} or older.is_copy_of(newer)
        if is_own or one.cases_digest != other.cases_digest or one.soundness.crashed or other.soundness.crashed:
            continue
        changes = metadata_changes(one.constants | older.stated, other.constants | newer.stated)
        before, after = (_under(opened.compared().metrics, each) for each in (one, other))
        for name, mean in before.items() if all(c.code in ONLY_WARN for c in metadata_cautions(changes)) else ():
            if mean is not None and (other_mean := after.get(name)) is not None:
                yield NoiseFloor(name, abs(other_mean - mean), str(older.declared.config), [older.id, newer.id])
