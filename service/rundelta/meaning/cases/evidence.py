"""What the values of some runs show about which of their items belong together."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np

from rundelta.meaning.cases.grouping import group_cases, pair_cases, partners
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import leaf_name, rank_in
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.meaning.reading import RunReading
from rundelta.meaning.roles import Role
from rundelta.model.columns.column import Digests, combined, locate
from rundelta.model.parallel import map_in_parallel
from rundelta.model.problems import listed

_MOST_FIELDS = 24
_NUMBERED = re.compile(r"\D*(\d{1,15})")


def counts_rows(run: RunReading, field: str) -> bool:
    """Whether a field holds 0, 1, 2… or 1, 2, 3…, perhaps after a fixed word, as in q1, q2, q3."""
    if not is_numbered(run, field):
        return False
    stats = run.profile.fields[field]
    if stats.numeric == stats.present:
        numbers = run.table.column(field).numbers()
    else:
        found = map(_NUMBERED.fullmatch, run.table.texts(field, np.arange(run.table.count), _number_alone))
        numbers = np.array([int(each[1]) if each else np.nan for each in found])
    values = np.unique(numbers)
    # A run that is unfinished or lost a line has gaps.
    is_dense = values[-1] - values[0] < 2 * len(values) and (values == np.floor(values)).all()
    return bool(is_dense and 0 <= values[0] <= 1 + len(values) / 10 and len(values) * 50 >= run.table.count**0.5)


def _number_alone(text: str) -> str:
    return found[1] if (found := _NUMBERED.fullmatch(text)) else ""


def is_numbered(run: RunReading, field: str) -> bool:
    """As far as the profile tells, with no column read."""
    stats = run.profile.fields[field]
    return stats.numeric == stats.present or bool(_NUMBERED.fullmatch(stats.sample or ""))


def may_identify(run: RunReading, field: str) -> bool:
    """Never a metric, a verdict, an output or what each run makes anew; and most items must have it."""
    stats = run.profile.fields.get(field)
    if stats is None or stats.filled * 2 <= run.table.count:
        return False
    return run.roles.of(field) in ("key", "other", "input", "metadata")


def may_be_numbered_id(run: RunReading, field: str) -> bool:
    """Whole numbers under a name of no known meaning, beside some other result."""
    is_unknown = field in run.roles.metrics and metric_meaning(field) is None and field not in run.settings.metrics
    is_result = field == run.settings.primary or leaf_name(field) in names.MEASUREMENTS
    is_result = is_result or len(run.roles.fields("metric", "verdict")) < 2
    return is_unknown and not is_result and run.profile.types[field] == "number" and run.profile.fields[field].whole


def renamed_keys(runs: Sequence[RunReading]) -> list[dict[str, str]]:
    """For each run, new names for the fields that identify its cases and that another run holds under another name."""

    def identifying(run: RunReading, other: RunReading) -> dict[str, Digests]:
        own = [f for f in run.profile.fields if f not in other.profile.fields and run.table.count]
        own = [f for f in own if may_identify(run, f) or may_be_numbered_id(run, f)][:_MOST_FIELDS]
        values = {field: group_cases(run, (field,)).digests for field in own}
        return {
            field: each for field, each in values.items() if len(each) ** 2 > run.table.count or is_known(run, field)
        }

    def is_known(run: RunReading, field: str) -> bool:
        return run.roles.of(field) in ("key", "input") or leaf_name(field) in (*names.CASE_IDS, *names.CASE_NAMES)

    twins: dict[str, dict[int, str]] = defaultdict(dict)  # By the last run's name, that in each other run.
    for place, run in enumerate(runs[:-1]):
        ours = identifying(run, runs[-1]) if runs[-1].profile.fields.keys() - run.profile.fields.keys() else {}
        for name, theirs in identifying(runs[-1], run).items() if ours else ():
            shares = {f: (locate(each, theirs) >= 0).sum() / max(len(each), len(theirs)) for f, each in ours.items()}
            if shares and shares[best := max(shares, key=shares.__getitem__)] >= 0.5:
                twins[name][place] = best
                del ours[best]
        # An input is the input under any name, even where its values were replaced.
        asked = [
            [f for f in each.roles.best("input") if f not in other.profile.fields]
            for each, other in ((run, runs[-1]), (runs[-1], run))
        ]
        if len(asked[0]) == len(asked[1]) == 1 and asked[0][0] in ours and place not in twins[asked[1][0]]:
            twins[asked[1][0]][place] = asked[0][0]
    renames: list[dict[str, str]] = [{} for _ in runs]
    for name, others in twins.items():
        own = {
            place: others.get(place, name)
            for place, run in enumerate(runs)
            if place in others or name in run.profile.fields
        }
        # Only a name at the top of an item can become a longer path.
        leader = min(
            own,
            key=lambda p: (
                "." not in own[p],
                own[p] not in (runs[p].declared.key or ()),
                not is_known(runs[p], own[p]),
                rank_in(names.INPUTS, own[p]),
                own[p],
            ),
        )
        for place, field in own.items():
            parent = field[: field.rfind(".") + 1]
            if own[leader].startswith(parent) and own[leader] not in runs[place].profile.fields:
                renames[place][field] = own[leader].removeprefix(parent)
    return renames


def _side_by_side(
    one: RunReading, other: RunReading, key: tuple[str, ...], fields: Sequence[str]
) -> tuple[Digests, ...]:
    """The fields' values in each case that two runs share, and in all items of each."""
    cases = [group_cases(run, key) for run in (one, other)]
    every = map_in_parallel(
        lambda run: combined([run.table.column(f).as_spelled().digests() for f in fields]), (one, other), len(cases[0])
    )
    if all(each.starts is None for each in cases):
        left, found = every[0], partners(one, other, key)
    else:
        left, found = (
            every[0][cases[0].first],
            pair_cases(one, other, key).align(1, cases[1].first, -1)[: len(cases[0])],
        )
    return left[found >= 0], every[1].take(found[found >= 0]), *every


def moved_items(
    runs: Sequence[RunReading], key: tuple[str, ...], fields: Sequence[str], only_unique: bool = False
) -> int:
    """How many items hold what their partner under `key` lacks and another item has. 0 unless most that differ do."""
    for other in runs[1:]:
        before, after, ours, theirs = _side_by_side(runs[0], other, key, fields)
        if not (apart := before != after).any():
            continue
        moved = min(_found(before[apart], theirs, only_unique), _found(after[apart], ours, only_unique))
        if moved >= 2 and moved * 2 > apart.sum():
            return moved
    return 0


def _found(wanted: Digests, among: Digests, only_unique: bool) -> int:
    """Each value is found at most as often as it occurs."""
    (values, tallies), (known, room) = (np.unique(each, return_counts=True) for each in (wanted, among))
    room = np.append(room * (room == 1) if only_unique else room, 0)
    return int(np.minimum(tallies, room[locate(values, known)]).sum())


def _telling(runs: Sequence[RunReading], *roles: Role) -> list[str]:
    """The fields of these roles that every run has, and that differ from item to item."""
    shared = (f for f in runs[0].roles.fields(*roles) if all(f in run.profile.fields for run in runs))
    return [
        f
        for f in shared
        if any(run.profile.fields[f].only_digest is None and run.profile.fields[f].filled for run in runs)
    ][:_MOST_FIELDS]


def reordering(runs: Sequence[RunReading], key: tuple[str, ...] = ()) -> str | None:
    """Whether the items seem to stand in another order. `key` may be a field that counts rows."""
    describing = _telling(runs, "input", "expected", "other")
    moved = next(filter(None, (moved_items(runs, key, [field]) for field in describing)), 0)
    # Results that recur, such as pass and fail, turn up elsewhere by chance and prove nothing.
    results = [f for f in _telling(runs, "output", "reason", "verdict", "metric") if f not in key]
    if not describing and results:
        sets = [results, *([field] for field in results if runs[0].roles.of(field) == "output")]
        moved = next(filter(None, (moved_items(runs, key, fields, only_unique=True) for fields in sets)), 0)
    by = " with ".join(key) or "position"
    return f"Items pair by {by}, and {moved:,} of them seem to stand elsewhere in the other run." if moved else None


def position_doubt(runs: Sequence[RunReading]) -> str | None:
    """Position will do only if something confirms the order, or there is nothing else to go by."""
    if (doubt := reordering(runs)) or len(runs) < 2:
        return doubt
    own = [_telling([run], "input", "expected", "other") for run in runs]
    numbers = [field for field in _telling(runs, "metric") if all(may_be_numbered_id(run, field) for run in runs)]
    confirming = [f for f in _telling(runs, "input", "expected", "other", "output") + numbers if _agrees(runs, f)]
    # More values than items for each: those items may be the trials of one case, and not cases of one kind.
    sizes = {field: len(group_cases(runs[0], (field,))) for field in confirming if runs[0].roles.of(field) != "output"}
    if repeating := [
        f
        for f, size in sizes.items()
        if size**2 > runs[0].table.count >= 2 * size and runs[0].roles.of(f) != "expected"
    ]:
        return f"Items pair by position, though those that share {listed(repeating)} may be the trials of one case."
    # A category that agrees does not outweigh a field that tells the items apart and never does.
    fine = {field for field in (*own[0], *confirming) if len(group_cases(runs[0], (field,))) ** 2 > runs[0].table.count}
    if (fine.intersection(confirming) if fine else confirming) or not all(own):
        return None
    unmatched = listed(sorted(set(chain(*own)) - set(confirming)))
    return f"Items pair by position, and nothing confirms their order: {unmatched} do not match."


def _agrees(runs: Sequence[RunReading], field: str) -> bool:
    """In over half of the items that would differ by chance."""
    for other in runs[1:]:
        before, after, *_ = _side_by_side(runs[0], other, (), [field])
        chance = ((np.unique(before, return_counts=True)[1] / len(before)) ** 2).sum()
        if (before == after).mean() <= (1 + chance) / 2:
            return False
    return True
