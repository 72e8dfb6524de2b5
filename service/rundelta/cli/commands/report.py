"""rundelta report."""

from pathlib import Path
from typing import Any

import click

from rundelta.cli.output import open_in_browser

_EXAMPLES = """\b
Examples:
  rundelta report eval/runs --open
  rundelta report nightly --output models.html --title 'Which model for triage?'
  rundelta report nightly --group-by model,prompt_version --primary accuracy
"""
_PATH = click.Path(path_type=Path, readable=False)


@click.command(epilog=_EXAMPLES)
@click.argument("folder", metavar="DIR", type=_PATH)
@click.option(
    "--output", type=_PATH, help="A folder for index.html, or a file ending in .html.  [default: DIR/comparison-report]"
)
@click.option("--title", metavar="TEXT", help="The report's title.  [default: Model Comparison]")
@click.option("--overview", metavar="TEXT", help="A paragraph for the top of the report.")
@click.option(
    "--group-by", metavar="FIELDS", help="Metadata fields, or run, config, suite, folder.  [default: what varies]"
)
@click.option("--primary", metavar="METRIC", help="The metric behind the order, the frontier and the badges.")
@click.option("--key", multiple=True, metavar="FIELD", help="What identifies a case, or `position`. Repeatable.")
@click.option("--pass", "pass_field", metavar="FIELD", help="The field that says whether an item passed.")
@click.option("--state", type=_PATH, metavar="DIR", help="The daemon's state folder, for sections written to /notes.")
@click.option("--no-notes", is_flag=True, help="Work out every section of the analysis from the numbers.")
@click.option("--open", "opens", is_flag=True, help="Open the report in a browser.")
def report(folder: Path, output: Path | None, state: Path | None, no_notes: bool, opens: bool, **asked: Any) -> int:
    """Compare all the runs in a folder: print the figures, and write one offline page.

    DIR is searched at any depth for result files and run directories. They are only read. Needs no daemon.
    """
    if state and no_notes:
        raise click.UsageError("Give --state or --no-notes, not both.")

    from rundelta.cli import report_file

    notes = None if no_notes else report_file.find_notes(state)
    page = report_file.write_report(folder, output, notes, {name: value for name, value in asked.items() if value})
    if opens:
        open_in_browser(page.absolute().as_uri())
    return 0
