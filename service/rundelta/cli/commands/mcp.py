"""rundelta mcp."""

from importlib.util import find_spec

import click

from rundelta.cli.options import url_option
from rundelta.cli.output import CommandFailed

_EXAMPLES = """\b
Example, in an agent's settings:
  {"mcpServers": {"rundelta": {"command": "rundelta", "args": ["mcp"]}}}
"""


@click.command(epilog=_EXAMPLES)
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
