"""The policy `worse`: quality, or a benchmark's timing, fell beyond noise, or the runs cannot show that it did not."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from rundelta.analysis.gate.evidence import lost_values
from rundelta.analysis.gate.inquiry import Inquiry
from rundelta.analysis.gate.record import Record, Steady
from rundelta.analysis.history.timeline import Timeline
from rundelta.analysis.pair.comparison import Comparison, PairStatus
from rundelta.analysis.pair.findings import scores
from rundelta.analysis.pair.movement import Move
from rundelta.analysis.signals import DRIFT_ALLOWANCE, clears_drift, has_enough_changed, paired_change
from rundelta.meaning.problems import clashes
from rundelta.model.columns.column import Flags, Floats, Indices
from rundelta.model.metrics import PASSES, Metric
from rundelta.model.problems import bad_parameter
from rundelta.replies.deltas import Delta
from rundelta.replies.gate import Basis, GateReason, Miss, Rule
from rundelta.replies.summary import WarningCode
from rundelta.replies.text import gate_sentences as words
from rundelta.stats.outliers import outlying_bounds
from rundelta.stats.significance import ALPHA, MIN_CHANGED, breaks_that_show

Ruling = tuple[Rule, GateReason]

# New cases, new metrics and more trials take nothing from what the shared ones show.
_SPOILING: tuple[WarningCode, ...] = (
    "different_inputs", "different_dataset", "different_judge", "different_criteria", "position_pairing",
    "ambiguous_key",
)  # fmt: skip
# Known flaky cases count only if they fall together with this chance, as 14 do with none that rises.
_FLAKY_TOGETHER = 1e-4
_MOST_FLAKY_SET_ASIDE = 14
# A fall too large to wave through, though the cases are too few to show it: as a share of the metric's scale, and, with
# under five cases, of its level.
_LARGE_FALL = 0.25
_LARGE_FOR_A_FEW = 0.2


def refuse_untested(rows: Sequence[Delta], policy: str) -> None:
    if any(row.signal is None and row.pairs for row in rows):
        raise bad_parameter(
            "Cases chosen by their outcome cannot be tested.", f"Leave out that `where`, or `{policy}`."
        )


def check_worse(inquiry: Inquiry, timeline: Timeline | None, lacks_evidence: bool) -> tuple[list[GateReason], Basis]:
    metrics = _judged_metrics(inquiry.comparison)
    refuse_untested([inquiry.rows[metric.name] for metric in metrics], "worse")
    judge = _Judge(inquiry, Record.of(inquiry.comparison, timeline))
    tested = [metric for metric in metrics if inquiry.rows[metric.name].test]
    doubts = [*_incomparable(inquiry, metrics), *lost_values(inquiry, metrics)]
    if not tested and not (lacks_evidence or doubts):
        detail = "worse cannot be checked: the runs share no verdict, score or timing that says what is better."
        doubts.append(GateReason("unchecked", detail))
    rulings = [ruling for metric in tested for ruling in judge.rulings(metric)]
    # That too few cases cannot rule out a fall is no news beside one that is shown.
    rulings = [ruling for ruling in rulings if ruling[0] != "too_few_cases"] or rulings
    rule: Rule = rulings[0][0] if rulings else "evidence" if doubts or lacks_evidence else judge.passing_rule()
    return [*(reason for _, reason in rulings), *doubts], judge.basis(rule, tested)


def _judged_metrics(comparison: Comparison) -> list[Metric]:
    """Beside a verdict or a score, a timing is judged only if the user made it the primary metric."""
    declared = comparison.primary if any(run.declared.primary for run in comparison.runs) else []
    verdict = [PASSES] if PASSES in comparison.metrics.values() else []
    every = dict.fromkeys([*comparison.deciding, *verdict, *declared, *scores(comparison)])
    return [metric for metric in every if metric.direction != "unknown" and not metric.categorical]


def _incomparable(inquiry: Inquiry, metrics: list[Metric]) -> Iterator[GateReason]:
    details = [warning.detail for warning in inquiry.summary.warnings if warning.code in _SPOILING]
    details += [text for m in metrics for what, text in clashes(m, inquiry.comparison.runs) if what == "unit"]
    if details and "incomparable" not in inquiry.allowed:
        advice = "So the runs cannot show that nothing got worse. If that is meant, add allow=incomparable."
        yield GateReason("incomparable", " ".join([*details, advice]))


class _Judge:
    def __init__(self, inquiry: Inquiry, record: Record | None) -> None:
        self._inquiry, self._record, self._comparison = inquiry, record, inquiry.comparison
        self._steady: dict[Metric, Steady] = {}
        self._flaky = np.zeros(len(inquiry.comparison), np.bool_)
        if record:
            self._steady = {m: record.steady(m) for m in self._comparison.deciding if m.kind == "quality"}
            flaky = record.flaky() & self._comparison.pairing.shared()
            # Where most cases are flaky, setting them aside would leave nothing to judge by.
            if 2 * len(inquiry.pairs(flaky)) <= len(inquiry.pairs(self._comparison.pairing.shared())):
                self._flaky = flaky

    def rulings(self, metric: Metric) -> Iterator[Ruling]:
        row = self._inquiry.rows[metric.name]
        found = list(self._broken(metric))
        if row.signal == "regressed" and not self._flaky_explain(metric, row):
            found.append(("test", self._fall(metric, "worse", words.fell_beyond_noise(row))))
        elif metric.kind == "latency":
            found += self._slower(metric, row)
        elif not found and self._is_undecided(metric, row):
            found.append(("too_few_cases", self._fall(metric, "undecided", words.fell_undecided(row))))
        yield from found

    def _fall(self, metric: Metric, code: str, detail: str) -> GateReason:
        pairs = self._inquiry.pairs(self._fell(metric))
        return GateReason(code, detail, self._inquiry.keys(pairs), len(pairs))

    def _fell(self, metric: Metric) -> Flags:
        fell: Flags = self._comparison.moves(metric) == Move.WORSE
        return fell & ~self._flaky if len(self._inquiry.pairs(fell & ~self._flaky)) else fell

    def _broken(self, metric: Metric) -> Iterator[Ruling]:
        if (steady := self._steady.get(metric)) is None or self._record is None:
            return
        pairs, clusters = self._inquiry.pairs(steady.broken), self._comparison.clusters()
        if len(pairs if clusters is None else np.unique(clusters[pairs])) >= steady.enough:
            what = words.steady_regressed(steady.has_never_flipped, len(self._record.columns))
            for reason in self._inquiry.about("worse", steady.broken, what):
                yield "never_flipped" if steady.has_never_flipped else "steady_cases", reason

    def _flaky_explain(self, metric: Metric, row: Delta) -> bool:
        """The other cases did not fall, and the flaky ones fell no further than chance or their own past allows."""
        if not self._record or not self._flaky.any() or metric.kind != "quality":
            return False
        if self._p_of_fall(metric, ~self._flaky) < ALPHA:
            return False
        if self._p_of_fall(metric, self._flaky) >= _FLAKY_TOGETHER:
            return True
        flaky = self._inquiry.pairs(self._flaky)
        swings = np.nansum(np.diff(self._record.values(metric)[flaky], axis=1), axis=0)
        before, after = (side[flaky] for side in self._comparison.values(metric))
        return bool(abs(np.nansum(after - before)) <= np.abs(swings).max() * (1 + 1e-9))

    def _p_of_fall(self, metric: Metric, among: Flags, singly: bool = False) -> float:
        """1 if those cases did not fall. `singly` passes over their clusters."""
        (before, after), clusters = self._comparison.values(metric), None if singly else self._comparison.clusters()
        if not len(pairs := self._inquiry.pairs(among & ~np.isnan(before) & ~np.isnan(after))):
            return 1.0
        delta, test = paired_change(metric, before[pairs], after[pairs], None if clusters is None else clusters[pairs])
        return test.p if test.p is not None and has_enough_changed(test) and _worsening(metric, delta) > 0 else 1.0

    def _is_undecided(self, metric: Metric, row: Delta) -> bool:
        assert row.test
        fall = _worsening(metric, row.delta or 0)
        has_own = len(self._inquiry.pairs((self._comparison.moves(metric) == Move.WORSE) & ~self._flaky))
        if fall <= 0 or row.caveat == "noise_floor" or not has_own:
            return False
        if row.caveat == "few_cases":
            return not self._flaky_explain(metric, row)
        level, is_few = abs(row.baseline or 0), _rests_on_few(row)
        is_large = fall >= _LARGE_FALL * (metric.scale[1] - metric.scale[0] if metric.scale else level)
        if row.test.clusters and row.test.changed >= MIN_CHANGED:
            # Too few clusters moved to tell, so the cases must speak.
            tests = 1 if metric == PASSES else len(self._comparison.numeric_metrics)
            is_open = is_few or is_large or row.caveat == "few_changed"
            return is_open and self._p_of_fall(metric, ~self._flaky, singly=True) * tests < ALPHA
        if row.pairs < MIN_CHANGED:
            return is_large or row.caveat == "few_changed" or fall >= _LARGE_FOR_A_FEW * level > 0
        return is_large

    def _slower(self, metric: Metric, row: Delta) -> Iterator[Ruling]:
        """The metric's signal asks whether the total moved. A benchmark suite is also worse if one of them is."""
        assert row.test
        is_slower = _worsening(metric, (row.test.ratio or 1) - 1) > 0 and clears_drift(row.delta or 0, row.test)
        has_regressed = self._comparison.moves(metric) == Move.WORSE
        is_few = _rests_on_few(row) and row.caveat != "noise_floor"
        if row.pairs == 1 and row.test.drift_source == "allowance":
            is_few = False  # The allowance is for the machine, and nothing here shows the case's own noise.
        if is_slower and (is_few or row.caveat == "against_total") and len(self._inquiry.pairs(has_regressed)):
            yield "test", self._fall(metric, "worse", words.typically_slower(row))
        elif metric in self._comparison.deciding:
            pairs, moves, bounds = self._single_moves(metric)
            is_beyond = np.zeros(len(has_regressed), np.bool_)
            is_beyond[pairs] = (moves > bounds) & has_regressed[pairs]
            what = words.singly_slower(row, _share(float(moves[is_beyond[pairs]].max(initial=0))))
            yield from (("single_case", reason) for reason in self._inquiry.about("worse", is_beyond, what))

    def _single_moves(self, metric: Metric) -> tuple[Indices, Floats, Floats]:
        """The pairs, how much worse each got as a logarithm, and how much chance allows it."""
        before, after = self._comparison.values(metric)
        if not len(pairs := self._inquiry.pairs((before > 0) & (after > 0))):
            return pairs, np.zeros(0), np.zeros(0)
        moves = _worsening(metric, 1) * (np.log(after[pairs]) - np.log(before[pairs]))
        past = self._record.values(metric)[pairs] if self._record else None
        past = None if past is None else np.diff(np.log(np.where(past > 0, past, np.nan)), axis=1)
        return pairs, moves, outlying_bounds(moves, past, DRIFT_ALLOWANCE)

    def _set_aside(self) -> int:
        fell = (self._comparison.moves(metric) == Move.WORSE for metric in self._comparison.deciding[:1])
        return sum(len(self._inquiry.pairs(each & self._flaky)) for each in fell)

    def passing_rule(self) -> Rule:
        others = self._inquiry.pairs((self._comparison.statuses() == PairStatus.REGRESSED) & ~self._flaky)
        if self._set_aside() and not len(others):
            return "known_flaky"
        steady = next(iter(self._steady.values()), None)
        return "never_flipped" if steady and steady.has_never_flipped else "test"

    def basis(self, rule: Rule, tested: list[Metric]) -> Basis:
        steady = next(iter(self._steady.values()), None)
        count = len(self._inquiry.pairs(steady.cases)) if steady else 0
        basis = Basis(
            decided_by=rule,
            history=len(self._record.columns) if self._record else 0,
            flaky=self._set_aside(),
            steady=count,
            steady_enough=steady.enough if steady and count else None,
            could_miss=[self._miss(self._inquiry.rows[metric.name]) for metric in tested],
            detail="",
        )
        bounds = [self._single_moves(m)[2] for m in tested if m.kind == "latency" and m in self._comparison.deciding]
        single = _share(float(np.median(bounds[0]))) if bounds and len(bounds[0]) else None
        never = bool(steady and steady.has_never_flipped)
        return replace(basis, detail=words.basis(basis, self._inquiry.rows, never, single))

    def _miss(self, row: Delta) -> Miss:
        assert row.test
        size = row.test.detectable
        if size is not None and row.test.method == "mcnemar_mid_p":
            by_chance = 2 * min(row.improved or 0, row.regressed or 0)
            size = min(1.0, breaks_that_show(by_chance) / row.pairs)
        elif size is None and not _rests_on_few(row):
            size = 0.0  # The cases do not vary, so any fall in five of them shows.
        elif size is None and row.test.drift:
            size = row.test.drift
        if size is not None and row.metric in (each.name for each in self._comparison.deciding):
            size = max(size, min(len(self._inquiry.pairs(self._flaky)), _MOST_FLAKY_SET_ASIDE) / row.pairs)
        floors = (floor.gap for floor in self._inquiry.summary.noise_floor if floor.metric == row.metric)
        if size is not None and row.test.scale == "difference":
            size = max([size, *floors])
        return Miss(row.metric, size if size is not None and math.isfinite(size) else None, row.test.scale)


def _rests_on_few(row: Delta) -> bool:
    """Too few clusters, or cases, for any signal."""
    assert row.test
    return (row.test.clusters or row.pairs) < MIN_CHANGED


def _worsening(metric: Metric, change: float) -> float:
    return -change if metric.direction == "higher" else change


def _share(logarithm: float) -> float:
    return math.expm1(min(logarithm, 700))
