"""Keeps requests within the memory that the process may have."""

import ctypes
import mmap
import resource
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from rundelta.model.limits import MB
from rundelta.model.problems import Refusal

T = TypeVar("T")

LARGE_ITEM = 16 * 1024
_ANYONE_MAY_READ = MB  # Of large items.
_SPARE = 64 * MB
# orjson sets aside 8 times a text's length to write it, rounded up to a power of two, and 12 times to read it.
_TIMES_ITS_SIZE = 20
_CAPS = (resource.RLIMIT_AS, resource.RLIMIT_DATA)
_per_thread = threading.local()


def need_room(size: int) -> None:
    """Raises MemoryError unless a cap on the process leaves room to work on this many bytes of JSON.

    orjson and msgspec crash when an allocation fails, so the last of the memory must never be asked for.
    """
    if any(resource.getrlimit(cap)[0] != resource.RLIM_INFINITY for cap in _CAPS):
        try:
            mmap.mmap(-1, _SPARE + _TIMES_ITS_SIZE * size, mmap.MAP_PRIVATE).close()  # No page of it is touched.
        except OSError:
            raise MemoryError from None


def give_back() -> None:
    """glibc keeps freed memory for itself, which is of no use to a library with an allocator of its own."""
    with suppress(AttributeError, OSError):
        ctypes.CDLL(None).malloc_trim(0)


def out_of_memory() -> Refusal:
    next_step = "Ask again with fewer requests at once, or raise the limit on the process's memory."
    return Refusal(503, "out_of_memory", "There is not enough memory left to answer.", next_step)


class TooHeavy(BaseException):
    """Work that was tried `lightly` has come upon large items. No handler of errors may take this for one."""


def lightly(work: Callable[[], T]) -> T:
    """Gives up with TooHeavy, so that the work can wait for its turn while it holds no memory and no lock."""
    _per_thread.allowance = _ANYONE_MAY_READ
    try:
        return work()
    finally:
        del _per_thread.allowance


def count_large_items(size: int) -> None:
    if hasattr(_per_thread, "allowance"):
        _per_thread.allowance -= size
        if _per_thread.allowance < 0:
            raise TooHeavy
