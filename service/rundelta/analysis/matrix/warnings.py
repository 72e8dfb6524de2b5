"""Do all these runs measure the same thing?"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from msgspec.structs import astuple

from rundelta.analysis.matrix.groups import Grouping, Member, is_auto
from rundelta.analysis.matrix.standings import Standings
from rundelta.analysis.pair.comparison import EVERY_PAIR, Comparison
from rundelta.analysis.pair.warnings import case_cautions, key_cautions, metadata_cautions, one_of_each, run_cautions
from rundelta.meaning.cases.keys import Key
from rundelta.meaning.configuration import MODEL, metadata_changes
from rundelta.meaning.totals import COST
from rundelta.model.columns.column import locate
from rundelta.model.columns.values import canonical_text
from rundelta.model.problems import counted, listed
from rundelta.replies.matrix import MatrixWarning, MatrixWarningCode
from rundelta.replies.summary import Caution

# With one of these, even the cases that the groups share are no fair test.
OTHER_YARDSTICK: tuple[MatrixWarningCode, ...] = (
    "different_inputs", "different_dataset", "different_judge", "different_criteria", "position_pairing",
    "ambiguous_key",
)  # fmt: skip
_FROM_PAIRS = (*OTHER_YARDSTICK, "different_trials", "few_compared")
_RUNS_EXAMINED = 50


def shared_cases(grouping: Grouping) -> int:
    shared = grouping.digests
    for member in grouping.members:
        if not np.array_equal(shared, member.cases.digests):
            shared = shared[locate(shared, member.cases.digests) >= 0]
    return len(shared)


def cautions(key: Key, grouping: Grouping, standings: Standings, group_by: str) -> Iterator[MatrixWarning]:
    """By the checks of a comparison, where it has them. One warning of each kind is enough."""
    runs = list({member.name: member for member in grouping.members}.values())
    found: dict[MatrixWarningCode, str] = {caution.code: caution.detail for caution in key_cautions(key)}
    for one, other, caution in (*_metadata_cautions(runs), *_case_cautions(runs, grouping.key)):
        if caution.code in _FROM_PAIRS:
            found.setdefault(caution.code, f"Between {one.name} and {other.name}: {caution.detail}")
    own = one_of_each(caution for named in runs for caution in run_cautions(named.run, named.reading))
    yield from _other_cases(grouping)
    yield from (MatrixWarning(code, detail) for code, detail in (*found.items(), *map(astuple, own)))
    yield from _other_metrics(grouping, standings)
    if crashed := [m.name for group in grouping.groups for m in group.every if m.soundness.crashed]:
        is_all = grouping.members[0].soundness.crashed
        effect = "Every run crashed" if is_all else "These runs crashed, and move no figure"
        yield MatrixWarning("crashed", f"{effect}: {listed(list(dict.fromkeys(crashed)), 10)}.")
    yield from _losses(grouping, standings)
    yield from _pooled(grouping)
    yield from _in_doubt(grouping)
    if names := [named.name for named in grouping.unlabelled]:
        lack = "do not record what they tested" if is_auto(group_by) else f"have no {group_by}"
        yield MatrixWarning("ungrouped", f"These runs {lack}, so each is its own group: {listed(names)}.")
    if names := [named.name for named in grouping.mixed]:
        field = MODEL if is_auto(group_by) else group_by
        detail = f"{field} changes from case to case in {listed(names)}, so its group is named for all its values."
        yield MatrixWarning("ungrouped", detail)


def _pooled(grouping: Grouping) -> Iterator[MatrixWarning]:
    if groups := [group for group in grouping.groups if group.differing]:
        fields = [field for field in grouping.varies if any(field in group.differing for group in groups)]
        detail = (
            f"The runs of {listed([group.name for group in groups])} differ in {listed(fields)}, "
            "and are averaged as if they were repeats. The default grouping keeps them apart."
        )
        yield MatrixWarning("mixed_configurations", detail)


def _in_doubt(grouping: Grouping) -> Iterator[MatrixWarning]:
    parts = [
        f"Runs that differ in {listed(fields, 10)} are {effect}, though that may be {other}. If it is, {remedy}."
        for fields, effect, other, remedy in (
            (grouping.split_in_doubt, "kept apart", "a result", "group by the other fields"),
            (grouping.pooled_in_doubt, "averaged as repeats", "a setting", "group by it too"),
        )
        if fields
    ]
    if parts:
        yield MatrixWarning("setting_or_result", " ".join(parts))


def _other_cases(grouping: Grouping) -> Iterator[MatrixWarning]:
    total, shared = len(grouping.digests), shared_cases(grouping)
    if shared == total:
        return
    short = []
    for group in grouping.groups:
        if group.members and len(group.digests) < total:
            short.append(f"{group.name} ran {len(group.digests):,}")
        else:
            lacking = (member for member in group.members if len(member.cases) < total)
            short += [f"{member.name} ran {len(member.cases):,}" for member in lacking]
    detail = (
        f"The runs share {shared:,} of {counted(total, 'case')}: {listed(short, 5)}. "
        "Each mean is over a run's own cases, and each test over those that two groups share."
    )
    yield MatrixWarning("different_cases", detail)


def _metadata_cautions(runs: Sequence[Member]) -> Iterator[tuple[Member, Member, Caution]]:
    """Each value beside the first one given for its field, since the first run may give none."""
    firsts: dict[str, tuple[Member, object]] = {}
    for named in runs:
        for field, _, value in metadata_changes({}, named.reading.configuration.constants | named.run.stated):
            holder, first = firsts.setdefault(field, (named, value))
            if canonical_text(first) != canonical_text(value):
                yield from ((holder, named, caution) for caution in metadata_cautions([(field, first, value)]))


def _case_cautions(runs: Sequence[Member], key: tuple[str, ...]) -> Iterator[tuple[Member, Member, Caution]]:
    """Each run beside the one with the most items, which has the most cases to show a difference on."""
    fullest = max(runs, key=lambda named: named.reading.table.count, default=None)
    for other in runs[:_RUNS_EXAMINED]:
        if fullest and other is not fullest and other.reading.table.count:
            awaiting = (fullest.run.state != "ready", other.run.state != "ready")
            pair = Comparison([fullest.reading, other.reading], awaiting, key=Key(key, ""))
            found = pair.remember(("cautions", awaiting), partial(case_cautions, pair, EVERY_PAIR))
            yield from ((fullest, other, caution) for caution in found)


def _other_metrics(grouping: Grouping, standings: Standings) -> Iterator[MatrixWarning]:
    parts = [
        f"{row.metric.name} is missing from {listed(lacking)}"
        for row in standings.scores
        if (lacking := [group.name for group in grouping.groups if group.members and group.name not in row.means])
    ]
    if parts:
        more = f"; and {len(parts) - 3:,} more" if len(parts) > 3 else ""
        yield MatrixWarning("different_metrics", f"The scores differ: {'; '.join(parts[:3])}{more}.")


def _losses(grouping: Grouping, standings: Standings) -> Iterator[MatrixWarning]:
    errors = {group.name: sum(member.soundness.failed_to_run for member in group.members) for group in grouping.groups}
    if parts := [f"{count:,} in {name}" for name, count in errors.items() if count]:
        yield MatrixWarning("lost_scores", f"Items with an error are left out of the scores: {listed(parts, 5)}.")
    if (row := standings.primary) and row.metric.stated is None:
        # Cases that every group skips alike tilt nothing.
        scoring = [group for group in grouping.groups if row.cells[group.name].scored]
        unscored = [len(group.digests) - row.cells[group.name].scored for group in scoring]
        lacking = (each for each in zip(scoring, unscored, strict=True) if each[1] > min(unscored))
        if parts := [f"{count:,} in {group.name}" for group, count in lacking if not errors[group.name]]:
            detail = f"Cases with no {row.metric.name} are left out of its means: {listed(parts, 5)}."
            yield MatrixWarning("lost_scores", detail)
    cells = standings.rows[COST].cells if COST in standings.rows else {}
    unpriced = {name: sum(run.unread for run in cell.run_values) for name, cell in cells.items()}
    if parts := [f"{count:,} in {name}" for name, count in unpriced.items() if count]:
        yield MatrixWarning("lost_costs", f"Items with no cost are missing from the totals: {listed(parts, 5)}.")
