"""Asks git about one repository, and changes nothing in it."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from rundelta.cli.output import CommandFailed
from rundelta.model.commits import Commit
from rundelta.model.problems import excerpt

LINK, FOLDER = "120000", "040000"

_GIT = ("git", "--literal-pathspecs", "--no-optional-locks")
# A hook sets the first three for its own folder. The others cannot be combined with literal paths.
_NOT_PASSED_ON = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|\w+_PATHSPECS)")
# Only the branch's own line: the runs of branches side by side would take turns, and look like flips.
_LOG = ("log", "-z", "--first-parent", "-m", "--root", "--no-show-signature", "--no-color", "--encoding=UTF-8")
_FORMAT = "--format=%x00%H %h %ct %P%x00%s"
_ENTRY = re.compile(rb"\0(\w+) (\w+) (\d*) ([\w ]*)\0([^\0]*)\0\n?((?:[^\0]+\0)*)")
_LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})")


@dataclass(frozen=True)
class Entry:
    mode: str
    hash: str


@dataclass(frozen=True)
class Repository:
    """Paths are absolute, as in the working tree."""

    top: Path

    @classmethod
    def around(cls, path: Path) -> Self | None:
        """One that git refuses to read is an error, since passing over it would quietly change the baseline."""
        top = next((folder for folder in (path, *path.parents) if os.path.exists(folder / ".git")), None)
        return cls(top) if top and cls(top)._ask("rev-parse", "--git-dir") else None

    @cached_property
    def is_shallow(self) -> bool:
        return self._ask("rev-parse", "--is-shallow-repository").strip() == b"true"

    @cached_property
    def head(self) -> Commit | None:
        return self.commit("HEAD")

    def commit(self, revision: str) -> Commit | None:
        # On standard input, nothing is an option.
        asked = os.fsencode(revision.replace("\n", " ")) + b"^{commit}\n"
        found = re.fullmatch(rb"([0-9a-f]+) commit \d+\n", self._ask("cat-file", "--batch-check", given=asked))
        return next(self._log("-1", "-s", found[1].decode(), "--"))[0] if found else None

    def ancestors(self, commit: Commit) -> set[str]:
        """Their hashes, and its own."""
        return set(self._ask("rev-list", commit.hash, "--").decode().split())

    def changes(self, start: Commit, path: Path) -> Iterator[tuple[Commit, Path]]:
        """The commits that wrote a file, newest first, each with the path that the file had."""
        for commit, (status, *paths) in self._log("--follow", "--name-status", start.hash, "--", self._inside(path)):
            if status != "D":
                yield commit, self.top / paths[-1]
            if status.startswith("C"):  # Git takes run-42 for a copy of run-41, whose past is not this file's.
                return

    def last_changes(self, folder: Path) -> dict[Path, Commit]:
        """For each file below a folder that is as it was committed. The newest come first."""
        if self.head is None:
            return {}
        found: dict[Path, Commit] = {}
        for commit, paths in self._log("--name-only", "--no-renames", self.head.hash, "--", self._inside(folder)):
            for path in paths:
                found.setdefault(self.top / path, commit)
        status = self._ask("status", "--porcelain", "-z", "--no-renames", "-uall", "--", self._inside(folder))
        for line in _split(status):
            found.pop(self.top / line[3:], None)
        return found

    def entries(self, commit: Commit, paths: Iterable[Path]) -> dict[Path, Entry]:
        """Those of the paths that the commit holds."""
        inside = [self._inside(path) for path in paths if self.top in path.parents]
        listed = _split(self._ask("ls-tree", "-z", commit.hash, "--", *inside)) if inside else ()
        rows = (line.split("\t", 1) for line in listed)
        return {self.top / path: Entry(*about.split()[::2]) for about, path in rows}

    def link_target(self, entry: Entry) -> str:
        return os.fsdecode(self._ask("cat-file", "blob", entry.hash))

    def copy_out(self, entries: Mapping[Path, Entry]) -> None:
        """Writes each file where its key says. One that is kept in Git LFS stays a pointer if it was not fetched."""
        for target, entry in entries.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as file:
                self._ask("cat-file", "blob", entry.hash, into=file.fileno())
            if (name := lfs_object(target)) and (kept := self._lfs_folder / name[:2] / name[2:4] / name).is_file():
                shutil.copyfile(kept, target)

    @cached_property
    def _lfs_folder(self) -> Path:
        common = self._ask("rev-parse", "--git-common-dir")
        storage = self._ask("config", "--default", "lfs", "--get", "lfs.storage")
        return self.top.joinpath(*(os.fsdecode(each.removesuffix(b"\n")) for each in (common, storage)), "objects")

    def _inside(self, path: Path) -> str:
        return str(path.relative_to(self.top))

    def _log(self, *arguments: str) -> Iterator[tuple[Commit, list[str]]]:
        for found in _ENTRY.finditer(self._ask(*_LOG, _FORMAT, *arguments)):
            whole, short, seconds, parents, subject = (each.decode(errors="replace") for each in found.groups()[:5])
            date = datetime.fromtimestamp(min(int(seconds or 0), 2**35), UTC)
            yield Commit(whole, short, date, subject, tuple(parents.split())), _split(found[6])

    def _ask(self, *arguments: str, given: bytes = b"", into: int = subprocess.PIPE) -> bytes:
        environment = {name: value for name, value in os.environ.items() if not _NOT_PASSED_ON.fullmatch(name)}
        try:
            done = subprocess.run(
                [*_GIT, *arguments], input=given, stdout=into, stderr=subprocess.PIPE, cwd=self.top, env=environment
            )
        except OSError as error:
            raise CommandFailed(
                f"{self.top} is a git repository, and git cannot be run: {error.strerror}. "
                "Install git, or name two files."
            ) from None
        if done.returncode:
            said = excerpt(done.stderr.decode(errors="replace"), 400)
            raise CommandFailed(
                f"git {arguments[0]} failed in {self.top}. Mend that, or name two files. It said: {said}"
            )
        return done.stdout


def lfs_object(path: Path) -> str | None:
    """The name of the content that a Git LFS pointer stands for."""
    with suppress(OSError), path.open("rb") as file:
        return found[1].decode() if (found := _LFS_POINTER.match(file.read(1024))) else None
    return None


def _split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
