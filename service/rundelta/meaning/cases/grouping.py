"""Groups a run's items into cases, and pairs two runs' cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median, mode, multimode
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from rundelta.meaning.reading import RunReading
from rundelta.model.columns.column import Digests, Flags, Floats, Indices, combined, locate, mixed
from rundelta.model.columns.numbers import Numbers
from rundelta.model.columns.ordering import are_new, in_order
from rundelta.model.metrics import PASSES, Metric, PassRule
from rundelta.model.parallel import gathered
from rundelta.stats.trials import pass_at


@dataclass(frozen=True)
class Cases:
    """Cases are numbered in the order of their keys' digests, so no result depends on the order of a file."""

    digests: Digests
    items: Indices  # Every item's position, case by case, and in file order within a case.
    starts: Indices | None  # Where each case begins in `items`. None if each case is one item.
    unkeyed: int  # Items with no value in the key. Each is a case that pairs with nothing.

    def __len__(self) -> int:
        return len(self.digests)

    @property
    def first(self) -> Indices:
        return self.items if self.starts is None else self.items[self.starts]

    @property
    def sizes(self) -> Indices:
        return np.ones(len(self), np.int32) if self.starts is None else np.diff(self.starts, append=len(self.items))

    def items_of(self, case: int) -> Indices:
        if self.starts is None:
            return self.items[case : case + 1]
        return self.items[self.starts[case] : self.starts[case + 1] if case + 1 < len(self) else None]

    def reduce(self, how: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        ordered = gathered(values, self.items)
        return ordered if self.starts is None else how.reduceat(ordered, self.starts)

    def count(self, flags: Flags) -> Indices:
        return self.reduce(np.add, flags.astype(np.int32))

    def mean(self, values: Floats) -> Floats:
        """Over the trials that have a value; NaN if none has."""
        if self.starts is None:
            return gathered(values, self.items)
        known = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            means: Floats = self.reduce(np.add, np.where(known, values, 0.0)) / self.count(known)
        # Equal trials must give exactly their value, which their sum over their count may not.
        lowest = self.reduce(np.fmin, values)
        return np.where(lowest == self.reduce(np.fmax, values), lowest, means)


def key_digests(run: RunReading, key: Sequence[str]) -> Digests:
    """With no key, the position stands in for one."""
    if not key:
        return np.arange(1, run.table.count + 1, dtype=np.uint64)
    return combined([run.table.column(field).digests() for field in key])


def group_cases(run: RunReading, key: tuple[str, ...]) -> Cases:
    return run.memo.get(("cases", run.table.identity, key), lambda: _group(run, key))


def _group(run: RunReading, key: tuple[str, ...]) -> Cases:
    digests = key_digests(run, key)
    unkeyed = np.flatnonzero(digests == 0)
    if len(unkeyed):
        digests = digests.copy()
        salt = np.uint64(xxh3_64_intdigest(repr(run.table.identity).encode()))
        digests[unkeyed] = mixed(unkeyed.astype(np.uint64) ^ salt)
    ordered, order = in_order(digests)
    is_new = are_new(ordered)
    if is_new.all():
        return Cases(ordered, order, None, len(unkeyed))
    starts = np.flatnonzero(is_new).astype(np.int32)
    return Cases(ordered[is_new], order, starts, len(unkeyed))


@dataclass(frozen=True)
class Pairing:
    """For each pair, its case in each run, or -1. The baseline's cases come first, under their own numbers."""

    baseline_cases: int
    candidate: Indices
    is_level: bool = False  # Both runs have the same cases, and so number them alike.

    def __len__(self) -> int:
        return len(self.candidate)

    def case(self, side: int, pairs: Indices) -> Indices:
        return self.candidate[pairs] if side else np.where(pairs < self.baseline_cases, pairs, -1)

    def has(self, side: int) -> Flags:
        if side and not self.is_level:
            return self.candidate >= 0
        return self.align(0, np.ones(self.baseline_cases, np.bool_), False)

    def shared(self) -> Flags:
        return self.has(0) & self.has(1)

    def align(self, side: int, by_case: NDArray[Any], absent: Any) -> NDArray[Any]:
        """One side's values for each pair."""
        if not side or self.is_level:
            extra = len(self) - self.baseline_cases
            return np.concatenate([by_case, np.full(extra, absent, by_case.dtype)]) if extra else by_case
        if not len(by_case):
            return np.full(len(self), absent, by_case.dtype)
        aligned = gathered(by_case, self.candidate)
        aligned[self.candidate < 0] = absent
        return aligned


def pair_cases(baseline: RunReading, candidate: RunReading, key: tuple[str, ...]) -> Pairing:
    name = ("pairing", baseline.table.identity, candidate.table.identity, key)
    return baseline.memo.get(name, lambda: _pair(group_cases(baseline, key), group_cases(candidate, key)))


def partners(baseline: RunReading, candidate: RunReading, key: tuple[str, ...]) -> Indices:
    """For each of the baseline's items, the candidate's item of the same case, or -1. For runs without trials.

    Two runs are mostly in much the same order, so going by the baseline's keeps to the processor's cache.
    """

    def find() -> Indices:
        before, after = group_cases(baseline, key), group_cases(candidate, key)
        found = np.empty(len(before), np.int32)
        found[before.items] = pair_cases(baseline, candidate, key).align(1, after.items, -1)[: len(before)]
        return found

    return baseline.memo.get(("partners", baseline.table.identity, candidate.table.identity, key), find)


def _pair(baseline: Cases, candidate: Cases) -> Pairing:
    if np.array_equal(baseline.digests, candidate.digests):
        return Pairing(len(baseline), np.arange(len(baseline), dtype=np.int32), is_level=True)
    found = locate(baseline.digests, candidate.digests)
    is_added = np.ones(len(candidate), np.bool_)
    is_added[found[found >= 0]] = False
    return Pairing(len(baseline), np.concatenate([found, np.flatnonzero(is_added).astype(np.int32)]))


def narrow_case_values(run: RunReading, cases: Cases, metric: Metric) -> Numbers:
    if cases.starts is None and (metric != PASSES or run.settings.pass_threshold is None):
        return run.narrow_values(metric)[cases.items]
    return Numbers(case_values(run, cases, metric))


def case_values(run: RunReading, cases: Cases, metric: Metric) -> Floats:
    """Each case's value, with its trials averaged unless a setting or the harness says otherwise."""
    values, threshold = run.values(metric), run.settings.pass_threshold
    if run.settings.reducer and metric.kind == "quality" and cases.starts is not None and threshold is None:
        return _reduced(cases, values, run.settings.reducer)
    if metric != PASSES or threshold is None:
        return cases.mean(values)
    rule = PassRule.parse(threshold)
    needed = rule.needed if rule.of is None else np.ceil(cases.sizes * float(rule.needed) / rule.of)
    passed, failed = cases.count(values == 1), cases.count(values == 0)
    # A case fails only if its errored trials could not have saved it.
    is_lost = (passed < needed) & (cases.sizes - failed < needed) & (failed > 0)
    return np.where(passed >= needed, 1.0, np.where(is_lost, 0.0, np.nan))


def _reduced(cases: Cases, values: Floats, reducer: str) -> Floats:
    """As a harness says that its trials combine. Those without a score have no say."""
    way, _, number = reducer.rpartition("_")
    scored, passed = cases.count(~np.isnan(values)), cases.count(values >= 1)
    if way == "at_least":
        return np.where(scored > 0, passed >= int(number), np.nan)
    if way == "pass_at":
        return pass_at(int(number), passed, scored)
    combine: Callable[[list[float]], float] = {"max": max, "median": median, "mode": mode}[reducer]  # type: ignore[assignment]
    trials = (each[~np.isnan(each)].tolist() for each in np.split(values[cases.items], np.cumsum(cases.sizes)[:-1]))
    return np.array([combine(each) if each else np.nan for each in trials])


def case_categories(run: RunReading, cases: Cases, metric: Metric) -> list[str]:
    """The category that most of each case's trials got. Those that tie are joined, and none is an empty text."""
    texts = np.array(run.table.texts(metric.field, cases.items), object)
    texts[run.void(metric)[cases.items]] = ""
    if cases.starts is None:
        return list(texts)
    return [" / ".join(sorted(multimode(filter(None, trials)))) for trials in np.split(texts, cases.starts[1:])]
