"""rundelta compare."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from rundelta.cli.output import POLICY_FAILED, WENT_WRONG, open_in_browser, remark, shares_one_stream, write, write_json

if TYPE_CHECKING:
    from rundelta.cli.offline import Outcome

_EXAMPLES = """\b
Examples:
  rundelta compare run-41.ndjson run-42.ndjson
  rundelta compare main/results.json results.json --key question --open
  rundelta compare results.jsonl
  rundelta compare main:results.jsonl results.jsonl --history nightly/
  ./run-evals | rundelta compare baseline.csv -
  rundelta compare results.csv --split model
  rundelta compare a.csv b.csv --by category
  rundelta compare a.csv b.csv --markdown --fail-on worse
  rundelta compare a.csv b.csv --fail-on worse --fail-on 'cost_usd>+10%' --junit gate.xml

\b
Policies:
  worse            quality, or a benchmark's timing, fell beyond noise,
                   or the runs cannot show that it did not. Start here
  regression       any case regressed, by chance or not
  flaky_worse      a flaky case passes less often; it needs trials
  significant      a quality metric regressed beyond noise
  incomparable     the runs do not measure the same thing
  regressed>5      too many cases have this status
  METRIC<0.9       the candidate's mean is past a limit
  METRIC>+10%      with a sign, its change is past a limit
  METRIC.p95>+20%  the same for a percentile, or for pass@3 or pass^3

Every policy also fails on a run that is unreadable or unfinished, and on a case that the baseline judged and the
candidate lacks, skips or has no score for.

Exit status: 0 done, 1 a policy failed, 2 anything else went wrong.
"""
_NO_PAST = (
    "{} gives no regression a past. That takes two earlier runs that have these cases, pair with these runs and are "
    "judged the same way, within 1.5 million items. Check that it is this suite's history."
)
_PATH = click.Path(path_type=Path, readable=False)


@dataclass(frozen=True)
class _Flags:
    """Every option that is no parameter of the comparison itself."""

    history: Path | None
    split: str | None
    every_case: bool
    by: str | None
    case: str | None
    as_json: bool
    as_markdown: bool
    opens: bool
    html: Path | None
    fail_on: tuple[str, ...]
    allow: tuple[str, ...]
    junit: Path | None

    @property
    def form(self) -> Literal["text", "json", "markdown"]:
        return "json" if self.as_json else "markdown" if self.as_markdown else "text"

    def check(self, first: str, second: str | None) -> None:
        if self.as_json and self.as_markdown:
            raise click.UsageError("Give --json or --markdown, not both.")
        if self.case is not None and (self.fail_on or self.by or self.opens or self.html):
            raise click.UsageError("--case prints one case. Give no --fail-on, --by, --open or --html with it.")
        if self.split and (second or self.history):
            raise click.UsageError("--split compares the systems in one file. Give no second run, and no --history.")
        if "" in (first, second):
            raise click.UsageError("Give one run or two. An empty name, as from a variable that is not set, is none.")
        if first == second == "-":
            raise click.UsageError("Standard input holds one run, so give only one of them as -.")
        if self.allow and not self.fail_on:
            raise click.UsageError("--allow loosens a policy, so it needs --fail-on.")
        if self.junit and not self.fail_on:
            raise click.UsageError("--junit writes the outcome of a gate. Add --fail-on worse, or another policy.")


@click.command(epilog=_EXAMPLES)
@click.argument("first", metavar="[BASELINE]", default="")
@click.argument("second", metavar="CANDIDATE", required=False)
@click.option("--history", type=_PATH, help="Learn noise and flakiness from a folder of runs, or a file's commits.")
@click.option("--split", metavar="FIELD", help="Compare the two systems in one file, such as its two values of model.")
@click.option("--all", "every_case", is_flag=True, help="List every case that moved or is missing, not the first 20.")
@click.option("--by", metavar="FIELD", help="Also give a slice for each value of this field.")
@click.option("--case", metavar="KEY", help="Print this one case whole, in place of the summary.")
@click.option("--json", "as_json", is_flag=True, help="Print the comparison as JSON.")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print it as Markdown, for a pull request.")
@click.option("--open", "opens", is_flag=True, help="Also write it as an offline page, and open that.")
@click.option("--html", type=_PATH, metavar="FILE", help="Also write the offline page, to this file.")
@click.option("--fail-on", multiple=True, metavar="POLICY", help="Exit with 1 if this holds. Repeatable.")
@click.option(
    "--allow",
    multiple=True,
    type=click.Choice(["removed", "skipped", "unscored", "unread_lines", "incomparable"]),
    metavar="REASON",
    help="Do not fail for removed, skipped, unscored, unread_lines or incomparable. Repeatable.",
)
@click.option("--junit", type=_PATH, metavar="FILE", help="Also write the gate as a JUnit report, to this file.")
@click.option("--key", multiple=True, metavar="FIELD", help="What identifies a case, or `position`. Repeatable.")
@click.option("--pass", "pass_field", metavar="FIELD", help="The field that says whether an item passed.")
@click.option("--pass-threshold", metavar="TRIALS", help="How many of a case's trials must pass: 8, 8/10 or 80%.")
@click.option("--cluster", metavar="FIELD", help="What says which cases belong together, or `none`.")
@click.option("--primary", metavar="METRIC", help="The metric that decides cases with no pass or fail.")
@click.option("--threshold", metavar="AMOUNT", help="How far that metric must move: 0.05 or 5%.")
@click.option("--ignore", multiple=True, metavar="FIELD", help="A field whose differences are no change. Repeatable.")
@click.option("--where", multiple=True, metavar="CONDITION", help="Only cases such as category=billing. Repeatable.")
def compare(first: str, second: str | None, **given: Any) -> int:
    """Compare two runs. Needs no daemon.

    Each is a result file, a run directory, REV:path in git, a pipe, or - for standard input. A run that is named alone
    is compared with the run before it. Every delta is candidate minus baseline.
    """
    flags = _Flags(**{each.name: given.pop(each.name) for each in fields(_Flags)})
    flags.check(first, second)

    from rundelta.cli import offline
    from rundelta.cli.scratch.index import open_scratch
    from rundelta.cli.scratch.pair import read_pair

    offline.check_policies(flags.fail_on)
    with open_scratch() as scratch:
        pair = read_pair(scratch, first if second or flags.split else None, second or first, flags.history)
        context = scratch.comparing()
        offline.check_target(context, pair.ids, flags.html, "--html")
        offline.check_target(context, pair.ids, flags.junit, "--junit")
        if flags.split:
            pair.ids = offline.two_systems(context, pair.ids[0], flags.split)
        if flags.case is not None:
            from rundelta.cli.case import print_case

            with offline.advising_flags():
                print_case(context, pair.ids, given, flags.case, flags.form)
            return 0
        outcome = offline.compare(
            context, pair, given, offline.Wanted(flags.fail_on, flags.allow, flags.by, flags.every_case)
        )
        if flags.history and (found := outcome.summary.regressions) and not any(each.past for each in found):
            pair.notes.append(_NO_PAST.format(flags.history))
        is_blocked = outcome.summary.status == "blocked"
        wants_page = (flags.opens or flags.html) and not is_blocked
        page = offline.write_page(context, pair.ids, given, flags.html) if wants_page else None

    _print(outcome, flags)
    if page:
        remark(f"Wrote {page}")
        if flags.opens:
            open_in_browser(page.absolute().as_uri())
    if outcome.gate and not outcome.gate.passed:
        return POLICY_FAILED
    return WENT_WRONG if is_blocked else 0


def _print(outcome: "Outcome", flags: _Flags) -> None:
    from rundelta.cli import offline, verdict

    gate, lines = outcome.gate, verdict.gate_lines(outcome.gate) if outcome.gate else []
    if flags.as_json:
        write_json(outcome.as_json())
    elif flags.as_markdown:
        write(outcome.as_markdown())
    else:
        from rundelta.cli import terminal

        if gate:
            terminal.print_verdict(gate.passed, lines)
        terminal.print_comparison(outcome.summary, outcome.origin_lines(), outcome.sections, "--all lists them")
    for line in [] if flags.form == "text" and shares_one_stream() else lines:
        remark(line)
    if gate and flags.junit:
        offline.write_file(flags.junit, verdict.gate_junit(gate, outcome.summary), "--junit")
