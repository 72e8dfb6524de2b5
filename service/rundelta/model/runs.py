"""A run as the index records it."""

import os
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path, PurePosixPath
from typing import Any, Literal, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.lines.row_form import RowForm
from rundelta.model.problems import Problem
from rundelta.model.settings import NO_SETTINGS, Settings

State = Literal["indexing", "ready", "partial", "failed"]
Part = tuple[tuple[str, str], ...]  # Which system of a file is meant: (("model", "a"),).
Compression = Literal["gzip", "zstd"]
Ending = Literal["ready", "partial", "failed", "ignored"]


class Stamp(Struct, frozen=True, array_like=True):
    """A file as `stat` shows it. Any write changes it, even one that keeps the size and restores the mtime."""

    inode: int
    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        return cls(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Mark(Struct, frozen=True, array_like=True):
    """A place in a file's unpacked text, just after a whole line."""

    offset: int = 0
    line: int = 0


class Span(Struct, frozen=True, array_like=True):
    """The bytes that a block was read from."""

    start: Mark
    end: Mark
    checksum: int
    open_ended: bool  # The last item had no line end, so more of it may yet come.


class Restart(Struct, frozen=True, array_like=True):
    """Where a gzip member or a zstd frame begins, in the file and in its text."""

    stored: int = 0
    text: int = 0


class Packed(Struct, frozen=True, array_like=True):
    """A block's share of a compressed file. Its text follows from these bytes and those of the blocks before it."""

    compression: Compression
    start: int
    end: int
    checksum: int
    restarts: tuple[Restart, ...]  # The first is at or before the block's text.


class Window(Struct, frozen=True, array_like=True):
    """Rows of a Parquet file that are unpacked together."""

    first: int
    count: int
    offset: int  # Where they begin in the file's unpacked form.


class Sliced(Struct, frozen=True, array_like=True):
    """What it takes to unpack a block's rows of a Parquet file again."""

    windows: tuple[Window, ...]
    max_unpacked_mb: float  # As it was when the file was read.


class Carry(Struct, frozen=True, array_like=True):
    """What a harness's reader needs in order to go on after some items."""

    tally: str  # Of all the records up to there, or empty if it is too large to keep.
    terms: str  # On which the items were finished.
    cases: bytes  # A digest for each of these items, by which later trials are numbered.


class BlockHeader(Struct, frozen=True, omit_defaults=True):
    number: int
    first: int  # The position of its first item.
    items: int
    fields: dict[str, FieldStats]
    folded: tuple[str, ...] = ()
    other_fields: tuple[str, ...] = ()  # Those with no column here that count towards the run's limit, as objects do.
    dropped_fields: bool = False
    problems: tuple[Problem, ...] = ()
    problem_count: int = 0
    span: Span | None = None  # Only in a file that can be read on from the middle.
    row_form: RowForm | None = None  # Only for a table whose rows are read back from its file.
    packed: Packed | None = None
    sliced: Sliced | None = None
    carry: Carry | None = None


class Revision(Struct, frozen=True, omit_defaults=True):
    """One reading of a file. An append extends it; a rewrite replaces it."""

    id: int
    lineage: int  # Shared by revisions whose items only extend those of the one before.
    format: str
    edition: int = 0  # Goes up with every commit.
    items: int = 0
    from_table: bool = False
    ending: Ending | None = None  # None until the reader has reached the end once.
    metadata: dict[str, Any] = {}
    hints: Settings = NO_SETTINGS  # What the reader knows about the format's key, verdict and metrics.
    problems: tuple[Problem, ...] = ()
    problem_count: int = 0
    unread: int = 0  # Lines that held no usable item.
    source: Stamp | None = None  # The file when this reading began.
    recipe: str = ""  # How it was read; see Run.recipe.
    checksum: int | None = None  # Of the whole file, where blocks have no spans.
    verified: bool = True  # False after an append that checked only the ends of what was read before.


class View(Struct, frozen=True, omit_defaults=True):
    """What the files beside a run say about it."""

    own: Settings = NO_SETTINGS
    folder: Settings = NO_SETTINGS
    compare: str | None = None  # As written.
    compare_path: bytes | None = None  # Below the watched folder; None if it leads outside.
    baseline_fault: Problem | None = None  # What keeps us from knowing which baseline it names.
    entries: dict[str, Any] = {}
    problems: tuple[Problem, ...] = ()


class Kept(Struct, frozen=True, omit_defaults=True):
    """What makes a run an earlier version of a file, read from a copy in the state folder."""

    file: str  # The id of the file's own run.
    number: int
    place_ns: int  # Its time, or just before the next version's if that is earlier.
    file_name: str
    copy: str
    companions: dict[str, str] = {}
    is_short: bool = False


class Run(Struct, frozen=True, omit_defaults=True):
    id: str
    root: bytes
    relative: bytes  # As the file system spells it, which need not be UTF-8.
    name: str
    format: str
    stamp: Stamp
    view: View = View()
    recipe: str = ""  # Everything but the bytes that decides how the file is read.
    revision: Revision | None = None
    up_to_date: bool = False
    progress: float = 0.0
    is_directory: bool = False  # The run is the whole directory that its file lies in.
    version: Kept | None = None
    part: Part = ()  # Never stored: a part is made from its file's record.

    @property
    def location(self) -> Path:
        return Path(os.fsdecode(self.root), os.fsdecode(self.relative))

    @property
    def whole_path(self) -> bytes:
        return self.root.rstrip(b"/") + b"/" + self.relative

    @property
    def path(self) -> str:
        path = printable(self.relative.rpartition(b"/")[0] if self.is_directory else self.relative)
        return f"{path}@{self.version.number}" if path and self.version else path or self.name

    @property
    def file_name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def file_id(self) -> str:
        return self.id.partition(".")[0]

    @property
    def reading_id(self) -> str:
        """Names the items that are served now, and whatever is appended to them."""
        return f"{self.file_id}-{self.revision.lineage:x}" if self.revision else self.file_id

    def only(self, part: Part) -> "Run":
        """One system of those in the file. Its id holds the part, and needs no escaping in a URL."""
        text = "&".join(f"{field}={value}" for field, value in part)
        packed = urlsafe_b64encode(msgspec.json.encode(part)).decode().rstrip("=")
        return replace(self, id=f"{self.id}.{packed}", name=f"{self.name}#{text}", part=part) if part else self

    @property
    def folder(self) -> bytes:
        """Where the run lies among its like."""
        around = self.relative.rpartition(b"/")[0]
        return around.rpartition(b"/")[0] if self.is_directory else around

    @property
    def items(self) -> int:
        return self.revision.items if self.revision else 0

    @property
    def ignored(self) -> bool:
        return self.revision is not None and self.revision.ending == "ignored"

    @property
    def state(self) -> State:
        ending = self.revision.ending if self.revision and self.up_to_date else None
        return "indexing" if ending is None else "failed" if ending == "ignored" else ending

    @property
    def declared(self) -> Settings:
        return self.view.own.over(self.view.folder)

    @property
    def hints(self) -> Settings:
        return self.revision.hints if self.revision else NO_SETTINGS

    @property
    def problems(self) -> tuple[Problem, ...]:
        """Those met in reading its file."""
        return self.revision.problems if self.revision else ()

    @property
    def stated(self) -> dict[str, Any]:
        """What the file and its view say about the whole run."""
        return (self.revision.metadata if self.revision else {}) | self.declared.metadata

    @property
    def suite_name(self) -> str:
        named = self.view.own.suite or self.view.folder.suite or self.hints.suite
        return named or PurePosixPath(printable(self.root + b"/" + self.folder)).name or "/"

    @property
    def suite_id(self) -> str:
        """Declared suites are one across folders; two folders of the same name are two suites."""
        named = self.view.own.suite or self.view.folder.suite or self.hints.suite
        return _short_hash(b"\0" + named.encode() if named else self.root + b"\0" + self.folder, 4)

    @property
    def order(self) -> tuple[int, str, str]:
        """Oldest first. Files written in one instant go by name, with run-9 before run-10."""
        return self.version.place_ns if self.version else self.stamp.modified_ns, natural_order(self.path), self.id

    def is_copy_of(self, other: "Run") -> bool:
        """run-42.csv beside run-42.json is the same run in another format."""
        return (self.root, self.folder, self.name) == (other.root, other.folder, other.name)


def by_id(wanted: str, find: Callable[[str], Run | None]) -> Run | None:
    """A file's record, or the part of it that the id names."""
    file_id, dot, packed = wanted.partition(".")
    run = find(file_id)
    try:
        part = msgspec.json.decode(urlsafe_b64decode(packed + "=="), type=Part) if run and dot else ()
    except ValueError:
        return None
    return run.only(part) if run else None


def split_part(name: str) -> tuple[str, Part]:
    """`results.csv#model=a&prompt=v2` as the file's name and the part."""
    found = re.fullmatch(r"(.+?)#([^#=/]+=.*)", name, re.DOTALL)
    conditions = (each.partition("=") for each in re.split(r"&(?=[^&=]+=)", found[2])) if found else ()
    return found[1] if found else name, tuple((field, value) for field, _, value in conditions)


def split_version(name: str) -> tuple[str, int | None]:
    """`results.jsonl@2` as the file's name and the number."""
    found = re.fullmatch(r"(.+)@([0-9]{1,18})", name, re.DOTALL)
    return (found[1], int(found[2])) if found else (name, None)


def run_id(root: bytes, relative: bytes) -> str:
    return _short_hash(root + b"\0" + relative, 6)


def folder_suite_ids(folder: bytes) -> list[str]:
    """The ids that a folder's suite has, one for each folder at or above it that might be the watched one."""
    names = folder.rstrip(b"/").split(b"/")
    splits = ((b"/".join(names[:at]) or b"/", b"/".join(names[at:])) for at in range(len(names), 0, -1))
    return [_short_hash(root + b"\0" + below, 4) for root, below in splits]


def suite_ids(run: Run) -> list[str]:
    """Its suite's id, then those that the suite has while another folder is watched."""
    ids = folder_suite_ids(run.root.rstrip(b"/") + b"/" + run.folder)
    return list(dict.fromkeys([run.suite_id, *(ids if run.suite_id in ids else ())]))


def _short_hash(data: bytes, size: int) -> str:
    return blake2b(data, digest_size=size).hexdigest()


def printable(path: bytes) -> str:
    return path.decode("utf-8", "backslashreplace")


@lru_cache(maxsize=1 << 15)
def natural_order(text: str) -> str:
    """A sort key under which digits compare as numbers."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(24), text)
