"""rundelta runs."""

import click

from rundelta.cli.options import url_option
from rundelta.cli.output import write, write_json

_EXAMPLES = """\b
Examples:
  rundelta runs
  rundelta runs --suite nightly --limit 5
  rundelta runs sonnet --json
"""
_WAIT_SECONDS = 2


@click.command(epilog=_EXAMPLES)
@click.argument("text", required=False)
@click.option("--suite", metavar="SUITE", help="Only this suite, by name or id.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, metavar="N", help="How many.  [default: 20]")
@click.option("--json", "as_json", is_flag=True, help="Print the daemon's reply as JSON.")
@url_option
def runs(text: str | None, suite: str | None, limit: int, as_json: bool, url: str | None) -> None:
    """List a daemon's runs, newest first.

    With TEXT, only those that have it in their path, suite or view file's metadata.
    """
    from rundelta.cli.client import Client
    from rundelta.cli.terminal import print_runs
    from rundelta.replies.runs import RunPage

    client = Client(url)
    reply = client.get("/runs", q=text, suite=suite, limit=limit, wait=_WAIT_SECONDS)
    page = client.typed(reply, RunPage)
    if as_json:
        write_json(reply)
    elif page.runs:
        print_runs(page)
    else:
        write("No run matches.\n" if text or suite else "No runs yet. Write one into a folder that is watched.\n")
