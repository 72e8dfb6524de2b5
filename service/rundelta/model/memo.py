"""A cache bounded in bytes. Callers that ask for one key together share one computation."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Mapping
from concurrent.futures import Future
from dataclasses import is_dataclass
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from msgspec import Struct, structs

from rundelta.model.memory import TooHeavy

T = TypeVar("T")

_OBJECT_BYTES = 100
_SCALAR_BYTES = 32
_SCALARS = frozenset((int, float, bool, type(None)))


class Memo:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._bytes = 0
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._under_way: dict[Hashable, Future[Any] | None] = {}  # Most have no second caller, and need no future.
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return cast(T, self._kept[key][0])
            theirs = (self._under_way[key] or Future()) if key in self._under_way else None
            self._under_way[key] = theirs
        if theirs:
            if isinstance(theirs.exception(), TooHeavy):  # The other caller gave up, which this one need not.
                return self.get(key, compute)
            return cast(T, theirs.result())
        try:
            value = compute()
            self.put(key, value)
        except BaseException as error:
            if awaited := self._finish(key):
                awaited.set_exception(error)
            raise
        if awaited := self._finish(key):
            awaited.set_result(value)
        return value

    def _finish(self, key: Hashable) -> Future[Any] | None:
        with self._lock:
            return self._under_way.pop(key)

    def peek(self, key: Hashable) -> Any:
        with self._lock:
            return self._kept.get(key, (None, 0))[0]

    def put(self, key: Hashable, value: Any) -> None:
        size = _size_of_parts([value]) + 9 * _OBJECT_BYTES
        with self._lock:
            self._bytes += size - self._kept.pop(key, (None, 0))[1]
            self._kept[key] = (value, size)
            while self._bytes > self._max_bytes and len(self._kept) > 1:
                self._bytes -= self._kept.popitem(last=False)[1][1]


@cache
def _sizer(kind: type) -> Callable[[Any], int]:
    """Looked up once for each class, since a history keeps thousands of small values."""
    if issubclass(kind, np.ndarray):
        return lambda array: array.nbytes + _OBJECT_BYTES
    if issubclass(kind, str | bytes):
        return lambda text: len(text) + _OBJECT_BYTES
    if issubclass(kind, Struct):
        return lambda struct: _size_of_parts(structs.astuple(struct))
    if is_dataclass(kind):
        return lambda instance: _size_of_parts(vars(instance).values())
    if issubclass(kind, Mapping):
        return lambda mapping: _size_of_parts(mapping.values())
    return _size_of_parts if issubclass(kind, tuple | list) else lambda _: _OBJECT_BYTES


def _size_of_parts(parts: Collection[Any]) -> int:
    total = _OBJECT_BYTES + _SCALAR_BYTES * len(parts)
    for part in parts:
        kind: type = type(part)
        if kind is str:
            total += len(part) + _OBJECT_BYTES
        elif kind is tuple and _SCALARS.issuperset(map(type, part)):
            total += _OBJECT_BYTES + _SCALAR_BYTES * len(part)
        elif kind not in _SCALARS:
            total += _sizer(kind)(part)
    return total
