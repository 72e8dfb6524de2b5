"""The groups of cases that moved differently from the rest, or else how the regressions are spread."""

from dataclasses import dataclass, field

import numpy as np

from rundelta.analysis.explain.sample import Sample, by_result, draw, some_of
from rundelta.analysis.explain.search import Search
from rundelta.analysis.explain.traits import FEWEST_CASES, Term, Traits
from rundelta.analysis.pair.comparison import BASELINE, CANDIDATE, SIDES, Comparison, PairStatus, Subset
from rundelta.analysis.pair.movement import Move
from rundelta.meaning.explain.describing import Describer, describers, is_given, may_describe
from rundelta.model.columns.column import Indices, differs
from rundelta.replies.explanation import RegressionSpread

# How many regressed, fixed and other cases are searched.
_SEARCHED = (5000, 2500, 7500)
# Texts cost far more than columns. Past `_ALWAYS_READ` cases, they are read only if a few of them show something.
_ALWAYS_READ = 50_000
_PROBED = (200, 50, 200)
_STAMPS_TRIED = 10
_MOST_LEADS = 60
_MOST_LOSSES, _MOST_GAINS = 4, 2
# Fewer could all lie in one half of the cases, and still not be told from chance.
_FEWEST_TO_TELL = 10


@dataclass(frozen=True)
class Found:
    terms: tuple[Term, ...]
    p_adjusted: float
    is_loss: bool


@dataclass(frozen=True)
class Patterns:
    found: list[Found] = field(default_factory=list)
    spread: RegressionSpread | None = None


def describes_cases(comparison: Comparison, name: str) -> bool:
    """Whether a field was given, and is the same in both runs. A few edits may pass, if results did not move there."""

    def find() -> bool:
        if not is_given(comparison, name) or _is_stamped_anew(comparison, name):
            return False
        if not (edited := comparison.changes.of(name)).any():
            return True
        if np.count_nonzero(edited) / len(edited) > 0.01:
            return False
        moved = np.isin(comparison.statuses(), (PairStatus.REGRESSED, PairStatus.FIXED, PairStatus.UNSCORED))
        return bool(np.count_nonzero(edited & moved) <= 0.05 * np.count_nonzero(moved))

    return comparison.remember(("describes", name), find)


def _is_stamped_anew(comparison: Comparison, name: str) -> bool:
    """In a long run, a few pairs show that of a timestamp. Nothing else needs its whole columns."""

    def find() -> bool:
        pairs = some_of(np.flatnonzero(comparison.pairing.shared()), _STAMPS_TRIED)
        sides = (comparison.runs[side].table.column_at(name, comparison.positions(side, pairs)) for side in SIDES)
        return int(differs(*sides).sum()) == _STAMPS_TRIED

    is_text = all(run.profile.types.get(name) == "text" for run in comparison.runs)
    is_worth_it = len(comparison) > _ALWAYS_READ and name in comparison.ignored and not comparison.has_trials
    return is_text and is_worth_it and comparison.remember(("stamped anew", name), find)


def find_patterns(comparison: Comparison, group: Subset, clusters: Indices | None = None) -> Patterns:
    """`clusters` numbers, for each pair, the cases that are known to belong together. Others are inferred here."""
    kinds = by_result(comparison, group)
    regressions = len(kinds[0])
    too_few = RegressionSpread("too_few") if regressions else None
    if not comparison.can_judge or not sum(map(len, kinds)):
        return Patterns()
    sample = draw(comparison, kinds, _SEARCHED)
    if max(np.count_nonzero(sample.harm > 0), np.count_nonzero(sample.harm < 0)) < FEWEST_CASES:
        return Patterns(spread=too_few)
    usable = [each for each in describers(comparison) if _is_of_the_case(comparison, each.field)]
    traits = Traits(comparison, sample.pairs)
    if clusters is not None:
        traits.add_grouping("their cluster", clusters[sample.pairs], is_unit=True)
    unread = traits.add_columns(usable)
    probe = _probe(comparison, kinds, unread) if sum(map(len, kinds)) > _ALWAYS_READ else None
    is_read = probe is None or bool(probe.losses(1) or probe.is_uneven or probe.clustered_by or probe.gains(1))
    if is_read:
        traits.add_texts(unread)
    search = Search(sample, traits)
    losses = search.losses(_MOST_LOSSES)
    found = [Found(each.terms, each.p_adjusted, each.is_loss) for each in (*losses, *search.gains(_MOST_GAINS))]
    if losses or not regressions:
        return Patterns(found)
    if search.clustered_by:
        return Patterns(found, RegressionSpread("clustered", search.clustered_by))
    if regressions < _FEWEST_TO_TELL:
        return Patterns(found, too_few)
    if search.is_uneven:
        return Patterns(found, RegressionSpread("unclear"))
    if lead := _lead(comparison, sample, traits, {each.field for each in usable}):
        return Patterns(found, RegressionSpread("unclear", lead))
    if probe and probe.has_traits and not is_read:
        return Patterns(found, RegressionSpread("sampled"))
    return Patterns(found, RegressionSpread("even" if search.has_traits else "undescribed"))


def _lead(comparison: Comparison, sample: Sample, searched: Traits, used: set[str]) -> str | None:
    """What regressions go with, though it can make no pattern. "Spread evenly" would be false, and hide it."""
    sides = [Traits(comparison, sample.pairs, side) for side in (BASELINE, CANDIDATE)]
    changes, traits = comparison.changes, sides[BASELINE]
    leads: list[list[Describer]] = [[], []]
    for name in changes.fields[:_MOST_LEADS]:
        side = BASELINE if name in comparison.runs[BASELINE].profile.fields else CANDIDATE
        run = comparison.runs[side]
        if name in used or name not in run.profile.fields or not (describer := may_describe(comparison, run, name)):
            continue
        # One that changed in just some cases is a result. In all of them, it may only be new, gone or spelled anew.
        is_renewed = is_given(comparison, name) and (_is_stamped_anew(comparison, name) or changes.mostly_differs(name))
        if is_renewed or not _has_changed(comparison, name):
            leads[side].append(describer)
    for own, found in zip(sides, leads, strict=True):
        own.add_columns(found)
    for name, numbers in searched.numbered.items():
        traits.add_ranges("", name, numbers)
    traits.members |= sides[CANDIDATE].members
    traits.groupings = searched.groupings
    return next((group.terms[0].field for group in Search(sample, traits).losses(1)), None)


def _has_changed(comparison: Comparison, name: str) -> bool:
    """A metric's moves are known already, which spares comparing its columns."""
    if (metric := comparison.numeric_metrics.get(name)) and metric.fields == [name]:
        moves = comparison.moves(metric)
        if (moves > Move.LEVEL).any():
            return True
        if not metric.threshold.amount and (moves == Move.LEVEL).all():
            return False
    return bool(comparison.changes.of(name).any())


def _probe(comparison: Comparison, kinds: list[Indices], unread: list[Describer]) -> Search:
    few = draw(comparison, kinds, _PROBED)
    traits = Traits(comparison, few.pairs)
    traits.add_texts(unread)
    return Search(few, traits)


def _is_of_the_case(comparison: Comparison, name: str) -> bool:
    """What differs between a case's trials describes a trial."""
    if name not in comparison.changes.fields or not describes_cases(comparison, name):
        return False
    cases = comparison.cases[BASELINE]
    if cases.starts is None:
        return True
    digests = comparison.runs[BASELINE].table.column(name).digests()
    return bool((cases.reduce(np.minimum, digests) == cases.reduce(np.maximum, digests)).all())
