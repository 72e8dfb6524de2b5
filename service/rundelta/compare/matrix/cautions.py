"""Do all these runs measure the same thing?"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from rundelta.compare.comparability import case_cautions, listed, metadata_cautions, metadata_changes
from rundelta.compare.comparison import Comparison
from rundelta.compare.deltas import EVERY_PAIR
from rundelta.compare.matrix.gauges import COST
from rundelta.compare.matrix.members import Entry, Grouping
from rundelta.compare.matrix.standings import Standings
from rundelta.compare.side import Side
from rundelta.model.columns import locate
from rundelta.model.problems import counted
from rundelta.model.settings import BY_POSITION, NO_SETTINGS
from rundelta.replies.matrix import MatrixWarning, MatrixWarningCode

ONLY_WARN: tuple[MatrixWarningCode, ...] = ("lost_scores", "lost_costs", "left_out", "ungrouped", "bad_anova")
# With one of these, even the cases that the groups share are no fair test.
OTHER_YARDSTICK: tuple[MatrixWarningCode, ...] = (
    "different_inputs", "different_dataset", "different_judge", "different_criteria", "position_pairing",
)  # fmt: skip
_RUNS_EXAMINED = 50


def shared_cases(grouping: Grouping) -> int:
    shared = grouping.digests
    for member in grouping.members:
        if not np.array_equal(shared, member.cases.digests):
            shared = shared[locate(shared, member.cases.digests) >= 0]
    return len(shared)


def cautions(
    entries: Sequence[Entry], grouping: Grouping, standings: Standings, group_by: str
) -> Iterator[MatrixWarning]:
    yield from _other_cases(grouping)
    yield from _other_setup([entry for entry in entries if entry.side.table.count], grouping.key)
    yield from _other_metrics(standings)
    if unfinished := [entry.name for entry in entries if entry.run.state != "ready"]:
        yield MatrixWarning("unfinished", f"These runs are unfinished or still being read: {listed(unfinished)}.")
    if unread := [entry.name for entry in entries if entry.run.revision and entry.run.revision.unread]:
        yield MatrixWarning("unread_lines", f"Some lines could not be read in {listed(unread)}.")
    yield from _losses(grouping, standings)
    if names := [entry.name for entry in grouping.unlabelled]:
        yield MatrixWarning("ungrouped", f"These runs have no {group_by}, so each is its own group: {listed(names)}.")
    if names := [entry.name for entry in grouping.mixed]:
        detail = f"{group_by} changes from case to case in {listed(names)}, so its group is named for all its values."
        yield MatrixWarning("ungrouped", detail)


def _other_cases(grouping: Grouping) -> Iterator[MatrixWarning]:
    total, shared = len(grouping.digests), shared_cases(grouping)
    if shared == total:
        return
    short = []
    for group in grouping.groups:
        if len(group.digests) < total:
            short.append(f"{group.name} ran {len(group.digests):,}")
        else:
            lacking = (member for member in group.members if len(member.cases) < total)
            short += [f"{member.entry.name} ran {len(member.cases):,}" for member in lacking]
    detail = (
        f"The runs share {shared:,} of {counted(total, 'case')}: {listed(short, 5)}. "
        "Each mean is over a run's own cases, and each test over those that two groups share."
    )
    yield MatrixWarning("different_cases", detail)


def _other_setup(entries: Sequence[Entry], key: tuple[str, ...]) -> Iterator[MatrixWarning]:
    """Each run beside the first, by the checks of a comparison. One warning of each kind is enough."""
    found: dict[str, str] = {}
    for other in entries[1:_RUNS_EXAMINED]:
        pair = entries[0], other
        comparison = Comparison(_keyed(pair[0].side, key), _keyed(other.side, key))
        changes = metadata_changes(*(_metadata(entry) for entry in pair))
        of_cases = comparison.remember("matrix cautions", partial(case_cautions, comparison, EVERY_PAIR))
        for caution in (*metadata_cautions(changes), *of_cases):
            found.setdefault(caution.code, f"Between {pair[0].name} and {other.name}: {caution.detail}")
    yield from (MatrixWarning(code, found[code]) for code in OTHER_YARDSTICK if code in found)


def _keyed(side: Side, key: tuple[str, ...]) -> Side:
    return Side(side.table, replace(side.settings, key=key or BY_POSITION), NO_SETTINGS, side.memo)


def _metadata(entry: Entry) -> dict[str, object]:
    constants = {field: entry.setting(field) for field in entry.side.roles.fields("metadata")}
    return constants | entry.stated


def _other_metrics(standings: Standings) -> Iterator[MatrixWarning]:
    parts = [
        f"{row.gauge.name} is missing from {listed(lacking)}"
        for row in standings.scores
        if (lacking := [name for name in standings.order if name not in row.means])
    ]
    if parts:
        more = f"; and {len(parts) - 3:,} more" if len(parts) > 3 else ""
        yield MatrixWarning("different_metrics", f"The scores differ: {'; '.join(parts[:3])}{more}.")


def _losses(grouping: Grouping, standings: Standings) -> Iterator[MatrixWarning]:
    if parts := [f"{group.errors:,} in {group.name}" for group in grouping.groups if group.errors]:
        yield MatrixWarning("lost_scores", f"Items with an error are left out of the scores: {listed(parts, 5)}.")
    cells = standings.rows[COST].cells if COST in standings.rows else {}
    unpriced = {name: sum(reading.unread for reading in cell.readings) for name, cell in cells.items()}
    if parts := [f"{count:,} in {name}" for name, count in unpriced.items() if count]:
        yield MatrixWarning("lost_costs", f"Items with no cost are missing from the totals: {listed(parts, 5)}.")
