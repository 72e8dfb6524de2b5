"""The SQL that gives a Parquet file's values as its writer would have saved them in JSON."""

import base64
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from rundelta.model.jsontext import loads
from rundelta.model.parquet.engine import quoted
from rundelta.model.parquet.rows import Holds

if TYPE_CHECKING:
    from duckdb.sqltypes import DuckDBPyType

_UNNAMED_INDEX = "__index_level_0__"
_ARROW_DURATION = 18
_MOMENT = "replace(({})::VARCHAR, ' ', 'T')"
_SCALARS = {
    "float": "({})::VARCHAR::DOUBLE",  # A 32-bit 0.1 is 0.1, and not 0.10000000149.
    "blob": "coalesce(try(decode({0})), base64({0}))",
    "timestamp with time zone": _MOMENT.format("make_timestamp(epoch_us({}))") + " || '+00:00'",
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"), _MOMENT),
}
_HOLDS: dict[str, Holds] = {
    "BOOLEAN": "boolean",
    **{sign + name: "integer" for sign in ("", "U") for name in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")},
    **dict.fromkeys(("FLOAT", "DOUBLE"), "float"),
    **dict.fromkeys(("VARCHAR", "BLOB", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMP WITH TIME ZONE"), "text"),
}
# Past these a struct comes as JSON, so that it can be folded.
_MAX_PARTS = 200
_MAX_DEPTH = 4


class Part(NamedTuple):
    """What is to become a leaf."""

    path: tuple[str, ...]
    holds: Holds
    value: str  # In SQL.
    column: str  # The file's name for the column that it comes from.
    may_be_wide: bool = False  # An integer that a float may not hold exactly.


def row_parts(columns: Mapping[str, "DuckDBPyType"], notes: Mapping[bytes, bytes]) -> list[Part]:
    """The columns go by c0, c1 and so on. `notes` is the file's key-value metadata."""
    ticks = _duration_ticks(notes.get(b"ARROW:schema", b""))

    def split(depth: int) -> list[Part]:
        index = _range_index(notes.get(b"pandas", b""))
        parts = {name: [Part((name,), "integer", value, name, True)] for name, value in index.items()}
        for place, (name, kind) in enumerate(columns.items()):
            label = "index" if name == _UNNAMED_INDEX and "index" not in columns else name
            if name in ticks:
                parts[label] = [Part((label,), "float", f"c{place} / {ticks[name]}", name)]
            else:
                parts[label] = list(_parts((label,), f"c{place}", kind, name, depth))
        return list(chain.from_iterable(parts.values()))

    return parts if len(parts := split(_MAX_DEPTH)) <= _MAX_PARTS else split(0)


def _parts(path: tuple[str, ...], of: str, kind: "DuckDBPyType", column: str, depth: int) -> Iterator[Part]:
    if kind.id == "struct" and len(path) <= depth and kind.children:
        yield Part(path, "object", f"CASE WHEN {of} IS NOT NULL THEN 0 END", column)
        children: list[tuple[str, Any]] = kind.children
        for place, (name, child) in enumerate(children, 1):
            yield from _parts((*path, name), f"struct_extract_at({of}, {place})", child, column, depth)
    elif str(kind) == "JSON":  # `to_json` alone calls a malformed cell an internal error.
        yield Part(path, "json", f"json({of})", column)
    else:
        yield Part(path, _HOLDS.get(str(kind), "json"), _value(of, kind, 0), column, kind.id in ("bigint", "ubigint"))


def _object(values: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{quoted(name)}: {value}" for name, value in values.items()) + "}"


def _value(of: str, kind: "DuckDBPyType", depth: int) -> str:
    if kind.id not in ("struct", "list", "map"):
        return _SCALARS.get(kind.id, "{}").format(of)
    children: list[tuple[str, Any]] = kind.children
    each = f"each{depth}"
    parts = {
        "struct": [f"struct_extract_at({of}, {place + 1})" for place in range(len(children))],
        "list": [each],
        "map": [f"{each}.key", f"{each}.value"],
    }[kind.id]
    inner = {name: _value(part, child, depth + 1) for part, (name, child) in zip(parts, children, strict=True)}
    if list(inner.values()) == parts:
        return of
    if kind.id == "list":
        return f"list_transform({of}, lambda {each}: {inner['child']})"
    if kind.id == "map":
        return f"map_from_entries(list_transform(map_entries({of}), lambda {each}: {_object(inner)}))"
    return f"CASE WHEN {of} IS NOT NULL THEN {_object(inner)} END"


def _range_index(note: bytes) -> dict[str, str]:
    """pandas stores no column for an index of evenly spaced integers, even if that is the cases' `id`."""
    with suppress(ValueError, LookupError, TypeError):
        (index,) = loads(note)["index_columns"]
        if isinstance(index["name"], str):
            return {index["name"]: f"{int(index['start'])} + {int(index['step'])} * file_row_number"}
    return {}


def _duration_ticks(note: bytes) -> dict[str, int]:
    """How many of each duration column's units make a second.

    Parquet has no durations, so DuckDB gives a bare count. Only Arrow's schema, a FlatBuffer, says of what.
    """

    def number(form: str, at: int) -> int:
        return int(struct.unpack_from(form, data, at)[0])

    def follow(at: int) -> int:
        return at + number("<I", at)

    def member(table: int, slot: int) -> int:
        """Where it stands, or 0 if it has its default."""
        slots = table - number("<i", table)
        offset = number("<H", slots + 4 + 2 * slot) if 4 + 2 * slot < number("<H", slots) else 0
        return offset and table + offset

    ticks = {}
    with suppress(ValueError, struct.error):
        data = base64.b64decode(note)
        fields = follow(member(follow(member(follow(8), 2)), 1))  # Message.header, then Schema.fields.
        for field in map(follow, range(fields + 4, fields + 4 + 4 * number("<I", fields), 4)):
            if number("B", member(field, 2)) == _ARROW_DURATION:
                name, unit = follow(member(field, 0)), member(follow(member(field, 3)), 0)
                label = data[name + 4 : name + 4 + number("<I", name)].decode()
                ticks[label] = 1000 ** (number("B", unit) if unit else 1)
    return ticks
