"""The summary of a comparison: everything a reader needs, in one reply."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from rundelta.analysis.pair import findings
from rundelta.analysis.pair.comparison import Comparison, PairStatus
from rundelta.analysis.pair.deltas import above_noise, count_statuses, delta_rows
from rundelta.analysis.pair.movement import Move
from rundelta.analysis.pair.tradeoff import read_tradeoff
from rundelta.analysis.pair.warnings import case_cautions, metadata_cautions, metadata_changes
from rundelta.meaning.problems import guess_cautions, value_cautions
from rundelta.model.problems import counted
from rundelta.queries.compare.opening import Matchup, open_matchup
from rundelta.queries.context import Context
from rundelta.queries.parameters import CompareQuery
from rundelta.queries.runs.descriptions import describe_run
from rundelta.queries.suites.history import noise_floor, recent_trend
from rundelta.replies.deltas import Counts, Delta
from rundelta.replies.runs import RunSummary
from rundelta.replies.summary import (
    ONLY_WARN,
    Attribution,
    Blocker,
    Caution,
    Finding,
    NoiseFloor,
    PairingInfo,
    Summary,
    WorstCase,
)
from rundelta.replies.text import sentences

_METADATA_LISTED = 50
_TREND_METRICS = 12


@dataclass(frozen=True)
class _FromCases:
    """The costly part of a summary, which depends on nothing but the two runs' items and settings."""

    counts: Counts
    paired: int
    never_scored: int
    cautions: list[Caution]
    regressions: list[Finding]
    fixes: list[Finding]
    attribution: Attribution
    worst: list[WorstCase]


def compare_runs(context: Context, baseline: str, candidate: str, query: CompareQuery) -> Summary:
    with open_matchup(context, baseline, candidate, query) as matchup:
        return summarise(matchup)


def summarise(matchup: Matchup) -> Summary:
    context, snapshot = matchup.context, matchup.snapshot
    candidate = describe_run(context, snapshot, matchup.candidate)
    baseline = describe_run(context, snapshot, matchup.baseline) if matchup.baseline else None
    if matchup.blocker or matchup.comparison is None:
        assert matchup.blocker
        return Summary(
            status="blocked",
            complete=matchup.complete,
            note=matchup.blocker.detail,
            blocker=Blocker(matchup.blocker.code, matchup.blocker.detail),
            assessment="Nothing was compared.",
            next_step=matchup.blocker.next_step,
            suite=candidate.suite,
            baseline=baseline,
            candidate=candidate,
        )
    if baseline is None:
        return _first_run(matchup, matchup.comparison, candidate)
    return _compared(matchup, matchup.comparison, baseline, candidate)


def _first_run(matchup: Matchup, comparison: Comparison, run: RunSummary) -> Summary:
    passing = "" if run.pass_rate is None else f", and {run.pass_rate:.1%} of its scored cases pass"
    return Summary(
        status="baseline_created",
        complete=matchup.complete,
        note=f"{run.name} is the first usable run of its suite, so there is nothing to compare it with.",
        assessment=f"{run.name} has {counted(run.items, 'item')}{passing}.",
        next_step="Run again after your change, and ask for the new run.",
        failing=_linked(matchup, findings.failures(comparison, matchup.group)),
        suite=run.suite,
        baseline=run,
        candidate=None,
    )


def _compared(matchup: Matchup, comparison: Comparison, baseline: RunSummary, candidate: RunSummary) -> Summary:
    rows, floors = deltas_above_noise(matchup)
    found = comparison.remember(
        ("summary", comparison.awaiting, matchup.conditions), lambda: _from_cases(matchup, comparison)
    )
    changes = [
        c for c in metadata_changes(baseline.metadata, candidate.metadata) if _describes_runs(comparison, c.field)
    ]
    warnings = _one_of_each([*_run_cautions(matchup, found.counts), *found.cautions, *metadata_cautions(changes)])
    gaps = {floor.metric: floor.gap for floor in floors}
    charted = [row.metric for row in rows[:_TREND_METRICS]]
    summary = Summary(
        status="compared",
        complete=matchup.complete,
        comparable=all(warning.code in ONLY_WARN for warning in warnings),
        note=" ".join([sentences.note(warnings, found.paired), *_unused_settings(matchup)]),
        warnings=warnings,
        assessment="",
        next_step="",
        counts=found.counts,
        regressions=_linked(matchup, found.regressions),
        fixes=_linked(matchup, found.fixes),
        deltas=rows,
        tradeoff=read_tradeoff(comparison, matchup.group, rows, gaps) if matchup.may_test else None,
        attribution=found.attribution,
        worst=found.worst,
        metadata_diff=changes[:_METADATA_LISTED],
        noise_floor=floors,
        trend=recent_trend(matchup.context, matchup.snapshot, matchup.candidate, charted),
        pairing=PairingInfo(
            "key" if comparison.key.fields else "position",
            list(comparison.key.fields),
            comparison.key.reason,
            found.paired,
        ),
        suite=candidate.suite,
        baseline=baseline,
        candidate=candidate,
        compare_url=matchup.context.links.compare(*matchup.runs, matchup.kept),
    )
    assessment = sentences.assessment(summary, comparison.can_judge, found.never_scored, bool(matchup.conditions))
    return replace(summary, assessment=assessment, next_step=sentences.next_step(summary, comparison.can_judge))


def deltas_above_noise(matchup: Matchup) -> tuple[list[Delta], list[NoiseFloor]]:
    comparison = matchup.compared()
    rows = comparison.remember(
        ("deltas", matchup.conditions), lambda: delta_rows(comparison, [matchup.group], matchup.may_test)[0]
    )
    floors = [
        f for f in noise_floor(matchup.context, matchup.snapshot, *matchup.runs) if f.metric in comparison.measures
    ]
    return above_noise(rows, {floor.metric: floor.gap for floor in floors}), floors


def _from_cases(matchup: Matchup, comparison: Comparison) -> _FromCases:
    group = matchup.group
    regressed, regressions = findings.flips(comparison, PairStatus.REGRESSED, group)
    fixed, fixes = findings.flips(comparison, PairStatus.FIXED, group)
    keys = [finding.dataset_item_id for finding in regressions + fixes]
    unscored = (comparison.result_moves() == Move.NEITHER_SCORED) & comparison.pairing.shared()
    return _FromCases(
        counts=count_statuses(comparison.statuses()[group]),
        paired=int(np.count_nonzero(comparison.pairing.shared()[group])),
        never_scored=int(np.count_nonzero(unscored[group])) if comparison.deciding else 0,
        cautions=[*case_cautions(comparison, group), *value_cautions(comparison.sides)],
        regressions=regressions,
        fixes=fixes,
        attribution=findings.attribute(comparison, group, np.concatenate([regressed, fixed]), keys),
        worst=findings.worst_cases(comparison, group),
    )


def _describes_runs(comparison: Comparison, field: str) -> bool:
    """A field that is constant in one run and varies in the other differs pair by pair instead."""
    return field not in comparison.changes.fields or comparison.changes.is_metadata(field)


def _linked(matchup: Matchup, found: list[Finding]) -> list[Finding]:
    links, kept = matchup.context.links, matchup.kept
    return [
        f if f.trace_url else replace(f, trace_url=links.case(*matchup.runs, f.dataset_item_id, kept)) for f in found
    ]


def _unused_settings(matchup: Matchup) -> list[str]:
    """What such a file says could have chosen another baseline, key or direction."""
    problems = (problem for run in matchup.runs for problem in run.view.problems)
    files = dict.fromkeys(each.file for each in problems if each.code in ("bad_settings_file", "bad_setting"))
    return [f"Some of {file} could not be used: see the run's problems." for file in files]


def _run_cautions(matchup: Matchup, counts: Counts) -> Iterator[Caution]:
    baseline, candidate = matchup.runs
    for run in {run.id: run for run in matchup.runs}.values():
        if run.state != "ready":
            yield Caution(
                "unfinished", f"{run.name} is {'still being indexed' if run.state == 'indexing' else 'unfinished'}."
            )
        if run.revision and run.revision.unread:
            yield Caution("unread_lines", f"{counted(run.revision.unread, 'line')} of {run.name} could not be read.")
        yield from guess_cautions(run)
    if counts.pending and baseline.state == candidate.state == "ready":
        yield Caution("unfinished", f"A run is still growing, and lacks {counted(counts.pending, 'case')} so far.")
    suites = [run.declared.suite or run.hints.suite for run in matchup.runs]
    if all(suites) and suites[0] != suites[1]:
        yield Caution("different_dataset", f'The suite differs: "{suites[0]}" and "{suites[1]}".')
    for name in ("pass_field", "pass_threshold"):
        before, after = (getattr(run.declared, name) for run in matchup.runs)
        if before and after and before != after and not matchup.query.pass_field:
            detail = (
                f'The runs declare different passing criteria, "{before}" and "{after}"; the second is used for both.'
            )
            yield Caution("different_criteria", detail)


def _one_of_each(cautions: list[Caution]) -> list[Caution]:
    details: dict[str, list[Caution]] = {}
    for caution in cautions:
        details.setdefault(caution.code, []).append(caution)
    return [Caution(same[0].code, " ".join(each.detail for each in same[:3])) for same in details.values()]
