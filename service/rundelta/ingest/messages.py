"""What the daemon asks of a worker, and what the worker sends back."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from rundelta.model.limits import Limits
from rundelta.model.problems import Problem
from rundelta.model.runs import BlockHeader, Ending, Revision, Run, Stamp
from rundelta.model.settings import NO_SETTINGS, Settings
from rundelta.store.packing import Block


class Job(Struct, frozen=True):
    run: Run
    previous: Revision | None  # What may be extended, if the file has only grown.
    headers: list[BlockHeader]
    roots: tuple[bytes, ...]
    limits: Limits
    verify: bool  # Check every byte that was read before.
    max_effort: int | None  # Hand the job back rather than do more than this.
    state: Path = Path()  # Where the copy of an earlier version is.


class Began(Struct, frozen=True):
    source: Stamp
    kept_blocks: int | None  # How many of the previous revision's blocks stand. None starts a new revision.
    extends_previous: bool = False  # The previous revision's items are the start of the new one's.
    verified: bool = True


class Read(Struct, frozen=True):
    block: Block
    format: str
    from_table: bool
    hints: Settings
    progress: float


class Ended(Struct, frozen=True):
    ending: Ending
    format: str
    problems: tuple[Problem, ...] = ()
    last: Read | None = None
    metadata: dict[str, Any] = {}
    hints: Settings = NO_SETTINGS
    checksum: int | None = None
    may_pass: bool = False  # The cause of failure is not in the file's bytes, so it is worth trying again.


class Unchanged(Struct, frozen=True):
    """The file is as it was when last read."""


class HandedBack(Struct, frozen=True):
    """The job is too large for the lane it came from."""


Message = Began | Read | Ended | Unchanged | HandedBack
