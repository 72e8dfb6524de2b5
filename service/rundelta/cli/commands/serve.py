"""rundelta serve."""

import logging
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rundelta.cli.tuning import collect_as_usual
from rundelta.model.daemon.log_lines import escaped, line_handler

if TYPE_CHECKING:
    from rundelta.model.daemon.config import Config
    from rundelta.queries.service import Service

log = logging.getLogger(__name__)

_EXAMPLES = """\b
Examples:
  rundelta serve ~/runs
  rundelta serve --demo
"""


@click.command(epilog=_EXAMPLES)
@click.argument("folders", metavar="[DIR]...", nargs=-1)
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=int, help="The port; 0 takes a free one.  [default: 8642]")
@click.option("--state", metavar="DIR", help="Where the index is kept.  [default: ~/.local/state/rundelta]")
@click.option(
    "--config", "config_file", type=click.Path(path_type=Path), metavar="FILE", help="A TOML file of settings."
)
@click.option("--demo", is_flag=True, help="Serve a few invented runs from a scratch folder.")
def serve(config_file: Path | None, demo: bool, **flags: Any) -> None:
    """Watch folders of runs, and serve their comparisons."""
    from rundelta.app import daemon
    from rundelta.cli.config import load_config
    from rundelta.demo import write_demo

    with ExitStack() as stack:
        if demo:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rundelta-demo-")))
            write_demo(scratch / "support-bot")
            flags["folders"] += (str(scratch / "support-bot"),)
            flags["state"] = flags["state"] or str(scratch / "state")
        config = load_config(flags, config_file, os.environ)
        if not config.folders:
            raise click.UsageError("Name a folder of runs, as in `rundelta serve ~/runs`, or try --demo.")
        _start_logging(config)
        os.environ.pop("RUNDELTA_TOKEN", None)  # Workers parse other people's files, and have no use for it.
        daemon.serve(config, _on_ready)


def _start_logging(config: "Config") -> None:
    from rundelta.cli.config import misspelt_variables

    level = logging.getLevelNamesMapping()[config.log_level.upper()]
    # Below warnings, the libraries tell of every watch event and every scheduled job.
    handler = line_handler(sys.stderr, os.environ, config.token)
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler])
    logging.getLogger("rundelta").setLevel(level)
    for variable, meant in misspelt_variables(os.environ):
        log.warning("%s is not a setting. The closest: %s.", variable, meant)


def _on_ready(url: str, service: "Service") -> None:
    collect_as_usual()
    _greet(url, service)


def _greet(url: str, service: "Service") -> None:
    click.echo(f"rundelta is serving {url}")
    for root in service.roots:
        click.echo(f"Watching {escaped(click.format_filename(root))}")

    has_runs = bool(service.index.newest_first())
    curl = 'curl -H "Authorization: Bearer $RUNDELTA_TOKEN"' if service.config.token else "curl"
    click.echo(
        f"Try: {curl} {url}/compare/newest" if has_runs else f"No runs yet. Write one, then: {curl} '{url}/runs?newest'"
    )
