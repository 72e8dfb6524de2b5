"""rundelta forget."""

import os
import sys
from typing import TYPE_CHECKING

import click

from rundelta.cli.commands.clients import json_option, url_option
from rundelta.cli.output import CommandFailed, harmless, write, write_json

if TYPE_CHECKING:
    from rundelta.cli.client import Client

_WAIT_SECONDS = 60
_EXAMPLES = """\b
Examples:
  rundelta forget results.jsonl
  rundelta forget nightly/results.jsonl@3 --yes
"""


@click.command(epilog=_EXAMPLES)
@click.argument("run")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first. Only a terminal is asked.")
@json_option
@url_option
def forget(run: str, yes: bool, as_json: bool, url: str | None) -> None:
    """Erase a daemon's kept versions of a file, for good.

    RUN is a file, which may have been deleted, or one version of it. The file itself is not touched.
    """
    from rundelta.cli.client import Client, segment
    from rundelta.model.problems import counted
    from rundelta.model.runs import split_version
    from rundelta.replies.versions import Erased

    client = Client(url)
    file = run if os.path.exists(run) else split_version(run)[0]
    if os.path.exists(file) or _was_here(client, file):  # The daemon would look for it from its own folders.
        run = os.path.realpath(file) + run.removeprefix(file)
    if not yes and sys.stdin.isatty():
        click.confirm(harmless(f"Erase what is kept of {run}, even if it is pinned?"), abort=True, err=True)
    reply = client.delete(f"/runs/{segment(run)}/versions", wait=_WAIT_SECONDS)
    erased = client.typed(reply, Erased)
    if as_json:
        write_json(reply)
    else:
        write(harmless(f"Erased {counted(len(erased.erased), 'version')} of {erased.path}.") + "\n")


def _was_here(client: "Client", file: str) -> bool:
    """Whether the daemon knew a file at this path. If so, a namesake elsewhere is not meant."""
    from rundelta.cli.client import Unserved, segment

    try:
        client.get(f"/runs/{segment(os.path.realpath(file))}/versions", wait=_WAIT_SECONDS)
    except Unserved:
        return True
    except CommandFailed:  # Any other fault comes up again when the name is sent.
        pass
    return False
