"""What every reader takes and gives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from rundelta.model.jsontext import Item, loads, nesting
from rundelta.model.limits import Limits
from rundelta.model.lines.offsets import Offsets
from rundelta.model.lines.row_form import RowForm
from rundelta.model.problems import Problem
from rundelta.model.runs import Carry, Mark
from rundelta.model.settings import NO_SETTINGS, Settings
from rundelta.readers.sources.source import Source

BATCH_ITEMS = 1000


@dataclass
class Batch:
    """Some items, and a problem for each line among them that held none."""

    items: list[Item]
    problems: list[Problem] = field(default_factory=list)
    lines: Sequence[int] | None = None  # Each item's line.
    places: Offsets | None = None  # Each item as the file spells it, where that is a line of JSON or a table's row.
    form: RowForm | None = None  # What turns such a row into an item.
    offset: int | None = None  # Where the text of `places` starts, if the source `has_offsets`.
    # A reader that can start in the middle of the file gives the bytes it used up and where they end.
    raw: bytes = b""
    skipped: Iterable[bytes] = ()  # In place of `raw`, for a line too long to hold.
    end: Mark | None = None
    open_ended: bool = False
    carry: Carry | None = None
    # In place of `places`, where the items of all `lines` are kept. As the store's Locators, with rows for positions.
    locators: Sequence[tuple[int, int, int, int]] = ()


@dataclass(frozen=True)
class Folder:
    """Where the file lies."""

    name: str = ""
    is_watched: bool = False  # It is a watched folder itself, and not one below.
    # A companion's bytes, or None if it is not there. Raises ValueError with the cause.
    read: Callable[[str], bytes | None] = lambda name: None


@dataclass
class Reading:
    """One pass over a file. The reader fills in what it learns about the run as a whole."""

    source: Source
    limits: Limits
    format: str
    start: Mark = field(default_factory=Mark)
    declared: Settings = NO_SETTINGS
    from_table: bool = False
    metadata: dict[str, Any] = field(default_factory=dict)
    hints: Settings = NO_SETTINGS
    problems: list[Problem] = field(default_factory=list)
    partial: bool = False
    folder: Folder = Folder()
    carried: Sequence[Carry] = ()  # From each block before `start`.

    def companion(self, name: str) -> Item:
        """The object in one of the run file's companions. One that is absent or broken is empty."""
        try:
            data = self.folder.read(name)
            document = {} if data is None else loads(data)
            if not isinstance(document, dict) or nesting(document) > self.limits.max_nesting:
                raise ValueError("it does not hold one object of ordinary depth")
        except (ValueError, RecursionError) as error:
            next_step = "Nothing, if it is still being written. Otherwise mend it."
            self.problems.append(Problem("bad_companion", f"{name} was skipped: {error}.", next_step))
            return {}
        return document

    def unfinished(self, code: str, detail: str, line: int | None = None, next_step: str | None = None) -> None:
        self.partial = True
        wait = "Nothing, if it is still being written: the rest is read as it comes. Otherwise write the run again."
        self.problems.append(Problem(code, detail, next_step or wait, line))


Reader = Callable[[Reading], Iterator[Batch]]


class NotARun(Exception):
    """The file is sound but holds no results. The message says how we can tell."""


class ReadAgain(Exception):
    """What was appended alters the items before it."""


def bad_line(line: int | None, cause: str, next_step: str = "Mend or remove the line.") -> Problem:
    return Problem("bad_line", cause if line is None else f"Line {line} {cause}", next_step, line)


def in_batches(items: Iterable[Item | Problem]) -> Iterator[Batch]:
    remaining = iter(items)
    while some := list(islice(remaining, BATCH_ITEMS)):
        yield Batch(
            [each for each in some if not isinstance(each, Problem)],
            [each for each in some if isinstance(each, Problem)],
        )
