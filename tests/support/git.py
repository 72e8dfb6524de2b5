"""Real repositories, which no setting of the machine's user reaches."""

import os
import subprocess
from pathlib import Path

from support.files import write_run

_WHO = {"NAME": "test", "EMAIL": "test@example.invalid"}
_ENVIRONMENT = {f"GIT_{role}_{name}": value for role in ("AUTHOR", "COMMITTER") for name, value in _WHO.items()}
_ENVIRONMENT |= {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(*arguments, **variables):
    done = subprocess.run(["git", *map(str, arguments)], env=_ENVIRONMENT | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(files, subject="Run again", seconds=None):
    """Writes the files from the working directory, commits everything, and gives the commit's hash."""
    for path, content in files.items():
        write_run(Path(path), content)
    git("add", "-A")
    git("commit", "-m", subject, **({"GIT_COMMITTER_DATE": f"{seconds} +0000"} if seconds else {}))
    return git("rev-parse", "HEAD")


def clone(*options):
    """Of the working directory, beside it."""
    target = Path.cwd().with_name(f"clone{len(options)}")
    git("clone", *options, Path.cwd().as_uri(), target)
    return target
