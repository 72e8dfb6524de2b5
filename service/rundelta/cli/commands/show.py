"""rundelta show."""

import click

from rundelta.cli.options import url_option
from rundelta.cli.output import open_in_browser, write, write_json

_EXAMPLES = """\b
Examples:
  rundelta show "run 42"
  rundelta show the latest --open
  rundelta show compare 41 and 42 --markdown
"""
_WAIT_SECONDS = 60


@click.command(epilog=_EXAMPLES)
@click.argument("words", nargs=-1, required=True)
@click.option("--open", "opens", is_flag=True, help="Also open it in the browser.")
@click.option("--json", "as_json", is_flag=True, help="Print the daemon's reply as JSON.")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print the comparison as Markdown.")
@url_option
def show(words: tuple[str, ...], opens: bool, as_json: bool, as_markdown: bool, url: str | None) -> None:
    """Have a daemon show a run, and print its comparison.

    WORDS are a run's number or name, "the latest", or "compare 41 and 42". An open viewer switches to it.
    """
    if as_json and as_markdown:
        raise click.UsageError("Give --json or --markdown, not both.")

    from rundelta.cli import terminal
    from rundelta.cli.client import Client, segment
    from rundelta.replies.summary import Shown, Summary
    from rundelta.replies.text import markdown

    client = Client(url)
    with terminal.progress_bars() as progress:
        progress.add_task("Waiting for the daemon", total=None)
        reply = client.post("/show", {"text": " ".join(words)}, wait=_WAIT_SECONDS)
    shown = client.typed(reply, Shown)
    if shown.run is None or shown.url is None:
        raise click.ClickException(f"{client.url} showed no run. Check --url.")
    if as_json:
        write_json(reply)
    elif as_markdown:
        summary = shown.comparison or client.typed(client.get(f"/compare/{segment(shown.run.id)}"), Summary)
        write(markdown.as_markdown(summary))
    elif shown.comparison:
        terminal.print_comparison(shown.comparison)
    else:
        terminal.print_run(shown.run)
    if opens:
        open_in_browser(shown.url)
