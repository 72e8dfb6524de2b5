"""What the target branch holds: the commit to compare with, and the results' past up to it."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


class CannotCompare(Exception):
    """The message says why, and what to do."""


def run(*command: str | Path) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise CannotCompare(f"{' '.join(map(str, command))} failed.\n{done.stderr.strip()}")
    return done.stdout.removesuffix("\n")


def git(*arguments: str | Path) -> str:
    return run("git", "--literal-pathspecs", *arguments)


def base_commit(base: str, branch: str, notes: list[str]) -> str:
    """The target's newest commit that the checkout builds on. Its tip may hold changes that this one lacks."""
    if not (base or branch):
        raise CannotCompare("This is no pull request, so it has no target branch. Give `target` or `baseline-file`.")
    is_shallow = git("rev-parse", "--is-shallow-repository") == "true"
    fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *["--unshallow"] * is_shallow, "origin"]
    if base:
        # The checkout descends from it, so it comes even from a fork that lacks the target branch.
        if is_shallow:
            git(*fetch, git("rev-parse", "HEAD"))
        tip = base
    else:
        git("check-ref-format", f"refs/heads/{branch}")
        try:
            git(*fetch, f"refs/heads/{branch}")
            tip = "FETCH_HEAD"
        except CannotCompare as failure:
            tip = f"refs/remotes/origin/{branch}"
            if is_shallow or not git("for-each-ref", tip):
                advice = "If the checkout keeps no credentials, give it `fetch-depth: 0`."
                raise CannotCompare(f"{failure}\n{advice}") from None
            notes.append("The target branch could not be fetched, so it is taken as the checkout has it.")
    return git("rev-parse", "--short=10", git("merge-base", "--end-of-options", "HEAD", tip))


def _from_top(path: str) -> str:
    return os.path.relpath(os.path.abspath(path), git("rev-parse", "--show-toplevel"))


def holds(commit: str, path: str) -> bool:
    return bool(git("ls-tree", "--full-tree", commit, "--", _from_top(path)))


def is_unchanged(commit: str, path: str, results: str) -> bool:
    return os.path.isfile(results) and git("hash-object", "--", results) == git(
        "rev-parse", f"{commit}:{_from_top(path)}"
    )


@contextmanager
def past_of(commit: str, path: str, scratch: Path) -> Iterator[Path | None]:
    """A path whose commits are the target's alone, if they are several.

    In the checkout itself, the pull request's own commits would count: a case that it broke, mended and broke again
    would pass as flaky.
    """
    tree, inside = scratch / "target", _from_top(path)
    if len(git("log", "-2", "--first-parent", "--follow", "-s", "--format=%h", commit, "--", path).split()) < 2:
        yield None
        return
    git("worktree", "add", "--quiet", "--detach", "--no-checkout", tree, commit)
    try:
        git("-C", tree, "checkout", "--quiet", "--ignore-skip-worktree-bits", commit, "--", inside)
        yield tree / inside
    finally:
        with suppress(CannotCompare):
            git("worktree", "remove", "--force", tree)
