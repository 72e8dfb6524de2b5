"""Looks among every trait, and every two, for the groups that moved further one way than the rest."""

import math
from bisect import insort
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from rundelta.analysis.explain.sample import Sample
from rundelta.analysis.explain.traits import FEWEST_CASES, FEWEST_CLUSTERS, Grouping, Term, Traits
from rundelta.model.columns.column import Digests, Flags, Floats, Indices
from rundelta.stats import subgroups
from rundelta.stats.significance import ALPHA

# The share of the error that each kind of group may spend: one trait, one word, two traits, two with a word.
# Words are so many that in one pool they would drown the rest.
_SHARES = np.array([0.4, 0.15, 0.35, 0.1])
# Losses get most of the error, since they are what a reader came for.
_LOSS_SHARE = 0.8
# Pairs are made of the strongest traits, but the correction counts every pair that there is.
_SEEDS, _PARTNERS = 20, 150
_TESTED = 12
# A strength is never further than this below the -log p that it stands for.
_SLACK = 4.0
_NARROWER = math.log(0.005)
_MOVED_TOO = math.log(0.001)
_STILL_THERE = math.log(0.01)
_CLEAR_Z = 4.5
# A group that passed the first test is likelier to pass the second by chance. Set by simulating flaky groups.
_HEAD_START = 3


@dataclass(frozen=True)
class Group:
    terms: tuple[Term, ...]
    members: Flags
    p_adjusted: float
    is_loss: bool


class _Event:
    """Something that befell some of the open cases. Only a case whose stratum has any can be held to have escaped."""

    def __init__(self, happened: Flags, strata: Indices, among: Flags) -> None:
        self.happened = happened & among
        self._strata = strata
        counts = np.bincount(strata[self.happened], minlength=strata.max() + 1)
        self._kept = np.flatnonzero(counts)
        self.at_risk: Flags = among & (counts > 0)[strata]
        self._events = counts[self._kept].astype(np.float64)
        self._totals = self._sizes(self.at_risk)

    def _sizes(self, members: Flags) -> Floats:
        sizes = np.bincount(self._strata[members & self.at_risk], minlength=self._strata.max() + 1)
        return sizes[self._kept].astype(np.float64)

    def within(self, among: Flags) -> "_Event":
        return _Event(self.happened, self._strata, self.at_risk & among)

    def strengths(self, groups: Digests) -> Floats:
        def count(flags: Flags) -> Floats:
            counts: Floats = np.bitwise_count(groups & _packed(flags)).sum(axis=1, dtype=np.float64)
            return counts

        sizes = np.stack([count(self.at_risk & (self._strata == stratum)) for stratum in self._kept], axis=1)
        return subgroups.strengths(sizes, count(self.happened), self._totals, self._events)

    def log_p(self, members: Flags) -> float:
        hits = int(np.count_nonzero(members & self.happened))
        return subgroups.log_tail(self._sizes(members), hits, self._totals, self._events)

    def likeness(self, grouping: Grouping) -> tuple[float, float]:
        expected = (self._events / self._totals)[np.searchsorted(self._kept, self._strata[self.at_risk])]
        return subgroups.likeness(self.happened[self.at_risk] - expected, grouping.clusters[self.at_risk])


@dataclass(frozen=True)
class _Candidate:
    traits: tuple[int, ...]
    members: Flags
    event: _Event
    log_p: float
    penalty: float  # The log of Bonferroni's factor.
    discounted_for: str | None = None  # The grouping that cost it most.

    @property
    def rank(self) -> tuple[float, int, tuple[int, ...]]:
        return round(self.log_p + self.penalty, 6), len(self.traits), self.traits


class Search:
    """After `losses`, `is_uneven` and `clustered_by` say why a group that stood out was not taken."""

    def __init__(self, sample: Sample, traits: Traits) -> None:
        self._sample, self._groupings = sample, traits.groupings
        self._clusterings = [] if traits.are_independent else traits.groupings
        # Of traits with the same cases, the plainest stands for all.
        distinct: dict[bytes, Term] = {}
        size = -(-len(sample.pairs) // 64) * 8
        for term, flags in sorted(traits.members.items(), key=lambda member: _plainness(member[0])):
            distinct.setdefault(np.packbits(flags).tobytes().ljust(size, b"\0"), term)
        self._terms = list(distinct.values())
        self._members = [traits.members[term] for term in self._terms]
        self._bits = np.frombuffer(b"".join(distinct), np.uint64).reshape(len(distinct), size // 8)
        self._is_word = np.array([term.facet == "words" for term in self._terms], np.bool_)
        words, others = int(self._is_word.sum()), int((~self._is_word).sum())
        sizes = np.array([others, words, math.comb(others, 2), math.comb(words, 2) + words * others])
        self._penalties = np.log(np.maximum(sizes, 1) * (_SHARES[sizes > 0].sum() or 1) / _SHARES)
        self._open = np.ones(len(sample.pairs), np.bool_)
        self.has_traits, self.is_uneven = bool(self._terms), False
        self.clustered_by: str | None = None

    def losses(self, most: int) -> list[Group]:
        found = self._groups(1, most)
        if not found and (harmed := self._sample.harm > 0).any():
            event = _Event(harmed, self._sample.strata, self._open)
            alike = (grouping.name for grouping in self._groupings if _are_bunched(event, grouping))
            self.clustered_by = next(alike, self.clustered_by)
            if len(np.unique(self._sample.harm)) > 3 and self._terms:
                # A group whose scores began apart from the rest has nothing like it to be held against.
                unstratified = _Event(harmed, np.zeros_like(self._sample.strata), self._open)
                self.is_uneven |= any(self._candidates(unstratified, 0))
        return found

    def gains(self, most: int) -> list[Group]:
        return self._groups(-1, most)

    def _groups(self, sign: int, most: int) -> list[Group]:
        """Each one's cases are set aside, so the next must stand out among those that are left."""
        found: list[Group] = []
        while self._terms and len(found) < most and (group := self._best(sign)):
            found.append(group)
            self._open = self._open & ~group.members
        return found

    def _best(self, sign: int) -> Group | None:
        moves = sign * self._sample.harm
        sizes = moves[self._open & (moves > 0)]
        if len(sizes) < FEWEST_CASES:
            return None
        # Where cases move by degrees, a group may move no oftener than the rest, and yet further.
        cuts = np.unique(np.quantile(sizes, (0, 0.5, 0.8), method="lower"))
        share = _LOSS_SHARE if sign > 0 else 1 - _LOSS_SHARE
        penalty = math.log(len(cuts) / share)
        events = (_Event(moves >= cut, self._sample.strata, self._open) for cut in cuts)
        candidates = [each for event in events for each in self._candidates(event, penalty)]
        tries = _HEAD_START * len({each.traits for each in candidates}) / share
        moved = _Event(moves > 0, self._sample.strata, self._open)
        alone = {each.traits[0] for each in candidates if len(each.traits) == 1}
        candidates = [each for each in candidates if not self._is_part_of_more(each, alone, moved)]
        for candidate in self._best_first(candidates):
            inside = candidate.members & self._open
            if 2 * np.count_nonzero(inside) < np.count_nonzero(candidate.members):
                continue  # It is mostly a group that was already found.
            if not self._open.all() and self._mean(moves, candidate.members) <= self._mean(moves, ~candidate.members):
                continue  # It stands out only beside those that are left, and its figures would say the opposite.
            p_share = math.exp(min(candidate.log_p + candidate.penalty, 0))
            # By ranks alone, a steady group seems to fall further than a noisy one that fell as far.
            p_net = tries * max(
                subgroups.p_of_rise(each, self._sample.weights, inside, self._open & ~inside)
                for each in (moves, sign * self._sample.amounts)
            )
            if max(p_share, p_net) < ALPHA:
                terms = tuple(self._terms[trait] for trait in candidate.traits)
                return Group(terms, candidate.members, max(p_share, p_net, 1e-300), sign > 0)
            if sign > 0:
                self.is_uneven = True
                self.clustered_by = self.clustered_by or (candidate.discounted_for if p_share >= ALPHA else None)
        return None

    def _mean(self, moves: Floats, among: Flags) -> float:
        return float(np.average(moves[among], weights=self._sample.weights[among])) if among.any() else 0.0

    def _is_part_of_more(self, candidate: _Candidate, alone: set[int], moved: _Event) -> bool:
        """Whether one of its two traits is a finding by itself, whose other cases moved too."""
        wider = alone.intersection(candidate.traits) if len(candidate.traits) > 1 else ()
        others = moved.within(~candidate.members) if wider else moved
        return bool(others.happened.any()) and any(others.log_p(self._members[trait]) < _MOVED_TOO for trait in wider)

    def _best_first(self, candidates: list[_Candidate]) -> Iterator[_Candidate]:
        """After allowing for clusters. That never helps a group, so the weak ones mostly need not be looked at."""
        waiting: list[_Candidate] = []
        for candidate in sorted(candidates, key=attrgetter("rank")):
            while waiting and waiting[0].rank <= candidate.rank:
                yield waiting.pop(0)
            insort(waiting, self._allowing_for_clusters(candidate), key=attrgetter("rank"))
        yield from waiting

    def _candidates(self, event: _Event, penalty: float) -> Iterator[_Candidate]:
        """The groups with more than their share of the event, after the correction."""
        alone = event.strengths(self._bits)
        kinds = self._is_word.astype(np.int64)
        ranked = np.argsort(np.round(self._penalties[kinds] - alone, 6), kind="stable")
        ranked = ranked[alone[ranked] > 0][:_PARTNERS]
        one, other = (ranked[places] for places in np.triu_indices(min(_SEEDS, len(ranked)), 1, len(ranked)))
        first, second = (np.concatenate([np.arange(len(alone)), each]) for each in (one, other))
        strengths = np.concatenate([alone, event.strengths(self._bits[one] & self._bits[other])])
        kinds = np.concatenate([kinds, 2 + (kinds[one] | kinds[other])])
        for kind, own_penalty in enumerate((self._penalties + penalty).tolist()):
            needed = own_penalty - math.log(ALPHA)
            places = np.flatnonzero((kinds == kind) & (strengths > needed - _SLACK))
            for place in places[np.argsort(-strengths[places].round(6), kind="stable")[:_TESTED]].tolist():
                traits = tuple(sorted({int(first[place]), int(second[place])}))
                members = self._members[traits[0]] & self._members[traits[-1]]
                log_p = event.log_p(members)
                # Each of two conditions must earn its place, by telling apart the cases that meet the other.
                parents = (self._members[trait] for trait in traits if len(traits) > 1)
                if -log_p > needed and all(event.within(each).log_p(members) < _NARROWER for each in parents):
                    yield _Candidate(traits, members, event, log_p, own_penalty)

    def _allowing_for_clusters(self, candidate: _Candidate) -> _Candidate:
        """Cases that break together count as fewer, and no group may rest on one cluster."""
        event, worst, cause = candidate.event, candidate.log_p, None
        inside, happened = candidate.members[event.at_risk], event.happened[event.at_risk]
        is_incidental = any(self._terms[trait].facet in ("words", "length") for trait in candidate.traits)
        for grouping in self._clusterings:
            clusters = grouping.clusters[event.at_risk]
            is_a_category = grouping.count < 2 * FEWEST_CLUSTERS or np.ptp(clusters[inside]) == 0
            if is_a_category and not (grouping.is_unit or is_incidental):
                continue
            if subgroups.excess_within(inside, happened, clusters) > _CLEAR_Z:
                continue
            log_p = candidate.log_p / subgroups.design_effect(inside, event.likeness(grouping)[0], clusters)
            # That factor takes the group's own effect for likeness, and so is too harsh on one of whole clusters.
            log_p = min(log_p, subgroups.log_tail_by_cluster(inside, happened, clusters) + math.log(2))
            heaviest = np.bincount(clusters[inside & happened]).argmax()
            if event.within(grouping.clusters != heaviest).log_p(candidate.members) > _STILL_THERE:
                log_p = 0
            if log_p > worst:
                worst, cause = log_p, grouping.name
        return replace(candidate, log_p=worst, discounted_for=cause)


def _are_bunched(event: _Event, grouping: Grouping) -> bool:
    fullest = np.bincount(grouping.clusters[event.happened]).max()
    return bool(fullest >= FEWEST_CASES) and event.likeness(grouping)[1] > _CLEAR_Z


def _plainness(term: Term) -> tuple[int, bool, int, Term]:
    facet = ("", "plain", "tags", "parts", "length", "words").index(term.facet)
    return facet, term.operator != "=", -len(term.value) if term.facet == "words" else 0, term


def _packed(flags: Flags) -> Digests:
    packed = np.zeros(-(-len(flags) // 64) * 8, np.uint8)
    packed[: -(-len(flags) // 8)] = np.packbits(flags)
    return packed.view(np.uint64)
