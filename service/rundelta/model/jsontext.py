"""JSON in and out: orjson, with a detour wherever orjson would refuse or round a value."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from typing import Any, TypeVar

import msgspec
import orjson

T = TypeVar("T")
Item = dict[str, Any]

_DIGITS_AS_ZERO = bytes(48 if 48 <= byte <= 57 else 32 for byte in range(256))
_WIDE_INTEGER = b"0" * 19
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
# Each begins with a literal, which makes a search several times as quick. Past 1e18 a float stays one.
_POINT_ZERO = re.compile(rb"\.0[,\]}](?<=\d...)")
_LARGE_EXPONENT = re.compile(rb"1\d[,\]}](?:(?<=\de...)|(?<=\de\+...))")
# orjson sets aside about ten times the size of what it reads or writes, and what it wrote keeps all of that.
_LARGE = 32 * 1024
_LINE_END = orjson.Fragment(b"\n")  # No value is spelled with one.
_ENCODER = msgspec.json.Encoder()

LENIENT = json.JSONDecoder(strict=False)


def strict_decoder(data: bytes) -> Callable[[bytes], Any]:
    """The fastest decoder that reads every integer in `data` exactly; orjson rounds those past 64 bits."""
    return msgspec.json.decode if _WIDE_INTEGER in data.translate(_DIGITS_AS_ZERO) else orjson.loads


def loads(data: bytes) -> Any:
    """Also reads what Python's `json` writes: NaN, Infinity, lone surrogates. Raises ValueError or RecursionError."""
    try:
        return msgspec.json.decode(data) if len(data) > _LARGE else strict_decoder(data)(data)
    except ValueError:
        return mended(LENIENT.decode(data.decode("utf-8-sig")))


def mended(value: Any) -> Any:
    """`value` with each lone surrogate replaced, since UTF-8 cannot carry one."""
    if isinstance(value, str):
        return _LONE_SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return [mended(element) for element in value]
    if isinstance(value, dict):
        return {mended(name): mended(member) for name, member in value.items()}
    return value


def dumps(value: Any) -> bytes:
    """Strict JSON on one line: a non-finite number is null, and an integer keeps every digit."""
    try:
        data = orjson.dumps(value)
    except TypeError:
        return msgspec.json.encode(value)
    return bytes(memoryview(data)) if len(data) > _LARGE else data


def encoded(reply: Any) -> bytes:
    """As `dumps`, for Structs too, and for a size that nothing bounds: short of memory, this raises MemoryError."""
    buffer = bytearray()
    _ENCODER.encode_into(reply, buffer)
    return bytes(buffer)


def canonical(value: Any) -> bytes:
    """One spelling for equal values: members in order, and 1.0 as 1."""
    try:
        data = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
        if not _may_hold_whole_float(data):
            return data
    except TypeError:
        pass
    plain = _without_whole_floats(value)
    try:
        return orjson.dumps(plain, option=orjson.OPT_SORT_KEYS)
    except TypeError:
        return msgspec.json.encode(plain, order="sorted")


def all_canonical(values: list[Any]) -> list[bytes]:
    """`canonical` for each, with one call into orjson and one look for whole floats."""
    parted = [_LINE_END] * (2 * len(values) - 1)
    parted[::2] = values
    with suppress(TypeError):
        data = orjson.dumps(parted, option=orjson.OPT_SORT_KEYS)
        if values and not _may_hold_whole_float(data):
            return data[1:-1].split(b",\n,")
    return list(map(canonical, values))


def _may_hold_whole_float(data: bytes) -> bool:
    return bool(_POINT_ZERO.search(data) or _LARGE_EXPONENT.search(data))


def _without_whole_floats(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**63 else value
    if isinstance(value, list):
        return [_without_whole_floats(element) for element in value]
    if isinstance(value, dict):
        return {name: _without_whole_floats(member) for name, member in value.items()}
    return value


def nesting(value: Any) -> int:
    """How many lists and objects deep a value goes."""
    depth, level = 0, [value]
    while True:
        lists = [each for each in level if type(each) is list]
        objects = [each.values() for each in level if type(each) is dict]
        if not (lists or objects):
            return depth
        depth += 1
        level = list(chain(*lists, *objects))


def leading_rows(rows: Iterable[T], room: float, size: Callable[[T], int]) -> list[T]:
    """As many as fit in a JSON array of that size, and always one."""
    kept: list[T] = []
    for row in rows:
        room -= size(row) + 1
        if kept and room < 0:
            break
        kept.append(row)
    return kept
