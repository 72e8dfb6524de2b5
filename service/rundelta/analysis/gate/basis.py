"""How `worse` decided, and what it could have missed."""

import math

from msgspec.structs import replace

from rundelta.analysis.gate.falls import MOST_FLAKY_SET_ASIDE
from rundelta.analysis.gate.grounds import Grounds, rests_on_few
from rundelta.analysis.gate.timings import slack_of_one
from rundelta.analysis.pair.comparison import PairStatus
from rundelta.analysis.pair.movement import Move
from rundelta.model.metrics import Metric
from rundelta.replies.deltas import Delta
from rundelta.replies.gate import Basis, Miss, Rule
from rundelta.replies.text import gate_sentences as words
from rundelta.stats.significance import breaks_that_show


def _set_aside(grounds: Grounds) -> int:
    fell = (grounds.comparison.moves(metric) == Move.WORSE for metric in grounds.comparison.deciding[:1])
    return sum(len(grounds.inquiry.pairs(each & grounds.flaky)) for each in fell)


def passing_rule(grounds: Grounds) -> Rule:
    others = grounds.inquiry.pairs((grounds.comparison.statuses() == PairStatus.REGRESSED) & ~grounds.flaky)
    if _set_aside(grounds) and not len(others):
        return "known_flaky"
    steady = next(iter(grounds.steady.values()), None)
    return "never_flipped" if steady and steady.has_never_flipped else "test"


def basis_of(grounds: Grounds, rule: Rule, tested: list[Metric]) -> Basis:
    steady = next(iter(grounds.steady.values()), None)
    count = len(grounds.inquiry.pairs(steady.cases)) if steady else 0
    basis = Basis(
        decided_by=rule,
        history=len(grounds.record.columns) if grounds.record else 0,
        flaky=_set_aside(grounds),
        steady=count,
        steady_enough=steady.enough if steady and count else None,
        could_miss=[_miss(grounds, grounds.inquiry.rows[metric.name]) for metric in tested],
        detail="",
    )
    never = bool(steady and steady.has_never_flipped)
    return replace(basis, detail=words.basis(basis, grounds.inquiry.rows, never, slack_of_one(grounds, tested)))


def _miss(grounds: Grounds, row: Delta) -> Miss:
    assert row.test
    size = row.test.detectable
    if size is not None and row.test.method == "mcnemar_mid_p":
        by_chance = 2 * min(row.improved or 0, row.regressed or 0)
        size = min(1.0, breaks_that_show(by_chance) / row.pairs)
    elif size is None and not rests_on_few(row):
        size = 0.0  # The cases do not vary, so any fall in five of them shows.
    elif size is None and row.test.drift:
        size = row.test.drift
    if size is not None and row.metric in (each.name for each in grounds.comparison.deciding):
        size = max(size, min(len(grounds.inquiry.pairs(grounds.flaky)), MOST_FLAKY_SET_ASIDE) / row.pairs)
    floors = (floor.gap for floor in grounds.inquiry.summary.noise_floor if floor.metric == row.metric)
    if size is not None and row.test.scale == "difference":
        size = max([size, *floors])
    return Miss(row.metric, size if size is not None and math.isfinite(size) else None, row.test.scale)
