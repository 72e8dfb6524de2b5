"""The one pass over the items: which cases count, and how many went each way."""

from dataclasses import dataclass, replace

import numpy as np

from rundelta.analysis.pair.comparison import SIDES, Comparison, Subset
from rundelta.meaning.labels.classes import Classes, spellings_in
from rundelta.meaning.outcomes import Outcome
from rundelta.meaning.roles.labels import representatives
from rundelta.model.columns.column import Digests, Flags, Indices, mixed
from rundelta.replies.labels import LeftOut
from rundelta.stats.classification import Tally

# The codes of predictions that name no class follow those of the classes.
OUTSIDE, MISSING = range(2)


@dataclass(frozen=True)
class Counted:
    tally: Tally
    left_out: LeftOut
    against_verdict: int
    golds: list[str]  # Every spelling, in either run.
    predictions: list[list[str]]  # For each run.


def count_cases(comparison: Comparison, classes: Classes, group: Subset) -> Counted | None:
    """None if no case has one gold label, and ran in both runs."""
    count = len(classes.names)
    codes = {label: code for code, label in enumerate(classes.names)}
    # Sums of these tell apart cases that went differently, whatever the order of their trials.
    tokens = mixed(np.arange(3 * (count + 2), dtype=np.uint64)).reshape(3, -1)
    ways: Digests = np.zeros(len(comparison), np.uint64)
    ran, labelled, against = np.ones(len(comparison), np.bool_), np.ones(len(comparison), np.bool_), []
    ends, predicted, golds, predictions = [], [], [], []
    for side in SIDES:
        run, cases = comparison.runs[side], comparison.cases[side]
        wanted, given = spellings_in(run, classes.gold), spellings_in(run, classes.predicted)
        golds += wanted.texts
        predictions.append(given.texts)
        gold, has_run = wanted.coded(codes), run.outcomes() < Outcome.ERRORED
        predicted.append(np.where(has_run, given.coded(codes | {"": count + MISSING}, count + OUTSIDE), -1))
        ways += comparison.by_pair(side, cases.reduce(np.add, tokens[side].take(predicted[side]) * has_run), 0)
        ran &= comparison.any_item(side, has_run)
        ends.append(comparison.by_pair(side, cases.reduce(np.maximum, gold), -1))
        labelled &= ends[-1] >= 0
        if cases.starts is not None:
            ends.append(comparison.by_pair(side, cases.reduce(np.minimum, np.where(gold < 0, count, gold)), -1))
        if run.verdict_fields and not run.roles.matched:
            is_judged = (run.outcomes() <= Outcome.PASSED) & (gold >= 0)
            against.append(comparison.any_item(side, is_judged & (run.outcomes() != (predicted[side] == gold))))

    chosen: Flags = np.zeros(len(comparison), np.bool_)
    chosen[group] = comparison.pairing.shared()[group]
    stages = [chosen, chosen & ran, chosen & ran & labelled]
    stages.append(stages[-1] & np.logical_and.reduce([each == ends[0] for each in ends[1:]]))
    pairs = np.flatnonzero(stages[-1])
    if not len(pairs):
        return None
    firsts, places = representatives(ways[pairs] + tokens[2].take(ends[0][pairs]))
    tally = _tally(comparison, count, pairs[firsts], np.bincount(places), ends[0][pairs[firsts]], predicted)
    if (clusters := comparison.clusters()) is not None:
        tally = replace(tally, clustered=(clusters[pairs], places))
    left_out = LeftOut(*(-np.diff(list(map(np.count_nonzero, stages)))).tolist())
    disagreeing = int(np.count_nonzero(np.logical_or.reduce(against)[pairs])) if against else 0
    return Counted(tally, left_out, disagreeing, list(dict.fromkeys(golds)), predictions)


def _tally(
    comparison: Comparison, count: int, pairs: Indices, sizes: Indices, gold: Indices, predicted: list[Indices]
) -> Tally:
    """From one pair of each kind."""
    width, kinds = count + 2, np.arange(len(pairs))
    cells, weights = [], []
    for side in SIDES:
        cases, chosen = comparison.cases[side], comparison.pairing.case(side, pairs)
        trials = cases.sizes[chosen]
        starts = chosen if cases.starts is None else cases.starts[chosen]
        items = cases.items[np.repeat(starts - np.cumsum(trials) + trials, trials) + np.arange(trials.sum())]
        labels = predicted[side][items]
        owners = np.repeat(kinds, trials)[labels >= 0]
        cells.append(owners * width + labels[labels >= 0])
        weights.append(1 / np.bincount(owners)[owners])
    entries, places = np.unique(np.concatenate([*cells, kinds * width + gold]), return_inverse=True)
    by_side = np.split(places, np.cumsum(list(map(len, cells))))
    shares = [np.bincount(by_side[side], weights[side], len(entries)) for side in SIDES]
    return Tally(count, sizes, gold, entries // width, entries % width, np.array(shares))
