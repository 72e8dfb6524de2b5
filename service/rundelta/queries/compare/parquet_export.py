"""A comparison's table as Parquet. The rows wait on disk, since a column's type is known only after its last value."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from types import NoneType
from typing import IO, Any

from rundelta.analysis.pair.comparison import Comparison
from rundelta.model.columns.values import LARGEST_EXACT, spelled_value
from rundelta.model.jsontext import dumps
from rundelta.model.limits import MB, Limits
from rundelta.model.memory import give_back
from rundelta.model.parquet.engine import handle, open_engine, quoted
from rundelta.model.problems import Refusal, excerpt

Rows = list[list[Any]]

_OPTIONS = "FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE_BYTES '8MB', USE_TMP_FILE false"


@contextmanager
def as_parquet(comparison: Comparison, table: Iterator[Rows], limits: Limits) -> Iterator[Iterator[bytes]]:
    """`table` gives its header first."""
    import duckdb

    (names,) = next(table)
    with TemporaryFile() as file:
        try:
            with TemporaryFile() as lines, open_engine(limits, lines, file) as engine:
                types, longest = _spool(table, _spelled_places(comparison, names), len(names), lines)
                give_back()
                columns = ", ".join(f"'{place}': '{kind}'" for place, kind in enumerate(types))
                named = ", ".join(f"#{place} AS " + quoted(name, '"') for place, name in enumerate(names, 1))
                rows = f"read_ndjson({handle(lines)}, columns={{{columns}}}, maximum_object_size={longest + MB})"
                # A row group can be bounded in bytes only so. One thread keeps the order all the same.
                engine.execute("SET preserve_insertion_order = false")
                engine.execute(f"COPY (SELECT {named} FROM {rows}) TO {handle(file)} ({_OPTIONS})")
        except (duckdb.OutOfMemoryException, duckdb.IOException, OSError) as error:
            next_step = "Export NDJSON, or fewer pairs. Parquet needs room in TMPDIR, and memory up to max_unpacked_mb."
            detail = f"The Parquet file could not be made: {excerpt(str(error))}"
            raise Refusal(503, "storage_failed", detail, next_step) from None
        file.seek(0)
        yield iter(lambda: file.read(MB), b"")


def _spelled_places(comparison: Comparison, names: list[str]) -> list[int]:
    """The columns of numbers or booleans, in which "0.5" is a number and "N/A" is none."""
    typed = {
        f"{label}.{field}"
        for label, side in zip(("baseline", "candidate"), comparison.runs, strict=True)
        for field, kind in side.profile.types.items()
        if kind in ("number", "boolean")
    }
    return [place for place, name in enumerate(names) if name in typed]


def _spool(table: Iterator[Rows], spelled: list[int], width: int, lines: IO[bytes]) -> tuple[list[str], int]:
    """Gives each column's type, and the length of the longest line."""
    seen: list[set[type]] = [set() for _ in range(width)]
    widest, longest = [0] * width, 0
    places = list(map(str, range(width)))
    for rows in table:
        for row in rows:
            for place in spelled:
                row[place] = spelled_value(row[place]) if type(row[place]) is str else row[place]
            longest = max(longest, lines.write(dumps(dict(zip(places, row, strict=True))) + b"\n"))
        for place, column in enumerate(zip(*rows, strict=True)):
            seen[place].update(map(type, column))
            if int in seen[place]:
                widest[place] = max([widest[place], *(abs(value) for value in column if type(value) is int)])
    lines.seek(0)
    return list(map(_column_type, seen, widest)), longest


def _column_type(seen: set[type], widest_integer: int) -> str:
    """Text, wherever another type would lose something."""
    types = seen - {NoneType}
    if types == {bool}:
        return "BOOLEAN"
    if types == {int} and widest_integer < 2**63:
        return "BIGINT"
    return "DOUBLE" if float in types and types <= {int, float} and widest_integer <= LARGEST_EXACT else "VARCHAR"
