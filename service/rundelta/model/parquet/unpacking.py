"""Takes a Parquet file's rows from DuckDB, a window of them at a time.

DuckDB holds a whole page of each column that it reads, and writes pages of up to 100 MB. So a window's texts are read a
bundle of columns at a time, and wait in a temporary file for the rest.
"""

import struct
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from operator import itemgetter
from tempfile import SpooledTemporaryFile
from typing import IO, TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from rundelta.model.columns.column import Floats
from rundelta.model.columns.values import LARGEST_EXACT
from rundelta.model.limits import MB, Limits
from rundelta.model.parquet.columns import Part, row_parts
from rundelta.model.parquet.engine import handle, open_engine
from rundelta.model.parquet.rows import END, NULL, Leaf, Rows, cuts

if TYPE_CHECKING:
    from rundelta.model.parquet.engine import Engine

_WINDOW_BYTES, _WINDOW_ROWS, _WINDOW_CELLS = 48 * MB, 2**18, 2**22
_VECTOR_ROWS = 2048  # DuckDB works on so many at once, and needs several times their size.
_BUNDLE_BYTES = 32 * MB
_HELD_BYTES = MB  # A small file needs no temporary one.
_FETCHED_BYTES, _FETCHED_ROWS = MB // 4, 512
_BATCH_BYTES, _BATCH_ROWS = 2 * MB, 4096
_FIRST_ROWS = 100  # A file's first batch is made into items, which are kept until its end.
# Left to itself DuckDB reads ahead, and keeps both what it has read and what it has freed.
_FRUGAL = """SET disable_parquet_prefetching = true; SET enable_external_file_cache = false;
             SET streaming_buffer_size = '1MB'; SET allocator_bulk_deallocation_flush_threshold = '1MB';
             SET allocator_flush_threshold = '1MB'"""


class TooLarge(Exception):
    """The rows take more than the room that was given."""


class Miscounted(Exception):
    """The file holds other rows than its footer says."""


@contextmanager
def open_parquet(file: IO[bytes], limits: Limits, room: int) -> Iterator["ParquetFile"]:
    with open_engine(limits, file) as engine, SpooledTemporaryFile(_HELD_BYTES) as spool:
        yield ParquetFile(engine, file, spool, room)


class ParquetFile:
    """What it gives follows from the file's bytes alone. Raises TooLarge, Miscounted, OSError and DuckDB's errors."""

    def __init__(self, engine: "Engine", file: IO[bytes], spool: IO[bytes], room: int) -> None:
        self._engine, self._path, self._spool, self._room = engine, handle(file), spool, room
        engine.execute(_FRUGAL)
        table = engine.sql(f"FROM read_parquet({self._path})")
        self._names = ", ".join(f"c{place}" for place in range(len(table.columns)))
        self.count: int = engine.sql(f"SELECT num_rows FROM parquet_file_metadata({self._path})").fetchall()[0][0]
        chunks = engine.sql(
            f"""SELECT row_group_id, any_value(row_group_num_rows), split_part(path_in_schema, ', ', 1) AS name,
                       sum(greatest(total_uncompressed_size, 0)), sum(greatest(num_values, 0))
                FROM parquet_metadata({self._path}) GROUP BY row_group_id, name ORDER BY row_group_id"""
        ).fetchall()
        self._groups: dict[int, tuple[int, int]] = {}  # Each row group's rows and bytes.
        self._largest: Counter[str] = Counter()
        for group, rows, name, size, _ in chunks:
            self._groups[group] = rows, self._groups.get(group, (0, 0))[1] + size
            self._largest[name] = max(self._largest[name], size)
        # A few bytes can stand for a billion equal rows. The footer gives most such files away before any is unpacked.
        pages, values = sum(map(itemgetter(3), chunks)), sum(map(itemgetter(4), chunks))
        if max(pages, 2 * values, self.count * sum(len(name) + 5 for name in table.columns)) > room:
            raise TooLarge
        if (held := sum(max(rows, 0) for rows, _ in self._groups.values())) != self.count:
            raise Miscounted(f"Its footer counts {self.count:,} rows, and it holds {held:,}")

        notes = dict(engine.sql(f"SELECT key, value FROM parquet_kv_metadata({self._path})").fetchall())
        self._parts = row_parts(dict(zip(table.columns, table.types, strict=True)), notes)

    def windows(self) -> Iterator[tuple[int, int]]:
        """Each one's first row, and its number of rows."""
        return ((first, end - first) for first, end in pairwise(self._window_bounds()))

    def _window_bounds(self) -> Iterator[int]:
        """Small row groups go together. One is cut only for very many or long rows, since it is then read twice."""
        most = min(_WINDOW_ROWS, max(1, _WINDOW_CELLS // len(self._parts)))
        first, held_rows, held_bytes = 0, most, 0
        for rows, size in self._groups.values():
            if rows <= 0:
                continue
            fitting = max(1, rows * _WINDOW_BYTES // max(size, 1))
            step = min(most, fitting) if fitting < _VECTOR_ROWS else most
            held_rows, held_bytes = held_rows + rows, held_bytes + size
            if held_rows > most or held_bytes > _WINDOW_BYTES:
                yield from range(first, first + rows, step)
                held_rows, held_bytes = rows, size
            first += rows
        yield first

    def rows(self, first: int, count: int) -> Iterator[Rows]:
        """A window's, some at a time."""
        parts = self._wide_as_json(first, count)
        bundles = _bundles([part for part in parts if part.holds in ("text", "json")], self._largest)
        others = [part for part in parts if part.holds not in ("text", "json")]
        homes = [(None, others), *enumerate(bundles)]
        places = {part.path: (bundle, place) for bundle, some in homes for place, part in enumerate(some)}
        leaves = [Leaf(part.path, part.holds, *places[part.path]) for part in parts]
        sizes, offsets = np.empty((count, len(bundles)), np.int64), [self._spool.seek(0)]
        for place, bundle in enumerate(bundles):
            sizes[:, place] = self._set_aside(bundle, first, count)
            offsets.append(self._spool.tell())
        numbers = self._numbers(others, first, count)
        bounds = cuts(sizes, numbers, _BATCH_BYTES, _BATCH_BYTES // _BATCH_ROWS)
        for start, end in pairwise(bounds if first else sorted({min(_FIRST_ROWS, count), *bounds})):
            texts = []
            for place, length in enumerate(sizes[start:end].sum(axis=0).tolist()):
                offsets[place] = self._spool.seek(offsets[place]) + length
                texts.append(self._spool.read(length))
            # Copies, or the last of these rows would hold on to their whole window while the next is read.
            yield Rows(leaves, texts, sizes[start:end].copy(), numbers[start:end].copy())

    def _set_aside(self, bundle: Sequence[Part], first: int, count: int) -> NDArray[np.int64]:
        """Gives each row's size. A row comes as one Python object, however many cells it has."""
        values = (part.value if part.holds == "text" else f"to_json({part.value})" for part in bundle)
        cells = [f"coalesce(encode({value}), {_blob(NULL)})" for value in values]
        self._engine.execute(self._query([_joined(cells)], first, count))
        lengths, at_once = bytearray(), 1
        while rows := list(map(itemgetter(0), self._engine.fetchmany(at_once))):
            lengths += struct.pack(f"{len(rows)}q", *map(len, rows))
            self._take_room(size := self._spool.write(END.join([*rows, b""])))
            at_once = max(1, min(2 * at_once, _FETCHED_ROWS, len(rows) * _FETCHED_BYTES // size))
        self._check_count(len(lengths) // 8, count)
        return np.frombuffer(lengths, np.int64) + 1

    def _numbers(self, parts: Sequence[Part], first: int, count: int) -> Floats:
        numbers = np.empty((count, len(parts)))
        self._take_room(numbers.nbytes)
        if values := [f"coalesce(({part.value})::DOUBLE, 'NaN'::DOUBLE)" for part in parts]:
            for place, column in enumerate(self._engine.sql(self._query(values, first, count)).fetchnumpy().values()):
                self._check_count(len(column), count)
                numbers[:, place] = column
        return numbers

    def _wide_as_json(self, first: int, count: int) -> list[Part]:
        parts = self._parts
        if not (doubtful := [part for part in parts if part.may_be_wide]):
            return parts
        tests = [
            f"greatest(max({part.value})::DOUBLE, -min({part.value})::DOUBLE) >= {LARGEST_EXACT}" for part in doubtful
        ]
        (found,) = self._engine.execute(self._query(tests, first, count)).fetchall()
        wide = {part for part, is_wide in zip(doubtful, found, strict=True) if is_wide}
        return [part._replace(holds="json") if part in wide else part for part in parts]

    def _query(self, values: Sequence[str], first: int, count: int) -> str:
        """LIMIT and OFFSET would read the next row group's pages too."""
        named = ", ".join(f"{value} AS v{place}" for place, value in enumerate(values))
        return f"""SELECT {named} FROM read_parquet({self._path}) AS run({self._names})
                   WHERE file_row_number >= {first} AND file_row_number < {first + count}"""

    def _take_room(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise TooLarge

    def _check_count(self, found: int, wanted: int) -> None:
        if found != wanted:
            raise Miscounted(f"Its footer counts {self.count:,} rows, and it holds fewer")


def _bundles(parts: Sequence[Part], largest: Mapping[str, int]) -> list[list[Part]]:
    """`largest` has the most bytes that each column takes in a row group."""
    bundles: list[list[Part]] = []
    column, held = None, _BUNDLE_BYTES + 1
    for part in sorted(parts, key=lambda part: -largest[part.column]):
        if part.column != column:
            column = part.column
            if (held := held + largest[column]) > _BUNDLE_BYTES:
                bundles.append([])
                held = largest[column]
        bundles[-1].append(part)
    return bundles


def _joined(cells: Sequence[str]) -> str:
    """By halves, since each || copies all that it joins."""
    half = len(cells) // 2
    return f"({_joined(cells[:half])} || ({_blob(END)} || {_joined(cells[half:])}))" if half else cells[0]


def _blob(byte: bytes) -> str:
    return f"'\\x{byte.hex()}'::BLOB"
