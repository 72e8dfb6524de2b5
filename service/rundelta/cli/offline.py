"""A comparison made with no daemon, and so with no link that leads to one.

What only a flag calls for is imported where it is used, since imports are most of a small comparison's time.
"""

import os
import re
import shlex
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from rundelta.analysis.pair.comparison import PairStatus
from rundelta.analysis.pair.deltas import Noise
from rundelta.analysis.pair.findings import LISTED
from rundelta.cli.output import CommandFailed
from rundelta.cli.scratch.pair import SIDES, Pair
from rundelta.meaning.systems import systems_in
from rundelta.model.problems import Refusal, excerpt, listed
from rundelta.queries.compare.opening import OpenComparison, open_comparison
from rundelta.queries.compare.summary import summarise
from rundelta.queries.context import Context
from rundelta.queries.parameters import CompareQuery, ExportQuery
from rundelta.queries.runs.naming import find_run
from rundelta.queries.suites.history import earlier_runs
from rundelta.replies.gate import Gate
from rundelta.replies.runs import RunSummary
from rundelta.replies.summary import Finding, Summary
from rundelta.replies.text import markdown
from rundelta.replies.text.metric_sections import slice_section
from rundelta.replies.text.sections import Section

# The baseline was named, or found without the index, which knows only the folders that it was given.
_ABOUT_DECLARED_BASELINES = ("baseline_missing", "baseline_outside")
_SEE_A_ROUTE = re.compile(r': see /[^"]*$')
_SLICES_LISTED = 50
# The statuses that a reader must act on, beside the regressions and fixes.
_UNLISTED = (PairStatus.FLAKY, PairStatus.UNSCORED, PairStatus.REMOVED, PairStatus.ADDED, PairStatus.PENDING)
_AS_FLAGS = {
    "pass_threshold": "--pass-threshold",
    "with key= ": "with --key ",
    "where=": "--where ",
    "fail_on=": "--fail-on ",
    " as 5%25": "",
}


@dataclass(frozen=True)
class Wanted:
    """What to work out beside the summary."""

    policies: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()
    by: str | None = None
    every_case: bool = False


@dataclass(frozen=True)
class Outcome:
    summary: Summary
    pair: Pair
    gate: Gate | None = None
    sections: list[Section] = field(default_factory=list)
    more: dict[str, Any] = field(default_factory=dict)  # The same as those sections, for JSON.

    def as_json(self) -> dict[str, Any]:
        """The reply of /compare, with null for each link to a daemon, and the reply of /gate as `gate`."""
        reply: dict[str, Any] = msgspec.to_builtins(self.summary)
        for finding in (*reply["regressions"], *reply["fixes"]):
            finding["trace_url"] = finding["trace_url"] or None
        for side in filter(reply.get, SIDES):
            reply[side] |= {"url": None, "commit": msgspec.to_builtins(self.pair.commits.get(side))}
        extra: dict[str, Any] = msgspec.to_builtins({"gate": self.gate, "notes": self.pair.notes, **self.more})
        return reply | extra

    def origin_lines(self, quoted: Callable[[str], str] = str, plain: Callable[[str], str] = str) -> list[str]:
        commits = [
            f"The {side} is from commit {commit.short} of {commit.date.astimezone():%Y-%m-%d}: "
            + quoted(excerpt(commit.subject, 100))
            for side, commit in self.pair.commits.items()
        ]
        return [*commits, *map(plain, self.pair.notes)]

    def as_markdown(self) -> str:
        heading, rest = markdown.as_markdown(self.summary, False, self.sections).split("\n\n", 1)
        text = "\n\n".join([heading, *self.origin_lines(markdown.code, markdown.prose), rest])
        if not self.gate:
            return text
        from rundelta.cli.verdict import gate_markdown

        return gate_markdown(self.gate) + text


def check_policies(policies: tuple[str, ...]) -> None:
    """A misspelt policy should not cost the wait for two large runs. Only the runs can say what a comma means."""
    for policy in policies:
        if "," not in policy:
            from rundelta.analysis.gate.policies import parse_policy

            parse_policy(policy.strip())


def two_systems(context: Context, run_id: str, split: str) -> tuple[str, str]:
    run = find_run(context, run_id)
    with context.service.index.snapshot() as snapshot:
        systems = systems_in(context.table(snapshot, run), split)
    if len(systems) != 2:
        found = (
            f"{len(systems)} values of {split}: {listed(systems, 10)}"
            if systems
            else f"no {split}, and no column for each"
        )
        advice = f"Name two runs, as in '{run.file_name}#{split}={next(iter(systems), 'a')}', or use `rundelta report`."
        raise CommandFailed(f"--split needs two systems, and {run.file_name} has {found}. {advice}")
    return run.only(((split, systems[0]),)).id, run.only(((split, systems[1]),)).id


def compare(context: Context, pair: Pair, settings: Mapping[str, Any], wanted: Wanted) -> Outcome:
    def answer() -> Outcome:
        with open_comparison(context, *pair.ids, CompareQuery(**settings)) as opened:
            return _outcome(opened, pair, wanted)

    with advising_flags():
        return context.retrying(answer)


def _outcome(opened: OpenComparison, pair: Pair, wanted: Wanted) -> Outcome:
    earlier, most = earlier_runs(opened), None if wanted.every_case else LISTED
    summary = summarise(opened, earlier, most)
    gate = None
    if wanted.policies:
        from rundelta.queries.compare.gate import judge

        gate = judge(opened, earlier, summary, wanted.policies, wanted.allowed, most, allow_as="--allow ")
    outcome = Outcome(_without_links(summary), pair, gate)
    if summary.status != "compared":
        return outcome
    comparison = opened.compared()
    if wanted.by:
        from rundelta.queries.compare.deltas import sliced

        page = slice(None if wanted.every_case else _SLICES_LISTED)
        by, total, slices = sliced(opened, wanted.by, Noise(drifts=earlier.drifts()), page)
        lead = next((metric.name for metric in (*comparison.deciding, *comparison.metrics.values())), None)
        outcome.sections.append(slice_section(by, total, slices, lead))
        outcome.more.update(by=by, slices=slices)
    if wanted.every_case:
        from rundelta.analysis.pages.selection import Selection, select

        pairs = select(comparison, Selection(conditions=opened.conditions))
        statuses = comparison.statuses()[pairs]
        keys = {each.name.lower(): comparison.key_texts(pairs[statuses == each]) for each in _UNLISTED}
        for status, found in keys.items():
            title, rows = f"{status.capitalize()} ({len(found):,})", [[key] for key in found]
            outcome.sections.extend([Section(title, ["Case"], rows, quoted=["Case"])] if found else [])
        outcome.more.update(cases=keys)
    return outcome


def check_target(context: Context, ids: tuple[str, str], path: Path | None, flag: str) -> None:
    runs = filter(None, (context.service.index.get(each) for each in ids))
    if path and path.exists() and any(path.samefile(run.location) for run in runs):
        raise CommandFailed(f"{path} is one of the runs. Give {flag} another file.")


def write_file(path: Path, content: bytes, flag: str) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise CommandFailed(f"Cannot write {path}: {error.strerror}. Give {flag} another file.") from None


def write_page(context: Context, ids: tuple[str, str], settings: Mapping[str, Any], path: Path | None) -> Path:
    """With no path, it goes to a new temporary file that only its owner can read."""
    from rundelta.queries.compare.export import export

    query = ExportQuery(**settings, format="html")
    with closing(context.retrying(lambda: export(context, *ids, query)).pieces) as pieces:
        page = b"".join(pieces)
    if path is None:
        descriptor, name = tempfile.mkstemp(prefix="rundelta-", suffix=".html")
        os.close(descriptor)
        path = Path(name)
    write_file(path, page, "--html")
    return path


@contextmanager
def advising_flags() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise CommandFailed(f"{refusal.detail} {_in_flags(refusal.next_step)}") from None


def _in_flags(advice: str) -> str:
    """Advice is worded for a URL's parameters."""
    for parameter, flag in _AS_FLAGS.items():
        advice = advice.replace(parameter, flag)
    return advice


def _without_links(summary: Summary) -> Summary:
    """With no base URL, our own links are the ones that begin with a slash. An item's own trace link stays."""
    next_step = summary.next_step
    for finding in (*summary.regressions, *summary.fixes):
        if finding.trace_url.startswith("/") and next_step.endswith(link := f": {finding.trace_url}"):
            next_step = next_step.removesuffix(link) + "."
    if summary.patterns and summary.patterns[0].label in next_step:  # A run's own text must stay as it is.
        flags = " ".join(f"--where {shlex.quote(condition)}" for condition in summary.patterns[0].where)
        next_step = f"{next_step.rpartition(': see /')[0]}: add {flags}"
    elif '"' not in next_step:  # So must a case's key, which is in quotes.
        next_step = _in_flags(next_step)
    return replace(
        summary,
        next_step=_SEE_A_ROUTE.sub(": --open shows them.", next_step),
        regressions=list(map(_unlinked_finding, summary.regressions)),
        fixes=list(map(_unlinked_finding, summary.fixes)),
        patterns=[replace(each, url=None) for each in summary.patterns],
        failure_groups=[replace(each, url=None) for each in summary.failure_groups],
        baseline=summary.baseline and _unlinked_run(summary.baseline),
        candidate=summary.candidate and _unlinked_run(summary.candidate),
        compare_url=None,
    )


def _unlinked_finding(finding: Finding) -> Finding:
    return replace(finding, trace_url="") if finding.trace_url.startswith("/") else finding


def _unlinked_run(run: RunSummary) -> RunSummary:
    return replace(run, url="", problems=[each for each in run.problems if each.code not in _ABOUT_DECLARED_BASELINES])
