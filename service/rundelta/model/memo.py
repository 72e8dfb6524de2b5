"""A cache bounded in bytes. Callers that ask for one key together share one computation."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future
from dataclasses import is_dataclass
from typing import Any, TypeVar, cast

import numpy as np
from msgspec import Struct, structs

T = TypeVar("T")

_OBJECT_BYTES = 100
_SCALAR_BYTES = 32
_SCALARS = frozenset((int, float, bool, type(None)))


class Memo:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._bytes = 0
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._under_way: dict[Hashable, Future[Any]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return cast(T, self._kept[key][0])
            theirs = self._under_way.get(key)
            ours = self._under_way[key] = theirs or Future()
        if theirs:
            return cast(T, theirs.result())
        try:
            value = compute()
            self.put(key, value)
            ours.set_result(value)
            return value
        except BaseException as error:
            ours.set_exception(error)
            raise
        finally:
            with self._lock:
                del self._under_way[key]

    def peek(self, key: Hashable) -> Any:
        with self._lock:
            return self._kept.get(key, (None, 0))[0]

    def put(self, key: Hashable, value: Any) -> None:
        size = _size(value) + 10 * _OBJECT_BYTES
        with self._lock:
            self._bytes += size - self._kept.pop(key, (None, 0))[1]
            self._kept[key] = (value, size)
            while self._bytes > self._max_bytes and len(self._kept) > 1:
                self._bytes -= self._kept.popitem(last=False)[1][1]


def _size(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes + _OBJECT_BYTES
    if isinstance(value, str | bytes):
        return len(value) + _OBJECT_BYTES
    if isinstance(value, Struct):
        value = structs.astuple(value)
    elif is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        value = tuple(value.values())
    if not isinstance(value, tuple | list):
        return _OBJECT_BYTES
    parts = [each for each in value if type(each) not in _SCALARS]
    return _OBJECT_BYTES + _SCALAR_BYTES * (len(value) - len(parts)) + sum(map(_size, parts))
