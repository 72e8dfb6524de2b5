"""rundelta compare."""

from pathlib import Path
from typing import Any

import click

from rundelta.cli.output import POLICY_FAILED, WENT_WRONG, open_in_browser, remark, write, write_json

_EXAMPLES = """\b
Examples:
  rundelta compare run-41.ndjson run-42.ndjson
  rundelta compare main/results.json results.json --key question --open
  rundelta compare results.jsonl
  rundelta compare main:results.jsonl results.jsonl --history nightly/
  ./run-evals | rundelta compare baseline.csv -
  rundelta compare results.csv --split model
  rundelta compare a.csv b.csv --markdown --fail-on regression
  rundelta compare a.csv b.csv --fail-on 'pass_rate<0.9' --fail-on 'cost_usd>+10%'

\b
Policies:
  regression     any case regressed
  flaky_worse    a flaky case passes less often
  significant    a quality metric regressed beyond noise
  incomparable   the runs do not measure the same thing
  METRIC<0.9     the candidate's mean is past a limit
  METRIC>+10%    with a sign, its change is past a limit

Every policy also fails on a run that is unreadable or unfinished, and on a case that lost its score.

Exit status: 0 done, 1 a policy failed, 2 anything else went wrong.
"""
_NO_PAST = (
    "{} gives no regression a past. That takes two earlier runs that have these cases, pair with these runs and are "
    "judged the same way, within 1.5 million items. Check that it is this suite's history."
)
_PATH = click.Path(path_type=Path, readable=False)


@click.command(epilog=_EXAMPLES)
@click.argument("first", metavar="[BASELINE]", default="")
@click.argument("second", metavar="CANDIDATE", required=False)
@click.option("--history", type=_PATH, help="Learn noise and flakiness from a folder of runs, or a file's commits.")
@click.option("--split", metavar="FIELD", help="Compare the two systems in one file, such as its two values of model.")
@click.option("--case", metavar="KEY", help="Print this one case whole, in place of the summary.")
@click.option("--json", "as_json", is_flag=True, help="Print the comparison as JSON.")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print it as Markdown, for a pull request.")
@click.option("--open", "opens", is_flag=True, help="Also write it as an offline page, and open that.")
@click.option("--html", type=_PATH, metavar="FILE", help="Also write the offline page, to this file.")
@click.option("--fail-on", multiple=True, metavar="POLICY", help="Exit with 1 if this holds. Repeatable.")
@click.option(
    "--allow",
    multiple=True,
    type=click.Choice(["unscored", "removed", "unread_lines"]),
    help="Do not fail for lost scores, for lacking most cases, or for what could not be read.",
)
@click.option("--key", multiple=True, metavar="FIELD", help="What identifies a case, or `position`. Repeatable.")
@click.option("--pass", "pass_field", metavar="FIELD", help="The field that says whether an item passed.")
@click.option("--primary", metavar="METRIC", help="The metric that decides cases with no pass or fail.")
@click.option("--threshold", metavar="AMOUNT", help="How far that metric must move: 0.05 or 5%.")
@click.option("--ignore", multiple=True, metavar="FIELD", help="A field whose differences are no change. Repeatable.")
@click.option("--where", multiple=True, metavar="CONDITION", help="Only cases such as category=billing. Repeatable.")
def compare(
    first: str,
    second: str | None,
    history: Path | None,
    as_json: bool,
    as_markdown: bool,
    opens: bool,
    html: Path | None,
    **settings: Any,
) -> int:
    """Compare two runs. Needs no daemon.

    Each is a result file, a run directory, REV:path in git, a pipe, or - for standard input. A run that is named alone
    is compared with the run before it. Every delta is candidate minus baseline.
    """
    if as_json and as_markdown:
        raise click.UsageError("Give --json or --markdown, not both.")
    fail_on, allow = settings.pop("fail_on"), settings.pop("allow")
    split, case = settings.pop("split"), settings.pop("case")
    if case is not None and (fail_on or opens or html):
        raise click.UsageError("--case prints one case. Give no --fail-on, --open or --html with it.")
    if split and (second or history):
        raise click.UsageError("--split compares the systems in one file. Give no second run, and no --history.")
    if "" in (first, second):
        raise click.UsageError("Give one run or two. An empty name, as from a variable that is not set, is none.")
    if first == second == "-":
        raise click.UsageError("Standard input holds one run, so give only one of them as -.")
    if allow and not fail_on:
        raise click.UsageError("--allow loosens a policy, so it needs --fail-on.")

    from rundelta.cli import offline, terminal
    from rundelta.cli.scratch.index import open_scratch
    from rundelta.cli.scratch.pair import read_pair

    offline.check_policies(fail_on)
    with open_scratch() as scratch:
        pair = read_pair(scratch, first if second or split else None, second or first, history)
        context = scratch.comparing()
        if split:
            pair.ids = offline.two_systems(context, pair.ids[0], split)
        if case is not None:
            from rundelta.cli.case import print_case

            with offline.advising_flags():
                print_case(
                    context, pair.ids, settings, case, "json" if as_json else "markdown" if as_markdown else "text"
                )
            return 0
        outcome = offline.compare(context, pair, settings, fail_on, allow)
        if history and (found := outcome.summary.regressions) and not any(each.past for each in found):
            pair.notes.append(_NO_PAST.format(history))
        is_blocked = outcome.summary.status == "blocked"
        page = offline.write_page(context, pair.ids, settings, html) if (opens or html) and not is_blocked else None

    if as_json:
        write_json(outcome.as_json())
    elif as_markdown:
        write(outcome.as_markdown())
    else:
        terminal.print_comparison(outcome.summary, outcome.origin_lines())
    for line in outcome.gate_lines():
        remark(line)
    if page:
        remark(f"Wrote {page}")
        if opens:
            open_in_browser(page.absolute().as_uri())
    if outcome.gate and not outcome.gate.passed:
        return POLICY_FAILED
    return WENT_WRONG if is_blocked else 0
