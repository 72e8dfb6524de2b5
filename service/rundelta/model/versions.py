"""One content that a run's file has held, as state.db lists it."""

from typing import Literal

from msgspec import Struct

from rundelta.model.runs import Stamp, View

# Why there is no copy. A limit goes by the name of its setting.
Loss = Literal[
    "max_version_mb", "max_kept_mb", "max_versions", "max_version_days", "keep_deleted_days", "write_failed", "erased"
]


class Prefix(Struct, frozen=True, array_like=True):
    """The start of a file's unpacked bytes, or all of them."""

    size: int
    digest: str


class Version(Struct, frozen=True, omit_defaults=True, kw_only=True):
    id: str
    path: bytes = b""
    number: int
    file: str  # The id of the run at `path`.
    suite: str
    file_name: str  # As it was then, since the name says how to read it.
    format: str
    stamp: Stamp  # Of the file when it was last seen to hold this.
    seen_at: float  # When it was last seen to be written.
    items: int = 0
    text: Prefix | None = None  # None if it was too large to look at.
    stem: Prefix | None = None  # Of a JSON document: all but the brackets that close it.
    view: View = View()
    copy: str | None = None
    companions: dict[str, str] = {}  # The copy of each, by its name.
    is_short: bool = False  # The file went on to grow past the copy.
    is_unfinished: bool = False  # It was no whole run, and is kept for its pin or note.
    is_sealed: bool = False  # It was written again while pinned or noted, so what follows it is another run's.
    loss: Loss | None = None
    deleted_at: float | None = None  # On a path's last version, while there is no file.

    @property
    def copies(self) -> list[str]:
        return [self.copy, *self.companions.values()] if self.copy else []
