"""Why the policy `worse` decided as it did, in words."""

from collections.abc import Iterator, Mapping

from rundelta.model.problems import counted, excerpt
from rundelta.replies.deltas import Delta
from rundelta.replies.gate import Basis, Miss
from rundelta.replies.text.amounts import size_of

_MISSES_SAID = 3


def _moved(row: Delta) -> str:
    in_percent = row.kind != "quality" and row.percent is not None
    size = f"{abs(row.percent or 0):,.1f}%" if in_percent else size_of(row, row.delta or 0)
    return f"{excerpt(row.metric, 60)} {'rose' if (row.delta or 0) > 0 else 'fell'} by {size}"


def _tally(row: Delta) -> str:
    return f"{row.regressed or 0:,} of {counted(row.pairs, 'case')} got worse and {row.improved or 0:,} better"


def fell_beyond_noise(row: Delta) -> str:
    chance = "noise and drift explain" if row.test and row.test.drift else "noise explains"
    return f"{_moved(row)}, more than {chance}: {_tally(row)}."


def fell_undecided(row: Delta) -> str:
    units = f"{counted(row.test.clusters, 'cluster')} of cases" if row.test and row.test.clusters else "so few cases"
    return (
        f"{_moved(row)}, and {units} cannot show that this is noise: {_tally(row)}. "
        "Run more cases, or keep earlier runs for it to learn from."
    )


def typically_slower(row: Delta) -> str:
    assert row.test and row.test.ratio
    worse = max(row.test.ratio, 1 / row.test.ratio) - 1
    return (
        f"{excerpt(row.metric, 60)} is {worse:,.1%} worse in the typical case, more than drift explains: {_tally(row)}."
    )


def singly_slower(row: Delta, most: float) -> str:
    return f"got worse in {excerpt(row.metric, 60)} by more than noise explains, by up to {most:,.0%}"


def steady_regressed(has_never_flipped: bool, runs: int) -> str:
    if has_never_flipped:
        return f"regressed in a suite that has not flipped in {counted(runs, 'run')}"
    return f"that had been steady regressed, more than noise explains by {counted(runs, 'earlier run')}"


def basis(found: Basis, rows: Mapping[str, Delta], has_never_flipped: bool, single: float | None) -> str:
    """`single` is how much slower one benchmark may be."""
    if found.decided_by == "evidence":
        return "Decided by what the runs cannot show. A drop of any size could be hidden there."
    return " ".join([_source(found, has_never_flipped), *_could_miss(found, rows, has_never_flipped, single)])


def _source(found: Basis, has_never_flipped: bool) -> str:
    if not found.history:
        return "Decided by these two runs alone: it takes three earlier runs to learn what is flaky."
    lead = f"Decided with {counted(found.history, 'earlier run')}"
    if has_never_flipped and found.steady_enough != 1:
        return f"{lead}: the suite has never flipped, but they are few, so it takes two regressions to fail it."
    if has_never_flipped:
        return f"{lead}: the suite has never flipped, so one regression fails it, and none is missed."
    if found.flaky:
        return f"{lead}, which set aside {counted(found.flaky, 'known flaky case')} that got worse."
    return f"{lead}."


def _could_miss(
    found: Basis, rows: Mapping[str, Delta], has_never_flipped: bool, single: float | None
) -> Iterator[str]:
    is_exact = has_never_flipped and found.steady_enough == 1
    if found.steady_enough and not has_never_flipped:
        yield f"Of the {counted(found.steady, 'steady case')}, {found.steady_enough:,} must regress to fail it."
    misses = found.could_miss[is_exact:]
    drops = [_drop(miss, rows[miss.metric]) for miss in misses[:_MISSES_SAID]]
    drops += [] if single is None else [f"{single:,.0%} in one case alone"]
    if drops:
        others = f", and the like in {counted(len(misses) - _MISSES_SAID, 'more metric')}" * (
            len(misses) > _MISSES_SAID
        )
        yield f"It could have missed {', or '.join(drops)}{others}."
    tests = (rows[miss.metric].test for miss in found.could_miss)
    if clusters := next((test.clusters for test in tests if test and test.clusters), None):
        yield f"The cases count as {counted(clusters, 'cluster')}: if they are independent, set `cluster` to none."


def _drop(miss: Miss, row: Delta) -> str:
    name, what = excerpt(miss.metric, 60), "drop" if row.direction == "higher" else "rise"
    if miss.size is None:
        return f"a {what} of any size in {name}"
    if not miss.size:
        return f"a {what} in {name} in up to four cases"
    return f"a {what} in {name} of under {f'{miss.size:,.0%}' if miss.scale == 'ratio' else size_of(row, miss.size)}"
