"""A commit that holds a run."""

from datetime import datetime

from msgspec import Struct


class Commit(Struct, frozen=True):
    hash: str
    short: str
    date: datetime
    subject: str
    parents: tuple[str, ...]  # A shallow clone's oldest commit shows none.

    @property
    def seconds(self) -> float:
        return self.date.timestamp()
