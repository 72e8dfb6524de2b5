"""Runs the examples in a Markdown page.

A `sh` block is run by bash, in a folder of the demo's runs that a daemon of our own watches. A line that should fail
ends in `# exits 1`. A `python` block is run with the Opik SDK. A `text` or `json` block that directly follows either is
a part of its output, in which `…` stands for anything. No other block is run.
"""

import json
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

from rundelta.cli.main import commands
from support.daemon import COMMAND, PATIENCE, clean_environment

PROJECT = Path(__file__).parents[2]

_DEFAULT_URL = re.compile(r"(?:http://)?(?:127\.0\.0\.1|localhost):8642")
_SETS_UP = re.compile(r"(git clone|cd|make|pipx?|uv|python3 -m venv|sudo|systemctl|source|\.|\.ci/run)(\s|$)")
_INSTALLED = re.compile(r"\.venv/bin/")
_PRELUDE = f"""
set -e -o pipefail
exec 2>&1
rundelta() {{ {shlex.join(COMMAND)} "$@"; }}
curl() {{ command curl --disable --silent --show-error --fail --noproxy '*' "$@"; echo; }}
"""


@dataclass
class Block:
    language: str
    code: str
    output: "Block | None" = None


def blocks_of(page):
    tokens = [*MarkdownIt().parse((PROJECT / page).read_text()), None]
    for token, after in pairwise(tokens):
        if token.type == "fence":
            has_output = after and after.type == "fence" and after.info in ("text", "json")
            yield Block(token.info, token.content, Block(after.info, after.content) if has_output else None)


def run_shell(code, daemon, **variables):
    script = _PRELUDE + "\n".join(map(_runnable, _DEFAULT_URL.sub(daemon.url, code).replace("\\\n", " ").splitlines()))
    assert all(url == daemon.url for url in re.findall(r"https?://[\w.:-]+", script)), "Only our daemon may be asked."
    environment = clean_environment(RUNDELTA_URL=daemon.url, BROWSER="true", TMPDIR=str(daemon.state), **variables)
    environment["XDG_STATE_HOME"] = str(daemon.state)
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    return subprocess.run(
        ["bash", "-c", script], cwd=daemon.folder, env=environment, capture_output=True, text=True, timeout=3 * PATIENCE
    )


def _runnable(line):
    """A line that installs or starts something is only checked."""
    line = _INSTALLED.sub("", line)
    for target in re.findall(r"(?:^|&& )make (\w+)", line):
        assert f"\n{target}:" in (PROJECT / "Makefile").read_text(), line
    if line.startswith("rundelta serve"):
        words = [word for word in shlex.split(line, comments=True)[2:] if word != "&"]
        commands.commands["serve"].make_context("serve", words)
        return ":"
    if _SETS_UP.match(line):
        return ":"
    if line.endswith("# exits 1"):
        return f"status=0; {line.removesuffix('# exits 1')} || status=$?; test $status = 1"
    return line


def check_output(expected, printed, url):
    wanted = _DEFAULT_URL.sub(url, expected.code)
    if expected.language == "json":
        assert _is_part(json.loads(wanted), json.loads(printed)), f"{wanted}\nis not a part of\n{printed}"
        return
    lines = iter(printed.splitlines())
    for line in filter(str.strip, wanted.splitlines()):
        assert line.strip() == "…" or any(_fits(line, each) for each in lines), f"{line}\nis not next in\n{printed}"


def _fits(pattern, text):
    parts = (re.escape(part.strip()) for part in " ".join(pattern.split()).split("…"))
    return re.fullmatch(".*".join(parts), " ".join(text.split()))


def _is_part(part, whole):
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(name == "…" or (name in whole and _is_part(value, whole[name])) for name, value in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return bool(part) == bool(whole) and all(any(_is_part(one, each) for each in whole) for one in part)
    if isinstance(part, str):
        return part == "…" or (isinstance(whole, str) and _fits(part, whole))
    return part == whole
