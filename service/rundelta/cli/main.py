"""The `rundelta` command. Exit status: 0 done, 1 a --fail-on policy failed, 2 anything else went wrong."""

import sys

import click

from rundelta import __version__
from rundelta.cli.commands.clients import mcp, runs, show
from rundelta.cli.commands.compare import compare
from rundelta.cli.commands.forget import forget
from rundelta.cli.commands.history import history
from rundelta.cli.commands.report import report
from rundelta.cli.commands.serve import serve
from rundelta.cli.output import WENT_WRONG, CommandFailed, remark
from rundelta.cli.tuning import collect_seldom, tune_malloc, tune_numpy

_EXAMPLES = """\b
Examples:
  rundelta compare run-41.ndjson run-42.ndjson
  rundelta compare main.json branch.json --fail-on worse
  rundelta history results.jsonl
  rundelta serve ~/runs
  rundelta show run 42 --open

Exit status: 0 done, 1 a --fail-on policy failed, 2 anything else went wrong.
"""


@click.group(
    commands=[compare, history, serve, runs, show, forget, mcp, report],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=_EXAMPLES,
)
@click.version_option(__version__, prog_name="rundelta")
def commands() -> None:
    """Compare eval and benchmark runs: what broke, is it real, what did it cost?"""


def main() -> None:
    collect_seldom()
    tune_malloc()
    tune_numpy()
    try:
        sys.exit(commands.main(prog_name="rundelta", standalone_mode=False))
    except click.ClickException as error:
        error.show()
    except click.Abort:
        remark("rundelta: Interrupted.")
    except Exception as error:
        from rundelta.model.problems import CannotStart, Refusal

        if isinstance(error, CommandFailed | CannotStart | Refusal | OSError):
            remark(f"rundelta: {error}")
        else:
            sys.excepthook(type(error), error, error.__traceback__)
    sys.exit(WENT_WRONG)
