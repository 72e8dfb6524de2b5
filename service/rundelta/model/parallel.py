"""Spreads array work over a few threads, and cuts it into pieces whose temporary arrays stay in the processor's cache.

numpy, zstandard and SQLite all let go of the interpreter's lock.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
R = TypeVar("R")

# Each thread holds whole columns, so more of them would cost more memory than they save time.
_THREADS = min(2, os.cpu_count() or 1)
_NAME = "columns"
LEAST_ROWS = 30_000
PIECE_ROWS = 131_072


def map_in_parallel(work: Callable[[T], R], parts: Iterable[T], rows: int) -> list[R]:
    """`rows` is the length of the arrays that each part works on. Work that is spread already stays on its thread."""
    if rows < LEAST_ROWS or threading.current_thread().name.startswith(_NAME):
        return list(map(work, parts))
    with ThreadPoolExecutor(_THREADS, thread_name_prefix=_NAME) as threads:
        return list(threads.map(work, parts))


def in_pieces(work: Callable[[slice], NDArray[Any]], rows: int) -> NDArray[Any]:
    """What `work` would give for all rows at once."""
    first = work(slice(0, min(rows, PIECE_ROWS)))
    if rows <= PIECE_ROWS:
        return first
    whole = np.empty((rows, *first.shape[1:]), first.dtype)
    whole[:PIECE_ROWS] = first
    for start in range(PIECE_ROWS, rows, PIECE_ROWS):
        piece = slice(start, min(rows, start + PIECE_ROWS))
        whole[piece] = work(piece)
    return whole


def gathered(cells: NDArray[Any], rows: NDArray[Any] | slice) -> NDArray[Any]:
    """`cells[rows]`, for which numpy would first copy all the rows' numbers into 64 bits."""
    if isinstance(rows, slice) or rows.dtype == np.bool_:
        return cells[rows]
    return cells.take(rows) if len(rows) <= PIECE_ROWS else in_pieces(lambda piece: cells.take(rows[piece]), len(rows))


def sum_of_pieces(total: Callable[[slice], Any], stop: int, start: int = 0) -> Any:
    """Halves the rows where numpy's own sum does, and so rounds as that would."""
    if stop - start <= PIECE_ROWS:
        return total(slice(start, stop))
    middle = start + (stop - start) // 16 * 8
    return sum_of_pieces(total, middle, start) + sum_of_pieces(total, stop, middle)
