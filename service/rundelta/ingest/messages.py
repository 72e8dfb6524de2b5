"""What the daemon asks of a worker, and what the worker sends back."""

from pathlib import Path
from typing import Any

from msgspec import Struct, field

from rundelta.meaning.fields.flatten import Shape
from rundelta.model.limits import Limits
from rundelta.model.problems import Problem
from rundelta.model.runs import BlockHeader, Ending, Mark, Revision, Run, Stamp
from rundelta.model.settings import NO_SETTINGS, Settings
from rundelta.store.packing import Block
from rundelta.store.scratch import Scratch


class Leg(Struct, frozen=True):
    """A part of a reading that has begun, and what must be known of the parts before it."""

    source: Stamp
    format: str
    start: Mark
    shape: Shape
    stop: Mark | None = None  # Otherwise it goes on to the file's end.


class Pause(Struct):
    """The daemon may ask for one while the job is under way."""

    is_asked: bool = False


class Job(Struct, frozen=True):
    run: Run
    previous: Revision | None  # What may be extended, if the file has only grown.
    headers: list[BlockHeader]
    roots: tuple[bytes, ...]
    limits: Limits
    verify: bool  # Check every byte that was read before.
    max_effort: int | None  # Hand the job back rather than do more than this.
    state: Path = Path()  # Where the copy of an earlier version is.
    scratch: Scratch | None = None
    leg: Leg | None = None
    pause: Pause = field(default_factory=Pause)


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
    divisible_bytes: int = 0  # What is left of the file, if other workers could take stretches of it.


class Paused(Struct, frozen=True):
    """The job has stopped where it was asked to, and all before that has been sent."""

    leg: Leg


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
    """The job is too large for the lane it came from, or its file was replaced between two legs."""


Message = Began | Read | Paused | Ended | Unchanged | HandedBack
