"""The summary of a comparison: everything a reader needs, in one reply."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from msgspec.structs import replace

from rundelta.analysis.pair import findings
from rundelta.analysis.pair.comparison import Comparison, PairStatus
from rundelta.analysis.pair.deltas import above_noise, count_statuses
from rundelta.analysis.pair.losses import result_counts
from rundelta.analysis.pair.reliability import reliability
from rundelta.analysis.pair.tradeoff import read_tradeoff
from rundelta.analysis.pair.warnings import case_cautions, key_cautions, metadata_cautions, one_of_each, run_cautions
from rundelta.meaning.configuration import metadata_changes
from rundelta.meaning.figures import Figures, figures
from rundelta.model.columns.column import Indices
from rundelta.model.problems import counted
from rundelta.queries.compare.explanation import with_explanation
from rundelta.queries.compare.labels import with_labels, with_noted_scores
from rundelta.queries.compare.opening import AUTO, OpenComparison, open_comparison
from rundelta.queries.context import Context
from rundelta.queries.parameters import CompareQuery
from rundelta.queries.runs.descriptions import describe_run
from rundelta.queries.suites.earlier import Earlier
from rundelta.queries.suites.history import earlier_runs, recent_trend, usual_noise
from rundelta.replies.deltas import Counts, Reliability
from rundelta.replies.runs import RunSummary
from rundelta.replies.summary import (
    ONLY_WARN,
    Attribution,
    Blocker,
    Caution,
    Finding,
    MetadataChange,
    PairingInfo,
    Summary,
    WorstCase,
)
from rundelta.replies.text import sentences
from rundelta.replies.text.explanation import pattern_sentence
from rundelta.replies.text.next_step import next_step

_METADATA_LISTED = 50


@dataclass(frozen=True)
class _FromCases:
    """The costly part of a summary, which depends on nothing but the runs' items and settings."""

    counts: Counts
    pairing: PairingInfo
    never_scored: int
    cautions: list[Caution]
    regressions: list[Finding]
    fixes: list[Finding]
    attribution: Attribution
    worst: list[WorstCase]
    reliability: list[Reliability]


def compare_runs(context: Context, baseline: str, candidate: str, query: CompareQuery) -> Summary:
    """Compare two runs.

    A comparison that is `blocked` is still a 200, with one next step.
    """
    with open_comparison(context, baseline, candidate, query) as opened:
        return with_noted_scores(opened, summarise(opened))


def compare_with_baseline(context: Context, candidate: str, query: CompareQuery) -> Summary:
    """Compare a run with its baseline.

    That is the run its view file names, else its suite's pinned baseline, else the suite's last sound run.
    """
    return compare_runs(context, AUTO, candidate, query)


def summarise(opened: OpenComparison, earlier: Earlier | None = None, listed: int | None = findings.LISTED) -> Summary:
    """`listed` is how many regressions and fixes to give, or None for all."""
    context, snapshot = opened.context, opened.snapshot
    joint, own = opened.comparison, {}
    if joint is not None:
        if opened.baseline:
            opened.deltas()  # These leave each metric's spread in the cache, where the figures find it.
        own = {run.id: figures(joint, reading) for run, reading in zip(opened.runs, joint.runs, strict=True)}
    candidate = describe_run(context, snapshot, opened.candidate, own.get(opened.candidate.id))
    baseline = describe_run(context, snapshot, run, own.get(run.id)) if (run := opened.baseline) else None
    about = partial(Summary, complete=opened.complete, suite=candidate.suite)
    if blocker := opened.blocker:
        return about(
            status="blocked",
            note=blocker.detail,
            blocker=Blocker(blocker.code, blocker.detail),
            assessment="Nothing was compared.",
            next_step=blocker.next_step,
            baseline=baseline,
            candidate=candidate,
        )
    if baseline is None:
        assert joint is not None
        passing = "" if candidate.pass_rate is None else f", and {candidate.pass_rate:.1%} of its scored cases pass"
        return about(
            status="baseline_created",
            note=f"{candidate.name} is the first usable run of its suite, so there is nothing to compare it with.",
            assessment=f"{candidate.name} has {counted(candidate.items, 'item')}{passing}.",
            next_step="Run again after your change, and ask for the new run.",
            failing=_linked(opened, findings.failures(joint, opened.group)),
            baseline=candidate,
            candidate=None,
        )
    return _compared(opened, earlier or earlier_runs(opened), baseline, candidate, own, listed)


def _compared(
    opened: OpenComparison,
    earlier: Earlier,
    baseline: RunSummary,
    candidate: RunSummary,
    own: dict[str, Figures],
    listed: int | None,
) -> Summary:
    comparison = opened.compared()
    floors, noise = usual_noise(opened, earlier)
    rows = above_noise(opened.deltas(), noise)
    name = ("summary", comparison.awaiting, opened.conditions, earlier.identity, listed)
    found = comparison.remember(name, lambda: _from_cases(opened, earlier, listed))
    changes = [c for c in metadata_changes(baseline.metadata, candidate.metadata) if _describes_runs(comparison, c[0])]
    about_runs = [*_run_cautions(opened, found.counts), *key_cautions(comparison.key)]
    warnings = one_of_each([*about_runs, *found.cautions, *metadata_cautions(changes)])
    summary = Summary(
        status="compared",
        complete=opened.complete,
        comparable=all(warning.code in ONLY_WARN for warning in warnings),
        note=" ".join([sentences.note(warnings, found.pairing), *_remarks(opened)]),
        warnings=warnings,
        assessment="",
        next_step="",
        counts=found.counts,
        regressions=_linked(opened, found.regressions),
        fixes=_linked(opened, found.fixes),
        deltas=rows,
        reliability=found.reliability,
        tradeoff=read_tradeoff(comparison, opened.group, rows) if opened.may_test else None,
        attribution=found.attribution,
        worst=found.worst,
        metadata_diff=[MetadataChange(*change) for change in changes[:_METADATA_LISTED]],
        noise_floor=floors,
        trend=recent_trend(opened, earlier, own),
        pairing=found.pairing,
        suite=candidate.suite,
        baseline=baseline,
        candidate=candidate,
        compare_url=opened.context.links.compare(*opened.runs, opened.kept),
    )
    summary = with_labels(opened, with_explanation(opened, summary))
    assessment = sentences.assessment(summary, comparison.can_judge, found.never_scored, bool(opened.conditions))
    assessment = f"{assessment} {pattern_sentence(summary)}".strip()
    return replace(summary, assessment=assessment, next_step=next_step(summary, comparison.can_judge))


def _flips(
    opened: OpenComparison, status: PairStatus, listed: int | None, earlier: Earlier | None = None
) -> tuple[Indices, list[Finding]]:
    """With `earlier` runs, those that had been steady come first, and the flaky last."""
    comparison = opened.compared()
    pairs = findings.pairs_of(comparison, comparison.statuses() == status, opened.group)
    pasts = earlier.pasts(pairs) if earlier else None
    ranks = pasts.is_flaky.astype(np.int32) - pasts.is_steady if pasts else None
    places, found = findings.flips(comparison, status, pairs, ranks, listed)
    if pasts:
        found = [replace(each, past=pasts.describe(place)) for place, each in zip(places, found, strict=True)]
    return pairs[places], found


def _from_cases(opened: OpenComparison, earlier: Earlier, listed: int | None) -> _FromCases:
    comparison, group = opened.compared(), opened.group
    regressed, regressions = _flips(opened, PairStatus.REGRESSED, listed, earlier)
    fixed, fixes = _flips(opened, PairStatus.FIXED, listed)
    keys = [finding.dataset_item_id for finding in regressions + fixes]
    compared, one_sided, neither = result_counts(comparison, group)
    key, paired = list(comparison.key.fields), compared + one_sided + neither
    cluster = comparison.clustering.label if comparison.clustering else None
    return _FromCases(
        counts=count_statuses(comparison.statuses()[group]),
        pairing=PairingInfo("key" if key else "position", key, comparison.key.reason, paired, compared, cluster),
        never_scored=neither,
        cautions=case_cautions(comparison, group),
        regressions=regressions,
        fixes=fixes,
        attribution=findings.attribute(comparison, group, np.concatenate([regressed, fixed]), keys),
        worst=findings.worst_cases(comparison, group),
        reliability=reliability(comparison, group),
    )


def _describes_runs(comparison: Comparison, field: str) -> bool:
    """A field that is constant in one run and varies in the other differs pair by pair instead."""
    return field not in comparison.changes.fields or comparison.changes.is_metadata(field)


def _linked(opened: OpenComparison, found: list[Finding]) -> list[Finding]:
    link = partial(opened.context.links.case, *opened.runs, settings=opened.kept)
    return [replace(finding, trace_url=finding.trace_url or link(finding.dataset_item_id)) for finding in found]


def _remarks(opened: OpenComparison) -> list[str]:
    """A verdict that we made ourselves, and settings that could have chosen another key or direction."""
    problems = (problem for run in opened.runs for problem in run.view.problems)
    files = dict.fromkeys(problem.file for problem in problems if problem.code == "bad_setting")
    matched = dict.fromkeys(run.roles.matched for run in opened.compared().runs if run.roles.matched)
    return [f"A case passes if {guess} equals {gold}." for gold, guess in matched] + [
        f"Some of {file} could not be used: see the run's problems." for file in files
    ]


def _run_cautions(opened: OpenComparison, counts: Counts) -> Iterator[Caution]:
    baseline, candidate = opened.runs
    before, after = opened.compared().runs
    yield from run_cautions(baseline, before) if baseline.id != candidate.id else ()
    yield from run_cautions(candidate, after)
    if counts.pending and baseline.state == candidate.state == "ready":
        yield Caution("unfinished", f"A run is still growing, and lacks {counted(counts.pending, 'case')} so far.")
    suites = [run.declared.suite or run.hints.suite for run in opened.runs]
    if all(suites) and suites[0] != suites[1]:
        yield Caution("different_dataset", f'The suite differs: "{suites[0]}" and "{suites[1]}".')
    for name in ("pass_field", "pass_threshold"):
        old, new = (getattr(run.declared, name) for run in opened.runs)
        if old and new and old != new and not (opened.query.pass_field or getattr(opened.query, name)):
            yield Caution("different_criteria", f'The runs declare different passing criteria, "{old}" and "{new}".')
