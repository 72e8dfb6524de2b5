"""Best Value, Highly Variable and Not Viable, each by a rule that docs/matrix.md states."""

from collections.abc import Sequence

from rundelta.analysis.matrix.amounts import amount, distance, dollars, percentage
from rundelta.analysis.matrix.groups import Group
from rundelta.analysis.matrix.standings import Row, Standings, is_tie
from rundelta.model.problems import listed
from rundelta.replies.matrix import Badge

Badges = dict[str, dict[Badge, str]]  # For each group, why it has each of its badges.

# Shares of the primary metric's scale.
_VARIABLE_GAP = 0.15
_LOW_SCORE = 0.25
_CLOSE_TO_BEST = 0.10
# Where scores are low, a tenth of the scale is most of the leader's score.
_SHARE_OF_BEST = 0.75
_SAME_CASES = 0.9
# Costs that are this close are no reason to choose.
SAME_COST = 1.05
_ROUNDING = 1e-9


def award(standings: Standings, groups: Sequence[Group], measure_alike: bool) -> Badges:
    """Scores earn a badge only if the runs measure alike, and did not all crash."""
    badges: Badges = {name: {} for name in standings.order}
    row = standings.primary if measure_alike else None
    for group in groups:
        name, earned = group.name, badges[group.name]
        if all(member.soundness.crashed for member in group.every):
            share = percentage(group.error_share)
            earned["Not Viable"] = f"It crashed: {share} of its items have an error in place of a result."
        elif row:
            if reason := _not_viable(standings, row, name):
                earned["Not Viable"] = reason
            if reason := _highly_variable(row, group):
                earned["Highly Variable"] = reason
    for name, reason in _best_value(standings, row, badges).items() if row else ():
        badges[name]["Best Value"] = reason
    return badges


def _not_viable(standings: Standings, row: Row, name: str) -> str | None:
    if not row.best or row.metric.direction != "higher":
        return None
    leader = row.best[0]
    height, top = row.height(name), row.height(leader)
    if height is None or top is None or height >= min(_LOW_SCORE, top / 2) or not standings.beats(row, leader, name):
        return None
    ours, theirs = (amount(row.metric, row.means[each]) for each in (name, leader))
    return f"Its {row.metric.name} is {ours}, against {theirs} for {leader}."


def _highly_variable(row: Row, group: Group) -> str | None:
    gap = row.cells[group.name].gap
    if not gap or gap <= (_VARIABLE_GAP + _ROUNDING) * row.width:
        return None
    cause = f", but they also differ in {listed(group.differing)}" if group.differing else ""
    return f"Its runs are {distance(row.metric, gap)} apart on {row.metric.name}{cause}."


def _best_value(standings: Standings, row: Row, badges: Badges) -> dict[str, str]:
    viable = [name for name in standings.order if name in row.merits and "Not Viable" not in badges[name]]
    costs = {name: cost for name, cost in standings.costs.items() if name in row.merits}
    if not viable or not costs or max(costs.values()) <= SAME_COST * min(costs.values()):
        return {}
    leader = viable[0]

    def keeps_up(name: str) -> bool:
        is_close = row.merits[leader] - row.merits[name] <= (_CLOSE_TO_BEST + _ROUNDING) * row.width
        if row.metric.direction == "higher" and (top := row.height(leader)) is not None:
            is_close &= (row.height(name) or 0) >= max(_ROUNDING, _SHARE_OF_BEST * top - _ROUNDING)
        rivals = [(score, other) for score in (row, *standings.scores) for other in viable if other != name]
        return is_close and not any(standings.beats(score, other, name) for score, other in rivals)

    # A leader that errored on the hard cases, or never ran them, sets no standard.
    most = max(cell.scored for cell in row.cells.values())
    for name in viable:
        contrast = standings.contrast(row, leader, name)
        if name != leader and (contrast.pairs if contrast else 0) < _SAME_CASES * most:
            return {}
    fit = [name for name in standings.pareto if name in viable and not badges[name] and keeps_up(name)]
    cheap = [name for name in fit if costs[name] <= SAME_COST * costs[fit[0]]]
    best = max((row.merits[name] for name in cheap), default=0.0)
    rule = f"group that is near the best {row.metric.name} and behind on no score beyond noise"
    return {
        name: f"At {dollars(costs[name])} a case, it is {'' if name == fit[0] else 'about '}the cheapest {rule}."
        for name in cheap
        if is_tie(row.merits[name], best)
    }
