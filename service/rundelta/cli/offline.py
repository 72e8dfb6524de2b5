"""A comparison made with no daemon, and so with no link that leads to one."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from rundelta.analysis.gate.policies import parse_policy
from rundelta.cli.output import CommandFailed
from rundelta.cli.scratch.pair import SIDES, Pair
from rundelta.meaning.systems import systems_in
from rundelta.model.problems import Refusal, excerpt, listed
from rundelta.queries.compare.export import export
from rundelta.queries.compare.gate import GateQuery, check_gate
from rundelta.queries.compare.summary import compare_runs
from rundelta.queries.context import Context
from rundelta.queries.parameters import CompareQuery, ExportQuery
from rundelta.queries.runs.naming import find_run
from rundelta.replies.gate import Gate
from rundelta.replies.runs import RunSummary
from rundelta.replies.summary import Finding, Summary
from rundelta.replies.text import markdown

# The baseline was named, or found without the index, which knows only the folders that it was given.
_ABOUT_DECLARED_BASELINES = ("baseline_missing", "baseline_outside")
_SEE_A_ROUTE = re.compile(r': see /[^"]*$')
_AS_FLAGS = {"with key= ": "with --key ", "where=": "--where ", "fail_on=": "--fail-on ", " as 5%25": ""}


@dataclass(frozen=True)
class Outcome:
    summary: Summary
    gate: Gate | None
    pair: Pair

    def as_json(self) -> dict[str, Any]:
        """The reply of /compare, with null for each link to a daemon, and the reply of /gate as `gate`."""
        reply: dict[str, Any] = msgspec.to_builtins(self.summary)
        for finding in (*reply["regressions"], *reply["fixes"]):
            finding["trace_url"] = finding["trace_url"] or None
        for side in filter(reply.get, SIDES):
            reply[side] |= {"url": None, "commit": msgspec.to_builtins(self.pair.commits.get(side))}
        return reply | {"gate": msgspec.to_builtins(self.gate), "notes": self.pair.notes}

    def origin_lines(self, quoted: Callable[[str], str] = str, plain: Callable[[str], str] = str) -> list[str]:
        commits = [
            f"The {side} is from commit {commit.short} of {commit.date.astimezone():%Y-%m-%d}: "
            + quoted(excerpt(commit.subject, 100))
            for side, commit in self.pair.commits.items()
        ]
        return [*commits, *map(plain, self.pair.notes)]

    def as_markdown(self) -> str:
        heading, rest = markdown.as_markdown(self.summary, with_links=False).split("\n\n", 1)
        text = "\n\n".join([heading, *self.origin_lines(markdown.code, markdown.prose), rest])
        if self.gate is None:
            return text
        policies = ", ".join(map(markdown.code, self.gate.policies))
        lines = [f"### Gate {'passed' if self.gate.passed else 'failed'}", "", f"Fails on: {policies}"]
        if self.gate.reasons:
            lines += ["", *(f"- `{reason.code}`: {markdown.prose(reason.detail)}" for reason in self.gate.reasons)]
        return text + "\n" + "\n".join(lines) + "\n"

    def gate_lines(self) -> list[str]:
        if self.gate is None:
            return []
        heading = f"Gate {'passed' if self.gate.passed else 'failed'} (--fail-on {', '.join(self.gate.policies)})"
        return [heading, *(f"  {reason.code}: {reason.detail}" for reason in self.gate.reasons)]


def check_policies(policies: tuple[str, ...]) -> None:
    """A misspelt policy should not cost the wait for two large runs. Only the runs can say what a comma means."""
    for policy in policies:
        if "," not in policy:
            parse_policy(policy.strip())


def two_systems(context: Context, run_id: str, field: str) -> tuple[str, str]:
    run = find_run(context, run_id)
    with context.service.index.snapshot() as snapshot:
        systems = systems_in(context.table(snapshot, run), field)
    if len(systems) != 2:
        found = (
            f"{len(systems)} values of {field}: {listed(systems, 10)}"
            if systems
            else f"no {field}, and no column for each"
        )
        advice = f"Name two runs, as in '{run.file_name}#{field}={next(iter(systems), 'a')}', or use `rundelta report`."
        raise CommandFailed(f"--split needs two systems, and {run.file_name} has {found}. {advice}")
    return run.only(((field, systems[0]),)).id, run.only(((field, systems[1]),)).id


def compare(
    context: Context,
    pair: Pair,
    settings: Mapping[str, Any],
    policies: tuple[str, ...],
    allow: tuple[Any, ...],
) -> Outcome:
    with advising_flags():
        summary = context.retrying(lambda: compare_runs(context, *pair.ids, CompareQuery(**settings)))
        query = GateQuery(**settings, fail_on=policies, allow=allow)
        gate = context.retrying(lambda: check_gate(context, *pair.ids, query)) if policies else None
    return Outcome(_without_links(summary), gate, pair)


def write_page(context: Context, ids: tuple[str, str], settings: Mapping[str, Any], path: Path | None) -> Path:
    """With no path, it goes to a new temporary file that only its owner can read."""
    runs = filter(None, map(context.service.index.get, ids))
    if path and path.exists() and any(path.samefile(run.location) for run in runs):
        raise CommandFailed(f"{path} is one of the runs. Give --html another file.")
    query = ExportQuery(**settings, format="html")
    with closing(context.retrying(lambda: export(context, *ids, query)).pieces) as pieces:
        page = b"".join(pieces)
    try:
        if path is None:
            descriptor, name = tempfile.mkstemp(prefix="rundelta-", suffix=".html")
            os.close(descriptor)
            path = Path(name)
        path.write_bytes(page)
    except OSError as error:
        raise CommandFailed(f"Cannot write {path or 'the page'}: {error.strerror}. Give --html another file.") from None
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
    if '"' not in next_step:  # In quotes is a case's key, which must stay as it is.
        next_step = _in_flags(next_step)
    return replace(
        summary,
        next_step=_SEE_A_ROUTE.sub(": --open shows them.", next_step),
        regressions=list(map(_unlinked_finding, summary.regressions)),
        fixes=list(map(_unlinked_finding, summary.fixes)),
        baseline=summary.baseline and _unlinked_run(summary.baseline),
        candidate=summary.candidate and _unlinked_run(summary.candidate),
        compare_url=None,
    )


def _unlinked_finding(finding: Finding) -> Finding:
    return replace(finding, trace_url="") if finding.trace_url.startswith("/") else finding


def _unlinked_run(run: RunSummary) -> RunSummary:
    return replace(run, url="", problems=[each for each in run.problems if each.code not in _ABOUT_DECLARED_BASELINES])
