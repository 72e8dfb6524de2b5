"""The `rundelta` command, in the test's own process and with threads for workers, which saves a second of imports."""

import io
import json
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock

import pytest

from rundelta.cli.main import main
from support.daemon import clean_environment
from support.inline import threads_for_workers


@dataclass
class Done:
    status: int
    out: str
    err: str


def rundelta(*arguments, **variables):
    """Only a daemon that the test started may be asked, never whatever is on the default port."""
    if arguments[0] in ("runs", "show", "forget", "mcp") and "--help" not in arguments:
        assert "--url" in arguments or variables.keys() & {"RUNDELTA_URL", "RUNDELTA_PORT"}
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    environment = {name: value for name, value in clean_environment(**variables).items() if name != "FORCE_COLOR"}
    with (
        mock.patch.dict(os.environ, environment, clear=True),
        mock.patch.object(sys, "argv", ["rundelta", *map(str, arguments)]),
        threads_for_workers(),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    return Done(ending.value.code or 0, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def fake_browser(folder):
    """A program for BROWSER, and the file to which it writes the address that it was given."""
    program, opened = folder / "browser", folder / "opened"
    program.write_text(f'#!/bin/sh\nprintf %s "$1" > "{opened}"\n')
    program.chmod(0o755)
    return str(program), opened


def answer(*arguments, **variables):
    """The JSON of a command that must succeed."""
    done = rundelta(*arguments, "--json", **variables)
    assert done.status == 0, done.err
    return json.loads(done.out)


def refusal(*arguments, **variables):
    """What a command that must fail says."""
    done = rundelta(*arguments, **variables)
    assert (done.status, done.out, "Traceback" in done.err) == (2, "", False), done
    return done.err
