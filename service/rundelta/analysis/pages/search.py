"""`q`: looks for a text in the items' values, for as long as it is given."""

import time
from typing import Any

import numpy as np

from rundelta.meaning.reading import RunReading
from rundelta.model.columns.column import Flags
from rundelta.model.columns.values import canonical_text
from rundelta.model.jsontext import loads


def search(run: RunReading, text: str, seconds: float, reach: int | None) -> tuple[Flags, int]:
    """The items that hold the text, and how many were searched. A later call goes on where this one stopped.

    With `reach`, exactly that many are searched however long it takes, so that a cursor's pages stay put.
    """
    name = ("search", run.table.identity, text)
    reached, hits = run.memo.peek(name) or (0, np.empty(0, np.int64))
    goal = run.table.count if reach is None else reach
    if reached < goal:
        deadline = time.monotonic() + seconds
        needle, found = text.lower(), []
        for bodies in run.table.bodies(reached):
            found += [reached + row for row in _likely(bodies, needle) if _holds(loads(bodies[row]), needle)]
            reached += len(bodies)
            if reached >= goal or (reach is None and time.monotonic() > deadline):
                break
        hits = np.concatenate([hits, np.array(found, np.int64)])
        run.memo.put(name, (reached, hits))
    flags = np.zeros(run.table.count, np.bool_)
    flags[hits[hits < goal]] = True
    return flags, min(goal, reached)


def _likely(bodies: list[bytes], needle: str) -> list[int]:
    """Parsing is slow, so first look for the needle's longest stretch that JSON has no other way to spell."""
    plain = "".join(c if c.isascii() and c.isprintable() and c not in "\"\\/<>&'+=" else "\n" for c in needle)
    stretch = max(plain.split("\n"), key=len).encode()
    return [row for row, body in enumerate(bodies) if stretch in body.lower()]


def _holds(value: Any, needle: str) -> bool:
    if isinstance(value, dict | list):
        return any(_holds(inner, needle) for inner in (value.values() if isinstance(value, dict) else value))
    return needle in canonical_text(value).lower()
