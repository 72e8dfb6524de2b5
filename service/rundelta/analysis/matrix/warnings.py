"""Do all these runs measure the same thing?"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from rundelta.analysis.matrix.groups import Entry, Grouping
from rundelta.analysis.matrix.metrics import COST
from rundelta.analysis.matrix.pooling import aligned
from rundelta.analysis.matrix.standings import Standings
from rundelta.analysis.pair.comparison import Comparison
from rundelta.analysis.pair.deltas import EVERY_PAIR
from rundelta.analysis.pair.warnings import case_cautions, metadata_cautions
from rundelta.meaning.fields.flatten import field_values
from rundelta.meaning.reading import Side
from rundelta.model.columns.column import locate
from rundelta.model.columns.values import canonical_text
from rundelta.model.problems import counted, listed
from rundelta.model.settings import BY_POSITION
from rundelta.replies.matrix import MatrixWarning, MatrixWarningCode
from rundelta.replies.summary import Caution, MetadataChange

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
    yield from _other_trials(grouping)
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
    """By the checks of a comparison. One warning of each kind is enough."""
    found: dict[str, str] = {}
    for one, other, caution in (*_metadata_cautions(entries), *_case_cautions(entries, key)):
        found.setdefault(caution.code, f"Between {one.name} and {other.name}: {caution.detail}")
    yield from (MatrixWarning(code, found[code]) for code in OTHER_YARDSTICK if code in found)


def _metadata_cautions(entries: Sequence[Entry]) -> Iterator[tuple[Entry, Entry, Caution]]:
    """Each value beside the first one given for its field, since the first run may give none."""
    firsts: dict[str, tuple[Entry, object]] = {}
    for entry in entries:
        for field, (value,) in field_values([_metadata(entry)], ()).items():
            if canonical_text(value):
                holder, first = firsts.setdefault(field, (entry, value))
                if canonical_text(first) != canonical_text(value):
                    changes = [MetadataChange(field, first, value)]
                    yield from ((holder, entry, caution) for caution in metadata_cautions(changes))


def _case_cautions(entries: Sequence[Entry], key: tuple[str, ...]) -> Iterator[tuple[Entry, Entry, Caution]]:
    """Each run beside the one with the most items, which has the most cases to show a difference on."""
    fullest = max(entries, key=lambda entry: entry.side.table.count, default=None)
    for other in entries[:_RUNS_EXAMINED]:
        if fullest and other is not fullest:
            comparison = Comparison(_keyed(fullest.side, key), _keyed(other.side, key))
            found = comparison.remember("matrix cautions", partial(case_cautions, comparison, EVERY_PAIR))
            yield from ((fullest, other, caution) for caution in found)


def _other_trials(grouping: Grouping) -> Iterator[MatrixWarning]:
    finished = [member for member in grouping.members if member.entry.run.state == "ready" and len(member.cases)]
    first = next((member for member in finished if member.cases.starts is not None), None)
    if first is None:
        return
    for other in finished:
        sizes = aligned(other.cases.sizes.astype(np.float64), other.cases.digests, first.cases.digests)
        if uneven := int(np.count_nonzero(np.abs(sizes - first.cases.sizes) > 0)):
            between = listed(list(dict.fromkeys((first.entry.name, other.entry.name))))
            yield MatrixWarning(
                "different_trials", f"The number of trials differs in {counted(uneven, 'case')} of {between}."
            )
            return


def _keyed(side: Side, key: tuple[str, ...]) -> Side:
    return Side(side.table, replace(side.declared, key=key or BY_POSITION), side.hints, side.memo)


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
    if (row := standings.primary) and row.gauge.per == "case":
        # Cases that every group skips alike tilt nothing.
        scoring = [group for group in grouping.groups if row.cells[group.name].scored]
        unscored = [len(group.digests) - row.cells[group.name].scored for group in scoring]
        lacking = (each for each in zip(scoring, unscored, strict=True) if each[1] > min(unscored))
        if parts := [f"{count:,} in {group.name}" for group, count in lacking if not group.errors]:
            detail = f"Cases with no {row.gauge.name} are left out of its means: {listed(parts, 5)}."
            yield MatrixWarning("lost_scores", detail)
    cells = standings.rows[COST].cells if COST in standings.rows else {}
    unpriced = {name: sum(reading.unread for reading in cell.readings) for name, cell in cells.items()}
    if parts := [f"{count:,} in {name}" for name, count in unpriced.items() if count]:
        yield MatrixWarning("lost_costs", f"Items with no cost are missing from the totals: {listed(parts, 5)}.")
