"""The `rundelta` command. Exit status: 0 done, 2 something went wrong."""

import sys

import click

from rundelta import __version__
from rundelta.cli import report
from rundelta.cli.serve import serve


@click.group(commands=[serve, *report.COMMANDS], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="rundelta")
def commands() -> None:
    """Compare eval and benchmark runs: what broke, is it real, what did it cost?"""


def main() -> None:
    try:
        commands.main(prog_name="rundelta", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except click.Abort:
        sys.exit(2)
    except Exception as error:
        from rundelta.model.problems import CannotStart

        if isinstance(error, CannotStart):
            click.echo(f"rundelta: {error}", err=True)
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(2)
