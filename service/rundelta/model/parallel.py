"""Spreads array work over a few threads. numpy, zstandard and SQLite all let go of the interpreter's lock."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Each thread holds whole columns, so more of them would cost more memory than they save time.
_THREADS = min(2, os.cpu_count() or 1)
LEAST_ROWS = 30_000


def map_in_parallel(work: Callable[[T], R], parts: Iterable[T], rows: int) -> list[R]:
    """`rows` is the length of the arrays that each part works on."""
    if rows < LEAST_ROWS:
        return list(map(work, parts))
    with ThreadPoolExecutor(_THREADS, thread_name_prefix="columns") as threads:
        return list(threads.map(work, parts))
