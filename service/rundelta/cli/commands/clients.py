"""The commands that ask a running daemon: rundelta runs, show and mcp."""

from importlib.util import find_spec

import click

from rundelta.cli.output import CommandFailed, open_in_browser, write, write_json

_RUNS_WAIT_SECONDS = 2
_SHOW_WAIT_SECONDS = 60
_URL_HELP = "The daemon's address; also RUNDELTA_URL.  [default: http://127.0.0.1:8642]"
url_option = click.option("--url", envvar="RUNDELTA_URL", metavar="URL", help=_URL_HELP)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the daemon's reply as JSON.")

_RUNS_EXAMPLES = """\b
Examples:
  rundelta runs
  rundelta runs --suite nightly --limit 5
  rundelta runs sonnet --json
"""


@click.command(epilog=_RUNS_EXAMPLES)
@click.argument("text", required=False)
@click.option("--suite", metavar="SUITE", help="Only this suite, by name or id.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, metavar="N", help="How many.  [default: 20]")
@json_option
@url_option
def runs(text: str | None, suite: str | None, limit: int, as_json: bool, url: str | None) -> None:
    """List a daemon's runs, newest first.

    With TEXT, only those that have it in their path, suite or view file's metadata.
    """
    from rundelta.cli.client import Client
    from rundelta.cli.terminal import print_runs
    from rundelta.replies.runs import RunPage

    client = Client(url)
    reply = client.get("/runs", q=text, suite=suite, limit=limit, wait=_RUNS_WAIT_SECONDS)
    page = client.typed(reply, RunPage)
    if as_json:
        write_json(reply)
    elif page.runs:
        print_runs(page)
    else:
        write("No run matches.\n" if text or suite else "No runs yet. Write one into a folder that is watched.\n")


_SHOW_EXAMPLES = """\b
Examples:
  rundelta show "run 42"
  rundelta show the latest --open
  rundelta show compare 41 and 42 --markdown
"""


@click.command(epilog=_SHOW_EXAMPLES)
@click.argument("words", nargs=-1, required=True)
@click.option("--open", "opens", is_flag=True, help="Also open it in the browser.")
@json_option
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
    from rundelta.cli.progress import progress_bars
    from rundelta.replies.summary import Shown, Summary
    from rundelta.replies.text import markdown

    client = Client(url)
    with progress_bars() as progress:
        progress.add_task("Waiting for the daemon", total=None)
        reply = client.post("/show", {"text": " ".join(words)}, wait=_SHOW_WAIT_SECONDS)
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


_MCP_EXAMPLES = """\b
Example, in an agent's settings:
  {"mcpServers": {"rundelta": {"command": "rundelta", "args": ["mcp"]}}}
"""


@click.command(epilog=_MCP_EXAMPLES)
@url_option
def mcp(url: str | None) -> None:
    """Give an agent a daemon's runs, over MCP.

    It speaks on standard input and output, so it is for an agent to start. It needs the extra rundelta[mcp].
    """
    if find_spec("mcp") is None:
        raise CommandFailed("This needs the extra rundelta[mcp]. In a checkout, run: pipx install --force '.[mcp]'")

    from rundelta.cli.agent.server import create_server
    from rundelta.cli.client import Client

    create_server(Client(url)).run("stdio")
