"""One metric, case by group."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from rundelta.analysis.matrix.groups import Grouping, Member, union
from rundelta.analysis.matrix.pooling import Tally, pool, values_by_run
from rundelta.meaning.cases.descriptions import line_fields, one_line, read_items
from rundelta.meaning.cases.key_text import key_texts
from rundelta.model.columns.column import Digests, Flags, Floats, Indices, locate
from rundelta.model.metrics import Metric
from rundelta.replies.matrix import Figure, MatrixCase

CaseOrder = Literal["position", "spread", "worst"]


def choose_cases(grouping: Grouping, metric: Metric, order: CaseOrder, only_differing: bool) -> Digests:
    """Ties go by position."""
    every = grouping.digests
    chosen = _by_position(grouping)
    if order == "position" and not only_differing:
        return every[chosen]
    tally = Tally.of(len(every), (pool(group, metric).at(every) for group in grouping.groups))
    spreads = tally.spreads()
    if only_differing:
        chosen = chosen[spreads[chosen] > 0]
    ranks: dict[CaseOrder, Floats] = {
        "spread": -spreads,
        "worst": -tally.mean if metric.direction == "lower" else tally.mean,
    }
    return every[chosen[np.argsort(ranks[order][chosen], kind="stable")] if order in ranks else chosen]


def holding(grouping: Grouping, hits: Sequence[Flags], cases: Digests) -> Digests:
    """Those of the cases that have a hit in any run. `hits` are for each member's items."""
    found = union([m.cases.digests[m.cases.count(flags) > 0] for m, flags in zip(grouping.members, hits, strict=True)])
    return cases[locate(cases, found) >= 0]


def _by_position(grouping: Grouping) -> Indices:
    """The first run's cases in its order, then those that each further run adds."""
    places = np.full(len(grouping.digests), -1, np.int64)
    for number, member in enumerate(grouping.members):
        found = locate(member.cases.digests, grouping.digests)
        is_new = places[found] < 0
        places[found[is_new]] = (number << 32) + member.cases.first[is_new].astype(np.int64)
        if places.min(initial=0) >= 0:
            break
    return np.argsort(places)


def case_rows(grouping: Grouping, metric: Metric, wanted: Digests, order: Sequence[str]) -> list[MatrixCase]:
    columns: dict[str, list[Figure | None]] = {}
    means = []
    for group in grouping.groups:
        run_values = [member.value(metric) for member in group.members]
        tally = Tally.of(len(wanted), values_by_run(group, run_values, wanted))
        ran = locate(wanted, group.digests) >= 0
        columns[group.name] = [tally.figure(case) if ran[case] else None for case in range(len(wanted))]
        means.append(tally.mean)
    spreads = Tally.of(len(wanted), means).spreads().tolist()
    return [
        MatrixCase(key, text, {name: columns[name][case] for name in order}, None if np.isnan(spread) else spread)
        for case, ((key, text), spread) in enumerate(zip(case_labels(grouping, wanted), spreads, strict=True))
    ]


def case_labels(grouping: Grouping, wanted: Digests) -> list[tuple[str, str | None]]:
    """Each case's key and input, from the first run that has it."""
    labels: dict[int, tuple[str, str | None]] = {}
    for member in grouping.members:
        found = locate(wanted, member.cases.digests)
        if fresh := [place for place in np.flatnonzero(found >= 0).tolist() if place not in labels]:
            labels |= zip(fresh, _labels_in(member, grouping.key, found[fresh]), strict=True)
    return [labels[place] for place in range(len(wanted))]


def _labels_in(member: Member, key: tuple[str, ...], cases: Indices) -> list[tuple[str, str | None]]:
    run, positions = member.reading, member.cases.first[cases]
    keys, asked = key_texts(run.table, key, positions), line_fields(run, "input")
    return [
        (text or f"({member.name} item {position}, no key)", one_line(item, asked))
        for text, position, item in zip(keys, positions, read_items(run, positions.tolist()), strict=True)
    ]
