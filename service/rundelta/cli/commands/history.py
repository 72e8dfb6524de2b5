"""rundelta history."""

from pathlib import Path

import click

from rundelta.cli.output import write_json

_EXAMPLES = """\b
Examples:
  rundelta history nightly/
  rundelta history results.jsonl
  rundelta history results.jsonl --case case-017
"""


@click.command(epilog=_EXAMPLES)
@click.argument("path", type=click.Path(path_type=Path, readable=False))
@click.option("--case", "key", metavar="KEY", help="Show this case, run by run.")
@click.option("--suite", metavar="NAME", help="Which suite, if the folder holds several.")
@click.option("--json", "as_json", is_flag=True, help="Print every run, case and change as JSON.")
def history(path: Path, key: str | None, suite: str | None, as_json: bool) -> int:
    """Say what broke and when, what is only flaky, and where a metric stepped. Needs no daemon.

    PATH is a folder of runs, or a run that git tracks: its commits, then the working copy if it differs.
    """
    from rundelta.cli.history.reply import read_history
    from rundelta.cli.history.terminal import print_case, print_history

    found = read_history(path, suite, key)
    if as_json:
        write_json(found)
    elif key is None:
        print_history(found)
    else:
        print_case(found)
    return 0
