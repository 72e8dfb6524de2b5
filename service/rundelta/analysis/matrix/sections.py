"""The four sections of the analysis, worked out from the numbers. They claim no more than the tests allow."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rundelta.analysis.matrix.amounts import amount, distance, dollars, percentage
from rundelta.analysis.matrix.badges import SAME_COST, Badges
from rundelta.analysis.matrix.cases import case_labels
from rundelta.analysis.matrix.groups import Grouping
from rundelta.analysis.matrix.naming import listed_groups
from rundelta.analysis.matrix.standings import Row, Standings
from rundelta.analysis.matrix.warnings import OTHER_YARDSTICK
from rundelta.meaning.totals import COST
from rundelta.model.problems import counted, listed
from rundelta.replies.matrix import ONLY_WARN_IN_MATRIX, Badge, Footnote, MatrixWarning, Section
from rundelta.replies.notes import SectionName

# A score on which even the best group stays below this share of the scale is a shared weakness.
_WEAK = 0.7
_MOST_LINES = 12
_SPENDING_NAMED = (COST, "wall_clock_s")
_DOUBTS = {
    "different_cases": "did not all run the same cases",
    "different_inputs": "were given different inputs",
    "different_dataset": "used different datasets",
    "different_judge": "had different judges",
    "different_criteria": "were held to different criteria",
    "different_metrics": "do not all have the same scores",
    "different_trials": "have different numbers of trials",
    "few_compared": "have results for few of the same cases",
    "unfinished": "are not all finished",
    "unread_lines": "could not all be read in full",
    "position_pairing": "may be paired wrongly",
    "ambiguous_key": "may be paired wrongly",
}


@dataclass(frozen=True)
class Analysis:
    grouping: Grouping
    standings: Standings
    badges: Badges
    warnings: Sequence[MatrixWarning]
    footnotes: Sequence[Footnote]

    def sections(self) -> dict[SectionName, Section]:
        shined = _as_list(self._strengths(), "With fewer than two groups, none can stand out.")
        weak = _as_list(self._weaknesses(), "No score is low in every group, and no case defeats them all.")
        advice = _as_list(self._advice(), "Compare again after your next change.")
        return {
            "bottom_line": Section("Bottom Line", " ".join(self._bottom_line())),
            "where_each_model_shined": Section("Where Each Model Shined", shined),
            "shared_weaknesses": Section("Shared Weaknesses", weak),
            "recommendations": Section("Recommendations", advice),
        }

    def _holders(self, badge: Badge) -> list[str]:
        return [name for name, earned in self.badges.items() if badge in earned]

    @property
    def _erratic(self) -> list[str]:
        """Runs that are no repeats show nothing by being far apart."""
        pooled = {group.name for group in self.grouping.groups if group.differing}
        return [name for name in self._holders("Highly Variable") if name not in pooled]

    @property
    def _doubts(self) -> list[str]:
        return list(dict.fromkeys(each.code for each in self.warnings if each.code not in ONLY_WARN_IN_MATRIX))

    def _bottom_line(self) -> Iterator[str]:
        row = self.standings.primary
        if row is None:
            has_runs = bool(self.grouping.groups)
            yield "The runs have no metric to rank them by." if has_runs else "There are no runs to compare."
            return
        if self._doubts:
            yield f"Read this with care: the runs {listed([_DOUBTS[code] for code in self._doubts])}."
        said = ("crashed", "mixed_configurations", "setting_or_result")
        yield from (warning.detail for warning in self.warnings if warning.code in said)
        yield self._lead(row)
        yield from self._on_shared_cases(row)
        yield from self._price(row)
        for names, state in ((self._holders("Not Viable"), "not viable"), (self._erratic, "highly variable")):
            if names:
                yield f"{listed_groups(names)} {_is(names)} {state}."

    def _lead(self, row: Row) -> str:
        ranked = [name for name in self.standings.order if name in row.merits]
        metric, top = row.metric.name, amount(row.metric, row.means[ranked[0]])
        if len(ranked) == 1:
            return f"Only {ranked[0]} can be ranked: its {metric} is {top}."
        if not row.best:
            return f"{listed_groups(ranked)} tie on {metric}, at {top}."
        rest = [name for name in ranked if name not in row.best]
        beaten = [name for name in rest if all(self.standings.beats(row, best, name) for best in row.best)]
        close = [name for name in rest if name not in beaten]
        lead = f"{listed_groups(row.best)} {'has' if len(row.best) == 1 else 'tie for'} the best {metric} ({top})"
        ahead = f", ahead of {self._with_means(row, beaten)} beyond noise" if beaten else ""
        unsure = f"{';' if beaten else ', but'} these cases do not show a lead over {self._with_means(row, close)}"
        return f"{lead}{ahead}{unsure if close else ''}."

    def _on_shared_cases(self, row: Row) -> Iterator[str]:
        """A group may owe its mean to the cases that it lacks. A rival that leads on the rest is named first."""
        leader, *rivals = (name for name in self.standings.order if name in row.merits)
        found: list[tuple[bool, str]] = []
        for rival in rivals:
            contrast = self.standings.contrast(row, leader, rival)
            if (contrast.pairs if contrast else 0) == max(row.cells[name].scored for name in (leader, rival)):
                continue
            if contrast is None:
                found.append((False, f"{leader} and {rival} scored no case in common."))
                continue
            is_later_ahead = (contrast.delta > 0) == (row.metric.direction == "higher")
            ahead = contrast.candidate if is_later_ahead else contrast.baseline
            how = ", beyond noise" if contrast.better else ", perhaps by chance"
            state = f"{ahead} leads by {distance(row.metric, contrast.delta)}{how}" if contrast.delta else "they tie"
            shared = f"On the {counted(contrast.pairs, 'case')} that both {leader} and {rival} scored"
            found.append((ahead == rival and bool(contrast.delta), f"{shared}, {state}."))
        if found:
            yield max(found, key=lambda each: each[0])[1]

    @staticmethod
    def _with_means(row: Row, names: list[str]) -> str:
        return listed_groups([f"{name} ({amount(row.metric, row.means[name])})" for name in names])

    def _price(self, row: Row) -> Iterator[str]:
        costs = self.standings.costs
        if len(costs) < 2:
            return
        is_mixed = any(footnote.code == "mixed_cost_sources" for footnote in self.footnotes)
        caveat = " (the costs are of different kinds)" if is_mixed else ""
        names = self._holders("Best Value")
        low, high = min(costs, key=costs.__getitem__), max(costs, key=costs.__getitem__)
        if names:
            cost = costs[names[0]]
            dearer = (name for name in (self.standings.order[0], high) if costs.get(name, 0) > SAME_COST * cost)
            other = next(dearer, None)
            share = f", {percentage(cost / costs[other])} of what {other} costs" if other and cost > 0 else ""
            yield f"{listed_groups(names)} {_is(names)} the best value, at {dollars(cost)} a case{share}{caveat}."
        elif dollars(costs[low]) == dollars(costs[high]):
            yield f"A case costs about {dollars(costs[low])} in each group that has a cost{caveat}."
        else:
            yield f"A case costs from {dollars(costs[low])} with {low} to {dollars(costs[high])} with {high}{caveat}."

    def _strengths(self) -> Iterator[str]:
        standings = self.standings
        named = {*_SPENDING_NAMED, *(row.metric.name for row in (standings.primary, *standings.scores) if row)}
        rows = [row for name, row in standings.rows.items() if name in named]
        if not any(row.metric.kind == "latency" for row in rows):
            rows += [row for row in standings.rows.values() if row.metric.kind == "latency"][:1]
        if len(self.grouping.digests) > min((len(member.cases) for member in self.grouping.members), default=0):
            rows = [row for row in rows if row.metric.stated is None]  # A short run has low totals.
        for name in standings.order if len(standings.order) > 1 else ():
            won = {row.metric.name: self._win(row, name) for row in rows if name in row.best}
            clear = [won.pop(row.metric.name) for row in rows if name in standings.clearly_best(row)]
            parts = [f"Ahead beyond noise on {listed(clear, 5)}."] if clear else []
            parts += [f"Ahead, perhaps by chance, on {listed(list(won.values()), 5)}."] if won else []
            yield f"{name}: {' '.join(parts) or self._otherwise(name)}"

    def _otherwise(self, name: str) -> str:
        """What can be said of a group that is first in nothing."""
        if "Best Value" in self.badges[name]:
            return "The best value, though first on no single metric."
        if name in self.standings.pareto and len(self.standings.pareto) > 1:
            return "First on no metric, but no group is both cheaper and better."
        return "First on no metric."

    @staticmethod
    def _win(row: Row, name: str) -> str:
        return f"{row.metric.name} ({amount(row.metric, row.means[name])}{', tied' if len(row.best) > 1 else ''})"

    def _weaknesses(self) -> Iterator[str]:
        for row in self.standings.scores:
            top = max(row.merits, key=row.merits.__getitem__, default=None)
            height = row.height(top) if top and row.metric.direction == "higher" else None
            if top and height is not None and height < _WEAK:
                yield f"{row.metric.name}: no group does better than {amount(row.metric, row.means[top])}."
        for row in self.standings.scores:
            if row.weak_cases and row.weakest is not None and row.metric.direction == "higher":
                keys = [f'"{key}"' for key, _ in case_labels(self.grouping, row.weakest)]
                middle = amount(row.metric, sum(row.metric.scale or ()) / 2)
                how = "mostly fails" if row.metric.is_rate else f"scores below {middle} on"
                such = ", such as" if row.weak_cases > len(keys) else ":"
                yield f"{row.metric.name}: every group {how} {counted(row.weak_cases, 'case')}{such} {listed(keys)}."

    def _advice(self) -> Iterator[str]:
        standings, row = self.standings, self.standings.primary
        if "unfinished" in self._doubts:
            yield "Compare again when every run is finished."
        if {"position_pairing", "ambiguous_key"}.intersection(self._doubts):
            yield "Name the field that identifies a case, as `key`."
        elif {"different_cases", "different_metrics", "different_trials", *OTHER_YARDSTICK}.intersection(self._doubts):
            yield "Run every group on the same cases, scored in the same way, before you choose."
        if row is None:
            return
        if names := self._holders("Best Value"):
            yield f"If cost matters, start from {listed_groups(names)}."
        if (leaders := standings.clearly_best(row)) and set(OTHER_YARDSTICK).isdisjoint(self._doubts):
            yield f"If only {row.metric.name} matters, take {' or '.join(leaders[:3])}."
        yield from self._undecided(row)
        if names := self._holders("Not Viable"):
            verb = "fails" if len(names) == 1 else "fail"
            yield f"Find out why {listed_groups(names)} {verb} before spending more there."
        if names := self._erratic:
            yield f"Find out why the runs of {listed_groups(names)} disagree: one run would mislead."
            yield "If those runs differ in something that they do not record, record it, or group by `run`."
        if any(group.differing for group in self.grouping.groups):
            yield "Group by what varies, the default, to compare the configurations that are averaged here."
        if single := [group.name for group in self.grouping.groups if len(group.members) == 1]:
            yield f"Run {listed_groups(single)} again: a single run cannot show how much a repeat would differ."
        if any(each.weak_cases for each in standings.scores if each.metric.direction == "higher"):
            yield "Read the cases that are weak in every group: the fault may lie in the task or its judge."
        if any(footnote.code == "mixed_cost_sources" for footnote in self.footnotes):
            yield "Price every run from one source before you decide on cost."

    def _undecided(self, row: Row) -> Iterator[str]:
        order = [name for name in self.standings.order if name in row.merits]
        contrast = self.standings.contrast(row, order[0], order[1]) if len(order) > 1 else None
        if contrast is None or contrast.signal != "unclear":
            return
        aim = f"To tell {order[0]} from {order[1]}"
        if contrast.noise >= abs(contrast.delta) > 0:
            yield f"{aim}, add runs: repeats of one group differ as much as the two do."
        elif contrast.test.scale == "difference" and (limit := contrast.test.detectable):
            reach = f"can only show a gap of about {distance(row.metric, limit)} or more"
            yield f"{aim}, add cases: {counted(contrast.pairs, 'case')} {reach}."
        else:
            yield f"{aim}, add cases: {counted(contrast.pairs, 'case')} cannot."


def _is(names: list[str]) -> str:
    return "is" if len(names) == 1 else "are"


def _as_list(found: Iterable[str], otherwise: str) -> str:
    lines = list(found)
    more = [f"And {len(lines) - _MOST_LINES:,} more."] if len(lines) > _MOST_LINES else []
    return "\n".join(f"- {line}" for line in (*lines[:_MOST_LINES], *more)) or otherwise
