"""Parquet. DuckDB spells each row as a line of JSON, so its values mean what they would in NDJSON."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, TYPE_CHECKING

from rundelta.model.limits import MB
from rundelta.model.lines.offsets import Offsets
from rundelta.model.problems import excerpt
from rundelta.readers.formats.ndjson import LineDecoder
from rundelta.readers.formats.parquet_columns import row_as_json
from rundelta.readers.reading import Batch, Reading
from rundelta.readers.sources.engine import handle, open_engine
from rundelta.readers.sources.source import CHUNK_BYTES, Unreadable, unpacks_past

if TYPE_CHECKING:
    from rundelta.readers.sources.engine import Engine

_MAGIC = b"PAR1"
_SHORTEST_FILE = 12
_BYTES_AT_ONCE = 48 * MB


def read_parquet(reading: Reading) -> Iterator[Batch]:
    import duckdb

    if not _MAGIC.startswith(start := reading.source.head(40)[:4]):
        cause = "It is encrypted" if start == b"PARE" else "It does not begin as Parquet does"
        raise _damaged(cause, "Write it again, unencrypted. If it is a pointer of Git LFS, run `git lfs pull`.")
    with reading.source.as_file() as file:
        size = file.seek(0, os.SEEK_END)
        if size < _SHORTEST_FILE or os.pread(file.fileno(), 4, size - 4) != _MAGIC:
            reading.unfinished("cut_document", "The file ends before Parquet's footer, which says where its rows are.")
            return
        try:
            with open_engine(reading.limits, file) as engine:
                yield from _batches(reading, engine, file)
        except duckdb.OutOfMemoryException:
            detail = "Its rows take more memory to unpack than max_unpacked_mb allows."
            raise Unreadable("too_large", detail, "Write the run as NDJSON, or raise max_unpacked_mb.") from None
        except (duckdb.Error, UnicodeDecodeError, RuntimeError) as error:  # The last two: a name is not UTF-8.
            raise _damaged(excerpt(str(error).partition("\n")[0], 200)) from None


def _batches(reading: Reading, engine: "Engine", file: IO[bytes]) -> Iterator[Batch]:
    path, source = handle(file), reading.source
    engine.execute("SET disable_parquet_prefetching = true")  # It would hold a whole row group ahead.
    table = engine.sql(f"FROM read_parquet({path})")
    ((stated,),) = engine.sql(f"SELECT num_rows FROM parquet_file_metadata({path})").fetchall()
    ((pages, values),) = engine.sql(
        f"SELECT sum(total_uncompressed_size), sum(num_values) FROM parquet_metadata({path})"
    ).fetchall()
    # A few bytes can stand for a billion equal rows. The footer gives most such files away before any is unpacked.
    room = limit = reading.limits.unpacked_bytes(source.size)
    if max(pages or 0, 2 * (values or 0), stated * sum(len(name) + 5 for name in table.columns)) > limit:
        raise unpacks_past(limit)

    notes = dict(engine.sql(f"SELECT key, value FROM parquet_kv_metadata({path})").fetchall())
    row = row_as_json(dict(zip(table.columns, table.types, strict=True)), notes)
    places = ", ".join(f"c{place}" for place in range(len(table.columns)))
    queries = (
        f"SELECT encode({row}) FROM (SELECT *, row_number() OVER () - 1 FROM read_parquet({path}) {window}) "
        f"AS run({places}, place)"
        for window in _windows(stated, pages or 0)
    )
    decoder, count = LineDecoder(reading), 0
    for lines in _pieces(engine, queries):
        if (room := room - len(lines.data)) < 0:
            raise unpacks_past(limit)
        source.position = source.size * count // max(stated, count, 1)
        yield decoder.decode(lines, count + 1)
        count += len(lines)
    if count != stated:
        raise _damaged(f"Its footer counts {stated:,} rows, and it holds {count:,}")


def _windows(rows: int, size: int) -> list[str]:
    """DuckDB works on 2,048 rows at once, and needs several times their size. Long rows are asked for in fewer."""
    step = max(1, rows * _BYTES_AT_ONCE // max(size, 1))
    if step >= min(rows, 2048):
        return [""]
    firsts = range(0, rows, step)
    return [*(f"LIMIT {step} OFFSET {first}" for first in firsts[:-1]), f"OFFSET {firsts[-1]}"]


def _pieces(engine: "Engine", queries: Iterable[str]) -> Iterator[Offsets]:
    bodies: list[bytes] = []
    size = 0
    for (body,) in chain.from_iterable(iter(engine.execute(query).fetchone, None) for query in queries):
        bodies.append(body)
        if (size := size + len(body)) >= CHUNK_BYTES:
            yield Offsets.of_lines(b"\n".join([*bodies, b""]))
            bodies, size = [], 0
    if bodies:
        yield Offsets.of_lines(b"\n".join([*bodies, b""]))


def _damaged(cause: str, next_step: str = "Copy or write the file again.") -> Unreadable:
    return Unreadable("bad_parquet", f"The file cannot be read as Parquet. {cause.rstrip('.')}.", next_step)
